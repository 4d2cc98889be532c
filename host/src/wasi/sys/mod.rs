//! `wit/sys.wit` for core modules, in the canonical ABI. wasmtime's `bindgen!` serves only
//! components.

mod files;
mod process;
mod sql;
mod state;
mod value;

use wasmtime::Linker;

use self::value::Value;
use super::Process;
use super::caller::Caller;
use crate::vfs::Errno;

type Outcome = Result<Value, Errno>;

macro_rules! interface {
    ($linker:ident, $module:ident, $interface:literal;
     $($name:literal => $function:ident as $row:literal ($($parameter:ident: $type:ty),*) $returns:ident $($alignment:literal)?;)*
    ) => {$(
        let module = concat!("tapebox:sys/", $interface, "@0.1.0");
        interface!(@$returns $linker, module, $name, $module::$function, $row, ($($parameter: $type),*) $($alignment)?);
    )*};
    // `result<T, errno>` through a pointer, where T and errno have this alignment.
    (@result $linker:ident, $module:ident, $name:literal, $function:path, $row:literal,
     ($($parameter:ident: $type:ty),*) $alignment:literal) => {
        $linker.func_wrap_async($module, $name, |store, ($($parameter,)* out,): ($($type,)* u32,)| {
            Box::new(async move {
                let mut caller = Caller::new(store);
                let outcome = $function(&mut caller, $($parameter),*).await;
                let result = Value::result(caller.recorded($row, outcome).await, $alignment);
                result.store(&mut caller, out).await
            })
        })?;
    };
    // A value through a pointer. With no way to report a failure, it traps.
    (@value $linker:ident, $module:ident, $name:literal, $function:path, $row:literal, ()) => {
        $linker.func_wrap_async($module, $name, |store, (out,): (u32,)| {
            Box::new(async move {
                let mut caller = Caller::new(store);
                let value = $function(&mut caller).await.map_err(trap)?;
                value.store(&mut caller, out).await
            })
        })?;
    };
    // A number or nothing, returned directly.
    (@direct $linker:ident, $module:ident, $name:literal, $function:path, $row:literal,
     ($($parameter:ident: $type:ty),*)) => {
        $linker.func_wrap_async($module, $name, |store, ($($parameter,)*): ($($type,)*)| {
            Box::new(async move {
                let mut caller = Caller::new(store);
                let outcome = $function(&mut caller, $($parameter),*).await;
                caller.recorded($row, outcome).await.map_err(trap)
            })
        })?;
    };
}

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    interface! { linker, files, "files";
        "stat" => stat as "sys.stat" (fd: u32) result 8;
        "stat-at" => stat_at as "sys.stat" (dir: u32, path: u32, len: u32, follow: u32) result 8;
        "set-mode" => set_mode as "sys.chmod" (fd: u32, mode: u32) result 2;
        "set-mode-at" => set_mode_at as "sys.chmod" (dir: u32, path: u32, len: u32, mode: u32) result 2;
        "reopen-at" => reopen_at as "sys.open" (fd: u32, dir: u32, path: u32, len: u32) result 2;
        "make-fifo-at" => make_fifo_at as "sys.mkfifo" (dir: u32, path: u32, len: u32) result 2;
    }
    interface! { linker, process, "process";
        "working-directory" => working_directory as "sys.cwd" () value;
        "identify" => identify as "sys.identify" () value;
        "set-umask" => set_umask as "sys.umask" (mask: u32) direct;
        "pipe" => pipe as "sys.pipe" () result 4;
        "duplicate" => duplicate as "sys.dup" (fd: u32) result 4;
        "read-until" => read_until as "sys.read" (fd: u32, delimiter: u32, limit: u32) result 4;
        "spawn" => spawn as "sys.spawn" (path: u32, path_len: u32, arguments: u32, argument_count: u32,
            environment: u32, variable_count: u32, directory: u32, directory_len: u32,
            descriptors: u32, descriptor_count: u32) result 4;
        "exec" => exec as "sys.exec" (path: u32, path_len: u32, arguments: u32, argument_count: u32,
            environment: u32, variable_count: u32, directory: u32, directory_len: u32,
            descriptors: u32, descriptor_count: u32) direct;
        "fork" => fork as "sys.fork" (entry: u32, close: u32, count: u32) result 4;
        "wait" => wait as "sys.wait" (child: u32, has_timeout: u32, nanoseconds: u64) result 4;
        "kill" => kill as "sys.kill" (target: u32, signal: u32, descendants: u32) result 2;
        "set-disposition" => set_disposition as "sys.sigaction" (signal: u32, disposition: u32) result 2;
        "take-signal" => take_signal as "sys.take_signal" () direct;
        "take-refusal" => take_refusal as "sys.take_refusal" () value;
    }
    interface! { linker, state, "session";
        "load" => load_session as "sys.session_load" () value;
        "save" => save_session as "sys.session_save"
            (directory: u32, directory_len: u32, state: u32, state_len: u32) direct;
    }
    interface! { linker, state, "keys";
        "get" => get_key as "sys.kv_get" (key: u32, len: u32) result 4;
        "set" => set_key as "sys.kv_set" (key: u32, len: u32, value: u32, value_len: u32) result 2;
        "delete" => delete_key as "sys.kv_delete" (key: u32, len: u32) result 2;
        "find" => find_keys as "sys.kv_list" (prefix: u32, len: u32) result 4;
    }
    interface! { linker, sql, "sql";
        "databases" => databases as "sys.sql_databases" () value;
        "query" => query as "sys.sql_query"
            (name: u32, name_len: u32, sql: u32, sql_len: u32, format: u32, header: u32) result 2;
        "tables" => tables as "sys.sql_tables" (name: u32, len: u32) result 2;
        "read" => read as "sys.sql_read" () result 4;
        "last-error" => last_error as "sys.sql_error" () value;
    }
    Ok(())
}

fn trap(errno: Errno) -> wasmtime::Error {
    wasmtime::format_err!(
        "a call that cannot report failure failed: {}",
        errno.message()
    )
}

async fn perform(caller: &mut Caller<'_>, call: crate::kernel::Call) -> Outcome {
    caller.gate().perform(call).await.map(|()| Value::default())
}

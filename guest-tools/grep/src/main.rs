//! grep: `walk` opens the files, `search` selects their lines, and `print` shows them.

mod colors;
mod filter;
mod print;
mod search;
mod settings;
mod walk;

use tapebox_toolkit::{Arguments, Failure, Tool, print_answer};

use crate::settings::Request;

fn main() {
    let tool = |name, run| Tool {
        name,
        run,
        failure_status: 2,
    };
    tapebox_toolkit::main(&[
        tool("grep", grep),
        tool("egrep", |arguments| {
            grep([vec![b"-E".to_vec()], arguments].concat())
        }),
        tool("fgrep", |arguments| {
            grep([vec![b"-F".to_vec()], arguments].concat())
        }),
    ]);
}

fn grep(arguments: Arguments) -> Result<u8, Failure> {
    match settings::parse(arguments)? {
        Request::Answer(message) => print_answer(message),
        Request::Search(settings) if settings.is_pointless() => Ok(1),
        Request::Search(settings) => walk::search_all(&settings, &settings.regex()?),
    }
}

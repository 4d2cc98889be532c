//! The interface `sql`.

use super::{Outcome, Value, perform};
use crate::kernel::{Call, Question, RowFormat, SqlCall};
use crate::vfs::Errno;
use crate::wasi::caller::Caller;

const MAX_NAME: usize = 4096;
const MAX_QUERY: usize = 1 << 20;

pub(super) async fn databases(caller: &mut Caller<'_>) -> Outcome {
    let strings = caller.gate().strings(Call::Sql(SqlCall::Databases)).await?;
    let count = strings.len() / 2;
    let pairs = (strings.into_iter()).fold(Value::default(), |list, text| list.bytes(text.0));
    Ok(Value::default().list(count, pairs))
}

pub(super) async fn query(
    caller: &mut Caller<'_>,
    name: u32,
    name_len: u32,
    sql: u32,
    sql_len: u32,
    format: u32,
    header: u32,
) -> Outcome {
    let formats = [RowFormat::Csv, RowFormat::Tsv, RowFormat::Json];
    let asked = Question::Query {
        sql: caller.text(sql, sql_len, MAX_QUERY, Errno::FileTooLarge)?,
        format: *formats.get(format as usize).ok_or(Errno::Invalid)?,
        header: header != 0,
    };
    start(caller, name, name_len, asked).await
}

pub(super) async fn tables(caller: &mut Caller<'_>, name: u32, len: u32) -> Outcome {
    start(caller, name, len, Question::Tables).await
}

async fn start(caller: &mut Caller<'_>, name: u32, len: u32, asked: Question) -> Outcome {
    let database = caller.text(name, len, MAX_NAME, Errno::NoEntry)?;
    perform(caller, Call::Sql(SqlCall::Start { database, asked })).await
}

pub(super) async fn read(caller: &mut Caller<'_>) -> Outcome {
    let data = caller.gate().data(Call::Sql(SqlCall::Read)).await?;
    Ok(Value::default().bytes(data.to_vec()))
}

pub(super) async fn last_error(caller: &mut Caller<'_>) -> Outcome {
    let mut said = caller.gate().strings(Call::Sql(SqlCall::LastError)).await?;
    Ok(Value::default().bytes(said.pop().map(|text| text.0).unwrap_or_default()))
}

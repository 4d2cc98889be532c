//! A store's tables through stock SQLite, independently of tapebox.

use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde_json::Value;

use super::Store;

/// A row of `tool_calls`.
#[derive(Debug)]
pub struct Row {
    pub name: String,
    pub parameters: Value,
    pub result: Value,
    pub error: Option<String>,
}

impl Store {
    pub fn connect(&self) -> Connection {
        Connection::open(self.path()).unwrap()
    }

    #[track_caller]
    pub fn execute(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    /// The first column of each row.
    #[track_caller]
    pub fn column<T: FromSql>(&self, sql: &str) -> Vec<T> {
        let connection = self.connect();
        let mut statement = connection.prepare(sql).unwrap();
        let values = statement.query_map([], |row| row.get(0)).unwrap();
        values.collect::<Result<_, _>>().unwrap()
    }

    #[track_caller]
    pub fn value<T: FromSql>(&self, sql: &str) -> T {
        let value = self.connect().query_row(sql, [], |row| row.get(0));
        value.unwrap()
    }

    /// The rows of one run, in order.
    pub fn rows(&self, run: u64) -> Vec<Row> {
        let sql = "SELECT name, parameters, coalesce(result, 'null'), error FROM tool_calls
                   WHERE parameters ->> 'run' = ? ORDER BY id";
        let connection = self.connect();
        let mut statement = connection.prepare(sql).unwrap();
        let parse = |json: String| serde_json::from_str(&json).unwrap();
        let rows = statement.query_map([run], |row| {
            Ok(Row {
                name: row.get(0)?,
                parameters: parse(row.get(1)?),
                result: parse(row.get(2)?),
                error: row.get(3)?,
            })
        });
        rows.unwrap().collect::<Result<_, _>>().unwrap()
    }
}

//! A store's tables through stock SQLite, independently of tapebox.

use rusqlite::Connection;
use rusqlite::types::{FromSql, Value as SqlValue};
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

    /// All that AgentFS's tables say about the files, a line for each row.
    pub fn file_tables(&self) -> Vec<String> {
        let queries = [
            "SELECT * FROM fs_inode ORDER BY ino",
            "SELECT parent_ino, name, ino FROM fs_dentry ORDER BY 1, 2",
            "SELECT * FROM fs_data ORDER BY 1, 2",
            "SELECT * FROM fs_symlink ORDER BY ino",
        ];
        let (connection, mut lines) = (self.connect(), Vec::new());
        for sql in queries {
            let mut statement = connection.prepare(sql).unwrap();
            let columns = 0..statement.column_count();
            let rows = statement.query_map([], |row| {
                let values = columns.clone().map(|column| match row.get_unwrap(column) {
                    SqlValue::Blob(bytes) => blake3::hash(&bytes).to_string(),
                    other => format!("{other:?}"),
                });
                Ok(values.collect::<Vec<_>>().join(" "))
            });
            lines.extend(rows.unwrap().map(Result::unwrap));
        }
        lines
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

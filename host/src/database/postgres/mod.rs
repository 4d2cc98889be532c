//! A PostgreSQL server. Every transaction is read-only, and is rolled back.

mod link;
mod socket;
mod spares;
mod tls;
mod url;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{TryStreamExt, future};
use tokio_postgres::types::Type;
use tokio_postgres::{Row, SimpleQueryMessage};

use self::link::{Failure, Link};
use self::spares::Spares;
use self::url::Settings;
use super::rows::{Field, MAX_ROW, RowWriter};
use super::worker::Watch;
use super::{Column, Connection, Database, Engine, NOT_A_QUERY, Outcome, Table};

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// What may arrive between one row and the next: the driver reads a few ahead.
const MAX_UNSEEN: usize = 4 * MAX_ROW;

/// Comes before a guest's statement, and says whether the role, or one that it can take, is more
/// than a read-only transaction holds back. Before PostgreSQL 16, a query can make its transaction
/// writable by resetting `transaction_read_only`, and a rollback then undoes all but sequences.
///
/// The server's own time limit is for when this process dies, and a stricter one stays.
const GUARD: &str = "
    SELECT bool_or(rolsuper),
           bool_or(current_setting('server_version_num')::int < 160000 AND EXISTS (
               SELECT FROM pg_sequence WHERE has_sequence_privilege(r.oid, seqrelid, 'USAGE, UPDATE'))),
           set_config('bytea_output', 'hex', true),
           set_config('statement_timeout', least($1, 1000 * nullif(
               date_part('epoch', current_setting('statement_timeout')::interval), 0))::int::text, true)
    FROM pg_roles r WHERE pg_has_role(session_user, r.oid, 'MEMBER')";
/// For each of the guard's answers.
const PRIVILEGES: [&str; 2] = [
    "is a superuser, whose queries can reach the server's files",
    "may change sequences, which a query can do before PostgreSQL 16",
];

const TABLES: &str = "
    SELECT c.oid::regclass::text, quote_ident(attname), format_type(atttypid, atttypmod)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
      AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND attnum > 0 AND NOT attisdropped
      AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT')
    ORDER BY 1, attnum";

pub(super) struct Server {
    settings: Settings,
    spares: Spares,
}

struct Transaction {
    server: Arc<Server>,
    link: Link,
    watch: Arc<Watch>,
    has_served_a_guest: bool,
    /// A tree's content as its file has it.
    content: &'static str,
}

impl Server {
    pub fn at(url: &str) -> Outcome<Self> {
        let (settings, spares) = (Settings::parse(url)?, Spares::default());
        Ok(Self { settings, spares })
    }

    fn begin(&self, watch: &Watch) -> Outcome<Link> {
        let begin = |link: Link| {
            link.wait(watch, async { Ok(link.client.batch_execute(BEGIN).await?) })?;
            Ok(link)
        };
        // The server may have closed an idle connection.
        match self.spares.take(watch)?.map(begin) {
            Some(Ok(link)) => Ok(link),
            _ => begin(Link::open(&self.settings, watch)?),
        }
    }
}

impl Engine for Server {
    fn dialect(&self) -> &'static str {
        "PostgreSQL"
    }

    fn anticipate(self: Arc<Self>, watch: Watch) {
        let server = self.clone();
        (self.spares).log_in_unless_any(move || Link::open(&server.settings, &watch));
    }

    fn connect(self: Arc<Self>, watch: Arc<Watch>) -> Outcome<Box<dyn Connection>> {
        Ok(Box::new(Transaction {
            link: self.begin(&watch)?,
            server: self,
            watch,
            has_served_a_guest: false,
            content: "tree.content",
        }))
    }
}

impl Transaction {
    /// Runs a statement of our own, with a list of paths or no parameter.
    fn each_row(
        &self,
        sql: &str,
        paths: Option<&[String]>,
        mut visit: impl FnMut(&Row) -> Result<(), Failure>,
    ) -> Outcome {
        let parameters = paths.map(|paths| (paths, Type::TEXT_ARRAY));
        self.link.wait(&self.watch, async {
            let mut rows = pin!(self.link.client.query_typed_raw(sql, parameters).await?);
            while let Some(row) = rows.try_next().await? {
                visit(&row)?;
            }
            Ok(())
        })
    }
}

impl Connection for Transaction {
    fn query(&mut self, sql: &str, database: &Database, rows: &mut RowWriter) -> Outcome {
        self.has_served_a_guest = true;
        let Link { client, meter, .. } = &self.link;
        let last_resort = database.timeout.saturating_add(Duration::from_secs(1));
        let milliseconds = i32::try_from(last_resort.as_millis()).unwrap_or(i32::MAX);
        meter.allow(MAX_UNSEEN);
        self.link.wait(&self.watch, async {
            let limit = [(&milliseconds as _, Type::INT4)];
            // Preparing runs nothing, and fails for more than one statement.
            let (guard, statement) =
                future::try_join(client.query_typed_one(GUARD, &limit), client.prepare(sql))
                    .await?;
            for (index, privilege) in PRIVILEGES.iter().enumerate() {
                if guard.try_get(index)? && !database.allows_privileged_role {
                    return Err(Failure(format!(
                        "the database's role {privilege} even in a read-only transaction; \
                         connect as a role that can only read, or set allow-privileged-role"
                    )));
                }
            }
            // So there is no COPY, SET, DO or end of the transaction.
            let columns = statement.columns();
            if columns.is_empty() {
                return Err(Failure(NOT_A_QUERY.into()));
            }
            rows.begin(&columns.iter().map(|one| one.name()).collect::<Vec<_>>())?;
            // Only this protocol gives values of every type as text.
            let mut messages = pin!(client.simple_query_raw(sql).await?);
            while let Some(message) = messages.try_next().await? {
                meter.allow(MAX_UNSEEN);
                if let SimpleQueryMessage::Row(row) = message {
                    for (index, column) in columns.iter().enumerate() {
                        rows.field(field(row.try_get(index)?, column.type_()))?;
                    }
                }
            }
            Ok(())
        })
    }

    fn tables(&mut self) -> Outcome<Vec<Table>> {
        let mut tables = Vec::<Table>::new();
        self.each_row(TABLES, None, |row| {
            let name: String = row.try_get(0)?;
            let column = Column {
                name: row.try_get(1)?,
                sql_type: row.try_get(2)?,
            };
            match tables.last_mut().filter(|table| table.name == name) {
                Some(table) => table.columns.push(column),
                None => {
                    let columns = vec![column];
                    tables.push(Table { name, columns });
                }
            }
            Ok(())
        })?;
        Ok(tables)
    }

    fn list(&mut self, tree: &str, visit: &mut dyn FnMut(Option<&str>, u64) -> Outcome) -> Outcome {
        let probe = format!("SELECT tree.content FROM {tree}");
        let probe = async { Ok(self.link.client.prepare(&probe).await?) };
        let probe = self.link.wait(&self.watch, probe)?;
        let is_binary = (probe.columns().iter()).any(|column| *column.type_() == Type::BYTEA);
        // The server knows the size of a stored value without reading it.
        self.content = match (is_binary, self.link.is_utf8) {
            (true, _) => "tree.content",
            (false, true) => "tree.content::text",
            (false, false) => "convert_to(tree.content::text, 'UTF8')",
        };
        let content = self.content;
        let sql = format!("SELECT tree.path::text, octet_length({content}) FROM {tree}");
        self.each_row(&sql, None, |row| {
            let size: Option<i32> = row.try_get(1)?;
            Ok(visit(row.try_get(0)?, size.unwrap_or_default() as u64)?)
        })
    }

    fn fetch(
        &mut self,
        tree: &str,
        paths: &[String],
        visit: &mut dyn FnMut(&str, &[u8]),
    ) -> Outcome {
        // In the order that was asked for, which is the one that the guest will want.
        let sql = format!(
            "SELECT asked.key, {} FROM unnest($1) WITH ORDINALITY AS asked (key, place)
             JOIN {tree} ON tree.path::text = asked.key ORDER BY asked.place",
            self.content
        );
        self.each_row(&sql, Some(paths), |row| {
            let content = match *row.columns()[1].type_() {
                Type::BYTEA => row.try_get(1)?,
                _ => row.try_get::<_, Option<&str>>(1)?.map(str::as_bytes),
            };
            visit(row.try_get(0)?, content.unwrap_or_default());
            Ok(())
        })
    }

    fn close(self: Box<Self>) {
        // Advisory locks and the like outlast a transaction.
        let statements: &[_] = match self.has_served_a_guest {
            true => &["ROLLBACK", "DISCARD ALL"],
            false => &["ROLLBACK"],
        };
        if self.link.reset(statements) {
            self.server.spares.keep(self.link);
        }
    }
}

fn field<'a>(text: Option<&'a str>, kind: &Type) -> Field<'a> {
    let Some(text) = text else {
        return Field::Null;
    };
    match *kind {
        Type::BOOL => Field::Boolean(text == "t"),
        Type::JSON | Type::JSONB => Field::Json(text),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::FLOAT4 | Type::FLOAT8 | Type::NUMERIC => {
            Field::Number(text)
        }
        _ => Field::Text(text.as_bytes()),
    }
}

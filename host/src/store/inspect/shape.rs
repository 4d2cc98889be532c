//! Whether one of AgentFS's tables, declared in other words than ours, will behave as ours does.

use std::collections::BTreeSet;

use super::sql_text;
use crate::error::Result;
use crate::store::Db;

struct Column {
    name: String,
    declared_type: String,
    default: Option<String>,
    /// Its place in the primary key, or 0.
    in_key: i64,
    is_generated: bool,
}

/// How `table` departs from one made of `definition`. It may have further plain columns.
pub(super) fn difference(db: &Db, table: &str, definition: &str) -> Result<Option<String>> {
    let model = Db::in_memory()?;
    model.batch(&format!("CREATE TABLE model ({definition})"))?;
    let (found, expected) = (columns(db, table)?, columns(&model, "model")?);
    for Column {
        name,
        declared_type,
        in_key,
        ..
    } in &expected
    {
        let fault = match found.iter().find(|column| column.name == *name) {
            None => "lacks",
            Some(column) if (&column.declared_type, column.in_key) != (declared_type, *in_key) => {
                "has another type or key for"
            }
            Some(_) => continue,
        };
        return Ok(Some(format!(
            "{fault} the column {name} of AgentFS schema 0.4"
        )));
    }
    if let Some(Column { name, .. }) = found.iter().find(|column| {
        column.is_generated || !column.default.as_deref().is_none_or(sql_text::is_cheap)
    }) {
        return Ok(Some(format!("computes its column {name}")));
    }
    // In a column that tapebox leaves NULL, no row of ours can displace another.
    let stays_null = |name: &String| {
        let is_plain = |column: &Column| column.default.is_none() && column.in_key == 0;
        expected.iter().all(|column| column.name != *name)
            && (found.iter()).any(|column| column.name == *name && is_plain(column))
    };
    let mut found_keys = keys(db, table)?;
    found_keys.retain(|key| !key.iter().any(stays_null));
    let has_other_keys = found_keys != keys(&model, "model")?;
    Ok(has_other_keys.then(|| "has other unique keys than AgentFS's".into()))
}

/// The table-valued forms of these pragmas could be hidden by the file's own tables.
fn columns(db: &Db, table: &str) -> Result<Vec<Column>> {
    db.rows(&format!("PRAGMA main.table_xinfo({table})"), [], |row| {
        Ok(Column {
            name: row.get::<_, String>(1)?.to_ascii_lowercase(),
            declared_type: row.get::<_, String>(2)?.to_ascii_lowercase(),
            default: row.get(4)?,
            in_key: row.get(5)?,
            is_generated: row.get(6)?,
        })
    })
}

/// The columns of each unique index. What makes one more than a plain key is marked in it.
fn keys(db: &Db, table: &str) -> Result<BTreeSet<Vec<String>>> {
    let indexes = db.rows(&format!("PRAGMA main.index_list({table})"), [], |row| {
        Ok((row.get::<_, String>(1)?, row.get(2)?, row.get(4)?))
    })?;
    let mut keys = BTreeSet::new();
    for (index, _, is_partial) in indexes.into_iter().filter(|&(_, is_unique, _)| is_unique) {
        let sql = format!("PRAGMA main.index_xinfo('{}')", index.replace('\'', "''"));
        let parts = db.rows(&sql, [], |row| {
            let name: Option<String> = row.get(2)?;
            let is_binary = row.get::<_, String>(4)?.eq_ignore_ascii_case("binary");
            let name = name.filter(|_| is_binary).unwrap_or_default();
            Ok(row.get::<_, bool>(5)?.then(|| name.to_ascii_lowercase()))
        })?;
        let mark = bool::then(is_partial, String::new);
        keys.insert(parts.into_iter().flatten().chain(mark).collect());
    }
    Ok(keys)
}

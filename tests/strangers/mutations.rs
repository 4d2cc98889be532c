//! Random cells, rows and bytes of a good store are changed. `TAPEBOX_TEST_MUTATIONS` sets how many
//! stores each test tries.

use std::fs;

use fastrand::Rng;

use super::{altered, try_everything};
use crate::crashes::repetitions;
use crate::support::Store;

/// `$` is the cell's own value.
const VALUES: &[&str] = &[
    "NULL",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "4294967296",
    "1 << 43",
    "1 << 62",
    "9223372036854775807",
    "-9223372036854775808",
    "0.5",
    "1e300",
    "''",
    "'..'",
    "'../out'",
    "'/'",
    "'{}'",
    "'[[['",
    "'a' || char(0)",
    "CAST(x'ff' AS TEXT)",
    "x''",
    "x'00'",
    "zeroblob(32)",
    "zeroblob(200000)",
    "$ + 1",
    "$ - 1",
    "-$",
    "$ || $",
    "substr($, 2)",
    "substr($, 1, length($) / 2)",
    "CAST($ AS BLOB)",
    "CAST($ AS TEXT)",
    "replace($, '1', '2')",
    "replace($, ':', ':-')",
    "replace($, '0', '99999999999')",
    "replace($, ':1', ':18446744073709551615')",
];

fn mutate_row(store: &Store, rng: &mut Rng) {
    let mut choose = |sql: &str| rng.choice(store.column::<String>(sql));
    let table = choose("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1").unwrap();
    let columns = format!("SELECT name FROM pragma_table_info('{table}')");
    let rows = format!("SELECT CAST(rowid AS TEXT) FROM {table}");
    let (Some(column), Some(row), Some(other)) = (choose(&columns), choose(&rows), choose(&rows))
    else {
        return;
    };
    let value = match rng.u8(..5) {
        0 => format!("(SELECT {column} FROM {table} WHERE rowid = {other})"),
        _ => rng.choice(VALUES).unwrap().replace('$', &column),
    };
    let sql = match rng.u8(..10) {
        0 => format!("DELETE FROM {table} WHERE rowid = {row}"),
        1 => format!("UPDATE OR IGNORE {table} SET {column} = {value}"),
        _ => format!("UPDATE OR IGNORE {table} SET {column} = {value} WHERE rowid = {row}"),
    };
    // SQLite itself refuses an id that is no whole number.
    println!("{sql}: {:?}", store.connect().execute(&sql, []));
}

/// The start of a page has its kind and the places of its cells.
fn mutate_byte(store: &Store, rng: &mut Rng) {
    let mut file = fs::read(store.path()).unwrap();
    let offset = if rng.bool() {
        rng.usize(..32)
    } else {
        rng.usize(3600..4096)
    };
    let (at, byte) = (rng.usize(..48) * 4096 + offset, rng.u8(..));
    println!("byte {at} = {byte}");
    file[at] = byte;
    fs::write(store.path(), file).unwrap();
}

fn try_mutations(first_seed: u64, mutate: fn(&Store, &mut Rng)) {
    for seed in first_seed..first_seed + repetitions("TAPEBOX_TEST_MUTATIONS", 6) {
        println!("seed {seed}");
        let (store, mut rng) = (altered(""), Rng::with_seed(seed));
        (0..rng.u8(1..8)).for_each(|_| mutate(&store, &mut rng));
        try_everything(&store);
    }
}

#[test]
fn changed_cells_crash_no_command() {
    try_mutations(0, mutate_row);
}

#[test]
fn changed_bytes_crash_no_command() {
    try_mutations(1 << 32, mutate_byte);
}

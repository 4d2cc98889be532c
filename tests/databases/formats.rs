//! Values of every kind as CSV, TSV and JSON Lines.

use serde_json::json;

use super::{App, POSTGRES};

const AWKWARD: &str = "
    CREATE TABLE t (id integer, \"a,b\" text);
    INSERT INTO t VALUES (1, NULL), (2, ''), (3, 'say \"hi\", é'), (4, 'a\tb\r\nc\\N')";

#[test]
fn text_is_quoted_and_null_stays_apart_from_empty() {
    for app in App::both(AWKWARD) {
        let printed = |format| app.sql(&[format, "app", "SELECT * FROM t ORDER BY id"]);
        assert_eq!(
            printed("--csv").ok(),
            "id,\"a,b\"\n1,\n2,\"\"\n3,\"say \"\"hi\"\", é\"\n4,\"a\tb\r\nc\\N\"\n"
        );
        assert_eq!(
            printed("--tsv").ok(),
            "id\ta,b\n1\t\\N\n2\t\n3\tsay \"hi\", é\n4\ta\\tb\\r\\nc\\\\N\n"
        );
        let values = [None, Some(""), Some("say \"hi\", é"), Some("a\tb\r\nc\\N")];
        let rows = (1..)
            .zip(values)
            .map(|(id, text)| json!({"id": id, "a,b": text}));
        assert_eq!(printed("--json").json_lines(), rows.collect::<Vec<_>>());
        let twins = app.sql(&["--json", "app", "SELECT id, id FROM t"]);
        twins.exits(1).says("two columns are named id");
    }
}

#[test]
fn sqlite_values_keep_their_types() {
    let app = App::sqlite("CREATE TABLE t (a)");
    let query = "SELECT 9223372036854775807 a, 0.1 + 0.2 b, 2.0 c, 1e999 d, x'00ff' e, '12' f";
    assert_eq!(
        app.sql(&["--json", "app", query]).ok(),
        r#"{"a":9223372036854775807,"b":0.30000000000000004,"c":2.0,"d":"inf","e":"\\x00ff","f":"12"}
"#
    );
    let latin1 = "SELECT CAST(x'e9' AS TEXT) AS name";
    assert_eq!(app.query(latin1).exits(0).stdout, b"\xe9\n");
    let refused = app.sql(&["--json", "app", latin1]);
    refused.exits(1).says("not UTF-8");
}

const TYPES: &str = r#"
    CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN count AS int; CREATE TYPE pair AS (a int, b text);
    CREATE TABLE t AS SELECT
        true AS yes, 12345678901234567890.10 AS exact, 'NaN'::float8 AS nan, 1e-300::float8 AS tiny,
        3::count AS domain, E'{"a":\n [1, "x\\ny"]}'::json AS json, '{"b": null}'::jsonb AS jsonb,
        '\x00ff'::bytea AS bytes, 'calm'::mood AS mood, ARRAY['a b', NULL] AS list, (1, 'x')::pair AS pair,
        date '2026-03-01' AS day, interval '1 day' AS span, int4range(1, 3) AS range, '10.0.0.0/8'::cidr AS net"#;

#[test]
fn postgresql_values_are_as_its_own_copy_writes_them() {
    let app = App::postgres(TYPES);
    for (flag, format) in [("--csv", "csv"), ("--tsv", "text")] {
        let copy = format!("COPY t TO STDOUT (FORMAT {format}, HEADER)");
        let expected = POSTGRES.psql(app.name.as_ref().unwrap(), &copy);
        assert_eq!(app.sql(&[flag, "app", "TABLE t"]).ok(), expected);
    }
    let expected = [
        r#"{"yes":true,"exact":12345678901234567890.10,"nan":"NaN","tiny":1e-300,"domain":3"#,
        r#""json":{"a": [1, "x\ny"]},"jsonb":{"b": null},"bytes":"\\x00ff","mood":"calm""#,
        r#""list":"{\"a b\",NULL}","pair":"(1,x)","day":"2026-03-01","span":"1 day""#,
        "\"range\":\"[1,3)\",\"net\":\"10.0.0.0/8\"}\n",
    ];
    assert_eq!(
        app.sql(&["--json", "app", "TABLE t"]).ok(),
        expected.join(",")
    );
}

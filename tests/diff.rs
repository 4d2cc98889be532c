//! `diff`, `files` and `log PATH`.

use serde_json::{Value, json};

use crate::support::{Store, noise};

/// Runs `setup` as run 1 and `script` as run 2. Returns the patch of run 2, once git has applied it.
#[track_caller]
fn patch_of(setup: &str, script: &str) -> (Store, String) {
    let store = Store::new();
    store.shell(setup);
    let before = store.checkout("before");
    store.shell(script);
    let after = store.checkout("after");
    // The past must not depend on the present.
    store.shell("find / -mindepth 1 -maxdepth 1 ! -name bin ! -name dev ! -name usr ! -name tmp ! -name root -exec rm -r {} +");
    let patch = store.assert_patch(&["2"], &before, &after);
    (store, patch)
}

#[track_caller]
fn names(store: &Store, arguments: &[&str]) -> String {
    (store.tapebox(&[&["diff", "--name-status"], arguments].concat())).ok()
}

#[test]
fn a_patch_has_the_form_of_gits() {
    let (store, patch) = patch_of(
        "mkdir r; seq 10 > r/edited; echo gone > r/gone; echo same > r/moved; : > r/script",
        "sed -i 5s/5/five/ r/edited; rm r/gone; printf new > r/new; mv r/moved r/there
         chmod +x r/script; ln -s edited r/link",
    );
    let expected = "\
diff --git a/r/edited b/r/edited
--- a/r/edited
+++ b/r/edited
@@ -2,7 +2,7 @@
 2
 3
 4
-5
+five
 6
 7
 8
diff --git a/r/gone b/r/gone
deleted file mode 100644
--- a/r/gone
+++ /dev/null
@@ -1 +0,0 @@
-gone
diff --git a/r/link b/r/link
new file mode 120000
--- /dev/null
+++ b/r/link
@@ -0,0 +1 @@
+edited
\\ No newline at end of file
diff --git a/r/new b/r/new
new file mode 100644
--- /dev/null
+++ b/r/new
@@ -0,0 +1 @@
+new
\\ No newline at end of file
diff --git a/r/script b/r/script
old mode 100644
new mode 100755
diff --git a/r/moved b/r/there
rename from r/moved
rename to r/there
";
    assert_eq!(patch, expected);
    assert_eq!(
        names(&store, &["2"]),
        "M\t/r/edited\nD\t/r/gone\nA\t/r/link\nD\t/r/moved\nA\t/r/new\nM\t/r/script\nA\t/r/there\n"
    );
}

#[test]
fn git_applies_odd_names_and_contents() {
    patch_of(
        r#"printf 'a\r\nb\r\n' > crlf; printf '\357\273\277x' > bom; printf '\351\n' > latin
           echo 1 > 'a b'; echo 2 > é; echo 3 > $'t\tn\nq"s\\'; : > empty; echo x > emptied; : > filled"#,
        r#"printf 'a\r\nc\r\n' > crlf; echo >> bom; printf '\350\n' >> latin; echo 4 >> 'a b'
           mv é 'è è'; echo 5 >> $'t\tn\nq"s\\'; rm empty; : > 'new empty'; : > emptied; echo y > filled
           echo '--- a/x' > $'\e[2J'; printf '\0' > 'nul b'"#,
    );
}

#[test]
fn git_applies_changes_of_type_and_moved_directories() {
    let (store, patch) = patch_of(
        "mkdir -p d/e was-dir; seq 9 > d/e/f; echo g > d/g; echo h > was-dir/h; echo i > was-file
         ln -s d was-link; echo j > to-link; echo k > k; ln k twin; echo 1 > one; echo 2 > two",
        "mv d moved; echo 10 >> moved/e/f; rm -r was-dir was-file was-link; echo x > was-dir
         mkdir was-file was-link; echo y > was-file/y; echo z > was-link/z; ln -sf k to-link
         echo more >> k; mv one t; mv two one; mv t two",
    );
    assert!(patch.contains("rename from d/e/f\nrename to moved/e/f\n--- a/d/e/f\n"));
    assert_eq!(names(&store, &["2", "/twin", "k"]), "M\t/k\nM\t/twin\n");
    assert_eq!(
        names(&store, &["2", "--relative", "/moved"]),
        "A\te/f\nA\tg\n"
    );
}

#[test]
fn git_applies_a_link_that_moved_out_of_a_directorys_way() {
    patch_of(
        "ln -s x a; ln -s y b",
        "mv a moved; mkdir a; echo 1 > a/f; mv b t; mkdir b; mv t b/link",
    );
}

#[test]
fn changes_made_while_a_directory_was_elsewhere_are_found() {
    let (store, _) = patch_of(
        "mkdir d; echo 1 > d/f; echo 2 > d/gone",
        "mv d e; echo 3 >> e/f; rm e/gone; echo 4 > e/new; mv e d",
    );
    assert_eq!(names(&store, &["2"]), "M\t/d/f\nD\t/d/gone\nA\t/d/new\n");
}

#[test]
fn paths_that_no_call_could_spell_are_compared_but_not_listed() {
    let store = Store::new();
    let setup = "n=$(printf %0250d 0); p=$n/$n/$n/$n/$n/$n/$n/$n/$n/$n
                 mkdir -p a/$p/end b/$p; touch near; ln near b/$p/far";
    store.shell(setup);
    store.execute(
        "UPDATE fs_dentry SET parent_ino = (SELECT ino FROM fs_dentry WHERE name = 'end')
         WHERE name = 'b'",
    );
    store.shell("echo x > near");
    let changed = names(&store, &["2", "/a"]);
    assert!(changed.starts_with("M\t/a/000") && changed.ends_with("000/far\n"));
    let longest: u64 = store.value("SELECT max(length(path)) FROM tape_writes");
    assert!(longest < 4096);
    let log = store.tapebox(&["log", "--json", changed[2..].trim_end()]);
    assert_eq!(log.json_lines()[0]["id"], 2);
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.read("/near"), b"");
}

#[test]
fn a_small_change_to_a_large_binary_is_a_small_patch() {
    let store = Store::new();
    store.write("/large", noise(1, 1_000_000));
    store.write("/gone", noise(2, 1000));
    let before = store.checkout("before");
    store.shell(
        "printf x | dd of=large bs=1 seek=500000 conv=notrunc; rm gone; head -c 53 /dev/zero > new",
    );
    let after = store.checkout("after");
    let patch = store.assert_patch(&["3"], &before, &after);
    assert!(patch.contains("\ndelta ") && patch.len() < 200_000);
    let short = store.tapebox(&["diff", "3", "/large", "--no-binary"]).ok();
    assert_eq!(
        short,
        "diff --git a/large b/large\nBinary files a/large and b/large differ\n"
    );
}

#[test]
fn what_git_cannot_express_is_in_comments() {
    let (store, patch) = patch_of(
        "mkdir old kept; echo a > a; kv set gone 1; kv set changed 1",
        "rmdir old; mkdir new; chmod 700 kept; chmod 600 a; touch a; mktemp -u > /dev/null; rm $(mktemp)
         kv delete gone; kv set changed 2; kv set added 3",
    );
    let expected = "\
# added key added
# changed key changed
# deleted key gone
# changed the mode from 0644 to 0600 of /a
# changed the mode from 0755 to 0700 of /kept
# added directory /new
# deleted directory /old
";
    assert_eq!(patch, expected);
    assert_eq!(
        names(&store, &["2"]),
        "M\t/a\nM\t/kept/\nA\t/new/\nD\t/old/\n"
    );
}

#[test]
fn an_unusual_mode_of_anything_new_is_in_a_comment() {
    let (store, patch) = patch_of(
        "mkdir was-directory; echo > was-file",
        "mkdir -m 777 open; mkdir -m 700 empty; mkdir usual; echo | tee open/a usual/a /tmp/a
         rmdir was-directory; echo > was-directory; chmod 600 was-directory
         rm was-file; mkdir -m 750 was-file",
    );
    let expected = "\
# added directory /empty
# gave the mode 0700 to /empty
# gave the mode 0777 to /open
# deleted directory /was-directory
# gave the mode 0600 to /was-directory
# added directory /was-file
# gave the mode 0750 to /was-file
diff --git";
    assert!(patch.starts_with(expected), "{patch}");
    assert_eq!(names(&store, &["2", "/open"]), "A\t/open/a\n");
}

#[test]
fn several_runs_make_one_patch_without_the_others_work() {
    let store = Store::new();
    let in_session = |script| store.tapebox(&["sh", "--session", "s", "-c", script]).ok();
    store.shell("seq 30 > shared");
    in_session("echo 1 > f; echo t > temporary; sed -i 1s/1/first/ shared");
    store.shell("echo other > other; sed -i 15s/15/theirs/ shared");
    (store.tapebox(&["sh", "--dry-run", "--session", "s", "-c", "echo dry > f"])).ok();
    in_session("echo 2 >> f; rm temporary; sed -i 30s/30/last/ shared");
    assert_eq!(names(&store, &["--session", "s"]), "A\t/f\nM\t/shared\n");
    assert_eq!(names(&store, &["2..5"]), "A\t/f\nA\t/other\nM\t/shared\n");
    assert!((store.tapebox(&["diff", "4"]).ok()).ends_with("-1\n+dry\n"));

    let lines = |edit: fn(String) -> String| edit((1..=30).map(|n| format!("{n}\n")).collect());
    store.host_file("from/shared", lines(|text| text));
    store.host_file(
        "to/shared",
        lines(|text| text.replacen('1', "first", 1).replace("30", "last")),
    );
    store.host_file("to/f", "1\n2\n");
    let patch = store.assert_patch(&["--session", "s"], &store.host("from"), &store.host("to"));
    assert!(patch.starts_with("# other work also changed /shared between these runs\n"));
}

#[test]
fn bytes_that_an_outside_writer_replaced_are_refused() {
    let store = Store::new();
    store.write("/f", "ours\n");
    store.write("/g", "fine\n");
    store.execute(
        "UPDATE fs_data SET data = CAST('SDKs\n' AS BLOB) WHERE CAST(data AS TEXT) = 'ours\n'",
    );
    (store.tapebox(&["diff", "1"]).exits(125)).says("what /f held then is not in the store");
    assert_eq!(names(&store, &["1"]), "A\t/f\n");
    assert!(store.tapebox(&["diff", "2"]).ok().ends_with("+fine\n"));
    store.shell("echo more >> f");
    assert!(
        store
            .tapebox(&["diff", "3"])
            .ok()
            .ends_with(" SDKs\n+more\n")
    );
}

#[test]
fn a_patch_that_cannot_be_whole_is_not_begun() {
    let store = Store::new();
    store.shell("echo fine > a; echo ours > z");
    store.execute("UPDATE fs_data SET data = x'00' WHERE CAST(data AS TEXT) = 'ours\n'");
    let refusal = store.tapebox(&["diff", "1"]);
    assert_eq!(refusal.exits(125).says("what /z held").stdout, b"");
}

#[test]
fn a_path_under_relative_may_be_spelled_either_way() {
    let store = Store::new();
    store.shell("mkdir repo; echo | tee repo/a repo/b a");
    for path in ["a", "/a", "/repo/a"] {
        assert_eq!(names(&store, &["1", "--relative", "/repo", path]), "A\ta\n");
    }
}

#[test]
fn diff_needs_runs_that_exist() {
    let store = Store::new();
    store.write("/f", "");
    store.tapebox(&["diff"]).exits(125).says("say which runs");
    store.tapebox(&["diff", "2"]).exits(125).says("no run 2");
    (store.tapebox(&["diff", "--session", "x"]).exits(125)).says("no run matches");
    (store.tapebox(&["diff", "1", "2"]).exits(125)).says("one run or range");
}

#[test]
fn log_of_a_path_names_the_runs_and_processes() {
    let store = Store::new();
    store.write("/d/f", "b\na\n");
    store.shell("cat /d/f; echo x > /d/other; echo > /d/f2");
    store.shell("true | true; sort -o /d/f /d/f");
    store.run(&["chmod", "600", "/d/f"]).ok();
    store.run(&["mv", "/d", "/e"]).ok();
    store.run(&["mkdir", "/d"]).ok();
    let writers = |arguments: &[&str]| -> Vec<Value> {
        let runs = store
            .tapebox(&[&["log", "--json"], arguments].concat())
            .json_lines();
        let brief = |run: &Value| {
            json!([
                run["id"],
                run["writes"][0]["program"],
                run["writes"][0]["path"]
            ])
        };
        runs.iter().map(brief).collect()
    };
    let all = [
        json!([1, null, "/d/f"]),
        json!([3, "sort", "/d/f"]),
        json!([4, "chmod", "/d/f"]),
        json!([5, "mv", "/d"]),
    ];
    assert_eq!(writers(&["/d/f"]), all);
    assert_eq!(writers(&["3..4", "d/./f"]), all[1..3]);
    assert_eq!(writers(&["-n", "1", "/d/f"]), all[3..]);
    assert_eq!(writers(&["/e/f"]), [json!([5, "mv", "/e"])]);
    assert_eq!(writers(&["/d/"]).len(), 6);
    assert_eq!(
        writers(&["-n", "2"]),
        [json!([5, null, null]), json!([6, null, null])]
    );
    let text = store.tapebox(&["log", "4", "/d/f"]).ok();
    assert!(
        text.ends_with("chmod 600 /d/f\n       pid 1 (chmod) wrote /d/f\n"),
        "{text}"
    );
    store.tapebox(&["archive"]).ok();
    store.tapebox(&["gc", "--all"]).ok();
    assert_eq!(writers(&["/d/f"]), all);
    assert_eq!(writers(&["/e/f"]), [json!([5, "mv", "/e"])]);
}

#[test]
fn files_lists_what_was_read_and_written() {
    let store = Store::new();
    store.shell("echo a > a; echo b > b; echo c > unread; ln -s a link");
    store.shell("cat link > copy; stat unread > /dev/null; cat /dev/null missing; true");
    store.shell("cat b a > t; rm t");
    assert_eq!(
        store
            .tapebox(&["files", "2..", "--since", "1h", "--json"])
            .json_lines(),
        [
            json!({ "path": "/a", "read_by": [2, 3], "written_by": [] }),
            json!({ "path": "/b", "read_by": [3], "written_by": [] }),
            json!({ "path": "/copy", "read_by": [], "written_by": [2] }),
            json!({ "path": "/t", "read_by": [], "written_by": [3] }),
        ]
    );
    assert_eq!(
        store.tapebox(&["files", "/a"]).ok(),
        "READ BY        WRITTEN BY     PATH\n2,3            1              /a\n"
    );
}

#[test]
fn devices_are_no_files_under_a_root_but_what_is_beside_them_is() {
    let store = Store::new();
    store.write("/repo/dev/setup", "a");
    let script = "head -c 1 /dev/zero /dev/setup > /dev/null";
    store.tapebox(&["sh", "--root", "/repo", "-c", script]).ok();
    store.write("/dev/notes", "b");
    store.shell("cat /dev/notes /dev/null");
    for (run, path) in [(2, "/repo/dev/setup"), (4, "/dev/notes")] {
        assert_eq!(
            store
                .tapebox(&["files", &run.to_string(), "--json"])
                .json_lines(),
            [json!({ "path": path, "read_by": [run], "written_by": [] })]
        );
    }
    let log = store.tapebox(&["log", "/repo", "--json"]).json_lines();
    assert_eq!(Vec::from_iter(log.iter().map(|run| &run["id"])), [1]);
}

#[test]
fn collecting_some_runs_leaves_the_diffs_of_the_others() {
    let store = Store::new();
    store.shell("mkdir d; seq 30000 > d/f; echo x > d/gone");
    store.shell("rm d/gone; echo y > d/y");
    let before = store.checkout("before");
    store.shell("echo end >> d/f; mv d e");
    let after = store.checkout("after");
    store.shell("echo later > later");
    store.tapebox(&["gc", "..2"]).ok();
    store.tapebox(&["gc", "4"]).ok();
    store.assert_patch(&["3"], &before, &after);
    store
        .tapebox(&["diff", "2"])
        .exits(125)
        .says("gc has freed");
    store
        .tapebox(&["undo", "4"])
        .exits(125)
        .says("gc has freed");
    store.tapebox(&["undo", "3"]).ok();
    assert_eq!(store.shell("ls d; tail -1 d/f"), "f\ny\n30000\n");
}

#[test]
fn an_export_has_the_same_diffs() {
    let store = Store::new();
    store.shell(
        "mkdir d; seq 30000 > d/f; echo secret > d/moved; echo x > x; echo y > y; echo z > z",
    );
    (store.tapebox(&[
        "sh",
        "--session",
        "s",
        "-c",
        "echo end >> d/f; mv x y; chmod 600 d/moved",
    ]))
    .ok();
    store.shell("echo z > d/z");
    (store.tapebox(&[
        "sh",
        "--session",
        "s",
        "-c",
        "chmod 700 d/moved; mv d e; echo new > new; ln z twin",
    ]))
    .ok();
    store.tapebox(&["export", "--session", "s", "out.db"]).ok();
    for run in ["2", "4"] {
        let there = store.tapebox(&["--db", "out.db", "diff", run]).ok();
        assert_eq!(there, store.tapebox(&["diff", run]).ok());
    }
    let file = std::fs::read(store.host("out.db")).unwrap();
    assert!(!file.windows(7).any(|bytes| bytes == b"secret\n"));
    let fork = store.tapebox(&["--db", "out.db", "fork", "new.db", "--at", "4"]);
    fork.exits(125).says("exported without the store's files");
}

#[test]
fn a_write_to_a_device_is_no_written_path_under_a_root() {
    let store = Store::new();
    store.write("/repo/dev/notes", "a");
    (store.sh(&["--root", "/repo"], "echo b > /dev/null > /dev/notes")).ok();
    assert_eq!(
        store.column::<String>("SELECT DISTINCT path FROM tape_writes WHERE run = 2"),
        ["/repo/dev/notes"]
    );
}

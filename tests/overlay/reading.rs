//! What runs see of the host, and of earlier runs' changes.

use std::fs;

use super::{MOUNT, Mounted};
use crate::support::{Live, Store, noise};

#[test]
fn reads_fall_through_with_no_import_and_replay_without_the_host() {
    let store = Mounted::new();
    let script = "cat a.txt src/link; wc -l < numbers; ./run.sh x; ls /work/src; ls / | grep work";
    assert_eq!(
        store.sh(script).ok(),
        "one\none\n40000\nran x\ndeep\nlib.rs\nlink\nmain.rs\nwork\n"
    );
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_dentry"), 0);
    store.on_host("echo changed > a.txt");
    assert_eq!(store.sh("cat a.txt").ok(), "changed\n");
    fs::remove_dir_all(store.repo()).unwrap();
    store.assert_sound();
}

#[test]
fn changes_stay_in_the_store_across_runs() {
    let store = Mounted::new();
    store.snapshot("before");
    store
        .sh("echo more >> a.txt; rm b.txt; mv src lib; echo new > docs/new; chmod 600 numbers")
        .ok();
    let seen = store
        .sh("cat a.txt docs/new lib/deep/er/file; ls; stat -c %a numbers")
        .ok();
    assert_eq!(
        seen,
        "one\nmore\nnew\nbottom\na.txt\ndocs\nempty\nlib\nnumbers\nrun.sh\n600\n"
    );
    let whiteouts: Vec<String> = store.column("SELECT path FROM fs_whiteout");
    assert!(
        ["/work/b.txt", "/work/src"]
            .iter()
            .all(|path| whiteouts.contains(&path.to_string()))
    );
    assert_eq!(
        store
            .sh("mkdir src; ls -A src; echo again > b.txt; cat b.txt")
            .ok(),
        "again\n"
    );
    assert_eq!(
        store.value::<u64>("SELECT count(*) FROM fs_whiteout WHERE path = '/work/b.txt'"),
        0
    );
    store.assert_host_is("before");
    store.assert_sound();
}

#[test]
fn inode_numbers_survive_copy_up_and_later_runs() {
    let store = Mounted::new();
    let numbers = "stat -c %i . a.txt src src/main.rs; ls -i src";
    let before = store.sh(numbers).ok();
    assert_eq!(
        store
            .sh(&format!("echo x | tee -a a.txt >> src/main.rs; {numbers}"))
            .ok(),
        before
    );
    assert_eq!(store.sh(numbers).ok(), before);
    let moved = store.sh("mv a.txt c; stat -c %i c").ok();
    assert_eq!(moved.lines().next(), before.lines().nth(1));
}

#[test]
fn an_open_file_follows_its_copy() {
    let store = Mounted::new();
    let script = "exec 4< a.txt 5< b.txt; echo more >> a.txt; rm b.txt; cat <&4; cat <&5";
    assert_eq!(store.sh(script).ok(), "one\nmore\ntwo\n");
    store.assert_sound();
}

#[test]
fn a_running_program_sees_the_host_change() {
    let store = Mounted::new();
    let script = "exec 4< a.txt; cat <&4; read; cat <&4; cat later";
    let mut live =
        Live::start(&mut store.command(&["sh", "--mount", MOUNT, "--cwd", "/work", "-c", script]));
    live.expect("one");
    store.on_host("echo grown >> a.txt; echo new > later");
    live.send("\n");
    assert_eq!(live.finish().ok(), "grown\nnew\n");
}

#[test]
fn a_copy_that_was_not_changed_does_not_hide_a_newer_file() {
    let store = Mounted::new();
    store
        .sh("touch a.txt src/deep/er/file; cp b.txt /tmp/b; cp /tmp/b b.txt")
        .ok();
    assert_eq!(store.pending(), "");
    store.on_host("echo newer > a.txt; rm -r b.txt src/deep");
    assert_eq!(
        store.sh("cat a.txt; ls -d b.txt src/deep").exits(2).text(),
        "newer\n"
    );
    store.assert_sound();
}

#[test]
fn a_directory_above_a_change_has_the_mode_that_the_host_gives_it() {
    let store = Mounted::new();
    store.on_host("chmod 755 . src src/deep docs");
    let numbers = "stat -c %i . src src/deep";
    let before = store.sh(numbers).ok();
    let script = "echo x >> src/deep/er/file; rm docs/zeros; chmod 711 docs";
    store.sh(script).ok();
    store.on_host("chmod 750 . src/deep; chmod 700 src docs");
    let modes = format!("stat -c %a . src src/deep docs; {numbers}");
    for options in [&["--dry-run"][..], &[]] {
        let seen = store.sh_with(options, &modes).ok();
        assert_eq!(seen, format!("750\n700\n750\n711\n{before}"));
    }
    store.tapebox(&["undo", "2"]).ok();
    assert_eq!(store.pending(), "");
    store.sh("chmod 755 src").ok();
    store.apply(&[]).ok();
    let modes = store.on_host("stat -c %a . src src/deep docs");
    assert_eq!(modes, "750\n755\n750\n700\n");
    store.assert_sound();
}

#[test]
fn the_hosts_hard_links_are_not_taken_for_one_file_once_they_differ() {
    let store = Mounted::new();
    store.on_host("ln a.txt twin");
    store.sh("echo ONE > twin; cmp a.txt twin").exits(1);
}

#[test]
fn a_read_only_mount_refuses_every_change() {
    let store = Mounted::new();
    let script = "echo x > a.txt; echo x > new; : >> a.txt; rm a.txt; rmdir empty; mkdir d; mv a.txt c
        mv a.txt /tmp/; chmod 600 a.txt; touch a.txt; ln -s a.txt l; truncate -s 0 a.txt; cat a.txt";
    let outcome = store.tapebox(&[
        "sh",
        "--mount",
        "repo:/work:ro",
        "--cwd",
        "/work",
        "-c",
        script,
    ]);
    assert_eq!(outcome.ok(), "one\n");
    assert_eq!(
        outcome.stderr.matches("Read-only file system").count(),
        12,
        "{outcome}"
    );
    store
        .tapebox(&["run", "--mount", "repo:/work:ro", "ln", "/work/a.txt", "/l"])
        .exits(1);
    assert_eq!(store.value::<u64>("SELECT count(*) FROM fs_data"), 0);
}

#[test]
fn mv_works_between_mounts_and_the_store() {
    let store = Mounted::new();
    store.host_file("other/x/y", "why\n");
    let script = "mv src /other/; mv /other/x /tmp/; mv /tmp/x .; cat x/y /other/src/lib.rs";
    assert_eq!(
        store.sh_with(&["--mount", "other:/other"], script).ok(),
        "why\nmod deep; // TODO\n"
    );
    store.apply(&[]).ok();
    store.tapebox(&["apply", "other:/other"]).ok();
    assert_eq!(
        store.on_host("ls ../other; cat x/y ../other/src/deep/er/file; ! ls src"),
        "src\nwhy\nbottom\n"
    );
    store.assert_sound();
}

#[test]
fn a_mount_point_and_the_way_to_it_stay_where_they_are() {
    let store = Mounted::new();
    let script = "rm -r /a/b/*; rmdir /a/b; mv /a /c; echo x > /a/file; ls /a";
    let outcome = store.tapebox(&["sh", "--mount", "repo:/a/b", "-c", script]);
    assert_eq!(outcome.says("busy").ok(), "b\nfile\n");
    assert_eq!(
        store
            .tapebox(&["diff", "1", "--name-status", "/a/b/b.txt"])
            .ok(),
        "D\t/a/b/b.txt\n"
    );
    store
        .tapebox(&["run", "--mount", "repo:/a/file/x", "true"])
        .exits(125)
        .says("/a/file in the store is not a directory");
    store
        .tapebox(&["run", "--mount", "missing:/m", "true"])
        .exits(125)
        .says("missing");
    store
        .tapebox(&["run", "--mount", "repo/a.txt:/m", "true"])
        .exits(125)
        .says("a.txt");
    let long = format!("repo:/{}", "x".repeat(256));
    (store.run(&["--mount", &long, "true"]).exits(125)).says("too long");
}

#[test]
fn a_mount_can_be_the_root_or_lie_inside_another() {
    let store = Mounted::new();
    let script = "echo x >> /a.txt; cd /src; cat ../../a.txt; echo t > /tmp/t; rm /tmp/t";
    assert_eq!(
        store
            .tapebox(&["sh", "--mount", MOUNT, "--root", "/work", "-c", script])
            .ok(),
        "one\nx\n"
    );
    assert_eq!(store.pending(), "M\ta.txt\n");

    store.host_file("vendor/v", "vee\n");
    let nested = ["--mount", "vendor:/work/src"];
    assert_eq!(store.sh_with(&nested, "ls src; echo w > src/w").ok(), "v\n");
    assert_eq!(store.pending(), "M\ta.txt\n");
    store
        .sh("true")
        .exits(125)
        .says("/work/src has pending changes");
    store.tapebox(&["apply", "vendor:/work/src"]).ok();
    assert_eq!(
        store.sh("cat src/lib.rs; ! ls src/w").ok(),
        "mod deep; // TODO\n"
    );

    let top = Mounted::new();
    top.tapebox(&[
        "sh",
        "--mount",
        "repo:/",
        "-c",
        "rm /a.txt; sort -o /b.txt /run.sh; mktemp -u",
    ])
    .ok();
    let pending = top
        .tapebox(&["apply", "repo:/", "--dry-run", "--name-status"])
        .ok();
    assert_eq!(pending, "D\ta.txt\nM\tb.txt\n");
    store.assert_sound();
}

#[test]
fn a_path_with_pending_changes_refuses_another_host() {
    let store = Mounted::new();
    store.host_file("other/a.txt", "other\n");
    store.sh("touch a.txt; rm b.txt").ok();
    for mount in ["other:/work", "other:/work:ro", "other:/"] {
        store
            .run(&["--mount", mount, "true"])
            .exits(125)
            .says("pending changes")
            .says("repo:/work");
    }
    store
        .tapebox(&["apply", "other:/work"])
        .exits(125)
        .says("pending changes");
    store
        .run(&["--mount", "./repo/../repo/:/work/", "true"])
        .ok();
    store.apply(&["--discard"]).ok();
    assert_eq!(
        store
            .run(&["--mount", "other:/work", "cat", "/work/a.txt"])
            .ok(),
        "other\n"
    );
    store.assert_sound();
}

#[test]
fn whiteouts_of_another_writer_are_honoured() {
    let store = Mounted::new();
    store.sh("echo x > new").ok();
    store.execute("INSERT INTO fs_whiteout VALUES ('/work/a.txt', 1), ('/work/src', 1)");
    store.sh("ls a.txt || ls src/lib.rs").exits(2);
    // Nothing says what was deleted.
    store.apply(&[]).exits(1).says("a.txt");
}

#[test]
fn a_copy_is_held_to_the_limit_on_the_store() {
    let store = Mounted::new();
    store.host_file("repo/large", noise(1, 8 << 20));
    store
        .sh_with(&["--max-store", "4M"], "echo x >> a.txt; echo x >> large")
        .exits(137)
        .says("--max-store");
    assert_eq!(store.pending(), "M\ta.txt\n");
    store.assert_sound();
}

#[test]
fn more_files_can_be_open_than_the_host_keeps() {
    let store = Mounted::new();
    store.on_host("mkdir many; for n in $(seq 100); do seq $n 200 > many/$n; done");
    let script = "paste many/* | md5sum";
    assert_eq!(store.sh(script).ok(), store.on_host(script));
}

#[test]
fn another_program_reads_the_same_bytes_as_one_payload() {
    let store = Store::new();
    store.host_file("repo/large", noise(2, 300_000));
    let payloads = || store.value::<u64>("SELECT count(*) FROM tape_payloads WHERE size = 65536");
    store.run(&["--mount", MOUNT, "cksum", "/work/large"]).ok();
    assert_eq!(payloads(), 4);
    store
        .run(&[
            "--mount",
            MOUNT,
            "dd",
            "if=/work/large",
            "of=/dev/null",
            "bs=1000",
        ])
        .ok();
    assert_eq!(payloads(), 4);
}

#[test]
fn names_that_differ_only_in_case_or_form_are_different_files() {
    let store = Mounted::new();
    store.on_host("echo upper > A.TXT; echo 1 > \u{e9}; echo 2 > e\u{301}");
    let script = "cat a.txt A.TXT \u{e9} e\u{301}; mv b.txt B.txt; ! cat A.txt";
    assert_eq!(store.sh(script).ok(), "one\nupper\n1\n2\n");
    store.apply(&[]).ok();
    assert_eq!(store.on_host("cat B.txt; ! cat b.txt"), "two\n");
}

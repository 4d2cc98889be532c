//! Nothing outside the mounted directory is read or written.

use std::fs;

use super::Mounted;

#[test]
fn no_link_leads_out_on_reading() {
    let store = Mounted::new();
    let secret = store.host_file("outside/secret", "secret\n");
    store.on_host(&format!(
        "ln -s ../outside up; ln -s {} absolute; ln -s / top",
        secret.display()
    ));
    for path in [
        "up/secret",
        "up/secret/",
        "absolute",
        "../outside/secret",
        "src/../up/./secret",
    ] {
        store
            .sh(&format!("cat {path}"))
            .exits(1)
            .says("No such file");
    }
    store.sh(&format!("cat top{}", secret.display())).exits(1);
    assert_eq!(
        store.sh("readlink up; ls top/work/empty/").ok(),
        "../outside\n"
    );
    assert_eq!(
        store.sh("rm up; mkdir up; ls -A up; ! cat up/secret").ok(),
        ""
    );
}

#[test]
fn no_link_leads_out_on_applying() {
    let store = Mounted::new();
    store.host_file("outside/er/file", "bottom\n");
    store.host_file("outside/kept", "kept\n");
    store.on_host("ln -s ../outside out; ln -s ../outside/kept last; ln ../outside/kept hard; cp -a ../outside ../untouched");
    store
        .sh("rm out last; mkdir out; echo x | tee out/kept last hard src/deep/er/file src/deep/new")
        .ok();
    store.on_host("mv src/deep ../away; ln -s ../../outside src/deep");
    store.apply(&[]).exits(1).says("src/deep");
    store.apply(&["out", "last", "hard"]).ok();
    assert_eq!(
        store.on_host("cat out/kept last hard; diff -r ../outside ../untouched"),
        "x\nx\nx\n"
    );
}

#[test]
fn a_strangers_store_cannot_name_a_path_outside() {
    let store = Mounted::new();
    store.host_file("victim", "one\n");
    store.sh("rm a.txt").ok();
    for table in ["fs_whiteout", "tape_bases"] {
        store.execute(&format!(
            "UPDATE {table} SET path = '/work/../victim' WHERE path = '/work/a.txt'"
        ));
    }
    store.apply(&[]).exits(125).says("damaged");
    assert!(store.host("victim").exists());
}

#[test]
fn pipes_and_sockets_of_the_host_are_listed_and_not_opened() {
    let store = Mounted::new();
    store.on_host("mkfifo pipe");
    let _socket = std::os::unix::net::UnixListener::bind(store.repo().join("socket")).unwrap();
    assert_eq!(store.sh("stat -c %F pipe socket").ok(), "fifo\nsocket\n");
    for script in ["cat pipe", "echo x > pipe", "cat socket"] {
        store.sh(script).exits(1).says("No such device");
    }
    store
        .tapebox(&[
            "run",
            "--mount",
            "/dev:/host:ro",
            "head",
            "-c1",
            "/host/zero",
        ])
        .exits(1)
        .says("No such device");
    store.sh("rm pipe; mkfifo mine").ok();
    store.apply(&[]).exits(0).says("left out mine");
    store.on_host("test ! -e pipe -a ! -e mine");
}

#[test]
fn the_stores_own_files_are_hidden_and_never_replaced() {
    let store = Mounted::new();
    store.shell("true");
    fs::hard_link(store.path(), store.host("alias")).unwrap();
    let sh = |script| store.tapebox(&["sh", "--mount", ".:/all", "--cwd", "/all", "-c", script]);
    assert_eq!(
        sh("ls -A; ! cat agent.db && ! cat agent.db-wal && ! cat alias").ok(),
        "repo\n"
    );
    sh("echo x | tee agent.db agent.db-journal fine").ok();
    store
        .tapebox(&["apply", ".:/all"])
        .exits(0)
        .says("left out agent.db,");
    assert!(store.host("fine").exists() && !store.host("agent.db-journal").exists());
    store.assert_sound();
}

#[test]
fn a_name_that_is_not_utf8_is_an_error_and_not_an_omission() {
    let store = Mounted::new();
    store.on_host("echo x > empty/$'\\xff'");
    store.sh("grep -r x empty").exits(2);
    store.sh("rm -r empty").exits(1);
    store.sh("mv empty full").exits(1);
    assert_eq!(store.pending(), "");
    store.assert_sound();
}

#[test]
fn a_store_that_is_made_through_a_link_is_hidden_too() {
    let store = Mounted::new();
    let names = store.on_host("ln -s repo/made.db ../link.db; ls");
    let listed = store.tapebox(&["--db", "link.db", "run", "--mount", "repo:/w", "ls", "/w"]);
    assert_eq!(listed.ok(), names);
    assert!(store.repo().join("made.db").is_file());
}

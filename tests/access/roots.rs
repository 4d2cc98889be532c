//! Rules beside `--root`, and two agents on one store.

use super::Place;

#[test]
fn under_a_root_either_spelling_of_a_path_is_protected() {
    for place in Place::both() {
        for (hidden, read_only) in [("/app/.env", "/docs"), ("/w/app/.env", "/w/docs")] {
            let rules = ["--root", "/w", "--hide", hidden, "--read-only", read_only];
            place.store.expect_syscalls(
                &place.options(&rules),
                "
                open app/.env r      -> ENOENT
                open docs/guide w    -> EROFS
                open open/file w     -> 4
                rename app moved     -> EACCES
                ",
            );
        }
    }
}

#[test]
fn a_rule_is_followed_inside_the_root() {
    let place = Place::stored();
    place.sh(&[], "ln -s /app absolute").ok();
    for path in ["/absolute/.env", "/w/absolute/.env", "/../../app/.env"] {
        let rules = ["--root", "/w", "--hide", path];
        place
            .store
            .expect_syscalls(&rules, "stat app/.env -> ENOENT");
    }
}

#[test]
fn a_hard_link_into_a_root_is_inside_it_unless_a_rule_covers_it() {
    let store = Place::stored().store;
    let cat = |rules: &[&str]| {
        let script = ["-c", "cat /../key ../../vault/deep/key"];
        store.tapebox(&[&["sh", "--root", "/w/spare"], rules, &script].concat())
    };
    assert_eq!(cat(&[]).exits(1).text(), "secret\n");
    assert_eq!(cat(&["--hide", "/w/vault"]).exits(1).text(), "");
    // A rule above the root leaves what is in it.
    assert_eq!(cat(&["--hide", "/w"]).exits(1).text(), "secret\n");
}

#[test]
fn two_agents_see_different_parts_of_one_store() {
    let place = Place::stored();
    place.store.host_file("writer.toml", "hide = '/w/vault'");
    place
        .store
        .host_file("auditor.toml", "read-only = '/w'\nhide = '/w/app'");
    place.expect(
        &["--config", "writer.toml"],
        "echo x > docs/new; ls -> app docs open spare",
    );
    place.expect(
        &["--config", "auditor.toml", "--hide", "/w/open"],
        "
        ls; cat docs/new  -> docs spare vault x
        rm docs/new       -> EROFS
        ",
    );
    place.store.assert_sound();
}

#[test]
fn a_session_cannot_return_to_a_hidden_directory() {
    let store = Place::stored().store;
    let session = ["sh", "--session", "shared"];
    store
        .tapebox(&[&session[..], &["-c", "cd /w/vault/deep"]].concat())
        .ok();
    let next =
        store.tapebox(&[&session[..], &["--hide", "/w/vault", "-c", "pwd; cat key"]].concat());
    assert_eq!(next.exits(1).says("cannot return").text(), "/\n");
}

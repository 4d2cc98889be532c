//! Rules as a script meets them.

use super::{Place, RULES};

#[test]
fn a_read_only_path_is_read_and_never_changed() {
    for place in Place::both() {
        let before = place.state();
        place.expect(
            &RULES,
            "
            cat docs/guide                               -> guide
            echo x >> docs/guide                         -> EROFS
            : > open/to-guide                            -> EROFS
            truncate -s 0 docs/guide                     -> EROFS
            chmod 600 docs/guide                         -> EROFS
            chmod 700 docs                               -> EROFS
            touch docs/guide                             -> EROFS
            mkfifo docs/pipe                             -> EROFS
            rm docs/guide                                -> EROFS
            cp open/file docs                            -> EROFS
            exec 3< docs/guide; : | tee /dev/fd/3        -> EROFS
            truncate -s 0 /dev/stdin < docs/guide        -> EROFS
            mv docs/guide open                           -> EACCES
            ln -L open/to-guide open/new                 -> EACCES
            mkdir -p docs/old && echo there              -> there
            cp docs/guide /tmp; echo x >> /tmp/guide; cat /tmp/guide -> guide x
            ",
        );
        assert_eq!(place.state(), before);
    }
}

#[test]
fn a_hidden_path_is_in_no_listing_or_count() {
    for place in Place::both() {
        place.expect(
            &RULES,
            "
            ls -A . app spare                -> .: app docs open spare app: spare:
            echo v* app/.e*                  -> v* app/.e*
            grep -rc secret . | grep -v :0   ->
            tar c . | grep -ac secret        -> 0
            stat -c %h .                     -> 6
            cd vault                         -> ENOENT
            mkdir new; stat -c %h .          -> 7
            echo x > app/a; mv app/a app/b; ls -A app -> b
            rm -rf app                       -> EACCES
            ",
        );
        place.expect(&[], "ls -A app -> .env");
    }
}

#[test]
fn a_hidden_program_cannot_be_started() {
    let place = Place::stored();
    let scripts = "printf '#!/bin/sh\\necho ran' > vault/tool; echo '#!/w/vault/tool' > script";
    place
        .sh(
            &[],
            &format!("{scripts}; chmod +x vault/tool script; ./script"),
        )
        .ok();
    let rules = [&RULES[..], &["--hide", "/bin/tac"]].concat();
    place.expect(
        &rules,
        "
        vault/tool 2>&-; echo $?      -> 127
        ./script 2>&- | wc -c         -> 0
        . vault/tool                  -> ENOENT
        tac 2>&-; echo $?             -> 127
        ls /usr/bin/tac               -> ENOENT
        ",
    );
}

#[test]
fn a_rule_holds_where_nothing_is_yet() {
    for place in Place::both() {
        place.expect(
            &["--hide", "/w/a/b/.env", "--read-only", "/w/c/"],
            "
            mkdir c                                   -> EROFS
            ln -s open a                              -> EACCES
            mkdir -p x/b; : > x/b/.env; mv x a        -> EACCES
            mkdir -p a/b; : > a/b/.env                -> EACCES
            ln -s a/b/.env link; : > link             -> EACCES
            : > a/b/.envy; : > cc; ls -A a/b cc       -> cc a/b: .envy
            ",
        );
    }
}

#[test]
fn everything_read_only_leaves_devices_and_pipes() {
    Place::stored().expect(
        &["--read-only", "/"],
        "
        echo x > /dev/null; sort <(echo b) - <<< a > /dev/stdout  -> a b
        : > /tmp/file                                             -> EROFS
        ",
    );
}

#[test]
fn a_large_file_survives_a_refused_removal() {
    let place = Place::mounted();
    place
        .sh(&[], "truncate -s 9M docs/big /big; : > /small")
        .ok();
    place.expect(
        &RULES,
        "
        rm docs/big               -> EROFS
        mv /small docs/big        -> EROFS
        mv docs/guide /big        -> EACCES
        ",
    );
    let script =
        "rm /w/docs/big; mv /small /w/docs/big; mv /w/docs/big /big; stat -c %s /w/docs/big /big";
    let read_only = place
        .store
        .tapebox(&["sh", "--mount", "tree:/w:ro", "-c", script]);
    assert_eq!(read_only.ok(), "9437184\n9437184\n");
}

#[test]
fn a_rule_that_cannot_hold_is_an_error() {
    let place = Place::stored();
    let refusal = |rule: &[&str], words| {
        place.sh(rule, "true").exits(125).says(words);
    };
    refusal(&["--hide", ".env"], "expected an absolute path");
    refusal(&["--read-only", ""], "expected an absolute path");
    refusal(&["--hide", "/w/app/*.env"], "no wildcards");
    refusal(&["--hide", "/w/.."], "it is the root");
    refusal(&["--hide", "/w"], "No such file");
}

#[test]
fn tests_for_writing_know_the_rules_and_change_nothing() {
    for place in Place::both() {
        let before = place.state();
        place.expect(
            &[&RULES[..], &["--mount", "tree:/fixed:ro"]].concat(),
            "
            paths='open open/file /dev/null docs docs/guide open/to-guide vault /fixed /bin/ls'; \
                for p in $paths; do [ -w $p ] && echo $p; done   -> open open/file /dev/null
            find docs open -writable                             -> open open/file
            ",
        );
        assert_eq!(place.state(), before);
    }
}

#[test]
fn the_test_program_agrees_with_the_shell() {
    let store = Place::stored().store;
    for (path, status) in [("/w/docs/guide", 1), ("/w/open/file", 0)] {
        let arguments = [&RULES[..], &["test", "-w", path]].concat();
        store.run(&arguments).exits(status);
    }
}

#[test]
fn a_path_of_the_host_in_a_rule_gets_a_warning() {
    let place = Place::mounted();
    let on_host = place.store.host("tree/app/.env");
    let outcome = place.sh(&["--hide", on_host.to_str().unwrap()], "true");
    outcome.exits(0).says("which calls that file /w/app/.env");
    assert_eq!(place.sh(&RULES, "true").exits(0).stderr, "");
}

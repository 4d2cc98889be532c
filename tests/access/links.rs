//! Other ways to the same file.

use std::fs;

use super::{Place, RULES};

#[test]
fn hard_links_from_an_earlier_run_are_under_the_rule() {
    for place in Place::both() {
        place
            .sh(
                &[],
                "ln docs/old/notes /notes; ln app/.env /env; ln open/file /file",
            )
            .ok();
        place.expect(
            &RULES,
            "
            cat /env                                          -> ENOENT
            echo x > /env                                     -> EACCES
            ls / | grep -e env -e notes                       -> notes
            echo x > /notes                                   -> EROFS
            chmod 600 /notes                                  -> EROFS
            ln /notes /more                                   -> EACCES
            mv /notes /moved; truncate -s 0 /moved            -> EROFS
            exec 3< /moved; rm /moved; : | tee /dev/fd/3      -> EROFS
            echo x >> /file; cat open/file docs/old/notes     -> open x notes
            ",
        );
    }
}

#[test]
fn a_rule_on_one_name_of_a_file_covers_the_others() {
    let place = Place::stored();
    place.expect(&["--hide", "/w/spare/key"], "cat vault/deep/key -> ENOENT");
    place.expect(
        &["--read-only", "/w/spare/key"],
        ": > vault/deep/key -> EROFS",
    );
    Place::mounted().expect(&["--hide", "/w/spare/key"], "cat vault/deep/key -> ENOENT");
}

#[test]
fn a_hidden_file_of_the_host_shows_by_no_other_name() {
    let place = Place::mounted();
    let rules = [&RULES[..], &["--mount", "tree:/again"]].concat();
    place.expect(
        &rules,
        "
        cat /again/app/.env       -> ENOENT
        ls /again                 -> app docs open spare
        mv spare /moved           -> EACCES
        mv open /moved; ls /moved -> file to-guide to-vault
        ",
    );
}

#[test]
fn a_write_by_another_host_name_never_reaches_a_read_only_file() {
    let place = Place::mounted();
    let [guide, alias] = ["tree/docs/guide", "tree/alias"].map(|name| place.store.host(name));
    fs::hard_link(&guide, &alias).unwrap();
    place.expect(
        &RULES,
        "echo x > alias; chmod 600 alias; cat docs/guide -> guide",
    );
    place.store.tapebox(&["apply", "tree:/w"]).ok();
    assert_eq!(fs::read(alias).unwrap(), b"x\n");
    assert_eq!(fs::read(guide).unwrap(), b"guide\n");
}

#[test]
fn a_rule_may_lead_through_links_which_then_stay() {
    for place in Place::both() {
        place
            .sh(
                &[],
                "ln -s /w/open /short; ln -s loop loop; ln -s /w/later soon",
            )
            .ok();
        let rules = [
            ["--hide", "/short/to-vault/deep"],
            ["--read-only", "/w/open/to-guide"],
            ["--hide", "/w/loop/x"],
            ["--read-only", "/w/soon"],
        ];
        place.expect(
            rules.as_flattened(),
            "
            cat vault/deep/key         -> ENOENT
            echo x > docs/guide        -> EROFS
            mkdir later                -> EROFS
            rm open/to-guide           -> EROFS
            rm /short                  -> EACCES
            mv /short /long            -> EACCES
            rm open/to-vault           -> EACCES
            mv -T open/file /short     -> EACCES
            mv vault moved             -> EACCES
            mv open moved              -> EACCES
            : > vault/new; ls vault    -> new
            ",
        );
    }
}

#[test]
fn a_link_that_leads_out_of_a_read_only_directory_is_followed() {
    Place::stored().expect(
        &["--read-only", "/w/open"],
        "echo x > open/to-guide; cat docs/guide -> x",
    );
}

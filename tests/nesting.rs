//! Scripts that nest too deeply get an error from the tool that reads them, and never a trap.
//!
//! A text is given as a template, in which each part between `«` and `»` is repeated.

use crate::support::{Outcome, Store};

/// More than any real script has.
const USUAL: usize = 40;
/// More than any stack holds.
const ABSURD: usize = 60_000;

fn nest(template: &str, depth: usize) -> String {
    let parts = template.split(['«', '»']).enumerate();
    let counted = parts.map(|(at, part)| part.repeat(if at % 2 == 1 { depth } else { 1 }));
    counted.collect()
}

/// Runs `command` with the text in the file `text`.
fn run(store: &Store, command: &str, template: &str, depth: usize) -> Outcome {
    println!("{command}, {depth} deep: {template}");
    let script = format!("cd /tmp; cat > text; {command}");
    let text = nest(template, depth) + "\n";
    store.tapebox_with_input(&["run", "bash", "-c", &script], text.as_bytes())
}

/// Each text prints `1` at a usual depth, and fails with `status` and `message` at an absurd one.
#[track_caller]
fn assert_limited(command: &str, status: i32, message: &str, templates: &[&str]) {
    let store = Store::new();
    for template in templates {
        assert_eq!(run(&store, command, template, USUAL).ok(), "1\n");
        let deep = run(&store, command, template, ABSURD);
        assert_eq!(deep.exits(status).says(message).text(), "");
    }
}

/// Each text prints `1` even at an absurd depth.
#[track_caller]
fn assert_unlimited(command: &str, templates: &[&str]) {
    let store = Store::new();
    for template in templates {
        assert_eq!(run(&store, command, template, ABSURD).ok(), "1\n");
    }
}

/// Each text, at this depth, fails with `status` and `message`.
#[track_caller]
fn assert_refused(command: &str, depth: usize, status: i32, message: &str, templates: &[&str]) {
    let store = Store::new();
    for template in templates {
        run(&store, command, template, depth)
            .exits(status)
            .says(message);
    }
}

const BASH: &str = "bash text";
const AWK: &str = "awk -f text";
const JQ: &str = "jq -nf text";

#[test]
fn shell_commands() {
    let templates = [
        "«{ »echo 1«; }»",
        "«( »echo 1« )»",
        "«(»echo 1«) »",
        "«if :; then »echo 1«; fi»",
        "«if »:«; then :; fi»; echo 1",
        "«while :; do »echo 1«; break; done»",
        "«for a in 1; do »echo 1«; done»",
        "«case a in a) »echo 1«;; esac»",
        "«f() { »echo 1«; }; f»",
        "[[ «! ! »a ]] && echo 1",
        "[[ «( »a« )» ]] && echo 1",
    ];
    assert_limited(BASH, 2, "nested too deeply", &templates);
}

#[test]
fn shell_words() {
    let templates = [
        "echo «$(echo »1«)»",
        "echo «\"$(echo »1«)\"»",
        "echo «${a:-»1«}»",
        "echo «\"${a:-»1«}\"»",
        "a=1; echo «${a/1/»1«}»",
        "a=(1 1); echo «${a[»1«]}»",
        "echo «$((»1«))»",
        "echo «$[»1«]»",
        "«a=($(»echo 1«)); echo $a»",
    ];
    assert_limited(BASH, 2, "nested too deeply", &templates);
    let unclosed = ["«$(»", "«${a:-»", "«{ »", "«<(»", "«a[$(»"];
    assert_refused(BASH, 5000, 2, "nested too deeply", &unclosed);
    let documents = ["cat <<A\n«$(cat <<A\n»"];
    assert_refused(BASH, 1000, 2, "nested too deeply", &documents);
}

#[test]
fn shell_constructs_that_are_read_twice_take_no_exponential_time() {
    let templates = [
        "«a[$(»:«)]»",
        "«a=([$(»:«)])»",
        "«declare a[$(»:«)]»",
        "«declare a={$(»:«)}»",
        "«eval a=$(»:«)»",
        "«if :; then :; fi $(»",
    ];
    let store = Store::new();
    for template in templates {
        let outcome = run(&store, "bash -n text", template, 100);
        assert!(outcome.code == 0 || outcome.code == 2, "{outcome}");
    }
    assert_refused(BASH, 100, 2, "nested too deeply", &templates[..4]);
}

#[test]
fn shell_arithmetic() {
    let templates = [
        "echo $((«(»1«)»))",
        "echo $((«- - »1))",
        "echo $((«1**»1))",
        "echo $((«a=»1))",
        "echo $((«0?0:»1))",
    ];
    let message = "recursion level exceeded";
    assert_limited(BASH, 1, message, &templates);
    let circles = [
        "a=b b=a; echo $((a))",
        "a='a[a]'; echo $((a))",
        "a='«-»a'; echo $((a))",
    ];
    assert_refused(BASH, 1001, 1, message, &circles);
}

#[test]
fn shell_patterns_braces_and_test() {
    let patterns = [
        "[[ a == «@(»a«)» ]] && echo 1",
        "[[ aa == «*(»a«)» ]] && echo 1",
        "shopt -s extglob; a=a1 p='«+(»a«)»'; echo ${a#$p}",
        "shopt -s extglob; : > 1; p='«@(»1«)»'; echo $p",
    ];
    assert_limited(BASH, 1, "pattern nested too deeply", &patterns);
    let braces = ["set -- «{1,»1«}»; echo $1", "a=(«{»1«}»); echo ${#a[@]}"];
    assert_limited(BASH, 1, "brace expansion", &braces);
    let tests = [
        "[ «! ! »a = a ] && echo 1",
        "test «\\( »a = a« \\)» && echo 1",
    ];
    assert_limited(BASH, 2, "nested too deeply", &tests);
    let store = Store::new();
    let padded = run(&store, BASH, "a=({«0»1..2}); echo ${#a[1]}", 70_000);
    assert_eq!(padded.ok(), "70001\n");
}

#[test]
fn shell_chains_have_no_limit() {
    let templates = [
        "«: && »echo 1",
        "«! ! »echo 1",
        "echo $((«0+»1))",
        "[[ «a && »a ]] && echo 1",
        "[ «a -a »a ] && echo 1",
        "if ((0)); then :; «elif ((0)); then :; »else echo 1; fi",
        "f() { «: | »:; }; declare -f f > /dev/null; unset f; echo 1",
        "shopt -s extglob; : > 1; p='«?(a)»1'; echo $p",
    ];
    assert_unlimited(BASH, &templates);
}

#[test]
fn shell_recursion() {
    let message = "nested too deeply";
    let calls = [
        "f() { f; }; f",
        "f() { trap f RETURN; f; }; set -T; f",
        "f() { compgen -F f; }; f",
    ];
    assert_refused(BASH, 1, 1, message, &calls);
    let texts = [
        r#"a='eval "$a"'; eval "$a""#,
        ". ./text",
        "shopt -s expand_aliases; alias a='eval a'\na",
    ];
    assert_refused(BASH, 1, 2, message, &texts);
    assert_refused(BASH, 1, 0, message, &["a='${a@P}'; echo ${a@P}"]);
    assert_refused(
        BASH,
        1,
        1,
        "level exceeded",
        &["declare -n a='b[a]'; echo $a"],
    );
    let bounded = [
        "f() { if (($1)); then f $(($1 - 1)); else echo 1; fi; }; f 1000",
        "shopt -s expand_aliases; alias a=b b=a; a() { echo 1; }\na",
        "declare -n a=b b=a; echo ${a}1",
    ];
    assert_unlimited(BASH, &bounded);
}

/// What was parsed with the whole stack free is then used with next to none left.
#[test]
fn shell_trees_at_the_bottom_of_a_recursion() {
    let script = r#"
        f() { level=$1; (($1 == bottom)) && { "${act[@]}"; return; }; f $(($1 + 1)); }
        bottom=-1; f 0
        bottom=$((level - 2)); . ./text || exit
        act=(g); f 0
        act=(declare -f g); f 0 > /dev/null
        act=(unset -f g); f 0
        declare -F g || echo gone"#;
    let store = Store::new();
    for (template, depth) in [
        ("g() { «{ »:«; }»; }", 690),
        ("g() { «while :; do »:«; break; done»; }", 590),
        ("g() { «! : && if :; then »:«; fi | : & :»; }", 640),
        ("g() { «: && : | f() { »:«; } & :»; }", 490),
        ("g() { [[ «! »a ]]; }", 1020),
        ("g() { [[ «( a && b || »a« )» ]]; }", 1020),
        ("g() { a=$(echo «${b:-»1«}»); }", 1010),
        ("g() { : «$(: »1«)»; }", 400),
        ("g() { ((«-(»1«)»)); }; g", 500),
        ("g() { [[ aa == «!(*(»a«))» ]]; }", 32),
        ("g() { [[ a =~ «(»a«)» ]]; }", 250),
    ] {
        let outcome = run(&store, script, template, depth);
        assert_eq!(outcome.ok(), "gone\n");
    }
}

#[test]
fn awk_programs() {
    let templates = [
        "BEGIN { print «(»1«)» }",
        "BEGIN { print «!!»1 }",
        "BEGIN { print «0+»1 }",
        "BEGIN { print «1^»1 }",
        "BEGIN { print «0||»1 }",
        "BEGIN { print «0?0:»1 }",
        "BEGIN { print «a=»1 }",
        "BEGIN { $0 = 1; print «$»1 }",
        "BEGIN { a[1] = 1; print «a[»1«]» }",
        "BEGIN { a«[1]» = 1; print length(a) }",
        "BEGIN { print «int(»1«)» }",
        "BEGIN «{»print 1«}»",
        "BEGIN { «if (1) »print 1 }",
        "BEGIN { «if (0) ; else »print 1 }",
        "BEGIN { «for (i = 0; i < 1; i++) »print 1 }",
        "BEGIN { «switch (1) { default: »print 1« }» }",
    ];
    assert_limited(AWK, 1, "nested too deeply", &templates);
    let chain_of_chains = format!("BEGIN {{ print «(»1«{})» }}", "+1".repeat(400));
    assert_refused(AWK, 400, 1, "nested too deeply", &[&chain_of_chains]);
    assert_unlimited(
        AWK,
        &["BEGIN { print «\"\" »1 }", "BEGIN { «a[1]++; »print 1 }"],
    );
}

#[test]
fn awk_recursion() {
    let endless = [
        "function f() { f() } BEGIN { f() }",
        "function f() { return «1+(»f()«)» } BEGIN { f() }",
        "function f() { «if (1) for (;;) »f() } BEGIN { f() }",
        "function f(a, b, c, d) { PROCINFO[\"sorted_in\"] = \"f\"; for (k in A) ; }
         BEGIN { A[1]; A[2]; f() }",
    ];
    assert_refused(AWK, 300, 2, "nested too deeply", &endless);
    let large_frames = ["«gensub(1, 1, 1, »1«)»", "«(1, »1«) in a»", "«a[1, »1«]»"].map(|deep| {
        format!("function f(n) {{ if (n % 100 == 0) x = {deep}; f(n + 1) }} BEGIN {{ f() }}")
    });
    let large_frames = large_frames.each_ref().map(String::as_str);
    assert_refused(AWK, 980, 2, "nested too deeply", &large_frames);
    let deep_array = "function f(a, n) { a«[1]»[2]; if (n) f(a«[1]», n - 1) }
        BEGIN { f(all, 600); delete all; print 1 }";
    assert_eq!(run(&Store::new(), AWK, deep_array, 300).ok(), "1\n");
    let bounded = "function f(n) { return n ? f(n - 1) : 1 } BEGIN { print f(3000) }";
    assert_unlimited(AWK, &[bounded]);
}

#[test]
fn sed_blocks_have_no_limit() {
    assert_unlimited("echo 1 | sed -nf text", &["«{»p«}»", "«1{\n»p«\n}»"]);
}

#[test]
fn regular_expressions() {
    let shapes = ["«(»1«)»", "«(2|»1«)»", "«(»1«)*»", "1«*»", "1«{1}»"];
    let too_big = "too big";
    assert_limited("echo 1 | grep -Ef text", 2, too_big, &shapes);
    assert_limited("echo 1 | grep -f text", 2, too_big, &["«\\(»1«\\)»"]);
    assert_limited(
        "echo 1 | grep -Pf text",
        2,
        "deeply nested",
        &["«(?:»1«)»", "«(?=»1«)»"],
    );
    assert_limited(
        "echo 1 | sed -nEf text",
        1,
        too_big,
        &["/«(»1«)»/p", "/1«*»/p"],
    );
    assert_limited("echo 1 | awk -f text", 1, too_big, &["/«(»1«)»/", "/1«*»/"]);
    assert_limited("echo 1 | awk -f text", 2, too_big, &["$0 ~ \"«(»1«)»\""]);
    assert_limited(BASH, 2, "", &["[[ 1 =~ «(»1«)» ]] && echo 1"]);
    let copies = ["(«a»){32767}", "((a{1000}){1000}){1000}"];
    assert_refused("grep -Ef text", 5000, 2, too_big, &copies);
}

#[test]
fn find_test_and_expr() {
    let with_words = |command| format!("set -f; : > 1; {command} $(< text)");
    let find = with_words("find 1");
    assert_limited(&find, 1, "nested too deeply", &["«( »-true« )»"]);
    assert_unlimited(&find, &["«! ! »-true", "«-true »"]);
    let test = with_words("/bin/test") + " && echo 1";
    assert_limited(&test, 2, "too many parentheses", &["«( »a = a« )»"]);
    assert_unlimited(&test, &["«! ! »a = a"]);
    let expr = with_words("expr");
    let templates = ["«( »1« )»", "«length »1", "«0 + »1"];
    assert_limited(&expr, 2, "nested too deeply", &templates);
    assert_refused(&expr, 251, 2, "nested too deeply", &templates[..2]);
    let store = Store::new();
    assert_eq!(run(&store, &expr, "«( 0 + »1« )»", 250).ok(), "1\n");
    assert_eq!(run(&store, &expr, "«0 + »1", 9999).ok(), "1\n");
}

#[test]
fn bc_programs() {
    // As in GNU bc, a mistake in the input leaves the status 0.
    let templates = [
        "«(»1«)»",
        "«- - »1",
        "«1^»1",
        "«{»1«}»",
        "«if (1) »1",
        "«sqrt(»1«)»",
    ];
    assert_limited("bc < text", 0, "nested too deeply", &templates);
    let endless = [
        "define f() { return «1+(»f()«)» }\nf()",
        "define f() { «if (1) »f() }\nf()",
    ];
    assert_refused("bc < text", 200, 0, "nested too deeply", &endless);
    assert_unlimited("bc < text", &["«0+»1"]);
}

#[test]
fn jq_programs() {
    let templates = [
        "«(»1«)»",
        "«[»1«]» | length",
        "«{a:»1«}» | length",
        "«0+»1",
        "«.|»1",
        "«.a» // 1",
        "«try »1",
        "«\"\\(»1«)\"» | tonumber",
        "«1 as $a | »1",
        "{a: «.|»1} | .a",
        "if . then 0 «elif . then 0 »else 1 end",
        ". as «[»$a«]» | 1",
        ". as [«$a, »$a] | 1",
        "«def f: »1«; f»",
    ];
    assert_limited(JQ, 3, "nested too deeply", &templates);
    let chain_of_chains = format!("«(»1«{})»", "+1".repeat(250));
    assert_refused(JQ, 250, 3, "nested too deeply", &[&chain_of_chains]);
    assert_unlimited(JQ, &["[«1,»1] | min"]);
    let inputs = ["«[»1«]»", "«{\"a\":»1«}»"];
    assert_limited("jq length text", 4, "Exceeds depth limit", &inputs);
}

#[test]
fn jq_values_and_recursion() {
    let deep = |filter| format!("def deep(f): reduce range(100000) as $_ (1; f); {filter}");
    let walks = [
        "deep([.]) | . == .",
        "deep({a: .}) | . < .",
        "deep([.]) | contains(.)",
        "deep({a: .}) | . * .",
        "deep([.]) | [..]",
        "deep([.]) | path(.. | numbers)",
        "deep([.]) | walk(.)",
        "def f: 1 + f; f",
        "def f: def g: [f]; g; f",
    ]
    .map(deep);
    assert_refused(JQ, 1, 5, "too deep", &walks.each_ref().map(String::as_str));
    let long = [
        "def f: 1; «def g: [f]; def f: [g]; »f",
        "def f: [[[[[[f]]]]]]; f",
    ];
    assert_refused(JQ, 2000, 5, "too deep", &long);
    assert_refused(JQ, 2000, 3, "parameters", &["def f(«a;»a): 1; f(«1;»1)"]);
    assert_refused(JQ, 1, 5, "(not a string)", &[&deep("deep([.]) | error")]);
    let drops = ["deep([.]) | length", "deep({a: [.]}) | length"].map(deep);
    assert_unlimited(JQ, &drops.each_ref().map(String::as_str));
}

//! Everyday scripts print on an overlay what they print in real bash, and `apply` then gives the same
//! tree.

use super::Mounted;

const SCRIPTS: &[&str] = &[
    "grep -rn TODO . | sort; find . -type f -size +1k; find . -type l -printf '%p %l\\n'",
    "find . -mindepth 1 -printf '%p %y %m %n\\n' | sort; mkdir src/d; touch src/lib.rs; stat -c %h src",
    "tail -n 3 numbers; tail -c 70000 numbers | md5sum; wc numbers docs/*; head -c 65537 numbers | tail -c 9",
    "while read -r n; do ((sum += n)); ((n < 15000)) || break; done < numbers; echo $sum",
    "sed -i 's/TODO/done/' src/*.rs; cat src/*.rs; sort -rn -o numbers numbers; head -2 numbers",
    "cp -a src copy; diff -r src copy; cp -r docs/. src/deep; rm -r src/deep/er; ls -R src",
    "mv src s; mv s src; mv docs src/deep/docs; mkdir docs; ls -R",
    "rm -rf ./*; ls -A; mkdir -p src/deep; ls -AR",
    "mv a.txt t; mv b.txt a.txt; mv t b.txt; cat a.txt b.txt src/link",
    "ln a.txt hard; echo more >> hard; cat a.txt; ln b.txt src/b; stat -c %h a.txt b.txt",
    "echo through > src/link; cat a.txt; ln -sf ../b.txt src/link; cat src/link",
    "tar cf all.tar --sort=name src docs; rm -r src; tar xf all.tar; tar tf all.tar; rm all.tar",
    "truncate -s 70000 numbers; printf X | dd of=numbers bs=1 seek=66000 conv=notrunc; md5sum numbers",
    "rmdir src; echo $?; mv empty src; echo $?; mv -T docs empty; ls empty; mkdir a.txt; echo $?",
    "gzip -n numbers; zcat numbers.gz | tail -1; gunzip numbers.gz; chmod -R go-r docs; ./run.sh",
];

#[test]
fn give_what_bash_gives() {
    let store = Mounted::new();
    store.snapshot("start");
    for script in SCRIPTS {
        store
            .bash(".", "rm -rf repo real; cp -a start repo; cp -a start real")
            .ok();
        let (expected, found) = (store.bash("real", script), store.sh(script));
        assert_eq!(
            (found.code, found.text()),
            (expected.code, expected.text()),
            "{script}\n{found}"
        );
        println!("{script}");
        store.apply(&[]).ok();
        store.assert_host_is("real");
        // The next round replaces the host's files, and with them whatever is left of this one.
        assert_eq!(store.pending(), "");
    }
    store.assert_sound();
}

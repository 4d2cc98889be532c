//! What `ls`, `stat`, `du`, `install`, `dd` and `id` say that depends on being in the sandbox.

use super::sandbox::Sandbox;

#[test]
fn the_guest_is_root_on_tapebox() {
    let sandbox = Sandbox::new("");
    for (line, expected) in [
        ("id", "uid=0(root) gid=0(root) groups=0(root)\n"),
        ("id -Gn", "root\n"),
        ("whoami", "root\n"),
        ("hostname", "tapebox\n"),
        ("hostname -d", ""),
        ("install -o root -g 0 words copy", ""),
        ("stat -c %U:%G:%u:%g copy", "root:root:0:0\n"),
        ("ls -n words", "-rw-r--r-- 1 0 0 59 Feb  3  2020 words\n"),
    ] {
        assert_eq!(sandbox.stdout(line), expected, "{line}");
    }
}

#[test]
fn directories_are_measured_as_on_ext4() {
    let sandbox = Sandbox::new("");
    let listing = "\
total 8
-rw-r--r-- 1 root root    6 Feb  3  2020 file
lrwxrwxrwx 1 root root    4 Feb  3  2020 link -> file
drwxr-x--- 2 root root 4096 Feb  3  2020 sub
";
    assert_eq!(sandbox.stdout("ls -l dir"), listing);
    assert_eq!(sandbox.stdout("du -h dir"), "8.0K\tdir/sub\n20K\tdir\n");
    assert_eq!(sandbox.stdout("stat -c %s,%b,%h dir"), "4096,8,3\n");
}

#[test]
fn refusals_say_that_the_option_is_not_supported() {
    let sandbox = Sandbox::new("");
    for line in [
        "dd if=words iflag=nonblock",
        "hostname -I",
        "hostname other",
        "install -o 1000 words copy",
        "install -s words copy",
        "ls -l --time=birth",
        "ls -l --time-style=+%10b",
        "stat -f words",
    ] {
        let output = sandbox.run_line(line);
        assert_ne!(output.says("is not supported").code, 0, "{line}");
        assert!(output.stdout.is_empty(), "{line}");
    }
    assert!(!sandbox.get().join("copy").exists());
}

#[test]
fn block_sizes_cost_neither_memory_nor_calls() {
    let sandbox = Sandbox::new("");
    sandbox.stdout("--memory 32M dd if=/dev/zero of=/dev/null bs=100M count=1");
    sandbox.stdout("dd if=/dev/zero of=zeros bs=1 count=100000");
    assert!(sandbox.calls("sys.") < 30);
    assert_eq!(sandbox.stdout("stat -c %s zeros"), "100000\n");
}

#[test]
fn a_plain_listing_does_not_examine_each_file() {
    let sandbox = Sandbox::new("touch hollow/{1..200}");
    assert_eq!(sandbox.stdout("ls -Rp hollow").lines().count(), 201);
    assert!(sandbox.calls("sys.") < 30);
}

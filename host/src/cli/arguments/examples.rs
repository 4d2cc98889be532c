//! What follows the options in `--help`.

pub const TAPEBOX: &str = "\
Examples:
  tapebox put ./some-repo /repo
  tapebox run --cwd /repo sort -o sorted README.md
  tapebox sh --cwd /repo -c 'grep -rl TODO . | wc -l'
  tapebox sh --mount .:/src -c 'sed -i s/teh/the/ /src/*.md'; tapebox apply .:/src
  tapebox run ./third-party.wasm --its-option
  tapebox log; tapebox trace 2; tapebox replay 2
  tapebox diff 2; tapebox undo 2; tapebox report -o report.html

Exit status: the guest's own; 124 timed out; 125 tapebox itself failed; 126 not runnable;
127 not found; 130 cancelled; 134 trapped; 137 stopped by another limit.";

pub const RUN: &str = "\
Examples:
  tapebox run --cwd /repo sort -o sorted README.md
  tapebox run --mount .:/repo:ro --cwd /repo rg TODO
  tapebox run --root /work --timeout 10 ./third-party.wasm --its-option";

pub const SH: &str = "\
Examples:
  tapebox sh --cwd /repo -c 'grep -rl TODO . | wc -l'
  tapebox sh --mount .:/repo --hide /repo/.env --read-only /repo/tests fix.sh
  tapebox sh --session review -c 'cd /repo; export LC_ALL=C'
  tapebox sh --config agent.toml";

pub const PUT: &str = "\
Examples:
  tapebox put ./some-repo /repo
  tapebox put notes.txt /docs/notes.txt
  tapebox put --delete ./some-repo /repo";

pub const GET: &str = "\
Examples:
  tapebox get /repo ./copy
  tapebox get /out/report.csv report.csv";

pub const LOG: &str = "\
Examples:
  tapebox log -n 10
  tapebox log --session review --since 2h
  tapebox log /repo/README.md";

pub const TRACE: &str = "\
Examples:
  tapebox trace 2 --failed
  tapebox trace 2 --call open,write --path /repo/src";

pub const REPLAY: &str = "\
Examples:
  tapebox replay 2
  tapebox replay --all
  tapebox replay --session review --tool grep=new.wasm";

pub const DIFF: &str = "\
Examples:
  tapebox diff 2
  tapebox diff 3..7 --name-status
  tapebox diff --session review --relative /repo | git apply";

pub const UNDO: &str = "\
Examples:
  tapebox undo 2
  tapebox undo --session review";

pub const FORK: &str = "\
Examples:
  tapebox fork copy.db
  tapebox fork before.db --at 2";

pub const SQL: &str = "\
Examples:
  tapebox sql --header 'SELECT run, argv, exit_code FROM tape_log'
  tapebox sql --json 'SELECT name, path, error FROM tape_calls WHERE error NOT NULL'";

pub const COMPLETIONS: &str = "\
Examples:
  tapebox completions bash > ~/.local/share/bash-completion/completions/tapebox
  tapebox completions zsh > ~/.zfunc/_tapebox
  tapebox completions fish > ~/.config/fish/completions/tapebox.fish";

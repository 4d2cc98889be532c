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

pub const TOOL: &str = "\
Examples:
  tapebox tool add lint ./third-party.wasm
  tapebox tool list --all
  tapebox tool remove lint";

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
A replay has defaults of its own: a minute plus ten times what the run took, 4GiB, 4096 processes,
and no limit on fuel or tables.

Examples:
  tapebox replay 2
  tapebox replay --all
  tapebox replay --session review --tool grep=new.wasm";

pub const FILES: &str = "\
Examples:
  tapebox files 2
  tapebox files --session review --since 2h /repo";

pub const DIFF: &str = "\
Examples:
  tapebox diff 2
  tapebox diff 3..7 --name-status
  tapebox diff --session review --relative /repo | git apply";

pub const UNDO: &str = "\
Examples:
  tapebox undo 2
  tapebox undo --session review";

pub const APPLY: &str = "\
Examples:
  tapebox sh --mount .:/repo --cwd /repo -c 'sed -i s/old/new/ *.md'
  tapebox apply .:/repo --dry-run
  tapebox apply .:/repo --discard NOTES.md
  tapebox apply .:/repo";

#[cfg(feature = "mcp")]
pub const MCP: &str = "\
Examples:
  tapebox --db ~/agent.db mcp --mount ~/project:/repo --cwd /repo
  tapebox mcp --config agent.toml --session review";

#[cfg(feature = "serve")]
pub const SERVE: &str = "\
The admin's bearer token must be in $TAPEBOX_TOKEN.

Examples:
  tapebox serve --stores ./stores
  tapebox serve --stores ./stores --config profiles.toml";

pub const FORK: &str = "\
Examples:
  tapebox fork copy.db
  tapebox fork before.db --at 2";

pub const REPORT: &str = "\
Examples:
  tapebox report -o report.html
  tapebox report --session review --since 2h -o review.html";

pub const ARCHIVE: &str = "\
Examples:
  tapebox archive
  tapebox archive --auto-age 7d";

pub const GC: &str = "\
Examples:
  tapebox gc 3..7
  tapebox gc --until 30d";

pub const EXPORT: &str = "\
Examples:
  tapebox export --session review review.db
  tapebox --db review.db replay --all";

pub const KV: &str = "\
Examples:
  tapebox kv set plan '{\"step\": 1}'
  tapebox kv get plan
  tapebox kv list --json";

pub const SQL: &str = "\
Examples:
  tapebox sql --header 'SELECT run, argv, exit_code FROM tape_log'
  tapebox sql --json 'SELECT name, path, error FROM tape_calls WHERE error NOT NULL'";

pub const CHECK: &str = "\
Examples:
  tapebox --db review.db check";

pub const PRECOMPILE: &str = "\
Examples:
  tapebox precompile dist/tools third-party.wasm";

pub const COMPLETIONS: &str = "\
Examples:
  source <(tapebox completions bash)        # in ~/.bashrc
  source <(tapebox completions zsh)         # in ~/.zshrc, after compinit
  source (tapebox completions fish | psub)  # in ~/.config/fish/config.fish";

//! Selecting, archiving, collecting and exporting through the library.

use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use tapebox::{
    ArchivePolicy, Command, Error, Replay, Runtime, Sandbox, Selection, ToolCall, Verdict,
};

use crate::support::{Store, code_cache};

/// Runs 1 to 4, of which the odd ones have the session `odd`.
fn sandbox_with_runs(store: &Store) -> (Runtime, Sandbox) {
    let runtime = Runtime::with_cache(code_cache()).unwrap();
    let sandbox = Sandbox::new(&runtime, store.path());
    for session in ["odd", "even", "odd", "even"] {
        sandbox
            .run(Command::new("echo").args([session]).session(session))
            .unwrap();
        sandbox.record_tool_call(&ToolCall::new("search")).unwrap();
    }
    (runtime, sandbox)
}

fn all() -> Selection {
    Selection::default()
}

#[test]
fn each_part_of_a_selection_narrows_it() {
    let store = Store::new();
    let (_, sandbox) = sandbox_with_runs(&store);
    store.execute("UPDATE tape_runs SET started_ms = id * 1000");
    let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    for (selection, expected) in [
        (all().last(2), &[3, 4][..]),
        (all().last(1).last(3), &[4]),
        (all().last(0), &[]),
        (all().ids(2..).ids(..4), &[2, 3]),
        (all().ids(..=u64::MAX).session("odd").last(1), &[3]),
        (all().session("odd").session("even"), &[]),
        (all().since(at(2)).since(at(1)), &[2, 3, 4]),
        (all().until(at(4)).until(at(9)).last(2), &[2, 3]),
        (all().ids(..3).since(at(2)), &[2]),
    ] {
        let ids: Vec<_> = sandbox
            .runs(&selection)
            .unwrap()
            .iter()
            .map(|run| run.id)
            .collect();
        assert_eq!(ids, expected, "{selection:?}");
    }
}

#[test]
fn each_operation_reports_what_it_did() {
    let store = Store::new();
    let (runtime, sandbox) = sandbox_with_runs(&store);
    let calls = sandbox.runs(&all()).unwrap()[0].calls;
    let archived = sandbox.archive(&all().session("odd")).unwrap();
    assert_eq!((archived.runs, archived.calls), (2, 2 * calls));
    assert_eq!(sandbox.tool_calls().unwrap().len(), 4);

    let collected = sandbox.gc(&all().session("even")).unwrap();
    assert_eq!((collected.runs, collected.payloads), (2, 1));
    assert_eq!(collected.size, store.path().metadata().unwrap().len());
    let runs = sandbox.runs(&all().last(2)).unwrap();
    let marks: Vec<_> = runs
        .iter()
        .map(|run| [run.archived, run.collected, run.replayable])
        .collect();
    assert_eq!(marks, [[true, false, true], [false, true, false]]);

    let file = store.host("export.db");
    let refusal = sandbox.export(&all(), &file);
    assert!(matches!(refusal, Err(Error::HistoryLost { run: 4, .. })));
    let exported = sandbox.export(&all().ids(3..=3), &file).unwrap();
    assert_eq!((exported.runs, exported.calls), (1, calls));
    assert_eq!(exported.size, file.metadata().unwrap().len());
    let verdict = Sandbox::new(&runtime, file).replay(Replay::new(3)).unwrap();
    assert!(matches!(verdict, Verdict::Identical { .. }));
}

#[test]
fn a_reader_keeps_its_rows_while_they_are_archived() {
    let store = Store::new();
    let (_, sandbox) = sandbox_with_runs(&store);
    let mut policy = ArchivePolicy::default();
    policy.size = Some(0);
    let mut seen = 0;
    let visit = |_| {
        if seen == 0 {
            sandbox.set_archive_policy(policy).unwrap();
        }
        seen += 1;
        ControlFlow::Continue(())
    };
    sandbox.trace(2, visit).unwrap();
    let run = &sandbox.runs(&all()).unwrap()[1];
    assert_eq!((run.archived, run.calls), (true, seen));
    assert_eq!(sandbox.archive_policy().unwrap(), policy);
}

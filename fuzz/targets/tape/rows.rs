//! Plays rows to a guest that reads and writes as they say, and writes only zeros.

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::kernel::{Call, Ending, Place, Read, Reply};
use crate::store::{Db, Header, Row, Run, Seal, State};
use crate::tape::{Cue, Player, RUN_ROW, Reading};

const LONGEST_WRITE: usize = 4096;

thread_local! {
    static STORE: Db = {
        let db = Db::blank_store().unwrap();
        for size in [0, 1, 2, 3, 10, 64, 100, 1000, 5000] {
            db.save_payload(&vec![0; size]).unwrap();
        }
        db
    };
}

pub fn play(text: &str) {
    let rows: Vec<_> = text.lines().map(row).collect();
    // Failing rolls the store back for the next input.
    let _: Result<()> =
        STORE.with(|db| db.transaction(|| play_run(db, &rows).and(Err(Error::Locked))));
}

fn row(line: &str) -> Row<'_> {
    let [name, parameters, result, error] = crate::fields(line);
    let outcome = error.map_or(Ok(result), Err);
    Row::new(name.unwrap_or(RUN_ROW), parameters, outcome, 0..=0)
}

fn play_run(db: &Db, rows: &[Row]) -> Result<()> {
    let last = rows.last().map_or(Ok(0), |row| db.add_call(row))?;
    let seal = Seal {
        exit_code: 0,
        duration_ms: 0,
        calls: last..=last,
        digest: Default::default(),
        chain: Default::default(),
    };
    let run = Run {
        id: 1,
        header: Header::new(&[]),
        state: State::Exited,
        seal: None,
        archived: false,
        collected: false,
    };
    let mut player = Player::new(db, &run, &seal)?;
    for row in rows {
        // A replay would stop at a damaged row, but there may be more to find in the next.
        let _ = play_row(&mut player, row);
    }
    let contradiction = player.finish(&seal)?;
    assert!(contradiction.is_some(), "no rows have a digest of zeros");
    Ok(())
}

fn play_row(player: &mut Player, row: &Row) -> Result<()> {
    let Cue::Expect(pid, notes) = player.cue(row, Reading::of(row))? else {
        return Ok(());
    };
    if row.name == "sys.exit" {
        player.exit(row, pid, &Ending::Exit(0), &notes);
        return Ok(());
    }
    match player.answer(row, pid, &call(row), &notes)? {
        Ok(Ok(Reply::Data(data))) => {
            assert_eq!(data.slices().map(<[u8]>::len).sum::<usize>(), data.len);
        }
        Ok(Ok(Reply::Done) | Err(_)) => {}
        Ok(Ok(reply)) => {
            let text = crate::to_json(&reply);
            let again: Reply = serde_json::from_str(&text).unwrap();
            assert_eq!(crate::to_json(&again), text);
        }
        Err(_) => drop(player.recorded_output(row, &notes)?),
    }
    Ok(())
}

/// Any answer is decoded before it is held against the call, so a few calls stand for all.
fn call(row: &Row) -> Call {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Transfer {
        fd: u32,
        len: usize,
    }
    let parameters = row.parameters.unwrap_or_default();
    let Transfer { fd, len } = serde_json::from_str(parameters).unwrap_or_default();
    match row.name {
        "sys.read" => Call::Read(Read {
            fd,
            len,
            ..Read::default()
        }),
        "sys.write" => Call::Write {
            fd,
            place: Place::Position,
            bytes: vec![0; len.min(LONGEST_WRITE)],
        },
        "sys.describe" => Call::Describe(fd),
        _ => Call::Args,
    }
}

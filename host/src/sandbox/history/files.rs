//! Which runs read and wrote which files.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

use super::{RunRow, normal_path};
use crate::error::Result;

use crate::sandbox::{RunInfo, Sandbox};
use crate::store::history::PathWrite;
use crate::store::{Row, Selection};

/// A path that runs read or wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileUse {
    /// The absolute path, with links resolved.
    pub path: String,
    /// The runs that read the file's contents, in order.
    pub read_by: Vec<u64>,
    /// The runs that wrote, made, removed or renamed it, in order. Dry runs are among them.
    pub written_by: Vec<u64>,
}

impl Sandbox {
    /// Every file that the selected runs read or wrote, by path, temporary ones too.
    pub fn files(&self, selection: &Selection) -> Result<Vec<FileUse>> {
        let db = &self.read()?.db;
        let mut files = BTreeMap::<String, FileUse>::new();
        for run in db.runs(selection)? {
            let Some(seal) = run.seal else { continue };
            let setting = RunRow::of(db, &seal)?.setting;
            let is_file = |path: &str| !setting.is_device(path);
            for path in db
                .written_paths(run.id)?
                .into_iter()
                .filter(|path| is_file(path))
            {
                files.entry(path).or_default().written_by.push(run.id);
            }
            db.scan_calls(seal.calls, |_, row| {
                if let Some(path) = path_read_by(row).filter(|path| is_file(path)) {
                    let runs = &mut files.entry(path.into_owned()).or_default().read_by;
                    runs.extend((runs.last() != Some(&run.id)).then_some(run.id));
                }
                Ok(None::<()>)
            })?;
        }
        let named = |(path, file)| FileUse { path, ..file };
        Ok(files.into_iter().map(named).collect())
    }

    /// The selected runs that wrote to a file or below a directory, oldest first, each with the
    /// processes that did. Moving or removing a directory above it counts too.
    pub fn writes(
        &self,
        path: &str,
        selection: &Selection,
    ) -> Result<Vec<(RunInfo, Vec<PathWrite>)>> {
        let db = &self.read()?.db;
        let mut selected = Vec::new();
        for writes in (db.writes_to(&normal_path(path))?).chunk_by(|a, b| a.run == b.run) {
            let id = writes[0].run;
            let Some(run) = db.runs(&selection.clone().ids(id..=id))?.pop() else {
                continue;
            };
            let Some(seal) = &run.seal else { continue };
            let (setting, mut writes) = (RunRow::of(db, seal)?.setting, writes.to_vec());
            writes.retain(|write| !setting.is_device(&write.path));
            if !writes.is_empty() {
                selected.push((RunInfo::new(run)?, writes));
            }
        }
        Ok(selected)
    }
}

/// The file whose contents a call gave to a guest.
fn path_read_by<'a>(row: &Row<'a>) -> Option<Cow<'a, str>> {
    #[derive(Deserialize)]
    struct Parameters<'a> {
        #[serde(borrow)]
        path: Cow<'a, str>,
    }
    let parameters = row
        .parameters
        .filter(|_| row.name == "sys.read" && row.error.is_none())?;
    let Parameters { path } = serde_json::from_str(parameters).ok()?;
    Some(path)
}

//! The row that ends a run, read back.

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::store::{Db, PayloadId, Seal};
use crate::vfs::Device;

#[derive(Default)]
pub(in crate::sandbox) struct RunRow {
    pub setting: Setting,
    /// The payloads of standard output and error.
    pub printed: [Vec<PayloadId>; 2],
}

/// Where the run took place.
#[derive(Default, Deserialize)]
pub(in crate::sandbox) struct Setting {
    pub cwd: Option<String>,
    pub root: Option<String>,
}

impl RunRow {
    pub fn of(db: &Db, seal: &Seal) -> Result<Self> {
        #[derive(Deserialize)]
        struct Streams {
            stdout: Vec<PayloadId>,
            stderr: Vec<PayloadId>,
        }
        let last = *seal.calls.end();
        let found = db.scan_calls(last..=last, |_, row| {
            let setting = serde_json::from_str(row.parameters.unwrap_or_default()).ok();
            Ok(setting.zip(serde_json::from_str(row.result.unwrap_or_default()).ok()))
        })?;
        let (setting, Streams { stdout, stderr }) =
            found.ok_or_else(|| Error::damaged(format!("row {last} does not end a run")))?;
        let printed = [stdout, stderr];
        Ok(Self { setting, printed })
    }
}

impl Setting {
    /// A path of the tape as the run's guests named it.
    pub fn inside<'a>(&self, path: &'a str) -> &'a str {
        let rest = self.root.as_ref().and_then(|root| path.strip_prefix(root));
        rest.filter(|rest| rest.starts_with('/')).unwrap_or(path)
    }

    /// Rows give a device a path, though it is no file of the store.
    pub fn is_device(&self, path: &str) -> bool {
        Device::is_at(self.inside(path))
    }
}

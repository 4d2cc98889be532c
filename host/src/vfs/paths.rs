//! Paths as text.

use super::{MAX_PATH, check_name};
use crate::error::{Error, Result};

/// The form that paths have on the tape. Links are not followed, since they change over time.
pub(crate) fn normal_path(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// A mount's path as the vfs has it, which is empty for `/`.
pub(crate) fn mount_point(path: &str) -> Result<String> {
    let normal = normal_path(path).trim_end_matches('/').to_owned();
    let mut names = normal.split('/').skip(1);
    let reason = if !path.starts_with('/') {
        "it is not an absolute path"
    } else if normal.len() >= MAX_PATH || names.any(|name| check_name(name).is_err()) {
        "it is too long, or has a name that no file can have"
    } else {
        return Ok(normal);
    };
    Err(Error::invalid(format!(
        "cannot mount at {path:?}: {reason}"
    )))
}

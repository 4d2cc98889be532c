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
    let is_possible =
        normal.len() < MAX_PATH && (normal.split('/').skip(1)).all(|name| check_name(name).is_ok());
    match path.starts_with('/') && is_possible {
        true => Ok(normal),
        false => Err(Error::invalid(format!(
            "cannot mount at {path:?}: it is not an absolute path"
        ))),
    }
}

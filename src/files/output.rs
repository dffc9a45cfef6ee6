//! Files that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// The temporary files that are being filled.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary files of any outputs that are being written, and then calls `exit`, during which no
/// other is begun. It is for a program that ends on Ctrl-C, where no destructor runs.
pub fn discard_unfinished_outputs<T>(exit: impl FnOnce() -> T) -> T {
    let paths = unfinished();
    paths.iter().for_each(|path| drop(fs::remove_file(path)));
    exit()
}

/// Takes a path off the list of unfinished files when it is dropped.
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

/// Checks, before any long work, that each output can be written, and that it is neither an input nor
/// another output under any name. It leaves no file behind.
pub fn check_outputs(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    let mut earlier: Vec<(&Path, PathBuf)> = Vec::new();
    for &output in outputs {
        let same = |role, other: &Path| Error::SameFile { output: output.into(), role, other: other.into() };
        if let Some(input) = inputs.iter().find(|input| are_one_file(output, input)) {
            return Err(same("input", input));
        }
        let (_, _, place) = begin(output).map_err(|cause| Error::Write { path: output.into(), cause })?;
        if let Some((other, _)) =
            earlier.iter().find(|(other, at)| *at == place || are_one_file(output, other))
        {
            return Err(same("other output", other));
        }
        earlier.push((output, place));
    }
    Ok(())
}

/// Comparing opens the files, which would drain a pipe.
fn are_one_file(a: &Path, b: &Path) -> bool {
    a.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
}

/// Fills a temporary file, and renames it to `path` once it is on the disk.
pub(crate) fn write_whole(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || {
        let (_listed, mut file, place) = begin(path)?;
        fill(file.as_file_mut())?;
        file.as_file().sync_all()?;
        Ok(file.persist(place).map(drop)?)
    };
    write().map_err(|cause| Error::Write { path: path.into(), cause })
}

/// A temporary file, and the place that it is to take: the end of any links from `path`.
fn begin(path: &Path) -> io::Result<(Listed, NamedTempFile, PathBuf)> {
    let refuse = |cause| Err(io::Error::other(cause));
    let (place, permissions) = match fs::metadata(path) {
        Ok(old) if old.is_dir() => return refuse("it is a folder"),
        Ok(old) if !old.is_file() => return refuse("it is not a plain file"),
        Ok(old) if old.permissions().readonly() => return refuse("it is read-only"),
        Ok(old) => (path.canonicalize()?, Some(old.permissions())),
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
        Err(_) if path.is_symlink() => return refuse("it is a link to nothing"),
        Err(_) => {
            let whole = std::path::absolute(path)?;
            let name = whole.file_name().filter(|_| !path.to_string_lossy().ends_with(is_separator));
            match (whole.parent().filter(|folder| folder.is_dir()), name) {
                (Some(folder), Some(name)) => (folder.canonicalize()?.join(name), None),
                _ => return refuse("there is no such folder"),
            }
        }
    };
    // tempfile's own files are private; this one gets the permissions of any new file, or of the old one.
    let folder = place.parent().unwrap_or(&place);
    let mut paths = unfinished();
    let file = tempfile::Builder::new().prefix(".nodewise").make_in(folder, |path| File::create_new(path))?;
    paths.push(file.path().into());
    drop(paths);
    let listed = Listed(file.path().into());
    permissions.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    Ok((listed, file, place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let half = |out: &mut dyn Write| out.write_all(b"ne").and(Err(ErrorKind::StorageFull.into()));
        assert!(write_whole(&path, half).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

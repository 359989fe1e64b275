//! An output of several files. It lists them, so that a later export knows what it may replace.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use roctape_analyzer::export::Folder;
use roctape_analyzer::model::Progress;

const LIST: &str = Folder::LIST;

/// Has `fill` write into a draft, whose files appear only once all of them are whole.
/// `spare` refuses the files of an earlier export that must stay.
pub fn write<T>(
    path: &Path,
    force: bool,
    spare: impl Fn(&Path) -> anyhow::Result<()>,
    fill: impl FnOnce(&Path) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let cannot_write = || format!("cannot write {}", path.display());
    let exists = path.symlink_metadata().is_ok();
    ensure!(!exists || path.is_dir(), "{} is a file: name a folder", path.display());
    ensure!(
        !exists || force || fs::read_dir(path).with_context(cannot_write)?.next().is_none(),
        "{} already exists: pass --force to replace the export in it",
        path.display()
    );
    let earlier = if exists { earlier_export(path) } else { BTreeSet::new() };
    earlier.iter().try_for_each(|file| spare(&path.join(file)))?;

    // A folder that exists stays, since it may be a mount point or someone's working folder.
    let home = if exists { path } else { path.parent().unwrap_or(path) };
    let litter = Progress::current().litter()?;
    let mut draft = tempfile::Builder::new()
        .prefix(".roctape-")
        .permissions(Permissions::from_mode(0o777))
        .tempdir_in(home)
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(cannot_write)?;
    litter.lies_at(draft.path());
    let written = fill(draft.path())?;
    Progress::current().check()?;
    let files = write_list(draft.path()).with_context(cannot_write)?;
    if exists {
        let is_foreign =
            |file: &&PathBuf| !earlier.contains(*file) && path.join(file).symlink_metadata().is_ok();
        if let Some(file) = files.iter().find(is_foreign) {
            bail!("{} is in the way, and no export wrote it: name another folder", path.join(file).display());
        }
        let mut inner_folders = files.iter().flat_map(|file| file.ancestors().skip(1));
        let is_link = |inner: &&Path| !inner.as_os_str().is_empty() && path.join(inner).is_symlink();
        if let Some(link) = inner_folders.find(is_link) {
            bail!("{} is a link, and an export stays inside its folder", path.join(link).display());
        }
        replace(path, &earlier, draft.path(), &files).with_context(cannot_write)?;
    } else {
        fs::rename(draft.path(), path).with_context(cannot_write)?;
        draft.disable_cleanup(true);
    }
    Ok(written)
}

/// The listed files that are still in the folder itself, and not behind a link or a `..`.
fn earlier_export(folder: &Path) -> BTreeSet<PathBuf> {
    let (Ok(list), Ok(real)) = (fs::read_to_string(folder.join(LIST)), fs::canonicalize(folder)) else {
        return BTreeSet::new();
    };
    let is_inside = |file: &PathBuf| {
        let path = real.join(file);
        file.is_relative() && path.is_file() && fs::canonicalize(&path).is_ok_and(|found| found == path)
    };
    list.lines().map(PathBuf::from).filter(is_inside).collect()
}

fn write_list(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let (mut files, mut unread) = (BTreeSet::new(), vec![PathBuf::new()]);
    while let Some(inner) = unread.pop() {
        for entry in fs::read_dir(folder.join(&inner))? {
            let entry = entry?;
            match entry.file_type()?.is_dir() {
                true => unread.push(inner.join(entry.file_name())),
                false => files.extend([inner.join(entry.file_name())]),
            }
        }
    }
    let lines: String = files.iter().map(|file| format!("{}\n", file.display())).collect();
    fs::write(folder.join(LIST), lines).map(|()| files)
}

fn replace(
    folder: &Path,
    earlier: &BTreeSet<PathBuf>,
    draft: &Path,
    files: &BTreeSet<PathBuf>,
) -> io::Result<()> {
    for file in earlier {
        fs::remove_file(folder.join(file))?;
        for inner in file.ancestors().skip(1).filter(|inner| !inner.as_os_str().is_empty()) {
            // This fails, as it should, for a folder that holds something else.
            fs::remove_dir(folder.join(inner)).ok();
        }
    }
    for file in [Path::new(LIST)].into_iter().chain(files.iter().map(PathBuf::as_path)) {
        let target = folder.join(file);
        target.parent().map(fs::create_dir_all).transpose()?;
        fs::rename(draft.join(file), target)?;
    }
    Ok(())
}

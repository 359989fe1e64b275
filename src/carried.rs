//! The files that the command carries inside itself (see `build.rs`), and where they are unpacked.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

/// A file of `OUT_DIR`: its path there and its bytes.
macro_rules! built {
    ($path:literal) => {
        ($path, include_bytes!(concat!(env!("OUT_DIR"), "/", $path)))
    };
}

type File = (&'static str, &'static [u8]);

const LIBRARY: File = built!("libroctape.so");
const SHIM: File = built!("libroctape-shim.so");
const HEADER: File = ("roctape.h", include_bytes!("../tool/include/roctape.h"));
const DEMO_PROGRAM: File = built!("standin/bin/training");
const STANDIN: [File; 4] = [
    built!("standin/lib/librocprofiler-register.so.0"),
    built!("standin/lib/librocprofiler-sdk.so.1"),
    built!("standin/lib/libamdhip64.so.6"),
    built!("standin/lib/librocprofiler-sdk-roctx.so.1"),
];

/// The absolute path of `libroctape.so`.
pub fn library() -> anyhow::Result<PathBuf> {
    installed(LIBRARY, "lib").filter(|path| can_preload(path)).map_or_else(|| unpack_privately(LIBRARY), Ok)
}

/// What `record` preloads: see `tool/shim/shim.c`.
pub fn shim() -> anyhow::Result<PathBuf> {
    installed(SHIM, "lib").filter(|path| can_preload(path)).map_or_else(|| unpack_privately(SHIM), Ok)
}

pub fn header() -> anyhow::Result<PathBuf> {
    installed(HEADER, "include").map_or_else(|| unpack_privately(HEADER), Ok)
}

/// Unpacks the stand-in ROCm, and returns the demo's program, which is gone with the folder.
pub fn demo_program() -> anyhow::Result<(tempfile::TempDir, PathBuf)> {
    in_private_folder(|folder| {
        let scratch = tempfile::tempdir_in(folder)?;
        STANDIN.iter().try_for_each(|&file| unpack(file, scratch.path()).map(drop))?;
        let program = unpack(DEMO_PROGRAM, scratch.path())?;
        Ok((scratch, program))
    })
}

/// Whether `LD_PRELOAD` can name the path: it splits at spaces and colons.
pub fn can_preload(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte))
}

/// A copy beside the command, or in that folder of its prefix.
fn installed((name, _): File, prefix_folder: &str) -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let bin = command.parent()?;
    [bin.join(name), bin.parent()?.join(prefix_folder).join(name)].into_iter().find(|path| path.is_file())
}

fn unpack_privately(file: File) -> anyhow::Result<PathBuf> {
    // A folder per build, so that an upgrade leaves the library of a running job alone.
    let build = concat!(env!("CARGO_PKG_VERSION"), "-", env!("ROCTAPE_LIBRARY_FINGERPRINT"));
    in_private_folder(|folder| Ok(unpack(file, &folder.join(build))?))
}

/// Tries the home folder first, since the other nodes of a job can see it.
fn in_private_folder<T>(action: impl Fn(&Path) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let user = rustix::process::geteuid().as_raw();
    let home = std::env::home_dir().map(|home| home.join(".cache/roctape"));
    let temporary =
        [std::env::temp_dir(), "/tmp".into()].map(|folder| folder.join(format!("roctape-{user}")));
    let mut failures = Vec::new();
    for folder in home.into_iter().chain(temporary).filter(|folder| folder.is_absolute()) {
        match prepare(&folder, user)
            .and_then(|()| action(&folder))
            .with_context(|| folder.display().to_string())
        {
            Ok(result) => return Ok(result),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    failures.dedup();
    bail!(
        "there is nowhere to unpack roctape's library ({}). Set HOME or TMPDIR to a writable folder",
        failures.join("; ")
    )
}

/// What is in the folder gets loaded into programs, so nobody else may be able to put it there.
fn prepare(folder: &Path, user: u32) -> anyhow::Result<()> {
    ensure!(can_preload(folder), "LD_PRELOAD cannot name a path with a space or a colon");
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let (link, target) = (fs::symlink_metadata(folder)?, fs::metadata(folder)?);
    ensure!(
        link.uid() == user && target.uid() == user && target.mode() & 0o022 == 0,
        "others can write to it"
    );
    let mount = rustix::fs::statvfs(folder)?.f_flag;
    ensure!(!mount.contains(rustix::fs::StatVfsMountFlags::NOEXEC), "it is mounted noexec");
    Ok(())
}

/// Many ranks may unpack at once, so the file appears whole, and an intact one is left alone.
fn unpack((name, bytes): File, folder: &Path) -> io::Result<PathBuf> {
    let path = folder.join(name);
    let is_intact = || fs::read(&path).is_ok_and(|found| found == bytes);
    if is_intact() {
        return Ok(path);
    }
    let parent = path.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(parent)?;
    draft.write_all(bytes)?;
    // On NFS, replacing a file that another node has mapped would crash the program there.
    if let Err(taken) = draft.persist_noclobber(&path)
        && !is_intact()
    {
        taken.file.persist(&path)?;
    }
    Ok(path)
}

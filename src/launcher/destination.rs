//! The folder that a recording goes to.
//!
//! Every task of a job may run its own `roctape record` into one folder, each at its own time. So
//! a task's files start with `taskN-`, and those of the job's other tasks are no earlier trace.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use roctape_collector::flight::paths::{self, SNAPSHOTS};
use roctape_collector::format::FILE_EXTENSION;
use roctape_collector::options::{Options, handoff};
use roctape_collector::surroundings::{self, escape_placeholders, expand_placeholders};

/// No process has this id, so it marks where `%p` stood.
const ANY_PID: u32 = u32::MAX;
/// Marks where `%r` stood. No path can hold it.
const ANY_RANK: &str = "\0";

pub struct Destination {
    /// As the user gave it, with its placeholders.
    pattern: PathBuf,
    working_folder: PathBuf,
    task: Option<u64>,
    was_created: bool,
    /// The files that `--force` replaces.
    earlier: Vec<PathBuf>,
}

impl Destination {
    /// Makes the folder now, so that a bad one is refused before the program starts.
    pub fn choose(options: &Options, program_name: &OsStr) -> anyhow::Result<Self> {
        let at = |pattern| Self {
            pattern,
            working_folder: std::env::current_dir().unwrap_or_default(),
            task: surroundings::rank(),
            was_created: false,
            earlier: Vec::new(),
        };
        let default = |number: u32| {
            let mut name = OsString::from("roctape-");
            name.push(escape_placeholders(program_name.as_ref()));
            // Tasks that chose numbers on their own could join an earlier job's trace.
            name.push(if surroundings::rank().is_some() && surroundings::job().is_some() {
                "-%j"
            } else {
                ""
            });
            name.push(if number > 1 { format!("-{number}") } else { String::new() });
            at(name.into())
        };
        let is_usable =
            |found: &Self| !found.folder().is_file() && (options.force || found.earlier_files().is_empty());
        let mut destination = match &options.output {
            Some(output) => at(output.clone()),
            None => (1..).map(default).find(is_usable).expect("some number is free"),
        };

        let earlier = destination.earlier_files();
        let folder = destination.fixed_folder();
        ensure!(
            options.force || earlier.is_empty(),
            "{} already holds a trace: pass --force to replace it, or choose another folder with -o",
            destination.folder().display()
        );
        destination.was_created = !folder.exists();
        let cannot_write = || format!("cannot write a trace to {}", folder.display());
        ensure!(!folder.is_file(), "{}: it is a file, and a trace is a folder", cannot_write());
        fs::create_dir_all(&folder).with_context(cannot_write)?;
        rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK)
            .map_err(std::io::Error::from)
            .with_context(cannot_write)?;
        Ok(Self { earlier, ..destination })
    }

    /// For when the program has started: one that cannot start must not cost the earlier trace.
    /// Returns a message for each file that stays.
    pub fn remove_earlier_trace(&self) -> Vec<String> {
        // Another task may have been quicker.
        let failure = |file: &PathBuf| {
            let _ = fs::remove_file(paths::symbols(file));
            let error = fs::remove_file(file).err().filter(|_| file.exists())?;
            Some(format!("cannot remove the earlier {}: {error}", file.display()))
        };
        let failures = self.earlier.iter().filter_map(failure).collect();
        for snapshot in self.earlier.iter().filter_map(|file| file.parent()) {
            if let Some(all) = snapshot.parent().filter(|all| all.ends_with(SNAPSHOTS))
                && !self.existing_folders().iter().any(|folder| folder == snapshot)
            {
                let _ = (fs::remove_dir(snapshot), fs::remove_dir(all));
            }
        }
        failures
    }

    /// The folder, with `*` where it differs between this host's processes.
    pub fn folder(&self) -> PathBuf {
        let folder = self.marked_folder();
        let starred = folder.to_string_lossy().replace(&ANY_PID.to_string(), "*").replace(ANY_RANK, "*");
        if starred == folder.to_string_lossy() { folder } else { starred.into() }
    }

    /// Where the file of a process that we did not start goes.
    pub fn path_for(&self, pid: u32, rank: Option<u64>, name: &str) -> PathBuf {
        let folder = self.marked_folder();
        let filled = folder.to_string_lossy().replace(&ANY_PID.to_string(), &pid.to_string());
        let filled = filled.replace(ANY_RANK, &rank.unwrap_or(0).to_string());
        let folder = if filled == folder.to_string_lossy() { folder } else { filled.into() };
        folder.join(self.task.map_or_else(|| name.into(), |task| format!("task{task}-{name}")))
    }

    /// Whether `--force` would remove this file.
    pub fn replaces(&self, file: &Path) -> bool {
        let folder = |file: &Path| file.parent()?.canonicalize().ok();
        self.earlier.iter().any(|earlier| folder(earlier) == folder(file))
    }

    /// The program may itself start the ranks, so `%r` stands for more than our own.
    fn marked_folder(&self) -> PathBuf {
        let (mut marked, mut rest) = (Vec::new(), self.pattern.as_os_str().as_bytes());
        while let [first, ..] = rest {
            let (piece, after) = rest.split_at(if *first == b'%' { rest.len().min(2) } else { 1 });
            marked.extend(if piece == b"%r" { ANY_RANK.as_bytes() } else { piece });
            rest = after;
        }
        expand_placeholders(OsStr::from_bytes(&marked).as_ref(), ANY_PID)
    }

    /// The folder of each rank. With `%p` in the name there is none, as each process makes a new one.
    fn existing_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.working_folder.clone()];
        for part in &self.marked_folder() {
            let pattern = part.to_string_lossy();
            let Some((before, _)) = pattern.split_once(ANY_RANK) else {
                folders.iter_mut().for_each(|folder| folder.push(part));
                continue;
            };
            let is_a_ranks = |path: &PathBuf| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let rest = name.strip_prefix(before).unwrap_or_default();
                let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
                (1..=digits).any(|len| pattern.replace(ANY_RANK, &rest[..len]) == name)
            };
            folders = folders.iter().flat_map(|folder| entries(folder)).filter(is_a_ranks).collect();
        }
        folders
    }

    /// The part of the folder that is the same for all of them.
    fn fixed_folder(&self) -> PathBuf {
        let [one, other] = [1, 2].map(|pid| expand_placeholders(&self.pattern, pid));
        let common: PathBuf = one
            .components()
            .zip(other.components())
            .take_while(|(one, other)| one == other)
            .map(|(one, _)| one)
            .collect();
        if common.as_os_str().is_empty() { ".".into() } else { common }
    }

    pub fn variables(&self) -> [(&'static str, OsString); 2] {
        let absolute = escape_placeholders(&self.working_folder).join(&self.pattern);
        let prefix = self.task.map(|task| format!("task{task}-")).unwrap_or_default();
        [("ROCTAPE_OUTPUT", absolute.into()), (handoff::FILE_PREFIX, prefix.into())]
    }

    /// The files that this command's program has written so far.
    pub fn own_files(&self) -> Vec<PathBuf> {
        files_in(&self.existing_folders(), |task| task == self.task)
    }

    /// With those of their snapshots.
    fn earlier_files(&self) -> Vec<PathBuf> {
        let is_in_job = |task| surroundings::world_size().is_none_or(|size| task < size);
        let mut folders = self.existing_folders();
        let snapshots: Vec<_> = folders.iter().flat_map(|folder| entries(&folder.join(SNAPSHOTS))).collect();
        folders.extend(snapshots);
        files_in(&folders, |task| match (self.task, task) {
            (Some(ours), Some(task)) => task == ours || !is_in_job(task),
            _ => true,
        })
    }

    /// Takes back a folder that we made, if it is still empty and no other task may want it.
    /// Also those that `--force` has emptied, of ranks that this job lacks.
    pub fn remove_if_unused(&self) {
        if self.marked_folder().to_string_lossy().contains(ANY_RANK) {
            self.earlier
                .iter()
                .filter_map(|file| file.parent())
                .for_each(|folder| _ = fs::remove_dir(folder));
        }
        if self.was_created && self.task.is_none() {
            let _ = fs::remove_dir(self.fixed_folder());
        }
    }
}

fn files_in(folders: &[PathBuf], wanted: impl Fn(Option<u64>) -> bool) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == FILE_EXTENSION)
            && path.is_file()
            && wanted(task_of(path))
    };
    folders.iter().flat_map(|folder| entries(folder)).filter(is_wanted).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn task_of(file: &Path) -> Option<u64> {
    let rest = file.file_name()?.as_bytes().strip_prefix(b"task")?;
    str::from_utf8(rest.split(|&byte| byte == b'-').next()?).ok()?.parse().ok()
}

//! Where rocprofv3 would have put a process's files: `-d`, `-o` and their placeholders.

use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{bail, ensure};
use regex::bytes::{Captures, Regex};
use roctape_analyzer::model::Process;
use roctape_collector::format::tables::key;
use roctape_collector::surroundings;

const KEYS: &str =
    "hostname|pid|ppid|pgid|psid|psize|job|rank|size|nid|cwd|launch_date|launch_time|argv|argt|args|tag";
/// Each of its forms captures a name: a variable's in the first three, and else a key's.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"\{([A-Za-z0-9_]+)\}";
    let variables = format!(r"%(?:env|ENV){variable}%|\$(?:env|ENV){variable}|%q{variable}");
    let keys = format!(r"%({KEYS}|arg[0-9]+)%|\{{({KEYS}|arg[0-9]+)\}}|%([hpjrs])");
    Regex::new(&format!("(?:{variables}|{keys})([-/_]*)")).expect("it is valid")
});
// Those that rocprofv3 asks, in its order.
const RANKS: &str =
    "SLURM_PROCID OMPI_COMM_WORLD_RANK MV2_COMM_WORLD_RANK MPI_RANKID MPI_LOCALRANKID MPI_RANK";
const SIZES: &str = "OMPI_COMM_WORLD_SIZE MV2_COMM_WORLD_SIZE MPI_NRANKS MPI_LOCALNRANKS MPI_SIZE";
/// What a value is while its process is not known. No path can hold it.
const NOT_YET: &str = "\0";

pub struct Paths {
    folder: OsString,
    prefix: OsString,
    command: Vec<String>,
    working_folder: PathBuf,
    launch_date: String,
    launch_time: String,
}

impl Paths {
    pub fn new(
        folder: Option<OsString>,
        prefix: Option<OsString>,
        command: &[OsString],
    ) -> anyhow::Result<Self> {
        let or = |given: Option<OsString>, variable, default: &str| {
            given
                .or_else(|| env::var_os(variable))
                .filter(|value| !value.is_empty())
                .unwrap_or(default.into())
        };
        let paths = Self {
            folder: or(folder, "ROCPROF_OUTPUT_PATH", ""),
            prefix: or(prefix, "ROCPROF_OUTPUT_FILE_NAME", "%hostname%/%pid%"),
            command: command.iter().map(|word| word.to_string_lossy().into()).collect(),
            working_folder: env::current_dir().unwrap_or_default(),
            launch_date: local_time("ROCPROF_DATE_FORMAT", "%F"),
            launch_time: local_time("ROCPROF_TIME_FORMAT", "%F_%H.%M"),
        };
        if let Some(stream @ ("stdout" | "STDOUT" | "stderr" | "STDERR")) = paths.folder.to_str() {
            bail!("rocprofv3's -d {stream} is not supported: name a folder");
        }
        [&paths.folder, &paths.prefix].into_iter().try_for_each(|pattern| check(pattern))?;
        Ok(paths)
    }

    pub fn prefix(&self, process: Option<&Process>) -> Prefix {
        Prefix(Path::new(&self.expand(&self.folder, process)).join(self.expand(&self.prefix, process)).into())
    }

    /// The deepest folder that will hold the files of every process.
    pub fn common_folder(&self) -> PathBuf {
        let file = self.prefix(None).file("");
        let is_known = |part: &&OsStr| !part.as_bytes().contains(&0);
        file.parent().unwrap_or(&file).iter().take_while(is_known).collect()
    }

    pub fn expand(&self, pattern: &OsStr, process: Option<&Process>) -> OsString {
        let replace = |found: &Captures| {
            let (form, name) =
                (1..7).find_map(|form| Some((form, found.get(form)?))).expect("one form matched");
            let name = String::from_utf8_lossy(name.as_bytes());
            let value = if form <= 3 {
                Some(variable_as_name(&name, process).into())
            } else {
                self.value(&name, process)
            };
            // An argument that is missing takes the separators after it along.
            value.map(|value| [value.as_bytes(), &found[7]].concat()).unwrap_or_default()
        };
        OsString::from_vec(PLACEHOLDER.replace_all(pattern.as_bytes(), replace).into())
    }

    fn value(&self, name: &str, process: Option<&Process>) -> Option<OsString> {
        match name {
            "cwd" => return Some(self.working_folder.clone().into()),
            "launch_date" => return Some(self.launch_date.clone().into()),
            "launch_time" => return Some(self.launch_time.clone().into()),
            _ => {}
        }
        let first = |names: &str| names.split(' ').find_map(|name| variable(name, process));
        let property =
            |key, default: &str| process.map(|known| known.property(key).unwrap_or(default).into());
        let value = match name {
            "job" | "j" => Some(first("SLURM_JOB_ID").unwrap_or("0".into())),
            "pgid" => Some(rustix::process::getpgrp().as_raw_nonzero().to_string()),
            "psid" => {
                Some(rustix::process::getsid(None).map_or(0, |id| id.as_raw_nonzero().get()).to_string())
            }
            "hostname" | "h" => property(key::HOST, &surroundings::host()),
            "pid" | "p" => property(key::PID, "0"),
            "ppid" => property(key::PARENT_PID, "0"),
            "rank" | "r" | "nid" => property(key::RANK, "0").map(|own| first(RANKS).unwrap_or(own)),
            "size" | "s" => process.map(|_| first(SIZES).unwrap_or("1".into())),
            _ => match process {
                Some(process) => Some(self.of_command(name, process)?),
                None => None,
            },
        };
        Some(value.unwrap_or(NOT_YET.into()).into())
    }

    fn of_command(&self, name: &str, process: &Process) -> Option<String> {
        // A trace has the command as one line, which has lost where an argument with spaces ends.
        let words: Vec<_> =
            match process.property(key::COMMAND).filter(|&line| line != self.command.join(" ")) {
                Some(line) => line.split(' ').collect(),
                None => self.command.iter().map(String::as_str).collect(),
            };
        let tag = words.first()?.rsplit('/').next()?;
        let plain =
            |word: &&str| word.replace('/', "_").trim_start_matches('.').trim_start_matches('_').into();
        let mut plain: Vec<String> = words.iter().map(plain).collect();
        if words.get(1) == Some(&"--") {
            plain.remove(1);
        }
        match name {
            "tag" => Some(tag.into()),
            "argv" => Some(plain.join("_")),
            "args" => Some(plain[1..].join("_")),
            "argt" => Some(format!("{tag}{}", plain[1..].join("_"))),
            _ => plain.get(name.strip_prefix("arg")?.parse::<usize>().ok()?).cloned(),
        }
    }
}

/// What the paths of one process's files start with. It may end in a slash.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Prefix(OsString);

impl Prefix {
    pub fn file(&self, name: impl AsRef<OsStr>) -> PathBuf {
        self.and(name).0.into()
    }

    pub fn and(&self, more: impl AsRef<OsStr>) -> Self {
        Self([&self.0, more.as_ref()].join(OsStr::new("_")))
    }
}

pub fn check(pattern: &OsStr) -> anyhow::Result<()> {
    ensure!(
        !["%psize%", "{psize}"].iter().any(|form| pattern.to_string_lossy().contains(form)),
        "rocprofv3's placeholder %psize% is not supported: use %size%, or %env{{NAME}}% for a variable"
    );
    Ok(())
}

/// As the process had it, if the trace holds it, and else as we have it.
fn variable(name: &str, process: Option<&Process>) -> Option<String> {
    let recorded = process.and_then(|process| process.property(&format!("{}{name}", key::ENV_PREFIX)));
    recorded.map(String::from).or_else(|| env::var(name).ok())
}

fn variable_as_name(name: &str, process: Option<&Process>) -> String {
    const SEPARATORS: [char; 3] = ['\t', ' ', '/'];
    let value =
        variable(name, process).unwrap_or_else(|| if process.is_some() { "" } else { NOT_YET }.into());
    value.trim_start_matches(SEPARATORS).replace(SEPARATORS, "_")
}

fn local_time(variable: &str, default: &str) -> String {
    let format = CString::new(env::var(variable).unwrap_or(default.into())).unwrap_or_default();
    let mut text = [0u8; 512];
    // SAFETY: every pointer is to a live value, and the size is that of `text`.
    let len = unsafe {
        let mut parts: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..len]).into()
}

//! Runs a program on a rig: in the test's folder, with a clean environment and a time limit.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use roctape_collector::surroundings::library;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::NamedTempFile;

use super::{CHECKOUT, Device, ROCTAPE, Rig, Trace};

/// Only a hang takes this long, however loaded the machine is.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const INHERITED: [&str; 4] =
    ["PATH", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"];

/// How libroctape.so gets into the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    Record,
    Preload,
    ToolLibraries,
}

impl Loading {
    pub const ALL: [Self; 3] = [Self::Record, Self::Preload, Self::ToolLibraries];
}

#[must_use]
pub struct Run<'a> {
    rig: &'a Rig,
    command_line: Vec<OsString>,
    loading: Option<Loading>,
    options: Vec<OsString>,
    output: Option<PathBuf>,
    variables: BTreeMap<String, OsString>,
}

impl<'a> Run<'a> {
    pub(super) fn new(rig: &'a Rig, program: &OsStr) -> Self {
        let inherited = INHERITED.into_iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let (command_line, variables) = (vec![program.into()], inherited.collect());
        Self { rig, command_line, loading: None, options: Vec::new(), output: None, variables }
            .env("HOME", rig.path("home"))
            .env("ROCM_PATH", &rig.prefix)
            .env("STANDIN_SDK_VERSION", &rig.sdk_version)
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args(&[argument])
    }

    pub fn args(mut self, arguments: &[impl AsRef<OsStr>]) -> Self {
        self.command_line.extend(arguments.iter().map(Into::into));
        self
    }

    /// In `LD_PRELOAD` and `ROCP_TOOL_LIBRARIES`, libroctape.so comes after this value.
    /// The real SDK drops the last of several `ROCP_TOOL_LIBRARIES`: preload beside another tool.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    /// Records the program.
    pub fn loading(self, loading: Loading) -> Self {
        Self { loading: Some(loading), ..self }
    }

    /// A flag of `roctape record`, such as `--trace=hsa`.
    pub fn option(mut self, option: impl AsRef<OsStr>) -> Self {
        self.options.push(option.as_ref().into());
        self
    }

    /// The trace's folder. Without this, each run gets a new one.
    pub fn output(self, folder: &str) -> Self {
        Self { output: Some(self.rig.path(folder)), ..self }
    }

    /// Starts it, in a process group of its own.
    pub fn spawn(mut self) -> Running<'a> {
        let rig = self.rig;
        let unused = || (1..).map(|number| rig.path(format!("trace{number}"))).find(|path| !path.exists());
        let output = self.output.take().or_else(unused).unwrap();
        if rig.device == Device::NullGpu {
            self.add_null_gpu();
        }
        if let Some(loading) = self.loading {
            self.add_roctape(loading, &output);
        }
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let mut command = Command::new(&self.command_line[0]);
        command.args(&self.command_line[1..]).env_clear().envs(&self.variables).current_dir(rig.path(""));
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        println!("running {:?}", self.command_line);
        let child = command.process_group(0).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Running { rig, child, output, stdout, stderr }
    }

    /// Runs it to its end, whatever that is.
    pub fn run(self) -> Finished<'a> {
        self.spawn().wait()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Finished<'a> {
        let finished = self.run();
        assert_eq!(finished.status.code(), Some(code), "it ended with {}", finished.status);
        finished
    }

    #[track_caller]
    pub fn succeeds(self) -> Finished<'a> {
        self.exits(0)
    }

    /// The trace of a run that has to succeed, and to leave whole files.
    #[track_caller]
    pub fn trace(self) -> Trace<'a> {
        let trace = self.succeeds().trace();
        trace.assert_whole();
        trace
    }

    fn add_roctape(&mut self, loading: Loading, output: &Path) {
        if loading == Loading::Record {
            let record = [ROCTAPE.into(), "record".into(), "-o".into(), output.into()];
            self.command_line = [&record[..], &self.options, &["--".into()], &self.command_line].concat();
            return;
        }
        assert!(self.options.is_empty(), "without the command, options are variables");
        self.variables.insert("ROCTAPE_OUTPUT".into(), output.into());
        let list = if loading == Loading::Preload { "LD_PRELOAD" } else { "ROCP_TOOL_LIBRARIES" };
        self.append(list, self.rig.libroctape());
        if loading == Loading::ToolLibraries && self.rig.is_standin() {
            // The stand-in has no unversioned name, which is the one that rocprofiler-register opens.
            self.variables
                .insert("ROCPROFILER_REGISTER_LIBRARY".into(), self.rig.library(library::SDK).into());
        }
    }

    fn append(&mut self, list: &str, path: impl AsRef<OsStr>) {
        let value = self.variables.entry(list.into()).or_default();
        value.push(if value.is_empty() { "" } else { ":" });
        value.push(path);
    }

    /// Takes the variables that the null GPU's script sets, so that the test's own do not reach the script.
    fn add_null_gpu(&mut self) {
        let mut script = Command::new(Path::new(CHECKOUT).join("tests/null-gpu/run"));
        script
            .arg("env")
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "TMPDIR"));
        let own = self.variables.iter().filter(|(name, _)| name.starts_with("NULL_GPU_"));
        let listed = script.envs(own).output().unwrap();
        assert!(listed.status.success(), "no null GPU: {}", String::from_utf8_lossy(&listed.stderr));
        for (name, value) in
            String::from_utf8_lossy(&listed.stdout).lines().filter_map(|line| line.split_once('='))
        {
            if name == "LD_PRELOAD" {
                self.append(name, value);
            } else if name.starts_with("NULL_GPU_") || name.starts_with("HSA_") {
                self.variables.insert(name.into(), value.into());
            }
        }
    }
}

/// Dropped before its end, it is killed with its process group.
pub struct Running<'a> {
    rig: &'a Rig,
    pub child: Child,
    pub output: PathBuf,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl<'a> Running<'a> {
    pub fn stdout(&self) -> String {
        text_of(&self.stdout)
    }

    /// Waits until it has printed that many lines, and returns them all.
    pub fn lines(&self, count: usize) -> Vec<String> {
        let printed = wait_for(|| Some(self.stdout()).filter(|text| text.matches('\n').count() >= count));
        let printed = printed.unwrap_or_else(|| panic!("no {count} lines in {:?}", self.stdout()));
        printed.lines().map(Into::into).collect()
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }

    pub fn signal_group(&self, signal: i32) {
        // SAFETY: as above, and the child leads its group.
        assert_eq!(unsafe { libc::killpg(self.child.id() as i32, signal) }, 0);
    }

    pub fn wait(mut self) -> Finished<'a> {
        let status = wait_for(|| self.child.try_wait().unwrap());
        let (stdout, stderr) = (self.stdout(), text_of(&self.stderr));
        print!("{stderr}");
        let status = status.expect("the program hangs");
        Finished { rig: self.rig, output: self.output.clone(), status, stdout, stderr }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

pub struct Finished<'a> {
    rig: &'a Rig,
    pub output: PathBuf,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Finished<'a> {
    /// Whatever it left, whole or not.
    pub fn trace(&self) -> Trace<'a> {
        Trace::open(self.rig, &self.output)
    }
}

/// Asks until there is an answer or the time limit is over.
pub fn wait_for<T>(mut answer: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while began.elapsed() < TIME_LIMIT {
        if let Some(answer) = answer() {
            return Some(answer);
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    None
}

/// The kernel's letter for a process's state, such as `T` for stopped. One that is gone counts as `Z`.
pub fn state_of(pid: impl std::fmt::Display) -> char {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.rsplit_once(") ").and_then(|(_, rest)| rest.chars().next()).unwrap_or('Z')
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

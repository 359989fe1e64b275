//! What a test runs on: a ROCm, real or stand-in, and an empty folder of its own.
//!
//! ```ignore
//! on_every_rig!(steps_have_kernels);
//!
//! fn steps_have_kernels(rig: &Rig) {
//!     let trace = rig.record("launches", &["steps", "2"]).option("--args").trace();
//!     trace.rows("kernels").assert_tally("name", &[("scale", 6), ("reduce", 2)]);
//! }
//! ```

mod build;
mod rows;
mod run;
mod soak;
mod trace;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use roctape_collector::surroundings::{is_library, library, library_in};
use tempfile::TempDir;

pub use self::rows::{Rows, end_ns, number};
pub use self::run::{Finished, Loading, Run, Running, state_of, wait_for};
pub use self::soak::{Dice, repeats};
pub use self::trace::{Process, Trace};

pub const ROCTAPE: &str = env!("CARGO_BIN_EXE_roctape");
pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
pub const MIB: u64 = 1 << 20;

/// Makes `NAME::standin` and `NAME::rocm` of each function.
macro_rules! on_every_rig {
    ($($name:ident),+ $(,)?) => { $(mod $name { rig_test!(standin $name); rig_test!(rocm $name); })+ };
}

/// Makes `NAME::standin` of each function, which runs it in each of the stand-in's layouts.
macro_rules! on_standin {
    ($($name:ident),+ $(,)?) => { $(mod $name { rig_test!(standin $name); })+ };
}

/// Makes `NAME::rocm` of each function, which runs it on each real ROCm that is installed.
macro_rules! on_rocm {
    ($($name:ident),+ $(,)?) => { $(mod $name { rig_test!(rocm $name); })+ };
}

macro_rules! rig_test {
    (standin $name:ident) => {
        #[test]
        fn standin() {
            $crate::rig::run_on(["1.0.0", "0.6.0"].map($crate::rig::Rig::standin), super::$name);
        }
    };
    (rocm $name:ident) => {
        #[test]
        #[ignore = "needs ROCm"]
        fn rocm() {
            $crate::rig::run_on($crate::rig::Rig::all_real(), super::$name);
        }
    };
}

pub fn run_on(rigs: impl IntoIterator<Item = Rig>, test: fn(&Rig)) {
    for rig in rigs {
        println!("on SDK {} in {}", rig.sdk_version, rig.prefix.display());
        test(&rig);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Standin,
    NullGpu,
    Physical,
}

pub struct Rig {
    pub device: Device,
    /// What `ROCM_PATH` is set to.
    pub prefix: PathBuf,
    pub sdk_version: String,
    folder: TempDir,
}

impl Rig {
    fn new(device: Device, prefix: PathBuf, sdk_version: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("roctape-test-").tempdir().unwrap();
        fs::create_dir(folder.path().join("home")).unwrap();
        Self { device, prefix, sdk_version: sdk_version.into(), folder }
    }

    pub fn standin(sdk_version: &str) -> Self {
        Self::new(Device::Standin, env!("ROCTAPE_STANDIN").into(), sdk_version)
    }

    /// `ROCM_PATH` or /opt/rocm, then each /opt/rocm-*: those that have an SDK.
    pub fn all_real() -> Vec<Self> {
        let first = std::env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from);
        let mut others = files_in("/opt".as_ref());
        others.retain(|path| path.to_string_lossy().starts_with("/opt/rocm-"));
        let device = if Path::new("/dev/kfd").exists() { Device::Physical } else { Device::NullGpu };
        let mut rigs: Vec<Self> = Vec::new();
        for prefix in [first].into_iter().chain(others).filter_map(|prefix| prefix.canonicalize().ok()) {
            let Some(sdk) = library_in(&prefix.join("lib"), library::SDK) else { continue };
            if rigs.iter().all(|rig| rig.prefix != prefix) {
                let real_name = sdk.canonicalize().unwrap().display().to_string();
                let (_, version) =
                    real_name.rsplit_once(".so.").expect("the SDK's file name has its version");
                rigs.push(Self::new(device, prefix, version));
            }
        }
        assert!(!rigs.is_empty(), "there is no ROCm with rocprofiler-sdk in ROCM_PATH or /opt/rocm*");
        rigs
    }

    pub fn is_standin(&self) -> bool {
        self.device == Device::Standin
    }

    /// Whether a kernel lasts one nanosecond per work-item, and `NULL_GPU_*` are obeyed.
    pub fn is_emulated(&self) -> bool {
        self.device != Device::Physical
    }

    /// A path in the test's folder, which is the working directory of all that it runs.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Puts a runnable copy of a file in the test's folder.
    pub fn install(&self, file: impl AsRef<Path>, name: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // A file that this process writes may stay open in another test's fork, and then cannot be run.
        self.command("cp").arg(file.as_ref()).arg(&path).succeeds();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn script(&self, name: &str, text: &str) -> PathBuf {
        self.install(self.write("script.txt", text), name)
    }

    /// One of this ROCm's libraries, such as [`library::SDK`].
    pub fn library(&self, name: &str) -> PathBuf {
        library_in(&self.prefix.join("lib"), name).unwrap_or_else(|| panic!("this ROCm has no {name}"))
    }

    /// Lays out this ROCm's libraries as a wheel does: under their sonames only.
    pub fn copy_libraries(&self, name: &str, without: &[&str]) -> PathBuf {
        let folder = self.path(name);
        fs::create_dir_all(&folder).unwrap();
        for file in files_in(&self.prefix.join("lib")) {
            let is_one_of = |names: &[&str]| names.iter().any(|name| is_library(&file, name));
            let is_soname = file.with_extension("").extension() == Some("so".as_ref());
            let copy = folder.join(file.file_name().unwrap());
            match (is_soname && !is_one_of(without), is_one_of(&library::ALL)) {
                (true, true) => _ = fs::copy(&file, copy).unwrap(),
                (true, false) => symlink(&file, copy).unwrap(),
                (false, _) => {}
            }
        }
        folder
    }

    /// Runs a program as it is, unrecorded.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Run<'_> {
        Run::new(self, program.as_ref())
    }

    pub fn roctape(&self, arguments: &[&str]) -> Run<'_> {
        self.command(ROCTAPE).args(arguments)
    }

    /// Runs one of `samples/` under `roctape record`.
    pub fn record(&self, sample: &str, arguments: &[&str]) -> Run<'_> {
        self.command(self.sample(sample)).args(arguments).loading(Loading::Record)
    }

    /// Records one of `samples/scenarios/`.
    pub fn scenario(&self, name: &str) -> Run<'_> {
        self.record("scenarios", &[name])
    }

    pub fn libroctape(&self) -> PathBuf {
        self.roctape(&["library"]).succeeds().stdout.trim_end().into()
    }
}

/// In order of name; none if there is no such folder.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

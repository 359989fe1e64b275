//! Finds the ROCm that a program will use, before it runs and without running it.
//!
//! For a script this is an informed guess. The library has the last word, inside each process,
//! where it takes the SDK beside the HIP that was really loaded, and ours only if there is none.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use roctape_collector::surroundings::{is_library, library, library_in};

/// Where wheels keep ROCm, under site-packages: AMD's own, and PyTorch's.
const WHEEL_FOLDERS: [&str; 2] = ["_rocm_sdk_core/lib", "torch/lib"];

pub struct Rocm {
    /// Likeliest first.
    pub folders: Vec<PathBuf>,
    pub sdk: Option<PathBuf>,
    /// What the program itself links. Nothing, for a script.
    pub linked: Linked,
}

/// The libraries that loading a file brings in.
#[derive(Default)]
pub struct Linked {
    pub found: Vec<PathBuf>,
    /// Libraries and symbol versions that the loader cannot find.
    pub missing: Vec<String>,
}

impl Rocm {
    pub fn of(program: &Path, named_sdk: Option<&Path>) -> Self {
        let program = find_program(program).unwrap_or_else(|_| program.into());
        let linked = Linked::by(&program);
        let linked_folder =
            |name| Some(linked.found.iter().find(|path| is_library(path, name))?.parent()?.to_path_buf());
        let mut folders: Vec<_> =
            [library::SDK, library::HIP, library::HSA].into_iter().filter_map(linked_folder).collect();
        if folders.is_empty() {
            folders.extend(wheel_folders(&program));
        }
        Self::among(folders, linked, named_sdk)
    }

    /// What a program that links no ROCm itself would find.
    pub fn of_any_program(named_sdk: Option<&Path>) -> Self {
        Self::among(wheel_folders(Path::new("")), Linked::default(), named_sdk)
    }

    fn among(mut folders: Vec<PathBuf>, linked: Linked, named_sdk: Option<&Path>) -> Self {
        folders.extend(system_folders());
        let sdk = named_sdk
            .map(Into::into)
            .or_else(|| folders.iter().find_map(|folder| library_in(folder, library::SDK)));
        Self { folders, sdk: sdk.and_then(|sdk| std::path::absolute(sdk).ok()), linked }
    }

    pub fn why_no_sdk(&self) -> Option<String> {
        let with_hip = self.folders.iter().find(|folder| library_in(folder, library::HIP).is_some());
        self.sdk.is_none().then(|| match with_hip {
            Some(folder) => format!("there is no librocprofiler-sdk.so in {}", folder.display()),
            None => {
                "no ROCm with librocprofiler-sdk.so was found beside the program, in Python's packages, on \
                     LD_LIBRARY_PATH, in ROCM_PATH or in /opt/rocm. `roctape demo` works without one"
                    .into()
            }
        })
    }
}

/// The file that running `program` would run.
pub fn find_program(program: &Path) -> io::Result<PathBuf> {
    let runnable = |path: PathBuf| {
        rustix::fs::access(&path, rustix::fs::Access::EXEC_OK)?;
        if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { Ok(path) }
    };
    if program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return runnable(program.into());
    }
    let search_path = env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let found = env::split_paths(&search_path).find_map(|folder| runnable(folder.join(program)).ok());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on PATH"))
}

impl Linked {
    /// Asks the loader, since only it knows all of its rules.
    pub fn by(file: &Path) -> Self {
        let mut ldd = Command::new("ldd");
        ldd.arg("--").arg(file).env_remove("LD_PRELOAD").env("LC_ALL", "C").stdin(Stdio::null());
        let listed = ldd.output().map(|output| [output.stdout, output.stderr].concat()).unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let path = |line: &str| Some(line.split_once(" => ")?.1.rsplit_once(" (0x")?.0.into());
        let absent = |line: &str| {
            let version = || Some(line.split_once(": version `")?.1.split_once("' not found")?.0);
            line.trim().strip_suffix(" => not found").or_else(version).map(String::from)
        };
        let missing: BTreeSet<_> = listed.lines().filter_map(absent).collect();
        Self { found: listed.lines().filter_map(path).collect(), missing: missing.into_iter().collect() }
    }
}

pub fn is_in_wheel(library: &Path) -> bool {
    library.parent().is_some_and(|folder| WHEEL_FOLDERS.iter().any(|wheel| folder.ends_with(wheel)))
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    let paths = env::var_os(variable).map(|value| env::split_paths(&value).collect::<Vec<_>>());
    paths.unwrap_or_default().into_iter().filter(|path| !path.as_os_str().is_empty()).collect()
}

fn entries_starting(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect();
    found.sort_by(|one, other| other.cmp(one));
    found
}

/// The ROCm wheels of the Python that the program is, names in its first line, or would find.
fn wheel_folders(program: &Path) -> Vec<PathBuf> {
    let pythons = [Some(program.into()), interpreter(program), find_program("python3".as_ref()).ok()];
    let prefixes = (pythons
        .into_iter()
        .flatten()
        .filter_map(|python| Some(std::path::absolute(python).ok()?.parent()?.parent()?.into())))
    .chain(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(paths_in))
    .chain(env::home_dir().map(|home| home.join(".local")))
    .chain([PathBuf::from("/usr/local")]);
    let versions = prefixes
        .flat_map(|prefix| ["lib", "lib64"].map(|lib| entries_starting(&prefix.join(lib), "python3")))
        .flatten();
    let packages = paths_in("PYTHONPATH")
        .into_iter()
        .chain(versions.flat_map(|lib| ["site-packages", "dist-packages"].map(|name| lib.join(name))));
    let has_rocm = |folder: &PathBuf| {
        [library::HIP, library::SDK].into_iter().any(|name| library_in(folder, name).is_some())
    };
    // One environment only: another's SDK has nothing to do with this program.
    let mut per_environment = packages.map(|packages| {
        WHEEL_FOLDERS.map(|folder| packages.join(folder)).into_iter().filter(has_rocm).collect::<Vec<_>>()
    });
    per_environment.find(|folders| !folders.is_empty()).unwrap_or_default()
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    io::BufReader::new(fs::File::open(script).ok()?.take(512)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    find_program(words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?.as_ref()).ok()
}

/// `ROCM_PATH` replaces the usual places, as it does for ROCm's own tools.
fn system_folders() -> Vec<PathBuf> {
    let mut prefixes = paths_in("ROCM_PATH");
    if prefixes.is_empty() {
        prefixes.push("/opt/rocm".into());
        prefixes.extend(entries_starting("/opt".as_ref(), "rocm-"));
        prefixes.push("/usr".into());
    }
    let libraries = prefixes.into_iter().flat_map(|prefix| ["lib", "lib64"].map(|lib| prefix.join(lib)));
    paths_in("LD_LIBRARY_PATH").into_iter().chain(libraries).collect()
}

//! The ROCm libraries that would load for a program, and whether they can be recorded together.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use rocprof_sys::Version;
use roctape_collector::options::Options;
use roctape_collector::surroundings::{is_library, library, library_in};

use super::{Finding, real_path, variable};
use crate::launcher::rocm::{Linked, Rocm, is_in_wheel};

const GET_ROCM: &str = "use AMD's build of ROCm 6.2 or later";
const GET_SDK: &str =
    "install rocprofiler-sdk (it comes with ROCm 6.2 and later), or name a copy with ROCTAPE_SDK";
const GET_LIBRARIES: &str = "install what is missing, or add its folder to LD_LIBRARY_PATH";

/// Also returns the ROCm that it found.
pub fn check(program: Option<&Path>) -> (Vec<Finding>, Rocm) {
    let options = Options::from_variables().0;
    let named_sdk = options.sdk.as_deref();
    let rocm =
        program.map_or_else(|| Rocm::of_any_program(named_sdk), |program| Rocm::of(program, named_sdk));
    let loaded = Loaded::predict(&rocm);
    let sdk = loaded.sdk(&rocm, named_sdk);
    let mut findings = Vec::from_iter(program.map(|program| check_program(program, &rocm.linked)));
    findings.extend(check_runtimes(&loaded));
    findings.push(match &sdk {
        Some(sdk) => check_sdk(sdk),
        None => Finding::failed("sdk", rocm.why_no_sdk().unwrap_or_default(), GET_SDK),
    });
    findings.extend(sdk.as_deref().map(|sdk| check_roctx(&loaded, sdk, &options)));
    findings.extend(check_copies(&loaded, sdk.as_deref()));
    (findings, rocm)
}

/// The libraries in the process when its first runtime registers.
struct Loaded(Vec<PathBuf>);

impl Loaded {
    fn predict(rocm: &Rocm) -> Self {
        let preload = variable("LD_PRELOAD").unwrap_or_default();
        let mut paths: Vec<_> =
            preload.split([':', ' ']).map(PathBuf::from).filter(|path| path.is_file()).collect();
        // A preloaded library stands in for a linked one of the same name.
        let preloaded: Vec<_> = paths.iter().filter_map(|path| path.file_name().map(PathBuf::from)).collect();
        let is_replaced = |path: &&PathBuf| preloaded.iter().any(|name| path.ends_with(name));
        paths.extend(rocm.linked.found.iter().filter(|path| !is_replaced(path)).cloned());
        let is_runtime = |path: &PathBuf| is_library(path, library::HIP) || is_library(path, library::HSA);
        let lacks_hip = rocm.linked.missing.iter().any(|name| is_library(name.as_ref(), library::HIP));
        if !paths.iter().any(is_runtime)
            && !lacks_hip
            && let Some(hip) = rocm.folders.iter().find_map(|folder| library_in(folder, library::HIP))
        {
            paths.extend(Linked::by(&hip).found);
            // PyTorch calls the old roctx that it brings.
            let wheel = hip.parent().filter(|_| is_in_wheel(&hip));
            paths.extend(wheel.and_then(|folder| library_in(folder, library::OLD_ROCTX)));
            paths.push(hip);
        }
        Self(paths)
    }

    fn first(&self, name: &str) -> Option<&Path> {
        self.0.iter().find(|path| is_library(path, name)).map(PathBuf::as_path)
    }

    /// In the order of `sdk_candidates` in the preloaded library.
    fn sdk(&self, rocm: &Rocm, named: Option<&Path>) -> Option<PathBuf> {
        let of_register =
            || variable("ROCPROFILER_REGISTER_LIBRARY").map(PathBuf::from).filter(|path| path.is_file());
        let beside = |name| library_in(self.first(name)?.parent()?, library::SDK);
        (self.first(library::SDK).or(named).map(PathBuf::from))
            .or_else(of_register)
            .or_else(|| {
                [library::HIP, library::HSA, library::REGISTER, library::OLD_ROCTX]
                    .into_iter()
                    .find_map(beside)
            })
            .or_else(|| rocm.sdk.clone())
    }
}

fn check_program(program: &Path, linked: &Linked) -> Finding {
    let name = program.display();
    if !linked.missing.is_empty() {
        let detail = format!("{name} cannot start without {}", linked.missing.join(", "));
        Finding::failed("program", detail, GET_LIBRARIES)
    } else if linked.found.iter().any(|path| is_library(path, library::HIP) || is_library(path, library::HSA))
    {
        Finding::ok("program", format!("{name} links ROCm"))
    } else {
        Finding::ok("program", format!("{name} links no ROCm itself, so what follows is the likeliest one"))
    }
}

fn check_runtimes(loaded: &Loaded) -> Vec<Finding> {
    let runtimes = [("hip", library::HIP, "HIP calls"), ("hsa", library::HSA, "kernels and copies")];
    let check = |(check, name, lost): (&'static str, &str, &str)| {
        let path = loaded.first(name)?;
        let (shown, missing) = (describe(path), Linked::by(path).missing);
        Some(match mentions(path, library::REGISTER.as_bytes()) {
            Err(error) => Finding::failed(check, format!("cannot read {shown}: {error}"), "reinstall it"),
            Ok(false) => Finding::failed(
                check,
                format!("{shown} was built without rocprofiler-register, so {lost} cannot be recorded"),
                format!("{GET_ROCM}: older ones and many distributions' packages lack it"),
            ),
            Ok(true) if missing.is_empty() => Finding::ok(check, shown),
            // The program's own search path may have supplied them.
            Ok(true) => {
                Finding::warning(check, format!("{shown} needs {}", missing.join(", ")), GET_LIBRARIES)
            }
        })
    };
    let mut findings: Vec<_> = runtimes.into_iter().filter_map(check).collect();
    if findings.is_empty() {
        let remedy = format!("{GET_ROCM}. If it is installed, set ROCM_PATH or LD_LIBRARY_PATH");
        findings.push(Finding::failed("hip", "no libamdhip64.so was found", remedy));
    }
    findings.extend(loaded.first(library::REGISTER).map(|path| Finding::ok("register", describe(path))));
    findings
}

fn check_sdk(sdk: &Path) -> Finding {
    let shown = describe(sdk);
    if !mentions(sdk, b"rocprofiler_set_api_table").unwrap_or(false) {
        return Finding::failed("sdk", format!("{shown} is unreadable, or is not the SDK"), GET_SDK);
    }
    let missing = Linked::by(sdk).missing;
    if !missing.is_empty() {
        return Finding::failed(
            "sdk",
            format!("{shown} cannot load without {}", missing.join(", ")),
            GET_LIBRARIES,
        );
    }
    match version_in_name(sdk) {
        Some((text, version)) if version.is_supported() => {
            Finding::ok("sdk", format!("{shown}, version {text}"))
        }
        Some((text, _)) => Finding::failed(
            "sdk",
            format!("{shown} is version {text}, which this roctape does not support"),
            "update roctape, or use a ROCm whose rocprofiler-sdk is 0.4 to 1.x",
        ),
        None => Finding::ok("sdk", format!("{shown}, whose version is checked when it loads")),
    }
}

/// Where the name has only a major version, the newest of that series stands for it.
fn version_in_name(sdk: &Path) -> Option<(String, Version)> {
    let real = real_path(sdk);
    let (_, text) = real.file_name()?.to_str()?.split_once(".so.")?;
    let numbers: Vec<u16> = text.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let part = |at: usize| numbers.get(at).map_or(99, |&number| u32::from(number));
    let text = if numbers.len() == 1 { format!("{text}.x") } else { text.into() };
    Some((text, Version(part(0) * 10_000 + part(1).min(99) * 100 + part(2).min(99))))
}

fn check_roctx(loaded: &Loaded, sdk: &Path, options: &Options) -> Finding {
    let new =
        loaded.first(library::ROCTX).map(PathBuf::from).or_else(|| library_in(sdk.parent()?, library::ROCTX));
    match (loaded.first(library::OLD_ROCTX).map(describe), new.as_deref().map(describe)) {
        (Some(old), _) if options.no_roctx_preload => Finding::warning(
            "roctx",
            format!("ranges of the old {old} will be missed"),
            "unset ROCTAPE_NO_ROCTX_PRELOAD",
        ),
        (Some(old), Some(new)) => Finding::ok("roctx", format!("calls to the old {old} will go to {new}")),
        (None, Some(new)) => Finding::ok("roctx", new),
        (_, None) => Finding::warning(
            "roctx",
            "there is no librocprofiler-sdk-roctx.so beside the SDK, so ranges of the old libroctx64 will be missed",
            "install rocprofiler-sdk-roctx",
        ),
    }
}

fn check_copies(loaded: &Loaded, sdk: Option<&Path>) -> Option<Finding> {
    const CORE: [&str; 4] = [library::HIP, library::HSA, library::REGISTER, library::SDK];
    let listed = |paths: &BTreeSet<PathBuf>| {
        paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" and ")
    };
    let copies = CORE.map(|name| -> BTreeSet<_> {
        let paths = loaded.0.iter().map(PathBuf::as_path).chain(sdk);
        paths.filter(|path| is_library(path, name)).map(real_path).collect()
    });
    if let Some(twice) = copies.iter().find(|copies| copies.len() > 1) {
        let remedy = "build the program and its libraries against one ROCm, and check LD_PRELOAD";
        return Some(Finding::failed("copies", format!("two copies would load: {}", listed(twice)), remedy));
    }
    let folders: BTreeSet<PathBuf> =
        copies.iter().flatten().filter_map(|path| Some(path.parent()?.into())).collect();
    match folders.len() {
        0 => None,
        1 => Some(Finding::ok("copies", format!("one ROCm, in {}", listed(&folders)))),
        _ => Some(Finding::warning(
            "copies",
            format!("ROCm's libraries come from several folders: {}", listed(&folders)),
            "unless they are of one release, point LD_LIBRARY_PATH and ROCTAPE_SDK at the program's own ROCm",
        )),
    }
}

fn describe(library: &Path) -> String {
    let folder = real_path(library.parent().unwrap_or(library));
    let path = folder.join(library.file_name().unwrap_or_default());
    format!("{}{}", path.display(), if is_in_wheel(&path) { " (from a wheel)" } else { "" })
}

/// Whether a library itself names a symbol or a dependency. `ldd` would credit HIP with those of HSA.
fn mentions(library: &Path, name: &[u8]) -> std::io::Result<bool> {
    const CHUNK_BYTES: u64 = 1 << 20;
    let mut file = fs::File::open(library)?;
    let mut window = Vec::new();
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if window.windows(name.len()).any(|bytes| bytes == name) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(name.len()));
    }
    Ok(false)
}

//! Compiles programs for a rig, once for all tests and test processes.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use super::{CHECKOUT, Device, Rig, files_in};

/// A program is rebuilt when anything in these is newer.
const SOURCE_FOLDERS: [&str; 3] = ["samples", "tests/recording/programs", "tool/include"];

impl Rig {
    /// `samples/NAME.c`, linked with HIP and roctx.
    pub fn sample(&self, name: &str) -> PathBuf {
        let roctx = match (name, self.is_standin()) {
            ("old_roctx", true) => "-l:libroctx64.so.4",
            ("old_roctx", false) => "-lroctx64",
            (_, true) => "-l:librocprofiler-sdk-roctx.so.1",
            (_, false) => "-lrocprofiler-sdk-roctx",
        };
        self.build_hip(&format!("samples/{name}.c"), &[roctx])
    }

    /// Compiles a source of the checkout as HIP, or as C for the stand-in, and links it with HIP.
    pub fn build_hip(&self, source: &str, flags: &[&str]) -> PathBuf {
        let rocm_path = format!("--rocm-path={}", self.prefix.display());
        let target =
            if self.device == Device::Physical { "--offload-arch=native" } else { "--offload-arch=gfx90a" };
        let (language, hip): (&[&str], _) = if self.is_standin() {
            (&["-std=gnu11", "-Isamples/standin/include"], "-l:libamdhip64.so.6")
        } else {
            (&["-x", "hip", target, "-nogpulib", &rocm_path], "-lamdhip64")
        };
        self.build(language, source, &[flags, &[hip]].concat())
    }

    /// Compiles a source of the checkout for the host: with `cc` for the stand-in, else with clang++.
    pub fn build(&self, language: &[&str], source: &str, flags: &[&str]) -> PathBuf {
        let (lib, include) = (self.prefix.join("lib"), self.prefix.join("include"));
        let mut command = Command::new(self.compiler());
        command
            .current_dir(CHECKOUT)
            .args(language)
            .args(["-O2", "-g", "-Itool/include", source])
            .args(flags);
        command.arg("-isystem").arg(include).arg("-L").arg(&lib).args(["-pthread", "-ldl"]);
        // A RUNPATH, which LD_LIBRARY_PATH outranks.
        command.arg(format!("-Wl,--enable-new-dtags,-rpath,{}", lib.display()));
        cached(command, Path::new(source).file_stem().unwrap().as_ref())
    }

    /// Compiles one of the tests' programs that needs no ROCm.
    pub fn build_with(&self, compiler: &str, name: &str, flags: &[&str]) -> PathBuf {
        let mut command = Command::new(compiler);
        let source = format!("tests/recording/programs/{name}");
        command
            .current_dir(CHECKOUT)
            .args(["-O2", "-Itool/include", &source])
            .args(flags)
            .args(["-pthread", "-ldl"]);
        cached(command, Path::new(name).file_stem().unwrap().as_ref())
    }

    fn compiler(&self) -> PathBuf {
        if self.is_standin() {
            return "cc".into();
        }
        let own = ["llvm/bin/clang++", "bin/amdclang++"].map(|name| self.prefix.join(name));
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        let on_path = ["clang++-19", "amdclang++", "clang++"]
            .into_iter()
            .flat_map(|name| std::env::split_paths(&search_path).map(move |folder| folder.join(name)));
        own.into_iter().chain(on_path).find(|path| path.is_file()).expect("HIP programs need clang++")
    }
}

fn cached(mut compile: Command, name: &Path) -> PathBuf {
    let mut key = DefaultHasher::new();
    format!("{compile:?}").hash(&mut key);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("recording/{:016x}", key.finish()));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();

    let (program, draft) = (folder.join(name), folder.join("draft"));
    let sources = SOURCE_FOLDERS.map(|sources| last_change(&Path::new(CHECKOUT).join(sources)));
    if sources.into_iter().any(|changed| changed >= last_change(&program)) {
        let output =
            compile.arg("-o").arg(&draft).output().unwrap_or_else(|error| panic!("{compile:?}: {error}"));
        assert!(output.status.success(), "{compile:?}\n{}", String::from_utf8_lossy(&output.stderr));
        // Another test process may be running the old one.
        fs::rename(draft, &program).unwrap();
    }
    program
}

fn last_change(path: &Path) -> Option<SystemTime> {
    let own = path.metadata().and_then(|metadata| metadata.modified()).ok();
    files_in(path).iter().map(|file| last_change(file)).fold(own, Option::max)
}

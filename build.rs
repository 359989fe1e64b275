//! Builds what the command carries inside itself: `libroctape.so`, its shim, and the stand-in ROCm with the
//! demo's program. So `cargo install`, which copies one file, installs all of roctape.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each folder of `samples/standin`, the library made of it, and whether that links rocprofiler-register.
const STANDIN: &[(&str, &str, bool)] = &[
    ("register", "librocprofiler-register.so.0", false),
    ("sdk", "librocprofiler-sdk.so.1", false),
    ("hip", "libamdhip64.so.6", true),
    ("roctx", "librocprofiler-sdk-roctx.so.1", true),
    ("attach", "librocprofiler-sdk-attach.so.1", true),
    ("rocattach", "librocprofiler-sdk-rocattach.so.1", false),
    ("roctx64", "libroctx64.so.4", false),
];

fn main() {
    let out = PathBuf::from(variable("OUT_DIR"));
    build_library(&out);
    build_shim(&out);
    build_standin(&out.join("standin"));
    // The tests link their programs against it.
    println!("cargo::rustc-env=ROCTAPE_STANDIN={}", out.join("standin").display());
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}

fn build_library(out: &Path) {
    for source in ["tool", "collector", "rocprof-sys", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
    }
    // One build serves every profile of the command: `out` is TARGET_DIR/PROFILE/build/PACKAGE/out.
    let in_usual_place = out.ancestors().nth(2).is_some_and(|folder| folder.ends_with("build"));
    let target_dir = out.ancestors().nth(4).filter(|_| in_usual_place).unwrap_or(out).join("carried");
    let target = variable("TARGET");
    run(Command::new(variable("CARGO"))
        .args(["build", "--quiet", "--package", "roctape-tool", "--profile", "preload", "--target", &target])
        .arg("--target-dir")
        .arg(&target_dir)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_BUILD_BUILD_DIR", &target_dir));

    let library =
        fs::read(target_dir.join(target).join("preload/libroctape_tool.so")).expect("the library was built");
    let mut fingerprint = DefaultHasher::new();
    fingerprint.write(&library);
    println!("cargo::rustc-env=ROCTAPE_LIBRARY_FINGERPRINT={:016x}", fingerprint.finish());
    fs::write(out.join("libroctape.so"), library).expect("OUT_DIR is writable");
}

fn build_shim(out: &Path) {
    let mut compiler = cc::Build::new().opt_level(2).debug(false).get_compiler().to_command();
    run(compiler
        .args(["-std=gnu11", "-shared", "tool/shim/shim.c", "-Wl,-rpath,$ORIGIN", "-ldl", "-o"])
        .arg(out.join("libroctape-shim.so")));
}

fn build_standin(root: &Path) {
    println!("cargo::rerun-if-changed=samples");
    let lib = root.join("lib");
    fs::create_dir_all(&lib).expect("OUT_DIR is writable");
    let compiler =
        cc::Build::new().opt_level(2).debug(false).include("samples/standin/include").get_compiler();
    let compile = |sources: Vec<PathBuf>, output: PathBuf, flags: &[&str]| {
        let mut command = compiler.to_command();
        command.arg("-std=gnu11").args(sources).arg("-o").arg(output).arg("-L").arg(&lib);
        run(command.args(flags).args(["-lpthread", "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib"]));
    };
    for &(folder, name, registers) in STANDIN {
        let entries =
            fs::read_dir(Path::new("samples/standin").join(folder)).expect("the stand-in's sources");
        let mut sources: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
        sources.sort();
        let register = if registers { "-l:librocprofiler-register.so.0" } else { "-lc" };
        compile(sources, lib.join(name), &["-shared", &format!("-Wl,-soname,{name}"), register]);
    }
    fs::create_dir_all(root.join("bin")).expect("OUT_DIR is writable");
    let libraries = [
        "-l:libamdhip64.so.6",
        "-l:librocprofiler-sdk-roctx.so.1",
        &format!("-Wl,-rpath-link,{}", lib.display()),
    ];
    compile(vec!["samples/training.c".into()], root.join("bin/training"), &libraries);
}

//! What an export may replace, and what it must leave alone.

use std::fs;
use std::path::Path;

use crate::sample;
use crate::support::{export, export_to};

fn succeeds(words: &str, trace: &Path, output: &Path) {
    let result = export_to(words, trace, output);
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
}

fn assert_refused(words: &str, trace: &Path, output: &Path, cause: &str) {
    let result = export_to(words, trace, output);
    let message = String::from_utf8(result.stderr).unwrap();
    assert!(result.status.code() == Some(2) && message.contains(cause), "{message}");
}

#[test]
fn a_file_is_replaced_only_by_force() {
    let (trace, out) = (sample::trace(&[100]), tempfile::tempdir().unwrap());
    let file = out.path().join("run.json");
    fs::write(&file, "mine").unwrap();
    assert_refused("chrome", trace.path(), &file, "--force");
    assert_refused("parquet --force", trace.path(), &file, "is a file");
    assert_refused("chrome --force", trace.path(), out.path(), "is a folder");
    assert_refused("parquet", trace.path(), &out.path().join("missing/tables"), "cannot write");
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
    succeeds("chrome --force", trace.path(), &file);
    assert_eq!(fs::read(&file).unwrap(), export_to("chrome", trace.path(), "/dev/stdout".as_ref()).stdout);
    assert_eq!(fs::read_dir(&out).unwrap().count(), 1);
}

#[test]
fn force_replaces_an_earlier_export_and_nothing_else() {
    let (trace, earlier) = (sample::trace(&[100]), export("parquet", sample::trace(&[100, 200]).path()));
    let notes = earlier.path.join("kernels/notes.txt");
    fs::write(&notes, "mine").unwrap();
    assert_refused("parquet", trace.path(), &earlier.path, "--force");
    assert!(earlier.path.join("kernels/process=1/data.parquet").exists());
    succeeds("parquet --force", trace.path(), &earlier.path);
    assert!(earlier.path.join("kernels/process=0/data.parquet").exists());
    assert!(!earlier.path.join("kernels/process=1").exists());
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

#[test]
fn a_file_in_the_way_stops_the_export() {
    let out = crate::command::folder(&[("kernels/process=0/data.parquet", b"mine")]);
    assert_refused("parquet --force", sample::trace(&[100]).path(), out.path(), "no export wrote it");
    assert_eq!(fs::read(out.path().join("kernels/process=0/data.parquet")).unwrap(), b"mine");
    assert_eq!(fs::read_dir(&out).unwrap().count(), 1);
}

#[test]
fn a_list_cannot_name_files_outside_its_folder() {
    let out =
        crate::command::folder(&[("mine", b"mine"), ("tables/.roctape-export", b"../mine\nlink/mine\n")]);
    std::os::unix::fs::symlink(out.path(), out.path().join("tables/link")).unwrap();
    succeeds("parquet --force", sample::trace(&[100]).path(), &out.path().join("tables"));
    assert_eq!(fs::read(out.path().join("mine")).unwrap(), b"mine");
}

#[test]
fn the_trace_is_never_replaced() {
    let trace = sample::trace(&[100]);
    let file = trace.path().join("100.roctape");
    let before = fs::read(&file).unwrap();
    assert_refused("perfetto --force", trace.path(), &file, "part of the trace");
    succeeds("parquet --force", trace.path(), trace.path());
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn warnings_go_to_standard_error() {
    let folder = tempfile::tempdir().unwrap();
    let stderr = export("perfetto --since 1s", &sample::process(folder.path(), 100).abandon()).stderr;
    assert!(
        stderr.contains("warning: the trace is unfinished") && stderr.contains("after the trace ends"),
        "{stderr}"
    );
}

#[test]
fn a_name_that_ends_in_gz_is_gzipped() {
    let (trace, out) = (sample::trace(&[100]), tempfile::tempdir().unwrap());
    for format in ["chrome", "perfetto", "rocpd"] {
        let (zipped, mut unzipped) = (out.path().join(format).with_extension("gz"), Vec::new());
        succeeds(format, trace.path(), &zipped);
        let mut decoder = flate2::read::GzDecoder::new(fs::File::open(zipped).unwrap());
        std::io::copy(&mut decoder, &mut unzipped).unwrap();
        assert!(unzipped == fs::read(&export(format, trace.path()).path).unwrap(), "{format}");
    }
}

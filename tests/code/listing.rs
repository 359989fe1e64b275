//! `annotate`: choosing the kernel, finding its source, and the listing.

use std::fs;

use roctape_analyzer::names::width;
use serde_json::json;
use tempfile::TempDir;

use crate::fixture::*;
use crate::{assert_has, json, printed, refusal, roctape, sample};

const SOURCE: &str = "first();\n\tsecond(\"\x1b[2J\");\nthird();\n";

/// `scale` has 30 instructions of one sample, but for the 1st (271) and the 30th (701). Its source is at `file`.
fn trace(file: impl Fn(&TempDir) -> String) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir_all(home.path().join("src/gpu")).unwrap();
    fs::write(home.path().join("src/gpu/k.hip"), SOURCE).unwrap();
    let (mut recording, file) = (Recording::new(&home, 1), file(&home));
    for (id, name) in
        [(1, "_Z5scalePf.kd"), (2, "scale_rows"), (3, "void gemm<1>(int)"), (4, "void gemm<2>(int)")]
    {
        recording.symbol(id, name);
        let other = sample(&mut recording, id, 0x900, "s_endpgm", "");
        recording.push_all((id > 1).then_some(other));
    }
    for at in 0..30 {
        let (text, source, samples) = match at {
            0 => ("s_cbranch_scc1 28".into(), format!("{file}:1"), 271),
            29 => ("s_waitcnt vmcnt(0)".into(), format!("{file}:2 -> {file}:3"), 701),
            _ => (format!("v_mov_b32 v{at}, 0"), format!("{file}:1"), 1),
        };
        let sample = sample(&mut recording, 1, 0x100 + 4 * at, &text, &source);
        recording.push_all(vec![sample; samples]);
    }
    recording.finish();
    home
}

fn at_its_path(home: &TempDir) -> String {
    home.path().join("src/gpu/k.hip").display().to_string()
}

#[test]
fn a_kernel_is_chosen_by_name_part_or_regex() {
    let home = trace(at_its_path);
    for (wanted, name) in [
        ("scale", "scale(float*)"),
        ("_Z5scalePf", "scale(float*)"),
        ("scale(float*)", "scale(float*)"),
        ("rows", "scale_rows"),
        ("scale(f…*)", "scale(float*)"),
        ("gemm.2", "void gemm<2>(int)"),
    ] {
        assert_eq!(json(home.path(), &format!("annotate . {wanted}"))["rows"][0]["kernel"], name);
    }
    let ambiguous = refusal(home.path(), "annotate . gemm");
    ["fits 2 kernels", "gemm<1>", "gemm<2>"].into_iter().for_each(|part| assert_has(&ambiguous, part));
    assert!(!ambiguous.contains("scale"));
    assert_has(refusal(home.path(), "annotate . (("), "99.7%  scale(float*)");
    assert_has(refusal(home.path(), "annotate ."), "name a trace and then a kernel");

    let empty = tempfile::tempdir().unwrap();
    Recording::new(&empty, 1).finish();
    assert_has(refusal(empty.path(), "annotate . scale"), "record --pc-sampling");
}

#[test]
fn the_listing_marks_hot_lines_and_folds_cold_ones() {
    let home = trace(at_its_path);
    let listing = printed(&mut roctape(home.path(), "annotate . scale"));
    let lines: Vec<_> =
        listing.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect();
    for line in [
        "1,000 samples, 99.7% of all, 64.0/64 lanes active.",
        "▶ 29.9% k.hip:1 first(); │ ▶ 27.1% 0x100 s_cbranch_scc1 → 0x174 64.0/64",
        "│ 2.4% ⋮ 24 instructions",
        "▶ 70.1% k.hip:3 third(); │",
        "▶ 70.1% └ k.hip:2 second(\"\\u{1b}[2J\"); │ ▶ 70.1% 0x174 s_waitcnt vmcnt(0) 64.0/64",
    ] {
        assert!(lines.contains(&line.into()), "{line} is not in:\n{listing}");
    }
    assert_eq!(listing.matches("v_mov_b32").count(), 4);
    assert_eq!(printed(&mut roctape(home.path(), "annotate . scale --all")).matches("v_mov_b32").count(), 28);
    assert_eq!(printed(&mut roctape(home.path(), "annotate . scale --format csv")).lines().count(), 31);
    let hottest = json(home.path(), "annotate . scale --sort samples --limit 1");
    assert_eq!(pick(&hottest, "offset percent source_text"), json!([[0x174, 70.1, "second(\"\x1b[2J\");"]]));

    let table = printed(roctape(home.path(), "report pc .").env("COLUMNS", "80"));
    assert!(table.lines().take_while(|line| !line.is_empty()).all(|line| width(line) <= 80), "{table}");
    assert_has(&table, "69.9%");

    for columns in [44, 60, 80, 100, 200] {
        let listing = printed(roctape(home.path(), "annotate . scale").env("COLUMNS", columns.to_string()));
        assert!(listing.lines().all(|line| width(line) <= columns), "{columns}:\n{listing}");
        ["third();", "s_waitcnt vmcnt(0)"].into_iter().for_each(|part| assert_has(&listing, part));
    }
}

#[test]
fn source_files_are_found_under_a_folder_or_said_to_be_missing() {
    let home = trace(|_| "/no/such/place/gpu/k.hip".into());
    let first_line = |words: &str| {
        let found = json(home.path(), &format!("annotate . scale{words}"));
        (found["rows"][0]["source_text"].clone(), found["warnings"].to_string())
    };
    let (text, warnings) = first_line("");
    assert!(text.is_null());
    assert_has(warnings, "/no/such/place/gpu/k.hip: no such source file");

    // The longest end of the path wins.
    fs::write(home.path().join("src/k.hip"), "another();\n").unwrap();
    assert_eq!(first_line(" --source src"), (json!("first();"), "[]".into()));
    let file = home.path().join("src/gpu/k.hip");
    fs::write(&file, "short();\n").unwrap();
    assert_has(first_line(" --source src/gpu").1, "this is another version");
    fs::write(&file, "\0\n\n\n").unwrap();
    assert_has(first_line(" --source src/gpu").1, "not a text file");
    fs::File::create(&file).unwrap().set_len((16 << 20) + 1).unwrap();
    assert_has(first_line(" --source src/gpu").1, "too large to show");
    fs::remove_file(&file).unwrap();
    printed(std::process::Command::new("mkfifo").arg(&file));
    assert_has(first_line(" --source src/gpu").1, "no such source file");
    assert_has(refusal(home.path(), "annotate . scale --source nowhere"), "is not a folder");
}

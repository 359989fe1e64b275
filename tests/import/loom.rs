//! Loom's compile reports, through `report compile`.

use serde_json::{Value, json};

use crate::support::{self, Printed, folder, gzip, refusal, run};

const SEED: &str = include_str!("../../fuzz/seeds/loom.json");

/// `matmul` with every fact, and `bare` with none.
fn report() -> Value {
    serde_json::from_str(SEED).unwrap()
}

fn printed(words: &str, content: &[u8]) -> Printed {
    support::json(words, &folder(&[("a.json", content)]).path().join("a.json"))
}

fn refused(words: &str, content: &str) -> String {
    refusal(words, &folder(&[("a.json", content.as_bytes())]).path().join("a.json"))
}

fn changed(pointer: &str, value: Value) -> String {
    let mut report = report();
    *report.pointer_mut(pointer).unwrap() = value;
    report.to_string()
}

#[test]
fn every_fact_has_a_name_that_says_it_was_not_measured() {
    let printed = printed("report compile", SEED.as_bytes());
    let mut matmul = printed.named("matmul").clone();
    assert!(matmul["file"].take().as_str().unwrap().ends_with("/a.json"));
    let expected = json!({
        "name": "matmul", "target": "gfx1151", "status": "OK", "config": {"tile": "16"},
        "static_instructions": 120, "static_code_bytes": 640, "static_vgprs": 96, "static_sgprs": 24,
        "static_lds_bytes": 4096, "static_scratch_bytes": 0, "static_wave_size": 32,
        "static_vector_instructions": 50, "static_scalar_instructions": 20, "static_matrix_instructions": 8,
        "static_global_memory_instructions": 6, "static_lds_instructions": 12,
        "static_workgroup_size": 128, "static_workgroups": 40,
        "planned_spills": 3, "planned_waits": 9, "planned_full_drains": 4,
        "modeled_occupancy_percent": 75.0, "modeled_occupancy_limit": "amdgpu.vgpr",
        "candidate": null, "benchmark": null, "case": null, "file": null,
    });
    assert_eq!(matmul, expected);
    assert!(printed.warns("not measurements"));
}

#[test]
fn absent_facts_are_unknown_and_the_workload_is_the_reports() {
    let printed = printed("report compile", SEED.as_bytes());
    let facts = printed.named("bare").as_object().unwrap().iter().filter(|(_, value)| value.is_number());
    assert_eq!(Vec::from_iter(facts), [(&"static_workgroup_size".into(), &json!(64))]);
}

#[test]
fn every_format_has_the_note_and_sorts_and_limits() {
    let files = folder(&[("a.json", SEED.as_bytes())]);
    for format in ["table", "json", "csv", "markdown"] {
        let output = run(&format!("report compile --sort name --limit 1 --format {format}"), files.path());
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(all.contains("bare") && !all.contains("matmul") && all.contains("not measurements"), "{all}");
        assert!(all.to_lowercase().replace(' ', "_").contains("modeled_occupancy"), "{all}");
    }
    assert_eq!(support::json("report compile --sort vgprs:asc", files.path()).rows[0]["name"], "matmul");
    assert!(refusal("report compile --since 1s", files.path()).contains("no times"));
}

#[test]
fn ordinary_variants_give_the_same_facts() {
    let facts = |content: &[u8]| {
        let mut rows = printed("report compile", content).rows;
        rows.iter_mut().for_each(|row| drop(row["file"].take()));
        rows
    };
    let windows = format!("\u{feff}{}", SEED.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [gzip(SEED.as_bytes()), report().to_string().into(), utf16, windows.into()] {
        assert_eq!(facts(&variant), facts(SEED.as_bytes()));
    }
}

#[test]
fn a_folder_gives_its_reports_and_names_the_bad_ones() {
    let wrapped = json!({
        "type": "compile_report", "candidate_id": "c3", "benchmark": "bench", "case": "small",
        "compile_report": report(),
    });
    let files = folder(&[
        ("a/tuned.gz", &gzip(wrapped.to_string().as_bytes())),
        ("b.compile-report.json", b""),
        ("failed.json", changed("/status", json!({"code": 8, "name": "RESOURCE_EXHAUSTED"})).as_bytes()),
        ("manifest.json", br#"{"kind": "loom.compile_report.show"}"#),
    ]);
    let printed = support::json("report compile", files.path());
    let column = |key: &str| Value::from_iter(printed.rows.iter().map(|row| row[key].clone()));
    assert_eq!(column("status"), json!(["OK", "OK", "RESOURCE_EXHAUSTED", "RESOURCE_EXHAUSTED"]));
    assert_eq!(["candidate", "benchmark", "case"].map(|key| column(key)[0].take()), ["c3", "bench", "small"]);
    assert!(printed.warns("b.compile-report.json") && printed.warns("failed.json: the compilation failed"));
    assert_eq!(printed.warnings.len(), 3);
    assert!(refusal("report compile", folder(&[("notes", b"x")]).path()).contains("no Loom compile report"));
}

#[test]
fn other_commands_point_to_report_compile() {
    let files = folder(&[("a.json", SEED.as_bytes())]);
    for words in ["info", "report", "report kernels"] {
        for path in [files.path(), &files.path().join("a.json")] {
            let message = refusal(words, path);
            assert!(message.contains("Loom compile report") && message.contains("`roctape report compile`"));
        }
    }
}

#[test]
fn other_versions_are_refused_whatever_their_shape() {
    let message =
        refused("report compile", r#"{"entries": 1, "kind": "loom.compile_report", "schema_version": 1}"#);
    assert!(message.contains("schema version 1") && message.contains("regenerate"), "{message}");
    assert!(
        refused("report compile", &changed("/schema_version", Value::Null)).contains("no schema version")
    );
}

#[test]
fn a_bad_report_is_refused_with_the_place() {
    let entry = |index: u32| json!({"index": index, "function": "twice"});
    let deep = format!(r#"{{"detail": {}}}"#, "[".repeat(1000));
    for (content, cause) in [
        (changed("/entries/count", json!(3)), "`entries.count` is 3, but the list has 2"),
        (changed("/entries/rows/1/index", json!(0)), "`entries.rows[1].index` is 0, not 1"),
        (changed("/entries/rows", json!([entry(0), entry(1)])), "repeats the entry twice"),
        (changed("/entries/rows/1", json!({"index": 1})), "`entries.rows[1]` names no function"),
        (changed("/entries/rows/0/instruction_count", json!(-1)), "rows[0].instruction_count` must be"),
        (changed("/entries/rows/0/wait_plan", json!(7)), "rows[0].wait_plan` must be an object"),
        (changed("/entries", Value::Null), "`entries.count` is missing"),
        (changed("/config_bindings/count", json!(0)), "`config_bindings.count` is 0"),
        (changed("/residency_constraints/rows/0/index", json!(4)), "is 4, not 0"),
        (changed("/mode", json!("all")), "`mode` must be"),
        (changed("/status", json!({})), "`status.code` is missing"),
        (SEED[..SEED.len() / 2].into(), "cut short"),
        (SEED.replace("120", "12x"), "line 20"),
        ("compile report: 120 instructions".into(), "not a Loom compile report in JSON"),
        (deep, "127 levels"),
    ] {
        let message = refused("report compile", &content);
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

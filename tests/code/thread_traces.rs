//! Decoded thread traces, in the layout that the SDK's `att-tool` writes.

use serde_json::json;

use crate::command::folder;
use crate::fixture::pick;
use crate::{assert_has, flame, json, printed, refusal, roctape};

const HEADER: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
const FIRST: &str = "ui_output_agent_7_dispatch_1";

fn code(object: u64, wait_cycles: u64) -> Vec<u8> {
    let code = json!([
        ["; _Z5scalePf", 0, 0, "scale(float*)", object, 256, 0, 0, 0, 0],
        ["global_load_dword v1, v0, s[0:1]", 0, 1, "/src/k.hip:1", object, 256, 4, 100, 84, 8],
        [
            "s_waitcnt vmcnt(0)",
            0,
            2,
            "/src/io.h:1 -> /src/k.hip:2",
            object,
            264,
            4,
            wait_cycles,
            wait_cycles,
            0
        ],
        ["s_trap 2", 0, 3, "", object, 268, 0, 0, 0, 0],
    ]);
    json!({"code": code, "header": HEADER, "version": "3.0.0"}).to_string().into()
}

#[test]
fn dispatches_add_up_in_every_view() {
    let snapshots = br#"{"/": {"src": {"k.hip": "source_0_k.hip"}}}"#;
    let home = folder(&[
        (&format!("{FIRST}/code.json"), &code(2, 300)),
        (&format!("{FIRST}/snapshots.json"), snapshots),
        (&format!("{FIRST}/source_0_k.hip"), b"x = v[i];\nuse(x);\n"),
        (&format!("{FIRST}/se0_sm0_sl0_wv0.json"), br#"{"duration": 9, "name": "SE0", "wave": {}}"#),
        ("ui_output_agent_8_dispatch_2/code.json", &code(5, 500)),
    ]);
    let home = home.path();
    let keys = "kernel offset samples hits latency_cycles stall_cycles idle_cycles percent";
    let both = json(home, "report pc .");
    assert_eq!(
        pick(&both, keys),
        json!([
            ["scale(float*)", 264, null, 8, 800, 800, 0, 80.0],
            ["scale(float*)", 256, null, 8, 200, 168, 16, 20.0]
        ])
    );
    assert_eq!(both["warnings"], json!([]));
    let one = json(home, &format!("report pc {FIRST} --by kernel"));
    assert_eq!(pick(&one, "hits latency_cycles"), json!([[8, 400]]));
    assert_eq!(
        pick(&json(home, "annotate . scale"), "instruction hits source_text"),
        json!([
            ["global_load_dword v1, v0, s[0:1]", 8, "x = v[i];"],
            ["s_waitcnt vmcnt(0)", 8, null],
            ["s_trap 2", 0, null]
        ])
    );
    let listing = printed(&mut roctape(home, "annotate . scale"));
    ["1,000 cycles of latency", "use(x);", "/src/io.h: no such"]
        .into_iter()
        .for_each(|it| assert_has(&listing, it));
    assert_eq!(
        flame(home, "latency-source"),
        ["scale(float*) = 1000", " call at k.hip:2 = 800", "  io.h:1 = 800", " k.hip:1 = 200"]
    );
    let query = "SELECT kernel, sum(latency_cycles) AS cycles FROM traced_instructions GROUP BY 1";
    let rows = crate::parsed(roctape(home, "sql .").arg(query));
    assert_eq!(pick(&rows, "kernel cycles"), json!([[1, 400], [2, 600]]));
    assert_has(printed(&mut roctape(home, "report .")), "report pc");
    for format in ["csv", "rocpd", "perfetto"] {
        let exported = roctape(home, &format!("export {FIRST} --to {format} -o {format}")).output().unwrap();
        assert_has(String::from_utf8(exported.stderr).unwrap(), "left out");
    }
}

#[test]
fn a_copy_is_never_read_from_outside_its_folder() {
    for copy in ["../private", "source_0/../../private", "source_1_link"] {
        let snapshots = json!({"/": {"src": {"k.hip": copy}}}).to_string();
        let home = folder(&[
            ("run/code.json", &code(2, 1)),
            ("run/snapshots.json", snapshots.as_bytes()),
            ("run/source_0/file", b""),
            ("private", b"private\nprivate\n"),
        ]);
        std::os::unix::fs::symlink("../private", home.path().join("run/source_1_link")).unwrap();
        assert!(json(home.path(), "annotate run scale")["rows"][0]["source_text"].is_null(), "{copy}");
    }
}

#[test]
fn an_empty_or_damaged_one_is_refused_with_the_cause() {
    let whole = String::from_utf8(code(2, 1)).unwrap();
    for (content, cause) in [
        (json!({"code": null, "header": HEADER}).to_string(), "no wave of the kernel ran"),
        (whole[..150].into(), "damaged"),
        (whole.replace(",84,8]", "]"), "a row lacks"),
        (whole.replace("Hit, Latency", "Latency, Hit"), "other columns"),
    ] {
        let home = folder(&[("bad/code.json", content.as_bytes()), ("good/code.json", whole.as_bytes())]);
        assert_has(refusal(home.path(), "report pc bad"), cause);
        assert_has(&json(home.path(), "report pc .")["warnings"], cause);
    }
}

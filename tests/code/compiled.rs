//! Code objects that clang compiles, against what LLVM's own tools say of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use roctape_collector::format::bytes_as_text;
use roctape_collector::format::tables::{CodeObject, CodeObjectBytes, PcSample};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::*;
use crate::{assert_has, flame, json, parsed, printed, roctape};

const SOURCE: &str = "\
static inline float square(float x) {
    return x * x;
}
static inline float norm(float x, float y) {
    return square(x) + y;
}
__kernel void walk(__global float *v, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum = norm(v[i], sum);
    v[0] = sum;
}
";

struct Compiled {
    home: TempDir,
    elf: Vec<u8>,
    /// The kernel's, by llvm-objdump.
    instructions: BTreeMap<u64, String>,
}

fn tool(home: &Path, words: &str) -> String {
    let (program, words) = words.split_once(' ').unwrap();
    printed(Command::new(program).args(words.split(' ')).current_dir(home))
}

fn compile(flags: &str) -> Compiled {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("k.cl"), SOURCE).unwrap();
    tool(home.path(), &format!("clang-19 -target amdgcn-amd-amdhsa -nogpulib -O2 {flags} k.cl -o k.co"));
    let instruction = |line: &str| {
        let (text, rest) = line.split_once("//")?;
        Some((u64::from_str_radix(rest.trim().split_once(':')?.0, 16).ok()?, text.trim().to_owned()))
    };
    let listing = tool(home.path(), "llvm-objdump-19 -d k.co");
    let mut instructions: BTreeMap<_, _> = listing.lines().filter_map(instruction).collect();
    let end = *instructions.iter().rfind(|(_, text)| *text == "s_endpgm").unwrap().0;
    instructions.split_off(&(end + 1));
    Compiled { elf: fs::read(home.path().join("k.co")).unwrap(), home, instructions }
}

impl Compiled {
    /// A process that loads the code twice, and samples these offsets in each copy. No dispatch names the kernel.
    fn record(&self, pid: u64, elf: &[u8], offsets: &[u64]) {
        fs::create_dir_all(self.home.path().join("run")).unwrap();
        let mut recording = Recording::new(self.home.path().join("run"), pid);
        let (bytes, file_bytes) = (recording.text(&bytes_as_text(elf)), elf.len() as u64);
        recording.push(CodeObjectBytes { code_object: pid, file_bytes, bytes, ..CodeObjectBytes::default() });
        recording.push(CodeObjectBytes {
            id: 1,
            code_object: 99,
            same_as: Some(pid),
            ..CodeObjectBytes::default()
        });
        for (id, device) in [(pid, GPU_0), (99, GPU_1)] {
            let uri = recording.text("file:///bin/app#offset=8192&size=100");
            recording.push(CodeObject { id, uri, ..CodeObject::default() });
            let sample =
                PcSample { code_object: Some(id), device, exec_mask: 0xf_0000_00ff, ..PcSample::default() };
            recording.push_all(offsets.iter().map(|&offset| PcSample { offset: Some(offset), ..sample }));
        }
        recording.finish();
    }

    fn offset_of(&self, start: &str) -> u64 {
        *self.instructions.iter().find(|(_, text)| text.starts_with(start)).unwrap().0
    }

    /// Each instruction's offset, text, source and function. One of no line counts for the line before it.
    fn expected(&self) -> Value {
        let (home, offsets) =
            (self.home.path(), Vec::from_iter(self.instructions.keys().map(u64::to_string)));
        let words = format!("llvm-symbolizer-19 --output-style=JSON -e k.co {}", offsets.join(" "));
        let (places, mut last): (Vec<Value>, _) =
            (serde_json::from_str(&tool(home, &words)).unwrap(), Value::Null);
        let row = |((offset, text), place): ((&u64, &String), Value)| {
            if place["Symbol"][0]["Line"] != 0 {
                last = place["Symbol"].clone();
            }
            let line = |frame: &Value| format!("{}:{}", frame["FileName"].as_str().unwrap(), frame["Line"]);
            let source = Vec::from_iter(last.as_array().unwrap().iter().map(line)).join(" -> ");
            json!([offset, text, source, last[0]["FunctionName"]])
        };
        self.instructions.iter().zip(places).map(row).collect()
    }

    fn annotate(&self) -> Command {
        let mut command = roctape(self.home.path(), "annotate run walk");
        command.env("ROCM_PATH", self.home.path()).env_remove("LD_LIBRARY_PATH");
        command
    }
}

const KEYS: &str = "offset instruction source function";

#[test]
#[ignore = "needs clang and LLVM's tools"]
fn instructions_and_inlined_lines_are_those_of_llvms_tools() {
    for (flags, lanes) in [
        ("-mcpu=gfx1100 -g", json!([8.0, 32])),
        ("-mcpu=gfx1100 -mwavefrontsize64 -gline-tables-only -gz=zlib", json!([12.0, 64])),
        ("-mcpu=gfx90a -gdwarf-4", json!([12.0, 64])),
    ] {
        let code = compile(flags);
        let (home, square) = (code.home.path(), code.offset_of("v_mul_f32"));
        (1..=2).for_each(|pid| code.record(pid, &code.elf, &[square, square, code.offset_of("s_endpgm")]));
        let annotated = parsed(&mut code.annotate());
        assert_eq!(pick(&annotated, KEYS), code.expected(), "{flags}");
        assert_eq!(annotated["warnings"], json!([]));
        assert_has(printed(&mut code.annotate()), "k.cl:2  return x * x;");

        printed(&mut roctape(home, "export run --to csv -o out"));
        let exported = pick(&json(home, "report pc out"), "instruction source samples");
        let report = json(home, "report pc run");
        assert_eq!(exported, pick(&report, "instruction source samples"));
        assert_eq!(
            pick(&report, "kernel function samples"),
            json!([["walk", "square", 8], ["walk", "walk", 4]])
        );
        assert_eq!(pick(&report, "active_lanes wave_size")[0], lanes, "{flags}");
        assert_eq!(
            flame(&home.join("run"), "source"),
            ["walk = 12", " norm at k.cl:10 = 8", "  square at k.cl:5 = 8", "   k.cl:2 = 8", " k.cl:12 = 4"]
        );
        assert_eq!(flame(&home.join("run"), "code")[..2], ["app at 0x2000 = 12", " walk = 12"]);
    }
}

#[test]
#[ignore = "needs ROCm, clang and LLVM's tools"]
fn comgr_gives_the_same_instructions_on_rocm() {
    let code = compile("-mcpu=gfx1100 -g");
    code.record(1, &code.elf, &[code.offset_of("s_endpgm")]);
    let annotated = parsed(roctape(code.home.path(), "annotate run walk").env("PATH", ""));
    assert_eq!(pick(&annotated, KEYS), code.expected());
}

#[test]
#[ignore = "needs clang and LLVM's tools"]
fn what_is_missing_is_said_and_the_rest_is_shown() {
    let code = compile("-mcpu=gfx90a -g");
    let end = code.offset_of("s_endpgm");
    code.record(1, &code.elf, &[end]);
    let without_tools = parsed(code.annotate().env("PATH", ""));
    assert_eq!(pick(&without_tools, "offset instruction source_text"), json!([[end, null, "}"]]));
    assert_has(
        &without_tools["warnings"],
        "no libamd_comgr.so in ROCM_PATH or /opt/rocm; llvm-objdump: there is none",
    );

    code.record(1, &code.elf[..code.elf.len() / 2], &[end]);
    let cut = json(code.home.path(), "report pc run");
    assert_eq!(pick(&cut, "offset instruction samples"), json!([[end, null, 2]]));
    assert_has(
        &cut["warnings"],
        "app at 0x2000: no instructions or source lines, since the code object is damaged",
    );

    let plain = compile("-mcpu=gfx90a");
    plain.record(1, &plain.elf, &[plain.offset_of("s_endpgm")]);
    let report = json(plain.home.path(), "report pc run");
    assert_eq!(pick(&report, "instruction source"), json!([["s_endpgm", null]]));
    assert_has(&report["notes"], "compile with -g");
}

#[test]
#[ignore = "needs clang and LLVM's tools"]
fn no_damage_to_a_code_object_costs_a_sample() {
    use roctape_analyzer::model::{Trace, Window};
    let code = compile("-mcpu=gfx90a -g");
    let offsets = Vec::from_iter(code.instructions.keys().copied());
    let mut warned = 0;
    for at in (0..code.elf.len()).step_by(13) {
        let mut elf = code.elf.clone();
        elf[at] ^= 0xff;
        code.record(1, &elf, &offsets);
        let trace = Trace::open(&[code.home.path().join("run")]).unwrap();
        let report =
            crate::fixture::parsed(roctape_analyzer::reports::pc(&trace, Window::ALL, "line").unwrap());
        let samples: u64 =
            report["rows"].as_array().unwrap().iter().map(|row| row["samples"].as_u64().unwrap()).sum();
        assert_eq!(samples, 2 * offsets.len() as u64, "byte {at}");
        warned += u32::from(report["warnings"].to_string().contains("is damaged"));
    }
    assert!(warned > 0);
}

//! What people see. After a deliberate change, run with `INSTA_UPDATE=always` and read the diff.

use insta::assert_snapshot;
use roctape_analyzer::model::{Trace, Window};
use roctape_analyzer::names::width;
use roctape_analyzer::reports::{self, Overview};
use roctape_analyzer::table::{Format, Screen};
use roctape_collector::format::tables::*;
use serde_json::json;
use tempfile::tempdir;

use crate::fixture::*;

const NARROW: Screen = Screen { width: 80, ..PIPE };

fn training() -> Trace {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 412);
    recording.property(key::SIMULATED, "true");
    let elementwise = |functor| {
        format!(
            "void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<float>, std::array<char*, 3ul> >(int)"
        )
    };
    recording
        .symbol(0, "Cijk_Ailk_Bljk_HHS_BH_MT128x128x32_MI32x32x8x1_SN_1LDSB1_APM1_ISA90a_WG64_4_1_WGM8.kd");
    recording.symbol(1, &elementwise("AddFunctor"));
    recording.symbol(2, &elementwise("MulFunctor"));
    recording.operation(1, Domain::Hip, "hipLaunchKernel");
    recording.operation(2, Domain::Hip, "hipMemcpyAsync");
    for step in 0..400 {
        let start_ns = 1_000_000 * step;
        recording.range(RangeKind::PushPop, &["step"], start_ns, 900_000);
        recording.range(RangeKind::PushPop, &["step", "forward"], start_ns + 10_000, 50_000);
        recording.push(call(2, start_ns, 8_000));
        recording.push(copy(Direction::HostToDevice, start_ns + 5_000, 170_000, Some(4 << 20)));
        let range = recording.path_of(&["step", "forward"]);
        for (symbol, offset_ns, duration_ns) in
            [(0, 200_000, 400_000), (1, 620_000, 30_000), (2, 700_000, 900)]
        {
            recording.push(call(1, start_ns + 10_000 + 5_000 * symbol, 4_200));
            recording.push(Kernel {
                range,
                ..kernel(symbol, start_ns + offset_ns, duration_ns + step as i64 % 50)
            });
        }
    }
    recording.open()
}

fn overview(trace: &Trace, format: Format) -> String {
    let mut out = Vec::new();
    Overview::new(trace, Window::ALL).unwrap().write(format, NARROW, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_overview_in_every_format() {
    let trace = training();
    assert_snapshot!("overview_table", overview(&trace, Format::Table));
    assert_snapshot!("overview_markdown", overview(&trace, Format::Markdown));
    assert_snapshot!("overview_csv", overview(&trace, Format::Csv));
    assert_snapshot!("summary", reports::summary(&trace).unwrap());
}

#[test]
fn a_table_fits_its_terminal() {
    let trace = training();
    let table = |width| {
        render(reports::kernels(&trace, Window::ALL).unwrap(), Format::Table, Screen { width, ..PIPE })
    };
    for columns in 50..160 {
        let table = table(columns);
        assert!(table.lines().take(4).all(|line| width(line) <= columns), "{columns} columns:\n{table}");
    }
    assert_snapshot!("kernels", [table(120), table(70)].join("\n"));
}

#[test]
fn info_is_a_card() {
    let card = render(reports::info(&training(), Window::ALL).unwrap(), Format::Table, PIPE);
    assert_snapshot!(
        "info",
        card.lines().filter(|line| !line.contains(".roctape")).collect::<Vec<_>>().join("\n")
    );
}

#[test]
fn the_call_log_shows_nesting_results_and_changed_arguments() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.operation(1, Domain::Hip, "hipMalloc");
    recording.operation(2, Domain::HsaAmd, "hsa_amd_memory_pool_allocate");
    recording.operation(3, Domain::Hip, "hipMemsetAsync");
    let (args_entry, args_exit) = (recording.text("ptr=0\nsize=64"), recording.text("ptr=0x7f00\nsize=64"));
    recording.push(Call {
        result: Some(1),
        bytes: Some(64),
        address: Some(0x10),
        stream: Some(0),
        ..call(3, 9_000, 700)
    });
    recording.push(Call { depth: 1, ..call(2, 1_000, 2_000) });
    recording.push(Call { args_entry, args_exit, ..call(1, 1_000, 5_000) });
    let trace = recording.open();
    assert_snapshot!("calls", render(reports::calls(&trace, Window::ALL), Format::Table, PIPE));
    let expected = json!([
        [0, 0, "hipSuccess", {"ptr": "0", "size": "64"}, {"ptr": "0x7f00"}],
        [0, 1, "HSA_STATUS_SUCCESS", null, null],
        [8000, 0, "hipErrorInvalidValue", null, null],
    ]);
    assert_eq!(
        pick(&parsed(reports::calls(&trace, Window::ALL)), "start_ns depth result_name args args_changed"),
        expected
    );
}

#[test]
fn names_stay_text_in_every_format() {
    let names = ["=1+1", "a,\"b\"\nc", "\x1b[2J\u{9b}x\u{202e}", "<b>|[x](y) _z_ a_b"];
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for (symbol, name) in (0..).zip(names) {
        recording.symbol(symbol, name);
        recording.push(kernel(symbol, 0, 10 - symbol as i64));
    }
    let trace = recording.open();
    let report = || reports::kernels(&trace, Window::ALL).unwrap();
    assert_eq!(pick(&parsed(report()), "name"), json!(names.map(|name| [name])));
    for format in [Format::Table, Format::Json, Format::Csv, Format::Markdown] {
        let shown = render(report(), format, Screen { is_terminal: true, ..PIPE });
        assert!(!shown.contains(['\x1b', '\u{9b}', '\u{202e}']), "{format:?}");
    }
    let csv = render(report(), Format::Csv, PIPE);
    assert!(csv.contains("\n'=1+1,1,") && csv.contains("\n\"a,\"\"b\"\"\nc\",1,"), "{csv}");
    let markdown = render(report(), Format::Markdown, PIPE);
    assert!(markdown.contains(r"| &lt;b&gt;\|\[x\](y) \_z\_ a_b | 1 |"), "{markdown}");
}

//! The manual's queries, against arithmetic and the reports.

use roctape_collector::format::tables::*;
use tempfile::TempDir;

use crate::fixture::{self, Recording};
use crate::{command, json, lines};

fn queries() -> Vec<&'static str> {
    let blocks = include_str!("../../docs/sql.md").split("```sql\n").skip(1);
    blocks.map(|block| block.split("```").next().unwrap()).collect()
}

/// Two steps of 1000 ns. Each has a GEMM and a collective, launched by calls of 10 ns, and then waits.
fn two_steps() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut file = Recording::new(&folder, 1);
    file.property(key::RANK, "0");
    file.symbol(1, "Cijk_Ailk_Bljk");
    file.symbol(2, "ncclDevKernel_Generic");
    file.operation(1, Domain::Hip, "hipLaunchKernel");
    file.operation(2, Domain::Hip, "hipDeviceSynchronize");
    let range = file.path_of(&["step"]);
    for start_ns in [0, 1000] {
        file.range(RangeKind::PushPop, &["step"], start_ns, 1000);
        file.push(Call { range, ..fixture::call(2, start_ns + 100, 800) });
    }
    let launches = [(1, 0, 20, 100), (2, 50, 130, 30), (1, 1000, 1050, 300), (2, 1050, 1400, 50)];
    for ((symbol, launch_ns, start_ns, duration_ns), id) in launches.into_iter().zip((1..).map(Some)) {
        file.push(Call { id, range, ..fixture::call(1, launch_ns, 10) });
        let kernel = fixture::kernel(symbol, start_ns, duration_ns);
        file.push(Kernel { call: id, launch_ns: Some(launch_ns), range, ..kernel });
    }
    file.finish();
    folder
}

#[test]
fn each_query_gives_the_hand_worked_rows() {
    let expected = [
        "Cijk_Ailk_Bljk,2,400,200,298 ncclDevKernel_Generic,2,80,40,49.8",
        "ncclDevKernel_Generic,hipLaunchKernel,340 ncclDevKernel_Generic,hipLaunchKernel,70 \
         Cijk_Ailk_Bljk,hipLaunchKernel,40 Cijk_Ailk_Bljk,hipLaunchKernel,10",
        "0,0,2,130 0,1000,2,350",
        "Cijk_Ailk_Bljk,1050,890 ncclDevKernel_Generic,1400,50 ncclDevKernel_Generic,130,10 Cijk_Ailk_Bljk,20,",
        "0,gemm,400 0,communication,80",
        "step,hipDeviceSynchronize,2,1600",
    ];
    let trace = two_steps();
    let answers: Vec<_> = queries().iter().map(|query| lines(&trace, query, "").join(" ")).collect();
    assert_eq!(
        answers.iter().map(|it| it.to_lowercase()).collect::<Vec<_>>(),
        expected.map(str::to_lowercase)
    );
}

fn assert_agrees_with_the_report(trace: &std::path::Path, flags: &str) {
    let totals = |printed: &serde_json::Value| {
        let mut rows = fixture::pick(printed, "name calls total_ns").as_array().unwrap().clone();
        rows.sort_by_key(|row| row.to_string());
        rows
    };
    let report = command::run(format!("report kernels --format json {flags}").trim(), trace);
    let reported = totals(&serde_json::from_slice(&report.stdout).unwrap());
    assert!(!reported.is_empty(), "{flags}");
    assert_eq!(totals(&json(trace, queries()[0], flags)), reported, "{flags}");
}

#[test]
fn totals_are_those_of_the_report_under_each_filter() {
    let folder = tempfile::tempdir().unwrap();
    assert!(command::run("demo -o", folder.path()).status.success());
    for flags in ["", "--since 300ms", "--range backward --gpu 0", "--name Cijk"] {
        assert_agrees_with_the_report(folder.path(), flags);
    }
}

#[test]
fn other_tools_files_are_queried_too() {
    for name in ["kineto.json", "rocprofv3.json"] {
        assert_agrees_with_the_report(
            format!("{}/tests/import/json/{name}", env!("CARGO_MANIFEST_DIR")).as_ref(),
            "",
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_totals_are_those_of_the_report() {
    for name in ["v3csv-markers", "rocpd-flydsl", "rpd-matmul", "kineto-vllm-graph"] {
        assert_agrees_with_the_report(&command::corpus(name), "");
    }
}

//! RPD files, written here with only the columns that each test needs.

use roctape_analyzer::model::Trace;
use roctape_collector::format::Row;
use roctape_collector::format::tables::Kernel;

use crate::sqlite_rocpd::database;
use crate::support::{corpus, figures, folder, json};

/// Two processes: the second numbers its rows from 2^32, and has a kernel that no call is linked to.
const TRACE: &str = r#"
    CREATE TABLE rocpd_string (id INTEGER PRIMARY KEY, string);
    INSERT INTO rocpd_string VALUES (1, ''), (2, 'UserMarker'), (3, 'aten::mm'), (4, 'hipLaunchKernel'),
        (5, 'hipGraphLaunch'), (6, 'hipMemcpy'), (7, 'KernelExecution'), (8, 'Task'), (9, 'CopyHostToDevice'),
        (10, 'gemm'), (11, 'hcc_activity_callback'), (12, 'FillBuffer'), (13, 'hipify_model'), (14, 'add'),
        (15, 'graphExec = 0x24 | stream = 0x70');
    CREATE TABLE rocpd_api (id INTEGER PRIMARY KEY, pid, tid, start, "end", apiName_id, args_id);
    INSERT INTO rocpd_api VALUES (1, 7, 7, 110, 120, 4, 1), (2, 7, 7, 130, 135, 5, 15), (3, 7, 7, 210, 250, 6, 1),
        (4, 7, 7, 100, 200, 2, 3), (5, 7, 8, 300, 390, 11, 1), (6, 7, 7, 90, 290, 13, 1), (7, 7, 7, 95, 95, 2, 3),
        (4294967297, 9, 9, 110, 111, 4, 1);
    CREATE TABLE rocpd_kernelapi (api_ptr_id INTEGER PRIMARY KEY, stream, gridX, workgroupX, kernelName_id);
    INSERT INTO rocpd_kernelapi VALUES (1, '0x0', 4, 64, 10);
    CREATE TABLE rocpd_copyapi (api_ptr_id INTEGER PRIMARY KEY, stream, size, width, height, kind);
    INSERT INTO rocpd_copyapi VALUES (3, '0x0', -2147483648, '', '', 1);
    CREATE TABLE rocpd_op (id INTEGER PRIMARY KEY, gpuId, queueId, start, "end", description_id, opType_id);
    INSERT INTO rocpd_op VALUES (1, 2, 0, 400, 450, 1, 7), (2, 2, 0, 450, 453, 14, 8), (3, 2, 0, 453, 457, 14, 8),
        (4, 2, 0, 500, 510, 1, 9), (5, 2, 0, 510, 515, 1, 9), (6, 2, 0, 520, 521, 1, 12),
        (4294967297, 3, 0, 400, 600, 10, 7);
    CREATE TABLE rocpd_api_ops (id INTEGER PRIMARY KEY, api_id, op_id);
    INSERT INTO rocpd_api_ops (api_id, op_id) VALUES (3, 5), (1, 1), (2, 2), (2, 3), (3, 4);
"#;

#[test]
fn kernels_graphs_copies_and_ranges_are_read_for_each_process() {
    let folder = folder(&[]);
    let path = database(folder.path(), "trace.rpd", TRACE);
    assert_eq!(figures("kernels", &path, "name calls total_ns"), ["gemm 2 250", "add 2 7"]);
    assert_eq!(figures("copies", &path, "name calls total_ns bytes"), ["host-to-device 2 15 2147483648"]);
    assert_eq!(
        figures("api", &path, "name total_ns"),
        ["hipMemcpy 40", "hipLaunchKernel 11", "hipGraphLaunch 5"]
    );
    assert_eq!(figures("ranges", &path, "name calls kernel_ns"), ["hipify_model 1 57", "aten::mm 1 57"]);
    let events = json("info", &path).rows.into_iter().map(|row| format!("{} {}", row["pid"], row["events"]));
    assert_eq!(Vec::from_iter(events), ["7 11", "9 2"]);

    let (trace, mut kernels) = (Trace::open(&[path]).unwrap(), Vec::new());
    let scan = trace.scan(Kernel::TABLE).all_columns().of_process(&trace.processes()[0]);
    scan.for_each(|batch| {
        kernels.extend(batch.rows::<Kernel>().map(|row| (row.grid_x, row.graph, row.stream)))
    })
    .unwrap();
    assert_eq!(kernels, [(Some(256), false, Some(0)), (None, true, Some(0x70)), (None, true, Some(0x70))]);
}

#[test]
fn schema_3_keeps_arguments_in_a_table_of_their_own() {
    let folder = folder(&[]);
    let unique = "CREATE TABLE rocpd_ustring (id INTEGER PRIMARY KEY, string); INSERT INTO rocpd_ustring VALUES (3, 'step')";
    let path = database(folder.path(), "trace.rpd", &format!("{TRACE}{unique}"));
    assert_eq!(figures("ranges", &path, "name"), ["hipify_model", "step"]);
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn corpus_calls_copies_and_ranges_are_those_of_the_files_own_views() {
    let mut content = Vec::new();
    let file = std::fs::File::open(corpus("rpd-raptor/mytrace.rpd.gz")).unwrap();
    std::io::copy(&mut flate2::read::GzDecoder::new(file), &mut content).unwrap();
    let folder = folder(&[("trace.rpd", &content)]);
    let theirs = rusqlite::Connection::open(folder.path().join("trace.rpd")).unwrap();
    for (report, rows, name) in [
        ("api", "api WHERE apiName LIKE 'hip%'", "apiName"),
        ("copies", "op WHERE opType LIKE 'Copy%'", "opType"),
        ("ranges", "api WHERE apiName IN ('UserMarker', 'run_to_completion')", "args"),
    ] {
        let sql = format!(
            "SELECT count(*) || ' ' || sum(end - start) FROM {rows} GROUP BY {name} ORDER BY sum(end - start) DESC"
        );
        let mut totals = theirs.prepare(&sql).unwrap();
        let totals: Vec<String> =
            totals.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        assert_eq!(figures(report, &corpus("rpd-raptor"), "calls total_ns"), totals, "{report}");
    }
}

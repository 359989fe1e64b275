//! rocpd databases, written here with only the columns that each test needs.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::json;

use crate::support::{corpus, figures, folder, json, refusal};

/// `_GUID` stands for the end of each table's name.
const PROCESS: &str = r#"
    CREATE TABLE rocpd_string_GUID (id INTEGER PRIMARY KEY, string);
    INSERT INTO rocpd_string_GUID VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'MARKER_CORE_RANGE_API'),
        (3, 'hipLaunchKernel'), (4, 'hipMemcpyAsync'), (5, 'roctxThreadRangeA'), (6, 'roctxProcessRangeA'),
        (7, 'MEMORY_COPY_HOST_TO_DEVICE'), (8, 'roctxGetThreadId');
    CREATE TABLE rocpd_info_node_GUID (id INTEGER PRIMARY KEY, hostname);
    INSERT INTO rocpd_info_node_GUID VALUES (9, 'node_GUID');
    CREATE TABLE rocpd_info_process_GUID (id INTEGER PRIMARY KEY, nid, pid, command, environment);
    INSERT INTO rocpd_info_process_GUID VALUES (1, 9, 412, './train --fast', '{"RANK":"3","TOKEN":"secret"}');
    CREATE TABLE rocpd_info_thread_GUID (id INTEGER PRIMARY KEY, pid, tid, name);
    INSERT INTO rocpd_info_thread_GUID VALUES (1, 1, 413, 'loader');
    CREATE TABLE rocpd_info_agent_GUID (id INTEGER PRIMARY KEY, type, type_index, name, product_name, extdata);
    INSERT INTO rocpd_info_agent_GUID VALUES (0, 'CPU', 0, 'Some CPU', 'Some CPU', '{}'),
        (4, 'GPU', 1, 'gfx90a', 'Some GPU', '{"cu_count":104}');
    CREATE TABLE rocpd_info_kernel_symbol_GUID (id INTEGER PRIMARY KEY, kernel_name, display_name);
    INSERT INTO rocpd_info_kernel_symbol_GUID VALUES (1, '_Z5scalePf.kd', 'scale'), (2, '_Z?', 'odd(half)');
    CREATE TABLE rocpd_event_GUID (id INTEGER PRIMARY KEY, category_id, stack_id, extdata);
    INSERT INTO rocpd_event_GUID VALUES (1, 2, 1, '{"message":"step"}'), (2, 1, 2, '{}'), (3, 1, 3, '{}'),
        (4, 2, 4, '{"message":"request"}'), (5, 1, 5, '{}'), (6, 2, 6, '{"message":"here"}'), (7, 2, 7, '{}'),
        (12, NULL, 2, '{}'), (13, NULL, 3, '{}'), (15, NULL, 5, '{}');
    CREATE TABLE rocpd_arg_GUID (id INTEGER PRIMARY KEY, event_id, name, value);
    INSERT INTO rocpd_arg_GUID (event_id, name, value) VALUES (2, 'sharedMemBytes', '0'), (2, 'stream', '0x7f00'),
        (3, 'dst', '0x1000'), (3, 'src', '0x2000'), (3, 'sizeBytes', '4096'), (3, 'kind', 'HostToDevice'),
        (3, 'stream', '0x7f00');
    CREATE TABLE rocpd_region_GUID (id INTEGER PRIMARY KEY, pid, tid, start, "end", name_id, event_id);
    INSERT INTO rocpd_region_GUID VALUES (1, 1, 1, 100, 200, 5, 1), (2, 1, 1, 110, 120, 3, 2),
        (3, 1, 1, 130, 160, 4, 3), (4, 1, 1, 150, 400, 6, 4), (5, 1, 1, 300, 305, 3, 5), (7, 1, 1, 310, 311, 8, 7);
    CREATE TABLE rocpd_track_GUID (id INTEGER PRIMARY KEY, pid, tid);
    INSERT INTO rocpd_track_GUID VALUES (1, 1, 1);
    CREATE TABLE rocpd_sample_GUID (id INTEGER PRIMARY KEY, track_id, timestamp, event_id);
    INSERT INTO rocpd_sample_GUID VALUES (6, 1, 170, 6);
    CREATE TABLE rocpd_kernel_dispatch_GUID
        (id INTEGER PRIMARY KEY, pid, tid, agent_id, kernel_id, dispatch_id, stream_id, start, "end", event_id);
    INSERT INTO rocpd_kernel_dispatch_GUID VALUES (1, 1, 1, 4, 1, 1, 1, 500, 570, 12), (2, 1, 1, 4, 2, 2, 0, 600, 609, 15);
    CREATE TABLE rocpd_memory_copy_GUID
        (id INTEGER PRIMARY KEY, pid, tid, start, "end", name_id, src_agent_id, dst_agent_id, size, event_id);
    INSERT INTO rocpd_memory_copy_GUID VALUES (1, 1, 1, 570, 590, 7, 0, 4, 4096, 13);
    CREATE TABLE rocpd_memory_allocate_GUID (id INTEGER PRIMARY KEY, pid, type, level, start, "end", size);
    INSERT INTO rocpd_memory_allocate_GUID VALUES (1, 1, 'ALLOC', 'REAL', 101, 102, 64), (2, 1, 'ALLOC', 'SCRATCH', 103, 104, 8);
    CREATE TABLE rocpd_info_pmc_GUID (id INTEGER PRIMARY KEY, name);
    INSERT INTO rocpd_info_pmc_GUID VALUES (1, 'SQ_WAVES'), (2, 'GRBM_COUNT');
    CREATE TABLE rocpd_pmc_event_GUID (id INTEGER PRIMARY KEY, event_id, pmc_id, value);
    INSERT INTO rocpd_pmc_event_GUID VALUES (1, 12, 1, 3.0), (2, 12, 2, 0.5), (3, 12, 1, 4.0), (4, 15, 1, 1.0);
"#;

pub fn process(guid: &str) -> String {
    PROCESS.replace("_GUID", guid)
}

pub fn database(folder: &Path, name: &str, sql: &str) -> PathBuf {
    let path = folder.join(name);
    Connection::open(&path).unwrap().execute_batch(&format!("PRAGMA synchronous = OFF; {sql}")).unwrap();
    path
}

#[test]
fn every_kind_of_event_is_read_and_linked() {
    let folder = folder(&[]);
    let path = database(folder.path(), "412_results.db", &process("_a"));
    assert_eq!(figures("kernels", &path, "name calls total_ns"), ["scale(float*) 1 70", "odd(half) 1 9"]);
    assert_eq!(figures("api", &path, "name calls total_ns"), ["hipMemcpyAsync 1 30", "hipLaunchKernel 2 15"]);
    assert_eq!(figures("copies", &path, "name total_ns bytes"), ["host-to-device 20 4096"]);
    assert_eq!(
        figures("ranges", &path, "name total_ns kernels kernel_ns"),
        ["request 250 1 9", "step 100 1 70"]
    );
    let info = json("info", &path);
    assert_eq!(info.warnings, [""; 0]);
    let facts = ["pid", "rank", "host", "complete", "events"].map(|key| info.rows[0][key].clone());
    // 3 calls, 2 ranges, a mark, 2 kernels, a copy, an allocation, scratch and 3 counters.
    assert_eq!(facts, [json!(412), json!(3), json!("node_a"), json!(true), json!(14)]);
}

#[test]
fn arguments_become_columns_and_counters_are_summed() {
    use roctape_collector::format::Row;
    use roctape_collector::format::tables::{Call, Counter, Direction, Kernel};

    fn rows<R: Row>(trace: &roctape_analyzer::model::Trace) -> Vec<R> {
        let mut rows = Vec::new();
        trace.scan(R::TABLE).all_columns().for_each(|batch| rows.extend(batch.rows::<R>())).unwrap();
        rows
    }
    let folder = folder(&[]);
    let trace =
        roctape_analyzer::model::Trace::open(&[database(folder.path(), "a.db", &process(""))]).unwrap();
    let copy = rows::<Call>(&trace)[1];
    assert_eq!(
        (copy.address, copy.source_address, copy.bytes, copy.direction, copy.stream, copy.thread),
        (Some(0x1000), Some(0x2000), Some(4096), Some(Direction::HostToDevice), Some(0x7f00), Some(413))
    );
    let kernels = rows::<Kernel>(&trace);
    assert_eq!(Vec::from_iter(kernels.iter().map(|kernel| kernel.stream)), [Some(0x7f00), Some(0)]);
    let counters =
        rows::<Counter>(&trace).into_iter().map(|counter| (counter.kernel.unwrap(), counter.value));
    assert_eq!(Vec::from_iter(counters), [(1, 0.5), (1, 7.0), (2, 1.0)]);
    let process = &trace.processes()[0];
    assert_eq!(process.device_label(kernels[0].device), "GPU 1");
    assert_eq!(process.devices[&4].row.compute_units, Some(104));
    assert_eq!(process.thread_name(413), Some("loader"));
    assert!(!process.properties.values().any(|value| value.contains("secret")));
}

#[test]
fn a_merged_database_keeps_processes_with_one_pid_apart() {
    let folder = folder(&[]);
    let path =
        database(folder.path(), "merged.db", &(process("_a") + &process("_b").replace("570, 12", "501, 12")));
    let hosts = json("info", &path).rows.into_iter().map(|row| row["host"].clone());
    assert_eq!(Vec::from_iter(hosts), ["node_a", "node_b"]);
    assert_eq!(figures("ranges", &path, "name kernels kernel_ns"), ["request 2 18", "step 2 71"]);
}

#[test]
fn schema_4_keeps_times_and_places_in_other_tables() {
    let later = "DROP TABLE rocpd_kernel_dispatch; ALTER TABLE rocpd_track ADD agent_id DEFAULT 4;
        CREATE TABLE rocpd_timestamp (id INTEGER PRIMARY KEY, value); INSERT INTO rocpd_timestamp VALUES (1, 500), (2, 533);
        CREATE TABLE rocpd_kernel_dispatch (id INTEGER PRIMARY KEY, track_id, kernel_id, start_id, end_id, event_id);
        INSERT INTO rocpd_kernel_dispatch VALUES (1, 1, 1, 1, 2, 12);";
    let folder = folder(&[]);
    let path = database(folder.path(), "later.db", &(process("") + later));
    assert_eq!(figures("ranges", &path, "name kernel_ns"), ["request 0", "step 33"]);
    let unknown =
        database(folder.path(), "unknown.db", &(process("") + later + "DROP TABLE rocpd_timestamp"));
    assert!(refusal("info", &unknown).contains("does not know this revision of rocpd"));
}

#[test]
#[ignore = "needs the corpus of other tools' traces"]
fn corpus_kernels_are_those_of_the_files_own_view() {
    for (set, file) in [("rocpd-flydsl", "146104_results.db"), ("rocpd-llama-r9700", "32432_results.db")] {
        let folder = folder(&[(file, &std::fs::read(corpus(set).join(file)).unwrap())]);
        let theirs = Connection::open(folder.path().join(file)).unwrap();
        let sql = "SELECT printf('%s %d %d', name, count(*), sum(duration)) FROM kernels
                   GROUP BY name ORDER BY sum(duration) DESC";
        let mut theirs = theirs.prepare(sql).unwrap();
        let theirs: Vec<String> =
            theirs.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        assert_eq!(figures("kernels", &corpus(set), "name calls total_ns"), theirs);
    }
}

//! `--to csv`, against rows that follow rocprofiler-sdk's `generateCSV.cpp`.

use std::fs;
use std::path::Path;

use roctape_collector::format::tables::*;
use tempfile::tempdir;

use crate::command::json;
use crate::fixture::{GPU_0, GPU_1, Recording, call, copy, kernel};
use crate::support::{demo, export};

const AWKWARD_NAMES: [&str; 12] = [
    "say \"hi\"",
    "\"",
    "a\",\"b",
    "a\",1,2,3,4,5\n1,2,3,4,5,6,7\n",
    "two\r\nlines\n",
    "=1+1",
    " @sum",
    "-x",
    "\ttab",
    "'=guarded already",
    "'plain",
    "前向; 🚀",
];

/// A file's lines after its header.
fn lines(folder: &Path, name: &str) -> Vec<String> {
    let text = fs::read_to_string(folder.join(format!("{name}.csv"))).unwrap();
    text.lines().skip(1).map(Into::into).collect()
}

/// As a standard reader sees it, which also checks that every row is as wide as the header.
fn column(folder: &Path, name: &str, head: &str) -> Vec<String> {
    let mut reader = ::csv::Reader::from_path(folder.join(format!("{name}.csv"))).unwrap();
    let position = reader.headers().unwrap().iter().position(|known| known == head).expect(head);
    reader.records().map(|row| row.unwrap()[position].into()).collect()
}

#[test]
fn each_kind_of_event_has_rocprofv3s_row() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 42);
    let name = recording.text("_Z5scaleIfEvPT_i.kd");
    let (sgprs, vgprs, agprs) = (Some(16), Some(8), Some(0));
    recording.push(Symbol { id: 9, name, sgprs, vgprs, agprs, lds_bytes: Some(513), ..Symbol::default() });
    recording.operation(1, Domain::Hip, "hipLaunchKernel");
    recording.operation(2, Domain::HsaAmd, "hsa_amd_memory_lock");
    recording.push(Call { id: Some(5), stream: Some(0x9000), ..call(1, 100, 20) });
    recording.push(Call { id: Some(6), stream: Some(0x1000), ..call(2, 130, 1) });
    recording.push(Kernel {
        id: Some(3),
        thread: Some(7),
        call: Some(5),
        stream: Some(0x1000),
        queue: Some(4),
        device: GPU_1,
        grid_x: Some(1024),
        grid_y: Some(2),
        grid_z: Some(3),
        workgroup_x: Some(64),
        workgroup_y: Some(1),
        workgroup_z: Some(1),
        lds_bytes: Some(4096),
        scratch_bytes: Some(12),
        ..kernel(9, 200, 50)
    });
    recording.push(Transfer { stream: Some(0), ..copy(Direction::DeviceToHost, 300, -10, Some(8)) });
    let (action, address) = (Some(MemoryAction::Allocate), Some(0x7f00));
    let allocation = Allocation { start_ns: 10, duration_ns: 2, action, address, ..Allocation::default() };
    recording.push(Allocation { start_ns: 20, action: Some(MemoryAction::Free), ..allocation });
    recording.push(Allocation { device: GPU_0, bytes: Some(64), call: Some(2), ..allocation });
    let (queue, bytes, flags) = (Some(1), Some(256), Some(0));
    recording.push(Scratch {
        start_ns: 30,
        action,
        device: GPU_0,
        queue,
        bytes,
        flags,
        ..Scratch::default()
    });
    recording.range(RangeKind::PushPop, &["step", "inner"], 95, 30);
    let name = recording.text("tick");
    recording.push(Mark { time_ns: 90, thread: Some(7), name, range: None });

    let exported = export("csv", &recording.finish());
    let rows = |name| lines(&exported.path, &format!("42_{name}_trace"));
    assert_eq!(
        rows("kernel"),
        [
            r#""KERNEL_DISPATCH","Agent 2",4,2,7,3,9,"void scale<float>(float*, int)",5,200,250,1024,12,8,0,16,64,1,1,1024,2,3"#
        ]
    );
    assert_eq!(rows("hip_api"), [r#""HIP_RUNTIME_API_EXT","hipLaunchKernel",42,7,5,100,120"#]);
    assert_eq!(rows("hsa_api"), [r#""HSA_AMD_EXT_API","hsa_amd_memory_lock",42,7,6,130,131"#]);
    assert_eq!(
        rows("memory_copy"),
        [r#""MEMORY_COPY","MEMORY_COPY_DEVICE_TO_HOST",0,"Agent 1","Agent 0",0,300,290"#]
    );
    assert_eq!(
        rows("memory_allocation"),
        [
            r#""MEMORY_ALLOCATION","MEMORY_ALLOCATION_ALLOCATE","Agent 1",64,"0x0000000000007f00",2,10,12"#,
            r#""MEMORY_ALLOCATION","MEMORY_ALLOCATION_FREE","",0,"0x0000000000007f00",0,20,22"#
        ]
    );
    assert_eq!(
        rows("scratch_memory"),
        [r#""SCRATCH_MEMORY","SCRATCH_MEMORY_ALLOC","Agent 1",1,,0,30,30,256"#]
    );
    assert_eq!(
        rows("marker_api"),
        [r#""MARKER_CORE_RANGE_API","tick",42,7,7,90,90"#, r#""MARKER_CORE_RANGE_API","inner",42,,8,95,125"#]
    );
    assert_eq!(column(&exported.path, "42_agent_info", "Gfx_Target_Version"), ["", "90010", "90010"]);
}

#[test]
fn statistics_have_rocprofv3s_number_formats() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    [(1, "a"), (2, "b"), (3, "c"), (4, "a.kd")].into_iter().for_each(|(id, name)| recording.symbol(id, name));
    recording
        .push_all([(1, 100), (4, 200), (1, 600), (2, 999_090), (3, 10)].map(|(id, ns)| kernel(id, 0, ns)));
    recording.push(copy(Direction::HostToDevice, 0, 3_000_000, None));
    let exported = export("csv", &recording.finish());
    assert_eq!(
        lines(&exported.path, "1_kernel_stats"),
        [
            r#""b",1,999090,999090.000000,99.91,999090,999090,0.00000000e+00"#,
            // The deviations are -200, -100 and 300, so the variance is 70,000.
            r#""a",3,900,300.000000,0.0900,100,600,264.575131"#,
            r#""c",1,10,10.000000,1.000e-03,10,10,0.00000000e+00"#,
        ]
    );
    let domains = |head| column(&exported.path, "1_domain_stats", head);
    assert_eq!(domains("Name"), ["MEMORY_COPY", "KERNEL_DISPATCH"]);
    assert_eq!(domains("Calls"), ["1", "5"]);
    assert_eq!(domains("Percentage"), ["75.00", "25.00"]);
    assert!(!exported.path.join("1_hip_api_trace.csv").exists());
}

#[test]
fn counters_and_samples_carry_their_kernels_columns() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    recording.symbol(9, "gemm");
    let (grid_x, grid_y, workgroup_x) = (Some(128), Some(4), Some(64));
    recording.push(Kernel {
        id: Some(2),
        call: Some(11),
        queue: Some(3),
        grid_x,
        grid_y,
        workgroup_x,
        ..kernel(9, 100, 5)
    });
    recording.push(UntimedKernel {
        id: Some(1),
        symbol: 9,
        device: GPU_0,
        grid: Some(7),
        workgroup: Some(7),
    });
    let counter =
        Counter { symbol: 9, device: GPU_0, name: recording.text("SQ_WAVES"), ..Counter::default() };
    recording.push(Counter {
        kernel: Some(2),
        kernel_start_ns: Some(100),
        kernel_duration_ns: Some(5),
        value: 8.0,
        ..counter
    });
    recording.push(Counter { kernel: Some(1), value: 0.25, ..counter });
    let sample = PcSample { time_ns: 102, kernel: Some(2), exec_mask: u64::MAX, ..PcSample::default() };
    recording.push(PcSample { offset: Some(64), ..sample });
    let [instruction, source, instruction_type, stall_reason] =
        ["s_nop 0", "a.cpp:3", "NO_INST", "WAITCNT"].map(|text| recording.text(text));
    recording.push(PcSample {
        instruction,
        source,
        instruction_type,
        stall_reason,
        issued: Some(0),
        waves: Some(4),
        ..sample
    });

    let exported = export("csv", &recording.finish());
    assert_eq!(
        lines(&exported.path, "1_counter_collection"),
        [
            r#"0,1,"Agent 1",,1,,7,9,"gemm",7,,,,,,"SQ_WAVES",2.50000000e-01,,"#,
            r#"11,2,"Agent 1",3,1,,512,9,"gemm",64,,,,,,"SQ_WAVES",8.000000,100,105"#
        ]
    );
    assert_eq!(column(&exported.path, "1_counter_collection", "End_Timestamp"), ["", "105"]);
    assert_eq!(
        lines(&exported.path, "1_pc_sampling_host_trap"),
        [
            r#"102,18446744073709551615,2,"","Unrecognized code object id, physical virtual address of PC:64",11"#
        ]
    );
    let stochastic = |head| column(&exported.path, "1_pc_sampling_stochastic", head);
    assert_eq!(stochastic("Instruction_Comment"), ["a.cpp:3"]);
    assert_eq!(stochastic("Instruction_Type"), ["ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_NO_INST"]);
    assert_eq!(stochastic("Stall_Reason"), ["ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_WAITCNT"]);
    assert_eq!(stochastic("Wave_Count"), ["4"]);
}

#[test]
fn a_window_keeps_what_starts_in_it_in_order_and_marks_the_ranges_that_it_cuts() {
    let folder = tempdir().unwrap();
    let mut recording = Recording::new(&folder, 1);
    for start_ns in [1190, 1090, 1200, 1100] {
        recording.push(kernel(1, start_ns, 50));
        recording.end_segments();
    }
    for (name, start_ns, duration_ns) in
        [("late", 1150, 90), ("all", 1000, 500), ("inside", 1120, 10), ("early", 1050, 60)]
    {
        recording.range(RangeKind::PushPop, &[name], start_ns, duration_ns);
    }
    let exported = export("csv --since 100ns --until 200ns", &recording.finish());
    assert_eq!(column(&exported.path, "1_kernel_trace", "End_Timestamp"), ["1150", "1240"]);
    assert_eq!(
        lines(&exported.path, "1_marker_api_trace"),
        [
            r#""MARKER_CORE_RANGE_API_CUT_BOTH","all",1,,2,1100,1200"#,
            r#""MARKER_CORE_RANGE_API_CUT_START","early",1,,3,1100,1110"#,
            r#""MARKER_CORE_RANGE_API","inside",1,,4,1120,1130"#,
            r#""MARKER_CORE_RANGE_API_CUT_END","late",1,,5,1150,1200"#,
        ]
    );
    assert_eq!(column(&exported.path, "1_marker_api_stats", "TotalDurationNs"), ["100", "50", "10", "10"]);
}

#[test]
fn processes_with_one_id_get_files_of_their_own() {
    let folder = tempdir().unwrap();
    for (host, duration_ns) in [("a", 5), ("b", 6)] {
        fs::create_dir(folder.path().join(host)).unwrap();
        let mut recording = Recording::new(folder.path().join(host), 1);
        recording.property(key::HOST, host);
        recording.push(kernel(1, 0, duration_ns));
        recording.finish();
    }
    let exported = export("csv", folder.path());
    assert_eq!(column(&exported.path, "1_kernel_trace", "End_Timestamp"), ["5"]);
    assert_eq!(column(&exported.path, "1-2_kernel_trace", "End_Timestamp"), ["6"]);
}

fn with_awkward_names(folder: &Path) -> std::path::PathBuf {
    let mut recording = Recording::new(folder, 1);
    for (id, name) in (1..).zip(AWKWARD_NAMES) {
        recording.symbol(id, name);
        recording.push(kernel(id, 100 * id, id as i64));
        recording.range(RangeKind::PushPop, &[name], 100 * id, id as i64);
    }
    recording.finish()
}

#[test]
fn names_stay_whole_and_stay_text() {
    let folder = tempdir().unwrap();
    let exported = export("csv", &with_awkward_names(folder.path()));
    let mut expected = AWKWARD_NAMES.map(String::from);
    expected[5..10].iter_mut().for_each(|formula| formula.insert(0, '\''));
    assert_eq!(column(&exported.path, "1_kernel_trace", "Kernel_Name"), expected);
    assert_eq!(column(&exported.path, "1_marker_api_trace", "Function"), expected);
    expected.reverse();
    assert_eq!(column(&exported.path, "1_kernel_stats", "Name"), expected);
}

/// `more` are the fields that the files can carry beside the statistics.
#[track_caller]
fn assert_same_report(kind: &str, more: &str, original: &Path, window: &str, exported: &Path) {
    let fields = format!("name calls total_ns mean_ns min_ns max_ns stddev_ns {more}");
    let rows = |window, trace| -> Vec<Vec<_>> {
        let rows = json(&format!("report {kind}{window}"), trace).rows;
        rows.iter()
            .map(|row| fields.split_whitespace().map(|field| row.get(field).unwrap().clone()).collect())
            .collect()
    };
    assert!(!rows(window, original).is_empty());
    assert_eq!(rows("", exported), rows(window, original), "report {kind}");
}

#[test]
fn importing_gives_the_same_reports() {
    let trace = demo();
    let exported = export("csv", trace.path());
    for (kind, more) in
        [("kernels", "percent"), ("api", "domain"), ("copies", ""), ("ranges", "kernels kernel_ns")]
    {
        assert_same_report(kind, more, trace.path(), "", &exported.path);
    }
}

#[test]
fn importing_gives_back_names_and_cuts() {
    let folder = tempdir().unwrap();
    let trace = with_awkward_names(folder.path());
    // The window cuts the last range.
    let exported = export("csv --until 1105ns", &trace);
    assert_same_report("kernels", "", &trace, " --until 1105ns", &exported.path);
    assert_same_report("ranges", "cut", &trace, " --until 1105ns", &exported.path);
}

#[test]
fn rocprofv3s_own_rows_come_back_as_they_were() {
    let folder = tempdir().unwrap();
    let header = "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,Correlation_Id,\
                  Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,\
                  Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z";
    let rows = [
        r#""KERNEL_DISPATCH","Agent 4",2,7,50,1,1,"f(int, int)",1,1001,1013,512,0,8,0,16,64,1,1,128,1,1"#,
        r#""KERNEL_DISPATCH","Agent 4",1,3,50,2,1,"f(int, int)",2,1027,1039,512,0,8,0,16,64,1,1,256,1,1"#,
    ];
    fs::write(folder.path().join("50_kernel_trace.csv"), format!("{header}\n{}\n", rows.join("\n"))).unwrap();
    assert_eq!(lines(&export("csv", folder.path()).path, "50_kernel_trace"), rows);
}

//! Each tool's CSV tables, in small files with known answers.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{folder, gzip, json, refusal, run};

/// rocprofv3's header, from headings with spaces between them.
pub fn header(headings: &str) -> String {
    let quoted: Vec<_> = headings.split_whitespace().map(|heading| format!("\"{heading}\"")).collect();
    quoted.join(",") + "\n"
}

/// A kernel trace of thread 70, from each kernel's name, correlation id, start and end.
pub fn kernel_trace(kernels: &[(&str, u64, u64, u64)]) -> String {
    let mut text = header(
        "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id \
         Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count \
         Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z",
    );
    for (id, (name, call, start, end)) in (1..).zip(kernels) {
        text += &format!(
            "\"KERNEL_DISPATCH\",\"Agent 2\",1,0,70,{id},9,\"{name}\",{call},{start},{end},0,0,8,0,16,64,1,1,1024,2,16\n"
        );
    }
    text
}

/// Calls of process 70, from each one's domain, name, thread, correlation id, start and end.
pub fn api_trace(calls: &[(&str, &str, u64, u64, u64, u64)]) -> String {
    let rows = calls.iter().map(|(domain, name, thread, id, start, end)| {
        format!("\"{domain}\",\"{name}\",70,{thread},{id},{start},{end}\n")
    });
    header("Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp")
        + &rows.collect::<String>()
}

/// Counters of process 70, from each row's dispatch, kernel, counter, value, start and end.
pub fn counter_collection(rows: &[(u64, &str, &str, &str, u64, u64)]) -> String {
    let rows = rows.iter().map(|(id, kernel, counter, value, start, end)| {
        format!("{id},{id},\"Agent 2\",1,70,70,2048,9,\"{kernel}\",64,0,0,8,0,16,\"{counter}\",{value},{start},{end}\n")
    });
    header(
        "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size Kernel_Id Kernel_Name \
         Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count SGPR_Count Counter_Name \
         Counter_Value Start_Timestamp End_Timestamp",
    ) + &rows.collect::<String>()
}

pub fn texts(files: &[(&str, &str)]) -> tempfile::TempDir {
    folder(&files.iter().map(|(name, text)| (*name, text.as_bytes())).collect::<Vec<_>>())
}

/// Some fields of every row of a report.
pub fn fields(words: &str, trace: &Path, keys: &str) -> Value {
    let pick = |row: &Value| keys.split(' ').map(|key| row.get(key).expect(key).clone()).collect::<Value>();
    json(words, trace).rows.iter().map(pick).collect()
}

pub fn totals(kind: &str, trace: &Path) -> Value {
    fields(&format!("report {kind}"), trace, "name calls total_ns")
}

fn gpus(trace: &Path) -> Vec<Value> {
    let rows = json("report", trace).rows;
    rows.iter().filter(|row| row["section"] == "gpus").map(|row| row["name"].clone()).collect()
}

const AGENTS: &str = "\"Node_Id\",\"Logical_Node_Id\",\"Agent_Type\",\"Cu_Count\",\"Name\",\"Product_Name\"\n\
                      0,0,\"CPU\",8,\"Epyc\",\"Epyc\"\n2,1,\"GPU\",104,\"gfx90a\",\"First\"\n\
                      5,2,\"GPU\",304,\"gfx942\",\"Second\"\n";

#[test]
fn the_files_of_a_run_are_one_process_with_kernels_tied_to_their_ranges() {
    let copies = header(
        "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id Start_Timestamp End_Timestamp",
    ) + "\"MEMORY_COPY\",\"MEMORY_COPY_HOST_TO_DEVICE\",0,\"Agent 0\",\"Agent 2\",6,1610,1650\n";
    let allocations = header(
        "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp",
    ) + "\"MEMORY_ALLOCATION\",\"MEMORY_ALLOCATION_ALLOCATE\",\"Agent 2\",64,\"0x00007f0000001000\",6,1601,1602\n\
           \"MEMORY_ALLOCATION\",\"MEMORY_ALLOCATION_FREE\",\"\",0,\"0x00007f0000001000\",6,1660,1661\n";
    let scratch =
        header("Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags Start_Timestamp End_Timestamp")
            + "\"SCRATCH_MEMORY\",\"SCRATCH_MEMORY_ALLOC\",\"Agent 2\",1,71,0,1150,1160\n";
    let calls = api_trace(&[
        ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 70, 3, 1100, 1110),
        ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 70, 4, 1300, 1320),
        ("HIP_RUNTIME_API_EXT", "hipMemcpy", 70, 6, 1600, 1700),
    ]);
    let markers = api_trace(&[
        ("MARKER_CORE_RANGE_API", "inner", 70, 2, 1050, 1200),
        ("MARKER_CORE_RANGE_API", "a moment", 70, 5, 1400, 1400),
        ("MARKER_CORE_RANGE_API", "outer", 70, 1, 1000, 1500),
    ]);
    let run = texts(&[
        ("r_kernel_trace.csv", &kernel_trace(&[("add(int, int)", 3, 1210, 1240), ("mul", 4, 1510, 1580)])),
        ("r_hip_api_trace.csv", &calls),
        ("r_rccl_api_trace.csv", &api_trace(&[("RCCL_API", "ncclAllReduce", 71, 9, 1000, 1007)])),
        ("r_marker_api_trace.csv", &markers),
        ("r_memory_copy_trace.csv", &copies),
        ("r_memory_allocation_trace.csv", &allocations),
        ("r_scratch_memory_trace.csv", &scratch),
        ("r_agent_info.csv", AGENTS),
        ("r_kernel_stats.csv", "\"Name\",\"Calls\",\"TotalDurationNs\"\n\"mul\",1,70\n"),
    ]);
    let run = run.path();
    assert_eq!(totals("kernels", run), json!([["mul", 1, 70], ["add(int, int)", 1, 30]]));
    assert_eq!(totals("copies", run), json!([["host-to-device", 1, 40]]));
    assert_eq!(
        totals("api", run),
        json!([["hipMemcpy", 1, 100], ["hipLaunchKernel", 2, 30], ["ncclAllReduce", 1, 7]])
    );
    let ranges = fields("report ranges", run, "name total_ns kernels kernel_ns");
    assert_eq!(ranges, json!([["outer", 500, 2, 100], ["inner", 150, 1, 30]]));
    let info = fields("info", run, "pid complete events marks allocations scratch span_ns");
    assert_eq!(info, json!([[70, true, 13, 1, 2, 1, 700]]));
    assert_eq!(json("report kernels", run).warnings, [""; 0]);
    assert!(refusal("report", &run.join("r_kernel_stats.csv")).contains("summary"));
}

#[test]
fn a_file_named_alone_takes_its_devices_from_beside_it_however_they_are_numbered() {
    for (agent, gpu) in
        [("\"Agent 2\"", "GPU 1: Second"), ("2", "GPU 0: First"), ("\"GPU 1\"", "GPU 1: Second")]
    {
        let kernels = kernel_trace(&[("k", 1, 10, 20)]).replace("\"Agent 2\"", agent);
        let run = texts(&[("7_kernel_trace.csv", &kernels), ("7_agent_info.csv", AGENTS)]);
        assert_eq!(gpus(&run.path().join("7_kernel_trace.csv")), [gpu]);
    }
}

#[test]
fn what_an_earlier_run_left_in_the_folder_is_not_linked() {
    let hours = 7_200_000_000_000;
    let run = texts(&[
        ("r_kernel_trace.csv", &kernel_trace(&[("k", 1, hours + 10, hours + 20)])),
        ("r_marker_api_trace.csv", &api_trace(&[("MARKER_CORE_API", "old", 70, 1, 100, 200)])),
    ]);
    assert_eq!(fields("report ranges", run.path(), "name kernel_ns"), json!([["old", 0]]));
    assert!(json("report kernels", run.path()).warns("r_kernel_trace.csv seems to be from another run"));
}

#[test]
fn the_guid_of_a_converted_database_tells_processes_of_one_pid_apart() {
    let kernels = header(
        "Guid Kind Agent_Id Thread_Id Kernel_Name Correlation_Id Start_Timestamp End_Timestamp",
    ) + "\"a\",\"KERNEL_DISPATCH\",\"Agent 2\",7,\"k\",1,110,113\n\"b\",\"KERNEL_DISPATCH\",\"Agent 2\",7,\"k\",1,110,150\n";
    let regions = header(
        "Guid Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp",
    ) + "\"a\",\"MARKER_CORE_RANGE_API\",\"of a\",7,7,1,100,109\n\"b\",\"MARKER_CORE_RANGE_API\",\"of b\",7,7,1,100,105\n\
           \"b\",\"OMPT\",\"omp_task\",7,7,2,100,105\n";
    let run = texts(&[("out_kernel_trace.csv", &kernels), ("out_regions_trace.csv", &regions)]);
    assert_eq!(fields("report ranges", run.path(), "name kernel_ns"), json!([["of a", 3], ["of b", 40]]));
    assert!(json("info", run.path()).warns("OMPT"));
}

#[test]
fn a_dispatch_counts_once_however_many_rows_and_files_have_it() {
    let counters = counter_collection(&[
        (1, "k", "WAVES", "16.000000", 100, 130),
        (1, "k", "HIT", "5.00000000e-01", 100, 130),
        (2, "k", "WAVES", "48.000000", 200, 250),
        (2, "k", "HIT", "2.50000000e-01", 200, 250),
    ]);
    let kernels = kernel_trace(&[("k", 1, 100, 130), ("k", 2, 200, 250), ("uncounted", 3, 300, 301)]);
    let run = texts(&[("r_counter_collection.csv", &counters), ("r_kernel_trace.csv", &kernels)]);
    std::fs::write(run.path().join("r_kernel_trace.csv.gz"), gzip(kernels.as_bytes())).unwrap();
    assert_eq!(totals("kernels", run.path()), json!([["k", 2, 80], ["uncounted", 1, 1]]));
    assert_eq!(totals("kernels", &run.path().join("r_counter_collection.csv")), json!([["k", 2, 80]]));
    let keys = "kernel counter dispatches total mean min max";
    let expected =
        json!([["k", "HIT", 2, 0.75, 0.375, 0.25, 0.5], ["k", "WAVES", 2, 64.0, 32.0, 16.0, 48.0]]);
    assert_eq!(fields("report counters", run.path(), keys), expected);
    assert_eq!(fields("report counters --since 50ns", run.path(), "total"), json!([[0.25], [48.0]]));
}

#[test]
fn counter_passes_are_said_to_repeat_one_program() {
    let pass = counter_collection(&[(1, "k", "WAVES", "16.000000", 100, 130)]);
    let passes = texts(&[
        ("pmc_1/host/70_counter_collection.csv", &pass),
        ("pmc_2/host/71_counter_collection.csv", &pass),
    ]);
    assert!(
        json("report kernels", passes.path()).warns("2 counter passes, which are repeats of one program")
    );
    assert_eq!(json("report kernels", &passes.path().join("pmc_1")).warnings, [""; 0]);
}

#[test]
fn samples_get_their_kernel_from_the_dispatch() {
    let samples = header(
        "Sample_Timestamp Exec_Mask Dispatch_Id Instruction Instruction_Comment Correlation_Id",
    ) + "101,18446744073709551615,1,\"v_add v0, v1\",\"/src/a.hip:7\",1\n102,1,1,\"v_add v0, v1\",\"/src/a.hip:7\",1\n\
           201,1,2,\"s_endpgm\",\"\",2\n301,1,9,\"\",\"Unrecognized code object id, physical virtual address of PC:4\",9\n";
    let kernels = kernel_trace(&[("add", 1, 100, 130), ("mul", 2, 200, 250)]);
    let run = texts(&[("r_pc_sampling_host_trap.csv", &samples), ("r_kernel_trace.csv", &kernels)]);
    assert_eq!(
        fields("report pc", run.path(), "kernel offset instruction source samples percent"),
        json!([
            ["add", null, "v_add v0, v1", "/src/a.hip:7", 2, 50.0],
            [null, null, null, null, 1, 25.0],
            ["mul", null, "s_endpgm", null, 1, 25.0]
        ])
    );
    assert!(json("report pc", run.path()).warns("the kernel of 1 sample is unknown"));
}

#[test]
fn rocprof_dispatches_without_times_count_but_have_unknown_times() {
    let text = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,grd,wgr,lds,scr,vgpr,sgpr,fbar,sig,obj,Waves,\
                DispatchNs,BeginNs,EndNs,CompleteNs\n\
                0,\"a(int, int) [clone .kd]\",0,0,0,7,7,64,64,0,0,8,8,0,0x0,0x7f00,4,90,100,140,150\n\
                1,\"a(int, int) [clone .kd]\",0,0,1,7,7,64,64,0,0,8,8,0,0x0,0x7f00,6,0,0,0,0\n\
                2,\"b.kd\",0,0,2,7,7,64,64,0,0,8,8,0,0x0,0x7f00,1,0,0,0,0\n";
    let saved = texts(&[("results.csv", text)]);
    let kernels = fields("report kernels", saved.path(), "name calls total_ns mean_ns percent");
    assert_eq!(kernels, json!([["a(int, int)", 2, 40, 40.0, 100.0], ["b", 1, null, null, null]]));
    assert!(json("report kernels", saved.path()).warns("2 kernels were recorded without times"));
    assert_eq!(
        fields("report counters", saved.path(), "counter total"),
        json!([["Waves", 10.0], ["Waves", 1.0]])
    );

    let untimed =
        texts(&[("results.csv", "Index,KernelName,gpu-id,pid,grd,Waves\n0,\"only.kd\",0,7,64,4\n")]);
    let overview = String::from_utf8(run("report", untimed.path()).stdout).unwrap();
    assert!(overview.contains("only") && !overview.contains("no events"), "{overview}");
}

#[test]
fn rocprofv2_kernels_calls_and_copies_are_one_run() {
    let results = "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,Wave_Size,Kernel_Name,Start_Timestamp,\
                   End_Timestamp,Correlation_ID,SQ_WAVES\n\n0,2,1,7,7,256,64,64,\"k(int, int) (.kd)\",120,150,1,4.000000\n";
    let calls = "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n\nHIP_API_DOMAIN,\"hipLaunchKernel\",100,110,1\n";
    let operations = "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n\
                      HIP_OPS_DOMAIN,\"KernelExecution\",\"k(int, int)\",120,150,1\nHIP_OPS_DOMAIN,\"CopyDeviceToHost\",,160,165,2\n";
    let run = texts(&[
        ("results_7.csv", results),
        ("hip_api_trace_7.csv", calls),
        ("hcc_ops_trace_7.csv", operations),
    ]);
    for trace in [run.path(), &run.path().join("hcc_ops_trace_7.csv")] {
        assert_eq!(totals("kernels", trace), json!([["k(int, int)", 1, 30]]));
        assert_eq!(totals("copies", trace), json!([["device-to-host", 1, 5]]));
    }
    assert_eq!(fields("info", run.path(), "pid calls"), json!([[7, 1]]));
    assert_eq!(json("report kernels", run.path()).warnings, [""; 0]);
}

#[test]
fn a_rocprof_compute_workload_counts_once_wide_or_long() {
    let wide = "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,wave_size,obj,A[0],wave_size_1,obj_1,B,Start_Timestamp,End_Timestamp\n\
                0,k.kd,2,64,64,0x7f00,3,64,0x7f00,5,100.0,130.0\n";
    let long = "GPU_ID,Dispatch_ID,Grid_Size,Kernel_Name,Start_Timestamp,End_Timestamp,Kernel_ID,Counter_Name,Counter_Value\n\
                2,1,64,k,100,130,9,A[0],3.0\n2,1,64,k,900,999,9,B,5.0\n";
    let pass =
        "Dispatch_ID,Kernel_Name,GPU_ID,pid,Grid_Size,Start_Timestamp,End_Timestamp\n0,k.kd,2,7,64,500,501\n";
    let system =
        "workload_name,command,hostname,gpu_model,gpu_arch,cu_per_gpu\nw,./app -n 3,node,MI200,gfx90a,104\n";
    for table in [wide, long] {
        let files = [
            ("pmc_perf.csv", table),
            ("timestamps.csv", pass),
            ("SQ_LEVEL_WAVES.csv", pass),
            ("sysinfo.csv", system),
        ];
        let workload = texts(&files);
        assert_eq!(totals("kernels", workload.path()), json!([["k", 1, 30]]));
        assert_eq!(
            fields("report counters", workload.path(), "counter total"),
            json!([["A[0]", 3.0], ["B", 5.0]])
        );
        assert_eq!(gpus(&workload.path().join("pmc_perf.csv")), ["device 2: MI200"]);
    }
}

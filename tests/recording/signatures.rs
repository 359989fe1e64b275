//! The recorder's table of HIP signatures, against HIP's own declaration of its dispatch table.

#[path = "../../tool/src/signatures.rs"]
mod table;

use std::fs;

use self::table::Parameter::{self, *};
use crate::rig::Rig;

on_rocm!(
    kept_parameters_are_where_hip_declares_them,
    every_stream_that_gets_work_is_kept,
    statuses_are_known
);

/// These only ask about a stream, or change no work on it.
const NO_WORK: [&str; 7] = [
    "hipStreamGet",
    "hipStreamIsCapturing",
    "hipStreamUpdateCaptureDependencies",
    "hipExtStreamGetCUMask",
    "hipGetStreamDeviceId",
    "hipKernelNameRefByPtr",
    "__hipPushCallConfiguration",
];

struct Declaration {
    /// Without `_spt`.
    name: String,
    result: String,
    /// Without names, `const` and spaces.
    types: Vec<String>,
}

/// From each `typedef RESULT (*t_NAME)(PARAMETERS);`.
fn declarations(rig: &Rig) -> Vec<Declaration> {
    let header = fs::read_to_string(rig.prefix.join("include/hip/amd_detail/hip_api_trace.hpp")).unwrap();
    let parse = |typedef: &str| {
        let (result, rest) = typedef.split_once(';')?.0.split_once("(*t_")?;
        let (name, parameters) = rest.split_once(')')?;
        let types = parameters.trim().trim_matches(['(', ')']).split(',').map(type_of).collect();
        Some(Declaration { name: name.trim_end_matches("_spt").into(), result: result.trim().into(), types })
    };
    let declarations: Vec<_> = header.split("typedef").skip(1).filter_map(parse).collect();
    assert!(declarations.len() > 400, "only {} functions were understood", declarations.len());
    declarations
}

fn type_of(parameter: &str) -> String {
    let spaced = parameter.replace('*', " * ");
    let mut words: Vec<_> = spaced.split_whitespace().filter(|&word| word != "const").collect();
    if words.len() > 1 {
        words.pop_if(|last| *last != "*");
    }
    words.concat()
}

fn fits(parameter: Parameter, declared: &str) -> bool {
    let is_memory = declared.ends_with('*')
        || ["hipDeviceptr_t", "hipArray_t", "hipArray_const_t", "hipMemGenericAllocationHandle_t"]
            .contains(&declared);
    match parameter {
        Word => is_memory || ["size_t", "hipFunction_t", "hipEvent_t", "hipMemPool_t"].contains(&declared),
        Int | Value => ["int", "unsigned", "unsignedint", "unsignedshort", "unsignedchar", "uint32_t"]
            .contains(&declared),
        Dim3 => declared == "dim3",
        Stream => declared == "hipStream_t",
        Event => declared == "hipEvent_t",
        Address | Source => is_memory,
        Bytes => declared == "size_t",
        CopyKind => declared == "hipMemcpyKind",
        Handle => declared == "hipGraphExec_t",
        Pitched => declared == "hipPitchedPtr",
        Extent => declared == "hipExtent",
        Config => ["hipLaunchConfig_t*", "HIP_LAUNCH_CONFIG*"].contains(&declared),
        NewAddress => ["void**", "hipDeviceptr_t*", "hipPitchedPtr*", "hipMemGenericAllocationHandle_t*"]
            .contains(&declared),
        NewStream => declared == "hipStream_t*",
        NewEvent => declared == "hipEvent_t*",
    }
}

#[track_caller]
fn assert_of_each_function(rig: &Rig, is_right: impl Fn(&Declaration, &[Parameter]) -> bool) {
    let complaint = |function: &Declaration| {
        let Declaration { name, result, types } = function;
        let (listed, _) = table::of(name);
        (!is_right(function, &listed)).then(|| format!("{result} {name}{types:?} is listed as {listed:?}"))
    };
    let complaints: Vec<_> = declarations(rig).iter().filter_map(complaint).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

fn kept_parameters_are_where_hip_declares_them(rig: &Rig) {
    assert_of_each_function(rig, |Declaration { types, .. }, listed| {
        listed.len() <= types.len()
            && listed.iter().zip(types).all(|(&parameter, declared)| fits(parameter, declared))
    });
}

fn every_stream_that_gets_work_is_kept(rig: &Rig) {
    assert_of_each_function(rig, |Declaration { name, types, .. }, listed| {
        NO_WORK.iter().any(|start| name.starts_with(start))
            || types.iter().position(|declared| declared == "hipStream_t")
                == listed.iter().position(|&kept| kept == Stream)
    });
}

fn statuses_are_known(rig: &Rig) {
    assert_of_each_function(rig, |Declaration { name, result, .. }, _| {
        table::returns_status(name) == (result == "hipError_t")
    });
}

//! The probe's own process: it becomes a tool of the SDK, writes what that tells it, and ends. No GPU is started.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::OnceLock;

use rocprof_sys::counters::Counters;
use rocprof_sys::{Library, SamplingOffer, Sdk, Version, abi};
use roctape_collector::pc_sampling::{Method, Offer};

use super::{ANSWER_VARIABLE, Counter, Gpu, SDK_VARIABLE};

type Configure = extern "C" fn(u32, *const c_char, u32, *mut c_void) -> *mut abi::ConfigureResult;

static SDK: OnceLock<Sdk> = OnceLock::new();

/// Returns only in a process that is no probe.
pub fn answer_if_asked() {
    if let Some(path) = std::env::var_os(SDK_VARIABLE) {
        answer(Err(become_tool(path.as_ref())));
    }
}

/// Returns only if that fails, with the reason.
fn become_tool(path: &Path) -> String {
    // SAFETY: the process exists to load it.
    let library = match unsafe { Library::load(path) } {
        Ok(library) => library,
        Err(cause) => return format!("cannot load rocprofiler-sdk: {cause}"),
    };
    // SAFETY: that is the function's type.
    let force =
        unsafe { library.symbol::<extern "C" fn(Configure) -> abi::Status>(c"rocprofiler_force_configure") };
    match force.map(|force| force(configure)) {
        Some(status) => format!("{} took no tool (status {status})", path.display()),
        None => format!("{} is not the SDK", path.display()),
    }
}

extern "C" fn configure(
    version: u32,
    text: *const c_char,
    _: u32,
    _: *mut c_void,
) -> *mut abi::ConfigureResult {
    let version = Version(version);
    if !version.is_supported() {
        answer(Err(format!("this roctape works with rocprofiler-sdk 0.4 to 1.x, and this one is {version}")));
    }
    let _ = SDK.set(Sdk::of_caller(version, text).unwrap_or_else(|error| answer(Err(error.to_string()))));
    let size = size_of::<abi::ConfigureResult>();
    Box::into_raw(Box::new(abi::ConfigureResult { size, initialize: Some(initialize), ..Default::default() }))
}

extern "C" fn initialize(_: *mut c_void, _: *mut c_void) -> c_int {
    let sdk = SDK.get().expect("the SDK configures a tool before it initialises it");
    let gpus = |agents: Vec<abi::Agent>| {
        agents.iter().filter(|agent| agent.kind == abi::AGENT_GPU).map(|agent| describe(sdk, agent)).collect()
    };
    answer(sdk.agents().map(gpus).map_err(|error| error.to_string()))
}

fn describe(sdk: &Sdk, agent: &abi::Agent) -> Gpu {
    let text = |pointer: *const c_char| match pointer.is_null() {
        true => String::new(),
        // SAFETY: an agent's strings last as long as the SDK.
        false => unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned(),
    };
    let counter = |offered: rocprof_sys::counters::Counter| Counter {
        name: offered.name,
        block: offered.block,
        description: offered.description.split_whitespace().collect::<Vec<_>>().join(" "),
        expression: offered.expression,
    };
    let counters = Counters::of(sdk).and_then(|counters| counters.offered_by(agent));
    let offer = |SamplingOffer { is_stochastic, min, max, only_powers_of_two }| {
        let method = if is_stochastic { Method::Stochastic } else { Method::HostTrap };
        Offer { method, min, max, only_powers_of_two }.to_string()
    };
    Gpu {
        node: agent.node_id,
        index: agent.index_in_kind,
        name: text(agent.product_name),
        architecture: text(agent.name),
        counters: counters.map(|offered| offered.into_iter().map(counter).collect()),
        sampling: sdk.sampling_offers(agent).map(|offers| offers.into_iter().map(offer).collect()),
    }
}

/// The SDK's exit handlers are skipped: it is in the middle of starting.
fn answer(gpus: Result<Vec<Gpu>, String>) -> ! {
    let (path, json) = (std::env::var_os(ANSWER_VARIABLE), serde_json::to_vec(&gpus).ok());
    let is_written = path.zip(json).is_some_and(|(path, json)| std::fs::write(path, json).is_ok());
    // SAFETY: nothing is left to flush.
    unsafe { libc::_exit(c_int::from(!is_written)) }
}

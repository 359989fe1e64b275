//! The SDK's lifecycle: it configures us, initialises us, and at exit finalises us.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int, c_void};

use once_cell::sync::OnceCell;
use rocprof_sys::{Context, Error, Library, Record, Sdk, Version, abi};
use roctape_collector::format::tables::{Domain, Operation, SourceState, key};
use roctape_collector::live::operation_id;
use roctape_collector::options::{Intercept, Options};

use crate::callbacks::api::Api;
use crate::callbacks::{Guarded, gpu, markers, rccl, symbols};
use crate::calls::{Function, Layout};
use crate::fault::guarded;
use crate::{control, host, loader, log, recorder, runtimes, startup, table, thread};

struct Tool {
    sdk: Sdk,
    options: &'static Options,
    /// Whether the SDK tells us when a runtime registers.
    sees_tables: bool,
    /// Whether HIP and roctx calls take the dispatch-table path.
    wraps_tables: bool,
}

static TOOL: OnceCell<Tool> = OnceCell::new();

/// Static, so that a leak checker in the program finds no fault with us. The SDK writes to it.
struct SharedResult(UnsafeCell<abi::ConfigureResult>);

// SAFETY: only the one SDK that we accept touches it, under its own lock.
unsafe impl Sync for SharedResult {}

static RESULT: SharedResult = SharedResult(UnsafeCell::new(abi::ConfigureResult {
    size: size_of::<abi::ConfigureResult>(),
    initialize: Some(initialize),
    finalize: Some(finalize),
    tool_data: std::ptr::null_mut(),
}));

/// SDK 0.6 looks for the host function of every kernel in a fat binary, and aborts the program if one
/// has none. We need no host functions, so it need not see the fat binary.
pub fn hides_fat_binaries() -> bool {
    TOOL.get()
        .is_some_and(|tool| tool.sdk.version < Version(10_000) && !tool.options.traces(Domain::HipCompiler))
}

/// Whether an SDK has called us, whatever came of it.
pub fn was_called() -> bool {
    TOOL.get().is_some() || control::is_over()
}

/// # Safety
/// The arguments are those that the SDK gave `rocprofiler_configure`.
pub unsafe fn configure(
    version: Version,
    version_text: *const c_char,
    client: *mut c_void,
) -> Option<*mut abi::ConfigureResult> {
    log::install();
    // SAFETY: the caller's promise.
    match unsafe { accept(version, version_text, client) } {
        Ok(()) => Some(RESULT.0.get()),
        Err(reason) if TOOL.get().is_some() => {
            recorder::registry().warn("second-sdk", reason);
            None
        }
        Err(reason) => {
            step_aside(&reason);
            None
        }
    }
}

/// The SDK is of no use. The host's sources go on, if any were asked for.
pub fn step_aside(reason: &dyn std::fmt::Display) {
    if !host::is_active() {
        control::end();
        return tracing::warn!("{reason}. The program runs unrecorded");
    }
    tracing::warn!("{reason}. The program's GPU work is not recorded");
    let mut registry = recorder::registry();
    for domain in startup::options().domains().filter(|domain| !domain.is_of_host()) {
        registry.set_source(domain, SourceState::Unavailable, Some(reason.to_string()));
    }
}

unsafe fn accept(version: Version, version_text: *const c_char, client: *mut c_void) -> Result<(), String> {
    if !version.is_supported() {
        return Err(format!(
            "this roctape works with rocprofiler-sdk 0.4 to 1.x, and the program has {version}"
        ));
    }
    let sdk = Sdk::of_caller(version, version_text).map_err(|error| error.to_string())?;
    let options = startup::options();
    let sees_tables = TOOL.get().is_none() && runtimes::watch(&sdk, options);
    let wraps_tables = sees_tables
        && options.intercept == Intercept::Table
        && table::IS_AVAILABLE
        && version.operations_are_slots();
    TOOL.try_insert(Tool { sdk, options, sees_tables, wraps_tables }).map_err(|(first, second)| {
        format!(
            "the program has two copies of rocprofiler-sdk. What registers with {} is recorded, and what registers with {} is not",
            first.sdk.library.path.display(),
            second.sdk.library.path.display()
        )
    })?;
    // SAFETY: the caller's promise.
    unsafe { version.name_client(client, c"roctape") };
    // The SDK opens a tool privately. This lets roctape.h find us, and keeps us loaded for good.
    // SAFETY: the library is loaded already, so no constructor runs.
    loader::own_path().map(|path| unsafe { Library::load(&path) });
    Ok(())
}

extern "C" fn initialize(_: *mut c_void, _: *mut c_void) -> c_int {
    guarded(|| TOOL.get().map(|tool| tool.initialize().inspect_err(|error| step_aside(error))));
    0
}

/// It runs from `atexit`, under the SDK's lock, so it makes no call into the SDK.
extern "C" fn finalize(_: *mut c_void) {
    guarded(recorder::finish_at_exit);
}

impl Tool {
    fn initialize(&'static self) -> Result<(), Error> {
        let Self { sdk, options, .. } = self;
        let (always, while_recording) = (sdk.create_context()?, sdk.create_context()?);
        self.subscribe_to_control(always)?;
        let mut refusals = Vec::new();
        for domain in options.domains().filter(|domain| !domain.is_of_host()) {
            // Ranges and communicators are followed through pauses.
            let context =
                if matches!(domain, Domain::Markers | Domain::Rccl) { always } else { while_recording };
            let (state, reason) = match self.subscribe_to(domain, context) {
                Ok(()) if self.sees_tables => (SourceState::Waiting, None),
                Ok(()) => (SourceState::Traced, None),
                // Nor do the libraries of that ROCm register, so most programs lose nothing.
                Err(error @ Error::NoService(_)) if domain.may_go_unused() => {
                    (SourceState::Waiting, Some(error.to_string()))
                }
                Err(error) => {
                    // An older SDK that lacks a service is ordinary, and `info` says so.
                    if !matches!(error, Error::NoService(_)) {
                        refusals.push(format!("{} ({error})", domain.name()));
                    }
                    (SourceState::Unavailable, Some(error.to_string()))
                }
            };
            recorder::registry().set_source(domain, state, reason);
        }
        crate::counters::set_up(sdk, options);
        crate::pc_sampling::configure(sdk, options.sampling);
        let agents = sdk.agents();
        sdk.start(always)?;
        crate::attach::prepare(sdk, always, options);
        startup::prepare();

        let mut registry = recorder::registry();
        match agents {
            Ok(agents) => gpu::define_devices(&mut registry, agents),
            Err(error) => refusals.push(format!("devices ({error})")),
        }
        if !refusals.is_empty() {
            registry.warn("services", format!("the trace will lack {}", refusals.join(", ")));
        }
        if options.traces(Domain::Copies) && !(options.traces(Domain::Hip) && options.traces(Domain::Kernels))
        {
            let note =
                "copies that a blit kernel carries out are missing: they need the hip and kernels domains";
            registry.set_property(format!("{}blit-copies", key::WARNING_PREFIX), note);
        }
        registry.set_property(key::SDK_VERSION, sdk.version.to_string());
        registry.set_property(key::INTERCEPT, if self.wraps_hip_table() { "table" } else { "callback" });
        if sdk.library.has(c"roctape_standin_marker") {
            registry.set_property(key::SIMULATED, "true");
        }
        registry.switches.take_services(sdk, while_recording);
        Ok(())
    }

    /// Argument text comes only with callbacks.
    fn wraps_hip_table(&self) -> bool {
        self.wraps_tables && !self.options.args
    }

    fn subscribe(
        &self,
        context: Context,
        service: &'static str,
        operations: &[u32],
        callback: impl Fn(&Record, &mut u64) + Sync + 'static,
    ) -> Result<(), Error> {
        self.sdk.subscribe(
            context,
            self.sdk.kind(service)?,
            operations,
            Box::leak(Box::new(Guarded(callback))),
        )
    }

    /// Subscribes to just the named operations: the SDK leaves the others unwrapped, at full speed.
    fn watch_operations(
        &self,
        context: Context,
        service: &'static str,
        names: &'static [&str],
        callback: fn(&str, u32),
    ) -> Result<(), Error> {
        let mut watched = self.sdk.operations(self.sdk.kind(service)?)?;
        watched.retain(|(_, name)| names.contains(&&**name));
        let operations: Vec<_> = watched.iter().map(|&(operation, _)| operation).collect();
        if operations.is_empty() {
            return Ok(());
        }
        self.subscribe(context, service, &operations, move |record, _| {
            let name = watched.iter().find(|(operation, _)| *operation == record.operation);
            name.inspect(|(_, name)| callback(name, record.phase));
        })
    }

    /// Recording works without these, so a refusal is only a warning.
    fn subscribe_to_control(&self, context: Context) -> Result<(), Error> {
        let results = [
            self.subscribe(context, "MARKER_CONTROL_API", &[], markers::on_control),
            self.watch_operations(
                context,
                "HIP_RUNTIME_API",
                &["hipProfilerStart", "hipProfilerStop"],
                |name, phase| {
                    if phase == abi::PHASE_EXIT {
                        control::switch(None, name == "hipProfilerStart");
                    }
                },
            ),
            self.watch_operations(context, "HIP_COMPILER_API", &["__hipUnregisterFatBinary"], |_, phase| {
                thread::set_unloading(phase == abi::PHASE_ENTER);
            }),
        ];
        match results.into_iter().find_map(Result::err) {
            Some(error @ Error::Missing(_)) => return Err(error),
            Some(error) => recorder::registry()
                .warn("services", format!("the program may not be able to pause recording: {error}")),
            None => {}
        }
        if self.options.traces(Domain::Kernels)
            && let Err(error) = self.subscribe(context, "CODE_OBJECT", &[], symbols::on_code_object)
        {
            recorder::registry().warn("services", format!("kernels will have no names: {error}"));
        }
        Ok(())
    }

    fn subscribe_to(&'static self, domain: Domain, context: Context) -> Result<(), Error> {
        match domain {
            Domain::Hip if self.wraps_hip_table() => {
                runtimes::wrap_hip(self.functions(domain, "HIP_RUNTIME_API", Layout::Registers)?);
                Ok(())
            }
            Domain::Hip => self.subscribe_to_api(domain, context, "HIP_RUNTIME_API", abi::HIP_RETURN_BYTES),
            Domain::HipCompiler => {
                self.subscribe_to_api(domain, context, "HIP_COMPILER_API", abi::HIP_RETURN_BYTES)
            }
            Domain::HsaCore => self.subscribe_to_api(domain, context, "HSA_CORE_API", abi::HSA_RETURN_BYTES),
            Domain::HsaAmd => {
                self.subscribe_to_api(domain, context, "HSA_AMD_EXT_API", abi::HSA_RETURN_BYTES)
            }
            Domain::HsaImage => {
                self.subscribe_to_api(domain, context, "HSA_IMAGE_EXT_API", abi::HSA_RETURN_BYTES)
            }
            Domain::HsaFinalizer => {
                self.subscribe_to_api(domain, context, "HSA_FINALIZE_EXT_API", abi::HSA_RETURN_BYTES)
            }
            Domain::Markers => {
                self.subscribe(context, "MARKER_NAME_API", &[], markers::on_name)?;
                if !self.wraps_tables {
                    return self.subscribe(context, "MARKER_CORE_API", &[], markers::on_range);
                }
                runtimes::wrap_markers();
                Ok(())
            }
            Domain::Kernels => {
                if self.wraps_hip_table() || !self.options.traces(Domain::Hip) {
                    // The SDK makes a correlation id for each kernel, and keeps it until exit, unless the
                    // kernel is inside a call that it traces. So a whole graph replay gets by with one.
                    let replays = &["hipGraphLaunch", "hipGraphLaunch_spt"];
                    let _ = self.watch_operations(context, "HIP_RUNTIME_API", replays, |_, _| {});
                }
                let [blit_copies, stacks] =
                    [Domain::Copies, Domain::LaunchStacks].map(|extra| self.options.traces(extra));
                self.subscribe(context, "KERNEL_DISPATCH", &[], move |record, data| {
                    gpu::on_dispatch(record, data, gpu::Extras { blit_copies, stacks })
                })
            }
            Domain::Copies => self.subscribe(context, "MEMORY_COPY", &[], gpu::on_copy),
            Domain::Allocations => self.subscribe(context, "MEMORY_ALLOCATION", &[], gpu::on_allocation),
            Domain::Scratch => self.subscribe(context, "SCRATCH_MEMORY", &[], gpu::on_scratch),
            Domain::Rccl => {
                let api = self.api(domain, "RCCL_API", abi::LIBRARY_RETURN_BYTES)?;
                self.subscribe(context, "RCCL_API", &[], move |record, open_call| {
                    rccl::on_call(&api, record, open_call)
                })
            }
            Domain::RocDecode => {
                self.subscribe_to_api(domain, context, "ROCDECODE_API", abi::LIBRARY_RETURN_BYTES)
            }
            Domain::RocJpeg => {
                self.subscribe_to_api(domain, context, "ROCJPEG_API", abi::LIBRARY_RETURN_BYTES)
            }
            Domain::UnifiedMemory => crate::unified_memory::configure(&self.sdk, context),
            // They come with the kernels.
            Domain::LaunchStacks => Ok(()),
            _ => Err(Error::NoService(domain.name())),
        }
    }

    fn subscribe_to_api(
        &'static self,
        domain: Domain,
        context: Context,
        service: &'static str,
        result_bytes: u32,
    ) -> Result<(), Error> {
        let api = self.api(domain, service, result_bytes)?;
        self.subscribe(context, service, &[], move |record, open_call| api.on_call(record, open_call))
    }

    fn api(&'static self, domain: Domain, service: &'static str, result_bytes: u32) -> Result<Api, Error> {
        Ok(Api {
            sdk: &self.sdk,
            functions: self.functions(domain, service, Layout::Struct)?,
            result_bytes: result_bytes as usize,
            records_text: self.options.args,
        })
    }

    /// Describes an API's functions, by operation, and defines their names in the trace.
    fn functions(
        &self,
        domain: Domain,
        service: &'static str,
        layout: Layout,
    ) -> Result<&'static [Option<Function>], Error> {
        let mut operations = self.sdk.operations(self.sdk.kind(service)?)?;
        operations.retain(|&(operation, _)| operation <= u16::MAX.into());
        let mut functions = Vec::new();
        for (operation, name) in &operations {
            functions.resize_with(functions.len().max(*operation as usize + 1), || None);
            functions[*operation as usize] = Some(Function::new(domain, *operation, name, layout));
        }
        recorder::registry().define(move |session| {
            for (operation, name) in &operations {
                let id = operation_id(domain, *operation as u16).into();
                session.define(|texts| Operation { id, domain: Some(domain), name: texts.add(name) });
            }
        });
        let functions = &*functions.leak();
        recorder::registry().filters.add_functions(functions.iter().flatten());
        Ok(functions)
    }
}

//! The SDK's hardware counters, and its service that collects them per dispatch.

use std::ffi::{CStr, c_int, c_void};

use crate::abi;
use crate::sdk::{Context, Error, Sdk, Version, text};

/// Earlier versions pass other structs by value, or were never tried.
const FIRST_VERSION: Version = Version(600);

#[derive(Clone, Debug)]
pub struct Counter {
    pub id: u64,
    pub name: String,
    pub description: String,
    /// Empty for a derived counter.
    pub block: String,
    /// Empty for one that the hardware counts.
    pub expression: String,
}

/// Counters that one device can collect at once.
#[derive(Clone, Copy, Debug)]
pub struct Set(u64);

pub trait CounterHandler: Sync + 'static {
    /// What is handed from a dispatch's choice to its values.
    type Choice: Sync;

    /// On the launching thread, after the dispatch's `ENQUEUE` callback has been entered.
    fn choose(&self, dispatch: &abi::CountedDispatch) -> Option<(Set, &'static Self::Choice)>;

    /// A record for each instance of each counter, on a thread of the SDK's.
    fn receive(&self, dispatch: &abi::CountedDispatch, choice: &Self::Choice, records: &[abi::CounterRecord]);
}

#[derive(Clone, Copy)]
pub struct Counters<'a> {
    sdk: &'a Sdk,
    functions: abi::CounterFunctions,
}

/// As the macro of that name in `sdk`.
macro_rules! call {
    ($counters:expr, $function:ident($($argument:expr),*)) => {
        match $counters.functions.$function {
            None => Err(Error::Missing(stringify!($function))),
            // SAFETY: every pointer is valid for the call, and every callback's data has the type that it expects.
            Some(function) => $counters.sdk.check(stringify!($function), unsafe { function($($argument),*) }),
        }
    };
}

impl<'a> Counters<'a> {
    /// The error is a reason for the user.
    pub fn of(sdk: &'a Sdk) -> Result<Self, String> {
        if sdk.version < FIRST_VERSION {
            return Err(format!(
                "counters are not supported with rocprofiler-sdk {}: they need 0.6 (ROCm 6.4) or later",
                sdk.version
            ));
        }
        macro_rules! first_of {
            ($($name:literal),+) => {
                // SAFETY: sdk_abi.h declares the function's type.
                [$($name),+].into_iter().find_map(|name: &CStr| unsafe { sdk.library.symbol(name) })
            };
        }
        let functions = abi::CounterFunctions {
            iterate_agent_supported_counters: first_of!(c"rocprofiler_iterate_agent_supported_counters"),
            query_counter_info: first_of!(c"rocprofiler_query_counter_info"),
            query_record_counter_id: first_of!(c"rocprofiler_query_record_counter_id"),
            create_counter_config: first_of!(
                c"rocprofiler_create_counter_config",
                c"rocprofiler_create_profile_config"
            ),
            destroy_counter_config: first_of!(
                c"rocprofiler_destroy_counter_config",
                c"rocprofiler_destroy_profile_config"
            ),
            configure_callback_dispatch_counting_service: first_of!(
                c"rocprofiler_configure_callback_dispatch_counting_service"
            ),
            configure_external_correlation_id_request_service: first_of!(
                c"rocprofiler_configure_external_correlation_id_request_service"
            ),
        };
        Ok(Self { sdk, functions })
    }

    /// In order of name, without the device's constants. The error is a reason for the user.
    pub fn offered_by(&self, agent: &abi::Agent) -> Result<Vec<Counter>, String> {
        unsafe extern "C" fn add(_: u64, ids: *const u64, count: usize, all: *mut c_void) -> abi::Status {
            // SAFETY: the SDK passes `count` ids, and `all` is the vector below.
            unsafe { (*all.cast::<Vec<u64>>()).extend((0..count).map(|index| *ids.add(index))) };
            0
        }
        let mut ids = Vec::<u64>::new();
        let listed =
            call!(self, iterate_agent_supported_counters(agent.handle, Some(add), (&raw mut ids).cast()));
        let mut counters: Vec<_> = ids.into_iter().filter_map(|id| self.describe(id)).collect();
        counters.sort_by(|one, other| one.name.cmp(&other.name));
        match listed {
            Ok(()) if !counters.is_empty() => Ok(counters),
            Err(error) if !error.to_string().ends_with("ARCH_NOT_SUPPORTED") => Err(error.to_string()),
            _ => {
                // SAFETY: an agent's strings last as long as the SDK.
                let architecture = unsafe { text(agent.name) }.unwrap_or_default();
                Err(format!("rocprofiler-sdk {} defines no counters for {architecture}", self.sdk.version))
            }
        }
    }

    fn describe(&self, id: u64) -> Option<Counter> {
        let mut info = abi::CounterInfo::default();
        call!(self, query_counter_info(id, abi::COUNTER_INFO_VERSION_0, &mut info)).ok()?;
        // SAFETY: the SDK gives C strings or leaves the nulls.
        let [name, description, block, expression] =
            [info.name, info.description, info.block, info.expression]
                .map(|pointer| unsafe { text(pointer) }.unwrap_or_default());
        let is_constant = u32::from(info.flags) & abi::COUNTER_IS_CONSTANT != 0;
        (!is_constant).then_some(Counter { id, name, description, block, expression })
    }

    /// The id of the counter that a record is an instance of.
    pub fn counter_of(&self, record: &abi::CounterRecord) -> Option<u64> {
        let mut id = 0;
        call!(self, query_record_counter_id(record.instance, &mut id)).ok().map(|()| id)
    }

    /// Fails if they do not fit one pass. SDK 0.6 needs HSA to have started.
    pub fn create_set(&self, agent: u64, ids: &[u64]) -> Result<Set, Error> {
        let mut set = 0;
        call!(self, create_counter_config(agent, ids.as_ptr(), ids.len(), &mut set)).map(|()| Set(set))
    }

    pub fn destroy_set(&self, set: Set) {
        let _ = call!(self, destroy_counter_config(set.0));
    }

    /// Only during `initialize`. While the context is started, each GPU runs one kernel at a time.
    pub fn subscribe<H: CounterHandler>(&self, context: Context, handler: &'static H) -> Result<(), Error> {
        unsafe extern "C" fn choose<H: CounterHandler>(
            dispatch: abi::CountedDispatch,
            set: *mut u64,
            user_data: *mut u64,
            handler: *mut c_void,
        ) {
            // SAFETY: it is the handler below, and the SDK lends the two words to this callback.
            unsafe {
                if let Some((chosen, choice)) = (*handler.cast::<H>()).choose(&dispatch) {
                    (*set, *user_data) = (chosen.0, std::ptr::from_ref(choice).expose_provenance() as u64);
                }
            }
        }
        unsafe extern "C" fn receive<H: CounterHandler>(
            dispatch: abi::CountedDispatch,
            records: *const abi::CounterRecord,
            count: usize,
            user_data: u64,
            handler: *mut c_void,
        ) {
            // SAFETY: the SDK passes `count` records, and the static reference that `choose` left.
            unsafe {
                let records = if count == 0 { &[] } else { std::slice::from_raw_parts(records, count) };
                if let Some(choice) =
                    std::ptr::with_exposed_provenance::<H::Choice>(user_data as usize).as_ref()
                {
                    (*handler.cast::<H>()).receive(&dispatch, choice, records);
                }
            }
        }
        let handler = std::ptr::from_ref(handler).cast_mut().cast();
        call!(
            self,
            configure_callback_dispatch_counting_service(
                context.0,
                Some(choose::<H>),
                handler,
                Some(receive::<H>),
                handler
            )
        )
    }

    /// Only during `initialize`, for a context that traces dispatches. The SDK's request for a correlation id
    /// is its one callback before it counts a kernel as in flight.
    pub fn before_each_dispatch(&self, context: Context, callback: fn()) -> Result<(), Error> {
        unsafe extern "C" fn request(
            _: u64,
            _: u64,
            _: u32,
            _: u32,
            _: u64,
            _: *mut u64,
            callback: *mut c_void,
        ) -> c_int {
            // SAFETY: it is the function below.
            unsafe { std::mem::transmute::<*mut c_void, fn()>(callback)() };
            0
        }
        let (kind, callback) = (abi::REQUEST_KERNEL_DISPATCH, callback as *mut c_void);
        call!(
            self,
            configure_external_correlation_id_request_service(context.0, &kind, 1, Some(request), callback)
        )
    }
}

//! The copy of the SDK that called the tool, and safe calls into it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fmt;
use std::mem::offset_of;

use crate::abi;
use crate::loaded::Library;
use crate::record::{self, Handler, Raw, Record};

/// More kinds of service than any SDK has. Asking for the name of an unknown one is safe.
pub(crate) const MAX_KINDS: u32 = 64;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the SDK that called roctape is not a shared library")]
    NoLibrary,
    #[error("the SDK has no rocprofiler_{0}")]
    Missing(&'static str),
    #[error("this version of the SDK has no {0} service")]
    NoService(&'static str),
    #[error("rocprofiler_{function} failed with {status}")]
    Failed { function: &'static str, status: String },
}

/// 10000 × major + 100 × minor + patch, as `rocprofiler_configure` gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// Whether this crate knows the version's layouts. A new major version changes them.
    pub fn is_supported(self) -> bool {
        (400..20_000).contains(&self.0)
    }

    /// In 0.4, ten HIP operations are not numbered as their slots in the dispatch table.
    pub fn operations_are_slots(self) -> bool {
        self.0 >= 500
    }

    pub(crate) fn has_layout_1(self) -> bool {
        self.0 >= 10_000
    }

    /// # Safety
    /// `client` is the id that this version passed to `rocprofiler_configure`.
    pub unsafe fn name_client(self, client: *mut c_void, name: &'static CStr) {
        let offset = if self.has_layout_1() {
            offset_of!(abi::ClientId1, name)
        } else {
            offset_of!(abi::ClientId0, name)
        };
        // SAFETY: the caller's promise.
        unsafe { client.byte_add(offset).cast::<*const c_char>().write(name.as_ptr()) };
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}.{}", self.0 / 10_000, self.0 / 100 % 100, self.0 % 100)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Context(pub(crate) u64);

/// A callback service that this SDK has. Configuring any other would throw a C++ exception.
#[derive(Clone, Copy, Debug)]
pub struct Kind(u32);

#[derive(Debug)]
pub struct Sdk {
    pub version: Version,
    pub library: Library,
    pub(crate) functions: abi::Functions,
    iterate_arguments: (abi::IterateArguments0, abi::IterateArguments1),
}

/// Calls one of `abi::Functions`. A call site's arguments are its safety argument: every pointer
/// is valid for the call, and every callback's data has the type that the callback expects.
macro_rules! call {
    ($sdk:expr, $function:ident($($argument:expr),*)) => {
        match $sdk.functions.$function {
            None => Err(Error::Missing(stringify!($function))),
            // SAFETY: see above.
            Some(function) => $sdk.check(stringify!($function), unsafe { function($($argument),*) }),
        }
    };
}
pub(crate) use call;

impl Sdk {
    /// `version_text` is the literal that the SDK passed to `rocprofiler_configure`: its address finds the library.
    pub fn of_caller(version: Version, version_text: *const c_char) -> Result<Self, Error> {
        let library = Library::path_of(version_text.addr()).and_then(|path| Library::find(&path));
        let library = library.ok_or(Error::NoLibrary)?;
        macro_rules! look_up {
            ($name:ident) => {{
                let name = concat!("rocprofiler_", stringify!($name), "\0").as_bytes();
                // SAFETY: sdk_abi.h declares the function's type.
                unsafe { library.symbol(CStr::from_bytes_with_nul_unchecked(name)) }
            }};
            ($($name:ident),+) => { abi::Functions { $($name: look_up!($name)),+ } };
        }
        let functions = look_up!(
            create_context,
            start_context,
            stop_context,
            configure_callback_tracing_service,
            at_intercept_table_registration,
            query_callback_tracing_kind_name,
            iterate_callback_tracing_kind_operations,
            query_callback_tracing_kind_operation_name,
            query_available_agents,
            get_status_name,
            create_buffer,
            flush_buffer,
            query_buffer_tracing_kind_name,
            configure_buffer_tracing_service,
            query_pc_sampling_agent_configurations,
            configure_pc_sampling_service
        );
        let iterate_arguments = (
            look_up!(iterate_callback_tracing_kind_operation_args),
            look_up!(iterate_callback_tracing_kind_operation_args),
        );
        Ok(Self { version, library, functions, iterate_arguments })
    }

    pub(crate) fn check(&self, function: &'static str, status: abi::Status) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        // Statuses were renumbered in 0.5, so only their names mean anything.
        // SAFETY: the SDK returns a static C string or null.
        let name = self.functions.get_status_name.and_then(|name| unsafe { text(name(status)) });
        Err(Error::Failed { function, status: name.unwrap_or_else(|| format!("status {status}")) })
    }

    pub fn create_context(&self) -> Result<Context, Error> {
        let mut context = 0;
        call!(self, create_context(&mut context)).map(|()| Context(context))
    }

    /// Starts that race can fail, so the caller serialises them.
    pub fn start(&self, context: Context) -> Result<(), Error> {
        call!(self, start_context(context.0))
    }

    /// Work that has begun still reports its end.
    pub fn stop(&self, context: Context) -> Result<(), Error> {
        call!(self, stop_context(context.0))
    }

    /// The service with a name such as `KERNEL_DISPATCH`.
    pub fn kind(&self, wanted: &'static str) -> Result<Kind, Error> {
        let is_wanted = |&kind: &u32| {
            let mut name = std::ptr::null();
            let found = call!(self, query_callback_tracing_kind_name(kind, &mut name, &mut 0));
            // SAFETY: the SDK gives a static C string or leaves the null.
            found.is_ok() && unsafe { text(name) }.is_some_and(|name| name == wanted)
        };
        (1..MAX_KINDS).find(is_wanted).map(Kind).ok_or(Error::NoService(wanted))
    }

    /// A service's operations and their names.
    pub fn operations(&self, kind: Kind) -> Result<Vec<(u32, String)>, Error> {
        unsafe extern "C" fn add(_: u32, operation: u32, operations: *mut c_void) -> c_int {
            // SAFETY: it is the vector below.
            unsafe { (*operations.cast::<Vec<u32>>()).push(operation) };
            0
        }
        let mut operations = Vec::<u32>::new();
        call!(
            self,
            iterate_callback_tracing_kind_operations(kind.0, Some(add), (&raw mut operations).cast())
        )?;
        let named = |operation| {
            let mut name = std::ptr::null();
            call!(self, query_callback_tracing_kind_operation_name(kind.0, operation, &mut name, &mut 0))
                .ok()?;
            // SAFETY: the SDK gives a static C string or leaves the null.
            Some((operation, unsafe { text(name) }?))
        };
        Ok(operations.into_iter().filter_map(named).collect())
    }

    /// Only during `initialize`. No operations means all of them.
    pub fn subscribe<H: Handler>(
        &self,
        context: Context,
        kind: Kind,
        operations: &[u32],
        handler: &'static H,
    ) -> Result<(), Error> {
        let entry_point = match self.version.has_layout_1() {
            false => record::enter_layout_0::<H> as *const c_void,
            true => record::enter_layout_1::<H> as *const c_void,
        };
        let list = if operations.is_empty() { std::ptr::null() } else { operations.as_ptr() };
        let handler = std::ptr::from_ref(handler).cast_mut().cast();
        call!(
            self,
            configure_callback_tracing_service(
                context.0,
                kind.0,
                list,
                operations.len(),
                entry_point,
                handler
            )
        )
    }

    /// Asks to see the runtimes' dispatch tables, given as a mask of `abi::TABLE_*`, as they register.
    pub fn intercept_tables(&self, tables: u32, callback: abi::TableCallback) -> Result<(), Error> {
        call!(self, at_intercept_table_registration(callback, tables as c_int, std::ptr::null_mut()))
    }

    /// The strings that an agent points to last as long as the SDK.
    pub fn agents(&self) -> Result<Vec<abi::Agent>, Error> {
        unsafe extern "C" fn add(
            _: u32,
            agents: *mut *const abi::Agent,
            count: usize,
            all: *mut c_void,
        ) -> u32 {
            // SAFETY: the SDK passes `count` agents of at least the size that we asked for, and `all` is the vector below.
            unsafe { (*all.cast::<Vec<abi::Agent>>()).extend((0..count).map(|index| **agents.add(index))) };
            0
        }
        let mut all = Vec::<abi::Agent>::new();
        let size = size_of::<abi::Agent>();
        call!(
            self,
            query_available_agents(abi::AGENT_INFO_VERSION_0, Some(add), size, (&raw mut all).cast())
        )?;
        Ok(all)
    }

    /// Visits an API call's argument names and values, with pointers followed `dereferences` deep.
    pub fn arguments(&self, record: &Record, dereferences: i32, mut visit: &mut dyn FnMut(&[u8], &[u8])) {
        #[allow(clippy::too_many_arguments)]
        unsafe extern "C" fn pass_on(
            _: u32,
            _: u32,
            _: u32,
            _: *const c_void,
            _: i32,
            _: *const c_char,
            name: *const c_char,
            value: *const c_char,
            _: i32,
            visit: *mut c_void,
        ) -> c_int {
            if !name.is_null() && !value.is_null() {
                // SAFETY: they are C strings, and `visit` is the reference below.
                unsafe {
                    let visit = &mut *visit.cast::<&mut dyn FnMut(&[u8], &[u8])>();
                    visit(CStr::from_ptr(name).to_bytes(), CStr::from_ptr(value).to_bytes());
                }
            }
            0
        }
        let visit = (&raw mut visit).cast();
        // SAFETY: the record is the one that the SDK is calling back with, in its own layout.
        unsafe {
            match (&record.raw, self.iterate_arguments) {
                (Raw::Layout0(raw), (Some(iterate), _)) => iterate(**raw, Some(pass_on), dereferences, visit),
                (Raw::Layout1(raw), (_, Some(iterate))) => iterate(**raw, Some(pass_on), dereferences, visit),
                _ => 0,
            }
        };
    }
}

pub(crate) unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the callers pass a C string or null.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into())
}

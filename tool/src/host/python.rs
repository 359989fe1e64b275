//! `--python`: calls of Python functions as ranges, by CPython's profile hook.
//!
//! The interpreter is found by its symbols, so the program needs no package of ours. An audit hook,
//! which may be added before Python starts, tells us when it is about to run the program.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use once_cell::sync::OnceCell;
use roctape_collector::format::tables::Domain;

use super::{PerProcess, as_hook, frames};

const CALL: c_int = 0;
const RETURN: c_int = 3;
const RAW_MEMORY: c_int = 0;
/// A program can make new code for ever, and each name keeps its code alive.
const MAX_NAMES: usize = 1 << 16;

type Object = *mut c_void;
type Profile = unsafe extern "C" fn(Object, Object, c_int, Object) -> c_int;
type Audit = unsafe extern "C" fn(*const c_char, Object, *mut c_void) -> c_int;

/// `PyMethodDef`.
#[repr(C)]
struct Method {
    name: *const c_char,
    function: unsafe extern "C" fn(Object, Object) -> Object,
    flags: c_int,
    doc: *const c_char,
}

macro_rules! api {
    ($($name:ident: $type:ty,)+) => {
        #[allow(non_snake_case)]
        struct Api { $($name: $type,)+ }

        impl Api {
            fn find() -> Option<Self> {
                // SAFETY: they are the functions' types in Python 3.9 and later, which is when all are there.
                unsafe {
                    Some(Self { $($name: {
                        let name = concat!(stringify!($name), "\0").as_ptr().cast();
                        let address = libc::dlsym(libc::RTLD_DEFAULT, name);
                        libc::dlerror();
                        std::mem::transmute::<*mut c_void, Option<$type>>(address)?
                    },)+ })
                }
            }
        }
    };
}

/// `PyMemAllocatorEx`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Allocator {
    context: usize,
    malloc: unsafe extern "C" fn(usize, usize) -> *mut c_void,
    calloc_and_realloc: [usize; 2],
    free: unsafe extern "C" fn(usize, *mut c_void),
}

api! {
    Py_IsInitialized: unsafe extern "C" fn() -> c_int,
    PyMem_GetAllocator: unsafe extern "C" fn(c_int, *mut Allocator),
    PyMem_SetAllocator: unsafe extern "C" fn(c_int, &Allocator),
    PySys_AddAuditHook: unsafe extern "C" fn(Audit, *mut c_void) -> c_int,
    PyEval_SetProfile: unsafe extern "C" fn(Profile, Object),
    PyFrame_GetCode: unsafe extern "C" fn(Object) -> Object,
    PyObject_GetAttrString: unsafe extern "C" fn(Object, *const c_char) -> Object,
    PyObject_Str: unsafe extern "C" fn(Object) -> Object,
    PyObject_CallMethod: unsafe extern "C" fn(Object, *const c_char, *const c_char, ...) -> Object,
    PyUnicode_AsUTF8: unsafe extern "C" fn(Object) -> *const c_char,
    PyImport_ImportModule: unsafe extern "C" fn(*const c_char) -> Object,
    PyCFunction_NewEx: unsafe extern "C" fn(*const Method, Object, Object) -> Object,
    PyTuple_GetItem: unsafe extern "C" fn(Object, isize) -> Object,
    Py_BuildValue: unsafe extern "C" fn(*const c_char, ...) -> Object,
    Py_IncRef: unsafe extern "C" fn(Object),
    Py_DecRef: unsafe extern "C" fn(Object),
    PyErr_Clear: unsafe extern "C" fn(),
}

static API: OnceCell<Api> = OnceCell::new();
/// By the address of their code. Functions that are not recorded have none.
static NAMES: PerProcess<HashMap<usize, Option<Arc<str>>>> = PerProcess::new();

/// Python frees our audit hook's entry with the allocator that it has at its end. Under `-X dev` that is
/// not the one that it has before its start, and would crash. So the entry is kept from it.
static AUDIT_ENTRY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static LAST_ALLOCATOR: OnceCell<Allocator> = OnceCell::new();

pub fn begin() {
    unsafe extern "C" fn make_entry(_: usize, bytes: usize) -> *mut c_void {
        // SAFETY: it takes any size.
        AUDIT_ENTRY.store(unsafe { libc::malloc(bytes) }, Ordering::Relaxed);
        AUDIT_ENTRY.load(Ordering::Relaxed)
    }
    let Some(api) = Api::find().map(|api| API.get_or_init(|| api)) else { return };
    // SAFETY: Python allows these calls before it is initialised.
    unsafe {
        if (api.Py_IsInitialized)() != 0 {
            let why = "Python had started before roctape was loaded: use `roctape record` or LD_PRELOAD";
            return super::set_source(Domain::Python, Err(why.into()));
        }
        let usual = api.allocator();
        (api.PyMem_SetAllocator)(RAW_MEMORY, &Allocator { malloc: make_entry, ..usual });
        (api.PySys_AddAuditHook)(on_audit, null_mut());
        (api.PyMem_SetAllocator)(RAW_MEMORY, &usual);
    }
}

unsafe extern "C" fn on_audit(event: *const c_char, _: Object, _: *mut c_void) -> c_int {
    unsafe extern "C" fn spare_entry(context: usize, memory: *mut c_void) {
        if let Some(last) = LAST_ALLOCATOR.get().filter(|_| memory != AUDIT_ENTRY.load(Ordering::Relaxed)) {
            // SAFETY: it is Python's own call.
            unsafe { (last.free)(context, memory) };
        }
    }
    let Some(api) = API.get() else { return 0 };
    // SAFETY: the event is a C string, and the thread may run Python.
    unsafe {
        let event = CStr::from_ptr(event).to_bytes();
        if event.starts_with(b"cpython.run_") {
            (api.PyEval_SetProfile)(on_profile, null_mut());
        } else if event == b"cpython._PySys_ClearAuditHooks" {
            let last = *LAST_ALLOCATOR.get_or_init(|| api.allocator());
            (api.PyMem_SetAllocator)(RAW_MEMORY, &Allocator { free: spare_entry, ..last });
        }
    }
    0
}

fn starts_thread(name: &str) -> bool {
    name.trim_start_matches("Thread.").starts_with("start (threading.py:")
}

/// What `threading` calls at a new thread's first call, with its frame. From then on Python calls us directly.
unsafe extern "C" fn on_new_thread(_: Object, arguments: Object) -> Object {
    let Some(api) = API.get() else { return null_mut() };
    // SAFETY: the thread may run Python. An empty format builds `None`.
    unsafe {
        on_profile(null_mut(), (api.PyTuple_GetItem)(arguments, 0), CALL, null_mut());
        (api.PyEval_SetProfile)(on_profile, null_mut());
        (api.Py_BuildValue)(c"".as_ptr())
    }
}

unsafe extern "C" fn on_profile(_: Object, frame: Object, event: c_int, _: Object) -> c_int {
    if let Some(api) = API.get().filter(|_| event == CALL || event == RETURN) {
        // SAFETY: Python passes the running frame.
        as_hook(|| match unsafe { api.name_of_frame(frame) } {
            Some(name) if event == CALL => frames::enter(Domain::Python, name.as_bytes()),
            Some(_) => frames::leave(Domain::Python),
            None => {}
        });
    }
    0
}

impl Api {
    fn allocator(&self) -> Allocator {
        let mut allocator = std::mem::MaybeUninit::uninit();
        // SAFETY: it fills the struct in, at any time.
        unsafe {
            (self.PyMem_GetAllocator)(RAW_MEMORY, allocator.as_mut_ptr());
            allocator.assume_init()
        }
    }
}

/// # Safety
/// In each method, the thread may run Python, has no exception pending, and the objects are valid.
impl Api {
    unsafe fn follow_threads(&self) {
        const TAKES_TUPLE: c_int = 1;
        let method =
            Method { name: c"roctape".as_ptr(), function: on_new_thread, flags: TAKES_TUPLE, doc: null() };
        // SAFETY: see above. The few references that this makes are kept for good.
        unsafe {
            let hook = (self.PyCFunction_NewEx)(Box::leak(Box::new(method)), null_mut(), null_mut());
            let threading = (self.PyImport_ImportModule)(c"threading".as_ptr());
            if !hook.is_null() && !threading.is_null() {
                (self.PyObject_CallMethod)(threading, c"setprofile".as_ptr(), c"(O)".as_ptr(), hook);
            }
            (self.PyErr_Clear)();
        }
    }

    /// Python may let another thread run in any of its functions, so none is called under the lock.
    unsafe fn name_of_frame(&self, frame: Object) -> Option<Arc<str>> {
        // SAFETY: see above. The frame keeps its code alive.
        unsafe {
            let code = (self.PyFrame_GetCode)(frame);
            (self.Py_DecRef)(code);
            if let Some(known) = NAMES.lock().get(&code.expose_provenance()) {
                return known.clone();
            }
            let name = self.describe(code);
            // Not every version has an audit event for a new thread, and an import of ours would come too early for gevent.
            if name.as_deref().is_some_and(starts_thread) {
                self.follow_threads();
            }
            (self.Py_IncRef)(code);
            let mut names = NAMES.lock();
            let dropped = (names.len() >= MAX_NAMES).then(|| std::mem::take(&mut *names));
            names.insert(code.expose_provenance(), name.clone());
            drop(names);
            for code in dropped.into_iter().flat_map(HashMap::into_keys) {
                (self.Py_DecRef)(std::ptr::with_exposed_provenance_mut(code));
            }
            name
        }
    }

    /// `Model.forward (model.py:12)`. The import machinery and our own package would only be noise.
    unsafe fn describe(&self, code: Object) -> Option<Arc<str>> {
        // SAFETY: see above.
        let attribute = |name| unsafe { self.attribute(code, name) };
        let path = attribute(c"co_filename").unwrap_or_default();
        if path.starts_with("<frozen importlib") || path.ends_with("/roctape/_annotate.py") {
            return None;
        }
        let function = attribute(c"co_qualname").or_else(|| attribute(c"co_name"))?;
        let file = Path::new(&path).file_name().unwrap_or_default().display();
        Some(format!("{function} ({file}:{})", attribute(c"co_firstlineno")?).into())
    }

    unsafe fn attribute(&self, object: Object, name: &CStr) -> Option<String> {
        // SAFETY: see above. `Py_DecRef` takes null.
        unsafe {
            let value = (self.PyObject_GetAttrString)(object, name.as_ptr());
            let text = if value.is_null() { value } else { (self.PyObject_Str)(value) };
            let bytes = if text.is_null() { null() } else { (self.PyUnicode_AsUTF8)(text) };
            let copy = (!bytes.is_null()).then(|| CStr::from_ptr(bytes).to_string_lossy().into());
            (self.PyErr_Clear)();
            (self.Py_DecRef)(text);
            (self.Py_DecRef)(value);
            copy
        }
    }
}

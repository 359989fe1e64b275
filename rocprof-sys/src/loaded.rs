//! Shared libraries, through the dynamic loader.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

/// A library that stays loaded for good.
#[derive(Debug)]
pub struct Library {
    handle: NonNull<c_void>,
    pub path: PathBuf,
}

// SAFETY: a handle may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Loads a library and makes its symbols global. The error is the loader's message.
    ///
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn load(path: &Path) -> Result<Self, String> {
        Self::open(path, libc::RTLD_GLOBAL)
    }

    /// As [`Self::load`], but other libraries do not see its symbols.
    ///
    /// # Safety
    /// The library's constructors run.
    pub unsafe fn load_privately(path: &Path) -> Result<Self, String> {
        Self::open(path, libc::RTLD_LOCAL)
    }

    /// A library that is loaded already.
    pub fn find(path: &Path) -> Option<Self> {
        Self::open(path, libc::RTLD_NOLOAD).ok()
    }

    /// The path of the library that an address lies in.
    pub fn path_of(address: usize) -> Option<PathBuf> {
        // SAFETY: dladdr only compares the address. On success it gives a C string or null.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(std::ptr::without_provenance(address), &mut info) != 0 && !info.dli_fname.is_null())
                .then(|| to_path(info.dli_fname))
        }
    }

    fn open(path: &Path, flags: c_int) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: `name` is a C string, and dlerror gives one or null.
        unsafe {
            match NonNull::new(libc::dlopen(name.as_ptr(), flags | libc::RTLD_LAZY | libc::RTLD_NODELETE)) {
                Some(handle) => Ok(Self { handle, path: path.into() }),
                None => Err(NonNull::new(libc::dlerror()).map_or_else(String::new, |message| {
                    CStr::from_ptr(message.as_ptr()).to_string_lossy().into()
                })),
            }
        }
    }

    pub fn has(&self, symbol: &CStr) -> bool {
        // SAFETY: any address can be held as a pointer.
        unsafe { self.symbol::<NonNull<c_void>>(symbol) }.is_some()
    }

    /// # Safety
    /// `T` is the symbol's type: a pointer or function pointer that cannot be null.
    pub unsafe fn symbol<T: Copy>(&self, name: &CStr) -> Option<T> {
        const { assert!(size_of::<Option<T>>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open, and null becomes `None`. A failure's message is taken, so
        // that the program does not find it.
        unsafe {
            let address = libc::dlsym(self.handle.as_ptr(), name.as_ptr());
            libc::dlerror();
            std::mem::transmute_copy(&address)
        }
    }
}

/// The paths of the process's shared libraries, in the order that they were loaded.
pub fn loaded_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry, and `paths` is the vector below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                (*paths.cast::<Vec<PathBuf>>()).push(to_path((*info).dlpi_name));
            }
        }
        0
    }
    let mut paths = Vec::<PathBuf>::new();
    // SAFETY: `add` is only called before this returns.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}

unsafe fn to_path(name: *const std::ffi::c_char) -> PathBuf {
    // SAFETY: the callers pass C strings.
    OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into()
}

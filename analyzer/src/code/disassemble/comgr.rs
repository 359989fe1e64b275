//! ROCm's code object manager as the disassembler, which is rocprofv3's too.
//!
//! The command starts itself again under another name, and that helper loads the library.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use roctape_collector::surroundings::library_in;

use super::{Listing, run, saved};
use crate::code::elf::Elf;

const HELPER_NAME: &str = "roctape (disassembler)";
const EXECUTABLE: c_int = 8;
/// Every instruction's size is a multiple of it.
const WORD_BYTES: u64 = 4;

static HAS_HELPER: AtomicBool = AtomicBool::new(false);

/// A program that asks this promises to [`serve`] if the answer is yes.
pub fn is_helper() -> bool {
    HAS_HELPER.store(true, Ordering::Relaxed);
    std::env::args_os().next().is_some_and(|name| name == HELPER_NAME)
}

pub(super) fn ask(elf: &[u8], stretches: &[Range<u64>]) -> Result<Listing, String> {
    if !HAS_HELPER.load(Ordering::Relaxed) {
        return Err("this program cannot load it".into());
    }
    let mut request = postcard::to_stdvec(stretches).map_err(|cause| cause.to_string())?;
    request.extend_from_slice(elf);
    let mut command = Command::new("/proc/self/exe");
    command.arg0(HELPER_NAME);
    run(command, &saved(&request)?)
}

/// The helper's work, with the first library in these folders.
pub fn serve(folders: &[PathBuf]) -> io::Result<()> {
    let mut folders = folders.iter().filter(|folder| folder.is_absolute());
    let library = folders.find_map(|folder| library_in(folder, "libamd_comgr"));
    let library =
        library.ok_or_else(|| io::Error::other("there is no libamd_comgr.so in ROCM_PATH or /opt/rocm"))?;
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let (stretches, bytes): (Vec<Range<u64>>, _) =
        postcard::take_from_bytes(&request).map_err(io::Error::other)?;
    let elf = Elf::parse(bytes).map_err(io::Error::other)?;
    let disassembler = Disassembler::new(&library, bytes)?;
    let mut out = BufWriter::new(io::stdout().lock());
    for stretch in stretches {
        let mut address = stretch.start;
        while let Some(code) = elf.code_at(address).filter(|_| address < stretch.end) {
            let found = disassembler.first_instruction(address, code);
            if let Some((text, _)) = &found {
                writeln!(out, "\t{} // {address:x}:", text.trim())?;
            }
            address = address.saturating_add(found.map_or(0, |(_, size)| size).max(WORD_BYTES));
        }
    }
    out.flush()
}

/// Each of comgr's handles is a struct of one such number, which is passed as the number is.
type Handle = u64;
type ReadMemory = unsafe extern "C" fn(u64, *mut u8, u64, *mut Job) -> u64;
type TakeText = unsafe extern "C" fn(*const c_char, *mut Job);
type TakeTarget = extern "C" fn(u64, *mut Job);
type Disassemble = unsafe extern "C" fn(Handle, u64, *mut Job, *mut u64) -> c_int;

/// It is never released: the helper ends with it.
struct Disassembler {
    info: Handle,
    disassemble: Disassemble,
}

struct Job<'a> {
    address: u64,
    code: &'a [u8],
    text: String,
}

impl Disassembler {
    fn new(library: &Path, elf: &[u8]) -> io::Result<Self> {
        let path = CString::new(library.as_os_str().as_bytes())?;
        let check = |status: c_int, what: &str| match status {
            0 => Ok(()),
            _ => Err(io::Error::other(format!("{} {what}", library.display()))),
        };
        // SAFETY: the types are those of amd_comgr.h, and every pointer outlives its call.
        unsafe {
            let loaded = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
            if loaded.is_null() {
                return Err(io::Error::other(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()));
            }
            let create_data: unsafe extern "C" fn(c_int, *mut Handle) -> c_int =
                function(loaded, c"amd_comgr_create_data")?;
            let set_data: unsafe extern "C" fn(Handle, usize, *const u8) -> c_int =
                function(loaded, c"amd_comgr_set_data")?;
            let get_isa_name: unsafe extern "C" fn(Handle, *mut usize, *mut u8) -> c_int =
                function(loaded, c"amd_comgr_get_data_isa_name")?;
            let create_info: unsafe extern "C" fn(
                *const u8,
                ReadMemory,
                TakeText,
                TakeTarget,
                *mut Handle,
            ) -> c_int = function(loaded, c"amd_comgr_create_disassembly_info")?;

            let (mut data, mut info, mut size) = (0, 0, 0);
            check(create_data(EXECUTABLE, &mut data), "does not work")?;
            check(set_data(data, elf.len(), elf.as_ptr()), "does not work")?;
            check(get_isa_name(data, &mut size, std::ptr::null_mut()), "does not know the code's GPU")?;
            let mut isa = vec![0; size + 1];
            check(get_isa_name(data, &mut size, isa.as_mut_ptr()), "does not know the code's GPU")?;
            let status = create_info(isa.as_ptr(), read_memory, take_text, ignore_target, &mut info);
            check(status, "cannot disassemble for the code's GPU")?;
            Ok(Self { info, disassemble: function(loaded, c"amd_comgr_disassemble_instruction")? })
        }
    }

    /// Its text and its size.
    fn first_instruction(&self, address: u64, code: &[u8]) -> Option<(String, u64)> {
        let (mut job, mut size) = (Job { address, code, text: String::new() }, 0);
        // SAFETY: `info` is alive, and its callbacks take a `Job`.
        let status = unsafe { (self.disassemble)(self.info, address, &mut job, &mut size) };
        (status == 0).then_some((job.text, size))
    }
}

/// # Safety
/// `F` is the pointer type of the function of that name.
unsafe fn function<F>(library: *mut c_void, name: &CStr) -> io::Result<F> {
    // SAFETY: `library` is from `dlopen`, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        match address.is_null() {
            true => Err(io::Error::other(format!("the library has no {}", name.to_string_lossy()))),
            false => Ok(std::mem::transmute_copy(&address)),
        }
    }
}

unsafe extern "C" fn read_memory(from: u64, to: *mut u8, size: u64, job: *mut Job) -> u64 {
    // SAFETY: comgr hands back our job, and has room for `size` bytes.
    unsafe {
        let Job { address, code, .. } = &*job;
        let code = code.get(from.wrapping_sub(*address) as usize..).unwrap_or_default();
        let size = code.len().min(size as usize);
        to.copy_from_nonoverlapping(code.as_ptr(), size);
        size as u64
    }
}

unsafe extern "C" fn take_text(text: *const c_char, job: *mut Job) {
    // SAFETY: comgr hands back our job, with a C string.
    unsafe { (*job).text = CStr::from_ptr(text).to_string_lossy().into_owned() }
}

extern "C" fn ignore_target(_: u64, _: *mut Job) {}

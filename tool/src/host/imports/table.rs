//! The entries of a loaded file's global offset table that hold functions.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use libc::{Elf64_Rela, Elf64_Sym};

use crate::host::loaded::Image;

const PAGE_BYTES: u64 = 4096;

// Tags of the dynamic section, kinds of relocation and a type of symbol, from the System V ABI.
const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const R_GLOB_DAT: u32 = 6;
const R_JUMP_SLOT: u32 = 7;
const STT_FUNC: u8 = 2;

pub struct Import<'a> {
    pub symbol: &'a CStr,
    image: Image<'a>,
    /// The addresses of the table's entry, and of its relocation.
    pub entry: u64,
    relocation: u64,
    /// Only the image's stubs for calls read it. Code may read any other for the function's address.
    pub is_call: bool,
}

/// # Safety
/// A `T` lies there.
unsafe fn read<T>(address: u64) -> T {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::with_exposed_provenance::<T>(address as usize).read() }
}

pub fn imports(image: Image<'_>) -> impl Iterator<Item = Import<'_>> {
    let value = move |tag: u64| {
        let (section, _) = image.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the section is a list of such pairs.
        let pairs = section.step_by(16).map(|address| unsafe { read::<[u64; 2]>(address) });
        pairs.take_while(|pair| pair[0] != 0).find(|pair| pair[0] == tag).map(|pair| pair[1])
    };
    // The loader has added the bias, unless the section is read-only.
    let address =
        move |tag| value(tag).map(|found| if found < image.bias { found + image.bias } else { found });
    let tables = address(DT_SYMTAB).zip(address(DT_STRTAB));
    let relocations =
        [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)].into_iter().flat_map(move |(start, size)| {
            let (start, bytes) = address(start).zip(value(size)).unwrap_or_default();
            (start..start + bytes).step_by(size_of::<Elf64_Rela>())
        });
    relocations.filter_map(move |relocation| {
        let (symbols, names) = tables?;
        // SAFETY: the loader has followed the same relocation to the same symbol and name.
        unsafe {
            let Elf64_Rela { r_offset, r_info, .. } = read(relocation);
            let kind = Some(r_info as u32).filter(|kind| [R_GLOB_DAT, R_JUMP_SLOT].contains(kind))?;
            let symbol: Elf64_Sym = read(symbols + (r_info >> 32) * size_of::<Elf64_Sym>() as u64);
            let (entry, is_call) = (image.bias.wrapping_add(r_offset), kind == R_JUMP_SLOT);
            // One that `bind_into` has changed points out of the image. A weak symbol may be null.
            image.segment_at(entry).filter(|_| is_call || symbol.st_info & 0xf == STT_FUNC)?;
            // An executable that is not position-independent has made its stub the function's address for
            // every file, the loader and ours among them.
            (symbol.st_shndx != 0 || symbol.st_value == 0).then_some(())?;
            let name = std::ptr::with_exposed_provenance((names + u64::from(symbol.st_name)) as usize);
            Some(Import { symbol: CStr::from_ptr(name), image, entry, relocation, is_call })
                .filter(|import| import.target() != 0)
        }
    })
}

/// Keeps the entries that the image's code only calls or jumps through. If it read one for the function's
/// address, a stub's would differ from that in its data, and in other files.
pub fn keep_only_called(image: Image, entries: &mut BTreeSet<u64>) {
    let Some(bounds) = entries.first().zip(entries.last()).map(|(&first, &last)| first..=last) else {
        return;
    };
    for (addresses, _) in image.segments(libc::PT_LOAD).filter(|(_, flags)| flags & libc::PF_X != 0) {
        let code = image.bytes_from(addresses.start).unwrap_or_default();
        // An operand in memory is an offset from the instruction's end.
        for (end, bytes) in (addresses.start + 6..).zip(code.windows(6)) {
            let operand =
                end.wrapping_add(i32::from_le_bytes([bytes[2], bytes[3], bytes[4], bytes[5]]) as u64);
            if bounds.contains(&operand) && !matches!(bytes, [0xff, 0x15 | 0x25, ..]) {
                entries.remove(&operand);
            }
        }
    }
}

impl Import<'_> {
    pub fn target(&self) -> u64 {
        // SAFETY: the entry lies in the image.
        unsafe { read(self.entry) }
    }

    /// Until its first call, an entry leads to the image's own stub, which asks the loader.
    pub fn may_be_unbound(&self) -> bool {
        self.is_call && self.image.segment_at(self.target()).is_some()
    }

    /// Has the loader put the function there, and not in the entry. So it is found by the loader's own rules.
    pub fn bind_into(&self, place: &'static AtomicU64) -> io::Result<()> {
        self.write(self.relocation, (place.as_ptr().expose_provenance() as u64).wrapping_sub(self.image.bias))
    }

    pub fn point_to(&self, function: u64) -> io::Result<()> {
        self.write(self.entry, function)
    }

    fn write(&self, address: u64, value: u64) -> io::Result<()> {
        let page_of = |address: u64| address & !(PAGE_BYTES - 1);
        let flags = self.image.segment_at(address).map_or(libc::PF_R, |(_, flags)| flags);
        let mut sealed = self.image.segments(libc::PT_GNU_RELRO);
        let is_sealed = sealed.any(|(part, _)| (page_of(part.start)..page_of(part.end)).contains(&address));
        let is_writable = flags & libc::PF_W != 0 && !is_sealed;
        let protect = |extra| {
            let usual = libc::PROT_READ | if flags & libc::PF_X != 0 { libc::PROT_EXEC } else { 0 };
            let page = std::ptr::without_provenance_mut(page_of(address) as usize);
            // SAFETY: the page keeps all the access that it had.
            match is_writable || unsafe { libc::mprotect(page, PAGE_BYTES as usize, usual | extra) } == 0 {
                true => Ok(()),
                false => Err(io::Error::last_os_error()),
            }
        };
        protect(libc::PROT_WRITE)?;
        // SAFETY: it is an aligned word of the image, and writable now.
        unsafe { AtomicU64::from_ptr(std::ptr::with_exposed_provenance_mut(address as usize)) }
            .store(value, Ordering::Release);
        protect(0)
    }
}

//! A code object: an ELF file for an AMD GPU. Nothing in it is trusted.

use std::collections::HashMap;
use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

/// In a kernel descriptor: where its properties are, and the one that means waves of 32.
const PROPERTIES_AT: u64 = 56;
const IS_WAVE32: u16 = 1 << 10;

pub(super) struct Elf<'a> {
    pub file: ElfFile64<'a, LittleEndian>,
    /// By address.
    functions: Vec<Function<'a>>,
    /// Of all its kernels, if they agree.
    wave_size: Option<u64>,
}

pub(super) struct Function<'a> {
    pub name: &'a str,
    pub addresses: Range<u64>,
    wave_size: Option<u64>,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(|cause| cause.to_string())?;
        if file.elf_header().e_machine.get(LittleEndian) != object::elf::EM_AMDGPU {
            return Err("it is not for an AMD GPU".into());
        }
        let mut elf = Self { file, functions: Vec::new(), wave_size: None };
        let symbols = || elf.file.symbols().chain(elf.file.dynamic_symbols());
        let descriptors = symbols().filter_map(|symbol| {
            let kernel = symbol.name().ok()?.strip_suffix(".kd")?;
            let section = elf.file.section_by_index(symbol.section_index()?).ok()?;
            let properties = section.data_range(symbol.address().checked_add(PROPERTIES_AT)?, 2).ok()??;
            let is_wave32 = u16::from_le_bytes(properties.try_into().ok()?) & IS_WAVE32 != 0;
            Some((kernel, if is_wave32 { 32 } else { 64 }))
        });
        let wave_sizes: HashMap<_, u64> = descriptors.collect();
        let code = symbols().filter(|symbol| symbol.kind() == SymbolKind::Text).filter_map(|symbol| {
            let section = elf.file.section_by_index(symbol.section_index()?).ok()?;
            let section_end = section.address().checked_add(section.data().ok()?.len() as u64)?;
            // Assembly written by hand often gives no size.
            let size = Some(symbol.size()).filter(|&size| size > 0).unwrap_or(u64::MAX);
            let addresses = symbol.address()..symbol.address().saturating_add(size).min(section_end);
            let name = symbol.name().ok().filter(|_| section.address() <= addresses.start)?;
            Some(Function { name, addresses, wave_size: wave_sizes.get(name).copied() })
        });
        let mut functions: Vec<_> = code.filter(|function| !function.addresses.is_empty()).collect();
        functions.sort_by_key(|function| (function.addresses.start, function.wave_size.is_none()));
        functions.dedup_by_key(|function| function.addresses.start);
        for next in 1..functions.len() {
            functions[next - 1].addresses.end =
                functions[next - 1].addresses.end.min(functions[next].addresses.start);
        }
        elf.functions = functions;
        elf.wave_size = wave_sizes
            .values()
            .copied()
            .min()
            .filter(|&least| wave_sizes.values().all(|&size| size == least));
        Ok(elf)
    }

    pub fn function_at(&self, address: u64) -> Option<&Function<'a>> {
        let after = self.functions.partition_point(|function| function.addresses.start <= address);
        self.functions[..after].last().filter(|function| function.addresses.contains(&address))
    }

    pub fn wave_size_at(&self, address: u64) -> Option<u64> {
        self.function_at(address).and_then(|function| function.wave_size).or(self.wave_size)
    }

    /// The code from an address to the end of its section.
    pub fn code_at(&self, address: u64) -> Option<&'a [u8]> {
        self.file.sections().filter(|section| section.kind() == SectionKind::Text).find_map(|section| {
            let skipped = usize::try_from(address.checked_sub(section.address())?).ok()?;
            section.data().ok()?.get(skipped..).filter(|code| !code.is_empty())
        })
    }
}

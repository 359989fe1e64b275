//! The functions of a host's executable or shared library, by its ELF symbols.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile64, Sym};
use object::{LittleEndian, Object, ReadCache, elf};

use crate::demangle::demangle;

type Elf<'a> = ElfFile64<'a, LittleEndian, &'a ReadCache<File>>;

#[derive(Debug, Default)]
pub struct Functions {
    pub build_id: Option<String>,
    /// In order of address, with their symbols.
    all: Vec<(Range<u64>, Box<str>)>,
}

impl Functions {
    /// It reads only the symbol tables, since a framework's library has gigabytes of kernels.
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut functions = Self::default();
        functions.add_file(path)?;
        if let Some(separate) = functions.build_id.as_deref().and_then(debug_file) {
            let _ = functions.add_file(&separate);
        }
        functions.sort();
        Ok(functions)
    }

    pub fn extend(&mut self, functions: impl IntoIterator<Item = (Range<u64>, Box<str>)>) {
        self.all.extend(functions);
        self.sort();
    }

    /// Of a function's aliases, the plainest stays: `read`, not `__libc_read`.
    fn sort(&mut self) {
        let rank = |(addresses, symbol): &(Range<u64>, Box<str>)| {
            (addresses.start, symbol.len() - symbol.trim_start_matches('_').len(), symbol.len())
        };
        self.all.sort_by(|one, other| rank(one).cmp(&rank(other)).then_with(|| one.1.cmp(&other.1)));
        self.all.dedup_by_key(|(addresses, _)| addresses.start);
    }

    fn add_file(&mut self, path: &Path) -> Result<(), String> {
        // Opening a pipe would wait for ever.
        if !path.metadata().map_err(|error| error.to_string())?.is_file() {
            return Err("it is not a file".into());
        }
        let cache = ReadCache::new(File::open(path).map_err(|error| error.to_string())?);
        let file = Elf::parse(&cache).map_err(|_| "it is not an ELF file")?;
        self.build_id = self.build_id.take().or(file.build_id().ok().flatten().map(hexadecimal));
        for table in [file.elf_symbol_table(), file.elf_dynamic_symbol_table()] {
            let names = file.section_by_index(table.string_section()).ok();
            let names = names.and_then(|section| object::ObjectSection::data(&section).ok());
            let names = object::StringTable::<&[u8]>::new(names.unwrap_or_default());
            self.all.extend(table.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC).filter_map(
                |symbol| {
                    let (start, size) = (symbol.st_value(LittleEndian), symbol.st_size(LittleEndian));
                    let name = symbol.name(LittleEndian, names).ok().filter(|_| start > 0 && size > 0)?;
                    Some((start..start.checked_add(size)?, String::from_utf8_lossy(name).into()))
                },
            ));
        }
        Ok(())
    }

    /// The function that an address of the file lies in, and its symbol.
    pub fn at(&self, address: u64) -> Option<&(Range<u64>, Box<str>)> {
        let after = self.all.partition_point(|(addresses, _)| addresses.start <= address);
        self.all[..after].last().filter(|(addresses, _)| addresses.contains(&address))
    }
}

/// Where distributions install a stripped file's symbols.
fn debug_file(build_id: &str) -> Option<PathBuf> {
    let (folder, name) = build_id.split_at_checked(2)?;
    Some(format!("/usr/lib/debug/.build-id/{folder}/{name}.debug").into())
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A function's name. The copies and parts that a compiler makes, such as `solve.cold`, count as the function.
pub fn name_of(symbol: &str) -> String {
    let whole = symbol.split(['.', '@']).next().filter(|whole| !whole.is_empty() && !symbol.contains('$'));
    let mut name = demangle(whole.unwrap_or(symbol));
    // Rust's names end in a hash.
    let is_hash = |end: &str| end.len() == 16 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.truncate(
        name.rsplit_once("::h").filter(|(_, end)| is_hash(end)).map_or(name.len(), |(path, _)| path.len()),
    );
    name
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_compilers_copies_of_a_function_have_its_name() {
        let symbols = ["solve.constprop.0", "_Z4stepi.cold", "memcpy@@GLIBC_2.14", ".omp_outlined."];
        assert_eq!(symbols.map(super::name_of), ["solve", "step(int)", "memcpy", ".omp_outlined."]);
        assert_eq!(super::name_of("_ZN3app4step17h85b8161b92bcbb5eE.llvm.7"), "app::step");
    }
}

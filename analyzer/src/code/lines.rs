//! Source lines and inlined calls from a code object's DWARF, as rocprofv3 gives them.
//!
//! addr2line finds the calls. Lines and file names are read here, since rocprofv3 differs from it in two
//! ways: an instruction of no line counts for the line before it, and relative paths stay relative.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, DwarfSections, EndianSlice, LittleEndian, UnitRef};
use object::{Object, ObjectSection};

use super::elf::Elf;
use super::location::{Frame, Location, MAX_FRAMES};
use crate::names::demangle;

/// What a compressed section may grow to.
const MAX_EXPANSION: u64 = 200;
/// addr2line recurses into nested entries.
const MAX_NESTING: isize = 500;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub(super) struct Sections<'a>(DwarfSections<Cow<'a, [u8]>>);

pub(super) struct Lines<'a> {
    context: Context<Reader<'a>>,
    /// By the offset of their unit.
    tables: HashMap<usize, Table>,
    /// By their symbols.
    names: HashMap<&'a [u8], Arc<str>>,
}

/// One compilation unit's.
#[derive(Default)]
struct Table {
    /// Address, file and line, by address.
    rows: Vec<(u64, u64, u64)>,
    files: HashMap<u64, Option<Arc<str>>>,
    folder: Option<Arc<str>>,
}

impl<'a> Sections<'a> {
    /// `None` without debug information.
    pub fn of(elf: &Elf<'a>) -> Result<Option<Self>, String> {
        let load = |id: gimli::SectionId| {
            let Some(section) = elf.file.section_by_name(id.name()) else { return Ok(Cow::from(&[][..])) };
            let stored = section.compressed_data().map_err(|cause| cause.to_string())?;
            if stored.uncompressed_size > stored.data.len() as u64 * MAX_EXPANSION {
                return Err(format!("{} claims to be over {MAX_EXPANSION} times its size", id.name()));
            }
            stored.decompress().map_err(|cause| cause.to_string())
        };
        elf.file.section_by_name(".debug_line").map(|_| DwarfSections::load(load).map(Self)).transpose()
    }

    pub fn lines(&self) -> Result<Lines<'_>, String> {
        let dwarf = self.0.borrow(|section| Reader::new(section, LittleEndian));
        if nesting(&dwarf).map_err(|cause| cause.to_string())? > MAX_NESTING {
            return Err(format!("its entries nest more than {MAX_NESTING} deep"));
        }
        let context = Context::from_dwarf(dwarf).map_err(|cause| cause.to_string())?;
        Ok(Lines { context, tables: HashMap::new(), names: HashMap::new() })
    }
}

fn nesting(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<isize> {
    let (mut headers, mut deepest) = (dwarf.units(), 0);
    while let Some(header) = headers.next()? {
        let abbreviations = dwarf.abbreviations(&header)?;
        let mut entries = header.entries_raw(&abbreviations, None)?;
        while !entries.is_empty() {
            deepest = deepest.max(entries.next_depth());
            if let Some(abbreviation) = entries.read_abbreviation()? {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
    }
    Ok(deepest)
}

impl Lines<'_> {
    pub fn locate(&mut self, address: u64) -> gimli::Result<Option<Location>> {
        let Some(unit) = self.context.find_dwarf_and_unit(address).skip_all_loads() else { return Ok(None) };
        let key = unit.header.offset().0;
        if !self.tables.contains_key(&key) {
            // A damaged table is read only once.
            self.tables.insert(key, Table::default());
            self.tables.insert(key, Table::read(unit)?);
        }
        let table = self.tables.entry(key).or_default();
        let after = table.rows.partition_point(|&(start, ..)| start <= address);
        let Some(&(start, file, line)) = table.rows[..after].last() else { return Ok(None) };

        let mut calls = self.context.find_frames(start).skip_all_loads()?;
        let (mut frames, mut place) = (Vec::new(), Some((file, line)));
        while frames.len() < MAX_FRAMES {
            let (function, entry) =
                calls.next()?.map_or((None, None), |call| (call.function, call.dw_die_offset));
            let function = function.map(|function| {
                let name = || demangle(&function.name.to_string_lossy()).into();
                self.names.entry(function.name.slice()).or_insert_with(name).clone()
            });
            if let Some((file, line)) = place
                && let Some(file) = table.file(unit, file)
            {
                frames.push(Frame { file, line, folder: table.folder.clone(), function });
            }
            let Some(entry) = entry else { break };
            let entry = unit.entry(entry)?;
            let number = |name| match entry.attr_value(name)? {
                AttributeValue::FileIndex(index) => Some(index),
                other => other.udata_value(),
            };
            place = number(gimli::DW_AT_call_file).zip(number(gimli::DW_AT_call_line));
        }
        frames.reverse();
        Ok(Location::of(frames))
    }
}

impl Table {
    fn read(unit: UnitRef<Reader>) -> gimli::Result<Self> {
        let mut rows = Vec::new();
        if let Some(program) = unit.line_program.clone() {
            let mut program = program.rows();
            while let Some((_, row)) = program.next_row()? {
                let line = row.line().filter(|_| !row.end_sequence());
                rows.extend(line.map(|line| (row.address(), row.file_index(), line.get())));
            }
        }
        // Of the rows at one address, the last holds.
        rows.sort_by_key(|&(address, ..)| address);
        let folder = unit.comp_dir.map(|folder| folder.to_string_lossy().into());
        Ok(Self { rows, files: HashMap::new(), folder })
    }

    fn file(&mut self, unit: UnitRef<Reader>, index: u64) -> Option<Arc<str>> {
        let read = || {
            let header = unit.line_program.as_ref()?.header();
            let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
            let entry = header.file(index)?;
            let name = text(entry.path_name())?;
            Some(match entry.directory(header).and_then(text) {
                Some(folder) if !name.starts_with('/') && !folder.is_empty() => {
                    format!("{folder}/{name}").into()
                }
                _ => name.into(),
            })
        };
        self.files.entry(index).or_insert_with(read).clone()
    }
}

//! Gives a profile's spots their instructions and source lines, from the code objects that the trace saved.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::disassemble::disassemble;
use super::elf::Elf;
use super::lines::Sections;
use super::profile::{Content, Detail, Profile, Spot};
use crate::model::{Progress, Result, listed};
use crate::units::counted;

/// The most code of one object that is listed whole.
const MAX_LISTED_BYTES: u64 = 8 << 20;

impl Profile {
    pub(super) fn describe(&mut self, detail: Detail) -> Result<()> {
        if detail == Detail::Kernels {
            return Ok(());
        }
        let mut by_object = BTreeMap::<_, Vec<Spot>>::new();
        self.spots.drain(..).for_each(|spot| by_object.entry(spot.object).or_default().push(spot));
        let (progress, mut problems) = (Progress::current(), BTreeMap::<String, Vec<&str>>::new());
        let stage = progress.begin("Reading code objects".into(), by_object.len() as u64);
        let mut undebugged = 0;
        for (object, mut spots) in by_object {
            let object = object.and_then(|at| self.objects.get_index(at));
            let found = match object {
                Some((Content::Saved(bytes), _)) => describe(bytes, &mut spots, detail),
                Some(_) if spots.iter().all(|spot| spot.instruction.is_none()) => {
                    Problems::with_all("the trace does not hold the code")
                }
                _ => Problems::default(),
            };
            if found.with_lines.is_none() {
                let is_code = |spot: &&Spot| object.is_some() || spot.instruction.is_some();
                undebugged += spots.iter().filter(is_code).filter(|spot| spot.location.is_none()).count();
            }
            let found = found.with_text.into_iter().chain(found.with_lines);
            let name = object.map_or("", |(_, name)| name);
            found.for_each(|problem| problems.entry(problem).or_default().push(name));
            self.spots.extend(spots);
            progress.check()?;
            stage.advance(1);
        }
        self.spots.sort_by(|a, b| (&a.kernel, a.object, a.offset).cmp(&(&b.kernel, b.object, b.offset)));
        let warning = |(problem, names): (String, Vec<&str>)| format!("{}: {problem}", listed(names.iter()));
        self.warnings.extend(problems.into_iter().map(warning));
        if undebugged > 0 {
            self.notes.push(format!(
                "No source line is known for {}: compile with -g or -gline-tables-only to get them.",
                counted(undebugged as u64, "instruction", "instructions")
            ));
        }
        Ok(())
    }
}

/// The instruction and the source line at each of some offsets in a code object, as far as they can be had.
pub(crate) fn texts_at(elf: &[u8], offsets: BTreeSet<u64>) -> BTreeMap<u64, [Option<String>; 2]> {
    let mut spots =
        Vec::from_iter(offsets.into_iter().map(|at| Spot { offset: Some(at), ..Spot::default() }));
    describe(elf, &mut spots, Detail::Instructions);
    let texts = |spot: Spot| Some((spot.offset?, [spot.instruction, spot.location.map(|at| at.text)]));
    spots.into_iter().filter_map(texts).collect()
}

#[derive(Default)]
struct Problems {
    with_text: Option<String>,
    with_lines: Option<String>,
}

impl Problems {
    fn with_all(cause: &str) -> Self {
        Self { with_text: None, with_lines: Some(format!("no instructions or source lines, since {cause}")) }
    }
}

fn describe(bytes: &[u8], spots: &mut Vec<Spot>, detail: Detail) -> Problems {
    let elf = match Elf::parse(bytes) {
        Ok(elf) => elf,
        Err(cause) => return Problems::with_all(&format!("the code object is damaged ({cause})")),
    };
    let with_text =
        (detail >= Detail::Instructions).then(|| add_instructions(bytes, &elf, spots, detail).err());
    Problems {
        with_text: with_text
            .flatten()
            .map(|cause| format!("no instruction text, since no disassembler worked ({cause})")),
        with_lines: (add_locations(&elf, spots).err()).map(|cause| {
            format!("source lines are missing, since the debug information is damaged ({cause})")
        }),
    }
}

fn add_instructions(bytes: &[u8], elf: &Elf, spots: &mut Vec<Spot>, detail: Detail) -> Result<(), String> {
    let offsets: BTreeSet<_> = spots.iter().filter_map(|spot| spot.offset).collect();
    // Each with a spot of its own, which stands for the others in it.
    let (mut functions, mut room) = (BTreeMap::<u64, (Range<u64>, Spot)>::new(), MAX_LISTED_BYTES);
    for spot in spots.iter().filter(|_| detail == Detail::Functions) {
        let Some(function) = spot.offset.and_then(|offset| elf.function_at(offset)) else { continue };
        let Range { start, end } = function.addresses;
        if !functions.contains_key(&start) && end - start <= room {
            room -= end - start;
            let Spot { kernel, object, callee, .. } = spot.clone();
            functions.insert(start, (start..end, Spot { kernel, object, callee, ..Spot::default() }));
        }
    }
    let singles = offsets.iter().filter(|&&at| elf.code_at(at).is_some()).map(|&at| at..at.saturating_add(1));
    let mut stretches: Vec<_> =
        functions.values().map(|(addresses, _)| addresses.clone()).chain(singles).collect();
    stretches.sort_by_key(|stretch| stretch.start);
    if stretches.is_empty() {
        return Ok(());
    }
    let listing = disassemble(bytes, &stretches)?;
    for spot in spots.iter_mut().filter(|spot| spot.instruction.is_none()) {
        spot.instruction = spot.offset.and_then(|offset| listing.get(&offset).cloned());
    }
    for (addresses, like) in functions.into_values() {
        let cold = listing.range(addresses).filter(|(offset, _)| !offsets.contains(offset));
        spots.extend(cold.map(|(&at, text)| Spot {
            offset: Some(at),
            instruction: Some(text.clone()),
            ..like.clone()
        }));
    }
    Ok(())
}

fn add_locations(elf: &Elf, spots: &mut [Spot]) -> Result<(), String> {
    let Some(sections) = Sections::of(elf)? else { return Ok(()) };
    let (mut lines, mut result) = (sections.lines()?, Ok(()));
    for spot in spots.iter_mut().filter(|spot| spot.location.is_none()) {
        match spot.offset.map_or(Ok(None), |offset| lines.locate(offset)) {
            Ok(location) => spot.location = location,
            Err(cause) => result = Err(cause.to_string()),
        }
    }
    result
}

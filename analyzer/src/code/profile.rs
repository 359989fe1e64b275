//! A trace's samples and thread traces by instruction. Equal code adds up, wherever it was loaded.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use indexmap::IndexMap;
use roctape_collector::format::Row;
use roctape_collector::format::tables::{CodeObject, PcSample, TracedInstruction, key};

use super::elf::Elf;
use super::gather::{Count, Counts, gather, is_by_dispatch};
use super::location::Location;
use super::weight::Weight;
use crate::model::{Process, Result, Trace, Window, listed};
use crate::names::demangle;
use crate::table::Report;
use crate::units::{bytes, counted};

pub(crate) const UNKNOWN_KERNEL: &str = "unknown kernel";

/// An instruction of a kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spot {
    pub kernel: Option<Arc<str>>,
    /// A position in [`Profile::objects`].
    pub object: Option<usize>,
    pub offset: Option<u64>,
    pub instruction: Option<String>,
    pub location: Option<Location>,
    /// The function that has it, if that is one that the kernel calls and did not inline.
    pub callee: Option<Arc<str>>,
    pub weight: Weight,
}

/// What tells code objects apart: their bytes, a hash of what a thread trace lists, or else their names.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Content {
    Saved(Vec<u8>),
    Traced(u64),
    Named(String),
}

/// How much to look up. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Kernels,
    Lines,
    Instructions,
    /// Adds the instructions without samples of each function that has any.
    Functions,
}

pub(crate) struct Profile {
    /// By kernel, code object and offset.
    pub spots: Vec<Spot>,
    /// With their names.
    pub(super) objects: IndexMap<Content, String>,
    pub(super) warnings: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) if_empty: String,
}

/// A spot's kernel, code object, offset, and the instruction and source that its rows carry.
type Key = (Option<Arc<str>>, Option<usize>, Option<u64>, Option<String>, Option<String>);

impl Profile {
    pub fn of(trace: &Trace, window: Window, detail: Detail) -> Result<Self> {
        let (mut objects, mut counts) = (IndexMap::new(), BTreeMap::<Key, Count>::new());
        for process in trace.processes() {
            let sites = gather(trace, process, window)?;
            let positions = add_objects(trace, process, &sites, &mut objects)?;
            let mut names = HashMap::<u64, Arc<str>>::new();
            for (site, part) in sites {
                let mut name = |id| names.entry(id).or_insert_with(|| process.kernel_name(id).into()).clone();
                let object = site.code_object.map(|id| positions[&id]);
                let key = (site.symbol.map(&mut name), object, site.offset, site.instruction, site.source);
                let count = counts.entry(key).or_default();
                count.weight.add(&part.weight);
                count.upper_lanes += part.upper_lanes;
            }
        }
        let mut spots = spots(counts, &objects);
        if let Some(name) = &trace.filter().name {
            let mut known = HashMap::new();
            let mut is_wanted =
                |kernel: &Arc<str>| *known.entry(kernel.clone()).or_insert_with(|| name.is_match(kernel));
            spots.retain(|spot| spot.kernel.as_ref().is_some_and(&mut is_wanted));
        }
        let mut profile =
            Self { spots, objects, warnings: Vec::new(), notes: Vec::new(), if_empty: String::new() };
        profile.remark(trace, window);
        profile.describe(detail)?;
        Ok(profile)
    }

    fn remark(&mut self, trace: &Trace, window: Window) {
        let [has_samples, has_traces] =
            [PcSample::TABLE, TracedInstruction::TABLE].map(|it| trace.row_count(it) > 0);
        let of_processes = |key| trace.processes().iter().filter_map(move |process| process.property(key));
        let properties = trace.processes().iter().flat_map(|process| &process.properties);
        let intervals: BTreeSet<_> = (properties
            .filter(|(name, _)| name.starts_with(key::PC_SAMPLING_INTERVAL_PREFIX)))
        .map(|(_, interval)| interval)
        .collect();
        if intervals.len() > 1 {
            let intervals = listed(intervals.iter());
            self.warnings.push(format!("GPUs were sampled at different intervals, so their samples do not weigh the same: {intervals}"));
        } else {
            self.notes
                .extend(intervals.first().map(|interval| format!("Waves were sampled every {interval}.")));
        }
        self.if_empty = match has_samples || has_traces {
            false if !intervals.is_empty() => {
                "No PC samples in this trace: its kernels may be shorter than the interval."
            }
            false if of_processes(key::PC_SAMPLING).next().is_some() => "No PC samples in this trace.",
            false => "No PC samples in this trace. `roctape record --pc-sampling` takes them.",
            true if trace.filter().skips_rows() => "No PC samples match the filters.",
            true => "No PC samples in this window.",
        }
        .into();
        self.warnings.extend(trace.window_warning(window).filter(|_| has_samples));
        if has_traces && is_by_dispatch(trace) {
            self.warnings.push("thread traces are left out: they name no GPU and no range".into());
        } else if has_traces && window != Window::ALL {
            self.warnings.push("thread traces have no times, so they count whole in any window".into());
        }
        let nameless = Weight::sum(self.spots.iter().filter(|it| it.kernel.is_none()).map(|it| &it.weight));
        if nameless.samples > 0 {
            let samples = counted(nameless.samples, "sample", "samples");
            self.warnings
                .push(format!("the kernel of {samples} is unknown: the trace lacks their dispatches"));
        }
    }

    pub fn total(&self) -> Weight {
        Weight::sum(self.spots.iter().map(|spot| &spot.weight))
    }

    pub fn object_name(&self, spot: &Spot) -> Option<&str> {
        spot.object.map(|at| self.objects[at].as_str())
    }

    /// Has a report say what there is to know about the profile.
    pub fn explain<'t>(&self, mut report: Report<'t>) -> Report<'t> {
        report.clips_texts = true;
        report.if_empty.clone_from(&self.if_empty);
        report.own_warnings.extend(self.warnings.iter().cloned());
        report.notes.extend(self.notes.iter().cloned());
        report
    }
}

/// Gives the positions of a process's code objects, by their ids.
fn add_objects(
    trace: &Trace,
    process: &Process,
    sites: &Counts,
    objects: &mut IndexMap<Content, String>,
) -> Result<HashMap<u64, usize>> {
    let ids: BTreeSet<_> = sites.keys().filter_map(|site| site.code_object).collect();
    let (mut names, mut positions, mut hashes) = (HashMap::new(), HashMap::new(), HashMap::<_, u64>::new());
    for (site, _) in sites.iter().filter(|(_, count)| count.weight.traced.is_some()) {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        *hashes.entry(site.code_object).or_default() ^=
            hasher.hash_one((site.offset, &site.instruction, &site.source));
    }
    if !ids.is_empty() {
        trace.scan(CodeObject::TABLE).of_process(process).unfiltered().columns(&["id", "uri"]).for_each(
            |batch| {
                let rows = batch.rows::<CodeObject>().filter(|row| ids.contains(&row.id));
                names.extend(rows.filter_map(|row| Some((row.id, name_in(batch.texts.get(row.uri)?)))));
            },
        )?;
    }
    for id in ids {
        trace.progress().check()?;
        let name = names.remove(&id).unwrap_or_else(|| format!("code object {id}"));
        let traced = hashes.get(&Some(id)).map(|&hash| Content::Traced(hash));
        let content = process
            .code_object_elf(id)
            .map(Content::Saved)
            .or(traced)
            .unwrap_or_else(|| Content::Named(name.clone()));
        let entry = objects.entry(content);
        positions.insert(id, entry.index());
        entry.or_insert(name);
    }
    Ok(positions)
}

/// `app at 0x2000` for `file:///bin/app#offset=8192&size=4096`. Those in memory differ only in their size.
fn name_in(uri: &str) -> String {
    let (place, fragment) = uri.split_once(['#', '?']).unwrap_or((uri, ""));
    let number = |key: &str| {
        let text = fragment.split('&').find_map(|pair| pair.strip_prefix(key))?;
        text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
    };
    let file = place.rsplit('/').next().unwrap_or(place);
    match (place.starts_with("memory:"), number("size="), number("offset=")) {
        (true, Some(size), _) => format!("{} in memory", bytes(size)),
        (false, _, Some(offset @ 1..)) => format!("{file} at {offset:#x}"),
        _ => file.into(),
    }
}

/// Asks the code for what rows cannot tell: the size of a wave, and the kernel of a sample without a dispatch.
fn spots(counts: BTreeMap<Key, Count>, objects: &IndexMap<Content, String>) -> Vec<Spot> {
    let elves: Vec<_> = (objects.keys())
        .map(|content| if let Content::Saved(bytes) = content { Elf::parse(bytes).ok() } else { None })
        .collect();
    let is_wide = |(key, count): (&Key, &Count)| (count.upper_lanes > 0).then(|| key.0.clone());
    let wide_kernels: HashSet<_> = counts.iter().filter_map(is_wide).collect();
    let (mut names, mut spots) = (HashMap::<&str, Arc<str>>::new(), BTreeMap::<Key, Spot>::new());
    for ((kernel, object, offset, instruction, source), Count { mut weight, upper_lanes }) in counts {
        let code = object.and_then(|at| elves[at].as_ref()).zip(offset);
        if weight.samples > 0 {
            let by_code = code.and_then(|(elf, offset)| elf.wave_size_at(offset));
            weight.wave_size = by_code.or(wide_kernels.contains(&kernel).then_some(64)).or(weight.wave_size);
            weight.lanes += if by_code == Some(32) { 0 } else { upper_lanes };
        }
        let function = code.and_then(|(elf, offset)| elf.function_at(offset));
        let function =
            function.map(|it| names.entry(it.name).or_insert_with(|| demangle(it.name).into()).clone());
        let kernel = kernel.or(function.clone());
        let new = || Spot {
            callee: function.filter(|function| Some(function) != kernel.as_ref()),
            location: source.clone().map(Location::parse),
            ..Spot {
                kernel: kernel.clone(),
                object,
                offset,
                instruction: instruction.clone(),
                ..Spot::default()
            }
        };
        let key = (kernel.clone(), object, offset, instruction.clone(), source.clone());
        spots.entry(key).or_insert_with(new).weight.add(&weight);
    }
    spots.into_values().collect()
}

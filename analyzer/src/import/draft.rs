//! What a converter writes into: a temporary trace file for each process.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};
use roctape_collector::format::tables::{
    self, Domain, Ending, Label, Operation, Outcome, Property, Source, SourceState, Subject, Symbol, key,
    stream,
};
use roctape_collector::format::{Row, TextId, Texts, TraceFile, TraceWriter};

use super::{Input, link, refuse};
use crate::model::{Error, Progress, Result};

/// The property with the size of the files that a process was read from.
pub(crate) const IMPORTED_BYTES: &str = "imported_bytes";
/// Each takes a file descriptor and a few MiB.
const MAX_PROCESSES: usize = 512;
const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_WARNINGS: usize = 16;

/// The processes of one run.
pub(super) struct Run {
    path: PathBuf,
    /// For `info`: the format's name, which its converter sets.
    pub format: &'static str,
    drafts: BTreeMap<(usize, Option<u64>), Draft>,
    whole: Vec<TraceFile>,
    warnings: Vec<String>,
    is_partial: bool,
}

impl Run {
    pub fn new(path: &Path) -> Self {
        let (drafts, whole, warnings) = Default::default();
        Self { path: path.into(), format: "", drafts, whole, warnings, is_partial: false }
    }

    /// The process with this pid, or the one whose pid the file does not give.
    pub fn process(&mut self, pid: Option<u64>) -> Result<&mut Draft> {
        self.process_of_part(0, pid)
    }

    /// The same, in a file whose parts may come from different hosts and so repeat a pid.
    pub fn process_of_part(&mut self, part: usize, pid: Option<u64>) -> Result<&mut Draft> {
        let is_full = self.drafts.len() == MAX_PROCESSES;
        match self.drafts.entry((part, pid)) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(_) if is_full => Err(refuse(
                &self.path,
                format!("it has more than {MAX_PROCESSES} processes, the limit for one file"),
            )),
            Entry::Vacant(place) => Ok(place.insert(Draft::new(pid)?)),
        }
    }

    /// Adds a file that needs no converting.
    pub fn add_whole(&mut self, file: TraceFile) {
        self.whole.push(file);
    }

    /// Says something that every report on the run must repeat.
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Warns that events are missing, and marks the trace as not complete.
    pub fn warn_partial(&mut self, warning: String) {
        self.is_partial = true;
        self.warn(warning);
    }

    pub fn warn_cut(&mut self, input: &Input) {
        self.warn_partial(format!(
            "{} is cut short; what came before the cut was read",
            input.path().display()
        ));
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_empty()
            && !self.drafts.values().any(|draft| tables::EVENTS.iter().any(|table| draft.has(table)))
    }

    pub(super) fn finish(mut self, inputs: &[Input]) -> Result<Vec<TraceFile>> {
        inputs.iter().filter(|input| input.was_cut()).for_each(|input| self.warn_cut(input));
        if self.drafts.is_empty() && self.whole.is_empty() {
            self.process(None)?;
        }
        let bytes = inputs.iter().map(Input::len_bytes).sum::<u64>().to_string();
        for mut draft in self.drafts.into_values() {
            draft.property(IMPORTED_BYTES, &bytes)?;
            draft.property(key::IMPORTED_FROM, self.format)?;
            for (number, warning) in self.warnings.iter().enumerate() {
                draft.property(&format!("{}import-{number:02}", key::WARNING_PREFIX), warning)?;
            }
            let outcome = if self.is_partial { Some(Outcome::Partial) } else { draft.outcome };
            draft.push(&Ending { time_ns: 0, outcome })?;
            self.whole.push(draft.finish(&self.path)?);
        }
        Ok(self.whole)
    }
}

/// One process's rows, in any order, as the other tool's file has them:
///
/// - The `id` of a call or push/pop range is its correlation id, and so is the `call` of the GPU work
///   that it launched. Linking fills in every `range` and `depth`, and what the work lacks of
///   `thread`, `operation`, `launch_ns`, `stream` and `graph`.
/// - A range's `name` has no parent. Its `kind` is left out if the file does not tell.
/// - A call has no argument text: linking would have to hold all of it in memory.
pub(super) struct Draft {
    writer: TraceWriter<File>,
    /// A bit for the id of each table that has rows.
    used_tables: u64,
    traced: BTreeSet<Domain>,
    operations: HashMap<Box<[u8]>, u64>,
    /// By name: the variants' other columns, and their ids.
    symbols: HashMap<Box<[u8]>, Vec<(Symbol, u64)>>,
    symbol_count: u64,
    streams: HashSet<u64>,
    progress: Progress,
    /// How its recording ended, where the file tells.
    pub outcome: Option<Outcome>,
}

impl Draft {
    fn new(pid: Option<u64>) -> Result<Self> {
        let writer = TraceWriter::new(tempfile::tempfile().map_err(Error::Spill)?);
        let (traced, operations, symbols, streams) = Default::default();
        let mut draft = Self {
            writer,
            used_tables: 0,
            traced,
            operations,
            symbols,
            symbol_count: 0,
            streams,
            progress: Progress::current(),
            outcome: Some(Outcome::Finished),
        };
        if let Some(pid) = pid {
            draft.property(key::PID, &pid.to_string())?;
        }
        Ok(draft)
    }

    /// A text for the very next [`Self::push`], and no later one.
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Option<TextId> {
        self.writer.texts.text(text)
    }

    #[inline]
    pub fn push<R: Row>(&mut self, row: &R) -> Result<()> {
        self.progress.check()?;
        self.used_tables |= 1 << R::TABLE.id;
        self.writer.push(row).map_err(Error::Spill)?;
        if self.writer.texts.size_bytes() > MAX_TEXT_BYTES {
            self.writer.flush().map_err(Error::Spill)?;
            self.writer.texts = Texts::default();
        }
        Ok(())
    }

    pub fn property(&mut self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (self.text(key), self.text(value));
        self.push(&Property { key, value })
    }

    pub fn label(&mut self, subject: Subject, id: u64, name: impl AsRef<[u8]>) -> Result<()> {
        let name = self.text(name);
        self.push(&Label { subject: Some(subject), id, name })
    }

    /// Says that a domain was traced even if it has no rows. Rows imply it.
    pub fn mark_traced(&mut self, domain: Domain) {
        self.traced.insert(domain);
    }

    /// The id of a function, defined on first use.
    pub fn operation(&mut self, domain: Domain, name: impl AsRef<[u8]>) -> Result<u64> {
        if let Some(&id) = self.operations.get(name.as_ref()) {
            return Ok(id);
        }
        let id = self.operations.len() as u64 + 1;
        self.operations.insert(name.as_ref().into(), id);
        self.mark_traced(domain);
        let name = self.text(name);
        self.push(&Operation { id, domain: Some(domain), name }).map(|()| id)
    }

    /// The id of a kernel's code, defined on first use. `facts` has neither id nor name.
    pub fn symbol(&mut self, name: impl AsRef<[u8]>, facts: Symbol) -> Result<u64> {
        let variants = self.symbols.entry_ref(name.as_ref()).or_default();
        // Only the latest are compared, so that a name with ever-new facts stays cheap.
        if let Some(&(_, id)) = variants.iter().rev().take(64).find(|(known, _)| *known == facts) {
            return Ok(id);
        }
        self.symbol_count += 1;
        let id = self.symbol_count;
        variants.push((facts, id));
        let name = self.text(name);
        self.push(&Symbol { id, name, ..facts }).map(|()| id)
    }

    /// The `stream` cell for a stream that the file knows by a small number, where 0 is the null stream.
    pub fn numbered_stream(&mut self, number: u64) -> Result<u64> {
        // Shifted to look like a handle, and not like a thread's own stream.
        let handle = number.wrapping_shl(4);
        if handle != stream::NULL && self.streams.insert(number) {
            self.label(Subject::Stream, handle, number.to_string())?;
        }
        Ok(handle)
    }

    fn has(&self, table: &roctape_collector::format::Table) -> bool {
        self.used_tables & 1 << table.id != 0
    }

    fn finish(mut self, path: &Path) -> Result<TraceFile> {
        for (table, domain) in [
            (tables::Range::TABLE, Domain::Markers),
            (tables::Mark::TABLE, Domain::Markers),
            (tables::Kernel::TABLE, Domain::Kernels),
            (tables::UntimedKernel::TABLE, Domain::Kernels),
            (tables::Transfer::TABLE, Domain::Copies),
            (tables::Allocation::TABLE, Domain::Allocations),
            (tables::Scratch::TABLE, Domain::Scratch),
        ] {
            self.traced.extend(self.has(table).then_some(domain));
        }
        for domain in self.traced.clone() {
            self.push(&Source { domain: Some(domain), state: Some(SourceState::Traced), reason: None })?;
        }
        let has_host_events = self.has(tables::Call::TABLE) || self.has(tables::Range::TABLE);
        let file = TraceFile::from_file(self.writer.finish().map_err(Error::Spill)?, path)?;
        if has_host_events { link::link(file) } else { Ok(file) }
    }
}

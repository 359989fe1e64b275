//! One process of a trace: its file, and the definitions that its events refer to.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;
use std::time::SystemTime;

use parking_lot::Mutex;
use roctape_collector::format::tables::{
    self, DeviceKind, Domain, LossCause, Outcome, SourceState, Subject, key, stream,
};
use roctape_collector::format::{
    Malformed, ReadError, Row, Segment, SegmentHeader, SegmentRef, Table, TextList, TraceFile,
};

use super::Result;
use super::blind::CaptureFilter;
use super::code_objects::SavedCode;
use super::stacks::Module;
use super::verdict::Judge;
use crate::classify::{CallKind, Class};
use crate::names;

/// A function of a traced API.
#[derive(Clone, Debug)]
pub struct Operation {
    pub domain: Option<Domain>,
    pub name: Option<String>,
    pub kind: CallKind,
}

/// A kernel's code.
#[derive(Debug)]
pub struct Symbol {
    /// Its registers, LDS and scratch. The row's texts mean nothing here.
    pub row: tables::Symbol,
    pub raw_name: Option<String>,
    /// A framework loads thousands of kernels and runs few, so names are demangled on first use.
    name: OnceLock<String>,
    pub(super) class: OnceLock<Class>,
}

/// A CPU or GPU.
#[derive(Clone, Debug)]
pub struct Device {
    /// Its kind, index and limits. The row's texts mean nothing here.
    pub row: tables::Device,
    pub name: Option<String>,
    pub architecture: Option<String>,
}

impl Device {
    /// The product name, or else the instruction set.
    pub fn model(&self) -> Option<&str> {
        [&self.name, &self.architecture]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .find(|text| !text.is_empty())
    }
}

/// How far tracing a domain got.
#[derive(Clone, Debug)]
pub struct Source {
    pub state: Option<SourceState>,
    pub reason: Option<String>,
}

#[derive(Debug)]
pub struct Process {
    /// Its position in [`super::Trace::processes`].
    pub index: usize,
    pub file: TraceFile,
    pub properties: BTreeMap<String, String>,
    pub sources: BTreeMap<Domain, Source>,
    pub operations: HashMap<u64, Operation>,
    pub symbols: HashMap<u64, Symbol>,
    pub devices: BTreeMap<u64, Device>,
    pub(super) modules: BTreeMap<u64, Module>,
    pub losses: BTreeMap<Option<LossCause>, u64>,
    /// How recording ended; `None` if it has not, or if the process died.
    pub outcome: Option<Outcome>,
    pub(super) is_running: bool,
    /// What was unfinished at the last open state.
    pub open_state: Option<tables::OpenState>,
    /// One that is still open lasts `i64::MAX`.
    pub(super) pauses: Vec<tables::Pause>,
    pub(super) capture_filters: Vec<CaptureFilter>,
    /// What asked for the flight recorder's snapshots, with the reasons.
    pub triggers: Vec<(tables::Trigger, String)>,
    /// If earlier pieces are missing: what its clock read when the last of them ended.
    pub(super) cut_ns: Option<u64>,
    /// In order. Once one is chosen, it is the only one.
    pub windows: Vec<super::CaptureWindow>,
    /// The windows up to this number were let go with the earlier pieces.
    pub(super) last_lost_window: u64,
    pub(super) has_chosen_window: bool,
    labels: HashMap<(Subject, u64), String>,
    pub(super) boot_unix_ns: Option<i128>,
    /// What its clock read at trace time zero.
    pub(super) origin_ns: i128,
    /// The segments that reading has found damaged so far, by their offsets.
    pub(super) damaged: Mutex<BTreeMap<u64, SegmentHeader>>,
    pub(super) judge: Judge,
    pub(super) saved_code: SavedCode,
}

impl Process {
    pub(crate) fn load(file: TraceFile) -> Result<Self> {
        let mut process = Self {
            index: 0,
            file,
            properties: BTreeMap::new(),
            sources: BTreeMap::new(),
            operations: HashMap::new(),
            symbols: HashMap::new(),
            devices: BTreeMap::new(),
            modules: BTreeMap::new(),
            losses: BTreeMap::new(),
            outcome: None,
            is_running: false,
            open_state: None,
            pauses: Vec::new(),
            capture_filters: Vec::new(),
            triggers: Vec::new(),
            cut_ns: None,
            windows: Vec::new(),
            last_lost_window: 0,
            has_chosen_window: false,
            labels: HashMap::new(),
            boot_unix_ns: None,
            origin_ns: 0,
            damaged: Mutex::default(),
            judge: Judge::default(),
            saved_code: SavedCode::default(),
        };
        process.load_definitions()?;
        // An export has only its last piece's properties, and its rows were cut when it was written.
        process.cut_ns = process.cut_ns.filter(|_| !process.is_imported());
        process.load_status()?;
        process.is_running = process.find_if_running();
        process.load_capture_filters()?;
        process.load_windows()?;
        process.pauses = process.load_pauses()?;
        process.judge = Judge::new(&process);
        Ok(process)
    }

    fn load_capture_filters(&mut self) -> Result<()> {
        let mut changes = BTreeMap::new();
        self.each_row(|_, row: tables::CaptureFilter, texts| {
            changes.insert(row.id, (row, texts.get(row.value).map(str::to_owned)));
        })?;
        let mut ends_ns = BTreeMap::new();
        for (row, value) in changes.into_values().rev() {
            let during = row.since_ns..ends_ns.insert(row.kind, row.since_ns).unwrap_or(u64::MAX);
            self.capture_filters.extend(row.kind.zip(value).map(|(kind, value)| CaptureFilter {
                kind,
                value,
                during,
            }));
        }
        self.capture_filters.reverse();
        Ok(())
    }

    fn load_pauses(&mut self) -> Result<Vec<tables::Pause>> {
        let mut pauses = Vec::new();
        self.each_row(|_, row, _| pauses.push(row))?;
        for at in self.open_segments(tables::Pause::TABLE) {
            let open = self.read(at, Segment::rows::<tables::Pause>)?.into_iter().flatten();
            pauses.extend(open.map(|pause| tables::Pause { duration_ns: i64::MAX, ..pause }));
        }
        Ok(pauses)
    }

    /// A table's segments in the last open state.
    pub(crate) fn open_segments(&self, table: &Table) -> impl Iterator<Item = &SegmentRef> + use<'_> {
        let id = table.id;
        self.file
            .last_open_state()
            .into_iter()
            .flat_map(|(_, open)| open)
            .filter(move |at| at.header.table == id)
    }

    /// What this process's clock read at a time of the wall clock, if the trace relates the two.
    pub fn clock_at(&self, time: SystemTime) -> Option<u64> {
        let unix_ns = time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as i128;
        (unix_ns - self.boot_unix_ns?).try_into().ok()
    }

    fn load_definitions(&mut self) -> Result<()> {
        let text = |texts: &TextList, id| texts.get(id).map(str::to_owned);
        self.each_row(|this, row: tables::Property, texts| {
            // That of the first of its pieces, which is 0 if that is where recording began.
            if texts.get(row.key) == Some(key::PIECE_START_NS) && this.property(key::PIECE_START_NS).is_none()
            {
                this.cut_ns = texts.get(row.value).and_then(|ns| ns.parse().ok()).filter(|&ns| ns > 0);
            }
            this.properties.extend(text(texts, row.key).zip(text(texts, row.value)));
        })?;
        self.each_row(|this, row: tables::Source, texts| {
            let source = Source { state: row.state, reason: text(texts, row.reason) };
            this.sources.extend(row.domain.zip(Some(source)));
        })?;
        self.each_row(|this, row: tables::Operation, texts| {
            let kind = CallKind::of(texts.get(row.name).unwrap_or_default());
            this.operations
                .insert(row.id, Operation { domain: row.domain, name: text(texts, row.name), kind });
        })?;
        self.each_row(|this, row: tables::Symbol, texts| {
            this.symbols.insert(
                row.id,
                Symbol {
                    row,
                    raw_name: text(texts, row.name),
                    name: OnceLock::new(),
                    class: OnceLock::new(),
                },
            );
        })?;
        self.each_row(|this, row: tables::Device, texts| {
            let device =
                Device { row, name: text(texts, row.name), architecture: text(texts, row.architecture) };
            this.devices.insert(row.id, device);
        })?;
        self.each_row(|this, row: tables::Module, texts| {
            let module = Module {
                path: text(texts, row.path).unwrap_or_default(),
                build_id: text(texts, row.build_id),
            };
            this.modules.insert(row.id, module);
        })?;
        self.each_row(|this, row: tables::Label, texts| {
            this.labels.extend(row.subject.zip(Some(row.id)).zip(text(texts, row.name)));
        })
    }

    fn load_status(&mut self) -> Result<()> {
        self.each_row(|this, row: tables::Loss, _| {
            let count = this.losses.entry(row.cause).or_default();
            *count = count.saturating_add(row.count);
        })?;
        if self
            .file
            .segments(tables::Ending::TABLE)
            .next_back()
            .is_some_and(|at| self.file.is_in_last_piece(at))
        {
            self.each_row(|this, row: tables::Ending, _| this.outcome = row.outcome)?;
        }
        self.each_row(|this, row: tables::Trigger, texts| {
            this.triggers.push((row, texts.get(row.reason).unwrap_or_default().into()));
        })?;
        // A long run has many anchors and open states, of which only the first and the last matter.
        for at in self.file.segments(tables::Anchor::TABLE) {
            let rows = self.read(at, Segment::rows::<tables::Anchor>)?;
            if let Some(anchor) = rows.iter().flatten().next() {
                self.boot_unix_ns = Some(i128::from(anchor.unix_ns) - i128::from(anchor.time_ns));
                break;
            }
        }
        if let Some((at, _)) = self.file.last_open_state() {
            self.open_state = self.read(at, Segment::rows)?.and_then(|mut rows| rows.pop());
        }
        Ok(())
    }

    /// Visits a small table's rows in file order.
    pub(super) fn each_row<R: Row>(&mut self, mut visit: impl FnMut(&mut Self, R, &TextList)) -> Result<()> {
        for at in self.file.segments(R::TABLE).copied().collect::<Vec<_>>() {
            if let Some((rows, texts)) = self.read(&at, |segment| Ok((segment.rows()?, segment.texts()?)))? {
                rows.into_iter().for_each(|row| visit(self, row, &texts));
            }
        }
        Ok(())
    }

    /// Reads and decodes a segment. A damaged one gives `None`, and is counted for the warnings.
    pub fn read<T>(
        &self,
        at: &SegmentRef,
        decode: impl FnOnce(&Segment) -> Result<T, Malformed>,
    ) -> Result<Option<T>> {
        match self.file.read(at).map(|segment| decode(&segment)) {
            Ok(Ok(decoded)) => Ok(Some(decoded)),
            Ok(Err(_)) | Err(ReadError::Damaged { .. }) => {
                self.damaged.lock().insert(at.offset, at.header);
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Trace time for a reading of this process's clock; 0 for one before the trace's first event.
    #[inline]
    pub fn trace_ns(&self, clock_ns: u64) -> u64 {
        (i128::from(clock_ns) - self.origin_ns).clamp(0, u64::MAX.into()) as u64
    }

    /// What its clock read at an edge of a window. The ends of trace time stand for all beyond them.
    pub(crate) fn clock_at_edge(&self, trace_ns: u64) -> u64 {
        match trace_ns {
            0 | u64::MAX => trace_ns,
            _ => (self.origin_ns + i128::from(trace_ns)).clamp(0, u64::MAX.into()) as u64,
        }
    }

    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    pub fn pid(&self) -> Option<u64> {
        self.property(key::PID)?.parse().ok()
    }

    pub fn rank(&self) -> Option<u64> {
        self.property(key::RANK)?.parse().ok()
    }

    pub fn host(&self) -> Option<&str> {
        self.property(key::HOST)
    }

    /// The program's file name, without its folder.
    pub fn program(&self) -> Option<&str> {
        self.property(key::PROGRAM)?.rsplit('/').next()
    }

    pub fn is_simulated(&self) -> bool {
        self.property(key::SIMULATED) == Some("true")
    }

    /// Whether another tool recorded it.
    pub fn is_imported(&self) -> bool {
        self.property(key::IMPORTED_FROM).is_some()
    }

    /// Names the process to a reader: `train (pid 412, rank 3)`.
    pub fn title(&self) -> String {
        let Some(pid) = self.pid() else { return self.file.path().display().to_string() };
        let rank = self.rank().map(|rank| format!(", rank {rank}")).unwrap_or_default();
        format!("{} (pid {pid}{rank})", self.program().unwrap_or("process"))
    }

    /// A table's rows by the segment headers, without those of segments known to be damaged.
    pub fn row_count(&self, table: &Table) -> u64 {
        let damaged = self.damaged.lock();
        let lost = damaged.values().filter(|header| header.table == table.id && !header.open);
        let all = self.file.extent(table).map_or(0, |extent| extent.rows);
        lost.fold(all, |rows, header| rows.saturating_sub(header.rows.into()))
    }

    /// What its clock read at the start of its first event and at the end of its last.
    pub fn event_times(&self) -> Option<(u64, u64)> {
        let timed = tables::EVENTS.iter().filter(|table| table.shape.has_time());
        let times = timed.filter_map(|table| {
            let all = self.file.extent(table)?;
            // A range that was open at the cut may have begun days before.
            let cut_ns = self.cut_ns.filter(|_| table.id == tables::Range::TABLE.id).unwrap_or(0);
            Some((all.min_ns.max(cut_ns).min(all.max_ns), all.max_ns))
        });
        times.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    pub fn event_count(&self) -> u64 {
        tables::EVENTS.iter().map(|table| self.row_count(table)).sum()
    }

    /// A kernel's full, demangled name.
    pub fn kernel_name(&self, symbol: u64) -> Cow<'_, str> {
        match self.symbols.get(&symbol) {
            Some(Symbol { raw_name: Some(raw), name, .. }) => {
                name.get_or_init(|| names::demangle(raw)).into()
            }
            _ => format!("unknown kernel {symbol}").into(),
        }
    }

    pub fn operation_name(&self, operation: u64) -> Cow<'_, str> {
        let name = self.operations.get(&operation).and_then(|known| known.name.as_deref());
        name.map_or_else(|| format!("unknown call {operation}").into(), Cow::from)
    }

    pub fn call_kind(&self, operation: u64) -> CallKind {
        self.operations.get(&operation).map_or(CallKind::Other, |known| known.kind)
    }

    /// `GPU 0`, `CPU 1`, or what is known.
    pub fn device_label(&self, device: Option<u64>) -> String {
        let Some(id) = device else { return "unknown device".into() };
        match self.devices.get(&id).map(|known| (known.row.kind, known.row.index)) {
            Some((Some(DeviceKind::Gpu), Some(index))) => format!("GPU {index}"),
            Some((Some(DeviceKind::Cpu), Some(index))) => format!("CPU {index}"),
            _ => format!("device {id}"),
        }
    }

    pub fn label(&self, subject: Subject, id: u64) -> Option<&str> {
        self.labels.get(&(subject, id)).map(String::as_str)
    }

    /// The name that the program gave a thread, or else the operating system's.
    pub fn thread_name(&self, thread: u64) -> Option<&str> {
        self.label(Subject::Thread, thread).or_else(|| self.label(Subject::OsThread, thread))
    }

    /// `null`, `per-thread 412`, the name that the program gave a stream, or its handle.
    pub fn stream_label(&self, handle: u64) -> Cow<'_, str> {
        match (self.label(Subject::Stream, handle), stream::owner(handle)) {
            (Some(name), _) => name.into(),
            (None, Some(thread)) => format!("per-thread {thread}").into(),
            (None, None) if handle == stream::NULL => "null".into(),
            (None, None) => format!("{handle:#x}").into(),
        }
    }
}

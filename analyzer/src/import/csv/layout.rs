//! Finds a file's header, and tells from it what the file holds.

use super::cells::{self, Splitter};
use super::columns::{self, Column, Type};
use super::numbers::{self, Notation};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Lines of titles, or `sep=;`, that may come before the header. Empty lines are not counted.
const MAX_TITLE_LINES: usize = 32;
const MAX_COLUMNS: usize = 16_384;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// What a table holds, in the order in which a run's files are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Agents,
    System,
    Calls,
    /// A row for each dispatch, with any counters as columns.
    Kernels,
    /// A row for each dispatch and counter.
    Counters,
    /// rocprofv2's kernels and copies.
    Operations,
    Copies,
    Allocations,
    Scratch,
    Samples,
    Summary,
    /// Events for which a trace has no table.
    Unread,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tool {
    V1,
    V2,
    V3,
    Compute,
}

pub(super) struct Layout {
    pub content: Content,
    pub tool: Tool,
    pub splitter: Splitter,
    pub notation: Notation,
    /// As the file spells them.
    pub headings: Vec<String>,
    pub types: Vec<Type>,
    /// The positions of the columns that are counters.
    pub counters: Vec<usize>,
    positions: [Option<usize>; Column::COUNT],
    header: Vec<u8>,
    /// Where the header ends, in bytes and as a line number.
    pub header_end: usize,
    pub header_line: u64,
    /// The byte that counts lines: a carriage return only if there is no line feed after it.
    pub newline: u8,
    pub has_crlf: bool,
}

impl Layout {
    pub fn find(head: &[u8]) -> Option<Self> {
        let mut start = 0;
        let lines = head.split(|&byte| cells::is_line_end(byte)).map(|line| {
            start += line.len() + 1;
            (line, start - 1)
        });
        let mut lines =
            lines.filter(|(line, _)| line.iter().any(u8::is_ascii_alphabetic)).take(MAX_TITLE_LINES + 1);
        let mut layout = lines.find_map(|(line, end)| {
            SEPARATORS.into_iter().find_map(|separator| Self::of_header(head, line, end, separator))
        })?;
        layout.learn_from_rows(head);
        Some(layout)
    }

    fn of_header(head: &[u8], line: &[u8], end: usize, separator: u8) -> Option<Self> {
        if !(1..MAX_COLUMNS).contains(&memchr::memchr_iter(separator, line).count()) {
            return None;
        }
        let heading = |cell: &cells::Cell| String::from_utf8_lossy(cell.of(line)).trim().to_owned();
        let mut headings: Vec<_> = Splitter::line(separator, line).iter().map(heading).collect();
        while headings.pop_if(|heading| heading.is_empty()).is_some() {}
        let keys: Vec<_> = headings.iter().map(|heading| columns::key(heading.as_bytes())).collect();
        let (mut positions, mut types) = ([None; Column::COUNT], vec![Type::Unread; keys.len()]);
        // `rocpd convert` heads its counters' Guid column "Pid".
        let has_both_pids = keys.iter().any(|key| key == "processid");
        let index = columns::rocprof_index(&keys);
        for (position, key) in keys.iter().enumerate() {
            let column = match &**key {
                "pid" if has_both_pids => Some(Column::Guid),
                _ if index == Some(position) => Some(Column::Dispatch),
                key => Column::named(key),
            };
            if let Some(column) = column.filter(|&column| positions[column as usize].is_none()) {
                (positions[column as usize], types[position]) = (Some(position), column.cell_type());
            }
        }
        let position = |column: Column| positions[column as usize];
        let (content, tool) = classify(|column| position(column).is_some(), &keys)?;
        let is_wide = content == Content::Kernels && position(Column::Gpu).is_some();
        let has_capitals =
            position(Column::KernelName).is_some_and(|at| headings[at].starts_with(char::is_uppercase));
        let free = [Column::KernelName, Column::Function, Column::Comment, Column::Command];
        let has_crlf = head[end..].starts_with(b"\r\n");
        let newline = if head.get(end) == Some(&b'\r') && !has_crlf { b'\r' } else { b'\n' };
        Some(Self {
            content,
            tool,
            splitter: Splitter {
                separator,
                columns: keys.len(),
                free_column: free.into_iter().find_map(position),
            },
            notation: Notation { decimal_mark: None, separator },
            counters: (0..keys.len())
                .filter(|&at| is_wide && columns::may_name_counter(&headings[at], has_capitals))
                .collect(),
            headings,
            types,
            positions,
            header: line.into(),
            header_end: end,
            header_line: 1 + memchr::memchr_iter(newline, &head[..end]).count() as u64,
            newline,
            has_crlf,
        })
    }

    /// The first rows tell counters from a column of notes, and show the decimal mark.
    fn learn_from_rows(&mut self, head: &[u8]) {
        let (mut at, mut row, mut is_first) = (self.header_end, Vec::new(), true);
        while let Some(start) = self.next_row(head, at)
            && let Ok(end) = self.splitter.row(head, start, &mut row)
            && self.notation.decimal_mark.is_none()
        {
            if std::mem::take(&mut is_first) {
                let is_word = |cell: &[u8]| {
                    let starts_as_one = cell.first().is_some_and(u8::is_ascii_alphabetic);
                    starts_as_one && !cell.iter().any(u8::is_ascii_digit) && self.notation.real(cell).is_err()
                };
                self.counters.retain(|&position| !is_word(row[position].of(head)));
            }
            let mut reals = self.counters.iter().copied().chain(self.position(Column::CounterValue));
            self.notation.decimal_mark =
                reals.find_map(|position| numbers::decimal_mark_of(row[position].of(head)));
            at = end;
        }
        self.counters.iter().for_each(|&position| self.types[position] = Type::Real);
    }

    /// Where the next row starts, after empty lines and the headers of files that were joined.
    #[inline]
    pub fn next_row(&self, bytes: &[u8], mut at: usize) -> Option<usize> {
        while at < bytes.len() {
            if bytes[at..].starts_with(UTF8_MARK) {
                at += UTF8_MARK.len();
            }
            if bytes[at..].starts_with(&self.header) {
                at += self.header.len();
            }
            match self.splitter.blank_until(bytes, at) {
                Some(end) => at = end + 1,
                None => return Some(at),
            }
        }
        None
    }

    #[inline]
    pub fn position(&self, column: Column) -> Option<usize> {
        self.positions[column as usize]
    }

    pub fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    /// Whether something other than the profiler has saved the file.
    pub fn looks_saved_again(&self) -> bool {
        let is_own_header = self.header.starts_with(b"\"") || self.tool != Tool::V3 && !self.has_crlf;
        self.splitter.separator != b',' || !is_own_header
    }

    /// The heading of a column that the table cannot do without, if it lacks one.
    pub fn missing(&self) -> Option<&'static str> {
        let may_be_untimed = match self.content {
            Content::Agents | Content::System | Content::Samples | Content::Summary | Content::Unread => {
                return None;
            }
            Content::Calls if !self.has(Column::Function) => return Some("Function"),
            Content::Kernels | Content::Counters if !self.has(Column::KernelName) => {
                return Some(if self.tool == Tool::V1 { "KernelName" } else { "Kernel_Name" });
            }
            Content::Counters => true,
            content => content == Content::Kernels && self.has(Column::Gpu),
        };
        match (self.has(Column::Start), self.has(Column::End)) {
            (true, true) => None,
            (false, false) if may_be_untimed => None,
            (false, _) => Some(if self.tool == Tool::V1 { "BeginNs" } else { "Start_Timestamp" }),
            (_, false) => Some(if self.tool == Tool::V1 { "EndNs" } else { "End_Timestamp" }),
        }
    }
}

fn classify(has: impl Fn(Column) -> bool, keys: &[String]) -> Option<(Content, Tool)> {
    use Column::*;
    let all = |columns: &[Column]| columns.iter().all(|&column| has(column));
    let has_key = |wanted: &str| keys.iter().any(|key| key == wanted);
    let v3_if = |column| if has(column) { Tool::V3 } else { Tool::V2 };
    let kernel_tool = match () {
        () if !has(Gpu) => Tool::V3,
        () if has_key("grd") || has_key("beginns") => Tool::V1,
        () if has(Pid) && !has(CounterName) => Tool::V2,
        () => Tool::Compute,
    };
    Some(match () {
        () if all(&[Node, AgentType]) => (Content::Agents, Tool::V3),
        () if all(&[Workload, Command]) => (Content::System, Tool::Compute),
        () if has(TotalTime) && (has(Name) || has(KernelName)) => (Content::Summary, Tool::V3),
        () if all(&[Domain, Function]) && (has(Start) || has(Correlation)) => (Content::Calls, v3_if(Pid)),
        () if all(&[Domain, Operation, Start]) => (Content::Operations, Tool::V2),
        () if has(Timestamp) && !has(Start) && (has(Dispatch) || has_key("roctxid")) => {
            (Content::Unread, v3_if(Agent))
        }
        () if all(&[KernelName, CounterName, CounterValue]) => (Content::Counters, kernel_tool),
        () if has(KernelName) && (has(Start) || has(Agent) || all(&[Gpu, GridX])) => {
            (Content::Kernels, kernel_tool)
        }
        () if all(&[KernelName, Dispatch, Gpu]) => (Content::Summary, Tool::Compute),
        () if has(Direction) && (has(Start) || has(SourceAgent)) => (Content::Copies, Tool::V3),
        () if all(&[Operation, Address, Bytes]) => (Content::Allocations, Tool::V3),
        () if all(&[Operation, Flags]) => (Content::Scratch, Tool::V3),
        () if all(&[SampleTime, Instruction]) => (Content::Samples, Tool::V3),
        // These have lost their names, and are claimed so that the refusal can say it.
        () if has(GridX) && (has(Agent) || has(Gpu)) => (Content::Kernels, kernel_tool),
        () if all(&[Domain, Pid, Correlation, Start]) => (Content::Calls, Tool::V3),
        () if all(&[Kind, Start, End]) => (Content::Unread, Tool::V3),
        () => return None,
    })
}

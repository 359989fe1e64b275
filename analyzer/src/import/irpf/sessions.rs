//! Tells which profiling session each record belongs to.
//!
//! HRX opens a session for each GPU, all into one file, and every id in a record is local to its
//! session. Each device counts its own sessions from 1, so open sessions can share an id. HRX begins
//! them all and later flushes and ends them in the same order, which is what tells them apart.

use std::collections::{HashMap, VecDeque};

use super::records::{Kind, Record};

#[derive(Default)]
pub struct Sessions {
    /// By id, oldest first.
    open: HashMap<u64, VecDeque<usize>>,
    count: usize,
    /// The session that began last, until a record comes that no session writes as it begins.
    beginning: Option<(u64, usize)>,
    pub have_shared_ids: bool,
}

impl Sessions {
    /// Sessions are numbered from 0 in the order of their first records.
    pub fn number_of(&mut self, record: &Record) -> usize {
        let open = self.open.entry(record.session_id).or_default();
        if record.kind == Kind::Begin || open.is_empty() {
            self.have_shared_ids |= !open.is_empty();
            self.beginning = Some((record.session_id, self.count));
            open.push_back(self.count);
            self.count += 1;
        }
        let beginning = self.beginning.filter(|&(id, _)| id == record.session_id).map(|(_, number)| number);
        let is_preamble = record.kind == Kind::Begin
            || matches!(&*record.family, "devices" | "queues" | "clock-correlations");
        let number = beginning.filter(|_| is_preamble).unwrap_or(open[0]);
        if !is_preamble {
            self.beginning = None;
        }
        if let Kind::End { .. } = record.kind {
            open.pop_front();
        }
        number
    }

    pub fn any_open(&self) -> bool {
        self.open.values().any(|open| !open.is_empty())
    }
}

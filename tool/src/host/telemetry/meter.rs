//! Turns what sensors show into rows. Each row stands for the time since the reading before.

use std::collections::HashMap;

use roctape_collector::format::tables::{Domain, Reading, Unit};
use roctape_collector::live::now_ns;

use crate::host::polling::Outbox;

pub struct Meter {
    pub domain: Domain,
    /// The GPU whose sensors are being read.
    pub device: Option<u64>,
    now_ns: u64,
    /// When it first read, and when last.
    first_ns: u64,
    last_ns: Option<u64>,
    /// By device and name.
    counters: HashMap<(Option<u64>, String), Counter>,
    rows: Vec<(Reading, String)>,
}

#[derive(Clone, Copy)]
struct Counter {
    count: u64,
    /// What it is a rate of.
    base: u64,
    read_ns: u64,
    has_rows: bool,
}

impl Meter {
    pub fn new(domain: Domain) -> Self {
        let first_ns = now_ns();
        Self {
            domain,
            device: None,
            now_ns: 0,
            first_ns,
            last_ns: None,
            counters: HashMap::new(),
            rows: Vec::new(),
        }
    }

    pub fn read(
        &mut self,
        outbox: &mut Outbox,
        sensors: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.now_ns = now_ns();
        sensors(self)?;
        self.last_ns = Some(self.now_ns);
        // Containers' interfaces come and go.
        self.counters.retain(|_, counter| counter.read_ns == self.now_ns);
        let rows = std::mem::take(&mut self.rows);
        outbox.add(move |producer| {
            rows.iter()
                .for_each(|(row, name)| producer.row(|texts| Reading { name: texts.add(name), ..*row }));
        });
        Ok(())
    }

    fn push(&mut self, name: &str, unit: Unit, value: f64, since_ns: u64, time_ns: u64) {
        let (domain, device, unit) = (Some(self.domain), self.device, Some(unit));
        let row = Reading {
            time_ns,
            domain,
            device,
            name: None,
            unit,
            value,
            interval_ns: Some(time_ns - since_ns),
        };
        self.rows.extend((time_ns > since_ns).then(|| (row, name.into())));
    }

    /// What a sensor shows now.
    pub fn level(&mut self, name: &str, unit: Unit, value: Option<f64>) {
        if let Some((value, last_ns)) = value.zip(self.last_ns) {
            self.push(name, unit, value, last_ns, self.now_ns);
        }
    }

    /// How far a counter and its base have moved, and whether it has had rows. One that went back was reset.
    fn advance(&mut self, name: &str, count: u64, base: u64) -> Option<(f64, bool)> {
        let now = Counter { count, base, read_ns: self.now_ns, has_rows: false };
        let counter = self.counters.entry((self.device, name.into())).or_insert(now);
        let before = std::mem::replace(counter, now);
        counter.has_rows = before.has_rows || count > before.count;
        let span = base.checked_sub(before.base).filter(|&span| span > 0)?;
        Some((count.checked_sub(before.count)? as f64 / span as f64, before.has_rows))
    }

    /// A counter's growth in a second, times `scale`.
    pub fn rate(&mut self, name: &str, unit: Unit, count: Option<u64>, scale: f64) {
        let per_ns = count.and_then(|count| self.advance(name, count, self.now_ns));
        self.level(name, unit, per_ns.map(|(per_ns, _)| per_ns * 1e9 * scale));
    }

    /// Likewise, but a counter that never moves gets no rows: a host can have hundreds of idle interfaces.
    pub fn traffic(&mut self, name: &str, unit: Unit, count: Option<u64>, scale: f64) {
        let per_ns = count.and_then(|count| self.advance(name, count, self.now_ns));
        let Some(((per_ns, has_rows), last_ns)) = per_ns.zip(self.last_ns) else { return };
        if per_ns > 0.0 && !has_rows {
            self.push(name, unit, 0.0, self.first_ns, last_ns);
        }
        self.level(name, unit, (per_ns > 0.0 || has_rows).then_some(per_ns * 1e9 * scale));
    }

    /// The percentage by which one counter grew of another.
    pub fn share(&mut self, name: &str, part: Option<u64>, whole: Option<u64>) {
        let share = part.zip(whole).and_then(|(part, whole)| self.advance(name, part, whole));
        self.level(name, Unit::Percent, share.map(|(share, _)| (100.0 * share).min(100.0)));
    }
}

//! The `_stats` files and `domain_stats.csv`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;

use hashbrown::HashMap;

use super::sheet::{Cell, Prefix, Sheet, cells};
use super::topic::Topic;
use crate::reports::stats::Stats;
use crate::reports::tally::merged;

const HEADER: &str = "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev";

/// The durations of one process's rows, by file and name.
#[derive(Default)]
pub struct Statistics(BTreeMap<Topic, HashMap<String, Stats>>);

/// A row of statistics. Where there is one event, rocprofv3's deviation is 0.
pub(super) struct Line<'a> {
    pub name: &'a str,
    pub topic: Topic,
    pub stats: Stats,
    pub mean_ns: f64,
    pub stddev_ns: f64,
    pub percent: f64,
}

impl Statistics {
    pub(super) fn add(&mut self, topic: Topic, name: &str, duration_ns: i64) {
        self.0.entry(topic).or_default().entry_ref(name).or_default().add(duration_ns);
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = Topic> {
        self.0.keys().copied()
    }

    pub(super) fn lines(&self, topics: &[Topic]) -> Vec<Line<'_>> {
        let of = |&topic| self.0[&topic].iter().map(move |(name, &stats)| (name.as_str(), topic, stats));
        ranked(topics.iter().flat_map(of).collect())
    }

    pub(super) fn write(&self, prefix: Prefix) -> io::Result<()> {
        for topic in self.topics() {
            write(prefix, topic.stem(), &self.lines(&[topic]))?;
        }
        let titles: Vec<_> = self.topics().map(Topic::title).collect();
        let totals = (self.0.iter().zip(&titles))
            .map(|((&topic, by_name), title)| (title.as_str(), topic, merged(by_name.values().copied())));
        if self.0.is_empty() { Ok(()) } else { write(prefix, "domain", &ranked(totals.collect())) }
    }
}

/// By total time, largest first, and then by name.
fn ranked(mut rows: Vec<(&str, Topic, Stats)>) -> Vec<Line<'_>> {
    rows.sort_unstable_by_key(|&(name, topic, stats)| (Reverse(stats.total_ns), name, topic));
    let whole_ns: u128 = rows.iter().map(|(.., stats)| stats.total_ns).sum();
    let line = |(name, topic, stats): (_, _, Stats)| Line {
        name,
        topic,
        stats,
        mean_ns: stats.total_ns as f64 / stats.count as f64,
        stddev_ns: stats.stddev_ns().unwrap_or(if stats.count < 2 { 0.0 } else { f64::NAN }),
        percent: stats.total_ns as f64 / whole_ns as f64 * 100.0,
    };
    rows.into_iter().map(line).collect()
}

fn write(prefix: Prefix, stem: &str, lines: &[Line]) -> io::Result<()> {
    let mut sheet = Sheet::create(prefix, &format!("{stem}_stats"), HEADER)?;
    let real = |value| Cell::real(value, value > 0.01);
    for &Line { name, stats, mean_ns, stddev_ns, percent: value, .. } in lines {
        let percent = match value {
            1.0.. => Cell::Fixed { value, decimals: 2 },
            _ if value > 0.01 => Cell::Fixed { value, decimals: 4 },
            _ => Cell::Scientific { value, decimals: 3 },
        };
        let (total, mean) = (Cell::Number(stats.total_ns), real(mean_ns));
        sheet.row(&cells![
            name,
            stats.count,
            total,
            mean,
            percent,
            stats.min_ns,
            stats.max_ns,
            real(stddev_ns)
        ])?;
    }
    sheet.finish()
}

//! The tables of text that rocprofv3 prints for `--summary` and its relatives.

use std::io::{self, Write};

use regex::Regex;

use super::sheet::{scientific, with_c_exponent};
use super::stats::{Line, Statistics};
use super::topic::Topic;
use crate::names::printable;

/// Which tables to print.
pub struct Summary {
    pub per_domain: bool,
    /// A table for each, of the domains whose names it matches.
    pub groups: Vec<Regex>,
    pub overall: bool,
    /// Its name, and its nanoseconds.
    pub unit: (&'static str, u64),
}

impl Summary {
    pub fn write(&self, statistics: &Statistics, indent: &str, out: &mut dyn Write) -> io::Result<()> {
        let all: Vec<_> = statistics.topics().collect();
        let matching =
            |group: &Regex| all.iter().copied().filter(|topic| group.is_match(&topic.title())).collect();
        let singles = all.iter().filter(|_| self.per_domain).map(|&topic| vec![topic]);
        for topics in singles.chain(self.groups.iter().map(matching)) {
            let titles: Vec<_> = topics.iter().copied().map(Topic::title).collect();
            self.table(&format!("{} SUMMARY", titles.join(" + ")), &statistics.lines(&topics), indent, out)?;
        }
        if self.overall { self.table("SUMMARY", &statistics.lines(&all), indent, out) } else { Ok(()) }
    }

    fn table(&self, title: &str, lines: &[Line], indent: &str, out: &mut dyn Write) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let names = lines.iter().map(|line| printable(line.name).len()).fold(40, usize::max);
        let domains = lines.iter().map(|line| line.topic.title().len()).fold(12, usize::max);
        // One enormous name must not pad every line to its length.
        let widths = [names.min(4096), domains, 15, 15, 15, 13, 15, 15, 15];
        writeln!(out, "\n{indent}ROCPROFV3 {title}:\n")?;
        let heads = "NAME,DOMAIN,CALLS,DURATION (_),AVERAGE (_),PERCENT (INC),MIN (_),MAX (_),STDDEV";
        let heads = heads.replace('_', self.unit.0);
        let heads: Vec<_> =
            heads.split(',').zip(widths).map(|(head, width)| format!("{head:^width$}")).collect();
        writeln!(out, "{indent}| {} |", heads.join(" | "))?;
        writeln!(out, "{indent}|-{}-|", widths.map(|width| "-".repeat(width)).join("-|-"))?;
        for line in lines {
            let pad = |(column, (cell, width)): (usize, (&String, usize))| {
                if column < 2 { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
            };
            let cells: Vec<_> = self.cells(line).iter().zip(widths).enumerate().map(pad).collect();
            writeln!(out, "{indent}| {} |", cells.join(" | "))?;
        }
        writeln!(out)
    }

    fn cells(&self, line: &Line) -> [String; 9] {
        let unit_ns = self.unit.1 as f64;
        let exact = |ns: u128| match ns as f64 / unit_ns {
            _ if self.unit.1 == 1 => ns.to_string(),
            small if ns > 0 && small < 1e-4 => with_c_exponent(&format!("{small:e}")),
            other => other.to_string(),
        };
        [
            printable(line.name).into(),
            line.topic.title(),
            line.stats.count.to_string(),
            exact(line.stats.total_ns),
            scientific(line.mean_ns / unit_ns, 3),
            format!("{:.6}", line.percent),
            exact(line.stats.min_ns.into()),
            exact(line.stats.max_ns.into()),
            scientific(line.stddev_ns / unit_ns, 3),
        ]
    }
}

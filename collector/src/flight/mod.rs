//! What the flight recorder is asked for: how much to keep, and when to take a snapshot.

pub mod paths;
mod trigger;

use std::fmt;

pub use self::trigger::{Trigger, Watched};
use crate::format::tables::key;
use crate::units::{parse_bytes, parse_duration};

/// Each piece repeats some 20 kB of definitions, and a batch takes 100 ms.
const MIN_KEEP_BYTES: u64 = 1_000_000;
const MIN_KEEP_NS: u64 = 1_000_000_000;
const DEFAULT_MAX_SNAPSHOTS: u64 = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlightOptions {
    pub keep: Keep,
    pub triggers: Vec<Trigger>,
    /// Of those that the program and its triggers ask for.
    pub max_snapshots: u64,
}

/// How much of its past a process keeps: with neither limit, all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keep {
    /// At most this much.
    pub bytes: Option<u64>,
    /// At least this long, if the size allows.
    pub ns: Option<u64>,
}

impl Default for FlightOptions {
    fn default() -> Self {
        Self { keep: Keep::default(), triggers: Vec::new(), max_snapshots: DEFAULT_MAX_SNAPSHOTS }
    }
}

impl FlightOptions {
    /// Those that differ from the default, as a trace records them.
    pub(crate) fn properties(&self) -> Vec<(&'static str, String)> {
        let triggers: Vec<_> = self.triggers.iter().map(Trigger::to_string).collect();
        let max = Some(self.max_snapshots).filter(|&max| max != DEFAULT_MAX_SNAPSHOTS);
        let mut all = vec![
            (key::KEEP, self.keep.to_string()),
            (key::SNAPSHOT_WHEN, triggers.join(",")),
            (key::MAX_SNAPSHOTS, max.map(|max| max.to_string()).unwrap_or_default()),
        ];
        all.retain(|(_, value)| !value.is_empty());
        all
    }

    pub(crate) fn from_properties(property: impl Fn(&str) -> Option<String>) -> Self {
        let text = |key| property(key).unwrap_or_default();
        Self {
            keep: Keep::parse(&text(key::KEEP)).unwrap_or_default(),
            triggers: Trigger::parse_list(&text(key::SNAPSHOT_WHEN)).unwrap_or_default(),
            max_snapshots: text(key::MAX_SNAPSHOTS).parse().unwrap_or(DEFAULT_MAX_SNAPSHOTS),
        }
    }
}

impl Keep {
    /// `30s`, `200MB` or `30s,200MB`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut keep = Self::default();
        for word in text.split(',').map(str::trim) {
            let (limit, value, least) = match (parse_size(word), parse_duration(word)) {
                (Some(bytes), _) => (&mut keep.bytes, bytes, MIN_KEEP_BYTES),
                (None, Ok(ns)) => (&mut keep.ns, ns, MIN_KEEP_NS),
                _ => {
                    return Err(format!(
                        "{word:?} is neither a time, such as 30s, nor a size, such as 200MB"
                    ));
                }
            };
            if value < least {
                return Err(format!("{word:?} is too little: the least that can be kept is 1s or 1MB"));
            }
            if limit.replace(value).is_some() {
                return Err(format!(
                    "{text:?} has two limits of one kind: give a time, a size, or one of each"
                ));
            }
        }
        Ok(keep)
    }

    pub fn is_limited(self) -> bool {
        self != Self::default()
    }
}

/// Exactly, in a form that [`Keep::parse`] reads.
impl fmt::Display for Keep {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let limits =
            self.ns.map(exact_duration).into_iter().chain(self.bytes.map(|bytes| exact(bytes, SIZES)));
        out.write_str(&limits.collect::<Vec<_>>().join(","))
    }
}

const SIZES: &[(&str, u64)] = &[
    ("TB", 1_000_000_000_000),
    ("GB", 1_000_000_000),
    ("MB", 1_000_000),
    ("TiB", 1 << 40),
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("kB", 1_000),
    ("KiB", 1 << 10),
    ("B", 1),
];

/// Only with a unit that ends in B, since `5m` is a time.
fn parse_size(text: &str) -> Option<u64> {
    parse_bytes(text).ok().filter(|_| text.ends_with(['b', 'B']))
}

fn exact_duration(ns: u64) -> String {
    exact(ns, &[("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1_000), ("ns", 1)])
}

/// In the first unit that divides it. The last must be 1.
fn exact(value: u64, units: &[(&str, u64)]) -> String {
    let whole = units.iter().find(|(_, size)| value.is_multiple_of(*size));
    whole.map(|(name, size)| format!("{}{name}", value / size)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_times_and_sizes() {
        for (text, bytes, ns, shown) in [
            ("30s", None, Some(30_000_000_000), "30s"),
            ("1.5 GB", Some(1_500_000_000), None, "1500MB"),
            ("2mib, 5m", Some(2 << 20), Some(300_000_000_000), "300s,2MiB"),
        ] {
            let keep = Keep::parse(text).unwrap();
            assert_eq!((keep, keep.to_string()), (Keep { bytes, ns }, shown.into()));
        }
        for text in ["", "30", "200M", "999kB", "10ms", "0", "1s,2s", "-5MB", "1s,"] {
            assert!(Keep::parse(text).is_err(), "{text}");
        }
    }
}

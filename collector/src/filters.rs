//! Which kernels and calls are recorded.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::str::FromStr;

use regex_lite::Regex;

use crate::format::tables::FilterKind;

const MAX_VALUE_BYTES: usize = 4096;

/// Occurrences counted from 1, as in `64` or `1-3,8`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrences(Vec<RangeInclusive<u64>>);

impl Occurrences {
    pub fn contains(&self, number: u64) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    /// Whether one item of the list has both this number and the next.
    pub fn goes_on_after(&self, number: u64) -> bool {
        self.0.iter().any(|range| (*range.start()..*range.end()).contains(&number))
    }
}

impl FromStr for Occurrences {
    type Err = String;

    /// rocprofv3's own examples have brackets and spaces: `[1, 2, [5-8]]`.
    fn from_str(text: &str) -> Result<Self, String> {
        let range = |word: &str| {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            let (first, last) = (first.parse().ok()?, last.parse().ok()?);
            (1 <= first && first <= last).then_some(first..=last)
        };
        let plain = text.replace(['[', ']'], " ");
        let has_empty_item = plain.split(',').any(|item| item.trim().is_empty());
        let ranges: Option<_> = plain.split(',').flat_map(str::split_whitespace).map(range).collect();
        let ranges = ranges.filter(|_| !has_empty_item);
        ranges.map(Self).ok_or_else(|| format!("{text:?} is not a list counted from 1, such as 64 or 1-3,8"))
    }
}

#[derive(Clone, Debug, Default)]
struct NameFilter {
    include: Option<Regex>,
    exclude: Option<Regex>,
}

impl NameFilter {
    fn keeps(&self, name: &str) -> bool {
        self.include.as_ref().is_none_or(|pattern| pattern.is_match(name))
            && !self.exclude.as_ref().is_some_and(|pattern| pattern.is_match(name))
    }
}

/// The default keeps everything.
#[derive(Clone, Debug, Default)]
pub struct CaptureFilters {
    values: BTreeMap<FilterKind, String>,
    kernels: NameFilter,
    iterations: Option<Occurrences>,
    calls: NameFilter,
}

impl CaptureFilters {
    /// The error names the value and what is wrong with it.
    pub fn set(&mut self, kind: FilterKind, value: &str) -> Result<(), String> {
        if value.len() > MAX_VALUE_BYTES {
            return Err(format!("it has {} bytes, and the limit is {MAX_VALUE_BYTES}", value.len()));
        }
        match kind {
            FilterKind::KernelInclude => self.kernels.include = Some(pattern(value)?),
            FilterKind::KernelExclude => self.kernels.exclude = Some(pattern(value)?),
            FilterKind::KernelIterations => self.iterations = Some(value.parse()?),
            FilterKind::ApiInclude => self.calls.include = Some(pattern(value)?),
            FilterKind::ApiExclude => self.calls.exclude = Some(pattern(value)?),
        }
        self.values.insert(kind, value.into());
        Ok(())
    }

    /// As the user wrote it.
    pub fn value(&self, kind: FilterKind) -> Option<&str> {
        self.values.get(&kind).map(String::as_str)
    }

    /// Those that are set.
    pub fn values(&self) -> impl Iterator<Item = (FilterKind, &str)> {
        self.values.iter().map(|(&kind, value)| (kind, value.as_str()))
    }

    pub fn filters_kernels(&self) -> bool {
        self.values.keys().any(|kind| kind.is_of_kernels())
    }

    /// By its demangled name.
    pub fn keeps_kernel(&self, name: &str) -> bool {
        self.kernels.keeps(name)
    }

    /// A kernel's launches count from 1.
    pub fn keeps_launch(&self, number: u64) -> bool {
        self.iterations.as_ref().is_none_or(|kept| kept.contains(number))
    }

    pub fn keeps_call(&self, function: &str) -> bool {
        self.calls.keeps(function)
    }
}

impl PartialEq for CaptureFilters {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl Eq for CaptureFilters {}

fn pattern(text: &str) -> Result<Regex, String> {
    if text.is_empty() {
        return Err("the regex is empty".into());
    }
    Regex::new(text).map_err(|error| format!("{text:?} is not a regex that roctape takes: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> Vec<u64> {
        let occurrences: Occurrences = text.parse().unwrap();
        (0..100).filter(|&number| occurrences.contains(number)).collect()
    }

    #[test]
    fn occurrences_are_inclusive_and_count_from_one() {
        assert_eq!(listed("64"), [64]);
        assert_eq!(listed("1-3,8"), [1, 2, 3, 8]);
        assert_eq!(listed("[1, 2, [5-6]] 9"), [1, 2, 5, 6, 9]);
        for bad in
            ["", "-", ",", "1-3,,", "1,", "5-2", "0", "0-3", "x", "1-", "1-2-3", "99999999999999999999"]
        {
            assert!(bad.parse::<Occurrences>().is_err(), "{bad}");
        }
    }

    #[test]
    fn patterns_are_searched_for_and_exclusion_wins() {
        let mut filters = CaptureFilters::default();
        filters.set(FilterKind::KernelInclude, "gemm|attn").unwrap();
        filters.set(FilterKind::KernelExclude, "_bwd$").unwrap();
        let kept = ["void gemm<1>()", "attn_fwd", "attn_bwd", "relu"].map(|name| filters.keeps_kernel(name));
        assert_eq!(kept, [true, true, false, false]);
        assert!(filters.keeps_call("relu"));
    }
}

//! Events of the Chrome trace format, in which a number may be written as a string.

use std::borrow::Cow;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::document::{Document, Place, Stop, Walk};
use crate::import::{Input, arguments};
use crate::model::Result;

pub(super) const EVENTS: &str = "traceEvents";

/// A value as it was written, so that decimals stay exact.
#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub(super) struct Raw<'a>(#[serde(borrow)] &'a RawValue);

impl<'a> Raw<'a> {
    /// A string's content, or the JSON of anything else.
    pub fn text(self) -> Cow<'a, str> {
        let json = self.0.get();
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) if inside.contains('\\') => {
                serde_json::from_str::<String>(json).map_or(inside.into(), Cow::from)
            }
            inside => inside.unwrap_or(json).into(),
        }
    }

    pub fn is_string(self) -> bool {
        self.0.get().starts_with('"')
    }

    pub fn integer(self) -> Option<u64> {
        let text = self.text();
        arguments::number(&text).or_else(|| scaled(&text, 3).filter(|n| n % 1000 == 0).map(|n| n / 1000))
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Option<T> {
        serde_json::from_str(self.0.get()).ok()
    }
}

/// A decimal number times 10 to the `power`, to the nearest integer, if that is a `u64`.
fn scaled(number: &str, power: i64) -> Option<u64> {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() || !whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i8>().ok()?) + power;
    let mut digits = whole.bytes().chain(fraction.bytes()).map(|digit| u64::from(digit - b'0'));
    let value =
        (0..kept).try_fold(0u64, |n, _| n.checked_mul(10)?.checked_add(digits.next().unwrap_or(0)))?;
    value.checked_add((kept >= 0 && digits.next() >= Some(5)).into())
}

#[derive(Deserialize)]
#[serde(expecting = "a trace event")]
pub(super) struct Event<'a> {
    #[serde(borrow)]
    ph: Option<Raw<'a>>,
    cat: Option<Raw<'a>>,
    name: Option<Raw<'a>>,
    pid: Option<Raw<'a>>,
    tid: Option<Raw<'a>>,
    ts: Option<Raw<'a>>,
    dur: Option<Raw<'a>>,
    pub id: Option<Raw<'a>>,
    pub sort_index: Option<IgnoredAny>,
    #[serde(default)]
    pub args: Arguments<'a>,
}

impl<'a> Event<'a> {
    pub fn phase(&self) -> Cow<'a, str> {
        self.ph.map(Raw::text).unwrap_or_default()
    }

    pub fn category(&self) -> Cow<'a, str> {
        self.cat.map(Raw::text).unwrap_or_default()
    }

    pub fn name(&self) -> Cow<'a, str> {
        self.name.map(Raw::text).unwrap_or_default()
    }

    pub fn pid(&self) -> Option<u64> {
        self.pid?.integer()
    }

    /// Early Kineto wrote `"stream 7"`, and thread ids that had wrapped to below zero.
    pub fn tid(&self) -> Option<u64> {
        let tid = self.tid?;
        tid.integer()
            .or_else(|| tid.text().trim_start_matches("stream ").trim_start_matches('-').parse().ok())
    }

    pub fn start_ns(&self, place: Place) -> Result<u64> {
        let text = self.ts.ok_or_else(|| place.refuse("an event has no `ts`"))?.text();
        scaled(&text, 3)
            .ok_or_else(|| place.refuse(format!("`ts` is not a time in microseconds: {text:.40}")))
    }

    pub fn duration_ns(&self, place: Place) -> Result<i64> {
        let text = self.dur.ok_or_else(|| place.refuse("an event has no `dur`"))?.text();
        let (sign, digits) = text.strip_prefix('-').map_or((1, &*text), |digits| (-1, digits));
        let length_ns = scaled(digits, 3).and_then(|length_ns| i64::try_from(length_ns).ok());
        let refuse = || place.refuse(format!("`dur` is not a time in microseconds: {text:.40}"));
        Ok(sign * length_ns.ok_or_else(refuse)?)
    }
}

/// An event's `args`.
#[derive(Default)]
pub(super) struct Arguments<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl<'a> Arguments<'a> {
    pub fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().find(|(name, _)| name == key).map(|&(_, value)| value)
    }

    pub fn integer(&self, key: &str) -> Option<u64> {
        self.get(key)?.integer()
    }

    pub fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).map(Raw::text).unwrap_or_default()
    }

    pub fn texts(&self) -> impl Iterator<Item = (&str, Cow<'a, str>)> {
        self.0.iter().map(|(name, value)| (&**name, value.text()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Arguments<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ArgumentsVisitor)
    }
}

struct ArgumentsVisitor;

impl<'de> Visitor<'de> for ArgumentsVisitor {
    type Value = Arguments<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object as `args`")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut arguments = Vec::with_capacity(16);
        while let Some((name, value)) = map.next_entry::<Raw, Raw>()? {
            arguments.push((name.text(), value));
        }
        Ok(Arguments(arguments))
    }

    fn visit_seq<S: SeqAccess<'de>>(self, list: S) -> Result<Self::Value, S::Error> {
        IgnoredAny.visit_seq(list).map(|_| Arguments::default())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Arguments::default())
    }
}

/// What reads a Chrome trace.
pub(super) trait Reader {
    fn event(&mut self, event: &Event, place: Place) -> Result<()>;

    /// Reads or skips the value of a key beside the events.
    fn member(&mut self, _key: &str, document: &mut Document) -> Walk<()> {
        document.skip()
    }
}

/// Reads an object with events, or a bare array of them.
pub(super) fn read(input: &Input, reader: &mut impl Reader) -> Walk<()> {
    let mut document = Document::open(input)?;
    if document.peek()? == b'[' {
        read_events(&mut document, reader)?;
        return document.end();
    }
    document.enter(b'{')?;
    while let Some(key) = document.next_key()? {
        match &*key {
            EVENTS => read_events(&mut document, reader)?,
            key => reader.member(key, &mut document)?,
        }
    }
    document.end()
}

fn read_events(document: &mut Document, reader: &mut impl Reader) -> Walk<()> {
    document.enter(b'[')?;
    while document.has_element()? {
        let (event, place) = document.read_placed()?;
        reader.event(&event, place)?;
    }
    Ok(())
}

/// The first pid that an event gives: the process of those that give none. [`read`] reports any flaw.
pub(super) fn first_pid(input: &Input, pid_of: impl Fn(&Event) -> Option<u64>) -> Option<u64> {
    let search = || {
        let mut document = Document::open(input)?;
        if document.peek()? != b'[' {
            document.enter(b'{')?;
            document.seek(EVENTS)?;
        }
        document.enter(b'[')?;
        while document.has_element()? {
            if let Some(pid) = pid_of(&document.read()?) {
                return Ok(Some(pid));
            }
        }
        Ok::<_, Stop>(None)
    };
    search().ok().flatten()
}

#[cfg(test)]
mod tests {
    use super::scaled;

    #[test]
    fn microseconds_become_exact_nanoseconds() {
        for (written, expected) in [
            ("1712867402348628.123", Some(1_712_867_402_348_628_123)),
            ("4.73", Some(4730)),
            ("4.7299999999999995", Some(4730)),
            ("0.0004", Some(0)),
            ("5e-04", Some(1)),
            ("9e-9", Some(0)),
            ("1.25E+15", Some(1_250_000_000_000_000_000)),
            ("18446744073709551.615", Some(u64::MAX)),
            ("18446744073709551.616", None),
            ("1e999", None),
            ("-1", None),
            ("1,5", None),
            ("", None),
        ] {
            assert_eq!(scaled(written, 3), expected, "{written}");
        }
    }
}

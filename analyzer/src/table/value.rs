//! A cell's value, and the unit that says how people read it.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use crate::names::printable;
use crate::units;

/// What people see where a value is unknown.
pub(super) const UNKNOWN: &str = "–";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Text,
    /// Text that is shortened to fit.
    Name,
    /// A number that names something, such as a pid.
    Id,
    Count,
    /// A measure that may have a fraction.
    Number,
    /// Nanoseconds.
    Duration,
    /// Nanoseconds of trace time.
    Moment,
    Bytes,
    BytesPerSecond,
    FlopsPerSecond,
    Percent,
    Joules,
    Watts,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Unknown,
    Flag(bool),
    Integer(i128),
    Real(f64),
    Text(String),
    /// An array in JSON.
    List(Vec<String>),
    /// Named texts, in order: an object in JSON.
    Pairs(Vec<(String, String)>),
    /// Named counts, likewise.
    Counts(Vec<(String, u64)>),
}

impl Unit {
    pub(super) fn is_number(self) -> bool {
        !matches!(self, Self::Text | Self::Name)
    }
}

impl Value {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Rounded, with its unit, and safe to print. Only pairs take several lines, one each.
    pub(crate) fn for_people(&self, unit: Unit) -> String {
        match *self {
            Self::Unknown => UNKNOWN.into(),
            Self::Flag(flag) => if flag { "yes" } else { "no" }.into(),
            Self::Text(ref text) => printable(text).into(),
            Self::List(ref texts) => printable(&texts.join(", ")).into(),
            Self::Pairs(ref pairs) => {
                let line =
                    |(name, text): &(String, String)| format!("{}: {}", printable(name), printable(text));
                pairs.iter().map(line).collect::<Vec<_>>().join("\n")
            }
            Self::Counts(ref counts) => printable(&spelled(counts)).into(),
            Self::Real(real) if unit == Unit::Percent => units::percent(real),
            Self::Real(real) if unit == Unit::Joules => units::energy(real),
            Self::Real(real) if unit == Unit::BytesPerSecond => units::bandwidth(real),
            Self::Real(real) if unit == Unit::Number && real.fract() != 0.0 && real.abs() < 1000.0 => {
                if real.abs() < 0.01 { format!("{real:.2e}") } else { format!("{real:.3}") }
            }
            Self::Real(real) => integer(real.round() as i128, unit),
            Self::Integer(value) => integer(value, unit),
        }
    }

    /// Orders the known values of one column.
    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Flag(a), Self::Flag(b)) => a.cmp(b),
            (Self::Integer(a), Self::Integer(b)) => a.cmp(b),
            (Self::Real(a), Self::Real(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            (Self::Pairs(a), Self::Pairs(b)) => a.cmp(b),
            (Self::Counts(a), Self::Counts(b)) => a.cmp(b),
            // A query's column can mix types.
            (Self::Integer(a), Self::Real(b)) => (*a as f64).total_cmp(b).then(a.cmp(&(*b as i128))),
            (Self::Real(_), Self::Integer(_)) => other.compare(self).reverse(),
            _ => self.as_text().cmp(&other.as_text()),
        }
    }
}

/// `a=1, b=2`.
pub(super) fn spelled(pairs: &[(String, impl std::fmt::Display)]) -> String {
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

fn integer(value: i128, unit: Unit) -> String {
    let size = value.unsigned_abs();
    let text = match unit {
        Unit::Count | Unit::Number => units::count(size),
        Unit::Duration => units::duration(size),
        Unit::Moment => format!("{}.{:09} s", size / 1_000_000_000, size % 1_000_000_000),
        Unit::Bytes => units::bytes(size),
        Unit::BytesPerSecond => units::bandwidth(size as f64),
        Unit::FlopsPerSecond => units::flops(size as f64),
        Unit::Percent => units::percent(size as f64),
        Unit::Joules => units::energy(size as f64),
        Unit::Watts => format!("{} W", units::count(size)),
        Unit::Id | Unit::Text | Unit::Name => size.to_string(),
    };
    if value < 0 { format!("-{text}") } else { text }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Flag(flag) => flag.serialize(serializer),
            Self::Integer(integer) => integer.serialize(serializer),
            Self::Real(real) => real.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::List(texts) => texts.serialize(serializer),
            Self::Pairs(pairs) => serializer.collect_map(pairs.iter().map(|(name, text)| (name, text))),
            Self::Counts(counts) => serializer.collect_map(counts.iter().map(|(name, n)| (name, n))),
        }
    }
}

macro_rules! value_from {
    ($($type:ty => |$value:ident| $make:expr;)+) => {
        $(impl From<$type> for Value {
            fn from($value: $type) -> Self {
                $make
            }
        })+
    };
}

value_from! {
    bool => |flag| Self::Flag(flag);
    u64 => |integer| Self::Integer(integer.into());
    i64 => |integer| Self::Integer(integer.into());
    i128 => |integer| Self::Integer(integer);
    u128 => |integer| integer.try_into().map_or(Self::Unknown, Self::Integer);
    f64 => |real| if real.is_finite() { Self::Real(real) } else { Self::Unknown };
    String => |text| Self::Text(text);
    &str => |text| Self::Text(text.into());
    Cow<'_, str> => |text| Self::Text(text.into());
    Vec<String> => |texts| Self::List(texts);
    Vec<(String, String)> => |pairs| Self::Pairs(pairs);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

//! Reads the few members of a report that are shown, and streams past its detail, which can be large.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufRead, Read};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::import::Input;
use crate::model::Result;
use crate::units;

const MAX_FILE_BYTES: u64 = 512 << 20;
/// An entry takes about 5 KiB.
const MAX_KEPT_BYTES: u64 = 32 << 20;
/// The member of a benchmark's envelope that holds the report.
pub const WRAPPED: &str = "compile_report";
const KEPT: &[&str] = &[
    "kind",
    "schema_version",
    "mode",
    "status",
    "target_key",
    "workload",
    "entries",
    "config_bindings",
    "residency_constraints",
    "wait_counter_rows",
    "type",
    "candidate_id",
    "benchmark",
    "case",
];

/// The top-level object with only the members that are kept, or `None` if the file starts no object.
pub fn read(input: &Input) -> Result<Option<Value>> {
    let mut text = input.text()?;
    let start = text.fill_buf().map_err(|cause| input.refuse(cause))?;
    if !start.trim_ascii_start().starts_with(b"{") {
        return Ok(None);
    }
    let meter = Meter::default();
    let mut json = serde_json::Deserializer::from_reader(Metered { text, meter: &meter });
    let outline = Outline(&meter).deserialize(&mut json).and_then(|outline| json.end().map(|()| outline));
    outline.map(Some).map_err(|error| match error {
        _ if error.is_eof() => input.refuse("it is cut short: write the report again"),
        _ if error.is_io() => input.refuse(io::Error::from(error)),
        _ if error.to_string().starts_with("recursion limit") => {
            input.refuse("it is nested more than 127 levels deep, the limit")
        }
        _ => input.refuse(format!("it is not valid JSON: {error}")),
    })
}

#[derive(Default)]
struct Meter {
    read_bytes: Cell<u64>,
    kept_bytes: Cell<u64>,
    is_keeping: Cell<bool>,
}

struct Metered<'a, R> {
    text: R,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.text.read(buffer)?;
        let count = |bytes: &Cell<u64>, limit: u64, what: &str| {
            bytes.set(bytes.get() + len as u64);
            match bytes.get() > limit {
                true => Err(io::Error::other(format!("{what} more than {}, the limit", units::bytes(limit)))),
                false => Ok(len),
            }
        };
        if self.meter.is_keeping.get() {
            count(&self.meter.kept_bytes, MAX_KEPT_BYTES, "its entries take")?;
        }
        count(&self.meter.read_bytes, MAX_FILE_BYTES, "it takes")
    }
}

struct Outline<'a>(&'a Meter);

impl<'de> DeserializeSeed<'de> for Outline<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Outline<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a report")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(key) = members.next_key::<String>()? {
            if key == WRAPPED {
                kept.insert(key, members.next_value_seed(Outline(self.0))?);
            } else if KEPT.contains(&&*key) {
                self.0.is_keeping.set(true);
                kept.insert(key, members.next_value()?);
                self.0.is_keeping.set(false);
            } else {
                members.next_value::<Skipped>()?;
            }
        }
        Ok(kept.into())
    }
}

/// Any value. Unlike serde's `IgnoredAny`, it is held to the parser's limit on nesting.
struct Skipped;

impl<'de> Deserialize<'de> for Skipped {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self)
    }
}

macro_rules! skip_scalars {
    ($($visit:ident($($type:ty)?)),+) => {
        $(fn $visit<E: de::Error>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        })+
    };
}

impl<'de> Visitor<'de> for Skipped {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    skip_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        while members.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}

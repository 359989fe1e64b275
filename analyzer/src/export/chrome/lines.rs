//! Writes the elements of `traceEvents`, one on each line.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::export::scene::Fact;

/// The `pid` and `tid` of a track.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub pid: u64,
    pub tid: u64,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
pub(super) enum Arg<'a> {
    Fact(Fact<'a>),
    Axes([u64; 3]),
    Real(f64),
}

pub(super) type Args<'a> = Vec<(&'static str, Arg<'a>)>;

impl Serialize for Fact<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) => serializer.serialize_u64(*number),
            // JavaScript would round it as a number.
            Self::Address(address) => serializer.collect_str(&format_args!("{address:#x}")),
            Self::Text(text) => serializer.serialize_str(text),
            Self::True => serializer.serialize_bool(true),
        }
    }
}

pub(super) struct Lines<'o> {
    out: &'o mut dyn Write,
    line: Vec<u8>,
    separator: &'static str,
}

impl<'o> Lines<'o> {
    pub fn new(out: &'o mut dyn Write) -> Self {
        Self { out, line: Vec::new(), separator: "\n" }
    }

    /// Begins an event, which [`Self::end`] writes.
    pub fn event(&mut self, phase: &str, name: &str, place: Place, time_ns: u64) -> io::Result<&mut Self> {
        self.line.clear();
        write!(self.line, "{}{{\"ph\":\"{phase}\"", std::mem::replace(&mut self.separator, ",\n"))?;
        self.field("name", name)?.field("pid", place.pid)?.field("tid", place.tid)?.time("ts", time_ns)
    }

    pub fn field(&mut self, key: &str, value: impl Serialize) -> io::Result<&mut Self> {
        self.key(key);
        serde_json::to_writer(&mut self.line, &value)?;
        Ok(self)
    }

    /// Microseconds with three decimals, which no floating-point number has rounded.
    pub fn time(&mut self, key: &str, time_ns: u64) -> io::Result<&mut Self> {
        self.key(key);
        write!(self.line, "{}.{:03}", time_ns / 1000, time_ns % 1000)?;
        Ok(self)
    }

    pub fn args<V: Serialize>(&mut self, args: &[(&str, V)]) -> io::Result<&mut Self> {
        self.key("args");
        let mut serializer = serde_json::Serializer::new(&mut self.line);
        let mut map = serializer.serialize_map(None)?;
        args.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()?;
        Ok(self)
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.line.push(b'}');
        self.out.write_all(&self.line)
    }

    fn key(&mut self, key: &str) {
        for part in [",\"", key, "\":"] {
            self.line.extend_from_slice(part.as_bytes());
        }
    }
}

//! Thread traces that AMD's decoder has turned into a `ui_output_*` folder, one for each dispatch.
//!
//! Its `code.json` has every instruction of the kernel with its totals. The files of single waves are not read.

mod snapshots;

use std::io::Read;
use std::sync::LazyLock;

use regex::bytes::Regex;
use roctape_collector::format::tables::{Symbol, TracedInstruction};
use serde::Deserialize;
use serde::de::{IgnoredAny, SeqAccess, Visitor};

use super::{Claim, Format, Input, Run};
use crate::model::Result;
use crate::units::bytes;

/// A kernel of a million instructions has less.
const MAX_BYTES: u64 = 512 << 20;
/// Later versions may add columns.
const HEADER: &str = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";

pub(super) const FORMAT: Format = Format {
    recognise: |input, head| is_code(head).then(|| Claim { tool: "att", run: input.name(), aside: None }),
    convert: |inputs, run| inputs.iter().try_for_each(|input| convert(input, run)),
};

fn is_code(head: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)^\s*\{\s*("code"\s*:\s*(\[\s*\[\s*"|(null|\[\s*\])\s*,\s*"header")|"header"\s*:\s*"ISA,)"#).unwrap()
    });
    START.is_match(head)
}

#[derive(Deserialize)]
struct Code {
    code: Option<Vec<Line>>,
    header: Option<String>,
}

/// An instruction, or after `; ` the symbol of the function that follows.
struct Line {
    text: String,
    source: String,
    /// The code object, the address, hits, latency, stall and idle.
    numbers: [u64; 6],
}

impl<'de> Deserialize<'de> for Line {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Cells;
        impl<'de> Visitor<'de> for Cells {
            type Value = Line;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(out, "a row of {HEADER}")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<Line, A::Error> {
                let short = || serde::de::Error::custom(format!("a row lacks some of {HEADER}"));
                let text = cells.next_element()?.ok_or_else(short)?;
                (0..2).try_for_each(|_| cells.next_element::<IgnoredAny>().map(drop))?;
                let (source, mut numbers) = (cells.next_element()?.ok_or_else(short)?, [0; 6]);
                for number in &mut numbers {
                    *number = cells.next_element()?.ok_or_else(short)?;
                }
                while cells.next_element::<IgnoredAny>()?.is_some() {}
                Ok(Line { text, source, numbers })
            }
        }
        deserializer.deserialize_seq(Cells)
    }
}

fn convert(input: &Input, run: &mut Run) -> Result<()> {
    run.format = "decoded thread trace";
    let mut text = Vec::new();
    input.text()?.take(MAX_BYTES + 1).read_to_end(&mut text).map_err(|cause| input.refuse(cause))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(
            input.refuse(format!("it is over {}, the limit for a thread trace's code", bytes(MAX_BYTES)))
        );
    }
    let Code { code, header } = serde_json::from_slice(&text).map_err(|cause| {
        input.refuse(format!("this thread trace is damaged or of another layout: {cause}"))
    })?;
    if header.is_some_and(|header| !header.starts_with(HEADER)) {
        return Err(input.refuse(format!("this thread trace has other columns than {HEADER}")));
    }
    let lines = code.filter(|lines| !lines.is_empty()).ok_or_else(|| {
        input.refuse(
            "this thread trace is empty, as when no wave of the kernel ran on the traced compute unit",
        )
    })?;

    let folder = super::folder_of(input.path());
    let dispatch = folder.file_name().and_then(|name| {
        name.to_str()?.strip_prefix("ui_output_")?.split_once("_dispatch_")?.1.split('_').next()?.parse().ok()
    });
    let (draft, mut symbol) = (run.process(None)?, None);
    for Line {
        text,
        source,
        numbers: [code_object, offset, hits, latency_cycles, stall_cycles, idle_cycles],
    } in lines
    {
        if let Some(name) = text.strip_prefix("; ") {
            symbol = Some(draft.symbol(name, Symbol::default())?);
            continue;
        }
        let [instruction, source] =
            [text, source].map(|text| if text.is_empty() { None } else { draft.text(text) });
        draft.push(&TracedInstruction {
            kernel: dispatch,
            symbol,
            code_object: Some(code_object).filter(|&id| id != 0),
            offset: Some(offset),
            instruction,
            source,
            hits,
            latency_cycles,
            stall_cycles,
            idle_cycles,
        })?;
    }
    snapshots::add(&folder, draft)
}

//! A tool's result as it is sent, within the limits.

use std::{fmt, io};

use rmcp::model::{CallToolResult, ContentBlock};
use roctape_analyzer::units::count;
use serde::Serialize;

use super::wording::in_tool_terms;

/// Of a row's JSON.
pub const MAX_ROW_BYTES: usize = 4 << 20;
/// Of the whole line on standard output.
pub const MAX_REPLY_BYTES: usize = 16 << 20;
/// Room for what the protocol wraps around a result, but for the request's id.
const ENVELOPE_BYTES: usize = 512;
/// A message can quote an argument of any length.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

#[derive(Debug)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the reply would pass the limit of {}", quoted(MAX_REPLY_BYTES))
    }
}

impl std::error::Error for TooLarge {}

/// `4 MiB (4,194,304 bytes)`.
pub fn quoted(limit: usize) -> String {
    format!("{} MiB ({} bytes)", limit >> 20, count(limit as u64))
}

/// The content goes twice: structured, and as text for clients that show a model only that.
pub fn success(content: &impl Serialize, id_bytes: usize) -> Result<CallToolResult, TooLarge> {
    let text = serde_json::to_string(content).expect("the keys are texts");
    // A sum beyond 64 bits fits a `Value` only as a real.
    let structured = serde_json::to_value(content).or_else(|_| serde_json::from_str(&text)).ok();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = structured;
    if json_bytes(&result) + id_bytes + ENVELOPE_BYTES > MAX_REPLY_BYTES { Err(TooLarge) } else { Ok(result) }
}

pub fn failure(message: &str) -> CallToolResult {
    let kept = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let ellipsis = if kept.len() < message.len() { "…" } else { "" };
    CallToolResult::error(vec![ContentBlock::text(in_tool_terms(kept) + ellipsis)])
}

pub fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    _ = serde_json::to_writer(&mut counter, value);
    counter.0
}

//! Walks a JSON document of any size. The outer objects and arrays are stepped through here, and each
//! record inside them is cut out and given to serde_json, which by itself has no limit on a string's size
//! and cannot go on after the flaws that these tools are known to write.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{BufRead, Read, Take};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::import::input::{Input, Reader};
use crate::model::Error;

const MAX_RECORD_BYTES: usize = 16 << 20;
/// Below serde_json's own limit.
const MAX_DEPTH: usize = 100;

/// Why a walk ended early.
pub(super) enum Stop {
    Cut,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) type Walk<T> = Result<T, Stop>;

/// Where a record begins.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    input: &'a Input,
    line: u64,
    offset: u64,
}

impl Place<'_> {
    pub fn refuse(self, cause: impl Display) -> Error {
        self.input.refuse(format!("line {} (byte {}): {cause}", self.line, self.offset))
    }
}

pub(super) struct Document<'a> {
    text: Take<Reader<'a>>,
    place: Place<'a>,
    /// Whether the innermost container has had no member yet.
    is_first: bool,
    record: Vec<u8>,
    mended: String,
}

impl<'a> Document<'a> {
    pub fn open(input: &'a Input) -> Result<Self, Error> {
        Self::open_start(input, u64::MAX)
    }

    /// Reads as if the text were cut after `len_bytes`.
    pub fn open_start(input: &'a Input, len_bytes: u64) -> Result<Self, Error> {
        let (text, place) = (input.text()?.take(len_bytes), Place { input, line: 1, offset: 0 });
        Ok(Self { text, place, is_first: true, record: Vec::new(), mended: String::new() })
    }

    pub fn offset(&self) -> u64 {
        self.place.offset
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Walk<u8> {
        loop {
            let bytes = fill(&mut self.text, self.place)?;
            let blanks = bytes.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            let next = bytes.get(blanks).copied();
            self.place.line += count_lines(&bytes[..blanks]);
            self.advance(blanks);
            if let Some(byte) = next {
                return Ok(byte);
            }
        }
    }

    /// Steps into the object or array that begins with `bracket`.
    pub fn enter(&mut self, bracket: u8) -> Walk<()> {
        self.is_first = true;
        self.expect(bracket)
    }

    /// The key of an object's next member, whose value must then be read or skipped.
    pub fn next_key(&mut self) -> Walk<Option<String>> {
        if !self.has_member(b'}')? {
            return Ok(None);
        }
        let key = self.read()?;
        self.expect(b':').map(|()| Some(key))
    }

    /// Whether an array has another element, which must then be read or skipped.
    pub fn has_element(&mut self) -> Walk<bool> {
        self.has_member(b']')
    }

    /// Skips an object's members up to the value of `key`, and returns whether it has that key.
    pub fn seek(&mut self, key: &str) -> Walk<bool> {
        while let Some(found) = self.next_key()? {
            if found == key {
                return Ok(true);
            }
            self.skip()?;
        }
        Ok(false)
    }

    /// Skips what is left of an object.
    pub fn leave(&mut self) -> Walk<()> {
        while self.next_key()?.is_some() {
            self.skip()?;
        }
        Ok(())
    }

    /// Reads an array, an element at a time.
    pub fn each<T: DeserializeOwned>(&mut self, mut visit: impl FnMut(T) -> Result<(), Error>) -> Walk<()> {
        self.enter(b'[')?;
        while self.has_element()? {
            visit(self.read()?)?;
        }
        Ok(())
    }

    pub fn read<'b, T: Deserialize<'b>>(&'b mut self) -> Walk<T> {
        self.read_placed().map(|(value, _)| value)
    }

    pub fn read_placed<'b, T: Deserialize<'b>>(&'b mut self) -> Walk<(T, Place<'a>)> {
        self.peek()?;
        let place = self.place;
        self.record.clear();
        match self.scan(true) {
            // A stray quote or bracket also makes a record run to the end of the file.
            Err(Stop::Cut) => {
                return Err(match serde_json::from_str::<IgnoredAny>(&mend(&self.record)) {
                    Err(error) if !error.is_eof() && !is_at_end(&error, &self.record) => {
                        place.refuse(explain(&error)).into()
                    }
                    _ => Stop::Cut,
                });
            }
            scanned => scanned?,
        }
        if let Ok(Ok(value)) = str::from_utf8(&self.record).map(serde_json::from_str) {
            return Ok((value, place));
        }
        self.mended = mend(&self.record);
        let value = serde_json::from_str(&self.mended).map_err(|error| place.refuse(explain(&error)))?;
        Ok((value, place))
    }

    /// Passes over a value of any size.
    pub fn skip(&mut self) -> Walk<()> {
        self.peek()?;
        self.scan(false)
    }

    /// Refuses a second document after the first, whose events would otherwise be lost unnoticed.
    pub fn end(&mut self) -> Walk<()> {
        match self.peek() {
            Ok(_) => Err(self.place.refuse("more follows the end of the JSON document").into()),
            Err(Stop::Cut) => Ok(()),
            Err(failed) => Err(failed),
        }
    }

    /// A comma before the closing bracket passes: Kineto has left one.
    fn has_member(&mut self, closing: u8) -> Walk<bool> {
        if !std::mem::take(&mut self.is_first) && self.peek()? != closing {
            self.expect(b',')?;
        }
        let has_member = self.peek()? != closing;
        self.advance(usize::from(!has_member));
        Ok(has_member)
    }

    fn expect(&mut self, wanted: u8) -> Walk<()> {
        let found = self.peek()?;
        if found != wanted {
            let cause = format!("expected `{}`, found `{}`", wanted as char, found.escape_ascii());
            return Err(self.place.refuse(cause).into());
        }
        self.advance(1);
        Ok(())
    }

    fn advance(&mut self, len: usize) {
        self.text.consume(len);
        self.place.offset += len as u64;
    }

    fn scan(&mut self, keeps: bool) -> Walk<()> {
        let (start, mut extent) = (self.place, Extent::default());
        loop {
            let bytes = fill(&mut self.text, start)?;
            let end = extent.find_end(bytes);
            let part = &bytes[..end.unwrap_or(bytes.len())];
            if keeps {
                self.record.extend_from_slice(part);
            }
            self.place.line += count_lines(part);
            let len = part.len();
            self.advance(len);
            let cause = match end {
                _ if extent.depth > MAX_DEPTH => format!("it is nested past the limit of {MAX_DEPTH} levels"),
                _ if keeps && self.record.len() > MAX_RECORD_BYTES => {
                    format!("a record is larger than the limit of {} MiB", MAX_RECORD_BYTES >> 20)
                }
                Some(_) if self.place.offset == start.offset => "expected a value".into(),
                Some(_) => return Ok(()),
                None => continue,
            };
            return Err(start.refuse(cause).into());
        }
    }
}

fn fill<'b>(text: &'b mut impl BufRead, place: Place) -> Walk<&'b [u8]> {
    match text.fill_buf() {
        Ok([]) => Err(Stop::Cut),
        Ok(bytes) => Ok(bytes),
        Err(cause) => Err(place.input.refuse(cause).into()),
    }
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Finds where a value ends, in text that comes in parts.
#[derive(Default)]
struct Extent {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Extent {
    /// Also ends past [`MAX_DEPTH`].
    fn find_end(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = usize::from(std::mem::take(&mut self.is_escaped));
        while at < bytes.len() {
            if self.is_in_string {
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])? + 1;
                if bytes[at - 1] == b'\\' {
                    self.is_escaped = at == bytes.len();
                    at += 1;
                    continue;
                }
                self.is_in_string = false;
            } else {
                at += 1;
                match bytes[at - 1] {
                    b'"' => {
                        self.is_in_string = true;
                        continue;
                    }
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' | b',' if self.depth == 0 => return Some(at - 1),
                    b'}' | b']' => self.depth -= 1,
                    _ => continue,
                }
            }
            if self.depth == 0 || self.depth > MAX_DEPTH {
                return Some(at);
            }
        }
        None
    }
}

/// Makes JSON of what `printf` left: bytes that are not UTF-8, raw control characters, `inf` and `nan`.
/// Also makes an integer of `30.0`.
fn mend(record: &[u8]) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"?|-?(?i:infinity|inf|nan)|\.0+(?-u:\b)"#)
            .expect("the pattern is valid")
    });
    let mend_token = |token: &Captures| match token[0].as_bytes()[0] {
        b'"' => Cow::from(token[0].replace(|letter: char| letter < ' ', " ")),
        b'.' => "".into(),
        _ => "null".into(),
    };
    TOKEN.replace_all(&String::from_utf8_lossy(record), mend_token).into()
}

/// Whether the error is in the last few bytes, where a cut can leave half of a number or word.
fn is_at_end(error: &serde_json::Error, record: &[u8]) -> bool {
    let last_line = record.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    error.line() as u64 > count_lines(record) && error.column() + "-Infinity".len() >= last_line.len()
}

/// Without serde_json's position, which counts from the record's start, and without a long quotation.
fn explain(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    format!("bad record: {cause:.200}")
}

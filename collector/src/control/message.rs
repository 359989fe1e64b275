//! A request or a reply: lines of UTF-8, of which an empty one is the last.
//!
//! ```text
//!   roctape 1 start
//!   for_ns 5000000000
//!   domains hip,kernels
//!
//! ```
//!
//! In a value, `\n` stands for a line end and `\\` for a backslash.

use std::fmt::{Display, Write};
use std::str::FromStr;

const GREETING: &str = "roctape ";
/// Changes only when a message changes its meaning. Verbs and fields can be added.
const VERSION: &str = "1";
pub const MAX_MESSAGE_BYTES: usize = 64 << 10;

pub mod verb {
    pub const STATUS: &str = "status";
    pub const START: &str = "start";
    pub const STOP: &str = "stop";
    /// Like `stop`, but only of the `window` with that number, and recording is then as it was before it.
    pub const CLOSE: &str = "close";
    pub const SNAPSHOT: &str = "snapshot";
    /// The replies.
    pub const DONE: &str = "done";
    pub const REFUSED: &str = "refused";
}

const REASON: &str = "reason";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub verb: String,
    fields: Vec<(String, String)>,
}

impl Message {
    pub fn new(verb: &str) -> Self {
        Self { verb: verb.into(), fields: Vec::new() }
    }

    pub fn refusal(reason: impl Display) -> Self {
        Self::new(verb::REFUSED).with(REASON, reason)
    }

    /// A reply, or else the reason for its refusal.
    pub fn into_result(self) -> Result<Self, String> {
        if self.verb == verb::DONE { Ok(self) } else { Err(self.get(REASON).unwrap_or(&self.verb).into()) }
    }

    /// `key` is one word.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        self.fields.push((key.into(), value.to_string()));
        self
    }

    /// Adds a field for each value: none or one, for an `Option`.
    pub fn with_each(self, key: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        values.into_iter().fold(self, |message, value| message.with(key, value))
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.fields().find(|&(known, _)| known == key).map(|(_, value)| value)
    }

    /// `None` if the field is missing or is no `T`.
    pub fn value<T: FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut text = format!("{GREETING}{VERSION} {}\n", self.verb);
        for (key, value) in self.fields() {
            let _ = writeln!(text, "{key} {}", value.replace('\\', r"\\").replace('\n', r"\n"));
        }
        (text + "\n").into()
    }

    /// The message that the bytes begin with; `None` while its end has not come.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>, String> {
        const FOREIGN: &str = "that is not roctape's control protocol";
        if !bytes.iter().zip(GREETING.as_bytes()).all(|(found, expected)| found == expected) {
            return Err(FOREIGN.into());
        }
        let Some(len) = memchr::memmem::find(&bytes[..bytes.len().min(MAX_MESSAGE_BYTES)], b"\n\n") else {
            return match bytes.len() < MAX_MESSAGE_BYTES {
                true => Ok(None),
                false => Err(format!("a control message has at most {MAX_MESSAGE_BYTES} bytes")),
            };
        };
        let mut lines = str::from_utf8(&bytes[GREETING.len()..len]).map_err(|_| FOREIGN)?.split('\n');
        let (version, verb) = lines.next().and_then(|line| line.split_once(' ')).ok_or(FOREIGN)?;
        if version != VERSION {
            return Err("the command and the process have different versions of roctape: \
                        use the command that the program was started with"
                .into());
        }
        let field = |line: &str| {
            let (key, value) = line.split_once(' ')?;
            let parts: Vec<_> = value.split(r"\\").map(|part| part.replace(r"\n", "\n")).collect();
            Some((key.into(), parts.join("\\")))
        };
        Ok(Some(Self { verb: verb.into(), fields: lines.map(field).collect::<Option<_>>().ok_or(FOREIGN)? }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_message_arrives_whole_or_not_at_all(values in prop::collection::vec(r"[\\n\n\r a\u{e9}]{0,8}", 0..4)) {
            let message = Message::new(verb::START).with_each("key", values);
            let bytes = message.encode();
            prop_assert!((0..bytes.len()).all(|len| Message::decode(&bytes[..len]) == Ok(None)));
            prop_assert_eq!(Message::decode(&bytes), Ok(Some(message)));
        }
    }

    #[test]
    fn what_is_no_message_is_refused() {
        let long = [b"roctape 1 start\nkey ".as_slice(), &[b'x'; MAX_MESSAGE_BYTES], b"\n\n"].concat();
        for (bytes, cause) in [
            (&b"GET"[..], "not roctape's"),
            (b"roctape \n\n", "not roctape's"),
            (b"roctape 1 start\nkey\n\n", "not roctape's"),
            (b"roctape 1 \xff\n\n", "not roctape's"),
            (b"roctape 2 start\n\n", "different versions"),
            (&long, "at most 65536 bytes"),
        ] {
            assert!(Message::decode(bytes).unwrap_err().contains(cause), "{cause}");
        }
    }
}

//! Changes other tools' files, and saves them to be read. The fuzzer in `fuzz/` shares this.
//!
//! A seed is one file, or the files of a run as `tail -n +1` prints them: each after `==> NAME <==`.

use std::path::Path;

use super::mutation::Random;

const MAX_FILES: usize = 16;
const NUMBERS: [&str; 14] = [
    "",
    "0",
    "1",
    "-1",
    "0.5",
    "1.25E+15",
    "1e999",
    "NaN",
    "null",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
];
const WORDS: [u64; 8] = [0, 1, 2, 3, 1 << 31, u32::MAX as u64, 1 << 63, u64::MAX];
const MARKS: [&[u8]; 10] = [b"\"", b",", b";", b"\n", b"\r", b"{", b"[", b"\\", b"\0", b"\xff"];

/// Writes a seed's files into an empty folder.
pub fn unpack(seed: &[u8], folder: &Path) {
    let mut files = vec![("input", Vec::new())];
    for line in seed.split_inclusive(|&byte| byte == b'\n') {
        match file_name(line).filter(|_| files.len() < MAX_FILES) {
            Some(name) => files.push((name, Vec::new())),
            None => files.last_mut().unwrap().1.extend(line),
        }
    }
    for (name, content) in files.iter().filter(|(_, content)| !content.is_empty()) {
        std::fs::write(folder.join(name), content).unwrap();
    }
}

/// Only a name that stays inside the folder.
fn file_name(line: &[u8]) -> Option<&str> {
    let name = str::from_utf8(line).ok()?.strip_prefix("==> ")?.strip_suffix(" <==\n")?;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    (is_plain && !name.starts_with('.') && (1..100).contains(&name.len())).then_some(name)
}

/// Mostly a change that leaves the syntax whole, so that it gets past the parser.
pub fn mutate(bytes: &[u8], random: &mut Random) -> Vec<u8> {
    let at = random.below(bytes.len() + 1);
    let end_of = |bytes: &[u8], from: usize, is_part: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| is_part(byte)).count()
    };
    let next_line = |from| (end_of(bytes, from, |&byte| byte != b'\n') + 1).min(bytes.len());
    let line = next_line(at)..next_line(next_line(at));
    let (range, new) = match random.below(12) {
        0 => (at..bytes.len(), Vec::new()),
        1 => (at..at, MARKS[random.below(MARKS.len())].into()),
        2 => (line, Vec::new()),
        3 => (line.clone(), bytes[line].repeat(2)),
        _ if bytes.starts_with(b"IRPF") => {
            let word = &WORDS[random.below(WORDS.len())].to_le_bytes()[..4 << random.below(2)];
            (at..bytes.len().min(at + word.len()), word.into())
        }
        _ => {
            let start = end_of(bytes, at, |byte| !byte.is_ascii_digit());
            (start..end_of(bytes, start, u8::is_ascii_digit), NUMBERS[random.below(NUMBERS.len())].into())
        }
    };
    [&bytes[..range.start], &new, &bytes[range.end..]].concat()
}

//! Where a code object came from: `file://PATH` or `memory://PID`, and perhaps `#offset=N&size=N`.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq)]
pub enum Place {
    File(PathBuf),
    /// The offset is an address.
    Memory,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    pub place: Place,
    pub offset: u64,
    /// Without it, up to the file's end.
    pub bytes: Option<u64>,
}

impl Origin {
    pub fn parse(uri: &[u8]) -> Option<Self> {
        let (path, range) =
            uri.split_at(uri.iter().position(|byte| b"#?".contains(byte)).unwrap_or(uri.len()));
        let place = match path.strip_prefix(b"file://") {
            Some(path) => Place::File(OsString::from_vec(percent_decoded(path)?).into()),
            None => path.starts_with(b"memory://").then_some(Place::Memory)?,
        };
        let mut origin = Self { place, offset: 0, bytes: None };
        for (name, value) in
            str::from_utf8(range).ok()?.split(['#', '?', '&']).filter_map(|it| it.split_once('='))
        {
            let number =
                || value.strip_prefix("0x").map_or(value.parse(), |hex| u64::from_str_radix(hex, 16)).ok();
            match name {
                "offset" => origin.offset = number()?,
                "size" => origin.bytes = Some(number()?),
                _ => {}
            }
        }
        Some(origin)
    }
}

fn percent_decoded(text: &[u8]) -> Option<Vec<u8>> {
    let mut parts = text.split(|&byte| byte == b'%');
    let mut decoded = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        decoded.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
        decoded.extend(rest);
    }
    Some(decoded)
}

/// A stretch of a file, as it was when the program loaded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FilePart {
    path: PathBuf,
    offset: u64,
    pub bytes: u64,
    stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    bytes: u64,
    modified: (i64, i64),
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), bytes: file.len(), modified: (file.mtime(), file.mtime_nsec()) }
    }
}

impl FilePart {
    pub fn note(path: PathBuf, offset: u64, bytes: Option<u64>) -> io::Result<Self> {
        let stamp = Stamp::of(&path.metadata()?);
        let rest = stamp
            .bytes
            .checked_sub(offset)
            .filter(|&rest| rest > 0 && bytes.is_none_or(|bytes| bytes <= rest));
        let rest = rest.ok_or_else(|| io::Error::other("its file is too short"))?;
        Ok(Self { path, offset, bytes: bytes.unwrap_or(rest), stamp })
    }

    pub fn file_bytes(&self) -> u64 {
        self.stamp.bytes
    }

    /// Another build's code would give wrong instructions, so a file that has changed is refused.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let file = File::open(&self.path)?;
        if Stamp::of(&file.metadata()?) != self.stamp {
            return Err(io::Error::other("its file has changed since it was loaded"));
        }
        let mut bytes = vec![0; self.bytes as usize];
        file.read_exact_at(&mut bytes, self.offset).map(|()| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris_are_read() {
        let parse = |uri: &str| Origin::parse(uri.as_bytes()).map(|it| (it.place, it.offset, it.bytes));
        let file = |path: &str| Place::File(path.into());
        assert_eq!(
            parse("file:///a%20b/%23%c3%A9#offset=4096&size=9"),
            Some((file("/a b/#é"), 4096, Some(9)))
        );
        assert_eq!(parse("file:///k.hsaco"), Some((file("/k.hsaco"), 0, None)));
        assert_eq!(parse("memory://12?offset=0x7f00&size=0x10"), Some((Place::Memory, 0x7f00, Some(16))));
        assert_eq!(["", "http://a", "file:///a%2", "file:///a#size=x"].map(parse), [const { None }; 4]);
    }

    #[test]
    fn a_file_that_was_rebuilt_is_refused() {
        let path = std::env::temp_dir().join(format!("roctape-origin-{}", std::process::id()));
        std::fs::write(&path, "0123456789").unwrap();
        let part = FilePart::note(path.clone(), 2, Some(3)).unwrap();
        assert_eq!(part.read().unwrap(), b"234");
        assert!(FilePart::note(path.clone(), 8, Some(3)).is_err());
        std::fs::write(&path, "a longer build").unwrap();
        assert!(part.read().unwrap_err().to_string().contains("has changed"));
        std::fs::remove_file(path).unwrap();
    }
}

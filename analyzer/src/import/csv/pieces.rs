//! Hands out a file's text in pieces of one size, which begin and end anywhere.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::import::Input;
use crate::import::input::Reader;
use crate::model::{Result, Stage};

/// A piece and its rows stay in a core's cache.
const PIECE_BYTES: usize = 512 << 10;

pub(super) enum Pieces<'a> {
    /// Copying is half of all the work, so each thread reads its own piece where it can.
    Plain { file: &'a File, left: Range<u64>, stage: Arc<Stage> },
    /// `None` once it has ended.
    Decoded(Option<Reader<'a>>),
}

/// A piece that one thread has been given.
pub(super) enum Piece<'a> {
    Unread(&'a File, u64),
    Read(io::Result<()>),
}

impl<'a> Pieces<'a> {
    /// The text after its first `skipped` bytes. `plain` is what [`Input::plain_text`] gave.
    pub fn new(input: &'a Input, plain: Option<&'a (File, Range<u64>)>, skipped: u64) -> Result<Self> {
        if let Some((file, text)) = plain {
            return Ok(Self::Plain {
                file,
                left: text.start + skipped..text.end,
                stage: input.begin(text.end),
            });
        }
        let mut reader = input.text()?;
        io::copy(&mut reader.by_ref().take(skipped), &mut io::sink()).map_err(|cause| input.refuse(cause))?;
        Ok(Self::Decoded(Some(reader)))
    }

    /// Gives `buffer` the length of the next piece. [`Piece::fill`] finishes the job, and needs no lock.
    pub fn next(&mut self, buffer: &mut Vec<u8>) -> Option<Piece<'a>> {
        match self {
            Self::Plain { left, .. } if left.is_empty() => None,
            Self::Plain { file, left, stage } => {
                let (offset, length) = (left.start, (left.end - left.start).min(PIECE_BYTES as u64));
                left.start += length;
                stage.advance(length);
                buffer.resize(length as usize, 0);
                Some(Piece::Unread(file, offset))
            }
            Self::Decoded(reader) => {
                buffer.clear();
                let length = reader.as_mut()?.take(PIECE_BYTES as u64).read_to_end(buffer);
                reader.take_if(|_| !matches!(length, Ok(PIECE_BYTES)));
                Some(Piece::Read(length.map(drop)))
            }
        }
    }
}

impl Piece<'_> {
    pub fn fill(self, buffer: &mut [u8]) -> io::Result<()> {
        match self {
            Self::Unread(file, offset) => file.read_exact_at(buffer, offset),
            Self::Read(result) => result,
        }
    }
}

//! A file to convert, read the same way whether it is gzipped or not, and in UTF-8 or UTF-16.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;
use tempfile::TempPath;

use super::refuse;
use crate::model::{Error, Litter, Progress, Result, Stage};

/// Past the header of the widest counter table.
const HEAD_BYTES: u64 = 256 << 10;
/// Enough of a file to tell which run it is from.
const FIRST_PART_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
/// Real traces shrink 10 to 100 times. A file may always grow to the floor.
const MAX_EXPANSION: u64 = 500;
const EXPANSION_FLOOR_BYTES: u64 = 256 << 20;
const MAX_DECOMPRESSED_BYTES: u64 = 256 << 30;

pub(super) struct Input {
    path: PathBuf,
    len_bytes: u64,
    is_gzipped: bool,
    was_cut: AtomicBool,
    decompressed: OnceCell<(TempPath, Arc<Litter>)>,
    pub progress: Progress,
}

pub(super) type Reader<'a> = BufReader<Box<dyn Read + Send + 'a>>;

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let look = || {
            let (file, mut magic) = (File::open(path)?, Vec::new());
            (&file).take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
            io::Result::Ok((file.metadata()?.len(), magic == GZIP_MAGIC))
        };
        let (len_bytes, is_gzipped) = look().map_err(|cause| refuse(path, cause))?;
        Ok(Self {
            path: path.into(),
            len_bytes,
            is_gzipped,
            was_cut: false.into(),
            decompressed: OnceCell::new(),
            progress: Progress::current(),
        })
    }

    /// The file as if it were cut off early, for a quick look at its events.
    pub fn first_part(&self) -> Self {
        Self {
            path: self.path.clone(),
            len_bytes: self.len_bytes.min(FIRST_PART_BYTES),
            is_gzipped: self.is_gzipped,
            was_cut: self.is_large().into(),
            decompressed: OnceCell::new(),
            progress: self.progress.clone(),
        }
    }

    pub fn is_large(&self) -> bool {
        self.len_bytes > FIRST_PART_BYTES
    }

    pub fn len_bytes(&self) -> u64 {
        self.len_bytes
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's name, without `.gz`.
    pub fn name(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.strip_suffix(".gz").unwrap_or(&name).into()
    }

    pub fn is_gzipped(&self) -> bool {
        self.is_gzipped
    }

    /// Whether reading has met the end of a gzip stream that was cut off. To its reader, that is the end.
    pub fn was_cut(&self) -> bool {
        self.was_cut.load(Ordering::Relaxed)
    }

    pub fn refuse(&self, cause: impl ToString) -> Error {
        refuse(&self.path, cause)
    }

    /// A pass over the file, of which `total` may be unknown and 0.
    pub fn begin(&self, total: u64) -> Arc<Stage> {
        self.progress.begin(format!("Importing {}", self.name()), total)
    }

    /// The start of [`Self::text`].
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.text()?.take(HEAD_BYTES).read_to_end(&mut head).map_err(|cause| self.refuse(cause))?;
        Ok(head)
    }

    /// The content, decompressed.
    pub fn bytes(&self) -> Result<Reader<'_>> {
        let file = File::open(&self.path).map_err(|cause| self.refuse(cause))?;
        let file = file.take(self.len_bytes);
        let file = Watched { file, progress: self.progress.clone(), stage: self.begin(self.len_bytes) };
        if !self.is_gzipped {
            return Ok(buffered(file));
        }
        let limit_bytes =
            self.len_bytes.saturating_mul(MAX_EXPANSION).clamp(EXPANSION_FLOOR_BYTES, MAX_DECOMPRESSED_BYTES);
        Ok(buffered(Inflated {
            gzip: MultiGzDecoder::new(file),
            read_bytes: 0,
            limit_bytes,
            was_cut: &self.was_cut,
        }))
    }

    /// The content without a byte-order mark, and in UTF-8 if that said UTF-16.
    pub fn text(&self) -> Result<Reader<'_>> {
        let mut bytes = self.bytes()?;
        match bytes.fill_buf().map_err(|cause| self.refuse(cause))? {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                let mut text = buffered(DecodeReaderBytes::new(bytes));
                skip_mark(&mut text).map_err(|cause| self.refuse(cause))?;
                Ok(text)
            }
            _ => skip_mark(&mut bytes).map(|()| bytes).map_err(|cause| self.refuse(cause)),
        }
    }

    /// The file and where [`Self::text`] lies in it, if that needs no decoding.
    pub fn plain_text(&self) -> Result<Option<(File, Range<u64>)>> {
        let mut bytes = self.bytes()?;
        let start = match bytes.fill_buf().map_err(|cause| self.refuse(cause))? {
            _ if self.is_gzipped => return Ok(None),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Ok(None),
            first if first.starts_with(UTF8_MARK) => UTF8_MARK.len() as u64,
            _ => 0,
        };
        let file = File::open(&self.path).map_err(|cause| self.refuse(cause))?;
        Ok(Some((file, start..self.len_bytes)))
    }

    /// A file with the decompressed content, for readers that seek. It lasts as long as `self`.
    pub fn plain_path(&self) -> Result<&Path> {
        if !self.is_gzipped {
            return Ok(&self.path);
        }
        if let Some((path, _)) = self.decompressed.get() {
            return Ok(path);
        }
        let litter = self.progress.litter()?;
        let (mut bytes, mut copy) = (self.bytes()?, tempfile::NamedTempFile::new().map_err(Error::Spill)?);
        litter.lies_at(copy.path());
        loop {
            let part = bytes.fill_buf().map_err(|cause| self.refuse(cause))?;
            if part.is_empty() {
                return Ok(&self.decompressed.get_or_init(|| (copy.into_temp_path(), litter)).0);
            }
            copy.write_all(part).map_err(Error::Spill)?;
            let len = part.len();
            bytes.consume(len);
        }
    }
}

fn buffered<'a>(bytes: impl Read + Send + 'a) -> Reader<'a> {
    BufReader::with_capacity(BUFFER_BYTES, Box::new(bytes))
}

fn skip_mark(text: &mut Reader) -> io::Result<()> {
    if text.fill_buf()?.starts_with(UTF8_MARK) {
        text.consume(UTF8_MARK.len());
    }
    Ok(())
}

struct Watched {
    file: io::Take<File>,
    progress: Progress,
    stage: Arc<Stage>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.progress.check().map_err(io::Error::other)?;
        self.file.read(buffer).inspect(|&len| self.stage.advance(len as u64))
    }
}

struct Inflated<'a> {
    gzip: MultiGzDecoder<Watched>,
    read_bytes: u64,
    limit_bytes: u64,
    was_cut: &'a AtomicBool,
}

impl Read for Inflated<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = match self.gzip.read(buffer) {
            Ok(len) => len,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.was_cut.store(true, Ordering::Relaxed);
                0
            }
            Err(error) => return Err(io::Error::other(format!("its gzip data is damaged: {error}"))),
        };
        self.read_bytes += len as u64;
        if self.read_bytes > self.limit_bytes {
            let limit = crate::units::bytes(self.limit_bytes);
            return Err(io::Error::other(format!(
                "it decompresses to more than {limit}, the limit for a file of its size: gunzip it first"
            )));
        }
        Ok(len)
    }
}

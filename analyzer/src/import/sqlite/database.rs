//! Opens someone else's database without changing it, and without trusting it.
//!
//! The file is opened as immutable, so SQLite takes no lock and makes no file beside it. That would
//! ignore a write-ahead log or a journal, so a database that has one is recovered in a temporary copy.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::TempDir;

use crate::import::{Input, Run};
use crate::model::{Error, Litter, Progress, Result};
use crate::units;

const MAX_VALUE_BYTES: i32 = 16 << 20;
/// Real files take about one step of SQLite's machine for each of their bytes.
const MAX_STEPS_PER_BYTE: u64 = 50;
const STEPS_PER_CHECK: u64 = 10_000;
/// Rows share texts: one of 40 bytes may name a kernel in thousands.
const MAX_TEXT_PER_BYTE: u64 = 500;
/// A smaller file may cause as much work as one of this size.
const FLOOR_BYTES: u64 = 1 << 20;
const WAL: &str = "-wal";
const JOURNAL: &str = "-journal";

pub(super) struct Database<'a> {
    pub(super) connection: Connection,
    pub input: &'a Input,
    /// Each ordinary table's columns, all in lower case.
    tables: BTreeMap<String, Vec<String>>,
    is_cut: bool,
    was_rolled_back: bool,
    is_damaged: Cell<bool>,
    /// Rows that lack what makes them an event, such as their times.
    unusable_rows: Cell<u64>,
    text_left_bytes: Cell<u64>,
    _copy: Option<(TempDir, Arc<Litter>)>,
}

impl<'a> Database<'a> {
    pub fn open(input: &'a Input) -> Result<Self> {
        let path = input.plain_path()?;
        let size = Size::of(path).map_err(|cause| input.refuse(cause))?;
        let companions = [WAL, JOURNAL].map(|suffix| companion(input, suffix));
        // SQLite would fill the rest of a last page with zeroes, and read those as data.
        let needs_copy = size.has_partial_page() || companions.iter().any(Option::is_some);
        let copy = needs_copy.then(|| copy(path, size.whole_bytes(), &companions)).transpose()?;
        let opened = match &copy {
            Some((folder, _)) => Connection::open(folder.path().join("copy")),
            None => Connection::open_with_flags(
                immutable_uri(&std::path::absolute(path).map_err(|cause| input.refuse(cause))?),
                OpenFlags::SQLITE_OPEN_READ_ONLY
                    | OpenFlags::SQLITE_OPEN_URI
                    | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            ),
        };
        let copied_bytes =
            copy.as_ref().map_or(0, |(folder, _)| len(&folder.path().join(format!("copy{WAL}"))));
        let budget_bytes = (size.len_bytes + copied_bytes).max(FLOOR_BYTES);
        let mut database = Self {
            connection: opened.map_err(|cause| input.refuse(cause))?,
            input,
            tables: BTreeMap::new(),
            is_cut: size.is_cut() && companions.iter().all(Option::is_none),
            was_rolled_back: companions[1].is_some(),
            is_damaged: false.into(),
            unusable_rows: 0.into(),
            text_left_bytes: budget_bytes.saturating_mul(MAX_TEXT_PER_BYTE).into(),
            _copy: copy,
        };
        match distrust(&mut database.connection, budget_bytes).and_then(|()| database.list_tables()) {
            Err(cause) if is_damage(&cause) => database.note_damage(),
            listed => listed.map_err(|cause| database.refuse(cause))?,
        }
        Ok(database)
    }

    fn list_tables(&mut self) -> rusqlite::Result<()> {
        // A virtual table has no page.
        let sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0";
        let mut names = self.connection.prepare(sql)?;
        let mut columns = self.connection.prepare("SELECT lower(name) FROM pragma_table_info(?1)")?;
        let mut names = names.query([])?;
        while let Some(row) = names.next()? {
            let Ok(name) = row.get::<_, String>(0) else { continue };
            let columns: Vec<_> =
                columns.query_map([&name], |row| row.get(0))?.map_while(Result::ok).collect();
            // Its definition could not be parsed.
            self.is_damaged.set(self.is_damaged.get() || columns.is_empty());
            self.tables.extend((!columns.is_empty()).then(|| (name.to_ascii_lowercase(), columns)));
        }
        Ok(())
    }

    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.contains_key(&table.to_ascii_lowercase())
    }

    pub fn has_column(&self, table: &str, column: &str) -> bool {
        let columns = self.tables.get(&table.to_ascii_lowercase());
        columns.is_some_and(|columns| columns.contains(&column.to_ascii_lowercase()))
    }

    pub fn is_damaged(&self) -> bool {
        self.is_cut || self.is_damaged.get()
    }

    pub fn note_damage(&self) {
        self.is_damaged.set(true);
    }

    pub fn note_unusable_row(&self) {
        self.unusable_rows.set(self.unusable_rows.get() + 1);
    }

    pub(super) fn spend_text(&self, bytes: usize) -> Result<()> {
        let left_bytes = self.text_left_bytes.get().checked_sub(bytes as u64);
        self.text_left_bytes.set(left_bytes.ok_or_else(|| self.refuse_work())?);
        Ok(())
    }

    fn refuse_work(&self) -> Error {
        self.input.refuse("reading this database takes far more work than any trace of its size does")
    }

    pub fn refuse(&self, cause: rusqlite::Error) -> Error {
        match cause.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => self.refuse_work(),
            Some(ErrorCode::TooBig) => {
                let limit = units::bytes(MAX_VALUE_BYTES.unsigned_abs());
                self.input.refuse(format!("it holds a value of more than {limit}, the limit for one"))
            }
            _ => self.input.refuse(format!("SQLite cannot read it: {cause}")),
        }
    }

    /// Tells the run what could not be read.
    pub fn report(&self, run: &mut Run) -> Result<()> {
        let path = self.input.path().display();
        if self.is_damaged() && run.is_empty() {
            let how = if self.is_cut { "cut short" } else { "damaged" };
            return Err(self.input.refuse(format!(
                "this database is {how}, and SQLite can reach no event in it; `sqlite3 FILE .recover` may save some"
            )));
        }
        if self.is_cut {
            run.warn_cut(self.input);
        } else if self.is_damaged() {
            run.warn_partial(format!("{path} is damaged; the rows that SQLite can reach were read"));
        }
        if self.was_rolled_back {
            run.warn_partial(format!("{path} was still being written; what had been committed was read"));
        }
        if self.unusable_rows.get() > 0 {
            let rows = units::counted(self.unusable_rows.get(), "row", "rows");
            run.warn_partial(format!("left out {rows} of {path} without valid times"));
        }
        Ok(())
    }
}

pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Keeps the file's own SQL from running, and bounds the work that its tables can cause.
fn distrust(connection: &mut Connection, size_bytes: u64) -> rusqlite::Result<()> {
    for (option, is_on) in [
        (DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false),
        (DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false),
        (DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false),
        (DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true),
        // Despite its name, what lets SQLite read a file that is shorter than its header says.
        (DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true),
    ] {
        connection.set_db_config(option, is_on)?;
    }
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    let mut checks_left = size_bytes.saturating_mul(MAX_STEPS_PER_BYTE) / STEPS_PER_CHECK;
    let progress = Progress::current();
    let is_spent = move || {
        checks_left = checks_left.saturating_sub(1);
        checks_left == 0 || progress.is_cancelled()
    };
    connection.progress_handler(STEPS_PER_CHECK as i32, Some(is_spent))?;
    connection.execute_batch("PRAGMA cell_size_check = ON; PRAGMA cache_size = -8192")
}

fn immutable_uri(path: &Path) -> String {
    let mut uri = String::from("file://");
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'/' => uri.push('/'),
            _ => write!(uri, "%{byte:02X}").expect("a string takes any text"),
        }
    }
    uri + "?immutable=1"
}

/// A file's length, and what its header says.
struct Size {
    len_bytes: u64,
    page_bytes: u64,
    stated_pages: u64,
}

impl Size {
    fn of(path: &Path) -> io::Result<Self> {
        let mut header = Vec::new();
        File::open(path)?.take(32).read_to_end(&mut header)?;
        let number = |at: std::ops::Range<usize>| {
            header.get(at).into_iter().flatten().fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let page_bytes = if number(16..18) > 1 { number(16..18) } else { 1 << 16 };
        Ok(Self { len_bytes: len(path), page_bytes, stated_pages: number(28..32) })
    }

    fn whole_bytes(&self) -> u64 {
        self.len_bytes - self.len_bytes % self.page_bytes
    }

    fn has_partial_page(&self) -> bool {
        self.whole_bytes() < self.len_bytes
    }

    fn is_cut(&self) -> bool {
        self.len_bytes < self.stated_pages.max(1) * self.page_bytes
    }
}

fn len(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |found| found.len())
}

/// The log or journal beside a database, gzipped or not, if it holds anything.
fn companion(input: &Input, suffix: &str) -> Option<PathBuf> {
    let mut path = input.path().canonicalize().ok()?;
    if path.extension().is_some_and(|end| end == "gz") {
        path.set_extension("");
    }
    let named = |end: &str| {
        let mut name = path.clone().into_os_string();
        name.push(format!("{suffix}{end}"));
        PathBuf::from(name)
    };
    // A journal that is kept between transactions has its start zeroed.
    let is_spent = |path: &Path| {
        let head = Input::open(path).and_then(|input| input.head());
        head.is_ok_and(|head| head.first().is_none_or(|&byte| byte == 0))
    };
    [named(""), named(".gz")].into_iter().find(|path| path.is_file() && !is_spent(path))
}

fn copy(path: &Path, len_bytes: u64, companions: &[Option<PathBuf>; 2]) -> Result<(TempDir, Arc<Litter>)> {
    let litter = Progress::current().litter()?;
    let folder = tempfile::tempdir().map_err(Error::Spill)?;
    litter.lies_at(folder.path());
    let save = |content: &mut dyn Read, suffix: &str| {
        let mut file = File::create(folder.path().join(format!("copy{suffix}")))?;
        io::copy(content, &mut file)
    };
    save(&mut Input::open(path)?.bytes()?.take(len_bytes), "").map_err(Error::Spill)?;
    for (path, suffix) in companions.iter().zip([WAL, JOURNAL]) {
        if let Some(path) = path {
            save(&mut Input::open(path)?.bytes()?, suffix).map_err(Error::Spill)?;
        }
    }
    Ok((folder, litter))
}

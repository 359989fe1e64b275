//! Parquet: a folder for each of [`flat::tables`], and in it a file for each process.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use roctape_collector::format::tables;

use super::{Error, Folder, Format, Result, Warnings, Writer};
use crate::flat::{self, Cells, Column, Kind, Rows, Table};
use crate::model::{Process, Trace, Window};

pub(super) const FORMAT: Format = Format {
    name: "parquet",
    about: "A folder of tables, for DuckDB, pandas, Polars or Spark",
    writer: Writer::Folder(write),
};

/// A row group is in memory until one of these is reached.
const GROUP_ROWS: usize = 1 << 16;
const GROUP_TEXT_BYTES: usize = 16 << 20;

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Self::Write(match error {
            ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
            other => io::Error::other(other),
        })
    }
}

fn write(trace: &Trace, window: Window, folder: &Folder) -> Result<Warnings> {
    for table in flat::tables() {
        let mut has_rows = false;
        for process in trace.processes() {
            let mut part = None;
            table.read(trace, process, window, |rows| match &mut part {
                None => part.insert(Part::create(folder, &table, process)?).add(rows),
                Some(part) => part.add(rows),
            })?;
            has_rows |= part.map(Part::finish).transpose()?.is_some();
        }
        // So that a query on it gives no rows, and no error.
        if let Some(process) = trace.processes().first().filter(|_| !has_rows) {
            Part::create(folder, &table, process)?.finish()?;
        }
    }
    let has_untimed =
        tables::EVENTS.iter().any(|table| !table.shape.has_time() && trace.row_count(table) > 0);
    let warning = "a window leaves out any kernels and counter values that were recorded without times";
    Ok(Vec::from_iter((has_untimed && window != Window::ALL).then(|| warning.into())))
}

/// One process's rows of one table.
struct Part<'t> {
    writer: SerializedFileWriter<File>,
    /// With the cells of the row group so far.
    columns: Vec<(&'t Column, Vec<Cells>)>,
    rows: usize,
    text_bytes: usize,
}

impl<'t> Part<'t> {
    fn create(folder: &Folder, table: &'t Table, process: &Process) -> Result<Self> {
        // Readers take the process from the folder's name.
        let columns = || table.columns.iter().filter(|column| column.name != flat::PROCESS);
        let fields = columns().map(|column| field(column).map(Arc::new)).collect::<Result<_, _>>()?;
        let schema = Type::group_type_builder(table.name).with_fields(fields).build()?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_dictionary_page_size_limit(GROUP_TEXT_BYTES)
            .set_created_by(concat!("roctape version ", env!("CARGO_PKG_VERSION")).into());
        for column in columns().filter(|column| is_mostly_distinct(column)) {
            properties = properties
                .set_column_dictionary_enabled(column.name.as_str().into(), false)
                .set_column_encoding(column.name.as_str().into(), Encoding::DELTA_BINARY_PACKED);
        }
        let file =
            folder.create(format!("{}/{}={}/data.parquet", table.name, flat::PROCESS, process.index))?;
        let writer = SerializedFileWriter::new(file, schema.into(), properties.build().into())?;
        Ok(Self {
            writer,
            columns: columns().map(|column| (column, Vec::new())).collect(),
            rows: 0,
            text_bytes: 0,
        })
    }

    fn add(&mut self, rows: &Rows) -> Result<()> {
        for (column, held) in &mut self.columns {
            let cells = rows.cells(column);
            if let Cells::Texts { values, .. } = &cells {
                self.text_bytes += values.iter().map(String::len).sum::<usize>();
            }
            held.push(cells);
        }
        self.rows += rows.len();
        if self.rows >= GROUP_ROWS || self.text_bytes >= GROUP_TEXT_BYTES { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (_, held) in &mut self.columns {
            let mut out = group.next_column()?.expect("the schema has every column");
            held.drain(..).try_for_each(|cells| write_cells(&mut out, cells))?;
            out.close()?;
        }
        group.close()?;
        (self.rows, self.text_bytes) = (0, 0);
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        if self.rows > 0 {
            self.end_group()?;
        }
        Ok(self.writer.close().map(drop)?)
    }
}

/// Differences pack these better than a dictionary does.
fn is_mostly_distinct(column: &Column) -> bool {
    column.kind == Kind::Integer && (column.name.ends_with("_ns") || ["id", "call"].contains(&&*column.name))
}

fn field(column: &Column) -> Result<Type, ParquetError> {
    let (physical, logical) = match column.kind {
        Kind::Integer => (Physical::INT64, None),
        Kind::Address => (Physical::INT64, Some(LogicalType::integer(64, false))),
        Kind::Real => (Physical::DOUBLE, None),
        Kind::Flag => (Physical::BOOLEAN, None),
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let field = Type::primitive_type_builder(&column.name, physical);
    field.with_logical_type(logical).with_repetition(Repetition::OPTIONAL).build()
}

fn write_cells(out: &mut SerializedColumnWriter, cells: Cells) -> Result<(), ParquetError> {
    match cells {
        Cells::Integers(cells) => write_values::<Int64Type>(out, cells.into_iter()),
        Cells::Reals(cells) => write_values::<DoubleType>(out, cells.into_iter().map(Some)),
        Cells::Flags(cells) => write_values::<BoolType>(out, cells.into_iter().map(Some)),
        Cells::Texts { values, rows } => {
            let values: Vec<ByteArray> = values.into_iter().map(|text| text.into_bytes().into()).collect();
            write_values::<ByteArrayType>(out, rows.into_iter().map(|at| Some(values[at? as usize].clone())))
        }
    }
}

fn write_values<T: DataType>(
    out: &mut SerializedColumnWriter,
    cells: impl ExactSizeIterator<Item = Option<T::T>>,
) -> Result<(), ParquetError> {
    let mut is_known = Vec::with_capacity(cells.len());
    let values: Vec<_> = cells.inspect(|cell| is_known.push(i16::from(cell.is_some()))).flatten().collect();
    out.typed::<T>().write_batch(&values, Some(&is_known), None).map(drop)
}

//! Parquet files. Numbers stay numbers, and any other value becomes the text that a CSV export would hold.

use std::fmt::Write;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use rayon::prelude::*;

use super::cells::{Cells, EXACT_BELOW, Texts, write_number};
use super::records::trim;
use super::{Block, Header};
use crate::binary::unpack::{check_growth, read_all};
use crate::error::{Parsed, ensure};

const ROWS_PER_BLOCK: usize = 1 << 12;

/// The file is held in memory, since threads that shared its handle would share its position.
pub(super) struct Parquet(SerializedFileReader<Bytes>);

impl Parquet {
    pub(super) fn open(file: &mut dyn Read) -> Parsed<(Header, Self)> {
        let bytes = Bytes::from(read_all(file)?);
        let packed = bytes.len() as u64;
        let reader = guarded(|| Ok(SerializedFileReader::new(bytes)?))?;
        let columns = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
        let unpacked = columns.map(|column| column.uncompressed_size().max(column.num_values()) as u64);
        check_growth(packed, unpacked.fold(0, u64::saturating_add))?;
        let fields = reader.metadata().file_metadata().schema().get_fields();
        let names: Vec<&str> = fields.iter().map(|field| trim(field.name())).collect();
        Ok((Header::new(&names, true)?, Self(reader)))
    }

    /// Gives `take` the blocks of each row group in turn.
    pub(super) fn read(self, wanted: &[usize], mut take: impl FnMut(Vec<Block>) -> Parsed<()>) -> Parsed<()> {
        let mut first_line = 1;
        for (group, metadata) in self.0.metadata().row_groups().iter().enumerate() {
            let rows = usize::try_from(metadata.num_rows())?;
            let read =
                |&column: &usize| guarded(|| read_column(&*self.0.get_row_group(group)?, column, rows));
            let columns: Vec<_> = wanted.par_iter().with_max_len(1).map(read).collect();
            let mut blocks: Vec<Block> = Vec::new();
            for column in columns {
                let parts = column?;
                blocks.resize_with(parts.len(), || Block { lines: Vec::new(), columns: Vec::new() });
                blocks.iter_mut().zip(parts).for_each(|(block, cells)| block.columns.push(cells));
            }
            let mut lines = first_line..first_line + rows;
            blocks.iter_mut().for_each(|block| block.lines.extend(lines.by_ref().take(ROWS_PER_BLOCK)));
            first_line += rows;
            take(blocks)?;
        }
        Ok(())
    }
}

/// The cells of one column of a row group, block by block.
fn read_column(group: &dyn RowGroupReader, column: usize, rows: usize) -> Parsed<Vec<Cells>> {
    let schema = group.metadata().schema_descr();
    let field = &schema.root_schema().get_fields()[column];
    let nanoseconds = matches!(field.get_basic_info().logical_type_ref(),
        Some(LogicalType::Timestamp(stamp)) if stamp.unit == TimeUnit::NANOS);
    let mut column_cells =
        ColumnCells { name: field.name(), nanoseconds, rows_left: rows, parts: Vec::new() };
    let into = &mut column_cells;
    let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column);
    if let Some(leaf) = leaf.filter(|&leaf| field.is_primitive() && schema.column(leaf).max_rep_level() == 0)
    {
        let kind = &schema.column(leaf);
        use ConvertedType::{INT_8, INT_16, INT_32, INT_64, NONE, UINT_8, UINT_16};
        // The wider unsigned types are stored as signed ones, and take the way through text.
        let is_integer =
            matches!(kind.converted_type(), NONE | INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16)
                && !nanoseconds;
        match group.get_column_reader(leaf)? {
            ColumnReader::BoolColumnReader(from) => into.fields(from, |value| Ok(Field::Bool(value))),
            ColumnReader::Int32ColumnReader(from) if is_integer => into.numbers(from, f64::from, Field::Int),
            ColumnReader::Int32ColumnReader(from) => {
                into.fields(from, |value| Ok(Field::convert_int32(kind, value)))
            }
            ColumnReader::Int64ColumnReader(from) if is_integer => {
                into.numbers(from, |value| value as f64, Field::Long)
            }
            ColumnReader::Int64ColumnReader(from) => {
                into.fields(from, |value| Ok(Field::convert_int64(kind, value)))
            }
            ColumnReader::Int96ColumnReader(from) => {
                into.fields(from, |value| Ok(Field::convert_int96(kind, value)))
            }
            ColumnReader::FloatColumnReader(from) => into.numbers(from, widen, Field::Float),
            ColumnReader::DoubleColumnReader(from) => into.numbers(from, |value| value, Field::Double),
            ColumnReader::ByteArrayColumnReader(from) if kind.converted_type() == ConvertedType::UTF8 => {
                each_block(from, |values| into.push_strings(values))
            }
            ColumnReader::ByteArrayColumnReader(from) => {
                into.fields(from, |value| Field::convert_byte_array(kind, value))
            }
            ColumnReader::FixedLenByteArrayColumnReader(from) => {
                into.fields(from, |value| Field::convert_byte_array(kind, value.into()))
            }
        }?;
    } else {
        let alone = Type::group_type_builder(schema.name()).with_fields(vec![field.clone()]).build()?;
        let mut records = group.get_row_iter(Some(alone))?.peekable();
        while records.peek().is_some() {
            let block = records.by_ref().take(ROWS_PER_BLOCK).collect::<Result<Vec<_>, _>>()?;
            let fields: Vec<_> = block.into_iter().flat_map(Row::into_columns).map(|pair| pair.1).collect();
            into.push_fields(fields.into_iter().map(Ok))?;
        }
    }
    ensure!(into.rows_left == 0, "column {:?} has fewer values than the file has rows", field.name());
    Ok(column_cells.parts)
}

/// One column of a row group, as far as it has been read.
struct ColumnCells<'a> {
    name: &'a str,
    nanoseconds: bool,
    rows_left: usize,
    parts: Vec<Cells>,
}

impl ColumnCells<'_> {
    fn fields<T: DataType>(
        &mut self,
        reader: ColumnReaderImpl<T>,
        convert: impl Fn(T::T) -> parquet::errors::Result<Field>,
    ) -> Parsed<()> {
        each_block(reader, |values| {
            self.push_fields(values.iter().map(|value| value.cloned().map_or(Ok(Field::Null), &convert)))
        })
    }

    /// A block with a number too large to be exact, such as a long id, becomes text.
    fn numbers<T: DataType<T: Copy>>(
        &mut self,
        reader: ColumnReaderImpl<T>,
        number: impl Fn(T::T) -> f64,
        field: impl Fn(T::T) -> Field,
    ) -> Parsed<()> {
        each_block(reader, |values| {
            let numbers: Vec<_> =
                values.iter().map(|value| value.copied().map_or(f64::NAN, &number)).collect();
            if numbers.iter().any(|number| number.abs() >= EXACT_BELOW) {
                return self
                    .push_fields(values.iter().map(|value| Ok(value.copied().map_or(Field::Null, &field))));
            }
            self.count(numbers.len())?;
            self.parts.push(numbers.into());
            Ok(())
        })
    }

    fn push_fields(
        &mut self,
        fields: impl ExactSizeIterator<Item = parquet::errors::Result<Field>>,
    ) -> Parsed<()> {
        self.count(fields.len())?;
        let (mut texts, mut text) = (Texts::default(), String::new());
        for field in fields {
            text.clear();
            write_field(&mut text, &field?, self.nanoseconds)?;
            texts.push(trim(&text));
        }
        self.parts.push(Cells::Texts(texts));
        Ok(())
    }

    /// Adds a block of strings, without the copy that a [`Field`] makes of each.
    fn push_strings(&mut self, values: &[Option<&ByteArray>]) -> Parsed<()> {
        self.count(values.len())?;
        let texts =
            values.iter().map(|value| value.map_or(Ok(""), |bytes| str::from_utf8(bytes.data()).map(trim)));
        let cells = texts.collect::<Result<_, _>>();
        self.parts.push(cells.map_err(|_| format!("column {:?} holds text that is not UTF-8", self.name))?);
        Ok(())
    }

    /// Every column must be cut into the same blocks.
    fn count(&mut self, values: usize) -> Parsed<()> {
        let due = self.rows_left.min(ROWS_PER_BLOCK);
        ensure!(values == due, "column {:?} does not have a value for each row", self.name);
        self.rows_left -= values;
        Ok(())
    }
}

/// Reads a column that is not nested, which is much faster than assembling rows.
fn each_block<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    mut take: impl FnMut(&[Option<&T::T>]) -> Parsed<()>,
) -> Parsed<()> {
    loop {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (rows, ..) = reader.read_records(ROWS_PER_BLOCK, Some(&mut levels), None, &mut values)?;
        if rows == 0 {
            return Ok(());
        }
        let mut values = values.iter();
        // Level 0 marks a null. A column that can have none has no levels.
        let value = |row| if levels.get(row) == Some(&0) { None } else { values.next() };
        take(&(0..rows).map(value).collect::<Vec<_>>())?;
    }
}

/// The number that its shortest digits spell, so that 0.1 does not become 0.10000000149.
fn widen(value: f32) -> f64 {
    fast_float2::parse(ryu::Buffer::new().format(value)).unwrap_or(value.into())
}

/// The parquet crate panics on some damaged files and unusual types.
fn guarded<T>(work: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| "it is damaged, or holds a type that cannot be read")?
}

fn write_field(text: &mut String, field: &Field, nanoseconds: bool) -> Parsed<()> {
    match field {
        Field::Null => {}
        Field::Str(value) => text.push_str(value),
        Field::Bytes(bytes) => match bytes.as_utf8() {
            Ok(value) => text.push_str(value),
            Err(_) => bytes.data().iter().try_for_each(|byte| write!(text, "{byte:02x}"))?,
        },
        Field::Float(value) if value.is_nan() => {}
        Field::Float(value) => write!(text, "{value}")?,
        Field::Double(value) => write_number(text, *value),
        Field::Long(time) if nanoseconds => {
            write!(text, "{}", jiff::Timestamp::from_nanosecond((*time).into())?)?
        }
        Field::TimestampMicros(time) => write!(text, "{}", jiff::Timestamp::from_microsecond(*time)?)?,
        Field::TimestampMillis(time) => write!(text, "{}", jiff::Timestamp::from_millisecond(*time)?)?,
        Field::ListInternal(list) => {
            for (index, item) in list.elements().iter().enumerate() {
                text.push_str(if index > 0 { "|" } else { "" });
                write_field(text, item, false)?;
            }
        }
        other => write!(text, "{other}")?,
    }
    Ok(())
}

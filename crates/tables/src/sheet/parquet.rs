//! Parquet files. Numbers stay numbers, and any other value becomes the text that a CSV export would hold.

use std::fmt::Write;
use std::io::Read;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int64Type, TimestampMicrosecondType, TimestampMillisecondType,
    TimestampNanosecondType,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::record::Field;
use rayon::prelude::*;

use super::cells::{Cells, EXACT_BELOW, Texts, write_number};
use super::records::trim;
use super::{Block, Header};
use crate::binary::unpack::{check_growth, read_all};
use crate::error::{Parsed, ensure};

const ROWS_PER_BLOCK: usize = 1 << 12;

/// The file is held in memory, since threads that shared its handle would share its position.
pub(super) struct Parquet {
    bytes: Bytes,
    layout: ArrowReaderMetadata,
}

impl Parquet {
    pub(super) fn open(file: &mut dyn Read) -> Parsed<(Header, Self)> {
        let bytes = Bytes::from(read_all(file)?);
        // The writer's own Arrow types, such as dictionaries and large strings, would only add cases.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let layout = guarded(|| Ok(ArrowReaderMetadata::load(&bytes, options)?))?;
        let columns = layout.metadata().row_groups().iter().flat_map(|group| group.columns());
        let unpacked = columns.map(|column| column.uncompressed_size().max(column.num_values()) as u64);
        check_growth(bytes.len() as u64, unpacked.fold(0, u64::saturating_add))?;
        let names: Vec<&str> = layout.schema().fields().iter().map(|field| trim(field.name())).collect();
        Ok((Header::new(&names, true)?, Self { bytes, layout }))
    }

    /// Gives `take` the blocks of each row group in turn.
    pub(super) fn read(self, wanted: &[usize], mut take: impl FnMut(Vec<Block>) -> Parsed<()>) -> Parsed<()> {
        let mut first_line = 1;
        for (group, metadata) in self.layout.metadata().row_groups().iter().enumerate() {
            let rows = usize::try_from(metadata.num_rows())?;
            let read = |&column: &usize| guarded(|| self.read_column(group, column, rows));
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

    /// The cells of one column of a row group, block by block.
    fn read_column(&self, group: usize, column: usize, mut rows: usize) -> Parsed<Vec<Cells>> {
        let batches =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.bytes.clone(), self.layout.clone())
                .with_row_groups(vec![group])
                .with_projection(ProjectionMask::roots(self.layout.parquet_schema(), [column]))
                .with_batch_size(ROWS_PER_BLOCK)
                .build()?;
        let (name, mut blocks) = (self.layout.schema().field(column).name(), Vec::new());
        for batch in batches {
            let batch = batch.map_err(|cause| format!("column {name:?}: {cause}"))?;
            // Every column must be cut into the same blocks.
            ensure!(
                batch.num_rows() == rows.min(ROWS_PER_BLOCK),
                "column {name:?} does not have a value for each row"
            );
            rows -= batch.num_rows();
            blocks.push(cells(batch.column(0))?);
        }
        ensure!(rows == 0, "column {name:?} has fewer values than the file has rows");
        Ok(blocks)
    }
}

/// A block with a number too large to be exact, such as a long id, becomes text.
fn cells(array: &ArrayRef) -> Parsed<Cells> {
    let numbers: Option<Vec<f64>> = match array.data_type() {
        DataType::Utf8 => {
            return Ok(array.as_string::<i32>().iter().map(|text| text.map_or("", trim)).collect());
        }
        DataType::Float32 => Some(
            array.as_primitive::<Float32Type>().iter().map(|value| value.map_or(f64::NAN, widen)).collect(),
        ),
        kind if kind.is_integer() || kind.is_floating() => {
            let wide = cast(array, &DataType::Float64)?;
            Some(wide.as_primitive::<Float64Type>().iter().map(|value| value.unwrap_or(f64::NAN)).collect())
        }
        _ => None,
    };
    if let Some(numbers) = numbers.filter(|numbers| !numbers.iter().any(|number| number.abs() >= EXACT_BELOW))
    {
        return Ok(numbers.into());
    }
    let (write, mut texts, mut text) = (writer(array)?, Texts::default(), String::new());
    for row in 0..array.len() {
        text.clear();
        write(&mut text, row)?;
        texts.push(trim(&text));
    }
    Ok(Cells::Texts(texts))
}

/// Adds the text of a row's value. A null has none.
type Writer<'a> = Box<dyn Fn(&mut String, usize) -> Parsed<()> + 'a>;

fn writer(array: &ArrayRef) -> Parsed<Writer<'_>> {
    let write: Writer = match array.data_type() {
        // Saved models hold times of day, records and maps as categories, in these spellings.
        DataType::Time32(TimeUnit::Millisecond) => formatted(array, &const { time_format("%H:%M:%S%.3f") })?,
        DataType::Time64(TimeUnit::Microsecond) => formatted(array, &const { time_format("%H:%M:%S%.6f") })?,
        DataType::Struct(fields) => {
            let values = array.as_struct().columns().iter().map(nested_writer).collect::<Parsed<Vec<_>>>()?;
            Box::new(move |text, row| {
                join(text, ["{", ", ", "}"], 0..values.len(), |text, field| {
                    write!(text, "{}: ", fields[field].name())?;
                    values[field](text, row)
                })
            })
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            let (key, value) = (nested_writer(maps.keys())?, nested_writer(maps.values())?);
            Box::new(move |text, row| {
                join(text, ["{", ", ", "}"], items(maps.value_offsets(), row), |text, entry| {
                    key(text, entry)?;
                    text.push_str(" -> ");
                    value(text, entry)
                })
            })
        }
        DataType::Float32 => Box::new(|text, row| match array.as_primitive::<Float32Type>().value(row) {
            value if value.is_nan() => Ok(()),
            value => Ok(write!(text, "{value}")?),
        }),
        DataType::Float64 => Box::new(|text, row| {
            write_number(text, array.as_primitive::<Float64Type>().value(row));
            Ok(())
        }),
        DataType::Binary | DataType::FixedSizeBinary(_) => {
            let binary = cast(array, &DataType::Binary)?.as_binary::<i32>().clone();
            Box::new(move |text, row| match str::from_utf8(binary.value(row)) {
                Ok(value) => Ok(text.write_str(value)?),
                Err(_) => Ok(binary.value(row).iter().try_for_each(|byte| write!(text, "{byte:02x}"))?),
            })
        }
        DataType::Timestamp(unit, _) => {
            let ticks = cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
            let nanoseconds: i128 = match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            Box::new(move |text, row| {
                Ok(write!(
                    text,
                    "{}",
                    jiff::Timestamp::from_nanosecond(nanoseconds * i128::from(ticks.value(row)))?
                )?)
            })
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let write_item = writer(lists.values())?;
            Box::new(move |text, row| {
                join(text, ["", "|", ""], items(lists.value_offsets(), row), &write_item)
            })
        }
        _ => formatted(array, &const { FormatOptions::new() })?,
    };
    Ok(Box::new(move |text, row| if array.is_null(row) { Ok(()) } else { write(text, row) }))
}

/// A value inside a record or a map, as the parquet crate prints its rows.
fn nested_writer(array: &ArrayRef) -> Parsed<Writer<'_>> {
    let write: Writer = match array.data_type() {
        DataType::Utf8 => {
            Box::new(|text, row| Ok(write!(text, "\"{}\"", array.as_string::<i32>().value(row))?))
        }
        DataType::Float32 => printed::<Float32Type>(array, Field::Float),
        DataType::Float64 => printed::<Float64Type>(array, Field::Double),
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            printed::<TimestampMillisecondType>(array, Field::TimestampMillis)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            printed::<TimestampMicrosecondType>(array, Field::TimestampMicros)
        }
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            printed::<TimestampNanosecondType>(array, Field::Long)
        }
        DataType::List(_) => {
            let (lists, write_item) =
                (array.as_list::<i32>(), nested_writer(array.as_list::<i32>().values())?);
            Box::new(move |text, row| {
                join(text, ["[", ", ", "]"], items(lists.value_offsets(), row), &write_item)
            })
        }
        _ => writer(array)?,
    };
    Ok(Box::new(
        move |text, row| if array.is_null(row) { Ok(text.write_str("null")?) } else { write(text, row) },
    ))
}

fn printed<T: ArrowPrimitiveType>(array: &ArrayRef, field: fn(T::Native) -> Field) -> Writer<'_> {
    Box::new(move |text, row| Ok(write!(text, "{}", field(array.as_primitive::<T>().value(row)))?))
}

fn formatted<'a>(array: &'a ArrayRef, options: &FormatOptions<'a>) -> Parsed<Writer<'a>> {
    let formatter = ArrayFormatter::try_new(array, options)?;
    Ok(Box::new(move |text, row| Ok(formatter.value(row).write(text)?)))
}

const fn time_format(format: &'static str) -> FormatOptions<'static> {
    FormatOptions::new().with_time_format(Some(format))
}

/// The places of the items of a row's list or map.
fn items(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

fn join(
    text: &mut String,
    [open, separator, close]: [&str; 3],
    items: Range<usize>,
    write: impl Fn(&mut String, usize) -> Parsed<()>,
) -> Parsed<()> {
    text.push_str(open);
    for item in items.clone() {
        text.push_str(if item > items.start { separator } else { "" });
        write(text, item)?;
    }
    Ok(text.write_str(close)?)
}

/// The number that its shortest digits spell, so that 0.1 does not become 0.10000000149.
fn widen(value: f32) -> f64 {
    fast_float2::parse(ryu::Buffer::new().format(value)).unwrap_or(value.into())
}

/// The parquet crate panics on some damaged files and unusual types.
fn guarded<T>(work: impl FnOnce() -> Parsed<T>) -> Parsed<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| "it is damaged, or holds a type that cannot be read")?
}

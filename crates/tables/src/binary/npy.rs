//! NumPy arrays. Memory grows with the values that arrive, never with the sizes that a header claims.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use ndarray::{Array2, ArrayD, ShapeBuilder};
use nodewise_graph::{FeatureFile, Features};

use super::cell::Cell;
use crate::error::{Parsed, Result, ensure, in_file};

const VALUES_PER_BLOCK: usize = 1 << 14;
const MOST_HEADER_BYTES: usize = 1 << 16;
const MOST_NAME_BYTES: usize = 1 << 12;
/// A smaller file of features is read into memory, which costs little.
const MAPPED_FROM_BYTES: u64 = 1 << 26;
/// NumPy's code for this machine's `f32`.
const NATIVE_F32: &str = if cfg!(target_endian = "little") { "<f4" } else { ">f4" };

/// Reads a `.npy` matrix of floats, integers or booleans, in either order and byte order.
/// An array of one dimension becomes one column.
pub fn read_npy(path: impl AsRef<Path>) -> Result<Array2<f32>> {
    let path = path.as_ref();
    in_file(path, || read_matrix(&mut File::open(path)?))
}

/// A promise that a file stays as it is, so that it can be mapped where it lies and not through a copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unchanging(());

impl Unchanging {
    /// Makes the promise.
    ///
    /// # Safety
    /// No process may write to or shorten a file that is mapped with it, while its features or their clones live.
    #[allow(unsafe_code)]
    pub unsafe fn promise() -> Self {
        Self(())
    }
}

/// Maps a `.npy` matrix of `float32` in C order as features, which then stay on disk. What is mapped is a
/// copy in the temporary folder, so the file is free to change.
pub fn map_npy(path: impl AsRef<Path>) -> Result<Features> {
    must_map(path.as_ref(), None)
}

/// As [`map_npy`], with no copy.
pub fn map_npy_in_place(path: impl AsRef<Path>, promise: Unchanging) -> Result<Features> {
    must_map(path.as_ref(), Some(promise))
}

fn must_map(path: &Path, promise: Option<Unchanging>) -> Result<Features> {
    in_file(path, || {
        let advice = "save it with numpy.save(path, numpy.ascontiguousarray(matrix, dtype='float32'))";
        Ok(map(path, promise)?
            .ok_or_else(|| format!("only a float32 matrix in C order can be mapped; {advice}"))?)
    })
}

/// A `.npy` matrix as features: mapped if it is large and its layout allows, or else read.
pub(crate) fn open_npy(path: &Path, promise: Option<Unchanging>) -> Parsed<Features> {
    let mapped = if path.metadata()?.len() >= MAPPED_FROM_BYTES { map(path, promise)? } else { None };
    mapped.map_or_else(|| Ok(Features::dense(read_npy(path)?)?), Ok)
}

#[allow(unsafe_code)]
fn map(path: &Path, promise: Option<Unchanging>) -> Parsed<Option<Features>> {
    let mut file = File::open(path)?;
    let (layout, offset) = (Layout::read(&mut file)?, file.stream_position()?);
    let shape = match layout.shape[..] {
        [nodes, width] if layout.dtype == NATIVE_F32 && !layout.column_major && offset % 4 == 0 => {
            (nodes, width)
        }
        _ => return Ok(None),
    };
    if promise.is_some() {
        // SAFETY: whoever made the promise vouches that the file does not change.
        return Ok(Some(unsafe { Features::mapped(file, offset, shape) }?));
    }
    let copy = FeatureFile::new().and_then(|mut copy| copy.copy(&mut file).map(|()| copy));
    let copy =
        copy.map_err(|cause| format!("copying it to {} failed: {cause}", std::env::temp_dir().display()))?;
    Ok(Some(copy.finish(shape)?))
}

/// Reads an array of any shape.
pub fn read_array<T: Cell>(contents: &mut dyn Read) -> Parsed<ArrayD<T>> {
    Layout::read(contents)?.values(contents)
}

/// Reads an array of one dimension.
pub fn read_vector<T: Cell>(contents: &mut dyn Read) -> Parsed<Vec<T>> {
    into_vector(read_array(contents)?)
}

/// Reads an array of one or two dimensions.
pub fn read_matrix<T: Cell>(contents: &mut dyn Read) -> Parsed<Array2<T>> {
    into_matrix(read_array(contents)?)
}

/// Refuses an array that is not a list.
pub fn into_vector<T>(array: ArrayD<T>) -> Parsed<Vec<T>> {
    ensure!(array.ndim() == 1, "expected a list, found the shape {:?}", array.shape());
    Ok(array.into_raw_vec_and_offset().0)
}

/// Refuses an array that is not a matrix. A list becomes one column.
pub fn into_matrix<T>(array: ArrayD<T>) -> Parsed<Array2<T>> {
    ensure!(matches!(array.ndim(), 1 | 2), "expected a matrix, found the shape {:?}", array.shape());
    let array = if array.ndim() == 1 { array.insert_axis(ndarray::Axis(1)) } else { array };
    Ok(array.into_dimensionality()?)
}

/// Reads an array of fixed-width strings. `None` for any other type, such as pickled objects.
pub fn read_names(contents: &mut dyn Read, most: usize) -> Parsed<Option<Vec<String>>> {
    let layout = Layout::read(contents)?;
    let (width, unit) = match (layout.dtype.strip_prefix("<U"), layout.dtype.strip_prefix("|S")) {
        (Some(width), _) => (width.parse::<usize>()?, 4),
        (_, Some(width)) => (width.parse()?, 1),
        _ => return Ok(None),
    };
    let count = match layout.shape[..] {
        [count] if count <= most => count,
        _ => return Err(format!("expected up to {most} names, found the shape {:?}", layout.shape).into()),
    };
    ensure!(width <= MOST_NAME_BYTES / unit, "names of {width} characters are past the limit");
    let mut bytes = vec![0; width * unit];
    let name = |_| {
        contents.read_exact(&mut bytes)?;
        let name: Option<String> = match unit {
            1 => String::from_utf8(bytes.clone()).ok(),
            _ => bytes.as_chunks().0.iter().map(|&point| char::from_u32(u32::from_le_bytes(point))).collect(),
        };
        Ok(name.ok_or("a name is not valid Unicode")?.trim_end_matches('\0').to_owned())
    };
    (0..count).map(name).collect::<Parsed<_>>().map(Some)
}

/// How an array's values are stored.
#[derive(Debug)]
pub struct Layout {
    /// NumPy's code for the type, such as `<f4`.
    pub dtype: String,
    /// Whether the first index changes fastest.
    pub column_major: bool,
    /// The size of each dimension.
    pub shape: Vec<usize>,
}

impl Layout {
    fn read(contents: &mut dyn Read) -> Parsed<Self> {
        let mut take = |count: usize| -> Parsed<Vec<u8>> {
            let mut bytes = vec![0; count];
            contents.read_exact(&mut bytes).map_err(|cause| format!("its header is cut short ({cause})"))?;
            Ok(bytes)
        };
        let length = match take(8)?.strip_prefix(b"\x93NUMPY") {
            Some([1, _]) => take(2)?,
            Some([2 | 3, _]) => take(4)?,
            _ => return Err("it is not a NumPy array".into()),
        };
        let length = length.iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
        ensure!(length <= MOST_HEADER_BYTES, "its header claims to be {length} bytes long");
        Self::parse(&String::from_utf8(take(length)?)?)
            .ok_or_else(|| "its header does not give a plain type, an order and a shape".into())
    }

    fn parse(header: &str) -> Option<Self> {
        let field = |key: &str| Some(header.split_once(&format!("'{key}':"))?.1.trim_start());
        let dtype = field("descr")?.strip_prefix('\'')?.split_once('\'')?.0.to_owned();
        let column_major = field("fortran_order")?.starts_with("True");
        let sizes = field("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
        // Python 2 wrote long integers as `12L`.
        let shape = sizes.filter(|size| !size.is_empty()).map(|size| size.trim_end_matches('L').parse().ok());
        Some(Self { dtype, column_major, shape: shape.collect::<Option<_>>()? })
    }

    /// Reads the values that follow the header, to the end of `contents`.
    pub fn values<T: Cell>(&self, contents: &mut dyn Read) -> Parsed<ArrayD<T>> {
        let values = match self.dtype.trim_start_matches(['<', '>', '|']) {
            "b1" | "u1" => self.decode(contents, u8::from_le_bytes, |n| T::from_integer(n.into())),
            "u2" => self.decode(contents, u16::from_le_bytes, |n| T::from_integer(n.into())),
            "u4" => self.decode(contents, u32::from_le_bytes, |n| T::from_integer(n.into())),
            "u8" => self.decode(contents, u64::from_le_bytes, |n| T::from_number(n as f64)),
            "i1" => self.decode(contents, i8::from_le_bytes, |n| T::from_integer(n.into())),
            "i2" => self.decode(contents, i16::from_le_bytes, |n| T::from_integer(n.into())),
            "i4" => self.decode(contents, i32::from_le_bytes, |n| T::from_integer(n.into())),
            "i8" => self.decode(contents, i64::from_le_bytes, T::from_integer),
            "f2" => self.decode(contents, half::f16::from_le_bytes, |n| T::from_number(n.into())),
            "f4" => self.decode(contents, f32::from_le_bytes, |n| T::from_number(n.into())),
            "f8" => self.decode(contents, f64::from_le_bytes, T::from_number),
            _ => Err(format!("its type {:?} is not a float, an integer or a boolean", self.dtype).into()),
        }?;
        ensure!(contents.read(&mut [0])? == 0, "it holds more values than its shape {:?}", self.shape);
        Ok(ArrayD::from_shape_vec(self.shape.clone().set_f(self.column_major), values)?)
    }

    fn decode<T: Cell, N: Copy + std::fmt::Display, const SIZE: usize>(
        &self,
        contents: &mut dyn Read,
        number: impl Fn([u8; SIZE]) -> N,
        cell: impl Fn(N) -> Option<T>,
    ) -> Parsed<Vec<T>> {
        let shape = &self.shape;
        let count = (shape.iter())
            .try_fold(1usize, |count, &size| count.checked_mul(size).filter(|_| size < u32::MAX as usize))
            .ok_or_else(|| format!("its shape {shape:?} is past the limit of {} a side", u32::MAX - 1))?;
        let (mut values, mut block) = (Vec::new(), vec![[0; SIZE]; VALUES_PER_BLOCK]);
        while values.len() < count {
            let block = &mut block[..VALUES_PER_BLOCK.min(count - values.len())];
            contents
                .read_exact(block.as_flattened_mut())
                .map_err(|cause| format!("it does not hold the values of its shape {shape:?} ({cause})"))?;
            if self.dtype.starts_with('>') {
                block.iter_mut().for_each(|bytes| bytes.reverse());
            }
            let numbers = block.iter().map(|&bytes| number(bytes));
            // The fold has no early exit, so it is vectorised; the search runs only on a fault.
            if numbers.clone().fold(false, |faulty, number| faulty | cell(number).is_none())
                && let Some(wrong) = numbers.clone().find(|&number| cell(number).is_none())
            {
                return Err(format!("it holds {wrong}, which is not {}", T::WANTED).into());
            }
            values.extend(numbers.map(|number| cell(number).unwrap_or_default()));
        }
        values.shrink_to_fit();
        Ok(values)
    }
}

//! Tensors as slices, and fresh buffers.

use std::cell::Cell;
use std::ops::Range;

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Storage, StorageRef, Tensor};

use crate::Error;
use crate::gradient::Fresh;
use crate::operand::Operand;

/// A borrowed row-major matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub values: &'a [f32],
    pub width: usize,
}

impl<'a> Matrix<'a> {
    #[inline(always)]
    pub fn height(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { values: &self.values[rows.start * self.width..rows.end * self.width], ..self }
    }

    /// `N` values of one row, from `column` on.
    #[inline(always)]
    pub fn group<const N: usize>(self, row: usize, column: usize) -> [f32; N] {
        let values = &self.values[row * self.width + column..][..N];
        std::array::from_fn(
            #[inline(always)]
            |index| values[index],
        )
    }
}

/// Holds an operand's storage for reading.
pub(crate) struct Reading<'a> {
    storage: StorageRef<'a>,
    span: Range<usize>,
    width: usize,
}

impl Reading<'_> {
    pub fn matrix(&self) -> Matrix<'_> {
        let Storage::Cpu(CpuStorage::F32(values)) = &*self.storage else { unreachable!("checked by `read`") };
        Matrix { values: &values[self.span.clone()], width: self.width }
    }
}

impl Operand {
    pub(crate) fn read(&self) -> Result<Reading<'_>> {
        if !self.tensor.device().is_cpu() {
            return Err(Error::Device(self.tensor.device().location()).into());
        }
        let (storage, layout) = self.tensor.storage_and_layout();
        let (start, count) = (layout.start_offset(), self.rows * self.width);
        Ok(Reading { storage, span: if count == 0 { 0..0 } else { start..start + count }, width: self.width })
    }
}

/// Binds each operand's name to its [`Matrix`].
macro_rules! read {
    (optional $name:ident) => {
        let $name = $name.map(|operand| operand.read()).transpose()?;
        let $name = $name.as_ref().map(|reading| reading.matrix());
    };
    ($($name:ident),+) => {
        $(let $name = $name.read()?;
        let $name = $name.matrix();)+
    };
}
pub(crate) use read;

pub(crate) fn fresh(values: Vec<f32>, width: usize) -> Fresh {
    Fresh { rows: values.len() / width, width, storage: Storage::Cpu(CpuStorage::F32(values)) }
}

impl Fresh {
    pub(crate) fn values_mut(&mut self) -> &mut [f32] {
        let Storage::Cpu(CpuStorage::F32(values)) = &mut self.storage else {
            unreachable!("a CPU body made it")
        };
        values
    }
}

/// Lets `change` write to a tensor's own storage.
pub(crate) fn write(tensor: &Tensor, change: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<()> {
    struct Write<F>(Cell<Option<F>>);

    impl<F: FnOnce(&mut [f32]) -> Result<()>> InplaceOp1 for Write<F> {
        fn name(&self) -> &'static str {
            "nodewise"
        }

        fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
            match (storage, layout.contiguous_offsets(), self.0.take()) {
                (CpuStorage::F32(values), Some((start, end)), Some(change)) => {
                    change(&mut values[start..end])
                }
                _ => Err(Error::not_in_place().into()),
            }
        }
    }

    tensor.inplace_op1(&Write(Cell::new(Some(change))))
}

/// An empty vector with room for `count` values.
pub(super) fn allocate(count: usize) -> Vec<f32> {
    let values = Vec::with_capacity(count);
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(&values);
    values
}

/// The system allocator maps each large buffer anew, and faulting it in by 4 KiB pages takes several
/// times as long as filling it.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(values: &Vec<f32>) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = values.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
    let length = (values.capacity() * size_of::<f32>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length >= 2 * HUGE_PAGE {
        // SAFETY: the range lies inside the vector's allocation, and this advice changes no contents.
        // A kernel that refuses it leaves the pages as they were.
        unsafe {
            libc::madvise(values.as_ptr().byte_add(skipped).cast_mut().cast(), length, libc::MADV_HUGEPAGE)
        };
    }
}

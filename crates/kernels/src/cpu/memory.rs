//! Tensors as slices, and fresh buffers.

use std::cell::Cell;
use std::ops::Range;

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Storage, StorageRef, Tensor};

use super::{Chunks, Stored};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::timer::Timer;
use crate::{Error, Precision};

/// A borrowed row-major matrix.
pub(crate) struct Matrix<'a, T = f32> {
    pub values: &'a [T],
    pub width: usize,
}

impl<T> Clone for Matrix<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Matrix<'_, T> {}

impl<'a, T> Matrix<'a, T> {
    #[inline(always)]
    pub fn height(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [T] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { values: &self.values[rows.start * self.width..rows.end * self.width], ..self }
    }

    /// Asks for the start of the row that `listed` names some way after `position`, for a loop over narrow rows.
    #[inline(always)]
    pub fn prefetch_after(self, listed: &[u32], position: usize) {
        const DISTANCE: usize = 64;
        if let Some(&row) = listed.get(position + DISTANCE) {
            prefetch(self.values.as_ptr().wrapping_add(row as usize * self.width));
        }
    }

    /// As [`Self::prefetch_after`], for the first few cache lines of a wider row.
    #[inline(always)]
    pub fn prefetch_row_after(self, listed: &[u32], position: usize) {
        const DISTANCE: usize = 32;
        const MOST_BYTES: usize = 512;
        if let Some(&row) = listed.get(position + DISTANCE) {
            let start = self.values.as_ptr().wrapping_add(row as usize * self.width).cast::<u8>();
            (0..MOST_BYTES.min(self.width * size_of::<T>()))
                .step_by(64)
                .for_each(|byte| prefetch(start.wrapping_add(byte)));
        }
    }

    /// `N` values of one row, from `column` on.
    #[inline(always)]
    pub fn group<const N: usize>(self, row: usize, column: usize) -> [T; N]
    where
        T: Copy,
    {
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
        let Stored::F32(matrix) = self.stored() else { unreachable!("only `Operand::node_rows` keeps bf16") };
        matrix
    }

    pub fn stored(&self) -> Stored<'_> {
        let (span, width) = (self.span.clone(), self.width);
        match &*self.storage {
            Storage::Cpu(CpuStorage::F32(values)) => Stored::F32(Matrix { values: &values[span], width }),
            Storage::Cpu(CpuStorage::BF16(values)) => Stored::Bf16(Matrix { values: &values[span], width }),
            _ => unreachable!("checked by `Operand` and by `read`"),
        }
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

    /// A copy in `precision`.
    pub(crate) fn converted(&self, precision: Precision) -> Result<Fresh> {
        let _timer = Timer::start("cast", "convert", self.width);
        let reading = self.read()?;
        let stored = reading.stored();
        Ok(Chunks::dense(self.rows, self.width)
            .fill_in(precision, self.width, |rows, out| stored.rows(rows).copy_to(out)))
    }
}

/// Binds each operand's name to its [`Matrix`], or with `stored`, to its [`Stored`].
macro_rules! read {
    (stored optional $name:ident) => {
        let $name = $name.map(|operand| operand.read()).transpose()?;
        let $name = $name.as_ref().map(|reading| reading.stored());
    };
    (stored $($name:ident),+) => {
        $(let $name = $name.read()?;
        let $name = $name.stored();)+
    };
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

/// Asks for the cache line at any address.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
}

/// An empty vector with room for `count` values.
pub(super) fn allocate<T>(count: usize) -> Vec<T> {
    let values = Vec::with_capacity(count);
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(&values);
    values
}

/// The system allocator maps each large buffer anew, and faulting it in by 4 KiB pages takes several
/// times as long as filling it.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(values: &Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = values.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
    let length = (values.capacity() * size_of::<T>()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length >= 2 * HUGE_PAGE {
        // SAFETY: the range lies inside the vector's allocation, and this advice changes no contents.
        // A kernel that refuses it leaves the pages as they were.
        unsafe {
            libc::madvise(values.as_ptr().byte_add(skipped).cast_mut().cast(), length, libc::MADV_HUGEPAGE)
        };
    }
}

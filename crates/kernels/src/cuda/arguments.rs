//! A kernel's arguments, as the bytes of its parameters in `common.cuh`.

use std::marker::PhantomData;

use candle_core::{DType, Device, Result, Tensor};

use super::emulation::{Argument, Kind};
use super::grid::{BLOCK, PACK};
use super::{Gpu, Grid, card, emulation};
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;
use crate::{Dropout, Error};

/// Adds arguments to a [`Call`].
macro_rules! push {
    ($call:expr, $($argument:expr),+) => {
        $($crate::cuda::Push::push($argument, $call)?;)+
    };
}
pub(crate) use push;

/// Launches a kernel on a grid, without waiting for it. The arguments follow its `Grid` parameter.
macro_rules! launch {
    ($gpu:expr, $kernel:expr, $grid:expr, $($argument:expr),+ $(,)?) => {{
        let mut call = $crate::cuda::Call::on(&$gpu);
        $crate::cuda::push!(&mut call, $($argument),+);
        call.run($kernel, $grid)?
    }};
}
pub(crate) use launch;

/// A launch in the making. It borrows its buffers, so that none is freed before it is queued.
pub(crate) struct Call<'a> {
    gpu: &'a Gpu,
    arguments: Vec<Argument>,
    aligned: bool,
    buffers: PhantomData<&'a mut Fresh>,
}

impl<'a> Call<'a> {
    pub fn on(gpu: &'a Gpu) -> Self {
        let mut arguments = Vec::with_capacity(16);
        arguments.push(Argument { words: [0; 4], kind: Kind::Grid });
        Self { gpu, arguments, aligned: true, buffers: PhantomData }
    }

    pub fn run(mut self, kernel: &'static str, grid: Grid) -> Result<()> {
        let [items, lanes, pack] = grid.layout(self.aligned);
        // The driver refuses a launch of no blocks.
        let blocks @ 1.. = narrow((items * lanes).div_ceil(BLOCK))? else { return Ok(()) };
        let [low, high] = halves(items as u64);
        self.arguments[0].words = [low, high, narrow(lanes)?, pack as u32];
        match &self.gpu.0 {
            Device::Cuda(device) => card::launch(device, kernel, blocks, &self.arguments),
            _ => emulation::launch(kernel, blocks, &self.arguments),
        }
    }

    fn value(&mut self, kind: Kind, words: [u32; 4]) -> Result<()> {
        self.arguments.push(Argument { words, kind });
        Ok(())
    }

    fn span(&mut self, kind: Kind, address: u64, size: usize) -> Result<()> {
        self.aligned &= size == 0 || address.is_multiple_of((PACK * size_of::<f32>()) as u64);
        let ([a, b], [c, d]) = (halves(address), halves(size as u64));
        self.value(kind, [a, b, c, d])
    }

    fn tensor(&mut self, kind: Kind, tensor: &Tensor) -> Result<()> {
        let (storage, layout) = tensor.storage_and_layout();
        let address = self.gpu.address(&storage)? + (layout.start_offset() * size_of::<f32>()) as u64;
        self.span(kind, address, tensor.elem_count())
    }

    fn fresh(&mut self, kind: Kind, fresh: &Fresh) -> Result<()> {
        self.span(kind, self.gpu.address(&fresh.storage)?, fresh.rows * fresh.width)
    }
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn narrow(size: usize) -> Result<u32> {
    u32::try_from(size).map_err(|_| Error::Value(format!("{size} is too large a size for a GPU")).into())
}

/// What becomes one or more arguments.
pub(crate) trait Push<'a>: Sized {
    fn push(self, call: &mut Call<'a>) -> Result<()>;
}

/// What becomes one span, and so may be absent.
trait Span {
    const KIND: Kind;
}

impl<'a, T: Push<'a> + Span> Push<'a> for Option<T> {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        match self {
            Some(span) => span.push(call),
            None => call.span(T::KIND, 0, 0),
        }
    }
}

/// A list that has been uploaded.
#[derive(Clone)]
pub(crate) struct List<T>(pub(super) Tensor, pub(super) PhantomData<T>);

impl<T> List<T> {
    pub fn len(&self) -> usize {
        self.0.elem_count()
    }
}

macro_rules! spans {
    ($($type:ty: $kind:ident, |$value:ident| $method:ident($buffer:expr);)+) => {$(
        impl<'a> Span for $type {
            const KIND: Kind = Kind::$kind;
        }

        impl<'a> Push<'a> for $type {
            fn push(self, call: &mut Call<'a>) -> Result<()> {
                let $value = self;
                call.$method(Self::KIND, $buffer)
            }
        }
    )+};
}

spans! {
    &'a Operand: Floats, |operand| tensor(&operand.tensor);
    &'a List<f32>: Floats, |list| tensor(&list.0);
    &'a List<u32>: Words, |list| tensor(&list.0);
    &'a Fresh: Floats, |fresh| fresh(fresh);
    &'a mut Fresh: Out, |fresh| fresh(fresh);
}

impl<'a> Push<'a> for &'a Gradient {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        match self {
            Gradient::Fresh(fresh) => fresh.push(call),
            Gradient::Shared(shared) => shared.push(call),
        }
    }
}

impl<'a> Push<'a> for &'a [List<u32>; 2] {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        self.iter().try_for_each(|list| list.push(call))
    }
}

/// A tensor whose own storage a kernel changes.
pub(crate) struct InPlace<'a>(pub &'a Tensor);

impl<'a> Push<'a> for InPlace<'a> {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        if self.0.dtype() != DType::F32 || !self.0.is_contiguous() {
            return Err(Error::not_in_place().into());
        }
        call.tensor(Kind::Out, self.0)
    }
}

impl<'a> Push<'a> for usize {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        call.value(Kind::Number, [narrow(self)?, 0, 0, 0])
    }
}

impl<'a> Push<'a> for f32 {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        call.value(Kind::Float, [self.to_bits(), 0, 0, 0])
    }
}

impl<'a> Push<'a> for Dropout {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        call.value(Kind::Dropout, self.to_words())
    }
}

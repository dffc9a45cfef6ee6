//! Checks on the tensors that an op is given.

use candle_core::{DType, Result, Tensor};

use crate::{Error, Precision, emulation};

/// A checked matrix in row-major order, cut off from the gradient graph. It is `f32`, unless [`Operand::node_rows`]
/// took it.
#[derive(Clone)]
pub(crate) struct Operand {
    pub tensor: Tensor,
    pub rows: usize,
    pub width: usize,
}

/// Stands for a dimension of any size.
pub(crate) const ANY: Option<usize> = None;

impl Operand {
    /// Takes a matrix with these dimensions and at least one column. If it is bf16, it takes a float32 copy.
    pub fn matrix(
        name: &'static str,
        tensor: &Tensor,
        rows: impl Into<Option<usize>>,
        width: impl Into<Option<usize>>,
    ) -> Result<Self> {
        Self::node_rows(name, tensor, rows, width)?.in_precision(Precision::F32)
    }

    /// As [`Self::matrix`], for a body that reads either precision.
    pub fn node_rows(
        name: &'static str,
        tensor: &Tensor,
        rows: impl Into<Option<usize>>,
        width: impl Into<Option<usize>>,
    ) -> Result<Self> {
        let wanted = [rows.into(), width.into()];
        let fits = |size: usize, wanted: Option<usize>| wanted.is_none_or(|wanted| wanted == size);
        match *tensor.dims() {
            [rows, width] if width > 0 && fits(rows, wanted[0]) && fits(width, wanted[1]) => {
                Self::new(name, tensor, rows, width)
            }
            _ => {
                let show = |size: Option<usize>, any: &str| size.map_or(any.into(), |size| size.to_string());
                Err(wrong_shape(
                    name,
                    tensor,
                    format!("[{}, {}]", show(wanted[0], "any"), show(wanted[1], "1 or more")),
                ))
            }
        }
    }

    /// Takes a vector of this length, as a matrix of one row.
    pub fn vector(name: &'static str, tensor: &Tensor, length: usize) -> Result<Self> {
        if tensor.dims() != [length] {
            return Err(wrong_shape(name, tensor, format!("[{length}]")));
        }
        Self::new(name, tensor, 1, length)
    }

    /// Takes a tensor of any shape, as a matrix of one column.
    pub fn flat(name: &'static str, tensor: &Tensor) -> Result<Self> {
        Self::new(name, tensor, tensor.elem_count(), 1)?.in_precision(Precision::F32)
    }

    /// Takes what is added to a result of `[rows, width]`: a bias `[width]`, or a matrix of that shape.
    pub fn addend(
        name: &'static str,
        tensor: Option<&Tensor>,
        rows: usize,
        width: usize,
    ) -> Result<Option<Self>> {
        let take = |tensor: &Tensor| match tensor.rank() {
            1 => Self::vector(name, tensor, width),
            _ => Self::node_rows(name, tensor, rows, width),
        };
        tensor.map(take).transpose()
    }

    pub fn precision(&self) -> Precision {
        Precision::of(&self.tensor)
    }

    /// Itself, or a copy if it has another precision.
    pub fn in_precision(self, precision: Precision) -> Result<Self> {
        if self.precision() == precision { Ok(self) } else { self.converted(precision).map(Into::into) }
    }

    /// The width of one of `heads` equal groups of columns.
    pub fn head_width(&self, name: &'static str, heads: usize) -> Result<usize> {
        if !self.width.is_multiple_of(heads) {
            return Err(wrong_shape(
                name,
                &self.tensor,
                format!("[{}, a multiple of {heads} heads]", self.rows),
            ));
        }
        Ok(self.width / heads)
    }

    fn new(name: &'static str, tensor: &Tensor, rows: usize, width: usize) -> Result<Self> {
        let may_be_bf16 = || tensor.rank() == 2 && tensor.device().is_cpu() && !emulation::is_on();
        if tensor.dtype() != DType::F32 && !(tensor.dtype() == DType::BF16 && may_be_bf16()) {
            return Err(Error::Type { operand: name, found: tensor.dtype() }.into());
        }
        Ok(Self { tensor: tensor.detach().contiguous()?, rows, width })
    }
}

pub(crate) fn wrong_shape(operand: &'static str, tensor: &Tensor, expected: String) -> candle_core::Error {
    Error::Shape { operand, expected, found: tensor.dims().to_vec() }.into()
}

//! Dense products, by candle's own call to cuBLAS. It works in full `f32` unless the program asks for TF32.

use candle_core::backend::BackendStorage;
use candle_core::{DType, Layout, Result, Storage, Tensor};

use crate::Error;
use crate::Precision;
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::ops::rows::cuda::{add_to, resize};

pub fn product(x: &Operand, weight: &Operand, addend: Option<&Operand>) -> Result<Fresh> {
    let mut result = multiply(Factor::plain(x), Factor::plain(weight))?;
    addend.map(|addend| add_to(&mut result, addend)).transpose()?;
    Ok(result)
}

/// gradient · weightᵀ, plus what other ops have given the input so far.
pub fn input_gradient(
    gradient: &Operand,
    weight: &Operand,
    _: Precision,
    partial: Option<Fresh>,
) -> Result<Fresh> {
    let mut result = multiply(Factor::plain(gradient), Factor::transposed(weight))?;
    partial.map(|partial| add_to(&mut result, &partial.into())).transpose()?;
    Ok(result)
}

pub fn weight_gradient(x: &Operand, gradient: &Operand) -> Result<Fresh> {
    multiply(Factor::transposed(x), Factor::plain(gradient))
}

/// A matrix in one of the two layouts that candle passes on to cuBLAS.
struct Factor<'a> {
    tensor: &'a Tensor,
    layout: Layout,
}

impl<'a> Factor<'a> {
    fn plain(matrix: &'a Operand) -> Self {
        Self::new(matrix, [matrix.rows, matrix.width], [matrix.width, 1])
    }

    fn transposed(matrix: &'a Operand) -> Self {
        Self::new(matrix, [matrix.width, matrix.rows], [1, matrix.width])
    }

    fn new(Operand { tensor, .. }: &'a Operand, dims: [usize; 2], strides: [usize; 2]) -> Self {
        Self { tensor, layout: Layout::new((&dims).into(), strides.into(), tensor.layout().start_offset()) }
    }
}

fn multiply(a: Factor, b: Factor) -> Result<Fresh> {
    let ((rows, inner), (_, width)) = (a.layout.shape().dims2()?, b.layout.shape().dims2()?);
    if !a.tensor.device().same_device(b.tensor.device()) {
        return Err(Error::Device(b.tensor.device().location()).into());
    }
    // cuBLAS refuses a leading dimension of 0.
    if rows == 0 || inner == 0 {
        let nothing = Tensor::zeros((0, width), DType::F32, a.tensor.device())?;
        return resize(&Operand { tensor: nothing, rows: 0, width }, rows);
    }
    let sizes = (1, rows, width, inner);
    let storage = match (&*a.tensor.storage_and_layout().0, &*b.tensor.storage_and_layout().0) {
        (Storage::Cuda(left), Storage::Cuda(right)) => {
            Storage::Cuda(left.matmul(right, sizes, &a.layout, &b.layout)?)
        }
        (Storage::Cpu(left), Storage::Cpu(right)) => {
            Storage::Cpu(left.matmul(right, sizes, &a.layout, &b.layout)?)
        }
        _ => return Err(Error::Device(a.tensor.device().location()).into()),
    };
    Ok(Fresh { storage, rows, width })
}

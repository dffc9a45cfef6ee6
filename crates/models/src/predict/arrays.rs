//! Matrices as tensors and as arrays.

use candle_core::{Device, Storage, Tensor};
use ndarray::Array2;
use nodewise_kernels::{Precision, cast};
use rayon::prelude::*;

use crate::Result;

pub(crate) fn to_array(matrix: &Tensor) -> Result<Array2<f32>> {
    let flat = cast(matrix, Precision::F32)?.flatten_all()?;
    let (storage, layout) = flat.storage_and_layout();
    let values = match (&*storage, layout.contiguous_offsets()) {
        // candle would copy on one thread, which for a small model takes as long as the prediction.
        (Storage::Cpu(stored), Some((start, end))) if start < end => {
            stored.as_slice::<f32>()?[start..end].par_iter().with_min_len(1 << 15).copied().collect()
        }
        _ => {
            drop(storage);
            flat.to_vec1()?
        }
    };
    Ok(Array2::from_shape_vec(matrix.dims2()?, values).expect("a tensor has as many values as its shape"))
}

/// `matrix` must be row-major.
pub(crate) fn to_tensor(matrix: Array2<f32>, device: &Device) -> Result<Tensor> {
    let shape = matrix.dim();
    Ok(Tensor::from_vec(matrix.into_raw_vec_and_offset().0, shape, device)?)
}

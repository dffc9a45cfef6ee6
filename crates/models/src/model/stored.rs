//! State that is not numbers, kept among a model's weights as a tensor of JSON bytes.

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub(crate) fn store(value: &impl Serialize, device: &Device) -> Result<Tensor> {
    let json = serde_json::to_vec(value)
        .map_err(|cause| Error::Data(format!("cannot store a model's state: {cause}")))?;
    Ok(Tensor::new(json, device)?)
}

/// The stored tensor of this name, which a `model` has only once it has been fitted.
pub(crate) fn stored_in(vb: &VarBuilder, name: &str, model: &str) -> Result<Tensor> {
    if !vb.contains_tensor(name) {
        return Err(Error::Setting(format!(
            "{model} has no weights of its own to train; fit it through its recipe"
        )));
    }
    Ok(vb.get_unchecked_dtype(name, DType::U8)?)
}

pub(crate) fn read_stored<T: DeserializeOwned>(bytes: &Tensor) -> Result<T> {
    serde_json::from_slice(&bytes.to_vec1()?)
        .map_err(|cause| Error::Data(format!("a model's stored state is damaged: {cause}")))
}

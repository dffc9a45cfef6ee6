use std::fmt;
use std::str::FromStr;

use candle_core::{DType, Device, Tensor};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::cpu::multiplies_bf16;

/// How a matrix of node rows is stored. Sums, weights and the optimiser's state are always float32.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Precision {
    /// 24 significant bits.
    #[default]
    F32,
    /// 8 significant bits in half of the memory. It is for the CPU only.
    Bf16,
}

impl Precision {
    /// Under this many columns, bf16 saves no time. So a narrow result, as logits are, stays float32.
    pub const NARROWEST_BF16: usize = 64;

    /// The precision of a tensor's values.
    pub fn of(tensor: &Tensor) -> Self {
        Self::of_type(tensor.dtype())
    }

    /// The precision in which `device` multiplies fastest: bf16 on a CPU with AVX-512 BF16.
    pub fn fastest(device: &Device) -> Self {
        if device.is_cpu() && multiplies_bf16() { Self::Bf16 } else { Self::F32 }
    }

    /// The precision of a product of `width` columns, if its rows come in this one.
    pub fn for_width(self, width: usize) -> Self {
        if width < Self::NARROWEST_BF16 { Self::F32 } else { self }
    }

    pub(crate) fn of_type(dtype: DType) -> Self {
        if dtype == DType::BF16 { Self::Bf16 } else { Self::F32 }
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::deserialize(text.into_deserializer())
            .map_err(|cause: serde::de::value::Error| Error::Value(cause.to_string()))
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

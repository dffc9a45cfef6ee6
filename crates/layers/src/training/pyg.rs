//! Weights that PyTorch Geometric trained.

use std::collections::HashMap;

use candle_core::{DType, Device, Error, Result, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};

/// The end of a name here, and what it may be in PyTorch Geometric. The first that is present counts.
const NAMES: [(&str, &str); 9] = [
    ("own.weight", "lin_r.weight"),
    ("own.bias", "lin_l.bias"),
    ("neighbours.weight", "lin_l.weight"),
    ("weight", "lin.weight"),
    ("target", "att_dst"),
    ("source", "att_src"),
    ("scale", "weight"),
    ("shift", "bias"),
    ("running_variance", "running_var"),
];

/// A builder that takes the tensors of a PyTorch `state_dict`, under their own names and in their own layout.
///
/// It serves `GCNConv`, `SAGEConv` with the mean, `GATConv`, `Linear`, `BatchNorm1d` and `LayerNorm`. Their
/// weight matrices are `[outputs, inputs]`, so a plain `VarBuilder` would take a square one the wrong way round.
///
/// ```no_run
/// use candle_core::{Device, safetensors};
/// use nodewise_layers::{GcnConv, pyg_builder};
///
/// let vb = pyg_builder(safetensors::load("state_dict.safetensors", &Device::Cpu)?, &Device::Cpu);
/// let first = GcnConv::new(1433, 16, vb.pp("conv1"))?;
/// # Ok::<(), candle_core::Error>(())
/// ```
pub fn pyg_builder(state_dict: HashMap<String, Tensor>, device: &Device) -> VarBuilder<'static> {
    VarBuilder::from_backend(Box::new(StateDict(state_dict)), DType::F32, device.clone())
}

struct StateDict(HashMap<String, Tensor>);

impl StateDict {
    fn find(&self, name: &str) -> Option<&Tensor> {
        let renamed = |(ours, theirs): &(&str, &str)| {
            let module =
                name.strip_suffix(ours).filter(|module| module.is_empty() || module.ends_with('.'))?;
            self.0.get(&format!("{module}{theirs}"))
        };
        NAMES.iter().find_map(renamed).or_else(|| self.0.get(name))
    }
}

impl SimpleBackend for StateDict {
    fn get(&self, shape: Shape, name: &str, _: Init, dtype: DType, device: &Device) -> Result<Tensor> {
        let tensor = self.get_unchecked(name, dtype, device)?;
        if *tensor.shape() != shape {
            let msg = format!("shape mismatch for {name}");
            return Err(Error::UnexpectedShape { msg, expected: shape, got: tensor.shape().clone() });
        }
        Ok(tensor)
    }

    fn get_unchecked(&self, name: &str, dtype: DType, device: &Device) -> Result<Tensor> {
        let stored = self.find(name).ok_or_else(|| Error::CannotFindTensor { path: name.into() })?;
        let ours = match stored.rank() {
            2 => stored.t()?.contiguous()?,
            // Attention vectors are [1, heads, width].
            3 => stored.squeeze(0)?,
            _ => stored.clone(),
        };
        ours.to_dtype(dtype)?.to_device(device)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.find(name).is_some()
    }
}

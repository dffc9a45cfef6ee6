use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Result, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};

use crate::training::parameters::count_values;

/// The shapes of a model's parameters, found by building it on tensors that take no memory.
#[derive(Debug, Clone, Default)]
pub struct Outline(Arc<Mutex<BTreeMap<String, Shape>>>);

impl Outline {
    /// A builder that notes each shape that it is asked for. The model that it builds is of no use.
    pub fn builder(&self) -> VarBuilder<'static> {
        VarBuilder::from_backend(Box::new(self.clone()), DType::F32, Device::Cpu)
    }

    /// The shape of each parameter.
    pub fn shapes(&self) -> Vec<Shape> {
        self.lock().values().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Shape>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SimpleBackend for Outline {
    fn get(&self, shape: Shape, name: &str, _: Init, dtype: DType, device: &Device) -> Result<Tensor> {
        count_values(&shape, name)?;
        self.lock().insert(name.into(), shape);
        self.get_unchecked(name, dtype, device)
    }

    fn get_unchecked(&self, name: &str, dtype: DType, device: &Device) -> Result<Tensor> {
        let shape = self.lock().get(name).cloned();
        let shape = shape.ok_or_else(|| candle_core::Error::CannotFindTensor { path: name.into() })?;
        Tensor::zeros((), dtype, device)?.broadcast_as(shape)
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.lock().contains_key(name)
    }
}

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candle_core::{DType, Device, Result, Shape, Tensor, Var};
use candle_nn::init::NormalOrUniform;
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use nodewise_graph::random::generator;
use rand::Rng;
use rand_distr::StandardNormal;

use crate::Error;

/// The most values in one parameter: 4 GiB of them.
const MOST_VALUES: usize = 1 << 30;

/// A model's state: each tensor by its name.
pub type Weights = BTreeMap<String, Tensor>;

/// Glorot's uniform initialisation for a map from `inputs` to `outputs` values.
pub fn glorot(inputs: usize, outputs: usize) -> Init {
    let bound = (6.0 / (inputs as f64 + outputs as f64)).sqrt();
    Init::Uniform { lo: -bound, up: bound }
}

/// A store of variables, like candle's `VarMap` but seeded: each one's first value depends only on the
/// seed and its name. Cloning shares the store.
#[derive(Debug, Clone)]
pub struct Parameters {
    seed: u64,
    variables: Arc<Mutex<BTreeMap<String, Var>>>,
}

impl Parameters {
    /// An empty store.
    pub fn new(seed: u64) -> Self {
        Self { seed, variables: Arc::default() }
    }

    /// A builder that creates each variable when it is first asked for.
    pub fn builder(&self, device: &Device) -> VarBuilder<'static> {
        VarBuilder::from_backend(Box::new(self.clone()), DType::F32, device.clone())
    }

    /// Every variable with its name, in the order of the names.
    pub fn named(&self) -> Vec<(String, Var)> {
        self.lock().clone().into_iter().collect()
    }

    /// Every variable, for an optimiser.
    pub fn variables(&self) -> Vec<Var> {
        self.lock().values().cloned().collect()
    }

    /// Whether gradients fit the variable of this name. Those named `running_…` are statistics instead.
    pub fn is_trained(name: &str) -> bool {
        !name.rsplit('.').next().is_some_and(|last| last.starts_with("running_"))
    }

    /// The number of values that gradients fit.
    pub fn count(&self) -> usize {
        self.lock()
            .iter()
            .filter(|(name, _)| Self::is_trained(name))
            .map(|(_, variable)| variable.elem_count())
            .sum()
    }

    /// Tensors that follow the variables as they change, but record no gradients.
    pub fn live(&self) -> Weights {
        self.lock().iter().map(|(name, variable)| (name.clone(), variable.as_detached_tensor())).collect()
    }

    /// A copy of the present values.
    pub fn snapshot(&self) -> Result<Weights> {
        self.live().into_iter().map(|(name, tensor)| Ok((name, tensor.copy()?))).collect()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Var>> {
        self.variables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn draw(&self, shape: &Shape, name: &str, init: Init) -> Result<Vec<f32>> {
        let count = count_values(shape, name)?;
        let (distribution, centre, deviation) = match init {
            Init::Const(value) => return Ok(vec![value as f32; count]),
            Init::Randn { mean, stdev } => (NormalOrUniform::Normal, mean, stdev),
            Init::Uniform { lo, up } => (NormalOrUniform::Uniform, (lo + up) / 2.0, (up - lo) / 12f64.sqrt()),
            Init::Kaiming { dist, fan, non_linearity } => {
                (dist, 0.0, non_linearity.gain() / (fan.for_shape(shape) as f64).sqrt())
            }
        };
        let mut random = generator(self.seed, name, 0);
        let standard = |_| match distribution {
            NormalOrUniform::Normal => random.sample(StandardNormal),
            NormalOrUniform::Uniform => (random.random::<f64>() - 0.5) * 12f64.sqrt(),
        };
        Ok((0..count).map(standard).map(|value| (centre + deviation * value) as f32).collect())
    }
}

/// The number of values in a parameter, which must be within the limit.
pub(crate) fn count_values(shape: &Shape, name: &str) -> Result<usize> {
    let count = shape.dims().iter().try_fold(1usize, |count, &size| count.checked_mul(size));
    let Some(count @ 1..=MOST_VALUES) = count else {
        let dims = shape.dims();
        return Err(Error::Setting(format!(
            "the parameter {name} would have shape {dims:?}; it must have from 1 to {MOST_VALUES} values"
        ))
        .into());
    };
    Ok(count)
}

impl SimpleBackend for Parameters {
    fn get(&self, shape: Shape, name: &str, init: Init, dtype: DType, device: &Device) -> Result<Tensor> {
        let mut variables = self.lock();
        if !variables.contains_key(name) {
            let values = Tensor::from_vec(self.draw(&shape, name, init)?, &shape, device)?;
            variables.insert(name.into(), Var::from_tensor(&values.to_dtype(dtype)?)?);
        }
        let variable = &variables[name];
        if variable.shape() != &shape {
            let (wanted, known) = (shape.dims(), variable.dims());
            return Err(Error::Setting(format!(
                "the parameter {name} was asked for with shape {wanted:?}, but has {known:?}"
            ))
            .into());
        }
        Ok(variable.as_tensor().clone())
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
        let variable = self.lock().get(name).map(|variable| variable.as_tensor().clone());
        variable.ok_or_else(|| candle_core::Error::CannotFindTensor { path: name.into() })
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.lock().contains_key(name)
    }
}

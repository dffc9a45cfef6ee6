//! Tokens and results as candle's custom ops.
//!
//! A token has no elements. candle adds two such tensors without a launch, so it costs a GPU no work.

use candle_core::backend::BackendStorage;
use candle_core::{
    CpuStorage, CudaStorage, CustomOp1, CustomOp2, CustomOp3, Layout, Result, Shape, Storage, Tensor, Var,
};

use super::run::{Run, lock};
use super::{Delivery, Fresh, Keeper, Node};
use crate::Error;
use crate::operand::Operand;

/// Implements the trait for one number of edges, given the names of those after the first.
macro_rules! token {
    ($trait:ident $(, $edge:ident)* => $gradients:ty, $convert:expr) => {
        impl $trait for Node {
            fn name(&self) -> &'static str {
                "nodewise"
            }

            fn cpu_fwd(
                &self, _: &CpuStorage, _: &Layout $(, $edge: &CpuStorage, _: &Layout)*
            ) -> Result<(CpuStorage, Shape)> {
                Ok((CpuStorage::F32(Vec::new()), 0.into()))
            }

            fn cuda_fwd(
                &self, first: &CudaStorage, _: &Layout $(, $edge: &CudaStorage, _: &Layout)*
            ) -> Result<(CudaStorage, Shape)> {
                Ok((crate::cuda::allocate(first.device(), 0)?, 0.into()))
            }

            fn bwd(&self, _: &Tensor $(, $edge: &Tensor)*, token: &Tensor, empty: &Tensor) -> Result<$gradients> {
                self.backward(&Run::of(token, empty), empty).map($convert)
            }
        }
    };
}

token!(CustomOp1 => Option<Tensor>, |[gradient]| gradient);
token!(CustomOp2, _second => (Option<Tensor>, Option<Tensor>), Into::into);
token!(CustomOp3, _second, _third => (Option<Tensor>, Option<Tensor>, Option<Tensor>), Into::into);

impl CustomOp1 for Keeper {
    fn name(&self) -> &'static str {
        "nodewise"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok((storage.try_clone(layout)?, layout.shape().clone()))
    }

    fn cuda_fwd(&self, storage: &CudaStorage, layout: &Layout) -> Result<(CudaStorage, Shape)> {
        Ok((storage.try_clone(layout)?, layout.shape().clone()))
    }
}

impl Delivery {
    fn take(&self) -> (Storage, Shape) {
        let Fresh { storage, rows, width } =
            lock(&self.result).take().expect("candle runs an op forward once");
        (storage, (rows, width).into())
    }
}

impl CustomOp2 for Delivery {
    fn name(&self) -> &'static str {
        "nodewise"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        match self.take() {
            (Storage::Cpu(storage), shape) => Ok((storage, shape)),
            (other, _) => Err(Error::Device(other.device().location()).into()),
        }
    }

    fn cuda_fwd(
        &self,
        _: &CudaStorage,
        _: &Layout,
        _: &CudaStorage,
        _: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        match self.take() {
            (Storage::Cuda(storage), shape) => Ok((storage, shape)),
            (other, _) => Err(Error::Device(other.device().location()).into()),
        }
    }

    fn bwd(
        &self,
        token: &Tensor,
        anchor: &Tensor,
        result: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let run = Run::of(result, gradient);
        let is_new = !run.is_once() && run.is_idle();
        run.add(self.slot, Operand::node_rows("a gradient", gradient, None, None)?.into())?;
        let keeper = || Var::zeros(1, anchor.dtype(), anchor.device())?.apply_op1(Keeper(run));
        Ok((Some(token.detach()), is_new.then(keeper).transpose()?))
    }
}

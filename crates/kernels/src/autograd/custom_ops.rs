//! Tokens and results as candle's custom ops.
//!
//! A token has no elements. candle adds two such tensors without a launch, so it costs a GPU no work.

use candle_core::backend::BackendStorage;
use candle_core::{
    CpuStorage, CudaStorage, CustomOp1, CustomOp2, CustomOp3, Layout, Result, Shape, Storage, Tensor,
};

use super::run::{Run, lock};
use super::{Delivery, Fresh, Keeper, Node, ticket};
use crate::Error;
use crate::operand::Operand;

/// The forward half of an op that gives a token, with the names of its edges after the first.
macro_rules! gives_token {
    ($($edge:ident),*) => {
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
    };
}

/// Implements the trait for one number of edges, given the names of those after the first.
macro_rules! token {
    ($trait:ident $(, $edge:ident)* => $gradients:ty, $convert:expr) => {
        impl $trait for Node {
            gives_token!($($edge),*);

            fn bwd(&self, _: &Tensor $(, $edge: &Tensor)*, token: &Tensor, empty: &Tensor) -> Result<$gradients> {
                self.backward(&Run::of(token, empty)).map($convert)
            }
        }
    };
}

token!(CustomOp1 => Option<Tensor>, |[gradient]| gradient);
token!(CustomOp2, _second => (Option<Tensor>, Option<Tensor>), Into::into);
token!(CustomOp3, _second, _third => (Option<Tensor>, Option<Tensor>, Option<Tensor>), Into::into);

impl CustomOp1 for Keeper {
    gives_token!();
}

impl Delivery {
    fn take(&self) -> (Storage, Shape) {
        let Fresh { storage, rows, width } =
            lock(&self.result).take().expect("candle runs an op forward once");
        (storage, (rows, width).into())
    }
}

impl CustomOp1 for Delivery {
    fn name(&self) -> &'static str {
        "nodewise"
    }

    fn cpu_fwd(&self, _: &CpuStorage, _: &Layout) -> Result<(CpuStorage, Shape)> {
        match self.take() {
            (Storage::Cpu(storage), shape) => Ok((storage, shape)),
            (other, _) => Err(Error::Device(other.device().location()).into()),
        }
    }

    fn cuda_fwd(&self, _: &CudaStorage, _: &Layout) -> Result<(CudaStorage, Shape)> {
        match self.take() {
            (Storage::Cuda(storage), shape) => Ok((storage, shape)),
            (other, _) => Err(Error::Device(other.device().location()).into()),
        }
    }

    fn bwd(&self, token: &Tensor, result: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let run = Run::of(result, gradient);
        run.add(self.slot, Operand::matrix("a gradient", gradient, None, None)?.into())?;
        ticket(token, &run).map(Some)
    }
}

//! The device that a kernel runs on.

use candle_core::{CpuStorage, Device, Result, Storage, Tensor, WithDType};

use super::{card, emulation};
use crate::Error;
use crate::gradient::Fresh;
use crate::operand::Operand;

/// Where kernels run: a card, or under [`emulation`], the CPU.
pub(crate) struct Gpu(pub(super) Device);

impl Gpu {
    pub fn of(operand: &Operand) -> Self {
        Self(operand.tensor.device().clone())
    }

    /// A matrix that a kernel must fill before anything reads it.
    pub fn blank(&self, rows: usize, width: usize) -> Result<Fresh> {
        let storage = match &self.0 {
            Device::Cpu => Storage::Cpu(CpuStorage::F32(vec![emulation::UNWRITTEN; rows * width])),
            Device::Cuda(card) => Storage::Cuda(card::allocate(card, rows * width)?),
            other => return Err(Error::Device(other.location()).into()),
        };
        Ok(Fresh { storage, rows, width })
    }

    pub(super) fn upload<T: WithDType>(&self, values: &[T]) -> Result<Tensor> {
        if values.is_empty() {
            return Tensor::zeros(0, T::DTYPE, &self.0);
        }
        let tensor = Tensor::from_slice(values, values.len(), &self.0)?;
        if let Device::Cuda(card) = &self.0 {
            card::publish(card)?;
        }
        Ok(tensor)
    }

    /// Where the values of `storage` start, if it is on this device.
    pub(super) fn address(&self, storage: &Storage) -> Result<u64> {
        match (&self.0, storage) {
            (Device::Cpu, Storage::Cpu(CpuStorage::F32(values))) => Ok(values.as_ptr() as u64),
            (Device::Cpu, Storage::Cpu(CpuStorage::U32(values))) => Ok(values.as_ptr() as u64),
            (Device::Cuda(_), Storage::Cuda(values)) if storage.device().same_device(&self.0) => {
                card::address(values)
            }
            _ => Err(Error::Device(storage.device().location()).into()),
        }
    }
}

//! Stands in for `card.rs` in a build without the `cuda` feature.

use candle_core::{CudaDevice, CudaStorage, Device, Result};

use super::emulation::Argument;
use crate::Error;

/// Opens the NVIDIA GPU of this number, from 0. Without the `cuda` feature, as here, it is an error.
pub fn cuda_device(_ordinal: usize) -> Result<Device> {
    refuse()
}

/// Turns CUDA's word that the card is full into [`Error::OutOfDeviceMemory`], and leaves any other error.
pub fn explain_device_error(error: candle_core::Error) -> candle_core::Error {
    error
}

/// The most bytes that this process's tensors have held at once on a CUDA device.
pub fn peak_device_memory(_device: &Device) -> Option<u64> {
    None
}

/// The bytes that more tensors could take on a CUDA device.
pub fn free_device_memory(_device: &Device) -> Option<u64> {
    None
}

pub(crate) fn allocate(_: &CudaDevice, _: usize) -> Result<CudaStorage> {
    refuse()
}

pub(super) fn address(_: &CudaStorage) -> Result<u64> {
    refuse()
}

pub(super) fn publish(_: &CudaDevice) -> Result<()> {
    refuse()
}

pub(super) fn launch(_: &CudaDevice, _: &str, _: u32, _: &[Argument]) -> Result<()> {
    refuse()
}

fn refuse<T>() -> Result<T> {
    Err(Error::NoCudaFeature.into())
}

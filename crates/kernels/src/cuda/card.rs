//! The calls into CUDA itself, through the cudarc inside candle.

use std::sync::atomic::{AtomicU64, Ordering};

use candle_core::cuda::cudarc::cublas::sys::cublasStatus_t;
use candle_core::cuda::cudarc::driver::sys::{CUmemPool_attribute, CUmemoryPool, CUresult};
use candle_core::cuda::cudarc::driver::{CudaContext, DevicePtr, LaunchConfig, PushKernelArg, result};
use candle_core::cuda::{CudaError, CudaStorageSlice, WrapErr};
use candle_core::{CudaDevice, CudaStorage, Device, Result};

use super::emulation::Argument;
use super::grid::BLOCK;
use crate::Error;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));
/// The handle that stands for a stream of each calling thread's own.
const PER_THREAD_STREAM: usize = 2;

/// Opens the NVIDIA GPU of this number, from 0.
///
/// The ops run on any of candle's CUDA devices. This one has a single stream, so its tensors may pass
/// between threads, and it spends no time on events. Synchronise it before copying to another GPU.
pub fn cuda_device(ordinal: usize) -> Result<Device> {
    let missing = |cause: String| Error::NoCudaDevice { ordinal, cause };
    let count =
        CudaContext::device_count().map_err(|cause| missing(format!("the driver says {:?}", cause.0)))?;
    if ordinal >= count as usize {
        return Err(missing(format!("the driver lists {count}")).into());
    }
    let device = Device::new_cuda_with_stream(ordinal).map_err(explain_device_error)?;
    // SAFETY: events order the work of several streams, and all of this device's goes to one.
    unsafe { device.as_cuda_device()?.disable_event_tracking() };
    Ok(device)
}

/// Turns CUDA's word that the card is full into [`Error::OutOfDeviceMemory`], and leaves any other error.
pub fn explain_device_error(error: candle_core::Error) -> candle_core::Error {
    fn is_full(error: &candle_core::Error) -> bool {
        match error {
            candle_core::Error::WithBacktrace { inner, .. } => is_full(inner),
            candle_core::Error::Cuda(cause) => match cause.downcast_ref() {
                Some(CudaError::Cuda(cause)) => cause.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY,
                Some(CudaError::Cublas(cause)) => cause.0 == cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED,
                _ => false,
            },
            _ => false,
        }
    }
    if is_full(&error) { Error::OutOfDeviceMemory.into() } else { error }
}

/// The most bytes that this process's tensors have held at once on a CUDA device.
pub fn peak_device_memory(device: &Device) -> Option<u64> {
    pool_bytes(device.as_cuda_device().ok()?, CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_HIGH)
}

/// The bytes that more tensors could take on a CUDA device.
pub fn free_device_memory(device: &Device) -> Option<u64> {
    let device = device.as_cuda_device().ok()?;
    let (free, _) = device.cuda_stream().context().mem_get_info().ok()?;
    let [reserved, used] = [
        CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
        CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT,
    ]
    .map(|attribute| pool_bytes(device, attribute).unwrap_or(0));
    Some(free as u64 + reserved.saturating_sub(used))
}

fn pool_bytes(device: &CudaDevice, attribute: CUmemPool_attribute) -> Option<u64> {
    let (pool, mut bytes) = (pool(device).ok()??, 0u64);
    // SAFETY: the pool lives as long as the process, and no attribute is wider than 64 bits.
    unsafe { result::mem_pool::get_attribute(pool, attribute, (&raw mut bytes).cast()) }.ok()?;
    Some(bytes)
}

pub(crate) fn allocate(device: &CudaDevice, count: usize) -> Result<CudaStorage> {
    keep_freed_memory(device)?;
    // SAFETY: the host never reads these values in place, and any bits are a valid `f32`.
    let values = unsafe { device.alloc::<f32>(count) }.map_err(explain_device_error)?;
    Ok(CudaStorage::wrap_cuda_slice(values, device.clone()))
}

/// The address is for the storage's own stream, on which work runs in order with no events.
pub(super) fn address(storage: &CudaStorage) -> Result<u64> {
    Ok(match &storage.slice {
        CudaStorageSlice::U32(values) => values.device_ptr(values.stream()).0,
        _ => storage.as_cuda_slice::<f32>().map(|values| values.device_ptr(values.stream()).0)?,
    })
}

/// Makes an upload safe for every thread to use. That takes a wait only where each has its own stream.
pub(super) fn publish(device: &CudaDevice) -> Result<()> {
    let stream = device.cuda_stream();
    if stream.cu_stream().addr() == PER_THREAD_STREAM { stream.context().synchronize().w() } else { Ok(()) }
}

pub(super) fn launch(device: &CudaDevice, kernel: &str, blocks: u32, arguments: &[Argument]) -> Result<()> {
    let function = device.get_or_load_custom_func(kernel, "nodewise", PTX)?;
    let mut builder = function.builder();
    for argument in arguments {
        builder.arg(&argument.words);
    }
    let config =
        LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (BLOCK as u32, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the emulated tests check each call's arguments against the kernel's parameters, and each
    // access against its buffer's size. Buffers are freed in stream order, so after the kernel has run.
    unsafe { builder.launch(config) }.map(drop).w()
}

/// The pool that the device's tensors come from, if its driver has pools.
fn pool(device: &CudaDevice) -> Result<Option<CUmemoryPool>> {
    let stream = device.cuda_stream();
    let context = stream.context();
    // SAFETY: the handle is that of a live context's device.
    context
        .has_async_alloc()
        .then(|| unsafe { result::device::get_mem_pool(context.cu_device()) }.w())
        .transpose()
}

/// By default the pool hands its free memory back at each wait, and the next step must map it anew.
fn keep_freed_memory(device: &CudaDevice) -> Result<()> {
    static DONE: AtomicU64 = AtomicU64::new(0);
    let card = 1 << (device.cuda_stream().context().ordinal() % 64);
    if DONE.fetch_or(card, Ordering::Relaxed) & card != 0 {
        return Ok(());
    }
    let Some(pool) = pool(device)? else { return Ok(()) };
    let (attribute, mut bytes) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
    // SAFETY: the pool lives as long as the process, and this attribute is a 64-bit number.
    unsafe { result::mem_pool::set_attribute(pool, attribute, (&raw mut bytes).cast()) }.w()
}

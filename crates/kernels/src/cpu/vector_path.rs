use std::cell::Cell;

use pulp::Arch;

use crate::Error;

thread_local! {
    static ARCH: Cell<Arch> = Cell::new(Arch::new());
}

#[inline]
pub(crate) fn current_arch() -> Arch {
    ARCH.get()
}

/// Whether dense products have bf16 instructions on this thread's path.
pub(crate) fn multiplies_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return matches!(current_arch(), Arch::V4(_)) && is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Makes a closure `FnOnce` and no more. Any other is called through a shim, and if the compiler does
/// not inline that, the body loses its instructions.
#[inline(always)]
pub(crate) fn once<T, F: FnOnce() -> T>(body: F) -> F {
    body
}

/// Compiles one body for each instruction set, and runs it with the best that this CPU has.
///
/// Whatever the body calls must be `#[inline(always)]`, or it gets the baseline instructions.
macro_rules! vectorised {
    (|$simd:pat_param| $body:expr) => {{
        macro_rules! run_with {
            ($token:expr) => {{
                let $simd = $token;
                pulp::Simd::vectorize(
                    $token,
                    $crate::cpu::once(
                        #[inline(always)]
                        || $body,
                    ),
                )
            }};
        }
        match $crate::cpu::current_arch() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V4(token) => run_with!(token),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V3(token) => run_with!(token),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(token) => run_with!(token),
            _ => run_with!(pulp::Scalar),
        }
    }};
}
pub(crate) use vectorised;

/// An instruction set that the ops can run on. They pick the widest by themselves; this type is for
/// comparing the paths.
#[derive(Debug, Clone, Copy)]
pub struct VectorPath {
    name: &'static str,
    arch: Arch,
}

impl VectorPath {
    /// The paths that this CPU can run, from `scalar` to the widest.
    pub fn available() -> Vec<Self> {
        let paths = [
            ("scalar", Some(Arch::Scalar)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", pulp::x86::V3::try_new().map(Arch::V3)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", pulp::x86::V4::try_new().map(Arch::V4)),
            #[cfg(target_arch = "aarch64")]
            ("neon", pulp::aarch64::Neon::try_new().map(Arch::Neon)),
        ];
        paths.into_iter().filter_map(|(name, arch)| Some(Self { name, arch: arch? })).collect()
    }

    /// `scalar`, `avx2`, `avx512` or `neon`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs `work` on a pool of `threads` threads (0 for one per core) whose ops take this path.
    /// Dense products in float32 are the `gemm` crate's, and keep its own choice.
    pub fn run<T: Send>(self, threads: usize, work: impl FnOnce() -> T + Send) -> candle_core::Result<T> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .start_handler(move |_| ARCH.set(self.arch))
            .build();
        Ok(pool
            .map_err(|cause| Error::Value(format!("cannot start {threads} threads: {cause}")))?
            .install(work))
    }
}

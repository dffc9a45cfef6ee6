//! The part of a row that a sparse product holds in registers.

use half::bf16;
use pulp::Simd;

use super::lanes::Partial;
use super::memory::prefetch;
use super::stored::widen;

/// A stored value that can be read into float32 lanes.
pub(super) trait Element: Copy {
    /// Reads `partial.count` values into the first lanes, or if there is no `partial`, a whole vector.
    ///
    /// # Safety
    /// `at` must point at that many values.
    unsafe fn read<S: Simd>(simd: S, at: *const Self, partial: Option<Partial<S>>) -> S::f32s;
}

impl Element for f32 {
    #[inline(always)]
    unsafe fn read<S: Simd>(_: S, at: *const Self, partial: Option<Partial<S>>) -> S::f32s {
        // SAFETY: passed on to the caller.
        unsafe {
            match partial {
                Some(partial) => partial.load(std::slice::from_raw_parts(at, partial.count)),
                None => at.cast::<S::f32s>().read_unaligned(),
            }
        }
    }
}

impl Element for bf16 {
    #[inline(always)]
    unsafe fn read<S: Simd>(simd: S, at: *const Self, partial: Option<Partial<S>>) -> S::f32s {
        let mut vector = simd.splat_f32s(0.0);
        let lanes: &mut [f32] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut vector));
        let mut fill = |count: usize| {
            for (lane, value) in lanes[..count].iter_mut().enumerate() {
                // SAFETY: passed on to the caller.
                *value = widen(unsafe { *at.add(lane) });
            }
        };
        // With a constant count, the loop becomes two instructions.
        match partial {
            Some(partial) if partial.count < S::F32_LANES => fill(partial.count),
            _ => fill(S::F32_LANES),
        }
        vector
    }
}

type Values<S, const HEADS: usize, const VECTORS: usize> = [[<S as Simd>::f32s; VECTORS]; HEADS];

/// Some columns of some neighbouring heads in one row.
///
/// # Safety
/// Each unsafe method needs `start` to point at the tile's first value in a row that holds all of it.
pub(super) struct Tile<S: Simd, const HEADS: usize, const VECTORS: usize> {
    simd: S,
    /// From one head to the next.
    width: usize,
    /// Where a head's last vector starts.
    last: usize,
    narrow: Partial<S>,
}

impl<S: Simd, const HEADS: usize, const VECTORS: usize> Tile<S, HEADS, VECTORS> {
    /// For heads of `width` columns, which must need every vector.
    #[inline(always)]
    pub fn new(simd: S, width: usize) -> Self {
        let (lanes, length) = (S::F32_LANES, width.min(VECTORS * S::F32_LANES));
        assert!((VECTORS - 1) * lanes < width);
        Self {
            simd,
            width,
            last: length.saturating_sub(lanes),
            narrow: Partial::new(simd, length.min(lanes)),
        }
    }

    #[inline(always)]
    pub fn zeros(&self) -> Values<S, HEADS, VECTORS> {
        [[self.simd.splat_f32s(0.0); VECTORS]; HEADS]
    }

    #[inline(always)]
    pub fn sum(
        &self,
        mut a: Values<S, HEADS, VECTORS>,
        b: Values<S, HEADS, VECTORS>,
    ) -> Values<S, HEADS, VECTORS> {
        for (a, b) in a.as_flattened_mut().iter_mut().zip(b.as_flattened()) {
            *a = self.simd.add_f32s(*a, *b);
        }
        a
    }

    /// Zeroes each head's first `covered` columns, and those that the last vector shares with the one before.
    #[inline(always)]
    pub fn without_overlap(
        &self,
        mut values: Values<S, HEADS, VECTORS>,
        covered: usize,
    ) -> Values<S, HEADS, VECTORS> {
        let (simd, lanes) = (self.simd, S::F32_LANES);
        for vector in 0..VECTORS {
            let skipped = covered.max(vector * lanes).saturating_sub(self.offset(0, vector)).min(lanes);
            if skipped > 0 {
                let skipped = simd.mask_between_m32s(0, skipped as u32).mask();
                for head in &mut values {
                    head[vector] = simd.select_f32s(skipped, simd.splat_f32s(0.0), head[vector]);
                }
            }
        }
        values
    }

    #[inline(always)]
    fn offset(&self, head: usize, vector: usize) -> usize {
        head * self.width
            + if vector + 1 < VECTORS || VECTORS == 1 { vector * S::F32_LANES } else { self.last }
    }

    #[inline(always)]
    unsafe fn vector<E: Element>(&self, start: *const E, head: usize, vector: usize) -> S::f32s {
        let narrow = if VECTORS == 1 { Some(self.narrow) } else { None };
        // SAFETY: these values are part of the tile.
        unsafe { E::read(self.simd, start.add(self.offset(head, vector)), narrow) }
    }

    #[inline(always)]
    pub unsafe fn load(&self, start: *const f32) -> Values<S, HEADS, VECTORS> {
        let mut values = self.zeros();
        for (head, values) in values.iter_mut().enumerate() {
            for (vector, value) in values.iter_mut().enumerate() {
                // SAFETY: passed on to the caller.
                *value = unsafe { self.vector(start, head, vector) };
            }
        }
        values
    }

    /// sums += weights · the tile. `weights` must point at a value for each head.
    #[inline(always)]
    pub unsafe fn add<E: Element>(
        &self,
        sums: &mut Values<S, HEADS, VECTORS>,
        weights: *const f32,
        start: *const E,
    ) {
        for (head, sums) in sums.iter_mut().enumerate() {
            for (vector, sum) in sums.iter_mut().enumerate() {
                // SAFETY: passed on to the caller.
                let (weight, values) = unsafe { (*weights.add(head), self.vector(start, head, vector)) };
                *sum = self.simd.mul_add_e_f32s(self.simd.splat_f32s(weight), values, *sum);
            }
        }
    }

    /// Each head's dot product of the tile with `values`.
    #[inline(always)]
    pub unsafe fn dots<E: Element>(
        &self,
        values: &Values<S, HEADS, VECTORS>,
        start: *const E,
    ) -> [f32; HEADS] {
        let mut dots = [0.0; HEADS];
        for (head, (dot, values)) in dots.iter_mut().zip(values).enumerate() {
            let mut totals = [self.simd.splat_f32s(0.0); 2];
            for (vector, &value) in values.iter().enumerate() {
                // SAFETY: passed on to the caller.
                let other = unsafe { self.vector(start, head, vector) };
                let total = &mut totals[usize::from(VECTORS > 4) * vector % 2];
                *total = self.simd.mul_add_e_f32s(value, other, *total);
            }
            let total = if VECTORS > 4 { self.simd.add_f32s(totals[0], totals[1]) } else { totals[0] };
            *dot = self.simd.reduce_sum_f32s(total);
        }
        dots
    }

    /// Writes the tile at the start of `out`, and may spoil up to a vector's worth of values after it.
    /// Those are written later anyway, and a masked store is slow without AVX-512.
    #[inline(always)]
    pub unsafe fn store(&self, out: &mut [f32], sums: Values<S, HEADS, VECTORS>) {
        for (head, sums) in sums.iter().enumerate() {
            for (vector, &sum) in sums.iter().enumerate() {
                let at = self.offset(head, vector);
                if VECTORS == 1 && at + S::F32_LANES > out.len() {
                    self.narrow.store(&mut out[at..], sum);
                } else {
                    // SAFETY: the vector is a part of the tile, or has just been found to lie within `out`.
                    unsafe { out.as_mut_ptr().add(at).cast::<S::f32s>().write_unaligned(sum) };
                }
            }
        }
    }

    #[inline(always)]
    pub fn prefetch<E>(&self, start: *const E) {
        for head in 0..HEADS {
            for vector in (0..VECTORS).step_by((64 / size_of::<E>() / S::F32_LANES).max(1)) {
                prefetch(start.wrapping_add(self.offset(head, vector)));
            }
        }
        // A row need not start with a cache line, so its end may lie in one more.
        prefetch(start.wrapping_add((HEADS - 1) * self.width + self.last + self.narrow.count - 1));
    }
}

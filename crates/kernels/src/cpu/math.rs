//! Functions without branches or calls, which the compiler can vectorise where it cannot `std`'s.

/// eˣ within 2e-7 of its value, for `x` up to 88. It is 0 below −87, and NaN for NaN.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding this leaves the nearest whole number in the low bits of the mantissa.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * tail)));
    let two_to_the_power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -87.0 { 0.0 } else { series * two_to_the_power }
}

/// 1 / (1 + e⁻ˣ), for any `x`.
#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    let small = exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// The hyperbolic tangent.
#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

/// ln(1 + x) for `x` from 0 to 1, by the series of 2·atanh(x / (2 + x)).
#[inline(always)]
pub(crate) fn ln_1p(x: f32) -> f32 {
    let s = x / (2.0 + x);
    let t = s * s;
    let tail = 1.0 / 7.0 + t * (1.0 / 9.0 + t * (1.0 / 11.0 + t * (1.0 / 13.0)));
    2.0 * s * (1.0 + t * (1.0 / 3.0 + t * (1.0 / 5.0 + t * tail)))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    #[test]
    fn both_functions_match_std_over_their_ranges() {
        for step in 0..=10_000 {
            let share = step as f32 / 10_000.0;
            let x = 175.0 * share - 87.0;
            assert_relative_eq!(super::exp(x), x.exp(), epsilon = 0.0, max_relative = 3e-7);
            assert_relative_eq!(super::ln_1p(share), share.ln_1p(), epsilon = 0.0, max_relative = 4e-7);
        }
        assert_eq!(super::exp(f32::NEG_INFINITY), 0.0);
        assert!(super::exp(f32::NAN).is_nan());
    }
}

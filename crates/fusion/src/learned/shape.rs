use ndarray::{ArrayView1, ArrayViewMut1, s};

use crate::lambda;

/// One class's λ-measure, as a weighted share that is bent: a set of total weight W is worth
/// (e^(bW) − 1)/λ, with λ = e^b − 1. Equal weights and no bend give the mean.
pub(super) struct Shape {
    weights: Vec<f64>,
    pub(super) densities: Vec<f64>,
    bend: f64,
    lambda: f64,
}

/// A member's place among one node's scores for one class.
#[derive(Clone, Copy)]
pub(super) struct Rung {
    pub(super) member: u16,
    /// The member's score, less the next lower score.
    pub(super) gap: f32,
}

impl Shape {
    /// `parameters` holds the log-weights, then the bend.
    pub(super) fn new(parameters: ArrayView1<f64>) -> Self {
        let (logs, bend) = (parameters.slice(s![..-1]), parameters[parameters.len() - 1]);
        let weights = logs.exp();
        let weights = (&weights / weights.sum()).to_vec();
        // The formulas divide by λ, and past 12 the integral is a minimum or a maximum already.
        let bend = bend.abs().clamp(1e-6, 12.0).copysign(bend);
        let lambda = bend.exp_m1();
        let densities = weights.iter().map(|weight| ((bend * weight).exp_m1() / lambda).min(1.0)).collect();
        Self { weights, densities, bend, lambda }
    }

    pub(super) fn integral(&self, rungs: &[Rung]) -> f64 {
        let (mut integral, mut worth) = (0.0, 0.0);
        for rung in rungs {
            worth = lambda::union(worth, self.densities[usize::from(rung.member)], self.lambda);
            integral += f64::from(rung.gap) * worth;
        }
        integral
    }

    /// Adds `scale` times the integral's gradient with respect to the weights and the bend. The weights'
    /// part is off by a constant, which [`Self::to_log_weights`] removes.
    pub(super) fn add_gradient(&self, rungs: &[Rung], scale: f64, gradient: &mut [f64]) {
        let (mut share, mut worth, mut above, mut by_bend) = (0.0, 0.0, 0.0, 0.0);
        let inverse = self.lambda.recip();
        for rung in rungs {
            let (member, gap) = (usize::from(rung.member), scale * f64::from(rung.gap));
            // A weight lifts every rung from its own down: that is all of them, less those above.
            gradient[member] -= above;
            share += self.weights[member];
            worth = lambda::union(worth, self.densities[member], self.lambda);
            above += gap * self.bend * (inverse + worth);
            by_bend += gap * ((share - worth) * inverse + worth * (share - 1.0));
        }
        gradient[self.weights.len()] += by_bend;
    }

    /// Takes the weights' gradient back through the softmax.
    pub(super) fn to_log_weights(&self, mut gradient: ArrayViewMut1<f64>) {
        let mean: f64 = gradient.iter().zip(&self.weights).map(|(slope, weight)| slope * weight).sum();
        gradient.iter_mut().zip(&self.weights).for_each(|(slope, weight)| *slope = weight * (*slope - mean));
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, array};

    use super::*;

    #[test]
    fn the_gradient_matches_finite_differences() {
        let rungs = [(2, 0.3), (0, 0.1), (1, 0.4)].map(|(member, gap)| Rung { member, gap });
        for bend in [-3.0, 0.0, 0.2, 4.0] {
            let point = array![0.5, -1.0, 0.1, bend];
            let (shape, mut gradient) = (Shape::new(point.view()), Array1::zeros(4));
            shape.add_gradient(&rungs, 1.0, gradient.as_slice_mut().unwrap());
            shape.to_log_weights(gradient.view_mut());
            for (index, &slope) in gradient.iter().enumerate() {
                let moved = |step: f64| {
                    let mut point = point.clone();
                    point[index] += step;
                    Shape::new(point.view()).integral(&rungs)
                };
                approx::assert_abs_diff_eq!(slope, (moved(1e-4) - moved(-1e-4)) / 2e-4, epsilon = 1e-6);
            }
        }
    }
}

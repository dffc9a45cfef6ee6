use candle_core::{Result, Tensor};
use pulp::Simd;

use super::{Activation, EPSILON, MOMENTUM, Stages, Standardise, Statistics};
use crate::Dropout;
use crate::autograd::Gradients;
use crate::cpu::{
    Chunks, Piece, Stored, Window, dot, exp, fresh, read, sigmoid, sum, tanh, vectorised, write,
};
use crate::gradient::{Fresh, Gradient};
use crate::operand::Operand;
use crate::ops::rows::cpu::add_rows;

/// About how many values one loop takes through all the stages. It runs across rows, so narrow ones cost no more.
const TILE: usize = Window::SPAN;

/// Compiles `body` for each activation, with its function and its slope under the given names.
macro_rules! with_activation {
    ($activation:expr, |$function:pat_param, $slope:pat_param| $body:expr) => {{
        macro_rules! run {
            (|$x:ident| $value:expr, $derivative:expr) => {{
                let $function = inlined(
                    #[inline(always)]
                    |$x| $value,
                );
                let $slope = inlined(
                    #[inline(always)]
                    |$x| $derivative,
                );
                $body
            }};
        }
        match $activation {
            Activation::Identity => run!(|_x| _x, 1.0),
            Activation::Relu => run!(|x| if x < 0.0 { 0.0 } else { x }, if x > 0.0 { 1.0 } else { 0.0 }),
            Activation::LeakyRelu(leak) => {
                run!(|x| if x < 0.0 { leak * x } else { x }, if x > 0.0 { 1.0 } else { leak })
            }
            Activation::Elu => {
                run!(|x| if x < 0.0 { exp(x) - 1.0 } else { x }, if x > 0.0 { 1.0 } else { exp(x) })
            }
            Activation::Sigmoid => run!(|x| sigmoid(x), sigmoid_slope(x)),
            Activation::Tanh => run!(|x| tanh(x), 4.0 * sigmoid_slope(2.0 * x)),
            Activation::HardTanh => run!(|x| x.clamp(-1.0, 1.0), if x.abs() < 1.0 { 1.0 } else { 0.0 }),
        }
    }};
}

pub fn forward(stages: &Stages) -> Result<Fresh> {
    let (x, norm, dropout) = (&stages.x, Affine::of(stages)?, stages.dropout);
    read!(stored x);
    let (result, _) =
        Chunks::dense(x.height(), x.width()).fill_by_spans(x.precision(), x.width(), |rows, mut out| {
            let (first, x) = (rows.start * x.width(), x.rows(rows));
            let (mut window, mut own) = (Window::default(), OwnStatistics::default());
            let length = norm.as_ref().map_or(TILE, |norm| norm.scale.len());
            vectorised!(|simd| for span in Window::spans(out.len(), length) {
                let (first, x, out) =
                    (first + span.start, window.read(x, span.clone()), &mut *out.open(span));
                match &norm {
                    None => with_activation!(stages.activation, |function, _| {
                        write_dropped(
                            out,
                            first,
                            dropout,
                            x,
                            #[inline(always)]
                            |_, x, _| function(x),
                        )
                    }),
                    Some(norm) => {
                        let x = own.of(simd, norm, x);
                        let columns = norm.columns(x.len());
                        with_activation!(stages.activation, |function, _| {
                            write_dropped(
                                out,
                                first,
                                dropout,
                                x,
                                #[inline(always)]
                                |at, x, _| function(columns.normed(at, columns.standard(at, x))),
                            )
                        })
                    }
                }
            })
        });
    Ok(result)
}

/// The gradients to `x`, the scale and the shift. The first is written over `gradient` where it can be.
pub fn backward(stages: &Stages, gradient: Gradient) -> Result<Gradients> {
    let (x, dropout) = (&stages.x, stages.dropout);
    read!(stored x);
    let (chunks, width) = (Chunks::dense(x.height(), x.width()), x.width());
    let Some(norm) = Affine::of(stages)? else {
        let (to_x, _) = chunks.rewrite(gradient, |rows, mut passed| {
            let (first, x, mut window) = (rows.start * width, x.rows(rows), Window::default());
            vectorised!(|_| for span in Window::spans(passed.len(), TILE) {
                let (first, x, passed) =
                    (first + span.start, window.read(x, span.clone()), &mut *passed.open(span));
                with_activation!(stages.activation, |_, slope| {
                    write_dropped(
                        passed,
                        first,
                        dropout,
                        x,
                        #[inline(always)]
                        |_, x, given| given * slope(x),
                    )
                })
            })
        })?;
        return Ok(vec![Some(to_x.into())]);
    };

    let (mut to_x, parts) = chunks
        .rewrite(gradient, |rows, passed| norm.pass_back(stages, rows.start * width, x.rows(rows), passed))?;
    let mut to_scale = Chunks::total(2 * width, parts);
    let to_shift = to_scale.split_off(width);
    if !norm.by_row {
        // Each value has moved its column's mean and variance, by an amount that needs the sums over all rows.
        let share = if norm.from_rows { (x.height() as f32).recip() } else { 0.0 };
        let [along, mean] = [&to_scale, &to_shift].map(|totals| totals.repeat(norm.scale.len() / width));
        chunks.update(&mut to_x, |rows, mut passed| {
            let (x, mut window) = (x.rows(rows), Window::default());
            vectorised!(|_| for span in Window::spans(passed.len(), norm.scale.len()) {
                let (columns, along, mean) =
                    (norm.columns(span.len()), &along[..span.len()], &mean[..span.len()]);
                let (x, passed) = (window.read(x, span.clone()), &mut *passed.open(span));
                let (x, passed) = (&x[..mean.len()], &mut passed[..mean.len()]);
                for at in 0..x.len() {
                    let moved = share * (mean[at] + columns.standard(at, x[at]) * along[at]);
                    passed[at] = (passed[at] - moved) * columns.scale[at] * columns.factors[at];
                }
            })
        });
    }
    Ok([to_x, fresh(to_scale, width), fresh(to_shift, width)].map(|gradient| Some(gradient.into())).into())
}

/// The mean and the variance of each column.
pub fn column_statistics(x: &Operand) -> Result<[Fresh; 2]> {
    let width = x.width;
    read!(stored x);
    // Squares are taken about each chunk's own mean and joined in f64, so a large mean costs no precision.
    let moments = Chunks::dense(x.height(), width).sum(2 * width, |rows| {
        let (count, x, mut window) = (rows.len() as f64, x.rows(rows), Window::default());
        let spans = || Window::spans(x.height() * width, TILE.next_multiple_of(width));
        let (mut means, mut squares) = (vec![0.0; width], vec![0.0f32; width]);
        vectorised!(|_| {
            for span in spans() {
                add_rows(&mut means, window.read(x, span));
            }
            means.iter_mut().for_each(|mean| *mean /= count as f32);
            for span in spans() {
                for row in window.read(x, span).chunks_exact(width) {
                    for ((square, value), mean) in squares.iter_mut().zip(row).zip(&means) {
                        *square += (value - mean) * (value - mean);
                    }
                }
            }
        });
        let means = means.into_iter().map(f64::from);
        let raw_squares =
            means.clone().zip(squares).map(|(mean, square)| f64::from(square) + count * mean * mean);
        means.map(|mean| count * mean).chain(raw_squares).collect()
    });
    let count = x.height() as f64;
    let (means, variances) = (moments[..width].iter().zip(&moments[width..]))
        .map(|(total, squares)| {
            ((total / count) as f32, (squares / count - (total / count).powi(2)).max(0.0) as f32)
        })
        .unzip();
    Ok([fresh(means, width), fresh(variances, width)])
}

/// Moves a running statistic toward `factor · current`.
pub fn move_toward(running: &Tensor, factor: f32, current: &Operand) -> Result<()> {
    read!(current);
    write(running, |running| {
        running
            .iter_mut()
            .zip(current.values)
            .for_each(|(running, current)| *running += MOMENTUM * (factor * current - *running));
        Ok(())
    })
}

/// Gives a closure its type, and a place where it can take an attribute.
#[inline(always)]
fn inlined(function: impl Fn(f32) -> f32) -> impl Fn(f32) -> f32 {
    function
}

/// Replaces each of `out`, which starts at position `first`, by the dropout of `value(index, x, itself)`.
#[inline(always)]
fn write_dropped(
    out: &mut [f32],
    first: usize,
    dropout: Dropout,
    x: &[f32],
    value: impl Fn(usize, f32, f32) -> f32,
) {
    let out = &mut out[..x.len()];
    if dropout.is_none() {
        for at in 0..x.len() {
            out[at] = value(at, x[at], out[at]);
        }
    } else {
        for at in 0..x.len() {
            out[at] = value(at, x[at], out[at]) * dropout.factor((first as u32).wrapping_add(at as u32));
        }
    }
}

#[inline(always)]
fn sigmoid_slope(x: f32) -> f32 {
    let value = sigmoid(x);
    value * (1.0 - value)
}

#[inline(always)]
fn inverse_deviation(variance: f32) -> f32 {
    (variance + EPSILON).sqrt().recip()
}

/// A norm's operands, each repeated to the length of a tile.
struct Affine {
    width: usize,
    /// Whether rows are standardised by themselves. The means are then 0 and the factors 1.
    by_row: bool,
    /// Whether the columns' statistics are those of `x`.
    from_rows: bool,
    means: Vec<f32>,
    factors: Vec<f32>,
    scale: Vec<f32>,
    shift: Vec<f32>,
}

impl Affine {
    fn of(Stages { x, norm, .. }: &Stages) -> Result<Option<Self>> {
        let Some(Standardise { statistics, scale, shift }) = norm else { return Ok(None) };
        read!(scale, shift);
        let (means, factors, from_rows) = match statistics {
            Statistics::OfRow => (vec![0.0; x.width], vec![1.0; x.width], false),
            Statistics::OfColumn { mean, variance, from_rows } => {
                read!(mean, variance);
                (
                    mean.values.to_vec(),
                    variance.values.iter().copied().map(inverse_deviation).collect(),
                    *from_rows,
                )
            }
        };
        // Whole vectors of any instruction set, where that takes few enough rows.
        let rows = TILE.div_ceil(x.width).next_multiple_of(if x.width < TILE / 8 { 16 } else { 1 });
        let [means, factors, scale, shift] =
            [&means, &factors, scale.values, shift.values].map(|row| row.repeat(rows.min(x.rows.max(1))));
        let by_row = matches!(statistics, Statistics::OfRow);
        Ok(Some(Self { width: x.width, by_row, from_rows, means, factors, scale, shift }))
    }

    /// Cut to one length, so that a loop over them needs no checks.
    #[inline(always)]
    fn columns(&self, length: usize) -> Columns<'_> {
        Columns {
            means: &self.means[..length],
            factors: &self.factors[..length],
            scale: &self.scale[..length],
            shift: &self.shift[..length],
        }
    }

    /// Takes the gradient of some rows `x` back to the norm's result, or with layer norm all the way.
    /// Returns their share of the scale's gradient, then of the shift's.
    fn pass_back(&self, stages: &Stages, first: usize, x: Stored, mut passed: Piece) -> Vec<f32> {
        let (length, mut window, mut own) = (self.scale.len(), Window::default(), OwnStatistics::default());
        let (mut to_scale, mut to_shift) = (vec![0.0; length], vec![0.0; length]);
        vectorised!(|simd| for span in Window::spans(passed.len(), length) {
            let x = own.of(simd, self, window.read(x, span.clone()));
            let columns = self.columns(x.len());
            let (first, passed) = (first + span.start, &mut *passed.open(span));
            with_activation!(stages.activation, |_, slope| {
                write_dropped(
                    passed,
                    first,
                    stages.dropout,
                    x,
                    #[inline(always)]
                    |at, x, given| given * slope(columns.normed(at, columns.standard(at, x))),
                )
            });
            let (to_scale, to_shift, passed) =
                (&mut to_scale[..x.len()], &mut to_shift[..x.len()], &mut passed[..x.len()]);
            for at in 0..x.len() {
                to_scale[at] += passed[at] * columns.standard(at, x[at]);
                to_shift[at] += passed[at];
            }
            own.pass_back(simd, self, passed);
        });
        let mut share = vec![0.0; 2 * self.width];
        add_rows(&mut share[..self.width], &to_scale);
        add_rows(&mut share[self.width..], &to_shift);
        share
    }
}

#[derive(Clone, Copy)]
struct Columns<'a> {
    means: &'a [f32],
    factors: &'a [f32],
    scale: &'a [f32],
    shift: &'a [f32],
}

impl Columns<'_> {
    #[inline(always)]
    fn standard(self, at: usize, x: f32) -> f32 {
        (x - self.means[at]) * self.factors[at]
    }

    #[inline(always)]
    fn normed(self, at: usize, standard: f32) -> f32 {
        standard * self.scale[at] + self.shift[at]
    }
}

/// Layer norm's view of one tile: its standardised rows, and what each was multiplied by.
#[derive(Default)]
struct OwnStatistics {
    standard: Vec<f32>,
    factors: Vec<f32>,
}

impl OwnStatistics {
    /// The rows `x`, standardised if the norm goes by row.
    #[inline(always)]
    fn of<'a, S: Simd>(&'a mut self, simd: S, norm: &Affine, x: &'a [f32]) -> &'a [f32] {
        if !norm.by_row {
            return x;
        }
        self.standard.resize(x.len(), 0.0);
        self.factors.clear();
        for (row, x) in self.standard.chunks_exact_mut(norm.width).zip(x.chunks_exact(norm.width)) {
            let mean = sum(simd, x) / x.len() as f32;
            row.iter_mut().zip(x).for_each(|(centred, x)| *centred = x - mean);
            let factor = inverse_deviation(dot(simd, row, row) / x.len() as f32);
            row.iter_mut().for_each(|centred| *centred *= factor);
            self.factors.push(factor);
        }
        &self.standard[..x.len()]
    }

    /// Turns the gradient of the norm's result into that of the rows last standardised, if any were.
    #[inline(always)]
    fn pass_back<S: Simd>(&self, simd: S, norm: &Affine, passed: &mut [f32]) {
        let rows = passed.chunks_exact_mut(norm.width).zip(self.standard.chunks_exact(norm.width));
        for ((passed, standard), factor) in rows.zip(&self.factors) {
            passed.iter_mut().zip(&norm.scale).for_each(|(passed, scale)| *passed *= scale);
            let share = (norm.width as f32).recip();
            let (mean, along) = (share * sum(simd, passed), share * dot(simd, passed, standard));
            for (passed, standard) in passed.iter_mut().zip(standard) {
                *passed = factor * (*passed - mean - standard * along);
            }
        }
    }
}

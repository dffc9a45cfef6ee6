//! The weighted geometric mean of the members' probabilities, and the weights that suit some labels.

use ndarray::{Array1, Array2, Array3, ArrayView2, ArrayView3, Axis, s};

use crate::Truth;

/// A lower probability counts as this, so that no member has a veto.
const LEAST: f32 = 1e-7;
/// The weights are drawn toward favouring the members that do best alone. A member whose loss is higher by this share
/// is favoured e times less.
const FAVOUR: f64 = 0.05;
/// The share of the loss of guessing that is added to the best loss first, so that a trifle's double is no worse.
const PADDING: f64 = 0.1;
/// The precisions of the normal priors: on the weights' departure from that, and on their sum and each class's bias.
const ON_WEIGHTS: f64 = 40.0;
const ON_OTHERS: f64 = 0.1;
/// With more classes than this, they get no biases.
const MOST_BIASES: usize = 100;
const NEWTON_STEPS: usize = 30;
/// The gain in log-likelihood below which a step is the last.
const SMALLEST_GAIN: f64 = 0.01;

fn log(probability: f32) -> f64 {
    probability.max(LEAST).ln().into()
}

/// A label's log-odds, or a class's log-probability.
fn evidence(probability: f32, multi_label: bool) -> f64 {
    log(probability) - if multi_label { log(1.0 - probability) } else { 0.0 }
}

/// Writes each cell's weighted product to `values`, which are 0. A node's classes do not yet sum to 1.
pub(crate) fn fuse(members: &[&[f32]], weights: &[f64], multi_label: bool, values: &mut [f64]) {
    for (member, weight) in members.iter().zip(weights) {
        values
            .iter_mut()
            .zip(*member)
            .for_each(|(value, &score)| *value += weight * evidence(score, multi_label));
    }
    values
        .iter_mut()
        .for_each(|value| *value = if multi_label { 1.0 / (1.0 + (-*value).exp()) } else { value.exp() });
}

/// Weights of 0 or more that make `truth` likely, given a temperature and biases that are fitted with them and then
/// dropped. The tables must have been checked.
pub(crate) fn weights(members: &[ArrayView2<f32>], truth: Truth) -> Vec<f64> {
    let (count, (nodes, classes)) = (members.len(), members[0].dim());
    // Each of several labels is a choice of its own, between 0 and its log-odds.
    let (logs, chosen): (_, Vec<usize>) = match truth {
        Truth::Classes(own) => (
            Array3::from_shape_fn((nodes, count, classes), |(node, member, class)| {
                log(members[member][(node, class)])
            }),
            own.iter().map(|&class| class as usize).collect(),
        ),
        Truth::Labels(labels) => (
            Array3::from_shape_fn((nodes * classes, count, 2), |(cell, member, side)| {
                side as f64 * evidence(members[member][(cell / classes, cell % classes)], true)
            }),
            labels.iter().map(|&label| label.into()).collect(),
        ),
    };
    let alone =
        |member: usize| Pool::new(logs.slice(s![.., member..=member, ..]), &chosen, Array1::ones(1)).fit().1;
    let losses = Array1::from_iter((0..count).map(alone));
    let mut sizes = vec![0.0f64; logs.dim().2];
    chosen.iter().for_each(|&class| sizes[class] += 1.0);
    let guessing: f64 = sizes.iter().map(|size| size * (chosen.len() as f64 / size.max(1.0)).ln()).sum();
    let least = losses.fold(f64::INFINITY, |least, &loss| least.min(loss));
    let favoured =
        losses.mapv(|loss| ((least - loss) / (FAVOUR * (least + PADDING * guessing)).max(1e-9)).exp());
    let point = Pool::new(logs.view(), &chosen, &favoured / favoured.sum()).fit().0;
    // Where no member helps, all weights fall to 0.
    (&point.slice(s![..count]) + 1e-6 * favoured).to_vec()
}

/// The likelihood of softmax(Σ weight · logs + biases). A point holds the weights and then the biases.
struct Pool<'a> {
    /// Choices × members × classes.
    logs: ArrayView3<'a, f64>,
    chosen: &'a [usize],
    /// The prior's mean, and its matrix of precisions.
    start: Array1<f64>,
    precision: Array2<f64>,
}

impl<'a> Pool<'a> {
    fn new(logs: ArrayView3<'a, f64>, chosen: &'a [usize], favoured: Array1<f64>) -> Self {
        let (_, members, classes) = logs.dim();
        let size = members + if classes <= MOST_BIASES { classes } else { 0 };
        let (mut start, mut precision) = (Array1::zeros(size), ON_OTHERS * Array2::eye(size));
        let departure = Array2::<f64>::eye(members) - favoured.view().insert_axis(Axis(1));
        precision
            .slice_mut(s![..members, ..members])
            .assign(&(ON_WEIGHTS * departure.t().dot(&departure) + ON_OTHERS));
        start.slice_mut(s![..members]).assign(&favoured);
        Self { logs, chosen, start, precision }
    }

    /// The negative log-likelihood with the prior's, and each choice's probabilities.
    fn loss(&self, point: &Array1<f64>) -> (f64, Array2<f64>) {
        let ((choices, members, classes), away) = (self.logs.dim(), point - &self.start);
        let (mut rows, mut loss) =
            (Array2::zeros((choices, classes)), 0.5 * away.dot(&self.precision.dot(&away)));
        self.logs.axis_iter(Axis(1)).zip(point).for_each(|(logs, &weight)| rows.scaled_add(weight, &logs));
        for (mut row, &chosen) in rows.rows_mut().into_iter().zip(self.chosen) {
            row.iter_mut().zip(point.iter().skip(members)).for_each(|(logit, bias)| *logit += bias);
            let highest = row.fold(f64::MIN, |highest, &logit| highest.max(logit));
            loss -= row[chosen] - highest;
            row.mapv_inplace(|logit| (logit - highest).exp());
            let sum = row.sum();
            loss += sum.ln();
            row /= sum;
        }
        (loss, rows)
    }

    /// The loss's gradient and Hessian at a point with these `probabilities`.
    fn derivatives(&self, point: &Array1<f64>, probabilities: &Array2<f64>) -> (Array1<f64>, Array2<f64>) {
        let (choices, members, classes) = self.logs.dim();
        let (mut gradient, mut hessian) =
            (self.precision.dot(&(point - &self.start)), self.precision.clone());
        // For each choice and class, every member's log less its mean under the probabilities.
        let mut centred = Array2::zeros((choices * classes, members));
        for (choice, (logs, shares)) in self.logs.outer_iter().zip(probabilities.rows()).enumerate() {
            for (member, logs) in logs.rows().into_iter().enumerate() {
                let mean = logs.dot(&shares);
                gradient[member] += mean - logs[self.chosen[choice]];
                (0..classes)
                    .for_each(|class| centred[(choice * classes + class, member)] = logs[class] - mean);
            }
        }
        let weighted = &centred * &probabilities.flatten().insert_axis(Axis(1));
        hessian.slice_mut(s![..members, ..members]).scaled_add(1.0, &weighted.t().dot(&centred));
        if point.len() > members {
            let totals = probabilities.sum_axis(Axis(0));
            gradient.slice_mut(s![members..]).scaled_add(1.0, &totals);
            self.chosen.iter().for_each(|&class| gradient[members + class] -= 1.0);
            let across = weighted
                .into_shape_with_order((choices, classes, members))
                .expect("it is row-major")
                .sum_axis(Axis(0));
            hessian.slice_mut(s![members.., ..members]).assign(&across);
            hessian.slice_mut(s![..members, members..]).assign(&across.t());
            let of_biases = Array2::from_diag(&totals) - probabilities.t().dot(probabilities);
            hessian.slice_mut(s![members.., members..]).scaled_add(1.0, &of_biases);
        }
        (gradient, hessian)
    }

    /// The best point and its loss, by Newton's method. Coordinate descent finds each step, and keeps the weights from
    /// falling below 0.
    fn fit(&self) -> (Array1<f64>, f64) {
        let (members, mut point) = (self.logs.dim().1, self.start.clone());
        let (mut loss, mut probabilities) = self.loss(&point);
        for _ in 0..NEWTON_STEPS {
            let (mut slopes, hessian) = self.derivatives(&point, &probabilities);
            let mut step = Array1::<f64>::zeros(point.len());
            for at in (0..point.len()).cycle().take(200 * point.len()) {
                let floor = if at < members { -point[at] - step[at] } else { f64::MIN };
                let change = (-slopes[at] / hessian[(at, at)]).max(floor);
                step[at] += change;
                slopes.scaled_add(change, &hessian.row(at));
            }
            let mut tried = (0..20)
                .map(|halvings| &point + &step * 0.5f64.powi(halvings))
                .map(|next| (self.loss(&next), next));
            let Some(((lower, shares), next)) = tried.find(|tried| tried.0.0 < loss) else { break };
            let gain = loss - lower;
            (point, loss, probabilities) = (next, lower, shares);
            if gain < SMALLEST_GAIN {
                break;
            }
        }
        (
            point
                .iter()
                .enumerate()
                .map(|(at, &value)| if at < members { value.max(0.0) } else { value })
                .collect(),
            loss,
        )
    }
}

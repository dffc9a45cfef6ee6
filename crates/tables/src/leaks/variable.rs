//! One feature, or one category, counted by bin and by class.

use ndarray::{Array1, Array2, ArrayView2, Axis};

/// The bins of the non-zeros of a number, and the most values of a category that get a bin each.
const NUMBER_BINS: usize = 8;
const CATEGORY_BINS: usize = 64;

pub(super) struct Variable {
    /// Bins × classes, over the witnesses. Bin 0 holds the zeros.
    pub(super) known: Array2<f64>,
    /// The nodes to predict in each bin.
    pub(super) unknown: Array1<f64>,
    /// Whether the bins are ranges of a number.
    pub(super) is_ordered: bool,
    /// The share of the nodes to predict that have their commonest value.
    pub(super) uniformity: f64,
}

impl Variable {
    /// From the (row, value) of each non-zero. Values without an order count from 1.
    pub(super) fn new(
        entries: &[(u32, f32)],
        is_ordered: bool,
        labels: &[u32],
        classes: usize,
        nodes: usize,
    ) -> Self {
        let (witnesses, others) = (labels.len(), nodes - labels.len());
        let sorted = |known: bool| {
            let own = entries.iter().filter(|entry| ((entry.0 as usize) < witnesses) == known);
            let mut values: Vec<f32> = own.map(|entry| entry.1).collect();
            values.sort_unstable_by(f32::total_cmp);
            values
        };
        let (values, to_predict) = (sorted(true), sorted(false));
        let bins = NUMBER_BINS.min(values.len() / 10);
        let mut edges: Vec<f32> = match is_ordered {
            // The first and the last bin lie outside the witnesses' range.
            true if bins > 1 && values[0] < values[values.len() - 1] => {
                let starts = (0..bins).map(|bin| values[bin * values.len() / bins]);
                starts.chain([values[values.len() - 1].next_up()]).collect()
            }
            true => Vec::new(),
            false => (2..=CATEGORY_BINS).map(|value| value as f32).collect(),
        };
        edges.dedup();
        let mut known = Array2::zeros((edges.len() + 2, classes));
        let mut unknown = Array1::zeros(edges.len() + 2);
        let class = |row: usize| (labels[row] as usize).min(classes - 1);
        (0..witnesses).for_each(|row| known[(0, class(row))] += 1.0);
        unknown[0] = (others - to_predict.len()) as f64;
        for &(row, value) in entries {
            let (row, bin) = (row as usize, 1 + edges.partition_point(|&edge| edge <= value));
            if row < witnesses {
                known[(0, class(row))] -= 1.0;
                known[(bin, class(row))] += 1.0;
            } else {
                unknown[bin] += 1.0;
            }
        }
        let commonest =
            to_predict.chunk_by(f32::eq).map(<[f32]>::len).fold(others - to_predict.len(), usize::max);
        Self { known, unknown, is_ordered, uniformity: commonest as f64 / others as f64 }
    }

    /// The witnesses in each bin.
    pub(super) fn sizes(&self) -> Array1<f64> {
        self.known.sum_axis(Axis(1))
    }

    /// The share of each class among the witnesses.
    pub(super) fn prior(&self) -> Array1<f64> {
        self.known.sum_axis(Axis(0)) / self.known.sum()
    }

    /// How surely it depends on the class, as a normal deviate.
    pub(super) fn dependence(&self) -> f64 {
        deviate(self.known.view())
    }

    /// How surely the nodes to predict differ from the witnesses, as a normal deviate.
    pub(super) fn difference(&self) -> f64 {
        let (sizes, fullest) = (self.sizes(), self.unknown.fold(0.0, |most: f64, &count| most.max(count)));
        let both =
            Array2::from_shape_fn((sizes.len(), 2), |(bin, side)| [sizes[bin], self.unknown[bin]][side]);
        // A few nodes that all fall in one bin show more against that bin alone.
        let mut pair = Array2::zeros((2, 2));
        for (counts, &count) in both.outer_iter().zip(&self.unknown) {
            pair.row_mut(usize::from(count == fullest)).scaled_add(1.0, &counts);
        }
        deviate(both.view()).max(deviate(pair.view()))
    }

    /// What it tells of the class, in nats, about nodes that fill its bins as `sizes` do.
    pub(super) fn information(&self, sizes: &Array1<f64>) -> f64 {
        let (prior, mut table) = (self.prior(), self.known.clone());
        for (mut row, size) in table.outer_iter_mut().zip(sizes) {
            // One imagined witness makes an empty bin tell nothing.
            row += &prior;
            row *= size / row.sum();
        }
        mutual_information(table.view())
    }

    /// The share of each bin among nodes whose classes have the shares `mix`.
    pub(super) fn expected(&self, mix: &Array1<f64>) -> Array1<f64> {
        self.likelihoods().dot(mix)
    }

    /// The class shares that best explain the nodes to predict, by expectation-maximisation.
    pub(super) fn best_mix(&self) -> Array1<f64> {
        let (likelihoods, shares) = (self.likelihoods(), &self.unknown / self.unknown.sum());
        (0..200).fold(self.prior(), |mix, _| likelihoods.t().dot(&(&shares / &likelihoods.dot(&mix))) * mix)
    }

    /// Bins × classes: the share of each bin within each class.
    fn likelihoods(&self) -> Array2<f64> {
        let smoothed = &self.known + &((self.sizes() + 0.01) / self.known.sum()).insert_axis(Axis(1));
        &smoothed / &smoothed.sum_axis(Axis(0))
    }
}

fn mutual_information(table: ArrayView2<f64>) -> f64 {
    let (rows, columns, total) = (table.sum_axis(Axis(1)), table.sum_axis(Axis(0)), table.sum());
    let cells = table.indexed_iter().filter(|(_, count)| **count > 0.0);
    cells
        .map(|((row, column), count)| count / total * (count * total / (rows[row] * columns[column])).ln())
        .sum()
}

/// The G-test of independence, as a normal deviate (Wilson and Hilferty 1931).
fn deviate(table: ArrayView2<f64>) -> f64 {
    let filled = |axis| table.sum_axis(Axis(axis)).iter().filter(|&&sum| sum > 0.0).count().saturating_sub(1);
    let freedom = (filled(0) * filled(1)) as f64;
    if freedom == 0.0 {
        return 0.0;
    }
    let (statistic, variance) = (2.0 * table.sum() * mutual_information(table), 2.0 / (9.0 * freedom));
    ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}

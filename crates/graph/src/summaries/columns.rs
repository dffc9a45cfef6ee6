//! Which features are worth summing up, where there are too many for all.

use std::ops::Range;

use crate::{Features, Labels};

/// The labelled nodes by which the features are ranked.
const SAMPLE: usize = 1 << 14;

/// The features outside `skipped`, best first, each with whether most nodes have a value other than 0 in it.
/// Those come first, and then the ones whose mean differs most among the classes of the labelled `nodes`.
pub(super) fn ranked(
    features: &Features,
    skipped: Range<usize>,
    nodes: &[u32],
    labels: &Labels,
) -> Vec<(u32, bool)> {
    let step = nodes.len().div_ceil(SAMPLE).max(1);
    let moments = |rows: &mut dyn Iterator<Item = u32>| {
        let (mut count, mut sums) = (0.0, vec![[0.0; 3]; features.width()]);
        for row in rows.filter(|row| (*row as usize).is_multiple_of(step)) {
            count += 1.0;
            features.row(nodes[row as usize]).for_each(|(feature, value)| {
                let [filled, sum, squares] = &mut sums[feature as usize];
                (*filled, *sum, *squares) =
                    (*filled + 1.0, *sum + f64::from(value), *squares + f64::from(value).powi(2));
            });
        }
        (f64::max(count, 1.0), sums)
    };
    let (count, totals) = moments(&mut (0..nodes.len() as u32));
    let mut between = vec![0.0; features.width()];
    for members in labels.by_class() {
        let (size, sums) = moments(&mut members.into_iter());
        for ((between, sums), totals) in between.iter_mut().zip(sums).zip(&totals) {
            *between += (sums[1] - size * totals[1] / count).powi(2) / size;
        }
    }
    let key = |feature: usize| {
        let [filled, sum, squares] = totals[feature];
        (2.0 * filled > count, between[feature] / (squares - sum * sum / count).max(1e-12))
    };
    let mut order = Vec::from_iter((0..features.width()).filter(|feature| !skipped.contains(feature)));
    order.sort_by(|&a, &b| key(b).0.cmp(&key(a).0).then(key(b).1.total_cmp(&key(a).1)));
    order.into_iter().map(|feature| (feature as u32, key(feature).0)).collect()
}

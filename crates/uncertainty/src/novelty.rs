//! One scale of novelty for every model.

use ndarray::{Array1, ArrayView2, Zip};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, expect_finite};
use crate::rows::narrow;
use crate::scores::{entropy, label_entropy};
use crate::{Centroids, Outputs, Scaling};

/// The deviations by which a distance must lead the doubt before it counts.
const DISTANCE_MARGIN: f64 = 3.0;

/// The model's own measure of doubt, or else its entropy, in standard deviations above the mean of
/// some reference nodes.
///
/// Most models grow surer as features grow absurd. So where a node is very far from every centroid,
/// that distance takes over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Novelty {
    own_measure: bool,
    centroids: Centroids,
    /// The mean and the deviation of the doubt, then of the distance.
    scales: [(f64, f64); 2],
    /// Whether the distance is the cosine's, and not Euclidean.
    #[serde(default)]
    by_direction: bool,
}

impl Novelty {
    pub fn fit(
        centroids: Centroids,
        reference: Outputs,
        scaling: &Scaling,
        by_direction: bool,
    ) -> Result<Self> {
        let novelty = Self {
            own_measure: reference.novelty.is_some(),
            centroids,
            scales: [(0.0, 1.0); 2],
            by_direction,
        };
        let probabilities = scaling.probabilities(reference.logits)?;
        let scales =
            novelty.measures(reference, probabilities.view(), scaling.is_multi_label())?.map(|measure| {
                let measure = measure.mapv(f64::from);
                measure.mean().map_or((0.0, 1.0), |mean| {
                    // A measure that is the same everywhere has no scale but its rounding.
                    (
                        mean,
                        Some(measure.std(0.0))
                            .filter(|&deviation| deviation > 1e-5 * mean.abs())
                            .unwrap_or(1.0),
                    )
                })
            });
        Ok(Self { scales, ..novelty })
    }

    /// With other centroids. The `trained` nodes give the distance its scale, but are too sure to give the doubt's.
    pub fn recentred(&self, centroids: Centroids, trained: Outputs, scaling: &Scaling) -> Result<Self> {
        let new = Self::fit(centroids, trained, scaling, self.by_direction)?;
        Ok(Self { scales: [self.scales[0], new.scales[1]], ..new })
    }

    pub fn scores(
        &self,
        outputs: Outputs,
        probabilities: ArrayView2<f32>,
        multi_label: bool,
    ) -> Result<Array1<f32>> {
        let [doubt, distance] = self.measures(outputs, probabilities, multi_label)?;
        let scaled = |value: f32, (mean, deviation): (f64, f64)| (f64::from(value) - mean) / deviation;
        Ok(Zip::from(&doubt).and(&distance).map_collect(|&doubt, &distance| {
            narrow(scaled(doubt, self.scales[0]).max(scaled(distance, self.scales[1]) - DISTANCE_MARGIN))
        }))
    }

    pub fn check(&self) -> Result<()> {
        self.centroids.check()?;
        expect_finite("a scale of novelty", self.scales.iter().flat_map(|scale| [scale.0, scale.1]))?;
        match self.scales.iter().find(|scale| scale.1 <= 0.0) {
            Some((_, deviation)) => {
                Err(Error::Setting(format!("a deviation must be above 0; got {deviation}")))
            }
            None => Ok(()),
        }
    }

    fn measures(
        &self,
        outputs: Outputs,
        probabilities: ArrayView2<f32>,
        multi_label: bool,
    ) -> Result<[Array1<f32>; 2]> {
        let doubt = match (self.own_measure, outputs.novelty) {
            (true, Some(own)) => own.mapv(|value| narrow(value.into())),
            (false, None) if multi_label => label_entropy(probabilities),
            (false, None) => entropy(probabilities),
            _ => {
                let cause =
                    "a model's own novelty must be given both in fitting and in assessing, or in neither";
                return Err(Error::Setting(cause.into()));
            }
        };
        let distances = if self.by_direction { Centroids::cosine_distances } else { Centroids::distances };
        Ok([doubt, distances(&self.centroids, outputs.embeddings)?])
    }
}

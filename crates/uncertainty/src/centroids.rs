use ndarray::{Array1, ArrayView1, ArrayView2};
use nodewise_graph::Labels;
use nodewise_metrics::check::expect_size;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, expect_finite};
use crate::rows::{expect_numbers, narrow, reduce};

/// The mean embedding of each class that has a node.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Centroids(Vec<Vec<f32>>);

impl Centroids {
    /// Takes one or more finite centroids of the same width.
    pub fn new(centroids: Vec<Vec<f32>>) -> Result<Self> {
        let centroids = Self(centroids);
        centroids.check()?;
        Ok(centroids)
    }

    /// Averages the rows of `embeddings` by their `labels`. Unlabelled rows are passed over, and rows
    /// with an empty set of labels form a class of their own.
    pub fn fit(embeddings: ArrayView2<f32>, labels: &Labels) -> Result<Self> {
        expect_size("labels, one per embedding", embeddings.nrows(), labels.nodes())?;
        let mut groups = labels.by_class();
        if let Some(members) = labels.as_multi() {
            let has_none = |&row: &u32| !members.row(row as usize).iter().any(|&member| member);
            groups.push(labels.labelled().into_iter().filter(has_none).collect());
        }
        let mean = |rows: &Vec<u32>| {
            let mut sum = Array1::<f64>::zeros(embeddings.ncols());
            for &row in rows {
                sum.zip_mut_with(&embeddings.row(row as usize), |sum, &value| *sum += f64::from(value));
            }
            sum.iter().map(|sum| narrow(sum / rows.len() as f64)).collect()
        };
        Self::new(groups.iter().filter(|rows| !rows.is_empty()).map(mean).collect())
    }

    /// Each row's Euclidean distance to the nearest centroid. It is finite however far the row is.
    pub fn distances(&self, embeddings: ArrayView2<f32>) -> Result<Array1<f32>> {
        self.expect_alike(embeddings)?;
        let centroids: Vec<_> = self.0.iter().map(ArrayView1::from).collect();
        let half_squares: Vec<f32> = centroids.iter().map(|centroid| 0.5 * centroid.dot(centroid)).collect();
        Ok(reduce(embeddings, |row| {
            let keys = centroids.iter().zip(&half_squares).map(|(centroid, half)| half - centroid.dot(&row));
            let nearest = keys.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |pair| pair.0);
            let gaps = row.iter().zip(&self.0[nearest]).map(|(&a, &b)| f64::from(a) - f64::from(b));
            gaps.map(|gap| gap * gap).sum::<f64>().sqrt()
        }))
    }

    /// For each row, 1 − its highest cosine with a centroid: from 0 to 2, and 1 for a row of zeros.
    pub fn cosine_distances(&self, embeddings: ArrayView2<f32>) -> Result<Array1<f32>> {
        self.expect_alike(embeddings)?;
        let direction = |row: ArrayView1<f32>| {
            let row = row.mapv(|value| f64::from(narrow(value.into())));
            &row / row.dot(&row).sqrt().max(f64::MIN_POSITIVE)
        };
        let centroids: Vec<_> = self.0.iter().map(|centroid| direction(centroid.into())).collect();
        Ok(reduce(embeddings, |row| {
            let row = direction(row);
            1.0 - centroids.iter().map(|centroid| centroid.dot(&row)).fold(-1.0, f64::max)
        }))
    }

    fn expect_alike(&self, embeddings: ArrayView2<f32>) -> Result<()> {
        self.check()?;
        expect_size("columns in an embedding", self.0[0].len(), embeddings.ncols())?;
        expect_numbers(embeddings)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let first = self.0.first().ok_or_else(|| Error::Setting("centroids need a labelled node".into()))?;
        self.0.iter().try_for_each(|centroid| {
            expect_size("columns in each centroid", first.len(), centroid.len())?;
            expect_finite("a centroid", centroid.iter().copied())
        })
    }
}

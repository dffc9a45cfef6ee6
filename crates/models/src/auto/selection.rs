//! Which entrants to keep, and how to fuse them.

use ndarray::{Array1, Array2, ArrayView2, s};
use nodewise_fusion::{Fusion, Rule};

use super::entrant::Entrant;
use super::referee::Referee;
use crate::Result;
use crate::ensemble::fit_rule;

const MOST_MEMBERS: usize = 6;
/// An entrant with less of the weight than this is not worth its time in every prediction.
const LEAST_WEIGHT: f64 = 0.05;
/// The fewest validation nodes from which a fuzzy measure is learned.
const FEWEST_FOR_MEASURE: usize = 400;

/// Some entrants, and how they do together.
#[derive(Clone)]
pub(super) struct Team {
    /// Their places among the entrants, weightiest first.
    pub members: Vec<usize>,
    product: Fusion,
    losses: Array1<f64>,
}

fn tables<'a>(entrants: &'a [Entrant], members: &[usize]) -> Vec<ArrayView2<'a, f32>> {
    members.iter().flat_map(|&member| &entrants[member].validation).map(|table| table.view()).collect()
}

impl Team {
    /// Of the entrants that `may_join`, those with the most weight in a product of them all.
    pub fn of(
        entrants: &[Entrant],
        referee: &Referee,
        may_join: impl Fn(&Entrant) -> bool,
    ) -> Result<Option<Self>> {
        let all = Vec::from_iter(
            (0..entrants.len()).filter(|&at| entrants[at].validation.is_some() && may_join(&entrants[at])),
        );
        if all.is_empty() {
            return Ok(None);
        }
        let weights = fit_rule(Rule::Product, &tables(entrants, &all), &referee.nodes)?.importance();
        let mut ranked = Vec::from_iter(all.into_iter().zip(weights.row(0)));
        ranked.sort_by(|a, b| b.1.total_cmp(a.1));
        let least = LEAST_WEIGHT.min(*ranked[0].1);
        let members = Vec::from_iter(
            ranked.into_iter().take(MOST_MEMBERS).filter(|pair| *pair.1 >= least).map(|pair| pair.0),
        );
        let tables = tables(entrants, &members);
        let product = fit_rule(Rule::Product, &tables, &referee.nodes)?;
        Ok(Some(Self { losses: referee.losses(product.fuse(&tables)?.view())?, members, product }))
    }

    pub fn loss(&self) -> f64 {
        self.losses.mean().unwrap_or(0.0)
    }

    /// Whether its loss is below the other's by more than a `share` of that, and by more than half a standard error.
    pub fn beats(&self, other: &Self, share: f64, referee: &Referee) -> bool {
        other.loss() - self.loss() > share * (other.loss() + referee.padding())
            && lead(&self.losses, &other.losses) > 0.5
    }

    /// The learned Choquet integral, if that beats the product by a standard error on nodes that neither was learned
    /// from; or else the product.
    pub fn fusion(&self, entrants: &[Entrant], referee: &Referee) -> Result<Fusion> {
        let (tables, count) = (tables(entrants, &self.members), self.losses.len());
        if tables.len() < 2 || count < FEWEST_FOR_MEASURE {
            return Ok(self.product.clone());
        }
        let crossed = |rule: Rule| -> Result<_> {
            let mut crossed = Array2::zeros(tables[0].dim());
            for half in 0..2 {
                let own = Vec::from_iter(tables.iter().map(|table| table.slice(s![half..;2, ..])));
                let labelled =
                    referee.nodes.subset(&Vec::from_iter((half as u32..count as u32).step_by(2)))?;
                let others = s![1 - half..;2, ..];
                crossed
                    .slice_mut(others)
                    .assign(&fit_rule(rule, &own, &labelled)?.fuse(&tables)?.slice(others));
            }
            referee.losses(crossed.view())
        };
        match lead(&crossed(Rule::ChoquetLearned)?, &crossed(Rule::Product)?) > 1.0 {
            true => fit_rule(Rule::ChoquetLearned, &tables, &referee.nodes),
            false => Ok(self.product.clone()),
        }
    }
}

/// By how many standard errors the `first` losses lie below the `second`, node by node.
fn lead(first: &Array1<f64>, second: &Array1<f64>) -> f64 {
    let gains = second - first;
    gains.mean().unwrap_or(0.0) * (gains.len() as f64).sqrt() / gains.std(0.0).max(1e-12)
}

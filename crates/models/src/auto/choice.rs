//! From the entrants to the models that `auto` gives.

use std::collections::BTreeSet;

use nodewise_fusion::Fusion;

use super::candidate::{Candidate, Pace};
use super::entrant::Entrant;
use super::referee::Referee;
use super::selection::Team;
use crate::ensemble::join;
use crate::{Checkpoint, Ensemble, Fitted, Inputs, Recipe, Result, Task};

/// The share of the loss that known labels must save to be used, and that the neighbours' ids must.
const WORTH_OF_LABELS: f64 = 0.01;
const WORTH_OF_IDS: f64 = 0.05;
/// The trusted GNN gives the novelty unless its loss is higher than the result's by this factor and this much.
const JUDGE_GAP: (f64, f64) = (1.5, 0.2);

/// Some entrants, as one model.
pub(super) struct Choice {
    /// Their places among the entrants. A judge of novelty comes last.
    pub members: Vec<usize>,
    /// `None` for a single model.
    fusion: Option<Fusion>,
}

impl Choice {
    /// A recipe that trains its voters again, if that takes no more than this `work`.
    pub fn again(&self, entrants: &[Entrant], work: f64) -> Option<Recipe> {
        let mut voters = self.members[..self.fusion.as_ref().map_or(1, Fusion::members)].to_vec();
        let mut names = BTreeSet::new();
        voters.retain(|&index| names.insert(&entrants[index].candidate.name));
        let (costs, mut members): (Vec<f64>, Vec<_>) =
            voters.into_iter().map(|index| entrants[index].again()).unzip();
        let recipe = match self.fusion.as_ref().filter(|_| members.len() > 1) {
            Some(fusion) => Ensemble { members, rule: fusion.rule() }.into(),
            None => members.pop()?,
        };
        (costs.iter().sum::<f64>() <= work).then_some(recipe)
    }

    pub fn join(&self, fitted: &[Option<Fitted>]) -> Result<(Recipe, Checkpoint)> {
        let members: Vec<_> = self.members.iter().flat_map(|&index| &fitted[index]).collect();
        let Some(fusion) = &self.fusion else {
            return Ok((members[0].recipe().clone(), members[0].checkpoint().clone()));
        };
        let recipes = members.iter().map(|member| member.recipe().clone()).collect();
        Ok((Ensemble { members: recipes, rule: fusion.rule() }.into(), join(&members, fusion)?))
    }
}

/// The model to keep; and if that reads known labels, then the best that does not.
pub(super) fn choose(entrants: &[Entrant], referee: &Referee, task: &Task) -> Result<Vec<Choice>> {
    let preferred = |simple: Option<Team>, other: Option<Team>, worth: f64| match (simple, other) {
        (Some(simple), Some(other)) => {
            Some(if other.beats(&simple, worth, referee) { other } else { simple })
        }
        (simple, other) => simple.or(other),
    };
    let reads_labels =
        |team: &Team| team.members.iter().any(|&member| entrants[member].candidate.reads_labels());
    // The best team without known labels, and the best of all.
    let teams = |may_join: fn(&Candidate) -> bool| -> Result<_> {
        let among = |with_labels: bool| {
            Team::of(entrants, referee, |Entrant { candidate, .. }| {
                may_join(candidate) && (with_labels || !candidate.reads_labels())
            })
        };
        let has_labels = entrants.iter().any(|entrant| entrant.candidate.reads_labels());
        let (plain, all) = (among(false)?, if has_labels { among(true)? } else { None });
        Ok((plain.clone(), preferred(plain, all.filter(reads_labels), WORTH_OF_LABELS)))
    };
    let (mut plain, mut best) = teams(|_| true)?;
    if task.features_are_ids() {
        let portable = teams(|candidate| candidate.rows() != Inputs::Features)?;
        (plain, best) =
            (preferred(portable.0, plain, WORTH_OF_IDS), preferred(portable.1, best, WORTH_OF_IDS));
    }
    let Some(best) = best else {
        // With nothing to judge them by, the first network is the likeliest.
        let key = |&index: &usize| {
            let Entrant { candidate, .. } = &entrants[index];
            (entrants[index].epochs() > 0, !candidate.reads_labels(), candidate.pace == Pace::Legs)
        };
        return Ok(vec![Choice {
            members: Vec::from_iter((0..entrants.len()).rev().max_by_key(key)),
            fusion: None,
        }]);
    };
    let suits = |entrant: &Entrant| {
        entrant.loss().is_some_and(|loss| loss <= JUDGE_GAP.0 * best.loss() + JUDGE_GAP.1)
    };
    let judge = entrants.iter().position(|entrant| entrant.candidate.is_judge() && suits(entrant));
    let choice = |team: &Team| -> Result<_> {
        let members: Vec<_> = team.members.iter().copied().chain(judge).collect();
        let fusion = (members.len() > 1).then(|| team.fusion(entrants, referee)).transpose()?;
        Ok(Choice { members, fusion })
    };
    [&best].into_iter().chain(plain.as_ref().filter(|_| reads_labels(&best))).map(choice).collect()
}

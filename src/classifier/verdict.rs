//! From a model's scores to verdicts, a part of the nodes at a time.

use ndarray::{Array, Array2, ArrayView, Axis, RemoveAxis};
use nodewise_models::{Fitted, GraphScores, Input, Memory};
use nodewise_uncertainty::{Assessment, Trust};

use super::view::View;
use crate::Result;

/// The verdict on some nodes.
#[derive(Clone)]
pub(crate) struct Verdict {
    pub assessment: Assessment,
    /// The model's probabilities before calibration.
    pub own: Array2<f32>,
    /// Whether the fallback judged each node.
    pub by_fallback: Vec<bool>,
}

impl Verdict {
    fn new(assessment: Assessment, own: Array2<f32>) -> Self {
        Self { by_fallback: vec![false; own.nrows()], assessment, own }
    }

    /// Takes the rows of some `nodes` from another verdict.
    pub fn take(&mut self, other: &Self, nodes: impl Iterator<Item = usize>) {
        let (verdict, from) = (&mut self.assessment, &other.assessment);
        for node in nodes {
            self.own.row_mut(node).assign(&other.own.row(node));
            verdict.probabilities.row_mut(node).assign(&from.probabilities.row(node));
            verdict.predicted.row_mut(node).assign(&from.predicted.row(node));
            verdict.candidates.row_mut(node).assign(&from.candidates.row(node));
            (verdict.confidence[node], verdict.novelty[node]) = (from.confidence[node], from.novelty[node]);
            self.by_fallback[node] = other.by_fallback[node];
        }
    }

    /// The `main` verdict for the `informed` nodes, and the `fallback` for the others. Each is asked only if it is needed.
    pub fn merged(
        informed: &[bool],
        main: impl FnOnce() -> Result<Self>,
        fallback: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        if !informed.contains(&false) {
            return main();
        }
        let mut verdict = fallback()?;
        verdict.by_fallback.fill(true);
        if informed.contains(&true) {
            verdict.take(&main()?, (0..informed.len()).filter(|&node| informed[node]));
        }
        Ok(verdict)
    }
}

/// A model with its calibration, and if it reads known labels, the same for the nodes that have too few around them.
#[derive(Clone, Copy)]
pub(crate) struct Judges<'a> {
    pub main: (&'a Fitted, &'a Trust),
    pub fallback: Option<(&'a Fitted, &'a Trust)>,
}

impl Judges<'_> {
    /// The verdict on every node of `view`.
    pub fn assess(self, view: &View, memory: Memory) -> Result<Verdict> {
        self.by(view.summaries().map(|summaries| &summaries.informed[..]), |fitted, trust| {
            assess(trust, &fitted.score(&view.workspace(fitted.device(), memory))?, view.graph.nodes())
        })
    }

    /// The verdict on the seeds of `input`.
    pub fn assess_input(self, input: &Input) -> Result<Verdict> {
        self.by(input.summaries.as_ref().map(|summaries| &summaries.informed[..]), |fitted, trust| {
            let scores = fitted.predict(input)?;
            Ok(Verdict::new(trust.assess(scores.outputs())?, scores.probabilities))
        })
    }

    fn by(
        self,
        informed: Option<&[bool]>,
        judge: impl Fn(&Fitted, &Trust) -> Result<Verdict>,
    ) -> Result<Verdict> {
        let main = || judge(self.main.0, self.main.1);
        let Some((fitted, trust)) = self.fallback else { return main() };
        Verdict::merged(informed.unwrap_or(&[false]), main, || judge(fitted, trust))
    }

    /// How many hops away a verdict can be affected from, given the summaries.
    pub fn hops(self) -> Option<usize> {
        let hops = |(fitted, _): (&Fitted, _)| fitted.recipe().model.hops();
        Some(hops(self.main)?.max(self.fallback.map_or(Some(0), hops)?))
    }
}

/// One model's verdict on all the `nodes`.
pub(crate) fn assess(trust: &Trust, scored: &GraphScores, nodes: usize) -> Result<Verdict> {
    let mut whole: Option<(Assessment, Array2<f32>)> = None;
    for scores in scored.parts() {
        let scores = scores?;
        let part = trust.assess(scores.outputs())?;
        let Some((verdict, own)) = &mut whole else {
            whole = Some((part, scores.probabilities.clone()));
            continue;
        };
        append(own, scores.probabilities.view(), nodes);
        append(&mut verdict.probabilities, part.probabilities.view(), nodes);
        append(&mut verdict.predicted, part.predicted.view(), nodes);
        append(&mut verdict.confidence, part.confidence.view(), nodes);
        append(&mut verdict.candidates, part.candidates.view(), nodes);
        append(&mut verdict.novelty, part.novelty.view(), nodes);
    }
    let (assessment, own) = whole.expect("scores come in one part or more");
    Ok(Verdict::new(assessment, own))
}

/// It makes room for all the `nodes` at once, since growing by doubling would take up to twice that.
fn append<T: Clone, D: RemoveAxis>(all: &mut Array<T, D>, part: ArrayView<T, D>, nodes: usize) {
    all.reserve(Axis(0), nodes - all.len_of(Axis(0)))
        .and_then(|()| all.append(Axis(0), part))
        .expect("every part has the same columns");
}

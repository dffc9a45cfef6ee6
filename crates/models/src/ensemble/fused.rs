//! The model that fuses its members' probabilities.

use candle_core::Tensor;
use nodewise_fusion::Fusion;
use nodewise_kernels::{blend, concat_columns, first_rows};
use nodewise_layers::Pass;

use crate::predict::arrays::to_array;
use crate::{Input, Model, Output, Reader, Result, Sweep, Target};

/// The entry of a model's state that holds its fitted [`Fusion`].
pub(crate) const FUSION: &str = "fusion";

pub(super) struct Fused {
    /// One more than the fusion takes is a judge, which gives the novelty and nothing else.
    pub members: Vec<Box<dyn Model>>,
    pub fusion: Fusion,
    pub target: Target,
}

impl Model for Fused {
    fn forward(&self, input: &Input, pass: &mut Pass) -> Result<Output> {
        self.fuse(self.members.iter().map(|member| member.forward(input, pass)), input.seeds())
    }

    fn sweep(&self, sweep: &mut Sweep) -> Result<Reader<'_>> {
        let readers = self.members.iter().map(|member| member.sweep(sweep)).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move |nodes| self.fuse(readers.iter().map(|read| read(nodes)), nodes.len())))
    }

    fn dry_run(&self, input: &Input) -> Result<Output> {
        self.fuse(self.members.iter().map(|member| member.dry_run(input)), input.seeds())
    }
}

impl Fused {
    /// From the first `count` rows of each member's output.
    fn fuse(&self, mut outputs: impl Iterator<Item = Result<Output>>, count: usize) -> Result<Output> {
        let (mut scores, mut embeddings, mut novelties) = (Vec::new(), Vec::new(), Vec::new());
        let seeds = |rows: &Tensor| first_rows(rows, count);
        for output in outputs.by_ref().take(self.fusion.members()) {
            let output = output?;
            scores.push(to_array(&self.target.probabilities(&seeds(&output.logits)?)?)?);
            embeddings.push(seeds(&output.embeddings)?);
            novelties.extend(output.novelty.as_ref().map(seeds).transpose()?);
        }
        let embeddings = concat_columns(&embeddings.iter().collect::<Vec<_>>())?;
        let fused = self.fusion.fuse(&scores.iter().map(|member| member.view()).collect::<Vec<_>>())?;
        let judged = outputs.next().transpose()?.and_then(|judge| judge.novelty);
        let share = (self.members.len() as f32).recip();
        let mean_novelty = || blend(&novelties.iter().map(|novelty| (share, novelty)).collect::<Vec<_>>());
        Ok(Output {
            logits: self.target.logits(&fused, embeddings.device())?,
            embeddings,
            novelty: judged
                .as_ref()
                .map(seeds)
                .or_else(|| (novelties.len() == self.members.len()).then(mean_novelty))
                .transpose()?,
        })
    }
}

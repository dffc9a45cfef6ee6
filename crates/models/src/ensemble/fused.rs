//! The model that fuses its members' probabilities.

use candle_core::Tensor;
use candle_nn::VarBuilder;
use nodewise_fusion::Fusion;
use nodewise_kernels::{blend, concat_columns, first_rows};
use nodewise_layers::Pass;

use crate::model::stored::{read_stored, stored_in};
use crate::predict::arrays::{logits_of, probabilities, to_array};
use crate::{Architecture, Input, Model, Output, Reader, Result, Shape, Sweep};

/// The tensor of bytes that holds the fitted fusion, as JSON.
pub(crate) const FUSION: &str = "running_fusion";

/// The model of an ensemble that has been fitted.
pub(crate) fn build_fused<'a>(
    members: impl IntoIterator<Item = &'a dyn Architecture>,
    shape: Shape,
    vb: VarBuilder,
) -> Result<Box<dyn Model>> {
    let fusion = read_stored(&stored_in(&vb, FUSION, "an ensemble")?)?;
    let members = members
        .into_iter()
        .enumerate()
        .map(|(index, member)| member.build(shape, vb.pp(format!("member{index}"))));
    let members = members.collect::<Result<_>>()?;
    Ok(Box::new(Fused { members, fusion, multi_label: shape.multi_label }))
}

struct Fused {
    members: Vec<Box<dyn Model>>,
    fusion: Fusion,
    multi_label: bool,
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
    fn fuse(&self, outputs: impl Iterator<Item = Result<Output>>, count: usize) -> Result<Output> {
        let (mut scores, mut embeddings, mut novelties) = (Vec::new(), Vec::new(), Vec::new());
        let seeds = |rows: &Tensor| first_rows(rows, count);
        for output in outputs {
            let output = output?;
            scores.push(to_array(&probabilities(&seeds(&output.logits)?, self.multi_label)?)?);
            embeddings.push(seeds(&output.embeddings)?);
            novelties.extend(output.novelty.as_ref().map(seeds).transpose()?);
        }
        let embeddings = concat_columns(&embeddings.iter().collect::<Vec<_>>())?;
        let fused = self.fusion.fuse(&scores.iter().map(|member| member.view()).collect::<Vec<_>>())?;
        let share = (self.members.len() as f32).recip();
        let mean_novelty = || blend(&novelties.iter().map(|novelty| (share, novelty)).collect::<Vec<_>>());
        Ok(Output {
            logits: logits_of(&fused, self.multi_label, embeddings.device())?,
            embeddings,
            novelty: (novelties.len() == self.members.len()).then(mean_novelty).transpose()?,
        })
    }
}

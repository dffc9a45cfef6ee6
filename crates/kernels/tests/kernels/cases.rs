//! Each op on random operands, beside the same formula in candle's own ops.

use std::sync::Arc;

use candle_core::{D, Device, Result, Tensor};
use nodewise_graph::{Pattern, SparseMatrix};
use nodewise_kernels::*;

use crate::random::Random;

type Function = Box<dyn Fn(&[Tensor]) -> Result<Tensor> + Send + Sync>;

pub struct Case {
    pub name: String,
    pub inputs: Vec<Tensor>,
    pub op: Function,
    pub reference: Function,
}

#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub targets: usize,
    pub sources: usize,
    pub heads: usize,
    pub width: usize,
}

fn case(
    name: impl ToString,
    inputs: Vec<Tensor>,
    op: impl Fn(&[Tensor]) -> Result<Tensor> + Send + Sync + 'static,
    reference: impl Fn(&[Tensor]) -> Result<Tensor> + Send + Sync + 'static,
) -> Case {
    Case { name: name.to_string(), inputs, op: Box::new(op), reference: Box::new(reference) }
}

pub fn all(size: Size, seed: u64) -> Vec<Case> {
    let random = &mut Random::new(seed);
    [products, edges, activations, losses, rows, cells]
        .into_iter()
        .flat_map(|cases| cases(size, random))
        .collect()
}

fn dense(matrix: &SparseMatrix) -> Result<Tensor> {
    Tensor::from_vec(
        matrix.to_dense().into_raw_vec_and_offset().0,
        (matrix.rows(), matrix.columns()),
        &Device::Cpu,
    )
}

fn dropped(x: &Tensor, dropout: Dropout) -> Result<Tensor> {
    x * Tensor::from_iter((0..x.elem_count() as u32).map(|position| dropout.factor(position)), x.device())?
        .reshape(x.shape())?
}

fn products(Size { targets, sources, heads, width }: Size, random: &mut Random) -> Vec<Case> {
    let (matrix, dropout, wide) =
        (random.sparse(targets, sources), Dropout::new(0.4, 1).unwrap(), heads * width);
    let factors = (0..).map(|position| dropout.factor(position));
    let kept = matrix.values().iter().zip(factors).map(|(value, factor)| value * factor).collect();
    let (whole, kept) = (
        dense(&matrix).unwrap(),
        dense(&SparseMatrix::new(matrix.pattern().clone(), kept).unwrap()).unwrap(),
    );
    let features = matrix.clone();
    let affine = |x: &[Tensor]| x[0].matmul(&x[1])?.broadcast_add(&x[2]);
    let mut linear_inputs = |addend: &[usize]| {
        vec![random.tensor((targets, wide)), random.tensor((wide, width)), random.tensor(addend)]
    };
    vec![
        case("linear, bias", linear_inputs(&[width]), |x| linear(&x[0], &x[1], Some(&x[2])), affine),
        case(
            "linear, matrix",
            linear_inputs(&[targets, width]),
            |x| linear(&x[0], &x[1], Some(&x[2])),
            affine,
        ),
        case(
            "propagate",
            vec![random.tensor((sources, wide)), random.tensor((targets, wide))],
            move |x| propagate(&matrix, &x[0], Some(&x[1])),
            move |x| whole.matmul(&x[0])? + &x[1],
        ),
        case(
            "project_sparse",
            vec![random.tensor((sources, width)), random.tensor(width)],
            move |x| project_sparse(&features, dropout, &x[0], Some(&x[1])),
            move |x| kept.matmul(&x[0])?.broadcast_add(&x[1]),
        ),
    ]
}

/// Message passing by gathering and scattering, with a row per edge.
#[derive(Clone)]
struct Edges {
    pattern: Arc<Pattern>,
    targets: Tensor,
    sources: Tensor,
    heads: usize,
}

impl Edges {
    fn by_head(&self, x: &Tensor) -> Result<Tensor> {
        x.contiguous()?.reshape((x.dim(0)?, self.heads, ()))
    }

    fn total(&self, per_edge: &Tensor) -> Result<Tensor> {
        Tensor::zeros((self.pattern.rows(), per_edge.dim(1)?), per_edge.dtype(), &Device::Cpu)?.index_add(
            &self.targets,
            per_edge,
            0,
        )
    }

    fn sum(&self, targets: &Tensor, sources: &Tensor) -> Result<Tensor> {
        targets.index_select(&self.targets, 0)? + sources.index_select(&self.sources, 0)?
    }

    fn softmax(&self, scores: &Tensor) -> Result<Tensor> {
        scores.exp()? / self.total(&scores.exp()?)?.index_select(&self.targets, 0)?
    }

    fn aggregate(&self, weights: &Tensor, x: &Tensor) -> Result<Tensor> {
        self.total(
            &self
                .by_head(&x.index_select(&self.sources, 0)?)?
                .broadcast_mul(&weights.unsqueeze(2)?)?
                .flatten_from(1)?,
        )
    }

    fn max(&self, x: &Tensor) -> Result<Tensor> {
        let row = |row| match self.pattern.row(row) {
            [] => x.get(0)?.zeros_like(),
            sources => x.contiguous()?.index_select(&Tensor::new(sources, &Device::Cpu)?, 0)?.max(0),
        };
        Tensor::stack(&(0..self.pattern.rows()).map(row).collect::<Result<Vec<_>>>()?, 0)
    }
}

fn edges(Size { targets, sources, heads, width }: Size, random: &mut Random) -> Vec<Case> {
    let pattern = random.pattern(targets, sources);
    let (to, from): (Vec<u32>, Vec<u32>) = pattern.coordinates().unzip();
    let (count, wide, dropout) = (to.len(), heads * width, Dropout::new(0.3, 2).unwrap());
    let [to, from] = [to, from].map(|ends| Tensor::new(ends, &Device::Cpu).unwrap());
    let edges = Edges { pattern, targets: to, sources: from, heads };
    type OnEdges = Box<dyn Fn(&Edges, &[Tensor]) -> Result<Tensor> + Send + Sync>;
    let on_edges = |name, inputs, op: OnEdges, reference: OnEdges| {
        let (ours, theirs) = (edges.clone(), edges.clone());
        case(name, inputs, move |x| op(&ours, x), move |x| reference(&theirs, x))
    };
    let mut vectors = || (random.tensor((heads, width)) / (width as f64).sqrt()).unwrap();
    let (target, source) = (vectors(), vectors());
    vec![
        on_edges(
            "edge_sum",
            vec![random.tensor((targets, heads)), random.tensor((sources, heads))],
            Box::new(|on, x| edge_sum(&on.pattern, &x[0], &x[1])),
            Box::new(|on, x| on.sum(&x[0], &x[1])),
        ),
        on_edges(
            "edge_dot",
            vec![random.tensor((targets, wide)), random.tensor((sources, wide))],
            Box::new(|on, x| edge_dot(&on.pattern, &x[0], &x[1], on.heads)),
            Box::new(|on, x| {
                on.by_head(&(x[0].index_select(&on.targets, 0)? * x[1].index_select(&on.sources, 0)?)?)?
                    .sum(2)
            }),
        ),
        on_edges(
            "edge_softmax",
            vec![random.tensor((count, heads))],
            Box::new(|on, x| edge_softmax(&on.pattern, &x[0])),
            Box::new(|on, x| on.softmax(&x[0])),
        ),
        on_edges(
            "aggregate",
            vec![random.tensor((count, heads)), random.tensor((sources, wide)), random.tensor(wide)],
            Box::new(|on, x| aggregate(&on.pattern, &x[0], &x[1], Some(&x[2]))),
            Box::new(|on, x| on.aggregate(&x[0], &x[1])?.broadcast_add(&x[2])),
        ),
        on_edges(
            "max_aggregate",
            vec![random.spaced(sources, width)],
            Box::new(|on, x| max_aggregate(&on.pattern, &x[0])),
            Box::new(|on, x| on.max(&x[0])),
        ),
        on_edges(
            "attention",
            vec![random.tensor((sources, wide)), target, source, random.tensor(count), random.tensor(wide)],
            Box::new(move |on, x| {
                let scoring = Attention {
                    target: &x[1],
                    source: &x[2],
                    negative_slope: 0.2,
                    edge_bias: Some(&x[3]),
                    dropout,
                };
                attention(&on.pattern, &x[0], &scoring, Some(&x[4]))
            }),
            Box::new(move |on, x| {
                let scores = |vectors: &Tensor| on.by_head(&x[0])?.broadcast_mul(vectors)?.sum(2);
                let scores = candle_nn::ops::leaky_relu(&on.sum(&scores(&x[1])?, &scores(&x[2])?)?, 0.2)?;
                let weights = dropped(&on.softmax(&scores.broadcast_add(&x[3].unsqueeze(1)?)?)?, dropout)?;
                on.aggregate(&weights, &x[0])?.broadcast_add(&x[4])
            }),
        ),
    ]
}

fn activations(Size { sources: rows, width, .. }: Size, random: &mut Random) -> Vec<Case> {
    type Plain = fn(&Tensor) -> Result<Tensor>;
    let dropout = Dropout::new(0.5, 3).unwrap();
    let plain: [(Activation, Plain); 7] = [
        (Activation::Identity, |x| Ok(x.clone())),
        (Activation::Relu, Tensor::relu),
        (Activation::LeakyRelu(0.1), |x| candle_nn::ops::leaky_relu(x, 0.1)),
        (Activation::Elu, |x| x.elu(1.0)),
        (Activation::Sigmoid, candle_nn::ops::sigmoid),
        (Activation::Tanh, Tensor::tanh),
        (Activation::HardTanh, |x| x.clamp(-1f32, 1f32)),
    ];
    let mut cases = Vec::from(plain.map(|(activation, reference)| {
        let op = move |x: &[Tensor]| activate(&x[0], Norm::None, activation, dropout);
        case(format!("{activation:?}"), vec![(random.spaced(rows, width) * 1.7).unwrap()], op, move |x| {
            dropped(&reference(&x[0])?, dropout)
        })
    }));

    // Rows of fewer columns have almost no variance, and a gradient that rounding swamps.
    let width = width.max(5);
    let running = [random.tensor(width), random.tensor(width).exp().unwrap()];
    for name in ["layer norm", "batch norm", "batch norm, evaluating"] {
        let (ours, theirs) = (running.clone(), running.clone());
        let op = move |x: &[Tensor]| {
            let own = |which: usize| ours[which].copy()?.to_device(x[0].device());
            let (scale, shift, running) =
                (&x[1], &x[2], RunningStatistics { mean: &own(0)?, variance: &own(1)? });
            let batch = Norm::Batch { scale, shift, running, training: name == "batch norm" };
            activate(
                &x[0],
                if name == "layer norm" { Norm::Layer { scale, shift } } else { batch },
                Activation::Elu,
                dropout,
            )
        };
        let reference = move |x: &[Tensor]| {
            let moments = |axis| -> Result<_> {
                let mean = x[0].mean_keepdim(axis)?;
                Ok([mean.clone(), x[0].broadcast_sub(&mean)?.sqr()?.mean_keepdim(axis)?])
            };
            let [mean, variance] = match name {
                "layer norm" => moments(1)?,
                "batch norm" => moments(0)?,
                _ => theirs.clone(),
            };
            let standard = x[0].broadcast_sub(&mean)?.broadcast_div(&(variance + 1e-5)?.sqrt()?)?;
            dropped(&standard.broadcast_mul(&x[1])?.broadcast_add(&x[2])?.elu(1.0)?, dropout)
        };
        cases.push(case(
            name,
            vec![random.tensor((rows, width)), random.tensor(width), random.tensor(width)],
            op,
            reference,
        ));
    }
    cases
}

fn losses(Size { targets: listed, sources: rows, width, .. }: Size, random: &mut Random) -> Vec<Case> {
    let (picked, classes, offsets) =
        (random.below(listed, rows), random.below(listed, width), random.values(width));
    let weights: Vec<f32> = random.values(width).into_iter().map(f32::exp).collect();
    let members = random.tensor((listed, width)).abs().unwrap();
    let [picked_rows, own_classes] =
        [&picked, &classes].map(|list| Tensor::new(list.as_slice(), &Device::Cpu).unwrap());
    let [per_class, shifts] =
        [&weights, &offsets].map(|list| Tensor::new(list.as_slice(), &Device::Cpu).unwrap());
    let binary = (picked.clone(), members.clone(), weights.clone(), picked_rows.clone(), per_class.clone());
    let mut logits = || vec![(random.tensor((rows, width)) * 4.0).unwrap()];
    vec![
        case("softmax", logits(), |x| softmax(&x[0]), |x| candle_nn::ops::softmax(&x[0], D::Minus1)),
        case(
            "cross_entropy",
            logits(),
            move |x| {
                cross_entropy(
                    &x[0],
                    &ClassTargets {
                        rows: &picked,
                        classes: &classes,
                        class_weights: Some(&weights),
                        logit_offsets: Some(&offsets),
                    },
                )
            },
            move |x| {
                let logs = candle_nn::ops::log_softmax(
                    &x[0].index_select(&picked_rows, 0)?.broadcast_add(&shifts)?,
                    1,
                )?;
                let shares = per_class.index_select(&own_classes, 0)?;
                (logs.gather(&own_classes.unsqueeze(1)?, 1)?.squeeze(1)? * &shares)?.sum_all()?.neg()?
                    / shares.sum_all()?
            },
        ),
        case(
            "binary_cross_entropy",
            logits(),
            move |x| {
                binary_cross_entropy(&x[0], &binary.0, &binary.1.to_device(x[0].device())?, Some(&binary.2))
            },
            move |x| {
                let (logits, softplus) =
                    (x[0].index_select(&binary.3, 0)?, |x: &Tensor| (x.exp()? + 1.0)?.log());
                let positive = (softplus(&logits.neg()?)? * &members)?.broadcast_mul(&binary.4)?;
                (positive + softplus(&logits)? * (1.0 - &members)?)?.mean_all()
            },
        ),
    ]
}

fn rows(Size { targets, sources, heads, width }: Size, random: &mut Random) -> Vec<Case> {
    let listed = random.below(targets, sources);
    let picked = Tensor::new(listed.as_slice(), &Device::Cpu).unwrap();
    let mut matrices =
        |widths: &[usize]| widths.iter().map(|&width| random.tensor((sources, width))).collect();
    vec![
        case(
            "blend",
            matrices(&[width; 2]),
            |x| blend(&[(1.0, &x[0]), (-0.5, &x[1]), (2.0, &x[0]), (0.25, &x[1])]),
            |x| (&x[0] * 3.0)? - &x[1] * 0.25,
        ),
        case(
            "first_rows",
            matrices(&[width]),
            move |x| first_rows(&x[0], targets),
            move |x| x[0].narrow(0, 0, targets),
        ),
        case(
            "select_rows",
            matrices(&[width]),
            move |x| select_rows(&x[0], &listed),
            move |x| x[0].index_select(&picked, 0),
        ),
        case(
            "concat_columns",
            matrices(&[width, 1, heads, 2, 3, width]),
            |x| concat_columns(&x.iter().collect::<Vec<_>>()),
            |x| Tensor::cat(x, 1),
        ),
    ]
}

fn cells(Size { sources: rows, width, .. }: Size, random: &mut Random) -> Vec<Case> {
    let reference = move |x: &[Tensor]| {
        let gate = |index: usize| x[0].narrow(1, index * width, width);
        let share = |index| candle_nn::ops::sigmoid(&gate(index)?);
        let mut cell = (share(0)? * gate(3)?.tanh()?)?;
        if let Some(before) = x.get(1) {
            cell = (cell + share(1)? * before.narrow(0, rows, rows)?)?;
        }
        Tensor::cat(&[(share(2)? * cell.tanh()?)?, cell], 0)
    };
    let inputs = vec![random.tensor((rows, 4 * width)), random.tensor((2 * rows, width))];
    let op = |x: &[Tensor]| lstm_cell(&x[0], x.get(1));
    vec![
        case("lstm_cell, first", inputs[..1].into(), op, reference),
        case("lstm_cell", inputs, op, reference),
    ]
}

//! Each layer against PyTorch Geometric. `scripts/layer_fixtures.py` writes the fixture.

mod pyg;

use std::collections::{BTreeMap, HashMap};

use approx::assert_abs_diff_eq;
use candle_core::{DType, Device, Result, Tensor, Var};
use candle_nn::VarBuilder;
use ndarray::Array2;
use nodewise_graph::{Direction, Features, Graph, Neighbourhood, SparseMatrix};
use nodewise_kernels::Activation;
use nodewise_layers::*;
use serde::Deserialize;

#[derive(Deserialize)]
struct Fixture {
    edges: Vec<(u32, u32)>,
    weights: Vec<f32>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    layer: String,
    directed: bool,
    weighted: bool,
    x: Listed,
    output: Listed,
    upstream: Listed,
    x_gradient: Listed,
    parameters: BTreeMap<String, Listed>,
    gradients: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Listed {
    fn variable(&self) -> Tensor {
        Var::from_slice(&self.values, self.shape.as_slice(), &Device::Cpu).unwrap().into_inner()
    }

    fn assert_matches(&self, found: &Tensor) {
        assert_eq!(found.dims(), self.shape);
        assert_abs_diff_eq!(
            found.flatten_all().unwrap().to_vec1::<f32>().unwrap()[..],
            self.values[..],
            epsilon = 1e-4
        );
    }
}

fn cases() -> impl Iterator<Item = (Case, Graph)> {
    let Fixture { edges, weights, cases } = serde_json::from_str(include_str!("pyg.json")).unwrap();
    assert_eq!(cases.len(), 18);
    cases.into_iter().map(move |case| {
        let direction = if case.directed { Direction::Directed } else { Direction::Undirected };
        let graph =
            Graph::new(case.x.shape[0], &edges, case.weighted.then_some(&weights), direction).unwrap();
        (case, graph)
    })
}

impl Case {
    fn features(&self) -> Array2<f32> {
        Array2::from_shape_vec((self.x.shape[0], self.x.shape[1]), self.x.values.clone()).unwrap()
    }

    /// The layer's output, and its parameters.
    fn forward(&self, x: &NodeRows, block: &Block) -> Result<(Tensor, HashMap<String, Tensor>)> {
        let mut parameters: HashMap<_, _> =
            self.parameters.iter().map(|(name, listed)| (name.clone(), listed.variable())).collect();
        for name in ["running_mean", "running_variance"] {
            parameters.insert(name.into(), Tensor::ones(4, DType::F32, &Device::Cpu)?);
        }
        let (vb, pass) = (
            VarBuilder::from_tensors(parameters.clone(), DType::F32, &Device::Cpu),
            &mut Pass::training(0, 1),
        );
        let gat = |average| GatSettings { heads: 2, width: 3, average, dropout: 0.0 };
        let output =
            match self.layer.as_str() {
                "gcn" => GcnConv::new(4, 3, vb)?.forward(x, block, pass),
                "sage" => SageConv::new(4, 3, vb)?.forward(x, block, pass),
                "gat" => GatConv::new(4, gat(false), vb)?.forward(x, block, pass),
                "gat-mean" => GatConv::new(4, gat(true), vb)?.forward(x, block, pass),
                "batch-norm" => NormLayer::new(4, NormKind::Batch, Activation::Relu, 0.0, vb)?
                    .forward(&x.to_tensor()?, pass),
                "layer-norm" => NormLayer::new(4, NormKind::Layer, Activation::Relu, 0.0, vb)?
                    .forward(&x.to_tensor()?, pass),
                other => panic!("the fixture has an unknown layer, {other}"),
            };
        Ok((output?, parameters))
    }
}

#[test]
fn outputs_and_gradients_match_for_tensors_and_for_dense_and_sparse_features() -> Result<()> {
    for (case, graph) in cases() {
        let (x, block) = (case.x.variable(), PreparedGraph::new(graph).whole());
        let sparse = Features::sparse(SparseMatrix::from_dense(case.features().view()).unwrap()).unwrap();
        let [dense, sparse] = [Features::dense(case.features()).unwrap(), sparse]
            .map(|features| NodeRows::from_features(&features, &Device::Cpu).unwrap());
        // Dense features go twice, since the second time finds their product with the graph kept.
        for (index, rows) in [&NodeRows::from(&x), &dense, &dense, &sparse].into_iter().enumerate() {
            let (output, parameters) = case.forward(rows, &block)?;
            case.output.assert_matches(&output);
            let gradients = (output * case.upstream.variable())?.backward()?;
            case.gradients.iter().for_each(|(name, expected)| {
                expected.assert_matches(gradients.get(&parameters[name]).unwrap())
            });
            if index == 0 {
                case.x_gradient.assert_matches(gradients.get(&x).unwrap());
            }
        }
    }
    Ok(())
}

#[test]
fn a_neighbourhood_gives_its_seeds_their_rows_of_the_whole_output() -> Result<()> {
    for (case, graph) in cases().filter(|(case, _)| !case.layer.ends_with("norm")) {
        let (seeds, width) = ([4, 7, 1], case.output.shape[1]);
        let around = Neighbourhood::around(&graph, &seeds, 1).unwrap();
        let x = NodeRows::from_features(
            &Features::dense(case.features()).unwrap().select(around.nodes()).unwrap(),
            &Device::Cpu,
        )?;
        let values = seeds
            .iter()
            .flat_map(|&seed| &case.output.values[seed as usize * width..][..width])
            .copied()
            .collect();
        Listed { shape: vec![3, width], values }
            .assert_matches(&case.forward(&x, &PreparedGraph::around(around).block(0))?.0);
    }
    Ok(())
}

#[test]
fn other_features_on_the_same_graph_get_their_own_product() -> Result<()> {
    let (case, graph) = cases().next().unwrap();
    let block = PreparedGraph::new(graph).whole();
    let rows = |factor: f32| {
        NodeRows::from_features(&Features::dense(case.features() * factor).unwrap(), &Device::Cpu)
    };
    case.forward(&rows(2.0)?, &block)?;
    case.output.assert_matches(&case.forward(&rows(1.0)?, &block)?.0);
    Ok(())
}

#[test]
fn a_parameter_starts_from_its_seed_and_name_alone() -> Result<()> {
    let first_weights = |seed, names: &[&str]| -> Result<Vec<Vec<f32>>> {
        let builder = Parameters::new(seed).builder(&Device::Cpu);
        names
            .iter()
            .map(|name| Linear::new(40, 60, builder.pp(name))?.weight().flatten_all()?.to_vec1())
            .collect()
    };
    let (both, alone) = (first_weights(1, &["a", "b"])?, first_weights(1, &["b"])?);
    assert!(both[1] == alone[0] && both[0] != both[1] && alone != first_weights(2, &["b"])?);
    assert_abs_diff_eq!(
        alone[0].iter().fold(0.0, |most: f32, weight| most.max(weight.abs())),
        0.06f32.sqrt(),
        epsilon = 1e-3
    );
    Ok(())
}

//! Against `scripts/uncertainty_fixtures.py`.

use approx::assert_abs_diff_eq;
use candle_core::{Device, Tensor, Var};
use ndarray::Array2;
use nodewise_graph::{Labels, SparseMatrix};
use nodewise_kernels::{ClassTargets, cross_entropy, linear, propagate};
use nodewise_uncertainty::scores::mutual_information;
use nodewise_uncertainty::{GcnPass, RbfHead, contrastive_loss, evidential_loss, prior_network_loss};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn fixture(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("pytorch.json")).unwrap()[name].take()
}

fn read<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn array(value: &Value) -> Array2<f32> {
    let rows: Vec<Vec<f32>> = read(value);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn variable(value: &Value) -> Var {
    Var::new(read::<Vec<Vec<f32>>>(value), &Device::Cpu).unwrap()
}

fn assert_matches(loss: Tensor, inputs: &[&Var], expected: &Value) {
    assert_abs_diff_eq!(loss.to_scalar::<f32>().unwrap(), read(&expected["value"]), epsilon = 1e-4);
    let gradients = loss.backward().unwrap();
    for (at, input) in inputs.iter().enumerate() {
        let (found, expected) = (gradients.get(input).unwrap(), array(&expected["gradients"][at]));
        assert!(expected.iter().any(|value| value.abs() > 0.01));
        for (found, &expected) in found.to_vec2::<f32>().unwrap().concat().into_iter().zip(&expected) {
            assert_abs_diff_eq!(found, expected, epsilon = 1e-4);
        }
    }
}

#[test]
fn the_three_losses_match_and_the_penalty_matches_double_backward() -> Result<(), Box<dyn std::error::Error>>
{
    let case = fixture("network");
    let adjacency = &SparseMatrix::from_dense(array(&case["adjacency"]).view())?;
    let (x, slopes) =
        (variable(&case["x"]).as_detached_tensor(), &variable(&case["slopes"]).as_detached_tensor());
    let (first_weight, second_weight) = (&variable(&case["weights"][0]), &variable(&case["weights"][1]));
    let convolve = |x: &Tensor, weight: &Var| propagate(adjacency, &linear(x, weight, None)?, None);
    let embeddings = &convolve(&(convolve(&x, first_weight)? * slopes)?, second_weight)?;
    let (rows, classes): (&Vec<u32>, &Vec<u32>) = (&read(&case["rows"]), &read(&case["classes"]));
    let labels = Labels::single(3, read(&case["classes"]))?;
    let head = RbfHead::from_labelled(embeddings, rows, &labels, read(&case["length_scale"]))?;

    let pass = GcnPass { adjacency: [adjacency; 2], first_weight, slopes, second_weight, embeddings };
    let targets = ClassTargets { rows, classes, class_weights: None, logit_offsets: None };
    for (name, loss) in [
        ("penalty", head.gradient_penalty(pass)?),
        ("cross_entropy", cross_entropy(&head.logits(embeddings)?, &targets)?),
        ("contrastive", contrastive_loss(embeddings, &read::<Vec<_>>(&case["pairs"]), 0.5)?),
    ] {
        assert_matches(loss, &[first_weight, second_weight], &case[name]);
    }
    Ok(())
}

#[test]
fn the_dirichlet_losses_and_mutual_information_match() {
    let case = fixture("dirichlet");
    let (alphas, classes): (_, Vec<u32>) = (variable(&case["alphas"]), read(&case["classes"]));
    assert_matches(evidential_loss(&alphas, &classes, 0.3).unwrap(), &[&alphas], &case["evidential"]);
    assert_matches(prior_network_loss(&alphas, &classes, 3.0).unwrap(), &[&alphas], &case["prior_network"]);
    let sampled: Vec<f32> = read(&case["mutual_information"]);
    for (&found, sampled) in mutual_information(array(&case["alphas"]).view()).iter().zip(sampled) {
        assert_abs_diff_eq!(found, sampled, epsilon = 3e-3);
    }
}

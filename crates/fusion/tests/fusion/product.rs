//! The weighted product.

use ndarray::array;
use nodewise_fusion::{Fusion, Measure, Rule};

use crate::synthetic::Sample;

#[test]
fn it_is_the_weighted_geometric_mean() {
    let members = [array![[0.8, 0.2]], array![[0.1, 0.9]]];
    let [first, second] = [0.8f32.powf(0.75) * 0.1f32.powf(0.25), 0.2f32.powf(0.75) * 0.9f32.powf(0.25)];
    for multi_label in [false, true] {
        let fusion =
            Fusion::new(Rule::Product, vec![Measure::additive(&[3.0, 1.0]).unwrap(); 2], multi_label)
                .unwrap();
        let fused = fusion.fuse(&[members[0].view(), members[1].view()]).unwrap();
        assert!((fused[(0, 0)] - first / (first + second)).abs() < 1e-6);
    }
}

#[test]
fn its_weights_undo_overconfidence_and_pass_over_noise() {
    for multi_label in [false, true] {
        let sample = Sample::new(&[(2.0, 1.0), (2.0, 2.0), (0.1, 20.0)], (6000, 4), multi_label, 0);
        let weights = Rule::Product.fit(&sample.views(), sample.truth()).unwrap().importance();
        let [calibrated, overconfident, noise] = [0, 1, 2].map(|member| weights[(0, member)]);
        assert!((calibrated / overconfident - 2.0).abs() < 0.5 && noise < 0.03, "{weights}");
    }
}

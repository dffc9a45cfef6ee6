//! Edge statistics and summaries, against their plain definitions.

use approx::assert_abs_diff_eq;
use ndarray::{Array2, Axis};
use nodewise_graph::random::generator;
use nodewise_graph::summaries::{Known, Limits, Links, Reduce, Relation, Summariser, along};
use nodewise_graph::{Direction, EdgeColumn, EdgeRows, Features, Graph, Labels, Measure, SparseMatrix};
use rand::Rng;

fn pairs(nodes: u32, count: usize, seed: u64) -> Vec<(u32, u32)> {
    let mut random = generator(seed, "pairs", 0);
    (0..count).map(|_| (random.random_range(0..nodes), random.random_range(0..nodes))).collect()
}

fn numbers(shape: (usize, usize), seed: u64) -> Array2<f32> {
    let mut random = generator(seed, "numbers", 0);
    Array2::from_shape_simple_fn(shape, || random.random_range(-5.0..5.0))
}

#[test]
fn edge_statistics_count_every_repeat_on_its_own_side() {
    for seed in 0..20 {
        let (ends, amounts) = (pairs(12, 40, seed), numbers((40, 1), seed).into_raw_vec_and_offset().0);
        let column = vec![EdgeColumn { name: "amount".into(), measure: Measure::Amount }];
        // The last rows are added ones, which must count like the others.
        let rows =
            EdgeRows::new(12, ends[..35].into(), Direction::Directed, column, amounts[..35].into()).unwrap();
        let added = Vec::from_iter((35..40).map(|row| (ends[row], vec![amounts[row]])));
        for (node, found) in (0..12).zip(rows.statistics(&Vec::from_iter(0..12), &added).rows()) {
            for side in 0..2 {
                let own = Vec::from_iter((0..40).filter(|&row| [ends[row].1, ends[row].0][side] == node));
                let partners = std::collections::BTreeSet::from_iter(own.iter().map(|&row| ends[row]));
                assert_eq!([found[3 * side], found[3 * side + 1]], [partners.len() as f32, own.len() as f32]);
                let values = ndarray::Array1::from_iter(own.iter().map(|&row| amounts[row]));
                let first = rows.statistics_of(0).start + 6 * side;
                let Some(mean) = values.mean() else {
                    assert!(found[first].is_nan() && found[first + 5] == 0.0);
                    continue;
                };
                let [least, most] =
                    [f32::min, f32::max].map(|pick| values.iter().copied().reduce(pick).unwrap());
                for (at, expected) in
                    (first..).zip([mean, least, most, values.std(0.0), most - least, values.sum()])
                {
                    assert_abs_diff_eq!(found[at], expected, epsilon = 1e-4);
                }
            }
        }
    }
}

#[test]
fn a_path_through_three_types_follows_its_dense_formula() {
    for seed in 0..20 {
        let [first, second] =
            [(6, 9), (9, 4)].map(|shape| numbers(shape, seed).mapv(|value| (value - 1.0).max(0.0)));
        let [near, far] = [&first, &second]
            .map(|weights| Relation::new(&SparseMatrix::from_dense(weights.view()).unwrap()));
        let values = numbers((4, 3), seed + 100);
        let walk =
            |weights: &Array2<f32>| weights / &(weights.sum_axis(Axis(1)) + 1e-20).insert_axis(Axis(1));
        let highest = |weights: &Array2<f32>, values: &Array2<f32>| {
            Array2::from_shape_fn((weights.nrows(), 3), |(row, column)| {
                let linked = (0..weights.ncols()).filter(|&far| weights[(row, far)] > 0.0);
                linked.map(|far| values[(far, column)]).reduce(f32::max).unwrap_or(0.0)
            })
        };
        for (reduce, expected) in [
            (Reduce::Mean, walk(&first).dot(&walk(&second).dot(&values))),
            (Reduce::Max, highest(&first, &highest(&second, &values))),
            (Reduce::Min, -highest(&first, &highest(&second, &-&values))),
        ] {
            let found = along(&[&near, &far], values.view(), reduce).unwrap();
            found.iter().zip(&expected).for_each(|(a, b)| assert_abs_diff_eq!(a, b, epsilon = 1e-4));
        }
        assert!(along(&[&far, &near], values.view(), Reduce::Mean).is_err());
    }
}

#[test]
fn no_label_comes_back_to_its_own_node() {
    for (seed, direction) in (0..10).zip([Direction::Directed, Direction::Undirected].into_iter().cycle()) {
        let graph = Graph::from_edges(40, &pairs(40, 120, seed), direction).unwrap();
        let relations = Links::new(&graph, None, direction).unwrap().relations();
        let (features, nodes, keys) =
            (Features::dense(numbers((40, 2), seed)).unwrap(), Vec::from_iter(0..30), Vec::from_iter(0..40));
        let labels = |changed: u32, by: u32| {
            let class = |&node: &u32| Some((node + by * u32::from(node == changed)) % 3);
            Labels::single(3, nodes.iter().map(class).collect()).unwrap()
        };
        let known = |labels: &Labels| Known::new(&nodes, labels, &keys).unwrap();
        let (usual, limits) = (
            labels(0, 0),
            Limits { hops: 8, columns: 200, skipped: 0..0, degrees: true, labels: true, pooled: true },
        );
        let (summariser, before) =
            Summariser::fit(&relations, &features, (&nodes, &usual), &known(&usual), &limits).unwrap();
        assert_eq!(summariser.apply(&relations, &features, Some(&known(&usual))).unwrap(), before);
        for (node, by) in (0..30).flat_map(|node| [(node, 1), (node, 2)]) {
            let after = summariser.apply(&relations, &features, Some(&known(&labels(node, by)))).unwrap();
            assert_eq!(after.select(&[node]).unwrap(), before.select(&[node]).unwrap());
            assert!(after != before || relations[0].degrees()[node as usize] < 2.0);
        }
    }
}

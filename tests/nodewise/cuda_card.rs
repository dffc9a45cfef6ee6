//! Whole models on a GPU, beside the CPU.

use std::sync::Mutex;
use std::thread;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use nodewise::candle_core::{DType, Device, Tensor};
use nodewise::datasets::{Planted, cora};
use nodewise::graph::{Dataset, Direction, Features, Graph, Labels, SparseMatrix};
use nodewise::kernels::{cuda_device, linear};
use nodewise::models::imbalance::Imbalance;
use nodewise::models::{Epoch, Error, Memory, Recipe, names};
use nodewise::{Arrival, Classifier, Predictions};

use crate::large_graphs::recipe;

fn planted(nodes: usize) -> Dataset {
    let planted = Planted { nodes, features: 12, signal: 3.0, heavy_tailed: true, ..Planted::default() };
    Planted { class_shares: vec![0.6, 0.25, 0.15], ..planted }.generate(0).unwrap()
}

#[track_caller]
fn assert_alike(found: &Predictions, expected: &Predictions, context: &str) {
    assert_eq!(found.probabilities().dim(), expected.probabilities().dim(), "{context}");
    for (found, expected) in found.probabilities().iter().zip(expected.probabilities()) {
        assert!((found - expected).abs() < 2e-3, "{context}: {found} against {expected}");
    }
}

/// The losses follow the CPU's, dropout and all; the bits repeat; and the saved model predicts alike on both.
fn assert_trains_as_on_the_cpu(line: &str, data: &Dataset, device: &Device) {
    let caller = thread::current().id();
    // Trees grow on the CPU, so only the other models have a stream to stay with.
    let stays = |epoch: &Epoch| {
        assert!(epoch.stage.model == "trees" || thread::current().id() == caller, "{line} left the thread")
    };
    let epochs = if line == "label-propagation" { "" } else { "epochs=3" };
    let builder = Classifier::builder().model(recipe(&format!("{line} {epochs}")));
    let fit = || {
        builder
            .clone()
            .device(device)
            .progress(&stays)
            .fit(data)
            .unwrap_or_else(|cause| panic!("{line}: {cause}"))
    };
    let (on_gpu, on_cpu) = (fit(), builder.clone().fit(data).unwrap());
    for (name, tensor) in on_gpu.fitted().weights() {
        let is_of_trees = ["nodes", "trees", "biases"].iter().any(|part| name.ends_with(part));
        assert!(tensor.device().is_cuda() || is_of_trees, "{line}: {name} is on the CPU");
    }

    let [found, expected] = [&on_gpu, &on_cpu].map(|fitted| &fitted.fitted().history().epochs);
    assert_eq!(found.len(), expected.len(), "{line}");
    for (found, expected) in found.iter().zip(expected) {
        let (found, expected) = (found.train_loss, expected.train_loss);
        assert!((found - expected).abs() <= 0.01 * expected.abs(), "{line}: {found} against {expected}");
    }

    let predictions = on_gpu.predict(data).unwrap();
    assert!(predictions.probabilities() == fit().predict(data).unwrap().probabilities(), "{line}");
    let file = tempfile::NamedTempFile::new().unwrap();
    on_gpu.save(file.path()).unwrap();
    let loaded = Classifier::load(file.path()).unwrap();
    assert_alike(&loaded.predict(data).unwrap(), &predictions, line);
    assert!(
        loaded.on(device).unwrap().predict(data).unwrap().probabilities() == predictions.probabilities(),
        "{line}"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn every_model_and_remedy_trains_as_on_the_cpu() {
    let variants = [
        "auto effort=0.001",
        "label-propagation",
        "res-gcn",
        "res-sage",
        "gcn edge_dropout=0.3 norm=pair",
        "gcn norm=node layers=3 residual=identity",
        "gat output_heads=2",
        "sage aggregator=pool",
        "sage aggregator=lstm",
        "sage batch_size=20",
        "grand batch_size=20",
        "jknet jump=max",
        "deeper-gcn aggregation=power-mean",
    ];
    // candle's usual device, which has a stream for each thread.
    let (data, device) = (planted(120), Device::new_cuda(0).unwrap());
    let built_in = names().iter().filter(|&&name| name != "auto");
    for line in built_in.chain(&Imbalance::NAMES).chain(&variants) {
        assert_trains_as_on_the_cpu(line, &data, &device);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn sparse_features_weighted_edges_and_several_labels_train_as_on_the_cpu() {
    let part = planted(100);
    let (edges, weights): (Vec<_>, Vec<_>) =
        part.graph().edges().map(|(source, target, _)| ((source, target), 1.0 + (source % 3) as f32)).unzip();
    let graph = Graph::new(100, &edges, Some(&weights), Direction::Directed).unwrap();
    let dense = part
        .features()
        .select(&Vec::from_iter((0..300).map(|node| node % 100)))
        .unwrap()
        .to_dense()
        .into_owned();
    let sparse = SparseMatrix::from_dense(dense.mapv(|value| (value - 1.0).max(0.0)).view()).unwrap();
    let labels = Labels::multi(dense.mapv(|value| value > 0.0), vec![true; 300]).unwrap();
    let graph = Graph::batch(&[graph.clone(), graph.clone(), graph]).unwrap();
    let data = Dataset::new(graph, Features::sparse(sparse).unwrap(), labels).unwrap();
    let data = data.with_graph_ids((0..300).map(|node| node / 100).collect()).unwrap();
    for line in ["gcn", "gat", "sage", "gcn-mm", "fusion"] {
        assert_trains_as_on_the_cpu(line, &data, &cuda_device(0).unwrap());
    }
}

/// CUDA refuses a launch with nothing to do.
#[test]
#[ignore = "needs a GPU"]
fn no_edges_and_no_rare_class_leave_empty_tensors_that_do_no_harm() {
    let graph = Graph::from_edges(90, &[], Direction::Undirected).unwrap();
    let labels = Labels::single(3, (0..90).map(|node| Some(node % 3)).collect()).unwrap();
    let data = Dataset::new(graph, planted(90).features().clone(), labels).unwrap();
    let smote = ["graph-smote soft_edges=false", "graph-smote soft_edges=true", "embed-smote", "drgcn"];
    for line in smote.into_iter().chain(["gat", "sage aggregator=pool", "san", "trusted"]) {
        assert_trains_as_on_the_cpu(line, &data, &cuda_device(0).unwrap());
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gcn_and_gat_reach_their_cpu_accuracy_on_cora() {
    let (data, device) = (cora().unwrap(), cuda_device(0).unwrap());
    for name in ["gcn", "gat"] {
        let builder = Classifier::builder().model(recipe(&format!("{name} epochs=200")));
        let [on_cpu, on_gpu] = [&Device::Cpu, &device].map(|device| {
            builder.clone().device(device).fit(&data).unwrap().evaluation().test.clone().unwrap()
        });
        assert!(on_gpu.accuracy > 0.78, "{name} scored {}", on_gpu.accuracy);
        assert_abs_diff_eq!(on_gpu.accuracy, on_cpu.accuracy, epsilon = 0.01);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn scorers_and_sweeps_predict_as_on_the_cpu() {
    let data = planted(3000);
    let on_cpu = Classifier::builder().model(recipe("gcn width=64 epochs=5")).fit(&data).unwrap();
    let on_gpu = on_cpu.on(&cuda_device(0).unwrap()).unwrap();
    let swept = on_gpu.predict_within(&data, Memory::of(3_000_000)).unwrap();
    assert_alike(&swept, &on_cpu.predict(&data).unwrap(), "layer by layer");

    let [found, expected] = [on_gpu, on_cpu].map(|classifier| classifier.scorer(&data).unwrap());
    let lone = Arrival::new("new").values([0.5; 12]);
    for arrival in [lone.clone(), lone.edge("new", "14")] {
        let score = |scorer: &nodewise::Scorer| scorer.predict_arrival(&arrival).unwrap().confidence(0);
        assert_relative_eq!(score(&found), score(&expected), max_relative = 1e-3);
    }
    thread::scope(|scope| {
        for ids in [["14", "7"], ["0", "2999"]] {
            let (found, expected) = (&found, &expected);
            scope.spawn(move || {
                assert_alike(&found.predict(&ids).unwrap(), &expected.predict(&ids).unwrap(), "scorer")
            });
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn each_failure_says_what_to_do() {
    let device = cuda_device(0).unwrap();
    assert!(cuda_device(999).unwrap_err().to_string().contains("there is no CUDA device 999"));

    let tall = Tensor::zeros((1 << 20, 1), DType::F32, &device).unwrap();
    let terabytes = linear(&tall, &tall.t().unwrap(), None).unwrap_err();
    assert!(Error::from(terabytes).to_string().contains("the GPU is out of memory"));

    let on_cpu = Tensor::zeros((1, 1), DType::F32, &Device::Cpu).unwrap();
    for [x, weight] in [[&tall, &on_cpu], [&on_cpu, &tall.narrow(0, 0, 1).unwrap()]] {
        assert!(linear(x, weight, None).unwrap_err().to_string().contains("all on one CUDA device"));
    }

    let epochs = Mutex::new(0);
    let count = |_: &Epoch| *epochs.lock().unwrap() += 1;
    let builder = Classifier::builder().model(Recipe::named("gcn").unwrap()).device(&device).progress(&count);
    let refusal = builder.memory(Memory::of(1000)).fit(&planted(120)).unwrap_err();
    assert!(refusal.to_string().contains("for work on the GPU") && *epochs.lock().unwrap() == 0, "{refusal}");
}

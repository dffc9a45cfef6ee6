//! The least time that a workload could take on this machine, from its arithmetic and from its memory traffic.

use std::time::Instant;

use anyhow::Result;
use nodewise::candle_core::{DType, Device, Tensor};
use nodewise::graph::{FeatureView, Neighbourhood, Normalisation};
use nodewise::kernels::linear;
use nodewise::layers::PreparedGraph;
use nodewise::models::{Recipe, Task};
use rayon::prelude::*;
use serde_json::{Value, json};

/// The bytes of a value, and of an entry of a sparse matrix.
const VALUE: f64 = 4.0;
const ENTRY: f64 = 8.0;

#[derive(Default)]
struct Work {
    flops: f64,
    bytes: f64,
}

/// The products that no order of evaluation avoids, and each matrix read or written once per pass.
fn count(
    recipe: &Recipe,
    widths: &[usize],
    task: &Task,
    graph: &PreparedGraph,
    rows: &[u32],
    step: bool,
) -> Result<Work> {
    let (name, mut work) = (recipe.name(), Work::default());
    let (edges, maps) =
        if name == "sage" { (Normalisation::Mean, 2.0) } else { (Normalisation::Symmetric, 1.0) };
    let non_zeros = match task.features().select(rows)?.view() {
        FeatureView::Sparse(matrix) => Some(matrix.values().len() as f64),
        FeatureView::Dense(_) => None,
    };
    for (index, (block, pair)) in graph.blocks(widths.len() - 1).zip(widths.windows(2)).enumerate() {
        let (inputs, outputs, first) = (pair[0] as f64, pair[1] as f64, index == 0);
        let (targets, entries) = (block.targets() as f64, block.operator(edges)?.values().len() as f64);
        let sparse = non_zeros.filter(|_| first);
        // Dense features are propagated once for all steps, unless attention weighs them.
        let entries = if first && sparse.is_none() && name != "gat" { 0.0 } else { entries };
        let product = 2.0 * maps * sparse.unwrap_or(targets * inputs) * outputs;
        let aggregation = 2.0 * entries * inputs.min(outputs);
        let read =
            sparse.map_or(VALUE * block.sources() as f64 * inputs, |count| ENTRY * count) + ENTRY * entries;
        let (written, weights) = (VALUE * targets * outputs, VALUE * maps * inputs * outputs);
        work.flops += product + aggregation;
        work.bytes += read + written + weights;
        if step {
            // The gradients of the weights and of the input; then Adam reads four matrices and writes three.
            work.flops += if first { product } else { 2.0 * product } + aggregation;
            work.bytes += if first { read } else { 2.0 * read } + written + 8.0 * weights;
        }
    }
    Ok(work)
}

/// The seconds of the quickest of some runs.
fn quickest<T>(runs: usize, mut run: impl FnMut() -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        std::hint::black_box(run());
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(once).fold(f64::INFINITY, f64::min)
}

/// Floating-point operations per second in a large dense product.
fn product_rate() -> Result<f64> {
    let (rows, width) = (16_384, 256);
    let x = Tensor::ones((rows, width), DType::F32, &Device::Cpu)?;
    let weight = x.narrow(0, 0, width)?;
    Ok((2 * rows * width * width) as f64 / quickest(50, || linear(&x, &weight, None)))
}

/// Bytes read and written per second, over as many as the work moves, so that caches count if they would.
fn bandwidth(bytes: f64) -> f64 {
    let mut values = vec![1u32; (bytes.min(1e9) / 2.0 / VALUE) as usize];
    let piece = values.len().div_ceil(rayon::current_num_threads());
    let pass = |piece: &mut [u32]| piece.iter_mut().for_each(|value| *value = value.wrapping_add(1));
    2.0 * VALUE * values.len() as f64 / quickest(30, || values.par_chunks_mut(piece).for_each(pass))
}

/// The floors of a step and of inference in milliseconds, for a model with `hidden` columns between its layers.
pub fn floors(recipe: &Recipe, hidden: usize, task: &Task) -> Result<Value> {
    let (shape, layers) = (task.shape(), recipe.model.hops().unwrap_or(1));
    let widths = [vec![shape.features], vec![hidden; layers - 1], vec![shape.classes]].concat();
    let every_node: Vec<u32> = (0..task.graph().nodes() as u32).collect();
    let seeds = if recipe.model.trains_on_every_node() { &every_node } else { task.train().nodes() };
    let rate = product_rate()?;
    let floor = |seeds: &[u32], step| -> Result<Value> {
        let around = Neighbourhood::around(task.graph(), seeds, layers)?;
        let rows = around.nodes().to_vec();
        let Work { flops, bytes } =
            count(recipe, &widths, task, &PreparedGraph::around(around), &rows, step)?;
        let bandwidth = bandwidth(bytes);
        Ok(
            json!({ "ms": 1e3 * (flops / rate).max(bytes / bandwidth), "flops": flops, "bytes": bytes, "bandwidth": bandwidth }),
        )
    };
    Ok(json!({ "train": floor(seeds, true)?, "infer": floor(&every_node, false)?, "product_rate": rate }))
}

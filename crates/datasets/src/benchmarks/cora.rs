use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use nodewise_graph::{Dataset, Features, Labels, SparseMatrix};

use crate::error::{Parsed, Result, in_file};
use crate::readers::assemble::simple_graph;

const PAPERS: &str = include_str!("../../data/cora/papers.csv");
const CITATIONS: &str = include_str!("../../data/cora/citations.csv");
const VOCABULARY: usize = 1433;

/// The copy of Cora that is compiled in: 2,708 papers in 7 subjects (McCallum et al. 2000; Sen et al.
/// 2008). Each paper's words are scaled to sum 1.
///
/// It has no split of its own. [`Benchmark::Cora`](crate::Benchmark::Cora) has the same papers in
/// another order, with the split that published scores use.
pub fn cora() -> Result<Dataset> {
    in_file(Path::new("the bundled Cora"), || {
        let subjects: BTreeSet<&str> = column(PAPERS, 1).collect();
        let class = |subject| Some(subjects.range::<&str, _>(..subject).count() as u32);
        let labels = Labels::single(subjects.len(), column(PAPERS, 1).map(class).collect())?;

        let word = |word: &str| Ok((word.trim_start_matches('w').parse()?, 1.0));
        let rows = column(PAPERS, 2).map(|words| words.split(' ').map(word).collect());
        let words = SparseMatrix::from_rows(VOCABULARY, rows.collect::<Parsed<Vec<Vec<_>>>>()?)?;

        let numbers: HashMap<&str, u32> = column(PAPERS, 0).zip(0..).collect();
        let ends = column(CITATIONS, 0).zip(column(CITATIONS, 1));
        let edges: Option<Vec<_>> = ends.map(|(a, b)| Some((*numbers.get(a)?, *numbers.get(b)?))).collect();
        let graph = simple_graph(labels.nodes(), edges.ok_or("a citation names an unknown paper")?)?;

        let dataset = Dataset::new(graph, Features::sparse(words.with_unit_rows())?, labels)?;
        Ok(dataset.with_class_names(subjects.into_iter().map(String::from).collect())?)
    })
}

/// The id of each paper of [`cora`], in the order of its nodes.
pub fn cora_ids() -> Vec<&'static str> {
    column(PAPERS, 0).collect()
}

/// The bundled tables have a header and no quotes.
fn column(table: &'static str, index: usize) -> impl Iterator<Item = &'static str> {
    table.lines().skip(1).filter_map(move |line| line.split(',').nth(index))
}

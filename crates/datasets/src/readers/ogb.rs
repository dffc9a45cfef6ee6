use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use nodewise_graph::{Dataset, Split};

use crate::error::{Parsed, Result, ensure, in_file};
use crate::formats::number_table::{read_column, read_table};
use crate::formats::source::Source;
use crate::readers::assemble::{dense_features, labels, no_features, pairs, simple_graph};

/// Reads a node-property dataset of the Open Graph Benchmark, with each of its splits.
///
/// `path` is the downloaded zip file, the folder that holds `raw` and `split`, or `raw` itself.
/// Without `raw/node-feat.csv.gz`, the features have width 0.
pub fn read_ogb(path: impl AsRef<Path>) -> Result<Dataset> {
    let path = path.as_ref();
    let path = path.parent().filter(|_| path.ends_with("raw")).unwrap_or(path);
    let mut source = if path.is_file() { Source::archive(path)? } else { Source::folder(path) };
    // The zip files put everything in one folder.
    let root = (source.list("").into_iter().map(|folder| folder + "/"))
        .find(|root| path.is_file() && source.has(&format!("{root}raw/edge.csv.gz")))
        .unwrap_or_default();
    let raw = |table: &str| format!("{root}raw/{table}.csv.gz");

    let nodes = source.read(&raw("num-node-list"), only_count)?;
    let edges = source.read(&raw("num-edge-list"), only_count)?;
    // The labels come first: they show that the nodes exist, before memory is given to them.
    let labels = source.read(&raw("node-label"), |contents| {
        let table = read_table(contents, None)?;
        ensure!(table.nrows() == nodes, "it has {} rows, but num-node-list says {nodes}", table.nrows());
        labels(table)
    })?;
    let graph = source.read(&raw("edge"), |contents| {
        let table = read_table(contents, Some(2))?;
        ensure!(table.nrows() == edges, "it has {} rows, but num-edge-list says {edges}", table.nrows());
        simple_graph(nodes, pairs(&table))
    })?;
    in_file(path, || {
        let features = if source.has(&raw("node-feat")) {
            source.read(&raw("node-feat"), |contents| dense_features(nodes, read_table(contents, None)?))?
        } else {
            no_features(nodes)?
        };
        let mut splits = Vec::new();
        for name in source.list(&format!("{root}split/")).iter().filter(|name| !name.starts_with('.')) {
            let mut part = |part| source.read(&format!("{root}split/{name}/{part}.csv.gz"), read_column);
            let split = Split { train: part("train")?, valid: part("valid")?, test: part("test")? };
            split.check(&labels).map_err(|cause| format!("in split/{name}, {cause}"))?;
            splits.push(split);
        }
        let classes = labels.classes();
        let mut dataset = Dataset::new(graph, features, labels)?.with_splits(splits)?;
        let mappings = source.list(&format!("{root}mapping/"));
        if let Some(file) = mappings.iter().find(|file| file.starts_with("labelidx2"))
            && let Some(names) =
                source.read(&format!("{root}mapping/{file}"), |text| class_names(text, classes))?
        {
            dataset = dataset.with_class_names(names)?;
        }
        Ok(dataset)
    })
}

fn only_count(contents: &mut dyn Read) -> Parsed<usize> {
    match read_column(contents)?[..] {
        [count] => Ok(count as usize),
        ref counts => Err(format!("expected one graph, found {}", counts.len()).into()),
    }
}

/// `None` unless the table gives each class, in order, a name of its own.
fn class_names(contents: &mut dyn Read, classes: usize) -> Parsed<Option<Vec<String>>> {
    let mut names = Vec::new();
    for row in csv::Reader::from_reader(contents).records().take(classes) {
        let row = row?;
        let in_order = row.get(0) == Some(&names.len().to_string());
        names.extend(row.get(1).filter(|name| in_order && !name.is_empty()).map(String::from));
    }
    Ok((names.iter().collect::<BTreeSet<_>>().len() == classes).then_some(names))
}

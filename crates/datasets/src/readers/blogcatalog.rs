use std::io::Read;
use std::path::Path;

use ndarray::Array2;
use nodewise_graph::{Dataset, Labels};

use crate::error::{Parsed, Result, ensure, in_file};
use crate::formats::number_table::{read_column, read_table};
use crate::formats::source::Source;
use crate::readers::assemble::{no_features, pairs, simple_graph};

/// Memberships are stored as nodes × groups, which two short lists could otherwise make huge.
const MOST_GROUPS: usize = 1024;

/// Reads the four tables of BlogCatalog from a folder. Blogger `i` becomes node `i - 1`, and the
/// classes are named by their group numbers.
pub fn read_blogcatalog(folder: impl AsRef<Path>) -> Result<Dataset> {
    let folder = folder.as_ref();
    let mut source = Source::folder(folder);
    let nodes = source.read("nodes.csv", count_ids)?;
    let groups = source.read("groups.csv", |contents| {
        let groups = count_ids(contents)?;
        ensure!(groups <= MOST_GROUPS, "{groups} groups are past the limit of {MOST_GROUPS}");
        Ok(groups)
    })?;
    let graph =
        source.read("edges.csv", |contents| simple_graph(nodes, read_pairs(contents, [nodes, nodes])?))?;
    let mut members = Array2::from_elem((nodes, groups), false);
    for (node, group) in source.read("group-edges.csv", |contents| read_pairs(contents, [nodes, groups]))? {
        members[(node as usize, group as usize)] = true;
    }
    in_file(folder, || {
        let dataset = Dataset::new(graph, no_features(nodes)?, Labels::multi(members, vec![true; nodes])?)?;
        Ok(dataset.with_class_names((1..=groups).map(|group| group.to_string()).collect())?)
    })
}

fn count_ids(contents: &mut dyn Read) -> Parsed<usize> {
    let mut ids = read_column(contents)?;
    ids.sort_unstable();
    ensure!(ids.iter().copied().eq(1..=ids.len() as u32), "its ids are not those from 1 to {}", ids.len());
    Ok(ids.len())
}

/// Pairs of ids that run from 1 to their column's count, renumbered from 0.
fn read_pairs(contents: &mut dyn Read, counts: [usize; 2]) -> Parsed<Vec<(u32, u32)>> {
    let table = read_table::<u32>(contents, Some(2))?;
    for ((row, column), &id) in table.indexed_iter() {
        let count = counts[column];
        ensure!((1..=count).contains(&(id as usize)), "line {}: id {id} is not from 1 to {count}", row + 1);
    }
    Ok(pairs(&table).map(|(first, second)| (first - 1, second - 1)).collect())
}

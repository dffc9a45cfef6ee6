use std::io::Read;
use std::path::Path;

use ndarray::{Array2, ArrayD};
use nodewise_graph::{Dataset, Features, Graph, Labels, Pattern, SparseMatrix, Split};

use crate::error::{Parsed, Result, ensure, in_file};
use crate::formats::number_table::read_column;
use crate::formats::pickle::{Item, Pickle};
use crate::formats::scipy::CompressedRows;
use crate::formats::source::Source;
use crate::readers::assemble::simple_graph;
use nodewise_tables::binary::cell::Cell;
use nodewise_tables::binary::npy::{Layout, into_matrix, into_vector};
use nodewise_tables::binary::unpack::read_all;

/// The public split validates on this many nodes, which follow the training nodes.
const VALIDATION_NODES: usize = 500;

/// The files hold no names. These come from matching each paper's words with the bundled copy.
const CORA_SUBJECTS: [&str; 7] = [
    "Theory",
    "Reinforcement_Learning",
    "Genetic_Algorithms",
    "Neural_Networks",
    "Probabilistic_Methods",
    "Case_Based",
    "Rule_Learning",
];

/// Reads the Planetoid files `ind.NAME.*` in a folder, with their public split and with each row of
/// features scaled to sum 1. The pickles are read as data, and never run.
///
/// A node that has no row in the files is unlabelled, with features of 0.
pub fn read_planetoid(folder: impl AsRef<Path>, name: &str) -> Result<Dataset> {
    let folder = folder.as_ref();
    let (mut source, file) = (Source::folder(folder), |part: &str| format!("ind.{name}.{part}"));
    let read_words = |part| Source::folder(folder).read(&file(part), read_sparse);
    let (graph, known_words) = rayon::join(|| source.read(&file("graph"), read_graph), || read_words("allx"));
    let (graph, words) = (graph?, [known_words?, read_words("tx")?]);
    let train = source.read(&file("y"), read_one_hot)?.nrows();
    let mut test = source.read(&file("test.index"), read_column)?;
    let classes = [source.read(&file("ally"), read_one_hot)?, source.read(&file("ty"), read_one_hot)?];

    let (nodes, known) = (graph.nodes(), words[0].rows());
    // For each node: whether its row is in the test files, and which row it is.
    let mut places: Vec<_> = (0..nodes).map(|node| (node < known).then_some((0, node))).collect();
    in_file(&folder.join(file("test.index")), || {
        for (row, &node) in test.iter().enumerate() {
            let place = places.get_mut(node as usize).filter(|place| place.is_none());
            *place.ok_or_else(|| format!("line {}: node {node} is unknown or has two rows", row + 1))? =
                Some((1, row));
        }
        Ok(())
    })?;
    in_file(&folder.join(file("*")), || {
        let (width, class_count) = (words[0].columns(), classes[0].ncols());
        ensure!(train <= known && known <= nodes, "y, allx and graph have {train}, {known} and {nodes} rows");
        for (part, found, expected) in [
            ("ally", classes[0].dim(), (known, class_count)),
            ("ty", classes[1].dim(), (test.len(), class_count)),
            ("tx", (words[1].rows(), words[1].columns()), (test.len(), width)),
        ] {
            ensure!(
                found == expected,
                "{part} has the shape {found:?}, but the other files need {expected:?}"
            );
        }
        let features = Features::sparse(gather(&words, &places)?)?.with_unit_rows()?;
        let class = |(part, row): (usize, usize)| classes[part].row(row).iter().position(|&flag| flag);
        let of_node = places.iter().map(|&place| Some(class(place?)? as u32)).collect();

        test.sort_unstable();
        let valid = (train as u32..known.min(train + VALIDATION_NODES) as u32).collect();
        let split = Split { train: (0..train as u32).collect(), valid, test };
        let dataset = Dataset::new(graph, features, Labels::single(class_count, of_node)?)?;
        let dataset = dataset.with_splits(vec![split])?;
        Ok(match name {
            "cora" => dataset.with_class_names(CORA_SUBJECTS.map(String::from).into())?,
            _ => dataset,
        })
    })
}

/// Each node's row, from its part and its place there.
fn gather(parts: &[SparseMatrix; 2], places: &[Option<(usize, usize)>]) -> Parsed<SparseMatrix> {
    let entries = parts.iter().map(|part| part.values().len()).sum();
    let (mut offsets, mut indices, mut values) =
        (vec![0], Vec::with_capacity(entries), Vec::with_capacity(entries));
    for &place in places {
        if let Some((part, row)) = place {
            indices.extend_from_slice(parts[part].pattern().row(row));
            values.extend_from_slice(&parts[part].values()[parts[part].pattern().span(row)]);
        }
        offsets.push(indices.len());
    }
    Ok(SparseMatrix::new(Pattern::new(parts[0].columns(), offsets, indices)?, values)?)
}

fn read_graph(contents: &mut dyn Read) -> Parsed<Graph> {
    const WANTED: &str = "it is not a dictionary from nodes to lists of nodes";
    let bytes = read_all(contents)?;
    let pickle = Pickle::parse(&bytes)?;
    let (entries, mut edges) = (pickle.root().items().ok_or(WANTED)?, Vec::new());
    for entry in entries.chunks_exact(2) {
        let (node, neighbours) = entry[0].number().zip(entry[1].numbers()).ok_or(WANTED)?;
        edges.extend(neighbours.into_iter().map(|neighbour| (node, neighbour)));
        ensure!(edges.len() <= bytes.len(), "it uses the same lists over and over");
    }
    simple_graph(entries.len() / 2, edges)
}

fn read_one_hot(contents: &mut dyn Read) -> Parsed<Array2<bool>> {
    let flags = into_matrix(array(Pickle::parse(&read_all(contents)?)?.root())?)?;
    ensure!(!flags.is_empty(), "it holds no labels");
    Ok(flags)
}

fn read_sparse(contents: &mut dyn Read) -> Parsed<SparseMatrix> {
    const WANTED: &str = "it is not a SciPy matrix of compressed rows";
    let bytes = read_all(contents)?;
    let pickle = Pickle::parse(&bytes)?;
    let field = |name| pickle.root().state().and_then(|state| state.get(name)).ok_or(WANTED);
    CompressedRows::new(
        &field("_shape")?.numbers().ok_or(WANTED)?,
        &into_vector(array(field("indptr")?)?)?,
        into_vector(array(field("indices")?)?)?,
        into_vector(array(field("data")?)?)?,
    )?
    .into_sparse()
}

fn array<T: Cell>(item: Item) -> Parsed<ArrayD<T>> {
    let (layout, mut bytes) = array_parts(item).ok_or("it lacks a NumPy array where one belongs")?;
    layout.values(&mut bytes)
}

fn array_parts(item: Item<'_>) -> Option<(Layout, &[u8])> {
    let [_version, shape, dtype, column_major, bytes] = item.state()?.items()?[..] else { return None };
    let byte_order = dtype.state()?.items()?.get(1)?.bytes()?;
    let kind = dtype.arguments()?.items()?.first()?.bytes()?;
    let layout = Layout {
        dtype: String::from_utf8([byte_order, kind].concat()).ok()?,
        column_major: column_major.number()? == 1,
        shape: shape.numbers()?.into_iter().map(|size| size as usize).collect(),
    };
    Some((layout, bytes.bytes()?))
}

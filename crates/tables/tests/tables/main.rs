//! The tests of this crate, in one binary.

mod columns;
mod edge_columns;
mod encoder;
mod formats;
mod graphs;
mod labels;
mod misread;
mod splits;

use nodewise_tables::Result;
use nodewise_tables::{Options, Tables};

/// Aborts the tests if a reader ever believes a size that a damaged file claims.
#[global_allocator]
static MEMORY: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, 2 << 30);

const NO_EDGES: &str = "source,target\n";

/// Writes two tables, and gives `read` the options with their paths.
fn with_files<T>(
    nodes: impl AsRef<[u8]>,
    edges: impl AsRef<[u8]>,
    options: &str,
    read: impl FnOnce(&Options) -> T,
) -> T {
    let folder = tempfile::tempdir().unwrap();
    let paths = Options::new(folder.path().join("nodes.csv"), folder.path().join("edges.csv"));
    std::fs::write(&paths.nodes, nodes).unwrap();
    std::fs::write(&paths.edges, edges).unwrap();
    read(&Options {
        nodes: paths.nodes,
        edges: paths.edges,
        ..serde_json::from_str(&format!("{{{options}}}")).unwrap()
    })
}

/// `options` are the fields of a JSON object.
fn read(nodes: impl AsRef<[u8]>, edges: impl AsRef<[u8]>, options: &str) -> Result<Tables> {
    with_files(nodes, edges, options, Tables::read)
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}

/// A header, and a row for each number below `rows`.
fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, index| text + &row(index) + "\n")
}

/// Each column's role, joined by spaces.
fn roles(tables: &Tables) -> String {
    tables.columns.iter().map(|column| column.role.to_string()).collect::<Vec<_>>().join(" ")
}

fn edges(tables: &Tables) -> Vec<(u32, u32, f32)> {
    tables.dataset.graph().edges().collect()
}

//! The arguments that say which graph to read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::BoolishValueParser;
use clap::{ArgGroup, Args};
use nodewise::datasets::tables::{DateOrder, Decimal, Kind, Options, Tables, Unchanging};
use nodewise::datasets::{self, Benchmark, Store, read_npz};
use nodewise::graph::Dataset;
use nodewise::{Classifier, Error};

use crate::{WrongCall, note, progress};

#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("data").args(["dataset", "npz", "nodes"]).required(true))]
pub struct Data {
    /// A benchmark, such as cora, citeseer, pubmed or ppi. A missing one is downloaded to $NODEWISE_DATA
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    dataset: Option<Benchmark>,
    /// A graph in either of the common .npz layouts
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    npz: Option<PathBuf>,
    /// A table with a row per node: CSV, TSV or Parquet
    #[arg(long, value_name = "FILE", help_heading = "Data", requires = "edges")]
    nodes: Option<PathBuf>,
    /// A table with a row per edge
    #[arg(long, value_name = "FILE", help_heading = "Data", conflicts_with_all = ["dataset", "npz"])]
    edges: Option<PathBuf>,
    #[command(flatten)]
    flags: TableFlags,
}

#[derive(Args, Clone)]
#[group(conflicts_with_all = ["dataset", "npz"])]
#[command(next_help_heading = "Tables (a COLUMN is a name, or a position from 1)")]
struct TableFlags {
    /// The column to predict. An empty cell means "predict this" [default: one named label or class]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The column of node ids
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,
    /// The column of the node that each edge starts at
    #[arg(long, value_name = "COLUMN")]
    source: Option<String>,
    /// The column of the node that each edge ends at
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// The column of edge weights [default: one named weight]
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Columns of either table to leave out
    #[arg(long, value_name = "COLUMN", num_args = 1..)]
    ignore: Vec<String>,
    /// Columns of either table to use even if they look like a leak, a key or a split
    #[arg(long, value_name = "COLUMN", num_args = 1..)]
    keep: Vec<String>,
    /// The column that says train, valid or test for each node [default: the one such column, or three masks]
    #[arg(long, value_name = "COLUMN")]
    split: Option<String>,
    /// A column of dates or numbers: the earliest nodes train, and the latest test
    #[arg(long, value_name = "COLUMN", conflicts_with = "split")]
    split_by: Option<String>,
    /// Pass messages from source to target only
    #[arg(long)]
    directed: bool,
    /// An id means the same node at both ends of an edge, though the columns are named after two types
    #[arg(long)]
    same_ids: bool,
    /// A label that, like an empty one, means "predict this"
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    unlabelled: Vec<String>,
    /// A label that is a class, though it looks like a gap
    #[arg(long = "class", value_name = "VALUE", allow_negative_numbers = true)]
    classes: Vec<String>,
    /// What stands between a node's labels, or none to keep each cell whole
    #[arg(long, value_name = "TEXT")]
    label_separator: Option<String>,
    /// A .npy matrix with a row per node, to add to the features
    #[arg(long, value_name = "FILE")]
    features: Option<PathBuf>,
    /// Read a column as number, category, boolean, date, text, list or vector
    #[arg(long = "kind", value_name = "COLUMN=KIND", value_parser = column_and_kind)]
    kinds: Vec<(String, Kind)>,
    /// The decimal mark of numbers
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
    /// How to read dates such as 01/02/2024
    #[arg(long, value_name = "day-first|month-first")]
    dates: Option<DateOrder>,
    /// Whether the nodes table has a header
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    nodes_header: Option<bool>,
    /// Whether the edges table has a header
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    edges_header: Option<bool>,
}

fn column_and_kind(text: &str) -> Result<(String, Kind)> {
    let (column, kind) = text.rsplit_once('=').ok_or(anyhow::anyhow!("write it as COLUMN=KIND"))?;
    Ok((column.into(), kind.parse()?))
}

/// What the arguments named, read.
pub enum Loaded {
    Dataset(Box<Dataset>),
    Tables(Box<Tables>),
}

impl Loaded {
    pub fn data(&self) -> nodewise::Data<'_> {
        match self {
            Self::Dataset(dataset) => dataset.as_ref().into(),
            Self::Tables(tables) => tables.as_ref().into(),
        }
    }
}

impl Data {
    pub fn is_tables(&self) -> bool {
        self.nodes.is_some()
    }

    pub fn names_label(&self) -> bool {
        self.flags.label.is_some()
    }

    /// The files that the user named.
    pub fn files(&self) -> Vec<&Path> {
        [&self.npz, &self.nodes, &self.edges, &self.flags.features]
            .into_iter()
            .flatten()
            .map(AsRef::as_ref)
            .collect()
    }

    /// Tables are read as `classifier` read its own, if there is one. Their notes are printed.
    pub fn load(&self, classifier: Option<&Classifier>, seed: u64) -> Result<Loaded> {
        Ok(match (self.dataset, &self.npz, self.options(seed)) {
            (Some(benchmark), ..) => Loaded::Dataset(
                Store::from_env()?.with_progress(progress::downloads()).load(benchmark)?.into(),
            ),
            (_, Some(path), _) => Loaded::Dataset(read_npz(path)?.into()),
            (.., Some(options)) => {
                let read = match classifier {
                    Some(classifier) => classifier.read(&options),
                    None => Tables::read(&options).map_err(Error::from),
                };
                let tables = match read {
                    Err(Error::Tables(datasets::tables::Error::Setting(cause))) => {
                        return Err(WrongCall(cause).into());
                    }
                    read => read?,
                };
                tables.notes.iter().for_each(note);
                Loaded::Tables(tables.into())
            }
            (None, None, None) => unreachable!("clap requires one of them"),
        })
    }

    fn options(&self, seed: u64) -> Option<Options> {
        let flags = self.flags.clone();
        Some(Options {
            nodes: self.nodes.clone()?,
            edges: self.edges.clone()?,
            features: flags.features,
            // SAFETY: docs/large-graphs.md tells the user to leave that file alone while the command runs.
            #[allow(unsafe_code)]
            features_in_place: Some(unsafe { Unchanging::promise() }),
            label: flags.label,
            id: flags.id,
            source: flags.source,
            target: flags.target,
            weight: flags.weight,
            ignore: flags.ignore,
            split: flags.split,
            split_by: flags.split_by,
            directed: flags.directed,
            keep: flags.keep,
            same_ids: flags.same_ids,
            unlabelled: (!flags.unlabelled.is_empty()).then(|| flags.unlabelled.join("|")),
            classes: flags.classes,
            seed,
            label_separator: flags.label_separator,
            kinds: flags.kinds,
            decimal: flags.decimal,
            dates: flags.dates,
            nodes_header: flags.nodes_header,
            edges_header: flags.edges_header,
        })
    }
}

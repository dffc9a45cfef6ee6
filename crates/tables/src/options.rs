use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::{Error, Unchanging};

/// The files to read, and whatever they do not say for themselves.
///
/// The command line has a flag for each field. A column is given by its name, in any
/// letter case and with or without a type such as `:string`, or by its position, from 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The table with a row per node.
    pub nodes: PathBuf,
    /// The table with a row per edge.
    pub edges: PathBuf,
    /// A `.npy` matrix with a row per node, whose values are added to the features as they are.
    pub features: Option<PathBuf>,
    /// With this, a large matrix of features is mapped where it lies, and not through a temporary copy. The
    /// command line always does that.
    #[serde(skip)]
    pub features_in_place: Option<Unchanging>,
    /// The column to predict. By default, one named `label` or `class` whose values repeat, or the
    /// second of two columns without a header.
    pub label: Option<String>,
    /// The column of node ids.
    pub id: Option<String>,
    /// The column of the node that each edge starts at.
    pub source: Option<String>,
    /// The column of the node that each edge ends at.
    pub target: Option<String>,
    /// The column of edge weights. By default, one named `weight`.
    pub weight: Option<String>,
    /// Columns of either table to leave out.
    pub ignore: Vec<String>,
    /// Columns of either table to use even if they look like a leak, a key or a split.
    pub keep: Vec<String>,
    /// The column that says `train`, `valid` or `test` for each node, or one of its masks. By default,
    /// the one such column or set of masks.
    pub split: Option<String>,
    /// A column of dates or numbers: the earliest 60% of the labelled nodes train, the latest 20% test.
    pub split_by: Option<String>,
    /// Whether messages travel from source to target only.
    pub directed: bool,
    /// Whether an id means the same node at both ends of an edge, though the columns' names suggest two types.
    pub same_ids: bool,
    /// A label that, like an empty one, means "predict this"; or several, joined by `|`.
    pub unlabelled: Option<String>,
    /// Labels that are classes even if they look like a gap. Two spellings of one label that
    /// are both listed stay apart.
    pub classes: Vec<String>,
    /// What stands between the labels of a node with several, or `none` to keep each cell whole.
    /// By default `|`, or else `;` or `,` if it joins labels that also occur alone.
    pub label_separator: Option<String>,
    /// Columns of either table whose kind is given and not inferred.
    pub kinds: Vec<(String, Kind)>,
    /// The decimal mark of numbers.
    pub decimal: Option<Decimal>,
    /// How to read dates such as 01/02/2024.
    pub dates: Option<DateOrder>,
    /// Whether the nodes table has a header.
    pub nodes_header: Option<bool>,
    /// Whether the edges table has a header.
    pub edges_header: Option<bool>,
    /// The seed that fitting will have. Columns are judged on the training labels of its split.
    pub seed: u64,
}

impl Options {
    /// The two files, with everything else inferred.
    pub fn new(nodes: impl Into<PathBuf>, edges: impl Into<PathBuf>) -> Self {
        Self { nodes: nodes.into(), edges: edges.into(), ..Self::default() }
    }
}

/// How a column becomes features.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// One scaled value, and a mark for gaps.
    Number,
    /// One feature per value.
    Category,
    /// 1 for true and 0 for false, and a mark for gaps.
    Boolean,
    /// The scaled time; with times of day, also the place in the day and in the week.
    Date,
    /// A bag of words.
    Text,
    /// A bag of the items between `|`, `;` or `,`.
    List,
    /// Equally many numbers in each cell, each scaled, and a mark for gaps.
    Vector,
}

/// The mark between a number's whole part and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The order of a date that does not start with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// 31/01/2024
    DayFirst,
    /// 01/31/2024
    MonthFirst,
}

/// Parses and prints the variants of an enum as serde spells them.
macro_rules! spelled_by_serde {
    ($($name:ty),+) => {$(
        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                Self::deserialize(text.into_deserializer())
                    .map_err(|cause: serde::de::value::Error| Error::Setting(cause.to_string()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )+};
}
spelled_by_serde!(Kind, Decimal, DateOrder);

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Kind;

/// What was decided for one column of a table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// Its name, or `column 3` for the third if it has none.
    pub name: String,
    /// What it is used for.
    pub role: Role,
    /// How many features it gives a node, or values it gives an edge.
    pub features: usize,
    /// Why, in a few words.
    pub reason: String,
}

/// What a column is used for. It is serialised as one word: a feature's is its kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It names the nodes.
    Id,
    /// It is what is predicted.
    Label,
    /// It decides the split.
    Split,
    /// It is left out.
    Ignored,
    /// It gives features.
    #[serde(untagged)]
    Feature(Kind),
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Something that reading did or noticed, and that the user should hear of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Note {
    /// Titles and comments were passed over.
    SkippedLines {
        /// The file.
        path: PathBuf,
        /// How many lines.
        count: usize,
    },
    /// Edge rows repeated an earlier edge.
    RepeatedEdges {
        /// How many rows.
        count: usize,
        /// Whether their weights were added up.
        weighted: bool,
    },
    /// Edge rows joined a node to itself, and were kept.
    SelfLoops {
        /// How many nodes have such an edge.
        count: usize,
    },
    /// Edge rows named a node that the nodes table lacks, and were left out.
    EdgesLeftOut {
        /// How many rows.
        count: usize,
        /// The line of the first.
        line: usize,
        /// The id that it names.
        id: String,
    },
    /// Nodes that only the edges table names were added, unlabelled, after the listed ones.
    NodesJoined {
        /// How many nodes.
        count: usize,
    },
    /// Columns of the edges table were not used.
    UnusedEdgeColumns {
        /// Their names.
        names: Vec<String>,
    },
    /// The column `weight` has negative values, so it is read like any other column of the edges.
    SignedWeights {
        /// The column's name.
        column: String,
    },
    /// Some nodes have more than one label.
    SeveralLabels {
        /// How many nodes.
        count: usize,
    },
    /// Nodes have a label but no part in the split, or the other way round.
    OutsideSplit {
        /// How many nodes.
        count: usize,
    },
    /// A label was read as a gap, and its nodes are to be predicted.
    GapMarker {
        /// The label.
        marker: String,
        /// How many rows have it.
        count: usize,
    },
    /// Labels that differ only in case, Unicode form or number format were read as one class.
    MergedSpellings {
        /// How many classes have several spellings.
        count: usize,
        /// The name of the first.
        class: String,
        /// Another of its spellings.
        other: String,
    },
    /// The table's split has no validation nodes, so some of its training nodes became such.
    ValidationAdded {
        /// How many nodes.
        count: usize,
    },
    /// Under a split in time order, each part is scored without the edges that came after it.
    LaterEdges {
        /// The column that dates the edges. Without one, an edge is as late as the later of its nodes.
        column: Option<String>,
        /// The edge rows after the training, the validation and the test period.
        later: [usize; 3],
    },
    /// The edges table has Gephi's column `Type`, which says that edges are directed.
    DirectedByType,
    /// A column predicts the label among the labelled nodes, but cannot among the nodes to predict.
    Leak {
        /// Its name.
        column: String,
        /// Whether those nodes mostly lack it. If not, they hold other values.
        lacking: bool,
        /// Whether it is used all the same, since the options say to keep it.
        kept: bool,
    },
    /// The nodes to predict lack most of the columns that the labelled nodes have.
    BlankNodes {
        /// How many nodes are to be predicted.
        count: usize,
    },
    /// One column alone nearly decides the label, or one class. It is still used.
    GivesLabelAway {
        /// Its name.
        column: String,
        /// The share of nodes whose label is that of other nodes with the same or the next value.
        agreement: f64,
    },
    /// No column gives features, so they come from the edges.
    StructuralFeatures,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SkippedLines { path, count } => {
                write!(f, "title or comment lines skipped in {}: {count}", path.display())
            }
            Self::RepeatedEdges { count, weighted: true } => {
                write!(f, "repeated edges, whose weights were added up: {count}")
            }
            Self::RepeatedEdges { count, .. } => write!(f, "repeated edges, counted once: {count}"),
            Self::SelfLoops { count } => write!(f, "nodes with an edge to themselves: {count}"),
            Self::EdgesLeftOut { count, line, id } => {
                write!(
                    f,
                    "edges to unlisted nodes, left out: {count} (the first names {id:?}, on line {line})"
                )
            }
            Self::NodesJoined { count } => {
                write!(f, "unlisted nodes that edges name, added without a label: {count}")
            }
            Self::UnusedEdgeColumns { names } => {
                write!(f, "edge columns not used: {}", names.join(", "))
            }
            Self::SignedWeights { column } => {
                write!(f, "edge column {column:?} has negative values, so it is an amount and weighs no edge")
            }
            Self::SeveralLabels { count } => write!(f, "nodes with several labels: {count}"),
            Self::OutsideSplit { count } => {
                write!(f, "nodes left out of the split for lack of a label or a part: {count}")
            }
            Self::GapMarker { marker, count } => write!(
                f,
                "rows with the label {marker:?}, which is read as \"predict this\": {count} (--class {marker:?} \
                 makes it a class)"
            ),
            Self::MergedSpellings { count, class, other } => {
                write!(
                    f,
                    "classes with several spellings, each read as one: {count} ({other:?} is {class:?})"
                )
            }
            Self::ValidationAdded { count } => {
                write!(
                    f,
                    "the split has no validation nodes, so {count} of its training nodes validate instead"
                )
            }
            Self::LaterEdges { column, later: [train, valid, test] } => {
                let by = column.as_ref().map_or(String::new(), |column| format!("{column:?} or "));
                write!(
                    f,
                    "edges that came later, by {by}their nodes' times, and are hidden from training: {train}; from \
                     validation: {valid}; from the test: {test}"
                )
            }
            Self::DirectedByType => {
                write!(f, "the edges are directed, as their Type says (--ignore Type reads them both ways)")
            }
            Self::Leak { column, lacking, kept } => write!(
                f,
                "column {column:?} leaks the label: it predicts it among the labelled nodes, but the nodes to \
                 predict {}; {}",
                if *lacking { "lack it" } else { "hold quite other values" },
                if *kept {
                    "it is kept, so the scores overstate how well those nodes are predicted"
                } else {
                    "it is left out (--keep uses it)"
                }
            ),
            Self::BlankNodes { count } => write!(
                f,
                "many of the {count} nodes to predict lack most of the columns, so the scores overstate how well \
                 they are predicted"
            ),
            Self::GivesLabelAway { column, agreement } => write!(
                f,
                "column {column:?} gives the label away ({:.0}% agreement); if new nodes will not have it, \
                 leave it out with --ignore",
                100.0 * agreement
            ),
            Self::StructuralFeatures => {
                write!(f, "no column gives features, so they come from each node's degree and neighbours")
            }
        }
    }
}

use std::borrow::Cow;

use nodewise_datasets::tables::{Encoder, Ids, Note, Tables};
use nodewise_graph::{Dataset, EdgeRows};

use crate::{Error, Result};

/// What a classifier reads. Wherever one is asked for, pass a `&Dataset` or a `&Tables`.
#[derive(Debug, Clone, Copy)]
pub struct Data<'a> {
    /// The graph, its features and any labels.
    pub dataset: &'a Dataset,
    /// Each node's id. Without them, a node's id is its number.
    pub ids: Option<&'a Ids>,
    /// What made the features, if they come from tables.
    pub encoder: Option<&'a Encoder>,
    /// The edges before their repeats were merged, with any columns. Each node's statistics of them join its features.
    pub edge_rows: Option<&'a EdgeRows>,
    /// What reading the tables noticed. The report repeats those about leaks.
    pub notes: &'a [Note],
}

impl<'a> From<&'a Dataset> for Data<'a> {
    fn from(dataset: &'a Dataset) -> Self {
        Self { dataset, ids: None, encoder: None, edge_rows: None, notes: &[] }
    }
}

impl<'a> From<&'a Tables> for Data<'a> {
    fn from(tables: &'a Tables) -> Self {
        Self {
            dataset: &tables.dataset,
            ids: Some(&tables.ids),
            encoder: Some(&tables.encoder),
            edge_rows: tables.edge_rows.as_ref(),
            notes: &tables.notes,
        }
    }
}

pub(crate) fn id_of(ids: Option<&Ids>, node: u32) -> Cow<'_, str> {
    ids.and_then(|ids| ids.get(node)).map_or_else(|| node.to_string().into(), Cow::from)
}

pub(crate) fn expect_one_each(what: &str, count: Option<usize>, nodes: usize) -> Result<()> {
    match count {
        Some(count) if count != nodes => {
            Err(Error::Mismatch(format!("there are {count} {what} for {nodes} nodes")))
        }
        _ => Ok(()),
    }
}

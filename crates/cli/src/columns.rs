//! What `train` says of a table's columns.

use anyhow::Result;
use nodewise::datasets::tables::{Column, Kind, Role, Tables};

use crate::{WrongCall, note};

/// The most columns that a line names, and the most reasons for leaving columns out that get a line.
const MOST_NAMED: usize = 12;
const MOST_REASONS: usize = 5;

fn listed<'a>(columns: impl IntoIterator<Item = &'a Column>, most: usize) -> String {
    let names: Vec<_> = columns.into_iter().map(|column| format!("{:?}", column.name)).collect();
    let more = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    names[..names.len().min(most)].join(", ") + &more
}

/// Refuses tables that have no label to learn.
pub fn expect_labels(tables: &Tables) -> Result<()> {
    let Some(Column { name, .. }) = tables.columns.iter().find(|column| column.role == Role::Label) else {
        let is_number = |column: &&Column| column.role == Role::Feature(Kind::Number);
        let named =
            tables.columns.iter().filter(is_number).find(|column| column.name.eq_ignore_ascii_case("label"));
        let why = named.map_or(String::new(), |Column { name, .. }| {
            format!("{name:?} holds numbers that seldom repeat, like a quantity, and only classes can be predicted (--kind makes them a category); ")
        });
        let names = listed(&tables.columns, 30);
        return Err(WrongCall(format!(
            "{why}choose the column to predict with --label; the nodes table has {names}"
        ))
        .into());
    };
    match tables.dataset.class_names() {
        [] => anyhow::bail!(
            "the label column {name:?} is empty; label some rows, or choose another column with --label"
        ),
        [only] if !tables.dataset.labels().is_multi_label() => anyhow::bail!(
            "the label column {name:?} holds only one class, {only:?}, so there is nothing to tell it from; label \
             some rows of another class, or choose another column with --label"
        ),
        _ => Ok(()),
    }
}

/// Says which columns are used, and which are left out and why.
pub fn describe(tables: &Tables) {
    let having =
        |test: fn(Role) -> bool| Vec::from_iter(tables.columns.iter().filter(|column| test(column.role)));
    let (label, used) = (having(|role| role == Role::Label), having(|role| matches!(role, Role::Feature(_))));
    let from = if used.is_empty() { "no other column".into() } else { listed(used, MOST_NAMED) };
    note(format!("predicting {} from {from}", listed(label, 1)));
    let of_edges = Vec::from_iter(tables.edge_columns.iter().filter(|column| column.role != Role::Ignored));
    if !of_edges.is_empty() {
        note(format!("and from each node's statistics of its edges' {}", listed(of_edges, MOST_NAMED)));
    }
    let split = having(|role| role == Role::Split);
    if !split.is_empty() {
        note(format!("the split comes from {}", listed(split, MOST_NAMED)));
    }
    let mut left_out = having(|role| role == Role::Ignored);
    left_out.sort_by_key(|column| &column.reason);
    let mut reasons = left_out.chunk_by(|a, b| a.reason == b.reason);
    for same in reasons.by_ref().take(MOST_REASONS) {
        note(format!("left out {}: {}", listed(same.iter().copied(), MOST_NAMED), same[0].reason));
    }
    let others: Vec<_> = reasons.flatten().copied().collect();
    if !others.is_empty() {
        note(format!("also left out {}; `nodewise info` says why", listed(others, MOST_NAMED)));
    }
}

//! The label column.

mod cells;
mod classes;
mod markers;
mod spelling;

use ndarray::Array2;
use nodewise_graph::Labels;

pub(super) use markers::is_placeholder;
pub use spelling::class_key;

use crate::error::{Parsed, ensure};
use crate::ids::Counts;
use crate::nodes::NodeTable;
use crate::values::is_gap;
use crate::{Kind, Note, Options};
use cells::Form;
use classes::Classes;

/// Several labels per node are stored as nodes × classes.
const MOST_MEMBERSHIPS: usize = 1 << 31;

/// A table's label column, whose row `i` is about the node `node_of_row[i]`.
pub(super) struct LabelColumn<'a> {
    pub(super) table: &'a NodeTable,
    pub(super) index: usize,
    pub(super) node_of_row: &'a [u32],
    /// Whether the labels are to train on, and not to score a trained model.
    pub(super) trains: bool,
}

impl LabelColumn<'_> {
    /// The labels of `nodes` nodes, and the class names.
    pub(super) fn read(
        &self,
        nodes: usize,
        options: &Options,
        notes: &mut Vec<Note>,
    ) -> Parsed<(Labels, Vec<String>)> {
        let (column, mut cells) = (self.table.column(self.index), Counts::default());
        let cell_of_row: Vec<u32> = column.cells().map(|cell| cells.add(cell.text, 1)).collect();
        let is_marker =
            |cell: &str| is_gap(cell) || is_placeholder(cell) || options.unlabelled.as_deref() == Some(cell);
        let filled: Vec<&str> = cells.iter().map(|cell| cell.0).filter(|cell| !is_marker(cell)).collect();
        let (form, mut spellings) =
            (Form::of(&filled, options.label_separator.as_deref()), Counts::default());
        let spell = |(cell, count): (&str, usize)| -> Vec<u32> {
            let labels = if is_marker(cell) { vec![cell.into()] } else { form.labels(cell) };
            labels.iter().map(|label| spellings.add(label, count)).collect()
        };
        let spelled: Vec<_> = cells.iter().map(spell).collect();
        let classes =
            Classes::new(column.name, &spellings, options, |text| self.table.marks_gaps(text), notes)?;
        if self.trains {
            self.check(&classes, options)?;
        }

        let (mut pairs, mut known) = (Vec::new(), vec![false; nodes]);
        for (&cell, &node) in cell_of_row.iter().zip(self.node_of_row) {
            let (own, before) = (&spelled[cell as usize], pairs.len());
            pairs.extend(own.iter().filter_map(|&label| Some((node, classes.of_spelling[label as usize]?))));
            // An empty list says that the node has none of the labels.
            known[node as usize] |= own.is_empty() || pairs.len() > before;
        }
        pairs.sort_unstable();
        pairs.dedup();
        let (width, count) =
            (classes.names.len(), pairs.chunk_by(|a, b| a.0 == b.0).filter(|own| own.len() > 1).count());
        if count == 0 {
            let mut of_node = vec![None; nodes];
            pairs.iter().for_each(|&(node, class)| of_node[node as usize] = Some(class));
            return Ok((Labels::single(width, of_node)?, classes.names));
        }
        ensure!(
            nodes.saturating_mul(width) <= MOST_MEMBERSHIPS,
            "{nodes} nodes with several of {width} labels are past the limit of {MOST_MEMBERSHIPS} pairs"
        );
        notes.push(Note::SeveralLabels { count });
        let mut members = Array2::from_elem((nodes, width), false);
        pairs.into_iter().for_each(|(node, class)| members[(node as usize, class as usize)] = true);
        Ok((Labels::multi(members, known)?, classes.names))
    }

    /// Refuses flags that the column has no use for, and values that are no classes.
    fn check(&self, classes: &Classes, options: &Options) -> Parsed<()> {
        let (header, name) = (&self.table.header, &self.table.header.names[self.index]);
        for class in &options.classes {
            let is_found = classes.names.iter().any(|name| class_key(name) == class_key(class));
            ensure!(is_found, "Options::classes names {class:?}, which is no label in column {name:?}");
        }
        match options.kinds.iter().find(|(column, _)| header.find(column) == Some(self.index)) {
            Some((_, Kind::Category)) => Ok(()),
            Some((_, kind)) => Err(format!(
                "Options::kinds makes the label {name:?} a {kind}, but only a category can be predicted"
            )
            .into()),
            None => classes.expect_categories(name),
        }
    }
}

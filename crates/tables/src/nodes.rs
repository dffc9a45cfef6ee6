//! The nodes table: its cells, its ids, and which column plays which part.

use std::collections::HashSet;

use crate::encoder::NodeChoices;
use crate::error::{Parsed, ensure};
use crate::name_words::name_words;
use crate::sheet::{Block, ColumnView, Expected, Header, Rows, Sheet, base_name, fold_name};
use crate::values::{any_number, is_gap};
use crate::{Ids, Kind, Note, Options};

const ID_NAMES: [&str; 9] =
    ["id", "~id", "node", "node_id", "node id", "nodeid", "vertex", "vertex_id", "_id"];
const LABEL_NAMES: [&str; 2] = ["label", "class"];

pub(crate) struct NodeTable {
    pub(crate) header: Header,
    pub(crate) blocks: Vec<Block>,
}

impl NodeTable {
    /// `names` are columns that the table is known to have, besides those of the flags.
    pub(crate) fn read(options: &Options, names: &[&str], notes: &mut Vec<Note>) -> Parsed<Self> {
        let flagged = [&options.id, &options.label, &options.split, &options.split_by];
        let names = flagged.into_iter().flatten().map(String::as_str).chain(names.iter().copied());
        let names = names.filter(|name| name.parse::<f64>().is_err()).chain(ID_NAMES).chain(LABEL_NAMES);
        let expected = Expected {
            header: options.nodes_header,
            names: names.map(fold_name).collect(),
            judge: &starts_with_header,
        };
        let sheet = Sheet::open(&options.nodes, &expected)?;
        let (header, mut blocks) = (sheet.header.clone(), Vec::new());
        let shrink = |mut block: Block| {
            block.shrink();
            Ok(block)
        };
        let all: Vec<usize> = (0..header.names.len()).collect();
        notes.extend(sheet.read(&options.nodes, &all, shrink, |block| {
            blocks.extend((!block.lines.is_empty()).then_some(block));
            Ok(())
        })?);
        ensure!(!blocks.is_empty(), "it has a header but no rows");
        Ok(Self { header, blocks })
    }

    pub(crate) fn column(&self, index: usize) -> ColumnView<'_> {
        ColumnView { name: &self.header.names[index], blocks: &self.blocks, index }
    }

    /// The columns, but for those with neither a name nor a value, as a trailing separator leaves.
    pub(crate) fn columns(&self) -> Vec<usize> {
        let is_real =
            |&index: &usize| !self.header.is_unnamed(index) || self.column(index).filled().next().is_some();
        (0..self.header.names.len()).filter(is_real).collect()
    }

    /// Whether some column of numbers has `marker` for its gaps.
    pub(crate) fn marks_gaps(&self, marker: &str) -> bool {
        let marks = |column: ColumnView| {
            !column.has_numbers()
                && column.filled().all(|text| is_gap(text) || any_number(text).is_some())
                && column.filled().any(|text| text == marker)
                && column.filled().any(|text| !is_gap(text))
        };
        (0..self.header.names.len()).any(|index| marks(self.column(index)))
    }

    pub(crate) fn id_column(&self, options: &Options, earlier: Option<&NodeChoices>) -> Parsed<usize> {
        let header = &self.header;
        let earlier = earlier.and_then(|choices| header.named(&choices.id));
        if let Some(id) = header.flagged("Options::id", options.id.as_deref())?.or(earlier) {
            return Ok(id);
        }
        if !header.written {
            return Ok(0);
        }
        let label = options.label.as_deref().and_then(|label| header.find(label));
        let mut others = self.columns();
        others.retain(|&index| Some(index) != label && !header.is_skipped(index));
        let is_key = |index: usize| {
            let start: Vec<_> = self.column(index).cells().take(1000).map(|cell| cell.text).collect();
            start.iter().filter(|text| !text.is_empty()).collect::<Ids>().len() == start.len()
        };
        let ends_in_id =
            |index: usize| name_words(&header.names[index]).last().is_some_and(|word| word == "id");
        // From the surest sign to the weakest.
        type Sign<'a> = &'a dyn Fn(usize, &str) -> bool;
        let signs: [Sign; 6] = [
            &|_, name| {
                name == "~id" || name.ends_with(":id") || name.contains(":id(") || name.contains(":id{")
            },
            &|_, name| ID_NAMES.contains(&base_name(name)),
            &|index, _| ends_in_id(index) && is_key(index),
            &|index, name| ["name", "key", "__index_level_0__"].contains(&base_name(name)) && is_key(index),
            &|index, _| index == 0 && header.is_unnamed(index) && is_key(index),
            &|_, name| {
                others.iter().filter(|&&other| !LABEL_NAMES.contains(&&*header.folded[other])).count() == 1
                    && !LABEL_NAMES.contains(&name)
            },
        ];
        for sign in signs {
            let found: Vec<_> =
                others.iter().copied().filter(|&index| sign(index, &header.folded[index])).collect();
            if let Some(id) = header.only("Options::id", &found)? {
                return Ok(id);
            }
        }
        Err(format!(
            "no column is named like an id: {}. Choose one with Options::id, or use Options::nodes_header = false if these are values",
            header.listing()
        )
        .into())
    }

    pub(crate) fn label_column(&self, options: &Options, id: usize) -> Parsed<Option<usize>> {
        if options.label.is_some() {
            return self.header.flagged("Options::label", options.label.as_deref());
        }
        if !self.header.written {
            return Ok((self.columns() == [0, 1]).then(|| 1 - id.min(1)));
        }
        // Gephi's Label is a display name.
        let repeats =
            |column: ColumnView| 2 * column.filled().collect::<Ids>().len() <= column.filled().count();
        let ignored = |index| options.ignore.iter().any(|name| self.header.find(name) == Some(index));
        let mut found = self.header.matching(|name| LABEL_NAMES.contains(&base_name(name)));
        let has_kind = |index| {
            options
                .kinds
                .iter()
                .any(|(name, kind)| *kind == Kind::Category && self.header.find(name) == Some(index))
        };
        found.retain(|&index| index != id && !ignored(index) && !self.header.is_skipped(index));
        found.retain(|&index| has_kind(index) || repeats(self.column(index)));
        self.header.only("Options::label", &found)
    }

    /// The ids, and the node of each row. Ids may repeat only in a list of (id, label) pairs.
    pub(crate) fn ids(&self, id: usize, repeats: Repeats) -> Parsed<(Ids, Vec<u32>)> {
        let column = self.column(id);
        let (mut ids, mut node_of_row, mut first_repeat) =
            (Ids::with_capacity(column.rows()), Vec::new(), None);
        for cell in column.cells() {
            ensure!(!cell.text.is_empty(), "line {}, column {:?}: the id is empty", cell.line, column.name);
            let known = ids.len();
            node_of_row.push(ids.insert(cell.text));
            if ids.len() == known {
                first_repeat = first_repeat.or(Some(cell));
            }
        }
        let Some(repeat) = first_repeat else { return Ok((ids, node_of_row)) };
        let mut advice = "";
        match repeats {
            Repeats::Allowed => return Ok((ids, node_of_row)),
            Repeats::Refused => {}
            Repeats::IfPairs { label } => {
                // A few repeats, or mostly whole rows, are more likely a slip than several labels.
                let pairs: HashSet<_> = node_of_row
                    .iter()
                    .zip(self.column(label).cells())
                    .map(|(node, cell)| (node, cell.text))
                    .collect();
                let further_labels = pairs.len() - ids.len();
                if further_labels >= (ids.len() / 50).max(2) {
                    return Ok((ids, node_of_row));
                }
                advice = "; if a node has a row for each of its labels, use Options::label_separator '|'";
            }
        }
        let first = column.cells().find(|cell| cell.text == repeat.text).map_or(0, |cell| cell.line);
        Err(repeat
            .fault(column.name, format_args!("is a repeated id, first seen on line {first}{advice}"))
            .into())
    }
}

/// Whether an id may have several rows.
#[derive(Clone, Copy)]
pub(crate) enum Repeats {
    Allowed,
    IfPairs { label: usize },
    Refused,
}

/// A header's names are not numbers, and do not come again below.
fn starts_with_header(rows: &Rows) -> Parsed<bool> {
    let is_value = |(column, cell): (usize, &&str)| {
        cell.parse::<f64>().is_ok() || (!cell.is_empty() && rows[1..].iter().any(|row| row[column] == *cell))
    };
    let is_lone_text = rows[0].len() == 1 && rows.get(1).is_some_and(|row| row[0].parse::<f64>().is_err());
    let is_header = !rows[0].iter().enumerate().any(is_value);
    ensure!(
        !(is_header && is_lone_text),
        "{:?} could be an id or the column's name; choose with Options::nodes_header = true or Options::nodes_header = false",
        rows[0][0]
    );
    Ok(is_header)
}

//! The columns in which users keep a split of their own.

use nodewise_graph::{Labels, Split};

use crate::error::{Parsed, ensure};
use crate::infer::sample;
use crate::labels::is_placeholder;
use crate::name_words::name_words;
use crate::nodes::NodeTable;
use crate::values::{is_gap, normalise, parse_boolean};
use crate::{Ids, Note};

const PARTS: [&[&str]; 3] = [
    &["train", "training", "trn"],
    &["valid", "val", "validation", "validate", "dev", "development", "eval", "evaluation"],
    &["test", "testing", "tst", "holdout", "heldout"],
];
/// Words that may stand beside a part's name, as in `is_train`, `val_mask` or `test set`.
const FILLERS: [&str; 7] = ["mask", "is", "in", "set", "split", "flag", "node"];

/// 0, 1 or 2 for a word that means train, valid or test.
fn part_of(text: &str) -> Option<usize> {
    let find =
        |text: &str| PARTS.iter().position(|words| words.iter().any(|word| word.eq_ignore_ascii_case(text)));
    find(text).or_else(|| {
        let mut words = (text.len() < 40).then(|| name_words(&normalise(text)))?;
        words.retain(|word| !FILLERS.contains(&word.as_str()));
        find(&words.concat())
    })
}

/// Whether a cell says that its node is in no part.
fn is_outside(text: &str) -> bool {
    is_gap(text)
        || is_placeholder(text)
        || ["unused", "ignore"].iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a cell of a mask is set.
fn is_set(text: &str) -> Option<bool> {
    let number = || text.parse().ok().filter(|&number: &f64| number == 0.0 || number == 1.0);
    parse_boolean(text).or_else(number).map(|flag| flag == 1.0).or(is_gap(text).then_some(false))
}

/// Where a table keeps its split.
#[derive(Clone, Copy)]
pub(crate) enum SplitColumns {
    /// One column that names each node's part.
    Parts(usize),
    /// A column of true and false for some of train, valid and test.
    Masks([Option<usize>; 3]),
}

impl SplitColumns {
    /// Every split that the `free` columns hold. Masks whose names end in the same number belong together.
    pub(crate) fn find(table: &NodeTable, free: &[usize]) -> Vec<Self> {
        let (mut found, mut masks) = (Vec::new(), Vec::<(Vec<String>, [Option<usize>; 3], bool)>::new());
        for &index in free {
            let column = table.column(index);
            let (numbers, words): (Vec<_>, Vec<_>) = (name_words(column.name).into_iter())
                .partition(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
            let part =
                part_of(&words.join(" ")).filter(|_| column.filled().all(|text| is_set(text).is_some()));
            if let Some(part) = part {
                let same = masks.iter().position(|mask| mask.0 == numbers && mask.1[part].is_none());
                let at = same.unwrap_or_else(|| {
                    masks.push((numbers, [None; 3], false));
                    masks.len() - 1
                });
                masks[at].1[part] = Some(index);
                masks[at].2 |= words.iter().any(|word| ["mask", "set", "split"].contains(&word.as_str()))
                    || (part == 0 && words.len() > 1);
            } else if !column.has_numbers()
                && column.filled().all(|text| part_of(text).is_some() || is_outside(text))
                && column.filled().any(|text| part_of(text).is_some_and(|part| part != 1))
            {
                found.push(Self::Parts(index));
            }
        }
        // Alone, `is_valid` or `test` is more likely a fact about the node.
        masks.retain(|(_, columns, is_plain)| *is_plain || columns.iter().flatten().count() > 1);
        found.extend(masks.into_iter().map(|mask| Self::Masks(mask.1)));
        found
    }

    /// The one split of a table that no flag speaks of. It refuses several, and a column that may be one.
    pub(crate) fn only(table: &NodeTable, free: &[usize]) -> Parsed<Option<Self>> {
        let (found, names) = (Self::find(table, free), &table.header.names);
        if let [first, second, ..] = found[..] {
            let [first, second] = [first, second].map(|split| &names[split.columns()[0]]);
            return Err(format!(
                "{first:?} and {second:?} hold different splits; choose one with Options::split, or leave both out \
                 with Options::ignore"
            )
            .into());
        }
        for &index in free.iter().filter(|_| found.is_empty()) {
            let values: Ids = sample(table.column(index)).iter().collect();
            let has = |part| values.iter().any(|text| part_of(text) == Some(part));
            let name = name_words(&names[index]);
            let may_be = match values.len() {
                2 | 3 if name == ["split"] || name == ["is", "test"] => true,
                2..=6 => (0..3).filter(|&part| has(part)).count() + usize::from(name == ["split"]) > 1,
                _ => false,
            };
            ensure!(
                !may_be,
                "column {:?} looks like a split, but its values are {values:?}; write them as train, valid and \
                 test for Options::split, leave it out with Options::ignore, or keep it as a feature with Options::keep",
                names[index]
            );
        }
        Ok(found.first().copied())
    }

    pub(crate) fn columns(self) -> Vec<usize> {
        match self {
            Self::Parts(column) => vec![column],
            Self::Masks(masks) => masks.into_iter().flatten().collect(),
        }
    }

    /// The split as the table gives it.
    pub(crate) fn read(self, table: &NodeTable, labels: &Labels, notes: &mut Vec<Note>) -> Parsed<Split> {
        let (mut parts, mut count) = ([Vec::new(), Vec::new(), Vec::new()], 0);
        for (node, part) in (0..).zip(self.part_of_rows(table)?) {
            match (part, labels.is_labelled(node)) {
                (Some(part), true) => parts[part].push(node),
                (None, false) => {}
                _ => count += 1,
            }
        }
        notes.extend((count > 0).then_some(Note::OutsideSplit { count }));
        let [train, valid, test] = parts;
        ensure!(
            !train.is_empty() || labels.classes() == 0,
            "column {:?} marks no labelled node as train; correct it, or leave it out with Options::ignore",
            table.header.names[self.columns()[0]]
        );
        Ok(Split { train, valid, test })
    }

    fn part_of_rows(self, table: &NodeTable) -> Parsed<Vec<Option<usize>>> {
        let mut parts = vec![None; table.column(0).rows()];
        match self {
            Self::Parts(index) => {
                let column = table.column(index);
                for (part, cell) in parts.iter_mut().zip(column.cells()) {
                    *part = part_of(cell.text);
                    let fault = "is not train, valid, test or empty, as Options::split needs";
                    ensure!(part.is_some() || is_outside(cell.text), "{}", cell.fault(column.name, fault));
                }
                // Where nothing but the test rows is marked, the others train.
                if !parts.contains(&Some(0)) {
                    parts.iter_mut().for_each(|part| *part = part.or(Some(0)));
                }
            }
            Self::Masks(masks) => {
                for (marked, column) in
                    (0..).zip(masks).filter_map(|(part, mask)| Some((part, table.column(mask?))))
                {
                    for (part, cell) in parts.iter_mut().zip(column.cells()) {
                        let fault =
                            "marks a node that another mask marks too; correct it, or use Options::ignore";
                        let twice = is_set(cell.text) == Some(true) && part.replace(marked).is_some();
                        ensure!(!twice, "{}", cell.fault(column.name, fault));
                    }
                }
                // The unmarked rows make up the part that has no mask.
                let rest = [0, 2].into_iter().find(|&part| masks[part].is_none());
                parts.iter_mut().for_each(|part| *part = part.or(rest));
            }
        }
        Ok(parts)
    }
}

/// Gives a split that tests but does not validate a random quarter of each class's training nodes for that.
pub(crate) fn add_validation(split: &mut Split, labels: &Labels, seed: u64) -> Parsed<Option<Note>> {
    if !split.valid.is_empty() || split.test.is_empty() {
        return Ok(None);
    }
    split.hold_out(labels, seed)?;
    Ok(Some(Note::ValidationAdded { count: split.valid.len() }).filter(|_| !split.valid.is_empty()))
}

use std::collections::HashMap;

use crate::error::{Parsed, ensure};
use crate::values::normalise;

const MOST_COLUMNS: usize = 100_000;

pub(super) fn check_width(columns: usize) -> Parsed<()> {
    ensure!(columns <= MOST_COLUMNS, "its {columns} columns are past the limit of {MOST_COLUMNS}");
    Ok(())
}

/// A name without the differences that saving and typing bring: letter case and spaces.
pub(crate) fn fold_name(name: &str) -> String {
    let name = normalise(name).to_lowercase();
    name.trim_start_matches(['#', ' ']).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A name without the type that graph databases add: `country` for `country:string`.
pub(crate) fn base_name(name: &str) -> &str {
    match name.split_once(':') {
        Some((base, _)) if !base.is_empty() => base,
        _ => name.split_once(['(', '{']).filter(|_| name.starts_with(':')).map_or(name, |(role, _)| role),
    }
}

/// The names of a table's columns.
#[derive(Clone)]
pub(crate) struct Header {
    pub(crate) names: Vec<String>,
    pub(crate) folded: Vec<String>,
    /// Whether the file has names of its own.
    pub(crate) written: bool,
    by_name: HashMap<String, usize>,
    by_folded: HashMap<String, Vec<usize>>,
}

impl Header {
    pub(super) fn new(names: &[&str], written: bool) -> Parsed<Self> {
        check_width(names.len())?;
        let name = |(position, name): (usize, &&str)| match name.is_empty() {
            true => format!("column {position}"),
            // Neo4j allows any number of these.
            false if name.eq_ignore_ascii_case(":ignore") => format!("{name} {position}"),
            false => name.to_string(),
        };
        let names: Vec<String> = (1..).zip(names).map(name).collect();
        let folded: Vec<String> = names.iter().map(|name| fold_name(name)).collect();
        let (mut by_name, mut by_folded) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, name) in names.iter().enumerate() {
            if let Some(first) = by_name.insert(name.clone(), index) {
                return Err(format!("columns {} and {} are both named {name:?}", first + 1, index + 1).into());
            }
            by_folded.entry(folded[index].clone()).or_default().push(index);
        }
        Ok(Self { names, folded, written, by_name, by_folded })
    }

    /// Whether the column's name stands in for a missing one.
    pub(crate) fn is_unnamed(&self, column: usize) -> bool {
        self.names[column] == format!("column {}", column + 1)
    }

    /// Whether a Neo4j header marks the column `:IGNORE`.
    pub(crate) fn is_skipped(&self, column: usize) -> bool {
        self.folded[column].ends_with(":ignore") || self.folded[column].starts_with(":ignore ")
    }

    /// The one column with this name: exactly, or else folded, or else without its type.
    pub(crate) fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().or_else(|| {
            let name = fold_name(name);
            let matches = (self.by_folded.get(&name).cloned()).unwrap_or_else(|| {
                self.matching(|other| base_name(other) == name || other == base_name(&name))
            });
            matches.first().copied().filter(|_| matches.len() == 1)
        })
    }

    /// The column with this name or position.
    pub(crate) fn find(&self, column: &str) -> Option<usize> {
        let position =
            || column.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < self.names.len());
        self.named(column).or_else(position)
    }

    /// The column that a flag names, if the flag is given.
    pub(crate) fn flagged(&self, flag: &str, column: Option<&str>) -> Parsed<Option<usize>> {
        let missing = |column| format!("{flag} names {column:?}, but {}", self.listing());
        Ok(column.map(|column| self.find(column).ok_or_else(|| missing(column))).transpose()?)
    }

    /// The columns whose folded name passes a test.
    pub(crate) fn matching(&self, test: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.names.len()).filter(|&column| test(&self.folded[column])).collect()
    }

    /// The only candidate, if there is any; several are an ambiguity that `flag` settles.
    pub(crate) fn only(&self, flag: &str, candidates: &[usize]) -> Parsed<Option<usize>> {
        if let [first, second, ..] = *candidates {
            let (first, second, role) = (&self.names[first], &self.names[second], &flag[2..]);
            return Err(
                format!("{first:?} or {second:?} could be the {role} column; choose with {flag}").into()
            );
        }
        Ok(candidates.first().copied())
    }

    pub(crate) fn listing(&self) -> String {
        const SHOWN: usize = 30;
        if !self.written {
            return format!(
                "the file has no header, so its columns are numbered from 1 to {}",
                self.names.len()
            );
        }
        let shown: Vec<_> = self.names.iter().take(SHOWN).map(|name| format!("{name:.60}")).collect();
        format!("the columns are {}{}", shown.join(", "), if self.names.len() > SHOWN { ", ..." } else { "" })
    }
}

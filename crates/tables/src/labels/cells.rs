//! From a cell to the labels that it holds.

use std::borrow::Cow;

use super::class_key;
use crate::Ids;

/// How the cells of a label column hold their labels.
pub(super) enum Form<'a> {
    Whole,
    Separated(&'a str),
    /// As Python, JSON, R or PostgreSQL write a list: `['a', 'b']`, `c("a")`, `{a,b}`.
    List,
    /// A 0 or a 1 for each class, which is named by its place from 0.
    Flags,
}

impl<'a> Form<'a> {
    /// `cells` are the column's distinct cells, but for gaps.
    pub(super) fn of(cells: &[&str], separator: Option<&'a str>) -> Self {
        match separator {
            Some("none") => return Self::Whole,
            Some(separator) => return Self::Separated(separator),
            None => {}
        }
        if are_flags(cells) {
            Self::Flags
        } else if 2 * cells.iter().filter(|cell| inside_list(cell).is_some()).count() > cells.len()
            || cells.iter().filter_map(|cell| inside_list(cell)).any(|items| items.starts_with(['"', '\'']))
        {
            Self::List
        } else {
            usual_separator(cells).map_or(Self::Whole, Self::Separated)
        }
    }

    /// The labels in a cell. A list may have none.
    pub(super) fn labels<'c>(&self, cell: &'c str) -> Vec<Cow<'c, str>> {
        match self {
            Self::Separated(separator) => cell.split(separator).map(|part| part.trim().into()).collect(),
            Self::List => inside_list(cell).map_or(vec![cell], items).into_iter().map(Cow::from).collect(),
            Self::Flags if let Some(flags) = flags(cell) => {
                (0..flags.len()).filter(|&place| flags[place]).map(|place| place.to_string().into()).collect()
            }
            Self::Whole | Self::Flags => vec![cell.into()],
        }
    }
}

/// What stands between a list's brackets.
fn inside_list(cell: &str) -> Option<&str> {
    let brackets = [("[", "]"), ("{", "}"), ("(", ")"), ("c(", ")")];
    brackets.iter().find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close)).map(str::trim)
}

/// A list's items: quoted, or between commas. NumPy leaves out the commas.
fn items(mut rest: &str) -> Vec<&str> {
    let is_numpy = rest.split_whitespace().all(|item| item.parse::<f64>().is_ok());
    let mut items = Vec::new();
    while let Some(first) = rest.chars().next() {
        let quoted = ['"', '\''].contains(&first).then(|| rest[1..].split_once(first)).flatten();
        let bare = || rest.split_once(if is_numpy { ' ' } else { ',' }).unwrap_or((rest, ""));
        let (item, after) = quoted.unwrap_or_else(bare);
        items.push(item.trim());
        rest = after.trim_start_matches([',', ' ', '\n']);
    }
    items
}

fn flags(cell: &str) -> Option<Vec<bool>> {
    let parts = inside_list(cell).unwrap_or(cell).split([',', ' ', '|', ';']).filter(|part| !part.is_empty());
    parts
        .map(|part| {
            part.parse::<f64>().ok().filter(|&flag| flag == 0.0 || flag == 1.0).map(|flag| flag == 1.0)
        })
        .collect()
}

/// Whether all the cells are equally long runs of 0 and 1. A bare `1,0` is a number.
fn are_flags(cells: &[&str]) -> bool {
    let Some(first) = cells.first().and_then(|cell| flags(cell)) else { return false };
    let least = if inside_list(cells[0]).is_some() { 2 } else { 3 };
    first.len() >= least && cells.iter().all(|cell| flags(cell).is_some_and(|own| own.len() == first.len()))
}

/// `|`, or else `;` or `,` if most cells that hold it join labels that also stand alone. That
/// keeps "Korea, Republic of" whole.
fn usual_separator(cells: &[&str]) -> Option<&'static str> {
    let keys: Ids =
        cells.iter().filter(|cell| !cell.contains([';', ','])).map(|cell| class_key(cell)).collect();
    // Spreadsheets in much of Europe write 1.0 as `1,0`.
    let are_decimals = cells.iter().filter_map(|cell| cell.split_once(',')).all(|pair| pair.1 == "0");
    ["|", ";", ","].into_iter().filter(|&separator| separator != "," || !are_decimals).find(|&separator| {
        let joined = cells.iter().filter(|cell| cell.contains(separator));
        let is_known = |cell: &&&str| cell.split(separator).all(|part| keys.node(&class_key(part)).is_some());
        let (count, known) = (joined.clone().count(), joined.filter(is_known).count());
        count > 0 && (separator == "|" || 2 * known > count)
    })
}

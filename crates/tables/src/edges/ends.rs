//! Which columns of the edges table are the two ends and the weight.

use crate::encoder::EdgeChoices;
use crate::error::{Parsed, ensure};
use crate::sheet::{Expected, Header, Rows, Sheet, fold_name};
use crate::{Ids, Options};

use super::end_names::{END_NAMES, usual_ends};
use super::misread::expect_row_per_edge;

pub(super) fn open(options: &Options, earlier: Option<&EdgeChoices>, ids: &Ids) -> Parsed<Sheet> {
    let flagged = [&options.source, &options.target, &options.weight].into_iter().flatten();
    let earlier = earlier.into_iter().flat_map(|choices| [&choices.source, &choices.target]);
    let usual = END_NAMES.as_flattened().iter().copied().chain([":start_id", ":end_id", "weight"]);
    let names = flagged.chain(earlier).map(String::as_str).chain(usual);
    // In a graph of words, "from" is a node.
    let names = names.filter(|name| name.parse::<f64>().is_err() && ids.node(name).is_none());
    let judge = |rows: &Rows| starts_with_header(rows, ids);
    Sheet::open(
        &options.edges,
        &Expected { header: options.edges_header, names: names.map(fold_name).collect(), judge: &judge },
    )
}

/// A row that names no node is a header if the rows below it do, or if only they hold numbers.
fn starts_with_header(rows: &Rows, ids: &Ids) -> Parsed<bool> {
    let has_number = |row: &Vec<&str>| row.iter().any(|cell| cell.parse::<f64>().is_ok());
    let listed = |row: &Vec<&str>| row.iter().filter(|cell| ids.node(cell).is_some()).count();
    let (first, below) = (&rows[0], &rows[1..]);
    if END_NAMES.iter().any(|names| first.starts_with(names)) {
        return Ok(true);
    }
    let recurs = below.iter().flatten().any(|cell| !cell.is_empty() && first.contains(cell));
    if listed(first) > 0 || has_number(first) || recurs {
        return Ok(false);
    }
    ensure!(
        below.iter().all(|row| listed(row) > 0 || has_number(row)),
        "{:?} could be an edge or the columns' names; choose with Options::edges_header = true or Options::edges_header = false",
        first.join(", ")
    );
    Ok(true)
}

/// The source column, the target column and any weight column.
pub(super) fn choose_columns(
    sheet: &Sheet,
    nodes: usize,
    options: &Options,
    earlier: Option<&EdgeChoices>,
) -> Parsed<Vec<usize>> {
    let header = &sheet.header;
    let is_ignored = |column: usize| is_ignored(header, options, column);
    let weight = match (header.flagged("Options::weight", options.weight.as_deref())?, earlier) {
        (Some(given), _) => Some(given),
        (None, Some(earlier)) => (earlier.weight.as_deref())
            .map(|name| {
                let listing = header.listing();
                header
                    .named(name)
                    .ok_or(format!("training had weights in {name:?}, but {listing}; use Options::weight"))
            })
            .transpose()?,
        (None, None) => header.named("weight").filter(|&column| !is_ignored(column)),
    };
    let before = earlier.and_then(|choices| header.named(&choices.source).zip(header.named(&choices.target)));
    let source = header.flagged("Options::source", options.source.as_deref())?;
    let target = header.flagged("Options::target", options.target.as_deref())?;
    let is_free = |&column: &usize| {
        Some(column) != weight && !is_ignored(column) && !(header.written && header.is_unnamed(column))
    };
    let free: Vec<usize> = (0..header.names.len()).filter(is_free).collect();
    let (source, target) = match (source, target) {
        (Some(source), Some(target)) => (source, target),
        _ => {
            let by_position =
                (free.len() == 2 || (free.len() > 2 && !header.written)).then(|| (free[0], free[1]));
            let usual = if before.is_some() { before } else { usual_ends(header, &free)? };
            if usual.is_none() || !header.written {
                expect_row_per_edge(sheet, nodes)?;
            }
            let (first, second) = usual.or(by_position).ok_or_else(|| {
                format!(
                    "cannot tell the two ends of an edge: {}. Use Options::source and Options::target",
                    header.listing()
                )
            })?;
            let (first, second) = if source == Some(second) || target == Some(first) {
                (second, first)
            } else {
                (first, second)
            };
            (source.unwrap_or(first), target.unwrap_or(second))
        }
    };
    ensure!(
        source != target && weight != Some(source) && weight != Some(target),
        "Options::source, Options::target and Options::weight must be different columns"
    );
    Ok([source, target].into_iter().chain(weight).collect())
}

/// Whether a flag or the header leaves a column out.
pub(super) fn is_ignored(header: &Header, options: &Options, column: usize) -> bool {
    header.is_skipped(column) || options.ignore.iter().any(|name| header.named(name) == Some(column))
}

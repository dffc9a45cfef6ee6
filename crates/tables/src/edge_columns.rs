//! The edges table's other columns, as a few values per edge.

use nodewise_graph::{EdgeColumn, Measure};
use rayon::prelude::*;

use crate::error::{Parsed, ensure};
use crate::infer::Inference;
use crate::rule::Rule;
use crate::sheet::{Block, Cells, ColumnView, Header, fold_name};
use crate::values::Style;
use crate::{Column, Options, Role};

/// Each value gives every node several statistics, so a column keeps only its commonest tokens or its first numbers.
const MOST_TOKENS: usize = 12;
const MOST_NUMBERS: usize = 8;

/// Each column's name, and how it is read.
pub(crate) type Rules = Vec<(String, Rule)>;

/// The rules of the `columns` that give values, and what was decided for each.
pub(crate) fn learn(
    columns: &[ColumnView],
    header: &Header,
    options: &Options,
    style: Style,
) -> Parsed<(Rules, Vec<Column>)> {
    let decide = |&column: &ColumnView| -> Parsed<_> {
        let is_it = |name: &String| header.named(name) == header.named(column.name);
        let (is_kept, kind) =
            (options.keep.iter().any(is_it), options.kinds.iter().find(|pair| is_it(&pair.0)));
        let inference = Inference { column, style, period: None, has_header: header.written, is_kept };
        let mut decision = inference.decide(kind.map(|pair| pair.1))?;
        let (name, reason) = (column.name.to_owned(), &decision.reason);
        ensure!(
            decision.rule.is_some() || !is_kept,
            "Options::keep names {name:?}, which gives no feature: {reason}"
        );
        if let Some(Rule::Bag { vocabulary, .. }) = &mut decision.rule
            && vocabulary.len() > MOST_TOKENS
        {
            *vocabulary = vocabulary.iter().take(MOST_TOKENS).collect();
            decision.reason += &format!("; only the {MOST_TOKENS} commonest are counted");
        }
        let role = decision.rule.as_ref().map_or(Role::Ignored, |rule| Role::Feature(rule.kind()));
        let features = decision.rule.as_ref().map_or(0, |rule| measures(rule).len());
        Ok((
            decision.rule.map(|rule| (name.clone(), rule)),
            Column { name, role, features, reason: decision.reason },
        ))
    };
    let decided: Vec<_> = columns.par_iter().with_max_len(1).map(decide).collect();
    let (rules, columns): (Vec<_>, _) = decided.into_iter().collect::<Parsed<_>>()?;
    let mut rules: Rules = rules.into_iter().flatten().collect();
    // The order of the columns must change nothing.
    rules.sort_by_cached_key(|(name, _)| fold_name(name));
    Ok((rules, columns))
}

/// What each of the values of a rule is.
fn measures(rule: &Rule) -> Vec<Measure> {
    match rule {
        Rule::Value { notation, .. } if notation.is_date() => vec![Measure::Time],
        Rule::Value { .. } => vec![Measure::Amount],
        Rule::Bag { vocabulary, .. } => vec![Measure::Tokens(vocabulary.len().min(MOST_TOKENS) as u8)],
        Rule::Vector { scales, .. } => vec![Measure::Amount; scales.len().min(MOST_NUMBERS)],
    }
}

/// The values that `rules` give each edge.
pub(crate) fn edge_columns(rules: &Rules) -> Vec<EdgeColumn> {
    let named = |(name, rule): &(String, Rule)| {
        Vec::from_iter(measures(rule).into_iter().map(|measure| EdgeColumn { name: name.clone(), measure }))
    };
    rules.iter().flat_map(named).collect()
}

/// The values of every row in turn. Rule `i` reads `columns[i]`, in whatever notation that has now.
pub(crate) fn read(rules: &Rules, columns: &[ColumnView], style: Style) -> Parsed<Vec<f32>> {
    let (mut rules, Some(first)) = (rules.clone(), columns.first()) else { return Ok(Vec::new()) };
    for ((_, rule), &column) in rules.iter_mut().zip(columns) {
        if let Rule::Value { notation, .. } = rule {
            *notation = notation.settled(column, style, true)?;
        }
    }
    let of_block = |block: &Block| -> Parsed<_> {
        let cells = columns.iter().map(|column| &block.columns[column.index]);
        values(&rules, cells, block.lines.len()).map_err(|(place, row, fault)| {
            block.cell(columns[place].index, row).fault(&rules[place].0, fault).into()
        })
    };
    let parts: Vec<_> = first.blocks.par_iter().map(of_block).collect();
    Ok(parts.into_iter().collect::<Parsed<Vec<_>>>()?.concat())
}

/// The values of some `rows`, given each rule's cells. The error gives the rule, the row, and the end of a sentence.
pub(crate) fn values<'a>(
    rules: &Rules,
    cells: impl Iterator<Item = &'a Cells>,
    rows: usize,
) -> Result<Vec<f32>, (usize, usize, &'static str)> {
    let width = edge_columns(rules).len();
    let (mut all, mut first) = (vec![f32::NAN; rows * width], 0);
    for (place, ((_, rule), cells)) in rules.iter().zip(cells).enumerate() {
        let (count, own) = (measures(rule).len(), all.get_mut(first..).unwrap_or_default());
        match rule {
            Rule::Value { notation, scale, .. } => notation.read_all(cells).map(|values| {
                // A sum needs the true zero of an amount, while a time needs the precision.
                let origin = if notation.is_date() { scale.centre() } else { 0.0 };
                own.iter_mut().step_by(width).zip(values.iter()).for_each(|(own, value)| {
                    *own = (value - origin).clamp(f32::MIN.into(), f32::MAX.into()) as f32;
                });
            }),
            Rule::Bag { .. } => {
                own.iter_mut().step_by(width).for_each(|set| *set = 0.0);
                rule.encode(cells, |row, token, _| own[row * width] += 2f32.powi(token as i32))
            }
            Rule::Vector { .. } => rule.encode(cells, |row, feature, value| {
                own[row * width..][..count]
                    .get_mut(feature as usize)
                    .into_iter()
                    .for_each(|own| *own = value);
            }),
        }
        .map_err(|(row, fault)| (place, row, fault))?;
        first += count;
    }
    Ok(all)
}

//! How one column's cells become features.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use crate::scale::Scale;
use crate::sheet::Cells;
use crate::values::{Notation, Tokens, is_gap, parse_vector};
use crate::{Ids, Kind};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Rule {
    /// The scaled value; then the phases of the day and the week; then 1 for a gap.
    Value { notation: Notation, scale: Scale, cycles: bool, gaps: bool },
    /// A vector of length 1 over the known tokens that the cell holds.
    Bag { tokens: Tokens, vocabulary: Ids },
    /// Each of the cell's numbers, scaled; then 1 for a gap.
    Vector { scales: Vec<Scale>, gaps: bool },
}

impl Rule {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Value { notation: Notation::Number { .. }, .. } => Kind::Number,
            Self::Value { notation: Notation::Date(_) | Notation::UnixTime, .. } => Kind::Date,
            Self::Value { notation: Notation::Boolean, .. } => Kind::Boolean,
            Self::Bag { tokens: Tokens::Whole, .. } => Kind::Category,
            Self::Bag { tokens: Tokens::Items, .. } => Kind::List,
            Self::Bag { tokens: Tokens::Words, .. } => Kind::Text,
            Self::Vector { .. } => Kind::Vector,
        }
    }

    /// Whether its last feature marks the gaps.
    pub(crate) fn marks_gaps(&self) -> bool {
        matches!(self, Self::Value { gaps: true, .. } | Self::Vector { gaps: true, .. })
    }

    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Value { cycles, gaps, .. } => 1 + 4 * usize::from(*cycles) + usize::from(*gaps),
            Self::Bag { vocabulary, .. } => vocabulary.len(),
            Self::Vector { scales, gaps } => scales.len() + usize::from(*gaps),
        }
    }

    /// Gives `put` the row, the feature and the value of each of the cells' features that may not be 0.
    /// A row's features ascend. The error gives the row of a cell, and ends a sentence about it.
    pub(crate) fn encode(
        &self,
        cells: &Cells,
        mut put: impl FnMut(usize, u32, f32),
    ) -> Result<(), (usize, &'static str)> {
        match self {
            Self::Value { notation, scale, cycles, gaps } => {
                let values = notation.read_all(cells)?;
                // A loop of its own is vectorised.
                let scaled: Vec<f32> = values.iter().map(|&value| scale.apply(value)).collect();
                for (row, (&value, scaled)) in values.iter().zip(scaled).enumerate() {
                    if value.is_nan() {
                        put(row, self.width() as u32 - 1, f32::from(*gaps));
                        continue;
                    }
                    put(row, 0, scaled);
                    if *cycles {
                        let phases =
                            [value, value / 7.0].map(|turns| (TAU * turns.rem_euclid(1.0)).sin_cos());
                        let waves = phases.into_iter().flat_map(|(sine, cosine)| [sine, cosine]);
                        (1..).zip(waves).for_each(|(feature, wave)| put(row, feature, 0.5 * wave as f32));
                    }
                }
            }
            Self::Bag { tokens, vocabulary } => {
                let mut known = Vec::new();
                for (row, text) in cells.iter().enumerate() {
                    tokens.each(text, |token| known.extend(vocabulary.node(token)));
                    known.sort_unstable();
                    known.dedup();
                    let value = (known.len() as f32).sqrt().recip();
                    known.drain(..).for_each(|feature| put(row, feature, value));
                }
            }
            Self::Vector { scales, gaps } => {
                let mut values = Vec::new();
                for (row, text) in cells.iter().enumerate() {
                    parse_vector(text, &mut values).map_err(|fault| (row, fault))?;
                    if values.is_empty() || is_gap(text) {
                        gaps.then(|| put(row, scales.len() as u32, 1.0));
                        continue;
                    }
                    if values.len() != scales.len() {
                        return Err((row, "has another count of numbers than the column's other vectors"));
                    }
                    let known =
                        (0..).zip(values.iter().zip(scales)).filter(|(_, (value, _))| !value.is_nan());
                    known.for_each(|(feature, (&value, scale))| put(row, feature, scale.apply(value)));
                }
            }
        }
        Ok(())
    }
}

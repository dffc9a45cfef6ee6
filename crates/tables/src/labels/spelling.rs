//! Which spellings of a label mean the same class.

use crate::values::normalise;

/// Longer numbers could share a float.
const MOST_DIGITS: usize = 15;

/// What all spellings of one class have in common: the label in one letter case, one Unicode form and
/// one number format, with single spaces.
///
/// ```
/// use nodewise_tables::class_key;
///
/// assert_eq!(class_key("1.0"), class_key("1"));
/// assert_eq!(class_key("Zoë"), class_key("ZOE\u{308}"));
/// ```
pub fn class_key(label: &str) -> String {
    // Going through capitals also folds ß and the Greek final sigma.
    let folded = normalise(label).to_uppercase().to_lowercase().replace('\u{2212}', "-");
    let folded = folded.split_whitespace().collect::<Vec<_>>().join(" ");
    // Adding zero turns −0 into 0.
    number(&folded).map_or(folded, |number| (number + 0.0).to_string())
}

/// The value of a label that is a plain number. A comma is a decimal mark unless three digits follow it.
pub(super) fn number(label: &str) -> Option<f64> {
    let value: f64 = match label.split_once(',') {
        Some((whole, fraction)) if fraction.len() != 3 => format!("{whole}.{fraction}").parse().ok()?,
        _ => label.parse().ok()?,
    };
    (value.abs() < 10f64.powi(MOST_DIGITS as i32)).then_some(value)
}

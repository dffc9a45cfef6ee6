//! Labels that stand for "no label", and those that might.

use super::spelling::number;
use crate::values::{is_gap, parse_boolean};

/// Words that people write for a label that they lack, and sometimes mean as a class.
const PLACEHOLDERS: [&str; 24] = [
    "unknown",
    "unk",
    "unlabelled",
    "unlabeled",
    "notlabelled",
    "notlabeled",
    "nolabel",
    "missing",
    "undefined",
    "undetermined",
    "unclassified",
    "uncategorized",
    "uncategorised",
    "unassigned",
    "unspecified",
    "notknown",
    "notavailable",
    "notset",
    "nodata",
    "blank",
    "tbd",
    "todo",
    "predict",
    "nil",
];
/// Among these, `NA` is North America.
const REGION_CODES: [&str; 7] = ["eu", "us", "usa", "emea", "apac", "latam", "anz"];
const REGION_NAMES: [&str; 3] = ["europe", "asia", "africa"];

/// What a label stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Class,
    Gap,
    /// The label could be a gap or a class, so the user must say.
    Unclear,
}

/// Whether software writes this for a missing label.
fn is_marker(label: &str) -> bool {
    is_gap(label)
        || ["n.a.", ".", "<null>", "[null]", "(null)", "(blank)", "<nil>"].contains(&&*label.to_lowercase())
}

/// Whether a word says that something is not known.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let letters = || text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase);
    let is_dashes = text.len() > 1 && text.chars().all(|letter| "?-".contains(letter));
    is_dashes || PLACEHOLDERS.iter().any(|word| word.chars().eq(letters()))
}

/// The labels of a column that are plainly classes, by which the others are judged.
pub(super) struct Company<'a> {
    labels: Vec<&'a str>,
    /// Ascending and distinct. Empty unless all the labels are numbers.
    numbers: Vec<f64>,
}

impl<'a> Company<'a> {
    pub(super) fn new(labels: impl Iterator<Item = &'a str>) -> Self {
        let labels: Vec<_> = labels.filter(|label| !is_marker(label) && !is_placeholder(label)).collect();
        let mut numbers: Vec<f64> =
            labels.iter().map(|label| number(label)).collect::<Option<_>>().unwrap_or_default();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        Self { labels, numbers }
    }

    /// A marker is a gap unless it is spelled like the classes. `marks_gaps` tells whether the file
    /// writes it for missing numbers.
    pub(super) fn meaning(&self, label: &str, marks_gaps: impl Fn(&str) -> bool) -> Meaning {
        let has = |words: &[&str]| self.labels.iter().any(|other| words.contains(&&*other.to_lowercase()));
        let alike = self.labels.iter().filter(|other| !is_answer(other) && has_shape_of(other, label));
        let is_usual = || 2 * alike.count() >= self.labels.len().max(1);
        match label.to_lowercase().as_str() {
            "na" if has(&REGION_NAMES) => Meaning::Unclear,
            "na" if has(&REGION_CODES) || is_usual() => {
                if marks_gaps(label) {
                    Meaning::Unclear
                } else {
                    Meaning::Class
                }
            }
            // No software writes sodium's symbol for a gap.
            "na" if label == "Na" => Meaning::Unclear,
            "none" if self.labels.iter().any(|other| !is_answer(other) && has_case_of(other, label)) => {
                Meaning::Unclear
            }
            "-" if has(&["+"]) => Meaning::Class,
            _ if is_marker(label) => Meaning::Gap,
            _ if is_placeholder(label) || number(label).is_some_and(|value| self.is_sentinel(value)) => {
                Meaning::Unclear
            }
            _ => Meaning::Class,
        }
    }

    /// Whether a number stands apart as −1, −100, 99 or 255 do, where they mean "no label".
    fn is_sentinel(&self, value: f64) -> bool {
        let is_code = [99.0, 255.0, 999.0, 9999.0, 99999.0].contains(&value);
        match self.numbers[..] {
            [-1.0, 1.0] | [_] => false,
            [least, next, ..] if value == least => least < 0.0 && least.fract() == 0.0 && next >= 0.0,
            [.., below, most] => value == most && is_code && most > 4.0 * below,
            [] => {
                (value < 0.0 || is_code)
                    && self.labels.iter().filter_map(|label| number(label)).all(|n| n == value)
            }
        }
    }
}

/// Whether a label is one of a yes-or-no pair, which no code or scale of grades is.
fn is_answer(label: &str) -> bool {
    parse_boolean(label).is_some() || ["ok", "ko", "ng"].contains(&&*label.to_lowercase())
}

/// Whether two labels have capitals and small letters in the same places.
fn has_shape_of(label: &str, other: &str) -> bool {
    let shape = |letter: char| (letter.is_uppercase(), letter.is_lowercase());
    label.chars().map(shape).eq(other.chars().map(shape))
}

/// Whether two words start in the same way: `ab`, `Ab` or `AB`.
fn has_case_of(label: &str, other: &str) -> bool {
    let start = |word: &str| word.chars().take(2).collect::<String>();
    has_shape_of(&start(label), &start(other))
}

//! Columns of numbers that name or count the rows, and measure nothing.

use crate::name_words::name_words;
use crate::sheet::{ColumnView, fold_name};

/// Fewer values than this do not show whether a column is a key.
const FEW: usize = 20;
/// No amount or count is this large in every row.
const LONG: f64 = 1e14;

/// Last words of a name that say its values name things.
const CODE_WORDS: [&str; 22] = [
    "number", "id", "uid", "uuid", "guid", "key", "code", "serial", "no", "nr", "zip", "zipcode", "postcode",
    "phone", "isbn", "ssn", "sku", "hash", "idx", "iban", "ean", "barcode",
];
/// Words of a name that say its values are amounts or counts, however they look.
const AMOUNT_WORDS: [&str; 19] = [
    "amount",
    "price",
    "cost",
    "balance",
    "revenue",
    "sales",
    "income",
    "assets",
    "cap",
    "population",
    "total",
    "count",
    "size",
    "bytes",
    "views",
    "score",
    "value",
    "rank",
    "ranking",
];
/// Words of a name that say its values are times or places.
const PLACE_WORDS: [&str; 11] =
    ["time", "timestamp", "ts", "date", "at", "created", "updated", "year", "age", "x", "y"];
/// What pandas, R, Polars and Spark call the row numbers that they save.
const INDEX_NAMES: [&str; 9] =
    ["index", "level_0", "...1", "_c0", "row_nr", "rownames", "rowname", "row.names", "rowid"];

/// What a column's name says of its numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hint {
    Code,
    Amount,
    Place,
    None,
}

impl Hint {
    pub(crate) fn of(name: &str) -> Self {
        let words = name_words(name);
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        match words.last() {
            Some(last) if CODE_WORDS.contains(&last.as_str()) => Self::Code,
            _ if has(&AMOUNT_WORDS) => Self::Amount,
            _ if has(&PLACE_WORDS) => Self::Place,
            _ => Self::None,
        }
    }
}

/// Why a column's `values`, in the order of its rows and with NaN for a gap, are no feature, if they are not.
pub(crate) fn why_not_a_feature(
    column: ColumnView,
    has_header: bool,
    values: &[f64],
) -> Option<&'static str> {
    if values.iter().any(|value| value.fract().abs() > 0.0 || *value < 0.0) {
        return None;
    }
    let values: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let (name, hint) = (fold_name(column.name), Hint::of(column.name));
    let (least, most) =
        values.iter().fold((f64::MAX, f64::MIN), |(a, b), &value| (a.min(value), b.max(value)));
    let mut seen = hashbrown::HashSet::with_hasher(foldhash::fast::RandomState::default());
    let mut distinct = || {
        seen.extend(values.iter().map(|value| value.to_bits()));
        seen.len()
    };
    let is_unnamed = has_header && column.index == 0 && name == "column 1";
    let is_index = is_unnamed
        || ["unnamed: 0", "__index_level_"].iter().any(|start| name.starts_with(start))
        || INDEX_NAMES.contains(&name.as_str());
    // R's `read.csv` calls an unnamed first column X.
    let may_count = hint == Hint::None || (name == "x" && column.index <= 1);
    let is_monotone = values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    // Tables that were joined end to end repeat their row numbers.
    if is_index && (is_unnamed || 5 * distinct() >= values.len()) {
        Some("row numbers")
    } else if may_count && is_monotone && values.len() >= FEW / 2 && most - least < 3.0 * values.len() as f64
    {
        Some("serial numbers in the order of the rows")
    } else if hint == Hint::None
        && least >= LONG
        && values.len() >= FEW
        && (least > 9e15 || distinct() == values.len())
    {
        // Past 2^53, distinct keys can share a float.
        Some("very long numbers that never repeat, like keys")
    } else {
        None
    }
}

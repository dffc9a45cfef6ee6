//! What the text of a cell means.

mod date;
mod number;
mod vector;
mod words;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub(super) use date::{from_serial, from_unix_time, parse_date, year_of};
pub(super) use number::{any_number, parse_number};
pub(super) use vector::{CUT_SHORT, parse_vector};
pub(super) use words::{Tokens, is_unspaced_script, normalise};

use crate::error::Parsed;
use crate::sheet::{Block, Cell, Cells, ColumnView};
use crate::{DateOrder, Decimal, Options};

/// Whether a cell stands for a missing number, date or boolean. As an id or a category,
/// `NA` is a value like any other.
pub(super) fn is_gap(text: &str) -> bool {
    const GAPS: [&str; 12] = ["", "na", "n/a", "nan", "nat", "null", "none", "#n/a", "<na>", "\\n", "-", "?"];
    text.len() <= 4 && GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(text))
}

pub(super) fn parse_boolean(text: &str) -> Option<f64> {
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let truth = among(["true", "yes", "t", "y", "1"]);
    (truth || among(["false", "no", "f", "n", "0"])).then_some(f64::from(truth))
}

/// How the cells of a column spell one value each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Notation {
    Number {
        decimal: Decimal,
        unit: String,
    },
    /// Read as days since 1970.
    Date(Option<DateOrder>),
    /// Seconds since 1970, or their thousandths, millionths or billionths. Read as days too.
    UnixTime,
    Boolean,
}

impl Notation {
    pub(super) const NUMBER: Self = Self::Number { decimal: Decimal::Point, unit: String::new() };

    pub(super) fn is_date(&self) -> bool {
        matches!(self, Self::Date(_) | Self::UnixTime)
    }

    /// The value of a cell, or `None` for a gap. The error ends a sentence about the cell.
    #[inline]
    pub(super) fn read(&self, text: &str) -> Result<Option<f64>, &'static str> {
        let (value, fault) = match self {
            Self::Number { decimal, unit } => {
                let bare =
                    if unit.is_empty() { text } else { text.strip_suffix(unit).map_or(text, str::trim_end) };
                (parse_number(bare, *decimal), "is not a number")
            }
            Self::Date(order) => {
                let serial =
                    || any_number(text).filter(|number| (1e4..1e5).contains(number)).map(from_serial);
                (parse_date(text, *order).or_else(serial), "is not a date, or not clearly one")
            }
            Self::UnixTime => {
                let days = any_number(text).map(from_unix_time).or_else(|| parse_date(text, None));
                (days, "is not a Unix time or a date")
            }
            Self::Boolean => (parse_boolean(text), "is not true or false"),
        };
        if value.is_some() || is_gap(text) { Ok(value) } else { Err(fault) }
    }

    /// The value of each cell, or NaN for a gap. The error gives the place of a cell, and ends a sentence about it.
    pub(super) fn read_all<'a>(&self, cells: &'a Cells) -> Result<Cow<'a, [f64]>, (usize, &'static str)> {
        if let (Self::Number { .. }, Some(numbers)) = (self, cells.numbers()) {
            return Ok(numbers.into());
        }
        let mut values = Vec::with_capacity(cells.most());
        for text in cells.iter() {
            values.push(self.read(text).map_err(|fault| (values.len(), fault))?.unwrap_or(f64::NAN));
        }
        Ok(values.into())
    }

    /// This notation with the decimal mark or date order that the flags give, or else that the
    /// column shows. If neither does, one that was `learned` from an earlier table holds.
    pub(super) fn settled(&self, column: ColumnView, style: Style, learned: bool) -> Parsed<Self> {
        let ambiguous = |cell: Cell, advice| Err(cell.fault(column.name, advice).into());
        Ok(match self {
            // Stored numbers have no decimal mark to choose.
            Self::Number { unit, .. } if column.has_numbers() => {
                Self::Number { decimal: Decimal::Point, unit: unit.clone() }
            }
            Self::Number { decimal, unit } => {
                let decimal = match style.decimal.map_or_else(|| decimal_of(column, unit), Evidence::For) {
                    Evidence::For(decimal) => decimal,
                    Evidence::Ambiguous(cell)
                        if style.usual_decimal.is_none() && !learned && cell.text.contains(',') =>
                    {
                        return ambiguous(
                            cell,
                            "has two readings; choose with Options::decimal = Point or Options::decimal = Comma",
                        );
                    }
                    _ => style.usual_decimal.unwrap_or(*decimal),
                };
                Self::Number { decimal, unit: unit.clone() }
            }
            Self::Date(order) => {
                let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
                let cells =
                    column.cells().filter(|cell| cell.text.bytes().take(3).any(|byte| b"/-".contains(&byte)));
                let shown = || evidence(cells, orders, |text, order| parse_date(text, Some(order)));
                Self::Date(match style.dates.map_or_else(shown, Evidence::For) {
                    Evidence::For(order) => Some(order),
                    Evidence::Ambiguous(cell) if order.is_none() => {
                        return ambiguous(
                            cell,
                            "has two readings; choose with Options::dates = DayFirst or Options::dates = MonthFirst",
                        );
                    }
                    _ => *order,
                })
            }
            Self::UnixTime | Self::Boolean => self.clone(),
        })
    }
}

/// What the flags, and a table as a whole, say of its numbers and dates.
#[derive(Clone, Copy)]
pub(super) struct Style {
    decimal: Option<Decimal>,
    dates: Option<DateOrder>,
    /// The decimal mark of the columns that show one, if they agree.
    usual_decimal: Option<Decimal>,
}

impl Style {
    pub(super) fn new(options: &Options, blocks: &[Block]) -> Self {
        let blocks = &blocks[..blocks.len().min(1)];
        let columns = (0..blocks.first().map_or(0, |block| block.columns.len())).map(|index| ColumnView {
            name: "",
            blocks,
            index,
        });
        let mut marks =
            columns.filter(|column| !column.has_numbers()).filter_map(|column| {
                match decimal_of(column, "") {
                    Evidence::For(mark) => column
                        .filled()
                        .take(100)
                        .all(|text| is_gap(text) || parse_number(text, mark).is_some())
                        .then_some(mark),
                    _ => None,
                }
            });
        let usual_decimal = marks.next().filter(|&first| marks.all(|mark| mark == first));
        Self { decimal: options.decimal, dates: options.dates, usual_decimal }
    }
}

enum Evidence<'a, T> {
    /// A cell can be read in this way only.
    For(T),
    /// No cell decides, and this one has two values.
    Ambiguous(Cell<'a>),
    /// Every cell has the same value in both readings.
    None,
}

fn decimal_of<'a>(column: ColumnView<'a>, unit: &str) -> Evidence<'a, Decimal> {
    let marked = column.cells().filter(|cell| cell.text.bytes().any(|byte| byte == b'.' || byte == b','));
    let parse =
        |text: &str, decimal| parse_number(text.strip_suffix(unit).unwrap_or(text).trim_end(), decimal);
    evidence(marked, [Decimal::Point, Decimal::Comma], parse)
}

fn evidence<'a, T: Copy>(
    cells: impl Iterator<Item = Cell<'a>>,
    ways: [T; 2],
    parse: impl Fn(&str, T) -> Option<f64>,
) -> Evidence<'a, T> {
    let mut ambiguous = None;
    for cell in cells {
        match ways.map(|way| parse(cell.text, way)) {
            [Some(_), None] => return Evidence::For(ways[0]),
            [None, Some(_)] => return Evidence::For(ways[1]),
            [first, second] if first != second => ambiguous = ambiguous.or(Some(cell)),
            _ => {}
        }
    }
    ambiguous.map_or(Evidence::None, Evidence::Ambiguous)
}

//! Which kind a column is, and its rule. Nothing here sees a label.

use crate::error::Parsed;
use crate::ids::{Counts, commonest};
use crate::keys::{Hint, why_not_a_feature};
use crate::name_words::name_words;
use crate::rule::Rule;
use crate::scale::Scale;
use crate::sheet::{Cells, ColumnView};
use crate::values::{
    CUT_SHORT, Notation, Style, Tokens, any_number, from_serial, from_unix_time, is_gap, is_unspaced_script,
    parse_boolean, parse_date, parse_vector,
};
use crate::{DateOrder, Decimal, Kind};

/// A kind is guessed from about this many cells, and then checked against all.
const SAMPLE: usize = 1000;
const MOST_CATEGORIES: usize = 1 << 12;
const MOST_WORDS: usize = 1 << 15;
/// So few distinct values are a category, whatever they look like.
const FEW: usize = 20;
/// The values from which a vector's scales are fitted, unless a thousand rows have more.
const VECTOR_SAMPLE: usize = 1 << 21;
/// The days since 1970 of 1990 and of 2040. Numbers are taken for times only if they all fall between.
const OUR_TIME: std::ops::Range<f64> = 7305.0..25567.0;
/// Words of a name that, like a past participle, let five-digit numbers be a spreadsheet's dates.
const DATE_WORDS: [&str; 8] = ["date", "time", "day", "at", "on", "seen", "since", "born"];

pub(crate) struct Decision {
    /// `None` leaves the column out.
    pub(crate) rule: Option<Rule>,
    pub(crate) reason: String,
    /// About how many non-zeros the column gives.
    pub(crate) entries: usize,
}

impl Decision {
    fn ignore(reason: impl Into<String>) -> Parsed<Self> {
        Ok(Self { rule: None, reason: reason.into(), entries: 0 })
    }
}

/// Evenly spread cells that are no gaps.
pub(crate) fn sample(column: ColumnView) -> Cells {
    let spread = column.select((0..).step_by(column.rows().div_ceil(SAMPLE).max(1)));
    let spread: Vec<_> = spread.iter().filter(|text| !is_gap(text)).collect();
    if spread.len() >= SAMPLE / 10 {
        return spread.into_iter().collect();
    }
    column.filled().filter(|text| !is_gap(text)).take(SAMPLE).collect()
}

fn share(sample: &[&str], test: impl Fn(&str) -> bool) -> f64 {
    sample.iter().filter(|text| test(text)).count() as f64 / sample.len().max(1) as f64
}

fn is_number(text: &str) -> bool {
    any_number(text).is_some()
}

/// Numbers, with the unit that follows most of them, as in "12 kg".
fn number_notation(sample: &[&str]) -> Notation {
    fn unit_of(text: &str) -> Option<&str> {
        let (number, unit) = text.rsplit_once(char::is_whitespace)?;
        (unit.len() <= 8 && !unit.contains(|c: char| c.is_ascii_digit()) && is_number(number)).then_some(unit)
    }
    let unit = sample.iter().find_map(|text| unit_of(text));
    let unit = unit.filter(|&unit| share(sample, |text| unit_of(text) == Some(unit)) > 0.9);
    Notation::Number { decimal: Decimal::Point, unit: unit.unwrap_or_default().into() }
}

/// The notation of more than half of the cells, if they are dates or numbers.
pub(crate) fn notation_of(name: &str, sample: &[&str]) -> Option<Notation> {
    let number = number_notation(sample);
    let is_date = |text: &str| {
        [DateOrder::DayFirst, DateOrder::MonthFirst]
            .into_iter()
            .any(|order| parse_date(text, Some(order)).is_some())
    };
    let all_fall_in_our_time = |days: fn(f64) -> f64| {
        let is_time = |text: &&str| any_number(text).is_some_and(|time| OUR_TIME.contains(&days(time)));
        !sample.is_empty()
            && sample.iter().all(|text| text.starts_with(char::is_numeric))
            && sample.iter().all(is_time)
    };
    let names_an_event =
        || name_words(name).iter().any(|word| word.ends_with("ed") || DATE_WORDS.contains(&word.as_str()));
    if Hint::of(name) != Hint::Amount && all_fall_in_our_time(from_unix_time) {
        Some(Notation::UnixTime)
    } else if Hint::of(name) != Hint::Amount && all_fall_in_our_time(from_serial) && names_an_event() {
        Some(Notation::Date(None))
    } else if number != Notation::NUMBER || share(sample, is_number) > 0.5 {
        Some(number)
    } else {
        (share(&sample[..sample.len().min(100)], is_date) > 0.5).then_some(Notation::Date(None))
    }
}

/// One column, with all that its rule depends on.
pub(crate) struct Inference<'a> {
    pub(crate) column: ColumnView<'a>,
    pub(crate) style: Style,
    /// The rows that may give scales and vocabularies, if not all may.
    pub(crate) period: Option<&'a [bool]>,
    pub(crate) has_header: bool,
    /// Whether the user wants it even if it looks like a key.
    pub(crate) is_kept: bool,
}

impl Inference<'_> {
    pub(crate) fn decide(&self, given: Option<Kind>) -> Parsed<Decision> {
        let sample = sample(self.column);
        let sample: Vec<&str> = sample.iter().collect();
        let Some(kind) = given else { return self.infer(&sample) };
        let mut decision = match kind {
            Kind::Number => self.values(&number_notation(&sample), false),
            Kind::Date if notation_of("", &sample) == Some(Notation::UnixTime) => {
                self.values(&Notation::UnixTime, false)
            }
            Kind::Date => self.values(&Notation::Date(None), false),
            Kind::Boolean => self.values(&Notation::Boolean, false),
            Kind::Category => self.bag(Tokens::Whole, self.count(Tokens::Whole, None), 1),
            Kind::List => self.bag(Tokens::Items, self.count(Tokens::Items, None), 1),
            Kind::Text => self.bag(Tokens::Words, self.count(Tokens::Words, None), 1),
            Kind::Vector => self.vectors(&sample),
        }?;
        decision.reason.insert_str(0, "set by --kind; ");
        Ok(decision)
    }

    fn infer(&self, sample: &[&str]) -> Parsed<Decision> {
        let column = self.column;
        if sample.is_empty() {
            return Decision::ignore("it is empty");
        }
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let is_boolean = |text: &str| parse_boolean(text).is_some() || is_gap(text);
        // The sample rules out most columns before any stored number is written as text.
        if !sample.iter().all(|text| is_digits(text))
            && sample.iter().copied().chain(column.filled()).all(is_boolean)
        {
            return self.values(&Notation::Boolean, false);
        }
        let hint = Hint::of(column.name);
        let notation = notation_of(column.name, sample);
        if (notation.is_none() || sample.iter().all(|text| is_digits(text))) && are_vectors(sample, hint) {
            return self.vectors(sample);
        }
        let is_padded = |text: &str| text.len() > 1 && text.starts_with('0') && is_digits(text);
        let is_code = hint == Hint::Code || (hint == Hint::None && share(sample, is_padded) > 0.02);
        match notation.filter(|_| {
            !is_code || self.is_kept && 2 * self.count(Tokens::Whole, None).iter().len() > column.rows()
        }) {
            // An export may declare codes as strings, but it also declares dates so.
            Some(Notation::Number { .. })
                if column.name.to_lowercase().ends_with(":string") && has_text(column) =>
            {
                self.texts(sample, false)
            }
            Some(notation) => self.values(&notation, !notation.is_date() && !self.is_kept),
            None => self.texts(sample, is_code),
        }
    }

    fn is_in_period(&self, row: usize) -> bool {
        self.period.is_none_or(|period| period[row])
    }

    fn values(&self, notation: &Notation, may_be_keys: bool) -> Parsed<Decision> {
        let column = self.column;
        let notation = notation.settled(column, self.style, false)?;
        let mut values = Vec::with_capacity(column.rows());
        for block in column.blocks {
            let read = notation.read_all(&block.columns[column.index]).map_err(|(row, fault)| {
                let advice = format!(
                    "correct it, or use Options::kinds {:?} or Options::ignore",
                    format!("{}=category", column.name)
                );
                block.cell(column.index, row).fault(column.name, format_args!("{fault}; {advice}"))
            })?;
            values.extend(read.iter());
        }
        if may_be_keys && let Some(reason) = why_not_a_feature(column, self.has_header, &values) {
            return Decision::ignore(reason);
        }
        let mut in_period = (0..).map(|row| self.is_in_period(row));
        values.retain(|_| in_period.next() == Some(true));
        let rows = values.len();
        values.retain(|value| !value.is_nan());
        let missing = rows - values.len();
        let is_flag = values.iter().all(|&value| value == 0.0 || value == 1.0);
        let scale = match (Scale::fit(&mut values), values.first()) {
            (Some(_), _) if is_flag => Scale::around(0.0),
            (Some(scale), _) => scale,
            (None, Some(&only)) if missing > 0 => Scale::around(only),
            (None, _) if self.period.is_some() => {
                return Decision::ignore("it never varies in the training period");
            }
            (None, _) => return Decision::ignore("it never varies"),
        };
        let cycles = notation.is_date() && values.iter().any(|days| days.fract() != 0.0);
        let off_centre = values.iter().filter(|&&value| value != scale.centre()).count();
        let reason = match notation {
            Notation::Number { .. } if is_flag => "0 or 1".into(),
            Notation::Number { .. } => format!("median {}", scale.centre()),
            Notation::Date(_) if cycles => "dates with times of day".into(),
            Notation::Date(_) => "dates".into(),
            Notation::UnixTime => "Unix times".into(),
            Notation::Boolean => "true or false".into(),
        };
        Ok(Decision {
            reason: if missing > 0 { format!("{reason}; {missing} missing") } else { reason },
            entries: (off_centre + missing + 4 * usize::from(cycles) * values.len()) * column.rows() / rows,
            rule: Some(Rule::Value { notation, scale, cycles, gaps: missing > 0 }),
        })
    }

    /// A cell with another count of numbers than the commonest is refused when it is encoded.
    fn vectors(&self, sample: &[&str]) -> Parsed<Decision> {
        let (column, mut values) = (self.column, Vec::new());
        let mut widths: Vec<usize> =
            vectors_in(sample).iter().map(Vec::len).filter(|&width| width > 0).collect();
        widths.sort_unstable();
        let width = widths.get(widths.len() / 2).copied().unwrap_or(1);
        let step = column.rows().div_ceil(SAMPLE.max(VECTOR_SAMPLE / width));
        let (mut dimensions, mut gaps, mut rows) = (vec![Vec::new(); width], false, 0);
        for (row, cell) in column.cells().enumerate().filter(|(row, _)| self.is_in_period(*row)) {
            let is_empty = is_gap(cell.text) || cell.text == "[]";
            gaps |= is_empty;
            if !is_empty && (row % step == 0 || rows < SAMPLE / 10) {
                parse_vector(cell.text, &mut values).map_err(|fault| {
                    cell.fault(column.name, format_args!("{fault}; correct it, or use Options::ignore"))
                })?;
                let known = dimensions.iter_mut().zip(&values).filter(|(_, value)| !value.is_nan());
                known.for_each(|(dimension, &value)| dimension.push(value));
                rows += 1;
            }
        }
        if dimensions.iter().all(|values| values.iter().all(|value| *value == values[0])) && !gaps {
            return Decision::ignore("it never varies");
        }
        let scales: Vec<_> = dimensions.iter_mut().map(|values| Scale::fit_or_keep(values)).collect();
        let off_centre = |(values, scale): (&Vec<f64>, &Scale)| {
            values.iter().filter(|&&value| value != scale.centre()).count()
        };
        Ok(Decision {
            entries: dimensions.iter().zip(&scales).map(off_centre).sum::<usize>() * column.rows()
                / rows.max(1),
            reason: format!("{width} numbers in each cell"),
            rule: Some(Rule::Vector { scales, gaps }),
        })
    }

    fn texts(&self, sample: &[&str], is_code: bool) -> Parsed<Decision> {
        let mean = |tokens: Tokens| {
            let mut total = 0;
            sample.iter().for_each(|text| tokens.each(text, |_| total += 1));
            total as f64 / sample.len() as f64
        };
        let series = vectors_in(sample);
        let has_fractions =
            |values: &&Vec<f64>| values.len() > 1 && values.iter().any(|value| value.fract().abs() > 0.0);
        if 2 * series.iter().filter(has_fractions).count() > sample.len() {
            return Decision::ignore("its cells hold different counts of numbers");
        }
        let whole = self.count(Tokens::Whole, None);
        let (distinct, filled) = (whole.iter().len(), whole.total());
        if distinct == 1 && filled == self.column.rows() {
            return Decision::ignore("it never varies");
        }
        let repeats = 2 * distinct <= filled || (distinct < filled && distinct <= FEW);
        let words = mean(Tokens::Words);
        let is_list = share(sample, |text| text.contains(Tokens::BETWEEN_ITEMS)) > 0.1 && !is_code;
        if is_list && words <= 3.0 * mean(Tokens::Items) {
            let items = self.count(Tokens::Items, None);
            if 2 * items.iter().len() <= items.total() {
                return self.bag(Tokens::Items, items, 2);
            }
        }
        let spaced =
            share(sample, |text| text.contains(|c: char| c.is_whitespace() || is_unspaced_script(c)));
        if repeats && (is_code || distinct <= FEW || spaced < 0.5 || (words < 3.0 && 10 * distinct <= filled))
        {
            self.bag(Tokens::Whole, whole, 2)
        } else if spaced > 0.1 && !is_code {
            self.bag(Tokens::Words, self.count(Tokens::Words, None), 2)
        } else if self.is_kept {
            self.bag(Tokens::Whole, whole, 2)
        } else {
            Decision::ignore(format!("{distinct} distinct values in {filled} cells, like keys or codes"))
        }
    }

    /// The tokens of all the rows, or of those in a `period`.
    fn count(&self, tokens: Tokens, period: Option<&[bool]>) -> Counts {
        let mut counts = Counts::default();
        for (_, cell) in
            self.column.cells().enumerate().filter(|(row, _)| period.is_none_or(|period| period[*row]))
        {
            tokens.each(cell.text, |token| _ = counts.add(token, 1));
        }
        counts
    }

    /// A feature for each token that occurs `least` times in the period. `counts` are those of all the rows.
    fn bag(&self, tokens: Tokens, counts: Counts, least: usize) -> Parsed<Decision> {
        let (most, noun) = match tokens {
            Tokens::Whole => (MOST_CATEGORIES, "values"),
            Tokens::Items => (MOST_WORDS, "items"),
            Tokens::Words => (MOST_WORDS, "words"),
        };
        let entries = counts.total();
        let counts = if self.period.is_some() { self.count(tokens, self.period) } else { counts };
        let (vocabulary, distinct) = (commonest(counts.iter(), least, most), counts.iter().len());
        if vocabulary.is_empty() {
            let rows =
                self.period.map_or(format!("{} rows", self.column.rows()), |_| "the training period".into());
            return Decision::ignore(format!("none of its {noun} occurs twice in {rows}"));
        }
        if counts.iter().all(|(_, count)| count < least || count == self.column.rows()) {
            return Decision::ignore(format!(
                "none of its {noun} occurs twice, but for those that all rows have"
            ));
        }
        let reason = match vocabulary.len() {
            kept if kept == distinct => format!("{kept} {noun}"),
            kept => format!("the {kept} commonest of {distinct} {noun}"),
        };
        Ok(Decision { rule: Some(Rule::Bag { tokens, vocabulary }), reason, entries })
    }
}

fn has_text(column: ColumnView) -> bool {
    column.filled().any(|text| !is_gap(text) && !is_number(text))
}

/// The numbers of those of the first cells that hold nothing else.
fn vectors_in(sample: &[&str]) -> Vec<Vec<f64>> {
    let read = |text: &&str| {
        let mut values = Vec::new();
        parse_vector(text, &mut values).ok().map(|()| values)
    };
    sample.iter().filter_map(read).collect()
}

/// Whether the cells hold equally many numbers, whose places matter. Sets of item numbers are lists.
fn are_vectors(sample: &[&str], hint: Hint) -> bool {
    if parse_vector(sample[0], &mut Vec::new()) == Err(CUT_SHORT) && sample[0].contains('[') {
        return true;
    }
    let start = &sample[..sample.len().min(100)];
    let mut vectors = vectors_in(start);
    let filled = start.len() - vectors.iter().filter(|values| values.is_empty()).count();
    vectors.sort_by_key(Vec::len);
    let width = vectors
        .get(vectors.len() - filled.min(vectors.len()).div_ceil(2).min(vectors.len()))
        .map_or(0, Vec::len);
    vectors.retain(|values| values.len() == width);
    let is_item = |value: &f64| value.fract() == 0.0 && *value >= 0.0;
    let has_repeat = |values: &Vec<f64>| (1..width.min(64)).any(|at| values[..at].contains(&values[at]));
    let are_items = vectors.iter().all(|values| values.iter().all(is_item) && !has_repeat(values));
    let are_sets = are_items
        && (hint == Hint::Code || vectors.iter().all(|values| values.is_sorted()) || !start[0].contains('['));
    let is_several = width > 1 || (width == 1 && start[0].starts_with('[') && !are_items);
    is_several && 10 * vectors.len() >= 9 * filled && !are_sets
}

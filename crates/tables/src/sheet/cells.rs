//! The cells of one column of a block.

use std::fmt::Write;
use std::sync::OnceLock;

pub(crate) enum Cells {
    Texts(Texts),
    /// Numbers that the file stores as such, with NaN for a gap. Their text is made only if it is needed.
    Numbers(Vec<f64>, OnceLock<Texts>),
}

impl Cells {
    pub(crate) fn numbers(&self) -> Option<&[f64]> {
        if let Self::Numbers(numbers, _) = self { Some(numbers) } else { None }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        match self {
            Self::Texts(texts) => texts.iter(),
            Self::Numbers(numbers, texts) => texts.get_or_init(|| Texts::of_numbers(numbers)).iter(),
        }
    }

    /// No fewer than the cells.
    pub(crate) fn most(&self) -> usize {
        match self {
            Self::Texts(texts) => texts.lengths.len(),
            Self::Numbers(numbers, _) => numbers.len(),
        }
    }

    pub(super) fn shrink(&mut self) {
        if let Self::Texts(texts) = self {
            texts.text.shrink_to_fit();
            texts.lengths.shrink_to_fit();
        }
    }
}

impl From<Vec<f64>> for Cells {
    fn from(numbers: Vec<f64>) -> Self {
        Self::Numbers(numbers, OnceLock::new())
    }
}

impl<'a> FromIterator<&'a str> for Cells {
    fn from_iter<I: IntoIterator<Item = &'a str>>(cells: I) -> Self {
        let mut texts = Texts::default();
        cells.into_iter().for_each(|cell| texts.push(cell));
        Self::Texts(texts)
    }
}

/// Texts end to end. A length takes one byte, and one more for each 255 of it.
#[derive(Clone, Default)]
pub(crate) struct Texts {
    text: String,
    lengths: Vec<u8>,
}

impl Texts {
    pub(super) fn with_capacity(cells: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), lengths: Vec::with_capacity(cells) }
    }

    fn of_numbers(numbers: &[f64]) -> Self {
        let (mut texts, mut text) = (Self::default(), String::new());
        for &number in numbers {
            text.clear();
            write_number(&mut text, number);
            texts.push(&text);
        }
        texts
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        let mut length = cell.len();
        while length >= 255 {
            self.lengths.push(255);
            length -= 255;
        }
        self.lengths.push(length as u8);
    }

    fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        let (mut rest, mut lengths) = (self.text.as_str(), self.lengths.iter());
        std::iter::from_fn(move || {
            let mut length = 0;
            loop {
                let part = *lengths.next()?;
                length += usize::from(part);
                if part < 255 {
                    let cell;
                    (cell, rest) = rest.split_at(length);
                    return Some(cell);
                }
            }
        })
    }
}

/// Below this size, every whole number is an `f64`.
pub(super) const EXACT_BELOW: f64 = (1u64 << 53) as f64;

/// Whole numbers get no ".0": pandas stores ids and classes as floats if they have gaps.
pub(super) fn write_number(text: &mut String, number: f64) {
    let whole = number as i64;
    let written = match number {
        _ if number.is_nan() => Ok(()),
        // An integer is much quicker to write.
        _ if whole as f64 == number && number.abs() < EXACT_BELOW => write!(text, "{whole}"),
        _ => write!(text, "{number}"),
    };
    written.expect("a string takes any text");
}

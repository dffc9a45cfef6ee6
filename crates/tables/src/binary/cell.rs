//! What the numbers in a file are read as.

/// A value that a stored number can be checked and turned into.
pub trait Cell: Copy + Default + Send + Sync {
    /// What the number must be, to end the sentence "… is not".
    const WANTED: &str;

    /// The value that `number` stands for, if there is one.
    fn from_number(number: f64) -> Option<Self>;

    /// As [`Self::from_number`], for a whole number.
    #[inline]
    fn from_integer(integer: i64) -> Option<Self> {
        Self::from_number(integer as f64)
    }

    /// The value that `text` starts with, and the bytes that it takes.
    #[inline]
    fn from_start(text: &[u8]) -> Option<(Self, usize)> {
        let (number, length) = fast_float2::parse_partial(text).ok()?;
        Some((Self::from_number(number)?, length))
    }
}

/// A feature. NaN and infinity pass here, for `Features` to name their row and column.
impl Cell for f32 {
    const WANTED: &str = "a number";

    #[inline]
    fn from_number(number: f64) -> Option<Self> {
        Some(number as f32)
    }
}

/// An id, an offset or a count.
impl Cell for u32 {
    const WANTED: &str = "a whole number from 0 to 4294967295";

    #[inline]
    fn from_number(number: f64) -> Option<Self> {
        Some(number as u32).filter(|&whole| f64::from(whole) == number)
    }

    #[inline]
    fn from_integer(integer: i64) -> Option<Self> {
        integer.try_into().ok()
    }

    #[inline]
    fn from_start(text: &[u8]) -> Option<(Self, usize)> {
        let (mut number, mut length) = (0u32, 0);
        for digit in text.iter().take_while(|byte| byte.is_ascii_digit()) {
            (number, length) = (number.checked_mul(10)?.checked_add(u32::from(digit - b'0'))?, length + 1);
        }
        (length > 0).then_some((number, length))
    }
}

/// A class. A negative number or NaN marks an unlabelled node.
impl Cell for Option<u32> {
    const WANTED: &str = "a class number";

    #[inline]
    fn from_number(number: f64) -> Option<Self> {
        if number >= 0.0 { u32::from_number(number).map(Some) } else { Some(None) }
    }
}

impl Cell for bool {
    const WANTED: &str = "0 or 1";

    #[inline]
    fn from_number(number: f64) -> Option<Self> {
        (number == 0.0 || number == 1.0).then_some(number == 1.0)
    }
}

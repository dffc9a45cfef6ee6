use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// One spelling for accents, full-width letters and no-break spaces (NFKC).
#[inline]
pub(crate) fn normalise(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect::<String>().into() }
}

/// A category without the differences that typing brings: letter case and a last full stop.
/// A single letter keeps its case, which is then likely to mean something.
#[inline]
fn fold_value(value: &str) -> Cow<'_, str> {
    let value = value.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(value);
    let is_folded =
        value.len() == 1 || value.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_folded { value.into() } else { value.to_lowercase().into() }
}

/// Thai, kana and Han, which put no spaces between words.
pub(crate) fn is_unspaced_script(letter: char) -> bool {
    matches!(letter, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// How a cell is cut into the entries of a vocabulary.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Tokens {
    Whole,
    /// Between `|`, `;` or `,`, without the brackets and quotes of a JSON or Python list.
    Items,
    /// Runs of letters and digits in lower case; single characters in a script without spaces.
    Words,
}

impl Tokens {
    pub(crate) const BETWEEN_ITEMS: [char; 3] = ['|', ';', ','];

    #[inline]
    pub(crate) fn each(self, text: &str, mut visit: impl FnMut(&str)) {
        let text = normalise(text);
        let mut visit = |token: &str| {
            if !token.is_empty() {
                visit(token);
            }
        };
        match self {
            Self::Whole => visit(&fold_value(&text)),
            Self::Items => (text.split(Self::BETWEEN_ITEMS))
                .for_each(|item| visit(&fold_value(item.trim_matches([' ', '[', ']', '{', '}', '"', '\''])))),
            Self::Words => {
                let (text, mut start) = (text.to_lowercase(), 0);
                for (at, letter) in text.char_indices() {
                    let alone = is_unspaced_script(letter);
                    if alone || !(letter.is_alphanumeric() || letter == '_' || is_combining_mark(letter)) {
                        visit(&text[start..at]);
                        start = at + letter.len_utf8();
                    }
                    if alone {
                        visit(&text[at..start]);
                    }
                }
                visit(&text[start..]);
            }
        }
    }
}

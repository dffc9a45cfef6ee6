use super::normalise;
use crate::Decimal;

/// Reads a finite number, as programs write it or as spreadsheets show it.
#[inline]
pub(crate) fn parse_number(text: &str, decimal: Decimal) -> Option<f64> {
    // Wide tables are mostly flags and small counts.
    if let &[digit @ b'0'..=b'9'] = text.as_bytes() {
        return Some((digit - b'0').into());
    }
    let plain = decimal == Decimal::Point || !text.contains('.');
    let value =
        plain.then(|| fast_float2::parse(text).ok()).flatten().or_else(|| parse_formatted(text, decimal));
    // Nothing that is computed from values of this size overflows.
    value.filter(|value| value.abs() < 1e150)
}

/// The value of a number with either decimal mark.
pub(crate) fn any_number(text: &str) -> Option<f64> {
    parse_number(text, Decimal::Point).or_else(|| parse_number(text, Decimal::Comma))
}

/// Currency and percent signs, grouped thousands, and accountants' negatives.
#[cold]
fn parse_formatted(text: &str, decimal: Decimal) -> Option<f64> {
    fn bare(text: &str) -> &str {
        text.trim_matches(['$', '€', '£', '¥', '₹', '%', ' '])
    }
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    if text.len() > 100 {
        return None;
    }
    let text = normalise(text);
    let text = bare(&text);
    let negated = (text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS)))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let text = bare(negated.or_else(|| text.strip_prefix('+')).unwrap_or(text));
    let (mark, thousands) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (whole, fraction) = text.split_once(mark).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
    if !text.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
        return None;
    }
    let mut groups = whole.split([thousands, ' ', '\'', '’']);
    let mut digits = groups.next()?.to_owned();
    let may_group = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
    for group in groups {
        if !may_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        digits.push_str(group);
    }
    digits.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    fast_float2::parse(&digits).ok().map(|value: f64| if negated.is_some() { -value } else { value })
}

//! Several numbers in one cell.

use super::is_gap;

/// The fewest digits of 0 and 1, with nothing between them, that are flags and not a number.
const FEWEST_BITS: usize = 8;

/// Reads `[1, 2]`, `1 2`, `1|2`, `tensor([1., 2.])`, `{1,2}` or `01101001` into `values`, with NaN for a gap.
/// The error ends a sentence about the cell.
pub(crate) fn parse_vector(text: &str, values: &mut Vec<f64>) -> Result<(), &'static str> {
    values.clear();
    if text.len() >= FEWEST_BITS && text.bytes().all(|byte| matches!(byte, b'0' | b'1')) {
        values.extend(text.bytes().map(|byte| f64::from(byte - b'0')));
        return Ok(());
    }
    let inside = match (text.find('['), text.rfind(']')) {
        (Some(open), Some(close)) if open < close && matches!(&text[..open], "" | "array(" | "tensor(") => {
            text[open..close].trim_matches(['[', ']'])
        }
        _ => text.strip_prefix("c(").unwrap_or(text).trim_matches(['(', ')', '{', '}']),
    };
    // Between bars, as a Parquet list is written, nothing at all is a gap.
    let has_bars = inside.contains('|');
    let is_between = |c: char| if has_bars { c == '|' } else { c.is_whitespace() || matches!(c, ',' | ';') };
    for part in inside.split(is_between).map(str::trim).filter(|part| has_bars || !part.is_empty()) {
        let bare =
            part.strip_prefix("np.").and_then(|typed| typed.split_once('(')).map_or(part, |typed| typed.1);
        values.push(match fast_float2::parse::<f64, _>(bare.trim_end_matches(')')) {
            Ok(value) if value.abs() < 1e150 => value,
            _ if is_gap(part) => f64::NAN,
            _ if part == "..." => return Err(CUT_SHORT),
            _ => return Err("is not a vector of numbers"),
        });
    }
    Ok(())
}

/// The fault of a vector that NumPy or PyTorch printed with its middle left out.
pub(crate) const CUT_SHORT: &str = "is a vector whose middle was left out as `...` when it was saved";

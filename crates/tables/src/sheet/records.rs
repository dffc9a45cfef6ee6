//! From text to records of trimmed fields.

use csv::{ReaderBuilder, StringRecord};
use memchr::memchr_iter;

use crate::error::Parsed;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

/// Counts line ends: LF, CRLF or CR.
pub(super) fn count_lines(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// Drops the spaces around a cell, and the NULs that pad a fixed-width one.
#[inline]
pub(crate) fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] | [] => cell,
        _ => cell.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}'),
    }
}

/// Whether a record starts as a comment does. `#rust` alone could be an id.
pub(super) fn is_comment(record: &StringRecord, separator: Separator, width: usize) -> bool {
    record.get(0).and_then(|first| first.strip_prefix(['#', '%'])).is_some_and(|rest| {
        record.len() != width || rest.starts_with(' ') || (rest.is_empty() && separator == Separator::Blanks)
    })
}

/// Gives `visit` each record that is not blank, and its line, for as long as it returns `true`.
pub(super) fn each_record(
    bytes: &[u8],
    first_line: usize,
    separator: Separator,
    mut visit: impl FnMut(&StringRecord, usize) -> Parsed<bool>,
) -> Parsed<()> {
    let mut visit = |record: &StringRecord, line| {
        if record.iter().all(|cell| trim(cell).is_empty()) { Ok(true) } else { visit(record, line) }
    };
    let mut record = StringRecord::new();
    let Separator::Byte(separator) = separator else {
        for (line, fields) in
            (first_line..).zip(str::from_utf8(bytes)?.lines().flat_map(|line| line.split('\r')))
        {
            record.clear();
            record.extend(fields.split_ascii_whitespace());
            if !visit(&record, line)? {
                break;
            }
        }
        return Ok(());
    };
    let mut reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(bytes);
    // The csv crate's own count is that of the blank lines before a record, and knows no lone CR.
    let mut line_ends =
        memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    let (mut line, mut next_end) = (first_line, line_ends.next());
    loop {
        let mut start = reader.position().byte() as usize;
        if !reader.read_record(&mut record)? {
            return Ok(());
        }
        start += bytes[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        while next_end.is_some_and(|end| end < start) {
            (line, next_end) = (line + 1, line_ends.next());
        }
        if !visit(&record, line)? {
            return Ok(());
        }
    }
}

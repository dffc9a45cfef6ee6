//! A text file in pieces that end between records, so that they can be parsed in parallel.

use std::io::{BufReader, Read};

use encoding_rs_rw::{DecodingReader, MalformedError};
use memchr::{memchr_iter, memrchr2};

use super::records::{Separator, count_lines};
use crate::error::{Parsed, ensure};

const CHUNK_BYTES: usize = 1 << 20;
const MOST_LINE_BYTES: usize = 16 << 20;

pub(super) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) first_line: usize,
}

pub(super) struct Chunks {
    input: Box<dyn Read>,
    pending: Vec<u8>,
    line: usize,
    ended: bool,
}

impl Chunks {
    pub(super) fn new(input: impl Read + 'static) -> Self {
        // A byte-order mark changes the decoder to UTF-16.
        let input =
            DecodingReader::new(BufReader::with_capacity(1 << 16, input), encoding_rs::UTF_8.new_decoder());
        Self { input: Box::new(input), pending: Vec::new(), line: 1, ended: false }
    }

    /// Whole lines from the start of the file, which stay to be read.
    pub(super) fn head(&mut self) -> Parsed<&[u8]> {
        loop {
            self.fill()?;
            if self.ended {
                return Ok(&self.pending);
            }
            let end = memrchr2(b'\n', b'\r', &self.pending).map_or(0, |end| end + 1);
            if count_lines(&self.pending[..end]) > 2 || (end > 0 && self.pending.len() > MOST_LINE_BYTES) {
                return Ok(&self.pending[..end]);
            }
            self.check_length()?;
        }
    }

    pub(super) fn next(&mut self, separator: Separator) -> Parsed<Option<Chunk>> {
        let chunk = self.cut(separator);
        if chunk.is_err() {
            (self.ended, self.pending) = (true, Vec::new());
        }
        chunk
    }

    fn cut(&mut self, separator: Separator) -> Parsed<Option<Chunk>> {
        loop {
            self.fill()?;
            let (mut end, open_quote) = scan_quotes(&mut self.pending, separator);
            if self.ended {
                if let Some(quote) = open_quote {
                    let line = self.line + count_lines(&self.pending[..quote]);
                    return Err(format!("line {line}: a quote is opened and never closed").into());
                }
                end = self.pending.len();
            }
            if end > 0 {
                let first = memchr::memchr2(b'\n', b'\r', &self.pending).unwrap_or(end);
                if first > MOST_LINE_BYTES {
                    self.check_length()?;
                }
                let rest = self.pending[end..].to_vec();
                let mut bytes = std::mem::replace(&mut self.pending, rest);
                bytes.truncate(end);
                let first_line = self.line;
                self.line += count_lines(&bytes);
                return Ok(Some(Chunk { bytes, first_line }));
            }
            if self.ended {
                return Ok(None);
            }
            self.check_length()?;
        }
    }

    fn fill(&mut self) -> Parsed<()> {
        if !self.ended {
            self.pending.reserve(CHUNK_BYTES);
            self.ended = match (&mut self.input).take(CHUNK_BYTES as u64).read_to_end(&mut self.pending) {
                Err(cause) if MalformedError::wrapped_in(&cause).is_some() => {
                    let line = self.line + count_lines(&self.pending);
                    let advice = "save the file as CSV in the UTF-8 encoding";
                    return Err(format!("line {line} is not valid UTF-8 or UTF-16 text; {advice}").into());
                }
                read => read? < CHUNK_BYTES,
            };
        }
        Ok(())
    }

    fn check_length(&self) -> Parsed<()> {
        ensure!(
            self.pending.len() <= MOST_LINE_BYTES,
            "line {} is longer than the limit of {} MiB, or opens a quote that is never closed",
            self.line,
            MOST_LINE_BYTES >> 20
        );
        Ok(())
    }
}

/// Finds the end of the last whole record, and any quote that is still open.
///
/// A quote that only spaces keep from the start of its field is moved in front of them, since the
/// csv crate would take it for text.
pub(super) fn scan_quotes(bytes: &mut [u8], separator: Separator) -> (usize, Option<usize>) {
    // The last byte is left out: it may be the first half of CRLF.
    let last = bytes.len().saturating_sub(1);
    let line_end = |bytes: &[u8], from: usize, to: usize| {
        let at = from + memrchr2(b'\n', b'\r', bytes.get(from..to.min(last))?)?;
        Some(at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")))
    };
    let (mut end, mut outside_from, mut open) = (0, 0, None);
    if let Separator::Byte(separator) = separator {
        for at in memchr_iter(b'"', bytes).collect::<Vec<_>>() {
            if let Some(start) = open {
                // Text right after the quote, lines later, shows that it belongs to another field.
                let closes =
                    bytes.get(at + 1).is_none_or(|next| [separator, b'"', b' ', b'\n', b'\r'].contains(next));
                if !closes && memchr::memchr2(b'\n', b'\r', &bytes[start..at]).is_some() {
                    break;
                }
                (open, outside_from) = (None, at + 1);
                continue;
            }
            let start = at - bytes[..at].iter().rev().take_while(|&&byte| byte == b' ').count();
            let doubled = at > 0 && at == outside_from;
            if doubled || start == 0 || [separator, b'\n', b'\r'].contains(&bytes[start - 1]) {
                bytes.swap(start, at);
                end = line_end(bytes, outside_from, start).unwrap_or(end);
                open = Some(start);
            }
        }
    }
    if open.is_none() {
        end = line_end(bytes, outside_from, last).unwrap_or(end);
    }
    (end, open)
}

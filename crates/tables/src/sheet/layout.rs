//! Which separator a text file has, and where its header and its rows start.

use csv::StringRecord;

use super::cells::{Cells, Texts};
use super::chunks::{Chunk, Chunks, scan_quotes};
use super::header::check_width;
use super::matrix_market::MatrixMarket;
use super::records::{Separator, count_lines, each_record, is_comment, trim};
use super::{Block, Header, base_name, fold_name};
use crate::error::{Parsed, ensure};

/// The layout is judged from this many records.
const HEAD_RECORDS: usize = 200;

/// The first rows of a table.
pub(crate) type Rows<'a> = [Vec<&'a str>];

/// What the caller knows of a table's header.
pub(crate) struct Expected<'a> {
    /// Whether there is one, if the user said so.
    pub(crate) header: Option<bool>,
    /// Folded names that mark a row as the header.
    pub(crate) names: Vec<String>,
    /// Whether the first row is a header, where it has none of these names.
    pub(crate) judge: &'a dyn Fn(&Rows) -> Parsed<bool>,
}

impl Expected<'_> {
    fn is_named_in(&self, record: &StringRecord) -> bool {
        record.iter().any(|cell| {
            let name = fold_name(cell);
            name.contains(":id") || self.names.iter().any(|known| *known == name || known == base_name(&name))
        })
    }
}

pub(super) struct Layout {
    pub(super) separator: Separator,
    /// The lines of text above the table.
    pub(super) titles: usize,
    /// The table's rows among the records that the layout was judged from.
    pub(super) first_rows: usize,
    pub(super) matrix_market: Option<MatrixMarket>,
    first_line: usize,
    width: usize,
    /// A row may end before the header's unnamed last columns.
    least_width: usize,
}

struct Head {
    separator: Separator,
    records: Vec<(StringRecord, usize)>,
    /// The commonest number of fields.
    width: usize,
    /// The share of the records, comments aside, that have it.
    share: f64,
}

impl Head {
    fn read(bytes: &[u8], separator: Separator) -> Parsed<Self> {
        let (mut bytes, mut records, mut widths) = (bytes.to_vec(), Vec::new(), Vec::new());
        scan_quotes(&mut bytes, separator);
        each_record(&bytes, 1, separator, |record, line| {
            records.push((record.clone(), line));
            if !is_comment(record, separator, record.len()) {
                widths.push(record.len());
            }
            Ok(widths.len() < HEAD_RECORDS)
        })?;
        let count = |width: usize| widths.iter().filter(|&&other| other == width).count();
        // Of equals, the earliest wins, and several fields win over one.
        let width = widths.iter().rev().copied().max_by_key(|&width| (count(width), width > 1)).unwrap_or(1);
        Ok(Self { separator, records, width, share: count(width) as f64 / widths.len().max(1) as f64 })
    }

    /// Reads with each separator, and keeps the one that shows a known header or the most even rows.
    fn best(bytes: &[u8], expected: &Expected) -> Parsed<Self> {
        let mut best: Option<((bool, f64), Self)> = None;
        for separator in *b"\t;,|" {
            let head = Self::read(bytes, Separator::Byte(separator))?;
            let rank = (head.named_header(expected).is_some(), head.share);
            if head.width > 1 && best.as_ref().is_none_or(|(best, _)| rank > *best) {
                best = Some((rank, head));
            }
        }
        let blanks = Self::read(bytes, Separator::Blanks)?;
        if let Some((_, head)) = best {
            let mixes_tabs_and_spaces = head.separator == Separator::Byte(b'\t')
                && blanks.width == head.width
                && blanks.share > head.share;
            return Ok(if mixes_tabs_and_spaces { blanks } else { head });
        }
        let single = Self::read(bytes, Separator::Byte(b','))?;
        let is_list = blanks.width > 1 && blanks.share > 0.5 && single.named_header(expected).is_none();
        Ok(if is_list { blanks } else { single })
    }

    /// The record with a known name that has only titles above it, or a blank row.
    fn named_header(&self, expected: &Expected) -> Option<usize> {
        let (mut only_titles, mut line_above, mut uneven) = (true, 0, None);
        for (index, (record, line)) in self.records.iter().enumerate() {
            let comment = is_comment(record, self.separator, self.width);
            if (only_titles || *line > line_above + 1) && expected.is_named_in(record) {
                if record.len() == self.width {
                    return Some(index);
                } else if only_titles && record.len() > 1 && !comment {
                    uneven = Some(index);
                }
            }
            only_titles &=
                comment || record.len() != self.width || record.iter().any(|cell| trim(cell).is_empty());
            line_above = *line;
        }
        uneven
    }

    /// The first record that is no comment or title.
    fn first_row(&self) -> Option<usize> {
        let filled = |record: &StringRecord| record.iter().filter(|cell| !trim(cell).is_empty()).count();
        let is_title = |index: usize| {
            let (record, line) = &self.records[index];
            let stands_apart = self.records.get(index + 1).is_some_and(|next| next.1 > line + 1);
            let is_prose = trim(&record[0]).contains([' ', '=', '`']);
            is_comment(record, self.separator, self.width)
                || (filled(record) == 1 && is_prose && (stands_apart || record.len() != self.width))
                || (self.separator == Separator::Blanks && record.len() != self.width && stands_apart)
        };
        (0..self.records.len()).find(|&index| !is_title(index))
    }
}

impl Layout {
    pub(super) fn find(chunks: &mut Chunks, expected: &Expected) -> Parsed<(Header, Self)> {
        let bytes = chunks.head()?;
        ensure!(
            !bytes.iter().take(4).any(|&byte| byte == 0) && !bytes.starts_with(b"PK\x03\x04"),
            "it is not UTF-8 text; save it as CSV in the UTF-8 encoding"
        );
        if let Some((matrix, size_line)) = MatrixMarket::read(bytes)? {
            let (separator, first_line, width) = (Separator::Blanks, size_line + 1, matrix.fields);
            let (first_rows, matrix_market) = (HEAD_RECORDS, Some(matrix));
            let layout = Self {
                separator,
                titles: 0,
                first_rows,
                matrix_market,
                first_line,
                width,
                least_width: width,
            };
            return Ok((Header::new(&vec![""; width], false)?, layout));
        }
        let head = Head::best(bytes, expected)?;
        let named = head.named_header(expected).filter(|_| expected.header != Some(false));
        let first = named.or_else(|| head.first_row()).ok_or("it is empty")?;
        let (record, line) = &head.records[first];
        check_width(record.len())?;
        let has_header = match expected.header {
            Some(given) => given,
            None if named.is_some() => true,
            None => {
                let rows = head.records[first..].iter().filter(|(row, _)| row.len() == record.len());
                (expected.judge)(&rows.map(|(row, _)| row.iter().map(trim).collect()).collect::<Vec<_>>())?
            }
        };
        let filled = record.len() - record.iter().rev().take_while(|cell| trim(cell).is_empty()).count();
        let mut names: Vec<&str> =
            record.iter().map(|name| if has_header { trim(name) } else { "" }).collect();
        if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name;
        }
        let layout = Self {
            separator: head.separator,
            titles: first,
            first_rows: head.records.len() - first - usize::from(has_header),
            matrix_market: None,
            first_line: line + usize::from(has_header),
            width: record.len(),
            least_width: if has_header { filled } else { record.len() },
        };
        Ok((Header::new(&names, has_header)?, layout))
    }

    /// The wanted columns of a chunk's rows, and the number of its comments.
    pub(super) fn block(&self, chunk: &Chunk, wanted: &[usize]) -> Parsed<(Block, usize)> {
        let rows = count_lines(&chunk.bytes).min(chunk.bytes.len() / self.width) + 1;
        let empty = |_| Texts::with_capacity(rows, chunk.bytes.len() / self.width);
        let (mut lines, mut comments) = (Vec::with_capacity(rows), 0);
        let mut columns: Vec<_> = wanted.iter().map(empty).collect();
        each_record(&chunk.bytes, chunk.first_line, self.separator, |record, line| {
            if line < self.first_line {
                return Ok(true);
            }
            // In a wider table, a full row that starts like a comment is more likely text.
            let is_full_row =
                self.width > 2 && record.len() == self.width && self.separator != Separator::Blanks;
            if !is_full_row && is_comment(record, self.separator, self.width) {
                comments += 1;
                return Ok(true);
            }
            let (found, width) = (record.len(), self.width);
            ensure!(
                found == width
                    || (found >= self.least_width
                        && record.iter().skip(width).all(|cell| trim(cell).is_empty())),
                "line {line}, column {}: the row has {found} fields, but the table has {width} columns",
                found.min(width) + 1
            );
            lines.push(line);
            for (cells, &column) in columns.iter_mut().zip(wanted) {
                cells.push(trim(record.get(column).unwrap_or_default()));
            }
            Ok(true)
        })?;
        Ok((Block { lines, columns: columns.into_iter().map(Cells::Texts).collect() }, comments))
    }
}

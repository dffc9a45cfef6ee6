//! One table file, of any format, as a header and blocks of cells.

mod block;
mod cells;
mod chunks;
mod header;
mod layout;
mod matrix_market;
#[cfg(feature = "parquet")]
mod parquet;
mod records;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use rayon::prelude::*;

pub(super) use block::{Block, Cell, ColumnView};
pub(super) use cells::Cells;
pub(super) use header::{Header, base_name, fold_name};
pub(super) use layout::{Expected, Rows};
pub(super) use records::trim;

use crate::Note;
use crate::binary::unpack::gunzip;
use crate::error::Parsed;
use chunks::Chunks;
use layout::Layout;
use matrix_market::MatrixMarket;

pub(super) struct Sheet {
    pub(super) header: Header,
    body: Body,
}

enum Body {
    Text(Chunks, Layout),
    #[cfg(feature = "parquet")]
    Parquet(parquet::Parquet),
}

impl Sheet {
    pub(super) fn open(path: &Path, expected: &Expected) -> Parsed<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let mut chunks = match file.fill_buf()? {
            #[cfg(feature = "parquet")]
            [b'P', b'A', b'R', b'1', 0x15, ..] => {
                let (header, file) = parquet::Parquet::open(&mut file)?;
                return Ok(Self { header, body: Body::Parquet(file) });
            }
            #[cfg(not(feature = "parquet"))]
            [b'P', b'A', b'R', b'1', 0x15, ..] => {
                return Err("it is a Parquet file, and this build lacks the cargo feature `parquet`".into());
            }
            [0x1f, 0x8b, ..] => Chunks::new(gunzip(file, path.metadata()?.len())),
            _ => Chunks::new(file),
        };
        let (header, layout) = Layout::find(&mut chunks, expected)?;
        Ok(Self { header, body: Body::Text(chunks, layout) })
    }

    /// How many rows a text file has, counting no further than its first 200 or its first megabyte.
    pub(super) fn first_rows(&self) -> Option<usize> {
        self.layout().map(|layout| layout.first_rows)
    }

    pub(super) fn matrix_market(&self) -> Option<MatrixMarket> {
        self.layout()?.matrix_market
    }

    fn layout(&self) -> Option<&Layout> {
        match &self.body {
            Body::Text(_, layout) => Some(layout),
            #[cfg(feature = "parquet")]
            Body::Parquet(_) => None,
        }
    }

    /// Reads the `wanted` columns. Blocks go through `work` in parallel, then to `take` in order.
    ///
    /// Returns a note of the lines that were neither blank, nor the header, nor rows.
    pub(super) fn read<T: Send>(
        self,
        path: &Path,
        wanted: &[usize],
        work: impl Fn(Block) -> Parsed<T> + Sync,
        mut take: impl FnMut(T) -> Parsed<()>,
    ) -> Parsed<Option<Note>> {
        match self.body {
            #[cfg(feature = "parquet")]
            Body::Parquet(file) => {
                file.read(wanted, |blocks| {
                    let results: Vec<_> = blocks.into_par_iter().map(&work).collect();
                    results.into_iter().try_for_each(|result| take(result?))
                })?;
                Ok(None)
            }
            Body::Text(mut chunks, layout) => {
                let mut count = layout.titles;
                loop {
                    let batch: Vec<_> = std::iter::from_fn(|| chunks.next(layout.separator).transpose())
                        .take(4 * rayon::current_num_threads())
                        .collect();
                    if batch.is_empty() {
                        return Ok((count > 0).then(|| Note::SkippedLines { path: path.into(), count }));
                    }
                    let parse = |chunk: Parsed<_>| -> Parsed<_> {
                        let (block, comments) = layout.block(&chunk?, wanted)?;
                        Ok((work(block)?, comments))
                    };
                    for parsed in batch.into_par_iter().map(parse).collect::<Vec<_>>() {
                        let (result, comments) = parsed?;
                        count += comments;
                        take(result)?;
                    }
                }
            }
        }
    }
}

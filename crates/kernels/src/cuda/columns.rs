//! Sums down columns, in two launches with a fixed order. `columns.cu` has the kernels.

use candle_core::Result;

use super::{Gpu, Grid, launch};
use crate::gradient::Fresh;
use crate::operand::Operand;

/// Up to this many rows, one launch is quicker than two.
const SHORT: usize = 1024;
/// A chunk has at least this many rows.
const CHUNK_ROWS: usize = 8;
/// There are at most this many chunks, and this many cells in a row of each: enough to fill a card.
const MOST: (usize, usize) = (2048, 1 << 19);

/// Partial sums of `sums` quantities, side by side, in a row for each chunk of a matrix's rows.
pub(crate) struct Chunked {
    pub partials: Fresh,
    width: usize,
}

impl Chunked {
    pub fn new(gpu: &Gpu, x: &Operand, sums: usize) -> Result<Self> {
        let chunks = x.rows.div_ceil(CHUNK_ROWS).min((MOST.1 / x.width).clamp(1, MOST.0));
        Ok(Self { partials: gpu.blank(chunks, sums * x.width)?, width: x.width })
    }

    /// A thread for each chunk and pack of columns.
    pub fn grid(&self, unit: usize) -> Grid {
        Grid::Packs { rows: self.partials.rows, width: self.width, unit }
    }

    /// The totals of two quantities, each in a matrix of `rows`.
    pub fn totals(&self, gpu: &Gpu, rows: usize) -> Result<[Fresh; 2]> {
        let (mut first, mut second) =
            (gpu.blank(rows, self.width / rows)?, gpu.blank(rows, self.width / rows)?);
        let grid = Grid::Tiles { width: 2 * self.width };
        launch!(gpu, "sum_columns", grid, &self.partials, self.partials.rows, &mut first, &mut second);
        Ok([first, second])
    }
}

impl Gpu {
    pub fn column_sums(&self, x: &Operand) -> Result<Fresh> {
        let shorter = (x.rows > SHORT).then(|| -> Result<Operand> {
            let mut chunked = Chunked::new(self, x, 1)?;
            let grid = chunked.grid(x.width);
            launch!(self, "sum_chunks", grid, x, x.rows, &mut chunked.partials);
            Ok(chunked.partials.into())
        });
        let shorter = shorter.transpose()?;
        let (x, mut sums) = (shorter.as_ref().unwrap_or(x), self.blank(1, x.width)?);
        launch!(
            self,
            "sum_columns",
            Grid::Tiles { width: x.width },
            x,
            x.rows,
            &mut sums,
            None::<&mut Fresh>
        );
        Ok(sums)
    }
}

use std::fmt::Display;

use super::Cells;

/// Some consecutive rows of a table, column by column.
pub(crate) struct Block {
    /// The line that each row starts on. In a Parquet file, its number.
    pub(crate) lines: Vec<usize>,
    pub(crate) columns: Vec<Cells>,
}

impl Block {
    pub(crate) fn shrink(&mut self) {
        self.columns.iter_mut().for_each(Cells::shrink);
    }

    /// Moves the columns from `first` on, if there are any, to a block of their own.
    pub(crate) fn split_off(&mut self, first: usize) -> Option<Self> {
        (first < self.columns.len())
            .then(|| Self { lines: self.lines.clone(), columns: self.columns.split_off(first) })
    }

    pub(crate) fn cells(&self, column: usize) -> impl Iterator<Item = Cell<'_>> + Clone {
        self.columns[column].iter().zip(&self.lines).map(|(text, &line)| Cell { text, line })
    }

    pub(crate) fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        self.cells(column).nth(row).expect("the row is one of this block's")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) text: &'a str,
    pub(crate) line: usize,
}

impl Cell<'_> {
    /// A message that names the cell's place and the start of its text, followed by `fault`.
    pub(crate) fn fault(self, column: &str, fault: impl Display) -> String {
        let start: String = self.text.chars().take(60).collect();
        format!("line {}, column {column:?}: {start:?} {fault}", self.line)
    }
}

/// One column of some blocks.
#[derive(Clone, Copy)]
pub(crate) struct ColumnView<'a> {
    pub(crate) name: &'a str,
    pub(crate) blocks: &'a [Block],
    pub(crate) index: usize,
}

impl<'a> ColumnView<'a> {
    pub(crate) fn rows(self) -> usize {
        self.blocks.iter().map(|block| block.lines.len()).sum()
    }

    pub(crate) fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        self.blocks.iter().flat_map(move |block| block.cells(self.index))
    }

    /// Whether the file stores any of it as numbers.
    pub(crate) fn has_numbers(self) -> bool {
        self.blocks.iter().any(|block| block.columns[self.index].numbers().is_some())
    }

    /// The cells of some rows, which must ascend. Rows past the last are left out.
    pub(crate) fn select(self, rows: impl Iterator<Item = usize>) -> Cells {
        fn pick<T>(
            mut all: impl Iterator<Item = T>,
            rows: impl Iterator<Item = usize>,
        ) -> impl Iterator<Item = T> {
            let mut next = 0;
            rows.map_while(move |row| all.nth(row - std::mem::replace(&mut next, row + 1)))
        }
        let parts = self.blocks.iter().map(|block| &block.columns[self.index]);
        match parts.clone().map(Cells::numbers).collect::<Option<Vec<_>>>() {
            Some(numbers) => pick(numbers.into_iter().flatten(), rows).copied().collect::<Vec<_>>().into(),
            None => pick(parts.flat_map(Cells::iter), rows).collect(),
        }
    }

    /// The texts that are not empty.
    pub(crate) fn filled(self) -> impl Iterator<Item = &'a str> + Clone {
        let texts = self.blocks.iter().flat_map(move |block| block.columns[self.index].iter());
        texts.filter(|text| !text.is_empty())
    }
}

//! The lines above the entries of a Matrix Market file.

use super::records::{Separator, each_record};
use crate::error::{Parsed, ensure};

/// What a Matrix Market file says of itself.
#[derive(Clone, Copy)]
pub(crate) struct MatrixMarket {
    /// The number of rows of the square matrix.
    pub(crate) size: usize,
    /// Whether each entry also stands for its mirror image.
    pub(crate) is_symmetric: bool,
    /// The numbers in each entry.
    pub(super) fields: usize,
}

impl MatrixMarket {
    /// From the start of a file, with the number of the line that gives the size. `None` for another format.
    pub(super) fn read(bytes: &[u8]) -> Parsed<Option<(Self, usize)>> {
        if !bytes.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"%%MatrixMarket")) {
            return Ok(None);
        }
        let (mut banner, mut size) = (Vec::new(), None);
        each_record(bytes, 1, Separator::Blanks, |record, line| {
            if banner.is_empty() {
                banner.extend(record.iter().map(str::to_lowercase));
            } else if !record[0].starts_with('%') {
                size = Some((
                    record.iter().map_while(|number| number.parse().ok()).collect::<Vec<usize>>(),
                    line,
                ));
            }
            Ok(size.is_none())
        })?;
        let says = |word: &str| banner.iter().any(|other| other == word);
        ensure!(
            says("coordinate") && !says("complex"),
            "it is a dense or complex Matrix Market matrix; save it as a sparse matrix of real numbers"
        );
        let (size, line) =
            size.filter(|size| size.0.len() == 3).ok_or("its Matrix Market header gives no size")?;
        ensure!(
            size[0] == size[1],
            "it is a {} × {} matrix, whose rows and columns number two types of node; save a row for each edge, \
             with a prefix on each type's ids",
            size[0],
            size[1]
        );
        let fields = if says("pattern") { 2 } else { 3 };
        Ok(Some((Self { size: size[0], is_symmetric: !says("general"), fields }, line)))
    }
}

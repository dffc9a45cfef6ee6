//! Features read where they are stored: in memory, sparse, or in a file.

use std::io::Write;

use ndarray::{Array2, Axis, array};
use nodewise_graph::{Features, Result};
use rand::Rng;

use crate::reference::*;

#[allow(unsafe_code)]
fn mapped(matrix: &Array2<f32>, header: usize, shape: (usize, usize)) -> Result<Features> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&[&vec![7; header], bytemuck::cast_slice(matrix.as_slice().unwrap())].concat()).unwrap();
    // SAFETY: the file has no name, and this is its only handle.
    unsafe { Features::mapped(file, header as u64, shape) }
}

#[test]
fn every_storage_gives_the_same_rows() {
    for_each_seed(|random| {
        let matrix = random_matrix(random.random_range(0..30), random.random_range(0..7), random);
        let nodes = some_nodes(matrix.nrows(), random);
        let rows = matrix.select(Axis(0), &indices(&nodes));
        let (dense, file) =
            (Features::dense(matrix.clone()).unwrap(), mapped(&matrix, 12, matrix.dim()).unwrap());
        assert!(file == dense && file.bytes() == 0 && dense.bytes() == 4 * matrix.len());

        let sparse = Features::sparse(dense.to_sparse().unwrap()).unwrap();
        for features in [dense, sparse, file.clone().in_windows(random.random_range(0..200)), file] {
            assert_close(&features.dense_rows(&nodes).unwrap(), &rows);
        }
    });
}

#[test]
fn a_wrong_file_is_refused() {
    let matrix = array![[1.0, 2.0], [3.0, f32::NAN]];
    assert_refused(mapped(&matrix, 0, (2, 2)), "feature 1 of node 1 is NaN");
    assert_refused(mapped(&matrix, 0, (3, 2)), "does not hold 3 × 2 values");
    assert_refused(mapped(&matrix, 2, (2, 2)), "no multiple of 4");
}

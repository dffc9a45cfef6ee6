use candle_core::Result;
use nodewise_graph::{FeatureView, Features};

use crate::Error;
use crate::cpu::{Chunks, Matrix, add_product, fresh, read, transposed, transposed_product};
use crate::gradient::Fresh;
use crate::operand::Operand;

pub fn product(x: &Operand, weight: &Operand, addend: Option<&Operand>) -> Result<Fresh> {
    product_of(x.read()?.matrix(), weight, addend)
}

/// The first `rows` rows of dense features.
pub fn stored(features: &Features, rows: usize) -> Result<Matrix<'_>> {
    let (nodes, width) = (features.nodes(), features.width());
    match features.view() {
        FeatureView::Dense(dense) if rows <= nodes && width > 0 => {
            Ok(Matrix { values: dense.to_slice().expect("features are row-major"), width }.rows(0..rows))
        }
        _ => Err(Error::Value(format!(
            "project_dense: the features must be dense, with {rows} rows or more and a column; they are {nodes} × {width}"
        ))
        .into()),
    }
}

pub fn product_of(x: Matrix, weight: &Operand, addend: Option<&Operand>) -> Result<Fresh> {
    read!(weight);
    read!(optional addend);
    let values = Chunks::product(x.height(), weight).fill(weight.width, |rows, out| {
        match addend {
            None => {}
            Some(bias) if bias.height() == 1 => {
                out.chunks_exact_mut(bias.width).for_each(|row| row.copy_from_slice(bias.values))
            }
            Some(matrix) => out.copy_from_slice(matrix.rows(rows.clone()).values),
        }
        add_product(out, x.rows(rows), weight);
    });
    Ok(fresh(values, weight.width))
}

/// gradient · weightᵀ, added to `partial` in place if there is one.
pub fn input_gradient(gradient: &Operand, weight: &Operand, partial: Option<Fresh>) -> Result<Fresh> {
    read!(gradient, weight);
    let turned = Matrix { values: &transposed(weight), width: weight.height() };
    let chunks = Chunks::product(gradient.height(), turned);
    let body = |rows, out: &mut [f32]| add_product(out, gradient.rows(rows), turned);
    let Some(mut total) = partial else { return Ok(fresh(chunks.fill(turned.width, body), turned.width)) };
    chunks.update(total.values_mut(), turned.width, body);
    Ok(total)
}

pub fn weight_gradient(x: &Operand, gradient: &Operand) -> Result<Fresh> {
    weight_gradient_of(x.read()?.matrix(), gradient)
}

pub fn weight_gradient_of(x: Matrix, gradient: &Operand) -> Result<Fresh> {
    read!(gradient);
    Ok(fresh(transposed_product(x, gradient), gradient.width))
}

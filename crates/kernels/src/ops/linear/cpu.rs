use candle_core::Result;
use nodewise_graph::{FeatureView, Features};

use crate::cpu::{Factor, Matrix, Stored, fresh, read, transposed, transposed_product};
use crate::gradient::Fresh;
use crate::operand::Operand;
use crate::{Error, Precision};

pub fn product(x: &Operand, weight: &Operand, addend: Option<&Operand>) -> Result<Fresh> {
    product_of(x.read()?.stored(), x.precision(), weight, addend)
}

/// The first `rows` rows of dense features.
pub fn stored(features: &Features, rows: usize) -> Result<Stored<'_>> {
    let (nodes, width) = (features.nodes(), features.width());
    match features.view() {
        FeatureView::Dense(dense) if rows <= nodes && width > 0 => {
            Ok(Matrix { values: dense.to_slice().expect("features are row-major"), width }.rows(0..rows).into())
        }
        _ => Err(Error::Value(format!(
            "project_dense: the features must be dense, with {rows} rows or more and a column; they are {nodes} × {width}"
        ))
        .into()),
    }
}

pub fn product_of(
    x: Stored,
    precision: Precision,
    weight: &Operand,
    addend: Option<&Operand>,
) -> Result<Fresh> {
    read!(weight);
    read!(stored optional addend);
    let factor = Factor::new(weight, precision);
    Ok(factor.chunks(x.height()).fill_in(precision.for_width(weight.width), weight.width, |rows, out| {
        match addend {
            None => {}
            Some(bias) if bias.height() == 1 => {
                out.chunks_exact_mut(bias.width()).for_each(|row| bias.copy_to(row))
            }
            Some(matrix) => matrix.rows(rows.clone()).copy_to(out),
        }
        factor.add_product(out, x.rows(rows));
    }))
}

/// gradient · weightᵀ for an input in `precision`, added to `partial` in place if there is one.
pub fn input_gradient(
    gradient: &Operand,
    weight: &Operand,
    precision: Precision,
    partial: Option<Fresh>,
) -> Result<Fresh> {
    read!(stored gradient);
    read!(weight);
    let turned = Matrix { values: &transposed(weight), width: weight.height() };
    let factor = Factor::new(turned, precision);
    let chunks = factor.chunks(gradient.height());
    let body = |rows, out: &mut [f32]| factor.add_product(out, gradient.rows(rows));
    let Some(mut total) = partial else { return Ok(chunks.fill_in(precision, turned.width, body)) };
    chunks.update(&mut total, |rows, total| total.change(|total| body(rows, total)));
    Ok(total)
}

pub fn weight_gradient(x: &Operand, gradient: &Operand) -> Result<Fresh> {
    weight_gradient_of(x.read()?.stored(), gradient)
}

pub fn weight_gradient_of(x: Stored, gradient: &Operand) -> Result<Fresh> {
    read!(stored gradient);
    Ok(fresh(transposed_product(x, gradient), gradient.width()))
}

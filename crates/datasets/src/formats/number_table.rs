//! Machine-written tables of numbers: commas between fields and no header.

use std::io::Read;

use ndarray::Array2;
use rayon::prelude::*;

use crate::error::Parsed;
use nodewise_tables::binary::cell::Cell;

/// The text that is parsed while the next is unpacked. It is also the limit on a line.
const BLOCK_BYTES: usize = 4 << 20;
const TASK_BYTES: usize = 128 << 10;

/// Reads rows of `width` numbers, or else of as many as the first row has.
pub(crate) fn read_table<T: Cell>(contents: &mut dyn Read, width: Option<usize>) -> Parsed<Array2<T>> {
    let (mut block, mut next, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let mut fill = |block: &mut Vec<u8>| {
        let is_last = (&mut *contents).take(BLOCK_BYTES as u64).read_to_end(block)? < BLOCK_BYTES;
        if is_last && block.last().is_some_and(|&byte| byte != b'\n') {
            block.push(b'\n');
        }
        std::io::Result::Ok(())
    };
    fill(&mut block)?;
    let first_line = block.iter().take_while(|&&byte| byte != b'\n');
    let width = width.unwrap_or_else(|| 1 + first_line.filter(|&&byte| byte == b',').count());
    while !block.is_empty() {
        let end = end_of_lines(&block)
            .ok_or_else(|| format!("line {} is longer than {BLOCK_BYTES} bytes", values.len() / width + 1))?;
        next.clear();
        next.extend_from_slice(&block[end..]);
        let mut parsed = Ok(());
        let filled = rayon::in_place_scope(|scope| {
            scope.spawn(|_| parsed = parse_block(&block[..end], width, &mut values));
            fill(&mut next)
        });
        parsed?;
        filled?;
        std::mem::swap(&mut block, &mut next);
    }
    values.shrink_to_fit();
    Ok(Array2::from_shape_vec((values.len() / width, width), values)?)
}

pub(crate) fn read_column(contents: &mut dyn Read) -> Parsed<Vec<u32>> {
    Ok(read_table(contents, Some(1))?.into_raw_vec_and_offset().0)
}

fn end_of_lines(text: &[u8]) -> Option<usize> {
    text.iter().rposition(|&byte| byte == b'\n').map(|last| last + 1)
}

fn parse_block<T: Cell>(mut text: &[u8], width: usize, values: &mut Vec<T>) -> Parsed<()> {
    let mut tasks = Vec::new();
    while !text.is_empty() {
        let end = end_of_lines(&text[..text.len().min(TASK_BYTES)]).unwrap_or(text.len());
        tasks.extend(text.split_off(..end));
    }
    let parse = |text| {
        let mut part: Vec<T> = Vec::new();
        let outcome = parse_lines(text, width, &mut part);
        (part, outcome)
    };
    for (part, outcome) in tasks.into_par_iter().map(parse).collect::<Vec<_>>() {
        values.extend(part);
        outcome.map_err(|cause| format!("line {}: {cause}", values.len() / width + 1))?;
    }
    Ok(())
}

/// On a fault, `values` holds less than the whole of the faulty line, which gives its number.
fn parse_lines<T: Cell>(mut text: &[u8], width: usize, values: &mut Vec<T>) -> Parsed<()> {
    while !text.is_empty() {
        for column in 1..=width {
            let due = if column == width { b'\n' } else { b',' };
            let (value, length) = match T::from_start(text) {
                Some((value, length)) if text.get(length) == Some(&due) => (value, length),
                _ => padded_field(text, due, width)?,
            };
            values.push(value);
            text = &text[length + 1..];
        }
    }
    Ok(())
}

/// The first field's value and length, where spaces are around it or something is wrong.
fn padded_field<T: Cell>(text: &[u8], due: u8, width: usize) -> Parsed<(T, usize)> {
    let end = memchr::memchr2(b',', b'\n', text).filter(|&end| text[end] == due);
    let end = end.ok_or_else(|| format!("expected {width} fields"))?;
    let field = text[..end].trim_ascii();
    match T::from_start(field) {
        Some((value, length)) if length == field.len() => Ok((value, end)),
        _ => Err(format!("\"{:.40}\" is not {}", String::from_utf8_lossy(field), T::WANTED).into()),
    }
}

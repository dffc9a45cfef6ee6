//! The part of Python's pickle protocol 2 that the Planetoid files use, read as plain data.
//!
//! Nothing is imported or called. Values refer to each other by number, so that no nesting can
//! overflow the stack and no sharing can multiply the memory.

use std::collections::HashMap;

use crate::error::{Parsed, ensure};

enum Value<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
    /// `None`, or the name of a class or a function.
    Opaque,
    /// A tuple, a list, a dictionary (keys and values in turn) or an object.
    Compound {
        items: Vec<usize>,
        arguments: Option<usize>,
        state: Option<usize>,
    },
}

pub(crate) struct Pickle<'a> {
    values: Vec<Value<'a>>,
    stack: Vec<usize>,
}

/// One value of a pickle. Each method gives `None` if the value is of another kind.
#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    values: &'a [Value<'a>],
    index: usize,
}

const MALFORMED: &str = "it is not a well-formed pickle";
const CUT: &str = "the pickle is cut short";

impl<'a> Pickle<'a> {
    pub(crate) fn parse(mut bytes: &'a [u8]) -> Parsed<Self> {
        ensure!(bytes.starts_with(b"\x80\x02"), "it is not a pickle of protocol 2");
        let mut pickle = Self { values: Vec::new(), stack: Vec::new() };
        let (mut marks, mut memo) = (Vec::new(), HashMap::new());
        let bytes = &mut bytes;
        loop {
            let opcode = *bytes.split_off_first().ok_or(CUT)?;
            let argument = bytes.split_off(..argument_bytes(opcode)).ok_or(CUT)?;
            let number = argument.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte));
            match opcode {
                0x80 => {}
                b'.' => return if pickle.stack.len() == 1 { Ok(pickle) } else { Err(MALFORMED.into()) },
                b'(' => marks.push(pickle.stack.len()),
                b'J' | b'K' | b'M' => pickle.push(Value::Integer((number as i32).into())),
                0x88 | 0x89 => pickle.push(Value::Integer((opcode == 0x88).into())),
                b'T' | b'U' => pickle.push(Value::Bytes(bytes.split_off(..number as usize).ok_or(CUT)?)),
                b'N' => pickle.push(Value::Opaque),
                b'c' => {
                    *bytes = bytes.splitn(3, |&byte| byte == b'\n').nth(2).ok_or(CUT)?;
                    pickle.push(Value::Opaque);
                }
                b'q' | b'r' => _ = memo.insert(number, *pickle.stack.last().ok_or(MALFORMED)?),
                b'h' | b'j' => pickle.stack.push(*memo.get(&number).ok_or(MALFORMED)?),
                b')' | b']' | b'}' | b't' | 0x85..=0x87 | b'R' | 0x81 | b'b' | b'a' | b's' | b'e' | b'u' => {
                    pickle.compose(opcode, &mut marks).ok_or(MALFORMED)?;
                }
                _ => {
                    return Err(
                        format!("it has the pickle opcode {opcode:#04x}, which Planetoid lacks").into()
                    );
                }
            }
        }
    }

    pub(crate) fn root(&self) -> Item<'_> {
        Item { values: &self.values, index: self.stack[0] }
    }

    fn push(&mut self, value: Value<'a>) {
        self.stack.push(self.values.len());
        self.values.push(value);
    }

    /// Runs an opcode that makes a compound value from the top of the stack, or adds to one.
    fn compose(&mut self, opcode: u8, marks: &mut Vec<usize>) -> Option<()> {
        let count = match opcode {
            b't' | b'e' | b'u' => self.stack.len().checked_sub(marks.pop()?)?,
            0x85 | b'a' | b'b' => 1,
            0x86 | b's' | b'R' | 0x81 => 2,
            0x87 => 3,
            _ => 0,
        };
        let taken = self.stack.split_off(self.stack.len().checked_sub(count)?);
        match opcode {
            b'R' | 0x81 => {
                self.push(Value::Compound { items: Vec::new(), arguments: Some(taken[1]), state: None })
            }
            b'a' | b'b' | b'e' | b's' | b'u' => match &mut self.values[*self.stack.last()?] {
                Value::Compound { state, .. } if opcode == b'b' => *state = Some(taken[0]),
                Value::Compound { items, .. } => items.extend(taken),
                _ => return None,
            },
            _ => self.push(Value::Compound { items: taken, arguments: None, state: None }),
        }
        Some(())
    }
}

/// The size of the little-endian number that follows an opcode.
fn argument_bytes(opcode: u8) -> usize {
    match opcode {
        0x80 | b'K' | b'U' | b'q' | b'h' => 1,
        b'M' => 2,
        b'J' | b'T' | b'r' | b'j' => 4,
        _ => 0,
    }
}

impl<'a> Item<'a> {
    pub(crate) fn number(self) -> Option<u32> {
        let Value::Integer(integer) = self.values[self.index] else { return None };
        integer.try_into().ok()
    }

    pub(crate) fn bytes(self) -> Option<&'a [u8]> {
        let Value::Bytes(bytes) = self.values[self.index] else { return None };
        Some(bytes)
    }

    pub(crate) fn items(self) -> Option<Vec<Self>> {
        let Value::Compound { items, .. } = &self.values[self.index] else { return None };
        Some(items.iter().map(|&index| Self { index, ..self }).collect())
    }

    pub(crate) fn numbers(self) -> Option<Vec<u32>> {
        self.items()?.into_iter().map(Self::number).collect()
    }

    /// A dictionary's value for a key.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        Some(self.items()?.chunks_exact(2).find(|entry| entry[0].bytes() == Some(key.as_bytes()))?[1])
    }

    /// What an object's constructor would have been given.
    pub(crate) fn arguments(self) -> Option<Self> {
        let Value::Compound { arguments, .. } = self.values[self.index] else { return None };
        Some(Self { index: arguments?, ..self })
    }

    /// What an object would have been filled with.
    pub(crate) fn state(self) -> Option<Self> {
        let Value::Compound { state, .. } = self.values[self.index] else { return None };
        Some(Self { index: state?, ..self })
    }
}

//! Nodes that edges name and the nodes table lacks.

use super::EdgeList;
use crate::error::{Parsed, ensure};
use crate::ids::plain_number;
use crate::sheet::Block;
use crate::values::normalise;
use crate::{Ids, Note};

/// Stands for such a node until it has a number.
pub(super) const UNLISTED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Unlisted {
    ids: Ids,
    first_line: Option<usize>,
}

impl Unlisted {
    /// Numbers the unlisted ends of a block's edges, after the `listed` nodes.
    pub(super) fn number(&mut self, block: &Block, ends: &mut [(u32, u32)], listed: u32) {
        for (pair, cells) in ends.iter_mut().zip(block.cells(0).zip(block.cells(1))) {
            for (end, cell) in [(&mut pair.0, cells.0), (&mut pair.1, cells.1)] {
                if *end == UNLISTED {
                    *end = listed + self.ids.insert(cell.text);
                    self.first_line.get_or_insert(cell.line);
                }
            }
        }
    }

    /// Adds the nodes to `ids` if they may `join`, or else removes their edges.
    pub(super) fn settle(self, ids: &mut Ids, join: bool, list: &mut EdgeList) -> Parsed<Option<Note>> {
        let Some((line, id)) = self.first_line.zip(self.ids.get(0)) else { return Ok(None) };
        if let Some((in_edges, in_nodes)) =
            respelled(&self.ids, ids).or_else(|| respelled(ids, &self.ids).map(|(a, b)| (b, a)))
        {
            return Err(format!(
                "it names the node {in_edges:?}, which the nodes table writes as {in_nodes:?}; ids are compared as \
                 text, so save them as text in both tables"
            ).into());
        }
        let (listed, ends) = (ids.len() as u32, &list.ends);
        if let Some(unused) = self.shifted_by_one(ids, ends) {
            return Err(format!(
                "it names the node {id}, which the nodes table lacks, and never the node {unused}, as if one table \
                 counted from 0 and the other from 1; number both alike, or if they are, add a row for {id}"
            ).into());
        }
        let is_inside = |pair: &(u32, u32)| pair.0.max(pair.1) < listed;
        ensure!(
            ends.iter().any(|pair| if join { pair.0.min(pair.1) < listed } else { is_inside(pair) }),
            "no edge joins nodes of the nodes table, whose ids are like {:?} and do not include {id:?}; \
             check Options::id, Options::source and Options::target",
            ids.get(0).unwrap_or_default()
        );
        if join {
            for id in self.ids.iter() {
                ids.insert(id);
            }
            return Ok(Some(Note::NodesJoined { count: self.ids.len() }));
        }
        let rows = ends.len();
        *list = list.filter(|place| is_inside(&ends[place]));
        Ok(Some(Note::EdgesLeftOut { count: rows - list.ends.len(), line, id: id.into() }))
    }

    /// Where the listed ids count up from 0 or 1, and the edges name just one more at one end: the id at the
    /// other end, if no edge names it.
    fn shifted_by_one(&self, ids: &Ids, ends: &[(u32, u32)]) -> Option<u64> {
        let (extra, count) = (plain_number(self.ids.get(0)?)?, ids.len() as u64);
        let (counted, unused) = if extra == 0 { (1..count + 1, count) } else { (0..count, 0) };
        let is_counted = |id: &str| plain_number(id).is_some_and(|number| counted.contains(&number));
        let is_shifted =
            self.ids.len() == 1 && count >= 10 && [0, count].contains(&extra) && ids.iter().all(is_counted);
        let node = ids.node(&unused.to_string()).filter(|_| is_shifted)?;
        ends.iter().all(|pair| pair.0 != node && pair.1 != node).then_some(unused)
    }
}

/// One of `ids` that is one of `others` but for what software does to it unasked, as `7.0`, `7E+00`
/// or a decomposed accent; and that other. Padding, as in `007`, makes another id.
fn respelled<'a>(ids: &'a Ids, others: &'a Ids) -> Option<(&'a str, &'a str)> {
    ids.iter().filter(|id| !id.is_ascii() || id.contains(['.', '+'])).find_map(|id| {
        let whole = id.parse::<f64>().ok().filter(|number| number.fract() == 0.0);
        let usual = whole.map_or_else(|| normalise(id), |number| number.to_string().into());
        Some((id, others.get(others.node(&usual)?)?))
    })
}

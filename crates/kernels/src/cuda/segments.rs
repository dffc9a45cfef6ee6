//! A pattern's rows, cut into segments of bounded length so that a hub holds no launch up.
//!
//! A row of one segment is finished by its own threads. The segments of a hub leave partial results,
//! which a second launch joins in their order. So no atomics are needed, and no sum depends on timing.

use std::cmp::Reverse;

use candle_core::Result;
use nodewise_graph::Pattern;

use super::arguments::List;
use super::{Call, Gpu, Grid, Push, launch};
use crate::gradient::Fresh;

/// The slot of a segment that is a whole row.
const WHOLE: u32 = u32::MAX;
/// A pattern is cut into about this many segments or more, to keep a large card busy.
const SEGMENTS_WANTED: usize = 1 << 15;
/// Shorter segments would cost more in partial results than they gain, and longer ones finish too late.
const LENGTHS: (usize, usize) = (32, 256);

/// A row, its first entry, the end of its entries, and a slot: `Segment` in `segments.cu`.
type Segment = [u32; 4];

/// The segments, and for each hub the slots of its own.
fn cut(pattern: &Pattern) -> [Vec<Segment>; 2] {
    let length = (pattern.entries() / SEGMENTS_WANTED).clamp(LENGTHS.0, LENGTHS.1);
    let (mut segments, mut hubs, mut whole) = (Vec::new(), Vec::new(), Vec::new());
    for (row, span) in (0..).zip(pattern.offsets().windows(2)) {
        let (start, end) = (span[0], span[1]);
        if end - start <= length {
            whole.push([row, start as u32, end as u32, WHOLE]);
            continue;
        }
        let first_slot = segments.len() as u32;
        let starts = (first_slot..).zip((start..end).step_by(length));
        segments
            .extend(starts.map(|(slot, start)| [row, start as u32, end.min(start + length) as u32, slot]));
        hubs.push([row, first_slot, segments.len() as u32, 0]);
    }
    // The longest start first, and those that share a warp end at about the same time.
    whole.sort_by_key(|[_, start, end, _]| Reverse((end - start).next_power_of_two()));
    segments.append(&mut whole);
    [segments, hubs]
}

/// A pattern or its transpose, on the card. As an argument it is the list of segments.
#[derive(Clone)]
pub(crate) struct Rows {
    count: usize,
    segments: List<u32>,
    pub hubs: List<u32>,
    slots: usize,
    /// The column of each entry.
    pub indices: List<u32>,
    /// In a transpose, each entry's number in the pattern itself.
    pub order: Option<List<u32>>,
}

impl Gpu {
    /// A row for each target.
    pub fn by_targets(&self, pattern: &Pattern) -> Result<Rows> {
        self.attached(pattern.attachments(), "by targets", || {
            let [segments, hubs] = cut(pattern);
            Ok(Rows {
                count: pattern.rows(),
                segments: self.new_list(segments.as_flattened())?,
                hubs: self.new_list(hubs.as_flattened())?,
                slots: hubs.last().map_or(0, |hub| hub[2] as usize),
                indices: self.sources(pattern)?,
                order: None,
            })
        })
    }

    /// A row for each source.
    pub fn by_sources(&self, pattern: &Pattern) -> Result<Rows> {
        self.attached(pattern.attachments(), "by sources", || {
            let transpose = pattern.transpose();
            Ok(Rows {
                order: Some(self.new_list(transpose.order())?),
                ..self.by_targets(transpose.pattern())?
            })
        })
    }
}

impl Rows {
    pub fn segment_count(&self) -> usize {
        self.segments.len() / 4
    }

    pub fn hub_count(&self) -> usize {
        self.hubs.len() / 4
    }

    /// Room for `width` results in each row.
    pub fn results(&self, gpu: &Gpu, width: usize) -> Result<Results> {
        let partials = (self.slots > 0).then(|| gpu.blank(self.slots, width)).transpose()?;
        Ok(Results { out: gpu.blank(self.count, width)?, partials })
    }

    /// Finishes the hubs' rows, where the results are sums.
    pub fn join_sums(&self, gpu: &Gpu, Results { mut out, partials }: Results) -> Result<Fresh> {
        let grid = Grid::packs(self.hub_count(), out.width);
        launch!(gpu, "join_sums", grid, &self.hubs, partials.as_ref(), &mut out);
        Ok(out)
    }
}

impl<'a> Push<'a> for &'a Rows {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        self.segments.push(call)
    }
}

/// What the segments leave: a row for each whole row, and one for each segment of a hub.
pub(crate) struct Results {
    pub out: Fresh,
    pub partials: Option<Fresh>,
}

impl<'a> Push<'a> for &'a mut Results {
    fn push(self, call: &mut Call<'a>) -> Result<()> {
        (&mut self.out).push(call)?;
        self.partials.as_mut().push(call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hub_is_cut_into_short_segments_that_cover_it_in_order() {
        let indices = (0..13_000).chain([4, 7]).collect();
        let [segments, hubs] = cut(&Pattern::new(13_000, vec![0, 0, 13_000, 13_002], indices).unwrap());
        let (parts, whole) = segments.split_at(segments.len() - 2);
        assert_eq!(hubs, [[1, 0, parts.len() as u32, 0]]);
        assert_eq!(whole, [[2, 13_000, 13_002, WHOLE], [0, 0, 0, WHOLE]]);
        assert!(parts.iter().flat_map(|&[_, start, end, _]| start..end).eq(0..13_000));
        assert!(parts.iter().all(|[_, start, end, _]| end - start <= 32));
    }
}

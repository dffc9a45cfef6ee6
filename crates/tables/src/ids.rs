use std::fmt;
use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashTable};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::sheet::Cells;

/// Distinct texts, numbered from 0 in the order of their arrival, in one buffer.
#[derive(Clone, Default)]
pub struct Ids {
    text: String,
    ends: Vec<usize>,
    numbers: HashTable<u32>,
    hasher: RandomState,
}

impl Ids {
    pub(crate) fn with_capacity(count: usize) -> Self {
        Self { ends: Vec::with_capacity(count), numbers: HashTable::with_capacity(count), ..Self::default() }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The id of a node, as it was written.
    pub fn get(&self, node: u32) -> Option<&str> {
        ((node as usize) < self.len()).then(|| &self.text[span(&self.ends, node)])
    }

    /// The node that has this id.
    #[inline]
    pub fn node(&self, id: &str) -> Option<u32> {
        let same = |&node: &u32| self.text.as_bytes()[span(&self.ends, node)] == *id.as_bytes();
        self.numbers.find(self.hasher.hash_one(id), same).copied()
    }

    /// [`Self::node`] for many ids. Each step is done for a whole batch, so that its cache misses overlap.
    fn nodes<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<Option<u32>> {
        const BATCH: usize = 256;
        let ids: Vec<&str> = ids.collect();
        let mut nodes = Vec::with_capacity(ids.len());
        for batch in ids.chunks(BATCH) {
            let hashes: Vec<_> = batch.iter().map(|id| self.hasher.hash_one(id)).collect();
            let slots: Vec<_> = hashes.iter().map(|&hash| self.numbers.iter_hash(hash).next()).collect();
            let guesses: Vec<_> = slots.iter().map(|slot| slot.copied()).collect();
            let texts: Vec<_> = guesses
                .iter()
                .map(|guess| guess.map_or(&[][..], |node| &self.text.as_bytes()[span(&self.ends, node)]))
                .collect();
            let same_edges = |(id, text): (&&str, &&[u8])| {
                (id.as_bytes().first() == text.first()) & (id.as_bytes().last() == text.last())
            };
            let likely: Vec<_> = batch.iter().zip(&texts).map(same_edges).collect();
            nodes.extend((0..batch.len()).map(|at| match likely[at] && batch[at].as_bytes() == texts[at] {
                true => guesses[at],
                false => self.node(batch[at]),
            }));
        }
        nodes
    }

    /// The ids in the order of their nodes.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|node| &self.text[span(&self.ends, node)])
    }

    /// The node that has this id, which is added at the end if it is new.
    pub fn insert(&mut self, id: &str) -> u32 {
        self.node(id).unwrap_or_else(|| {
            let Self { text, ends, numbers, hasher } = self;
            let node = ends.len() as u32;
            text.push_str(id);
            ends.push(text.len());
            numbers
                .insert_unique(hasher.hash_one(id), node, |&node| hasher.hash_one(&text[span(ends, node)]));
            node
        })
    }
}

#[inline]
fn span(ends: &[usize], node: u32) -> std::ops::Range<usize> {
    let node = node as usize;
    node.checked_sub(1).map_or(0, |before| ends[before])..ends[node]
}

impl<T: AsRef<str>> FromIterator<T> for Ids {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut ids = Self::default();
        for text in texts {
            ids.insert(text.as_ref());
        }
        ids
    }
}

impl PartialEq for Ids {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.ends == other.ends
    }
}

impl fmt::Debug for Ids {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Ids {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Ids {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = Vec::<String>::deserialize(deserializer)?;
        let ids: Self = texts.iter().collect();
        if ids.len() == texts.len() { Ok(ids) } else { Err(D::Error::custom("a name is listed twice")) }
    }
}

/// Finds the nodes that cells name.
pub(crate) struct Finder<'a> {
    ids: &'a Ids,
    /// The nodes whose ids are whole numbers, which are much quicker to look up than texts.
    by_number: OnceLock<ByNumber>,
}

struct ByNumber {
    /// One more than the node of each number, up to a few times as many as there are nodes.
    small: Vec<Option<NonZeroU32>>,
    large: HashMap<u64, u32, RandomState>,
}

impl ByNumber {
    fn of(ids: &Ids) -> Self {
        let numbered = || ids.iter().zip(0..).filter_map(|(id, node)| Some((plain_number(id)?, node)));
        let length = numbered().map(|pair| pair.0).filter(|&number| number / 4 <= ids.len() as u64).max();
        let mut all =
            Self { small: vec![None; length.map_or(0, |last| last as usize + 1)], large: HashMap::default() };
        for (number, node) in numbered() {
            match usize::try_from(number).ok().and_then(|place| all.small.get_mut(place)) {
                Some(slot) => *slot = NonZeroU32::new(node + 1),
                None => _ = all.large.insert(number, node),
            }
        }
        all
    }

    #[inline]
    fn node(&self, number: u64) -> Option<u32> {
        match usize::try_from(number).ok().and_then(|place| self.small.get(place)) {
            Some(slot) => slot.map(|next| next.get() - 1),
            None => self.large.get(&number).copied(),
        }
    }
}

impl<'a> Finder<'a> {
    pub(crate) fn new(ids: &'a Ids) -> Self {
        Self { ids, by_number: OnceLock::new() }
    }

    pub(crate) fn nodes(&self, cells: &Cells) -> Vec<Option<u32>> {
        let numbers: Option<Vec<u64>> = match cells.numbers() {
            Some(numbers) => numbers
                .iter()
                .map(|&number| Some(number as u64).filter(|&whole| whole as f64 == number))
                .collect(),
            None => cells.iter().map(plain_number).collect(),
        };
        let Some(numbers) = numbers else { return self.ids.nodes(cells.iter()) };
        let by_number = self.by_number.get_or_init(|| ByNumber::of(self.ids));
        numbers.iter().map(|&number| by_number.node(number)).collect()
    }
}

/// The whole number that is written in just this way, so that `007` and `+7` are not 7.
#[inline]
pub(crate) fn plain_number(text: &str) -> Option<u64> {
    matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..]).then(|| text.parse().ok())?
}

/// How often each text occurs.
#[derive(Default)]
pub(crate) struct Counts {
    texts: Ids,
    counts: Vec<usize>,
}

impl Counts {
    /// Counts `times` more of a text, and gives its number.
    pub(crate) fn add(&mut self, text: &str, times: usize) -> u32 {
        let number = self.texts.insert(text);
        self.counts.resize(self.texts.len(), 0);
        self.counts[number as usize] += times;
        number
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, usize)> + Clone {
        self.texts.iter().zip(self.counts.iter().copied())
    }

    pub(crate) fn total(&self) -> usize {
        self.counts.iter().sum()
    }
}

/// Up to `most` of the texts that occur `least` times, the commonest first, whatever order they came in.
pub(crate) fn commonest<'a>(
    counts: impl Iterator<Item = (&'a str, usize)>,
    least: usize,
    most: usize,
) -> Ids {
    let mut kept: Vec<_> = counts.filter(|&(_, count)| count >= least).collect();
    kept.sort_unstable_by_key(|&(text, count)| (std::cmp::Reverse(count), text));
    kept.into_iter().take(most).map(|(text, _)| text).collect()
}

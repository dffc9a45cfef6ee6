//! Gives a graph its summaries, and decides which labels are evidence in them.

use ndarray::Array2;
use nodewise_datasets::tables::{FeatureBlock, Ids, Source};
use nodewise_graph::summaries::{Known, Limits, Links, Summariser};
use nodewise_graph::{Direction, EdgeRows, Labels};
use nodewise_models::{Inputs, Labelled, Memory, Recipe};
use rayon::prelude::*;

use super::periods::Periods;
use super::seen::hash_of_id;
use super::view::Surroundings;
use crate::predictions::match_classes;
use crate::{Data, Result};

/// The most values that the summaries of a graph hold, and one in how many of the memory's bytes they may take.
const MOST_VALUES: usize = 1 << 28;
const MEMORY_SHARE: usize = 8;
/// With room for fewer summaries per node than this, there are none.
const FEWEST_COLUMNS: usize = 32;
/// The copies of the summaries that are alive while they are made.
const WHILE_MADE: usize = 2;

/// The hash of each node's id, which deals it into a fold.
fn keys(ids: Option<&Ids>, nodes: usize) -> Vec<u64> {
    (0..nodes as u32).into_par_iter().with_min_len(1024).map(|node| hash_of_id(ids, node)).collect()
}

impl Periods {
    /// Learns the summaries that `recipe` reads, if it reads any and they fit, and gives the views theirs.
    /// Only the `train` labels are known in them.
    pub(super) fn learn_summaries(
        &mut self,
        recipe: &Recipe,
        blocks: &[FeatureBlock],
        (train, ids): (&Labelled, Option<&Ids>),
        memory: &mut Memory,
    ) -> Result<Option<Summariser>> {
        let (nodes, views) = (self.whole.graph.nodes(), if self.past.is_some() { 5 } else { 1 });
        let columns =
            MOST_VALUES.min(memory.bytes() / MEMORY_SHARE / size_of::<f32>()) / views / nodes.max(1);
        if recipe.inputs() == Inputs::Features || columns < FEWEST_COLUMNS {
            return Ok(None);
        }
        let view = self.past.as_mut().map_or(&mut self.whole, |past| &mut past[0].0);
        let limits = Limits {
            hops: recipe.model.summary_hops().unwrap_or(usize::MAX),
            columns,
            skipped: blocks
                .iter()
                .find(|block| block.source == Source::Neighbours)
                .map_or(0..0, |block| block.features.clone()),
            degrees: view.rows.is_none(),
            labels: recipe.inputs() == Inputs::Labels,
            pooled: view.graph.direction() == Direction::Undirected
                && view
                    .rows
                    .as_ref()
                    .is_some_and(|rows| rows.columns().len() <= usize::from(view.graph.weights().is_some())),
        };
        let is_directed = [Some(view.graph.direction()), view.rows.as_ref().map(EdgeRows::direction)]
            .contains(&Some(Direction::Directed));
        let links = Links::new(
            &view.graph,
            view.rows.as_ref(),
            if is_directed { Direction::Directed } else { Direction::Undirected },
        )?;
        let labels = (train.nodes(), train.labels());
        let known = Known::new(train.nodes(), train.labels(), &keys(ids, nodes))?;
        let (summariser, summaries) =
            Summariser::fit(&links.relations(), &view.features, labels, &known, &limits)?;
        *memory = memory.reserve("the summaries", views * summaries.bytes())?;
        view.surroundings =
            Some(Surroundings { links, known: summariser.reads_labels().then_some(known), summaries });
        if self.past.is_some() {
            self.summarise(Some(&summariser), train, ids)?;
        }
        Ok(Some(summariser))
    }

    /// Gives each view its summaries with the `known` labels, or takes them away. A period knows no label of a later one,
    /// nor of its own unless it is the first.
    pub(crate) fn summarise(
        &mut self,
        summariser: Option<&Summariser>,
        known: &Labelled,
        ids: Option<&Ids>,
    ) -> Result<()> {
        let Some(summariser) = summariser else {
            self.whole.surroundings = None;
            self.past.iter_mut().flatten().for_each(|(view, _)| view.surroundings = None);
            return Ok(());
        };
        let keys = summariser.reads_labels().then(|| keys(ids, self.whole.graph.nodes()));
        let of = |part: &Labelled| {
            keys.as_ref().map(|keys| Known::new(part.nodes(), part.labels(), keys)).transpose()
        };
        self.whole.summarise(summariser, of(known)?)?;
        let mut is_earlier = vec![false; self.whole.graph.nodes()];
        for (period, (view, nodes)) in self.past.iter_mut().flatten().enumerate() {
            nodes.iter().filter(|_| period == 0).for_each(|&node| is_earlier[node as usize] = true);
            let places =
                (0..).zip(known.nodes()).filter(|(_, node)| is_earlier[**node as usize]).map(|pair| pair.0);
            view.summarise(summariser, of(&known.subset(&places.collect::<Vec<_>>())?)?)?;
            nodes.iter().for_each(|&node| is_earlier[node as usize] = true);
        }
        Ok(())
    }

    /// Takes the memory of the summaries that [`Self::summarise`] would make.
    pub(super) fn reserve(&self, summariser: &Summariser, memory: Memory) -> Result<Memory> {
        let views = if self.past.is_some() { 4 } else { 1 };
        let bytes = self.whole.graph.nodes() * summariser.width() * size_of::<f32>();
        memory.reserve("making the summaries", (views + WHILE_MADE - 1) * bytes)?;
        Ok(memory.reserve("the summaries", views * bytes)?)
    }
}

/// The labels of `data` that may be evidence, in the classes with these `names`. It leaves out the test nodes of the
/// data's one split, those that `is_held_back`, and labels that are none of the classes.
pub(super) fn evidence(
    data: Data,
    names: &[String],
    multi_label: bool,
    is_held_back: impl Fn(u32) -> bool + Sync,
) -> Result<Labelled> {
    let labels = data.dataset.labels();
    let mut classes = vec![None; labels.nodes()];
    labels.labelled().into_iter().for_each(|node| classes[node as usize] = Some(Vec::new()));
    if let [split] = data.dataset.splits() {
        split.test.iter().for_each(|&node| classes[node as usize] = None);
    }
    for (class, members) in
        match_classes(names, data.dataset.class_names()).into_iter().zip(labels.by_class())
    {
        members
            .into_iter()
            .for_each(|node| classes[node as usize].iter_mut().for_each(|own| own.extend(class)));
    }
    let usable = |(node, own): (usize, Option<Vec<u32>>)| {
        Some((node as u32, own.filter(|own| (multi_label || own.len() == 1) && !is_held_back(node as u32))?))
    };
    let (nodes, classes): (Vec<u32>, Vec<Vec<u32>>) =
        classes.into_par_iter().enumerate().with_min_len(1024).filter_map(usable).unzip();
    let labels = if multi_label {
        let members = Array2::from_shape_fn((nodes.len(), names.len()), |(row, class)| {
            classes[row].contains(&(class as u32))
        });
        Labels::multi(members, vec![true; nodes.len()])
    } else {
        Labels::single(names.len(), classes.iter().map(|own| Some(own[0])).collect())
    };
    Ok(Labelled::new(nodes, labels?)?)
}

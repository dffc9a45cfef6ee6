//! What is checked once features and labels stand side by side: leaks and give-aways.

use std::collections::HashSet;

use crate::encoder::Inputs;
use crate::error::Parsed;
use crate::sheet::Header;
use crate::{Note, Options, Role, Source, Tables, leaks};

/// With so many labels for each witness, the witnesses can train in every run at no cost to the others.
const LABELS_PER_WITNESS: usize = 4;

impl Tables {
    /// Leaves out the columns that leak the label, and names those that give it away. Only the first
    /// `listed` nodes have rows in the table whose names are `header`.
    pub(crate) fn screen(mut self, options: &Options, header: &Header, listed: usize) -> Parsed<Self> {
        let mut blocks = self.encoder.blocks();
        blocks.retain(|block| matches!(block.source, Source::Column(_)));
        let (labels, features) = (self.dataset.labels(), self.dataset.features().clone());
        let labelled = labels.labelled();
        if blocks.is_empty() || labelled.is_empty() {
            return Ok(self);
        }
        let unlabelled = Vec::from_iter((0..listed as u32).filter(|&node| !labels.is_labelled(node)));
        let sample = |nodes: &[u32]| features.sample(nodes.iter().copied());
        let (mut witnesses, is_random) = (sample(&labelled), self.dataset.splits().is_empty());
        let are_few = labelled.len() >= LABELS_PER_WITNESS * witnesses.len();
        if let (Some(own), true) = (self.dataset.splits().first(), are_few) {
            witnesses = sample(&own.train);
        } else if !are_few {
            // Copies agree with each other in every column, so one of each group is witness enough.
            let copies = self.dataset.groups()?;
            let repeats: HashSet<u32> = copies.iter().flat_map(|group| group[1..].iter().copied()).collect();
            // Later splits reuse these copies, and so agree with this one.
            self.dataset = self.dataset.with_groups(copies)?;
            let mut train = self.dataset.split(options.seed, 0)?.train;
            train.retain(|node| !repeats.contains(node));
            witnesses = sample(&train);
        }
        let findings = leaks::check(&self.dataset, &blocks, &witnesses, &sample(&unlabelled))?;
        if is_random && (are_few || findings.used_labels) {
            self.dataset = self.dataset.with_training_nodes(witnesses)?;
        }

        let is_kept = |name: &str| options.keep.iter().any(|kept| header.find(kept) == header.named(name));
        let mut dropped = Vec::new();
        for (place, lacking) in findings.leaks.iter().copied() {
            let column = blocks[place].name.clone();
            let kept = is_kept(&column);
            self.notes.push(Note::Leak { column, lacking, kept });
            dropped.extend((!kept).then_some(&blocks[place]));
        }
        for (place, agreement) in findings.give_aways {
            if findings.leaks.iter().all(|leak| leak.0 != place) {
                self.notes.push(Note::GivesLabelAway { column: blocks[place].name.clone(), agreement });
            }
        }
        self.notes.extend(findings.mostly_blank.then_some(Note::BlankNodes { count: unlabelled.len() }));
        if let (Inputs::Columns(columns), false) = (&mut self.encoder.inputs, dropped.is_empty()) {
            let is_dropped = |name: &str| dropped.iter().any(|block| block.name == name);
            columns.rules.retain(|(name, _)| !is_dropped(name));
            for column in self.columns.iter_mut().filter(|column| is_dropped(&column.name)) {
                (column.role, column.features) = (Role::Ignored, 0);
                column.reason = "it leaks the label".into();
            }
            let mut place_of = vec![None; features.width()];
            let kept =
                (0..features.width()).filter(|at| dropped.iter().all(|block| !block.features.contains(at)));
            kept.zip(0..).for_each(|(old, new)| place_of[old] = Some(new));
            let renumber =
                |entry: &mut (u32, f32)| place_of[entry.0 as usize].map(|new| entry.0 = new).is_some();
            let features = features.rewritten(columns.width(), |_, row| row.retain_mut(renumber))?;
            self.dataset = self.dataset.with_features(features)?;
        }
        Ok(self)
    }
}

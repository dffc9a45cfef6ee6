//! What is checked once features and labels stand side by side: leaks and give-aways.

use std::collections::HashSet;

use ndarray::{Array2, Axis};
use nodewise_graph::{EdgeRows, Features, SparseMatrix};

use crate::encoder::Inputs;
use crate::error::Parsed;
use crate::leaks::{self, Findings};
use crate::sheet::Header;
use crate::{Column, FeatureBlock, Kind, Note, Options, Role, Source, Tables};

/// With so many labels for each witness, the witnesses can train in every run at no cost to the others.
const LABELS_PER_WITNESS: usize = 4;

impl Tables {
    /// Leaves out the columns that leak the label, and names those that give it away. `headers` are those of the
    /// nodes and the edges table. Only the first `listed` nodes have rows.
    pub(crate) fn screen(mut self, options: &Options, headers: [&Header; 2], listed: usize) -> Parsed<Self> {
        let mut blocks = self.encoder.blocks();
        blocks.retain(|block| matches!(block.source, Source::Column(_)));
        let (labels, features) = (self.dataset.labels().clone(), self.dataset.features().clone());
        let (labelled, rows) =
            (labels.labelled(), self.edge_rows.clone().filter(|rows| !rows.columns().is_empty()));
        if (blocks.is_empty() && rows.is_none()) || labelled.is_empty() {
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
        let (nodes, known) = ([&witnesses[..], &sample(&unlabelled)].concat(), labels.select(&witnesses)?);
        let findings = leaks::check(features.by_feature(&nodes)?, &known, &blocks);
        let (means, edge_blocks) = rows.as_ref().map(|rows| edge_means(rows, &nodes)).transpose()?.unzip();
        let edge_blocks = edge_blocks.unwrap_or_default();
        let of_edges = means.map(|means| leaks::check(means, &known, &edge_blocks)).unwrap_or_default();
        if is_random && (are_few || findings.used_labels || of_edges.used_labels) {
            self.dataset = self.dataset.with_training_nodes(witnesses)?;
        }

        let dropped = self.report(&findings, &blocks, options, headers[0]);
        self.notes.extend(findings.mostly_blank.then_some(Note::BlankNodes { count: unlabelled.len() }));
        if let (Inputs::Columns(columns), false) = (&mut self.encoder.inputs, dropped.is_empty()) {
            columns.rules.retain(|(name, _)| !dropped.contains(name));
            mark_leaks(&mut self.columns, &dropped);
            blocks.retain(|block| dropped.contains(&block.name));
            let mut place_of = vec![None; features.width()];
            let kept =
                (0..features.width()).filter(|at| blocks.iter().all(|block| !block.features.contains(at)));
            kept.zip(0..).for_each(|(old, new)| place_of[old] = Some(new));
            let renumber =
                |entry: &mut (u32, f32)| place_of[entry.0 as usize].map(|new| entry.0 = new).is_some();
            let features = features.rewritten(columns.width(), |_, row| row.retain_mut(renumber))?;
            self.dataset = self.dataset.with_features(features)?;
        }
        let dropped = self.report(&of_edges, &edge_blocks, options, headers[1]);
        if !dropped.is_empty() {
            self.encoder.edges.rules.retain(|(name, _)| !dropped.contains(name));
            mark_leaks(&mut self.edge_columns, &dropped);
            self.edge_rows = rows.map(|rows| rows.with_columns(|column| !dropped.contains(&column.name)));
        }
        Ok(self)
    }

    /// Adds a note for each column with a finding, and gives the names of those to leave out.
    fn report(
        &mut self,
        findings: &Findings,
        blocks: &[FeatureBlock],
        options: &Options,
        header: &Header,
    ) -> Vec<String> {
        let (mut noted, mut dropped) = (HashSet::new(), Vec::new());
        for &(place, lacking) in findings.leaks.iter().filter(|leak| noted.insert(&blocks[leak.0].name)) {
            let column = blocks[place].name.clone();
            let kept = options.keep.iter().any(|kept| header.find(kept) == header.named(&column));
            dropped.extend((!kept).then(|| column.clone()));
            self.notes.push(Note::Leak { column, lacking, kept });
        }
        for &(place, agreement) in
            findings.give_aways.iter().filter(|found| noted.insert(&blocks[found.0].name))
        {
            self.notes.push(Note::GivesLabelAway { column: blocks[place].name.clone(), agreement });
        }
        dropped
    }
}

fn mark_leaks(columns: &mut [Column], dropped: &[String]) {
    for column in columns.iter_mut().filter(|column| dropped.contains(&column.name)) {
        (column.role, column.features) = (Role::Ignored, 0);
        column.reason = "it leaks the label".into();
    }
}

/// Each edge column's means over each side of the `nodes`, as the numbers of a nodes table would be: a row for
/// each feature, and a block for each mean.
fn edge_means(rows: &EdgeRows, nodes: &[u32]) -> Parsed<(SparseMatrix, Vec<FeatureBlock>)> {
    let statistics = rows.statistics(nodes, &[]);
    let (mut means, mut blocks) = (Array2::zeros((nodes.len(), 0)), Vec::new());
    for (place, column) in rows.columns().iter().enumerate() {
        for mean in rows.means_of(place).into_iter().flatten().map(|mean| statistics.column(mean)) {
            let (name, first) = (column.name.clone(), means.ncols());
            means.push(Axis(1), mean.mapv(|value| if value.is_nan() { 0.0 } else { value }).view())?;
            means.push(Axis(1), mean.mapv(|value| f32::from(value.is_nan())).view())?;
            let source = Source::Column(Kind::Number);
            blocks.push(FeatureBlock { name, source, features: first..first + 2, gap_mark: Some(first + 1) });
        }
    }
    Ok((Features::dense(means)?.by_feature(&Vec::from_iter(0..nodes.len() as u32))?, blocks))
}

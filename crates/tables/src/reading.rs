//! A nodes table whose columns are being given their parts.

use std::collections::BTreeMap;

use ndarray::ArrayView2;
use nodewise_graph::Graph;
use rayon::prelude::*;

use crate::edges::expect_nodes_table;
use crate::encoder::{Columns, Inputs};
use crate::error::{Parsed, ensure};
use crate::infer::Inference;
use crate::nodes::{NodeTable, Repeats};
use crate::rule::Rule;
use crate::sheet::Header;
use crate::split::SplitColumns;
use crate::values::Style;
use crate::{Column, Encoder, Ids, Kind, Note, Options, Role};

/// Features are stored sparse if fewer than one in this many are not zero.
const SPARSE_FROM: usize = 5;
const BY_FLAG: &str = "chosen by a flag";

pub(crate) struct Reading<'a> {
    options: &'a Options,
    pub(crate) table: NodeTable,
    pub(crate) style: Style,
    pub(crate) id: usize,
    pub(crate) label: Option<usize>,
    pub(crate) split: Option<SplitColumns>,
    /// The column of `Options::split_by`.
    pub(crate) time: Option<usize>,
    pub(crate) only_labels: bool,
    pub(crate) node_of_row: Vec<u32>,
    pub(crate) decided: BTreeMap<usize, Column>,
}

impl<'a> Reading<'a> {
    /// Reads the table, and finds its ids, its label and its split.
    pub(crate) fn start(
        options: &'a Options,
        encoder: Option<&Encoder>,
        usual_label: Option<&str>,
        notes: &mut Vec<Note>,
    ) -> Parsed<(Self, Ids)> {
        let mut names = Vec::from_iter(encoder.map(|encoder| encoder.nodes.id.as_str()));
        if let Some(Inputs::Columns(columns)) = encoder.map(|encoder| &encoder.inputs) {
            names.extend(columns.rules.first().map(|(name, _)| name.as_str()));
        }
        let table = NodeTable::read(options, &names, notes)?;
        if encoder.is_none() {
            expect_nodes_table(&table, options)?;
        }
        let id = table.id_column(options, encoder.map(|encoder| &encoder.nodes))?;
        let wants_label = encoder.is_none() || options.label.is_some();
        let label = if wants_label {
            table.label_column(options, id)?
        } else {
            usual_label.and_then(|name| table.header.named(name))
        };
        let time = table.header.flagged("Options::split_by", options.split_by.as_deref())?;
        let flags = [&options.split, &options.split_by, &options.unlabelled, &options.label_separator];
        ensure!(
            label.is_some()
                || (flags[..2].iter().all(|flag| flag.is_none())
                    && (usual_label.is_some()
                        || (flags[2..].iter().all(|flag| flag.is_none()) && options.classes.is_empty()))),
            "Options::split, Options::split_by, Options::unlabelled, Options::classes and Options::label_separator need a label column; choose one \
             with Options::label"
        );
        ensure!(label != Some(id), "Options::label names the id column; choose another id with Options::id");

        let (style, decided) = (Style::new(options, &table.blocks), BTreeMap::new());
        let (split, only_labels, node_of_row) = (None, false, Vec::new());
        let mut reading =
            Self { options, table, style, id, label, split, time, only_labels, node_of_row, decided };
        let why = |flag: &Option<String>| if flag.is_some() { BY_FLAG } else { "by its name or position" };
        label.into_iter().for_each(|label| reading.assign(label, Role::Label, 0, why(&options.label)));
        reading.assign(id, Role::Id, 0, why(&options.id));
        reading.choose_split(encoder.is_none())?;
        reading.only_labels = match encoder {
            Some(encoder) => encoder.nodes.only_labels,
            None => options.features.is_none() && reading.undecided().is_empty(),
        };
        let ids;
        (ids, reading.node_of_row) = reading.table.ids(id, reading.repeats(encoder.is_some()))?;
        if encoder.is_some() {
            for column in reading.undecided() {
                reading.assign(column, Role::Ignored, 0, "not used in training");
            }
        }
        Ok((reading, ids))
    }

    fn choose_split(&mut self, trains: bool) -> Parsed<()> {
        let (options, header) = (self.options, &self.table.header);
        let flagged =
            options.ignore.iter().chain(&options.keep).chain(options.kinds.iter().map(|kind| &kind.0));
        let flagged: Vec<_> = flagged.filter_map(|name| header.find(name)).collect();
        let mut free = self.undecided();
        free.retain(|column| !flagged.contains(column) && !header.is_skipped(*column));
        let chosen = header.flagged("Options::split", options.split.as_deref())?;
        ensure!(
            chosen.or(self.time).is_none_or(|column| Some(column) != self.label),
            "the label column cannot also decide the split"
        );
        let all = SplitColumns::find(&self.table, &free);
        self.split = match chosen {
            Some(column) => all
                .iter()
                .copied()
                .find(|split| split.columns().contains(&column))
                .or(Some(SplitColumns::Parts(column))),
            None if trains && self.label.is_some() && self.time.is_none() => {
                SplitColumns::only(&self.table, &free)?
            }
            None => None,
        };
        for column in all.into_iter().flat_map(SplitColumns::columns).filter(|_| trains) {
            self.assign(column, Role::Ignored, 0, "it holds a split, which is not the one in use");
        }
        let why = if chosen.or(self.time).is_some() { BY_FLAG } else { "it says which nodes train and test" };
        for column in self.split.into_iter().flat_map(SplitColumns::columns).chain(self.time) {
            // Ids that count up are sometimes the only sign of time.
            if column != self.id {
                self.assign(column, Role::Split, 0, why);
            }
        }
        Ok(())
    }

    fn repeats(&self, predicts: bool) -> Repeats {
        match self.label {
            _ if !self.only_labels || self.split.is_some() || self.time.is_some() => Repeats::Refused,
            Some(_) if self.options.label_separator.is_some() => Repeats::Allowed,
            Some(label) => Repeats::IfPairs { label },
            None if predicts && self.table.columns().len() == 2 => Repeats::Allowed,
            None => Repeats::Refused,
        }
    }

    pub(crate) fn assign(&mut self, column: usize, role: Role, features: usize, reason: &str) {
        let name = self.table.header.names[column].clone();
        self.decided.insert(column, Column { name, role, features, reason: reason.into() });
    }

    fn undecided(&self) -> Vec<usize> {
        self.table.columns().into_iter().filter(|column| !self.decided.contains_key(column)).collect()
    }

    /// A spreadsheet's last row of sums would pass for an isolated node, and skew the scales.
    pub(crate) fn refuse_totals(&self, ids: &Ids, graph: &Graph) -> Parsed<()> {
        let last = self.table.blocks.last().and_then(|block| block.cells(self.id).last());
        let is_total =
            |text: &str| ["total", "totals", "grand total", "sum"].contains(&&*text.to_lowercase());
        if let Some(cell) = last.filter(|cell| is_total(cell.text))
            && let Some(node) = ids.node(cell.text)
            && !graph.edges().any(|(source, target, _)| source == node || target == node)
        {
            let name = &self.table.header.names[self.id];
            return Err(cell.fault(name, "looks like a row of totals, and has no edges; remove it").into());
        }
        Ok(())
    }

    /// Follows `Options::ignore`, and gives the columns of `Options::keep` and the kinds of `Options::kinds`.
    fn follow_flags(&mut self, edges: &Header) -> Parsed<(Vec<usize>, BTreeMap<usize, Kind>)> {
        for name in &self.options.ignore {
            let Some(column) = self.table.header.find(name) else { continue };
            match self.decided.get(&column).map(|decided| decided.role) {
                None | Some(Role::Ignored) => self.assign(column, Role::Ignored, 0, "left out by --ignore"),
                Some(role) => {
                    return Err(format!("Options::ignore names {name:?}, which is the {role} column").into());
                }
            }
        }
        let free = |flag: &str, name: &str| -> Parsed<usize> {
            let column = self
                .table
                .header
                .flagged(flag, Some(name))?
                .filter(|column| !self.decided.contains_key(column));
            Ok(column.ok_or_else(|| format!("{flag} names {name:?}, which already has another part"))?)
        };
        let of_nodes = |name: &String| self.table.header.find(name).is_some() || edges.named(name).is_none();
        let kept = self
            .options
            .keep
            .iter()
            .filter(|name| of_nodes(name))
            .map(|name| free("Options::keep", name))
            .collect::<Parsed<_>>()?;
        let mut kinds = BTreeMap::new();
        for (name, kind) in self.options.kinds.iter().filter(|pair| of_nodes(&pair.0)) {
            if self.label.is_none() || self.table.header.find(name) != self.label {
                let earlier = kinds.insert(free("Options::kinds", name)?, *kind);
                ensure!(earlier.is_none(), "Options::kinds names {name:?}, which already has a kind");
            }
        }
        Ok((kept, kinds))
    }

    /// The rules, and the column of each. They are in the order of their names, so that the order of
    /// the columns changes nothing. With a `period`, only its rows give scales and vocabularies.
    pub(crate) fn learn_columns(
        &mut self,
        matrix: ArrayView2<f32>,
        period: Option<&[bool]>,
        edges: &Header,
    ) -> Parsed<(Columns, Vec<usize>)> {
        let (kept, kinds) = self.follow_flags(edges)?;
        for column in self.undecided() {
            if self.table.header.is_skipped(column) && !kept.contains(&column) && !kinds.contains_key(&column)
            {
                self.assign(column, Role::Ignored, 0, "its header says :IGNORE");
            }
        }
        let mut undecided = self.undecided();
        undecided.sort_by_key(|&column| &self.table.header.folded[column]);
        let decide = |column: &usize| {
            let inference = Inference {
                column: self.table.column(*column),
                style: self.style,
                period,
                has_header: self.table.header.written,
                is_kept: kept.contains(column),
            };
            inference.decide(kinds.get(column).copied())
        };
        let decisions: Vec<_> = undecided.par_iter().with_max_len(1).map(decide).collect();

        let mut columns = Columns { rules: Vec::new(), matrix_width: matrix.ncols() as u32, sparse: false };
        let (mut places, mut entries) = (Vec::new(), matrix.iter().filter(|&&value| value != 0.0).count());
        for (column, decision) in undecided.into_iter().zip(decisions) {
            let (decision, name) = (decision?, self.table.header.names[column].clone());
            entries += decision.entries;
            let Some(rule) = decision.rule else {
                ensure!(
                    !kept.contains(&column),
                    "Options::keep names {name:?}, which gives no feature: {}",
                    decision.reason
                );
                self.assign(column, Role::Ignored, 0, &decision.reason);
                continue;
            };
            self.assign(column, Role::Feature(rule.kind()), rule.width(), &decision.reason);
            columns.rules.push((name, rule));
            places.push(column);
        }
        columns.sparse = SPARSE_FROM * entries < matrix.nrows() * columns.width();
        Ok((columns, places))
    }

    /// The learned rules in this table's notation, and the column of each.
    pub(crate) fn match_columns(
        &mut self,
        learned: &Columns,
        matrix_width: usize,
    ) -> Parsed<(Columns, Vec<usize>)> {
        learned.check_matrix(matrix_width)?;
        let (mut columns, mut places) = (learned.clone(), Vec::new());
        for (name, rule) in &mut columns.rules {
            let header = &self.table.header;
            let place = (header.named(name))
                .ok_or_else(|| format!("training used the column {name:?}, but {}", header.listing()))?;
            ensure!(
                self.decided
                    .get(&place)
                    .is_none_or(|column| ![Role::Label, Role::Split].contains(&column.role)),
                "column {name:?} gave features in training, so it cannot be the label or the split"
            );
            if let Rule::Value { notation, .. } = rule {
                *notation = notation.settled(self.table.column(place), self.style, true)?;
            }
            self.assign(place, Role::Feature(rule.kind()), rule.width(), "as in training");
            places.push(place);
        }
        Ok((columns, places))
    }
}

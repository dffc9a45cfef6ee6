//! The steps from two files to a dataset, for training and for predicting.

use ndarray::Array2;
use nodewise_graph::{Dataset, Direction, EdgeRows, Features, Graph, Labels};

use crate::binary::npy::open_npy;
use crate::edges::{EdgeList, Edges, Nodes, expect_other_rows, read_edges};
use crate::encoder::{Columns, Inputs, LabelChoices, NodeChoices};
use crate::error::{Parsed, ensure, in_file};
use crate::labels::LabelColumn;
use crate::reading::Reading;
use crate::split::add_validation;
use crate::timeline::{Timeline, Times};
use crate::{Column, Encoder, Ids, Note, Options, Role, Structure};
use crate::{Error, Result};

/// A nodes table and an edges table, read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Tables {
    /// The graph, its features, its labels and any split. Without a label column it has no classes.
    pub dataset: Dataset,
    /// Each node's id: those of the nodes table in its order, then any that joined.
    pub ids: Ids,
    /// What reads other tables in the same way.
    pub encoder: Encoder,
    /// What was decided for each column of the nodes table, in its order.
    pub columns: Vec<Column>,
    /// The edges before their repeats were merged, with their other columns. An encoder of format version 1 keeps none.
    pub edge_rows: Option<EdgeRows>,
    /// What was decided in training for the other columns of the edges table.
    pub edge_columns: Vec<Column>,
    /// What the user should hear of.
    pub notes: Vec<Note>,
}

impl Tables {
    /// Reads tables to train on, and learns their [`Encoder`].
    ///
    /// # Errors
    /// [`Error::Open`] if a file is missing or may not be read. [`Error::Read`] if one is damaged or ambiguous; its
    /// message names the option that settles it. [`Error::Setting`] if the options contradict each other.
    pub fn read(options: &Options) -> Result<Self> {
        read(options, None, None)
    }
}

impl Encoder {
    /// Reads tables to predict on. Columns are matched by name, and others are left out.
    ///
    /// Labels are read only if `options.label` is set; their classes are then those of this table.
    /// Options that would change the features or the graph are refused.
    pub fn read(&self, options: &Options) -> Result<Tables> {
        self.read_labelled(options, None)
    }

    /// As [`Self::read`], and without `options.label` it reads training's label column, if the table has it.
    pub fn read_with_labels(&self, options: &Options) -> Result<Tables> {
        let Some(LabelChoices { name, unlabelled, separator }) = self.nodes.label.clone() else {
            return self.read(options);
        };
        let unlabelled = options.unlabelled.clone().or(unlabelled);
        let label_separator = options.label_separator.clone().or(separator);
        self.read_labelled(&Options { unlabelled, label_separator, ..options.clone() }, Some(&name))
    }

    fn read_labelled(&self, options: &Options, label: Option<&str>) -> Result<Tables> {
        let changes = [
            ("Options::kinds", !options.kinds.is_empty()),
            ("Options::ignore", !options.ignore.is_empty()),
            ("Options::keep", !options.keep.is_empty()),
            ("Options::directed", options.directed && self.direction() == Direction::Undirected),
            ("Options::weight", options.weight.is_some() && !self.is_weighted()),
            ("Options::features", options.features.is_some() && self.structure().is_some()),
        ];
        match changes.into_iter().find(|change| change.1) {
            Some((flag, _)) => Err(Error::Setting(format!("{flag} would change what was fixed in training"))),
            None => read(options, Some(self), label),
        }
    }
}

/// `label` is a column to read the labels from if the table has it and the options name none.
fn read(options: &Options, encoder: Option<&Encoder>, label: Option<&str>) -> Result<Tables> {
    if options.split.is_some() && options.split_by.is_some() {
        return Err(Error::Setting("Options::split and Options::split_by cannot be used together".into()));
    }
    if options.label_separator.as_deref() == Some("") {
        return Err(Error::Setting("Options::label_separator needs some text, or none".into()));
    }
    let mut notes = Vec::new();
    // A missing file should not cost the time of reading the other.
    in_file(&options.edges, || Ok(options.edges.metadata().map(drop)?))?;
    let (mut reading, mut ids) =
        in_file(&options.nodes, || Reading::start(options, encoder, label, &mut notes))?;
    let listed = ids.len();
    let given = match &options.features {
        None => Features::dense(Array2::zeros((reading.node_of_row.len(), 0)))?,
        Some(path) => in_file(path, || {
            let given = open_npy(path, options.features_in_place)?;
            ensure!(given.nodes() == listed, "it has {} rows for {listed} nodes", given.nodes());
            Ok(given)
        })?,
    };
    let read_times =
        |column| in_file(&options.nodes, || Times::of_nodes(reading.table.column(column), reading.style));
    let times = reading.time.map(read_times).transpose()?;
    let (id, join) = (&reading.table.header.names[reading.id], reading.only_labels);
    let nodes = Nodes { ids: &mut ids, id, join, times: times.as_ref() };
    let earlier = encoder.map(|encoder| &encoder.edges);
    let edges = in_file(&options.edges, || read_edges(options, earlier, nodes, &mut notes))?;

    in_file(&options.nodes, || {
        let header = reading.table.header.clone();
        for name in options.ignore.iter().filter(|name| edges.header.named(name).is_none()) {
            header.flagged("Options::ignore", Some(name))?;
        }
        expect_other_rows(&reading.table, options, &ids, &edges.graph)?;
        reading.refuse_totals(&ids, &edges.graph)?;
        let label = reading.label.map(|column| LabelChoices {
            name: header.names[column].clone(),
            unlabelled: options.unlabelled.clone(),
            separator: options.label_separator.clone(),
        });
        let nodes = NodeChoices { id: header.names[reading.id].clone(), only_labels: join, label };
        let Edges { graph, choices, header: edges_header, list, dated_by, columns: edge_columns } = edges;
        let (dataset, timeline) = labelled_graph(
            &mut reading,
            options,
            graph,
            (&list, dated_by),
            times,
            encoder.is_none(),
            &mut notes,
        )?;
        let edge_rows = list.into_rows(ids.len(), &choices, timeline.as_ref())?;
        let period = timeline.map(|timeline| timeline.training_period());

        let matrix = given.to_dense();
        let (columns, places) = match encoder.map(|encoder| &encoder.inputs) {
            Some(Inputs::Columns(columns)) => reading.match_columns(columns, matrix.ncols())?,
            Some(Inputs::Structure(_)) => {
                (Columns { rules: Vec::new(), matrix_width: 0, sparse: true }, Vec::new())
            }
            None => reading.learn_columns(matrix.view(), period.as_deref(), &edges_header)?,
        };
        ensure!(
            columns.width() == 0 || ids.len() == matrix.nrows(),
            "the encoder is damaged: it has columns, and says that it has none"
        );
        let dataset = match columns.width() {
            0 => dataset,
            _ if columns.rules.is_empty() && !columns.sparse => dataset.with_features(given.clone())?,
            _ => dataset.with_features(columns.encode(reading.table.blocks, &places, matrix.view())?)?,
        };
        let learned = Encoder { nodes, edges: choices, inputs: Inputs::Columns(columns) };
        let columns = reading.decided.into_values().collect();
        let mut tables = Tables {
            dataset,
            ids,
            encoder: encoder.cloned().unwrap_or(learned),
            columns,
            edge_rows,
            edge_columns,
            notes,
        };
        if encoder.is_none() {
            tables = tables.screen(options, [&header, &edges_header], listed)?;
        }
        if tables.dataset.features().width() == 0 {
            tables = tables.with_structure(encoder.is_none())?;
        }
        tables.notes.iter().for_each(|note| log::warn!("{note}"));
        Ok(tables)
    })
}

/// The graph with its labels and its split, and no features yet. With a split in time order, also
/// its timeline.
fn labelled_graph(
    reading: &mut Reading,
    options: &Options,
    graph: Graph,
    (list, dated_by): (&EdgeList, Option<String>),
    times: Option<Times>,
    trains: bool,
    notes: &mut Vec<Note>,
) -> Parsed<(Dataset, Option<Timeline>)> {
    let (table, nodes) = (&reading.table, graph.nodes());
    let (labels, class_names) = match reading.label {
        Some(index) => LabelColumn { table, index, node_of_row: &reading.node_of_row, trains }
            .read(nodes, options, notes)?,
        None => (Labels::single(0, vec![None; nodes])?, Vec::new()),
    };
    let dataset = Dataset::new(graph, Features::dense(Array2::zeros((nodes, 0)))?, labels)?;
    let dataset = dataset.with_class_names(class_names)?;
    let labels = dataset.labels();
    if let (Some(column), Some(times)) = (reading.time, times) {
        let timeline = times.split(table.column(column), labels)?;
        let (snapshots, later) = list.snapshots(dataset.graph(), &timeline)?;
        notes.extend((later[0] > 0).then_some(Note::LaterEdges { column: dated_by, later }));
        return Ok((dataset.with_snapshots(timeline.split.clone(), snapshots)?, Some(timeline)));
    }
    let Some(columns) = reading.split else { return Ok((dataset, None)) };
    let mut own_notes = Vec::new();
    let mut split = columns.read(table, labels, &mut own_notes)?;
    // As in a competition, where the test rows are the unlabelled ones: that leaves the split open.
    if options.split.is_none() && split.train.len() == labels.labelled().len() {
        for column in columns.columns() {
            reading.assign(column, Role::Ignored, 0, "it holds a split in which every labelled node trains");
        }
        return Ok((dataset, None));
    }
    notes.append(&mut own_notes);
    if trains {
        notes.extend(add_validation(&mut split, labels, options.seed)?);
    }
    Ok((dataset.with_splits(vec![split])?, None))
}

impl Tables {
    /// Gives nodes that have no features some from their edges. Those of the training period say which.
    fn with_structure(mut self, learns: bool) -> Parsed<Self> {
        let (graph, ids) = (self.dataset.graph(), Some(&self.ids));
        if learns {
            let known = self.dataset.snapshots().map_or(graph, |snapshots| &snapshots[0]);
            self.encoder.inputs = Inputs::Structure(Structure::fit(known, ids)?);
        }
        let structure = self.encoder.structure().ok_or("the encoder is damaged: it has no features")?;
        let features = structure.features(graph, ids)?;
        // Nodes with the same neighbours are different nodes, and no copies.
        self.dataset = self.dataset.with_features(features)?.with_groups(Vec::new())?;
        self.notes.push(Note::StructuralFeatures);
        Ok(self)
    }
}

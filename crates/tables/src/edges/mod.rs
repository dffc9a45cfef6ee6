//! The edges table.

mod end_names;
mod ends;
mod list;
mod misread;
mod orientation;
mod unlisted;

use nodewise_graph::{Direction, Graph};
use rayon::prelude::*;

pub(super) use list::EdgeList;
pub(super) use misread::{expect_nodes_table, expect_other_rows};

use crate::encoder::EdgeChoices;
use crate::error::Parsed;
use crate::ids::Finder;
use crate::sheet::{Block, ColumnView, Header};
use crate::timeline::Times;
use crate::values::{Notation, Style};
use crate::{Column, Ids, Note, Options, Role, edge_columns};
use unlisted::{UNLISTED, Unlisted};

pub(super) struct Edges {
    pub(super) graph: Graph,
    pub(super) choices: EdgeChoices,
    pub(super) header: Header,
    pub(super) list: EdgeList,
    /// The column that dates the rows, if the nodes have times.
    pub(super) dated_by: Option<String>,
    /// What was decided for each column but the ends.
    pub(super) columns: Vec<Column>,
}

/// What the edges table must agree with in the nodes table.
pub(super) struct Nodes<'a> {
    pub(super) ids: &'a mut Ids,
    /// The name of their column.
    pub(super) id: &'a str,
    /// Whether nodes that only the edges name are added to the ids.
    pub(super) join: bool,
    pub(super) times: Option<&'a Times>,
}

/// One block's edges. An end that the nodes table lacks is [`UNLISTED`], and the block is then kept.
struct Part {
    ends: Vec<(u32, u32)>,
    /// The other columns. They stay cells, since only a whole column shows its notation.
    others: Option<Block>,
    unlisted: Option<Block>,
}

pub(super) fn read_edges(
    options: &Options,
    earlier: Option<&EdgeChoices>,
    Nodes { ids, id, join, times }: Nodes,
    notes: &mut Vec<Note>,
) -> Parsed<Edges> {
    let sheet = ends::open(options, earlier, ids)?;
    let (header, matrix) = (sheet.header.clone(), sheet.matrix_market());
    matrix.map_or(Ok(()), |matrix| misread::expect_numbered_from_1(matrix.size, ids))?;
    let mut wanted = ends::choose_columns(&sheet, ids.len(), options, earlier)?;
    let name = |place: usize| wanted.get(place).map(|&column| header.names[column].clone());
    let (names, mut weight) = ([0, 1].map(|end| name(end).unwrap_or_default()), name(2));
    let is_unused = |column: &usize| {
        !(wanted.contains(column)
            || ends::is_ignored(&header, options, *column)
            || (header.written && header.is_unnamed(*column)))
    };
    let unused: Vec<usize> = (0..header.names.len()).filter(is_unused).collect();
    let is_learned = |column| {
        earlier.is_none_or(|earlier| earlier.rules.iter().any(|rule| header.named(&rule.0) == Some(column)))
    };
    wanted.extend(
        unused
            .iter()
            .filter(|&&column| is_learned(column) || times.is_some() || header.folded[column] == "type"),
    );

    let (mut list, mut cells, mut unlisted) = (EdgeList::default(), Vec::new(), Unlisted::default());
    let take = |mut part: Part| {
        if let Some(block) = &part.unlisted {
            unlisted.number(block, &mut part.ends, ids.len() as u32);
        }
        list.ends.append(&mut part.ends);
        cells.extend(part.others);
        Ok(())
    };
    let finder = Finder::new(ids);
    notes.extend(sheet.read(&options.edges, &wanted, |block| look_up(block, &finder, &names), take)?);
    let view =
        |(index, &column): (usize, &usize)| ColumnView { name: &header.names[column], blocks: &cells, index };
    let mut others: Vec<_> = wanted[2..].iter().enumerate().map(view).collect();
    let style = Style::new(options, &cells);
    if weight.is_some() {
        let may_be_signed = options.weight.is_none() && earlier.is_none();
        list.weights = read_weights(others[0], style, may_be_signed)?;
        notes.extend(weight.take_if(|_| list.weights.is_none()).map(|column| Note::SignedWeights { column }));
    }
    let (dated_by, unweighted);
    unweighted = &others[usize::from(weight.is_some())..];
    (dated_by, list.times) =
        times.map(|times| times.of_edges(unweighted, style)).transpose()?.flatten().unzip();
    let mutual = others.iter().find_map(|&column| Some((column.name, mutual_rows(column)?)));
    others.retain(|column| {
        ![dated_by.as_deref(), mutual.as_ref().map(|found| found.0)].contains(&Some(column.name))
    });
    let (rules, columns) = match earlier {
        Some(earlier) => (earlier.rules.clone(), Vec::new()),
        None => edge_columns::learn(&others, &header, options, style)?,
    };
    let column_of = |(name, _): &(String, _)| {
        // `Options::weight` may name the weights anew.
        let is_weight = earlier.is_some_and(|earlier| earlier.weight.as_ref() == Some(name));
        let now = weight.as_ref().filter(|_| is_weight).unwrap_or(name);
        let found = others.iter().find(|column| header.named(column.name) == header.named(now));
        found.copied().ok_or_else(|| format!("training used the column {name:?}, but {}", header.listing()))
    };
    list.values =
        edge_columns::read(&rules, &rules.iter().map(column_of).collect::<Result<Vec<_>, _>>()?, style)?;

    let is_mutual = mutual.is_some() || matrix.is_some_and(|matrix| matrix.is_symmetric);
    let says_directed = mutual.as_ref().is_some_and(|(_, mutual)| mutual.contains(&false));
    notes.extend((says_directed && !options.directed && earlier.is_none()).then_some(Note::DirectedByType));
    let direction =
        if options.directed || says_directed { Direction::Directed } else { Direction::Undirected };
    let direction = earlier.map_or(direction, |earlier| earlier.direction);
    if direction == Direction::Directed {
        if let Some((_, mutual)) = mutual.filter(|_| says_directed) {
            list = list.mirrored(|row| mutual[row]);
        } else if matrix.is_some_and(|matrix| matrix.is_symmetric) {
            list = list.mirrored(|_| true);
        }
    }
    drop(cells);
    if !options.same_ids
        && earlier.is_none_or(|earlier| [&earlier.source, &earlier.target] != names.each_ref())
    {
        misread::expect_one_id_space([&names[0], &names[1]], id, ids.len(), &list.ends)?;
    }
    notes.extend(unlisted.settle(ids, join, &mut list)?);

    let graph = list.graph(ids.len(), direction)?;
    let loops = graph.self_loops();
    let count = list.ends.len() - graph.edge_count() - loops;
    notes.extend((count > 0).then_some(Note::RepeatedEdges { count, weighted: weight.is_some() }));
    notes.extend((loops > 0).then_some(Note::SelfLoops { count: loops }));
    let unused: Vec<_> = columns
        .iter()
        .filter(|column| column.role == Role::Ignored && weight.as_ref() != Some(&column.name))
        .map(|column| column.name.clone())
        .collect();
    notes.extend((!unused.is_empty()).then_some(Note::UnusedEdgeColumns { names: unused }));
    let rows = match earlier {
        Some(earlier) => earlier.rows,
        None if direction == Direction::Directed || is_mutual => Some(direction),
        None => Some(orientation::direction_of(
            &list.ends,
            ids,
            rules.iter().any(|rule| Some(&rule.0) != weight.as_ref()),
        )),
    };
    let [source, target] = names;
    let choices = EdgeChoices { source, target, weight, direction, rows, rules };
    Ok(Edges { graph, choices, header, list, dated_by, columns })
}

/// Whether each row is undirected, if the column is Gephi's `Type`.
fn mutual_rows(column: ColumnView) -> Option<Vec<bool>> {
    let is_mutual = |text: &str| match text {
        _ if text.eq_ignore_ascii_case("directed") => Some(false),
        _ => ["undirected", "mutual"].iter().any(|word| word.eq_ignore_ascii_case(text)).then_some(true),
    };
    column
        .name
        .eq_ignore_ascii_case("type")
        .then(|| column.cells().map(|cell| is_mutual(cell.text)).collect())?
}

fn look_up(mut block: Block, finder: &Finder, names: &[String; 2]) -> Parsed<Part> {
    let nodes =
        |column: usize| finder.nodes(&block.columns[column]).into_iter().map(|node| node.unwrap_or(UNLISTED));
    let ends: Vec<_> = nodes(0).zip(nodes(1)).collect();
    let others = block.split_off(2);
    if ends.iter().all(|pair| pair.0.max(pair.1) != UNLISTED) {
        return Ok(Part { ends, others, unlisted: None });
    }
    for (column, name) in names.iter().enumerate() {
        if let Some(cell) = block.cells(column).find(|cell| cell.text.is_empty()) {
            return Err(format!("line {}, column {name:?}: the id is empty", cell.line).into());
        }
    }
    Ok(Part { ends, others, unlisted: Some(block) })
}

/// `None` for a column that `may_be_signed` and is.
fn read_weights(column: ColumnView, style: Style, may_be_signed: bool) -> Parsed<Option<Vec<f32>>> {
    let notation = Notation::NUMBER.settled(column, style, false)?;
    let is_signed = |block: &Block| {
        notation
            .read_all(&block.columns[column.index])
            .is_ok_and(|values| values.iter().any(|&value| value < 0.0))
    };
    let of_block = |block: &Block| -> Parsed<Vec<f32>> {
        let refused = |row: usize| {
            let advice =
                format!("is not a number of 0 or more; correct it, or use Options::ignore {:?}", column.name);
            block.cell(column.index, row).fault(column.name, advice)
        };
        let read = notation.read_all(&block.columns[column.index]).map_err(|(row, _)| refused(row))?;
        match read.iter().position(|&weight| !(weight >= 0.0 && (weight as f32).is_finite())) {
            Some(row) => Err(refused(row).into()),
            None => Ok(read.iter().map(|&weight| weight as f32).collect()),
        }
    };
    let parts: Vec<_> = column.blocks.par_iter().map(of_block).collect();
    match parts.into_iter().collect::<Parsed<Vec<_>>>() {
        Err(_) if may_be_signed && column.blocks.iter().any(is_signed) => Ok(None),
        parts => Ok(Some(parts?.concat())),
    }
}

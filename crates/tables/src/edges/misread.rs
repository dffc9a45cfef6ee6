//! Files that would pass for a list of edges or of nodes, and are something else.

use nodewise_graph::Graph;

use super::end_names::{END_NAMES, usual_ends};
use crate::error::{Parsed, ensure};
use crate::name_words::name_words;
use crate::nodes::NodeTable;
use crate::sheet::{Header, Sheet};
use crate::{Ids, Options};

/// Starts of words that name a node's part in an edge, and not a type of node.
const ROLES: [&str; 43] = [
    "source",
    "src",
    "target",
    "tgt",
    "from",
    "dst",
    "dest",
    "start",
    "origin",
    "head",
    "tail",
    "left",
    "right",
    "first",
    "second",
    "other",
    "node",
    "vertex",
    "friend",
    "follow",
    "neighbo",
    "peer",
    "partner",
    "contact",
    "counterpart",
    "parent",
    "child",
    "manager",
    "boss",
    "supervisor",
    "report",
    "cit",
    "refer",
    "send",
    "receiv",
    "recipient",
    "beneficiar",
    "buyer",
    "seller",
    "winner",
    "loser",
    "relat",
    "link",
];
/// Types of node that often have a numbering of their own, even in columns whose names do not end in "id".
const TYPES: [&str; 22] = [
    "user", "customer", "item", "product", "movie", "film", "book", "song", "track", "artist", "author",
    "paper", "actor", "merchant", "shop", "store", "business", "drug", "disease", "gene", "student",
    "course",
];

/// Refuses an adjacency matrix or an edge index, whose first two columns would pass for the ends.
pub(super) fn expect_row_per_edge(sheet: &Sheet, nodes: usize) -> Parsed<()> {
    let (columns, Some(rows)) = (sheet.header.names.len(), sheet.first_rows()) else { return Ok(()) };
    let is_square = rows.abs_diff(columns) <= 1 && (columns >= 10 || columns.abs_diff(nodes) <= 1);
    let advice = "save a row for each edge, or name the columns of its two ends with Options::source and Options::target";
    ensure!(
        rows > 3 || columns < rows + 4,
        "it has {rows} rows of {columns} values, like an edge index with a column for each edge; {advice}"
    );
    ensure!(
        !(columns >= 4 && is_square || columns >= 10 && columns.abs_diff(nodes) <= 1),
        "it has {columns} columns for {nodes} nodes, like an adjacency matrix; {advice}"
    );
    Ok(())
}

/// Matrix Market numbers its rows from 1.
pub(super) fn expect_numbered_from_1(size: usize, ids: &Ids) -> Parsed<()> {
    ensure!(
        ids.node("0").is_none() || ids.node(&size.to_string()).is_some(),
        "it is a Matrix Market file, which numbers the nodes from 1, but the nodes table numbers them from 0; \
         add 1 to that table's ids"
    );
    Ok(())
}

/// The id space that a Neo4j header gives a column: `user` for `:START_ID(User)`.
fn id_space(name: &str) -> Option<&str> {
    let (_, rest) = name.split_once("id(").filter(|(role, _)| role.contains(':'))?;
    Some(rest.split_once(')')?.0)
}

/// The type of node that a column's name speaks of, and whether the name is plainly that of such ids.
fn node_type(name: &str) -> Option<(String, bool)> {
    let mut words = name_words(name);
    words.iter_mut().for_each(|word| word.retain(|letter| !letter.is_ascii_digit()));
    let key_word = words.pop_if(|last| ["id", "idx", "index", "key", "no", "ids"].contains(&last.as_str()));
    let stem = words.concat();
    let stem = stem.strip_suffix("id").filter(|stem| TYPES.contains(stem)).unwrap_or(&stem);
    let is_role = words.iter().any(|word| word == "to" || ROLES.iter().any(|role| word.starts_with(role)));
    (stem.len() > 2 && !is_role).then(|| (stem.into(), key_word.is_some() || TYPES.contains(&stem)))
}

/// Refuses ends that seem to number two types of node, where one id would then stand for a node of each.
/// `id` is the name of the nodes table's id column, which has `listed` nodes.
pub(super) fn expect_one_id_space(
    names: [&str; 2],
    id: &str,
    listed: usize,
    edges: &[(u32, u32)],
) -> Parsed<()> {
    let folded = [names[0], names[1], id].map(str::to_lowercase);
    let types = match folded.each_ref().map(|name| id_space(name).map(String::from)) {
        [Some(source), Some(target), own] => [Some(source), Some(target), own],
        _ => {
            let [Some(source), Some(target)] = names.map(node_type) else { return Ok(()) };
            // Such as `payer` and `payee`, or `user` and `blocked_user`.
            let are_kin = source.0.get(..4).is_some_and(|start| target.0.starts_with(start))
                || source.0.contains(&target.0)
                || target.0.contains(&source.0);
            if are_kin || !(source.1 && target.1) {
                return Ok(());
            }
            let own = node_type(id).map(|own| own.0).filter(|own| [&source.0, &target.0].contains(&own));
            [Some(source.0), Some(target.0), own]
        }
    };
    let nodes =
        edges.iter().map(|&(source, target)| source.max(target) as usize + 1).fold(listed, usize::max);
    let mut is_named = [vec![false; nodes], vec![false; nodes], vec![false; nodes]];
    is_named[2][..listed].fill(true);
    for &(source, target) in edges {
        (is_named[0][source as usize], is_named[1][target as usize]) = (true, true);
    }
    for (a, b) in [(0, 1), (0, 2), (1, 2)] {
        let shared = is_named[a].iter().zip(&is_named[b]).filter(|(a, b)| **a && **b).count();
        let name = |column: usize| [names[0], names[1], id][column];
        ensure!(
            shared == 0 || types[b].is_none() || types[a] == types[b],
            "{:?} and {:?} seem to number two types of node, yet share {shared} ids, which would merge \
             different nodes; give each type's ids a prefix in both tables, or use Options::same_ids if an id means the \
             same node in both columns",
            name(a),
            name(b)
        );
    }
    Ok(())
}

/// The columns of a nodes table that are named as the two ends of an edge are.
fn end_columns(header: &Header) -> Option<(usize, usize)> {
    usual_ends(header, &Vec::from_iter(0..header.names.len())).ok().flatten()
}

fn not_nodes(table: &NodeTable, (source, target): (usize, usize)) -> Parsed<()> {
    let [source, target] = [source, target].map(|column| &table.header.names[column]);
    Err(format!(
        "it looks like a table of edges, whose ends are {source:?} and {target:?}; give Options::nodes a table with a \
         row for each node, or if it is one, name its ids with Options::id"
    )
    .into())
}

/// Refuses a nodes table that starts with the two ends of an edge, or has a graph database's names for them.
pub(crate) fn expect_nodes_table(table: &NodeTable, options: &Options) -> Parsed<()> {
    let Some((source, target)) = end_columns(&table.header).filter(|_| options.id.is_none()) else {
        return Ok(());
    };
    let is_marked = END_NAMES[..2].iter().any(|names| table.header.folded[source].contains(names[0]));
    let is_label = options.label.as_deref().and_then(|label| table.header.find(label)) == Some(target);
    if is_marked || (source.max(target) == 1 && !is_label) {
        not_nodes(table, (source, target))
    } else {
        Ok(())
    }
}

/// Refuses a nodes table whose rows are the edges of `graph`.
pub(crate) fn expect_other_rows(
    table: &NodeTable,
    options: &Options,
    ids: &Ids,
    graph: &Graph,
) -> Parsed<()> {
    let unnamed = (!table.header.written && table.header.names.len() > 1).then_some((0, 1));
    let Some(ends) = end_columns(&table.header).or(unnamed).filter(|_| options.id.is_none()) else {
        return Ok(());
    };
    let rows = table.column(ends.0).cells().zip(table.column(ends.1).cells()).take(200);
    let is_edge = |source: &str, target: &str| {
        ids.node(source)
            .zip(ids.node(target))
            .is_some_and(|(source, target)| graph.sources(target).binary_search(&source).is_ok())
    };
    let (count, found) =
        (rows.clone().count(), rows.filter(|(source, target)| is_edge(source.text, target.text)).count());
    if count >= 5 && 10 * found >= 9 * count { not_nodes(table, ends) } else { Ok(()) }
}

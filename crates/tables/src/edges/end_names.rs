//! The usual names of an edge's two ends.

use crate::error::Parsed;
use crate::sheet::{Header, base_name};

/// The usual names of the two ends, without spaces, underscores or a last "id".
pub(super) const END_NAMES: [[&str; 2]; 12] = [
    ["~from", "~to"],
    [":start", ":end"],
    ["source", "target"],
    ["src", "dst"],
    ["from", "to"],
    ["source", "destination"],
    ["src", "dest"],
    ["src", "tgt"],
    ["fromnode", "tonode"],
    ["sourcenode", "targetnode"],
    ["node1", "node2"],
    ["id1", "id2"],
];

pub(super) fn usual_ends(header: &Header, free: &[usize]) -> Parsed<Option<(usize, usize)>> {
    let stem = |column: usize| {
        let name = &header.folded[column];
        let role = [":start_id", ":end_id"].into_iter().find(|role| name.contains(role));
        let stem = role.unwrap_or(base_name(name)).replace([' ', '_', '-'], "");
        stem.strip_suffix("id").unwrap_or(&stem).to_owned()
    };
    let stems: Vec<_> = free.iter().map(|&column| (column, stem(column))).collect();
    let named =
        |name: &str| -> Vec<_> { stems.iter().filter(|stem| stem.1 == name).map(|stem| stem.0).collect() };
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    for [source, target] in END_NAMES {
        if !named(source).is_empty() && !named(target).is_empty() {
            sources.extend(named(source));
            targets.extend(named(target));
            // A graph database marks its own columns, whatever the properties are called.
            if source.starts_with(['~', ':']) {
                break;
            }
        }
    }
    sources.dedup();
    Ok(header.only("Options::source", &sources)?.zip(header.only("Options::target", &targets)?))
}

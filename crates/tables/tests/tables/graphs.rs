//! Edges, and structural features.

use nodewise_graph::{Direction, Graph};
use nodewise_tables::{Ids, Note, Structure};

use super::{assert_refused, edges, read};

const NODES: &str = "id,n\na,1\nb,2\nc,5\n";

#[test]
fn repeats_collapse_or_add_up() {
    let list = "source,target,weight\na,b,1\nb,a,2\nb,z,7\na,b,4\nc,c,1\n";
    let left_out = Note::EdgesLeftOut { count: 1, line: 4, id: "z".into() };
    let weighted = read(NODES, list, "").unwrap();
    assert_eq!(edges(&weighted), [(0, 1, 7.0), (2, 2, 1.0)]);
    assert_eq!(
        weighted.notes,
        [left_out, Note::RepeatedEdges { count: 2, weighted: true }, Note::SelfLoops { count: 1 }]
    );
    let directed = read(NODES, list, r#""directed": true, "ignore": ["weight"]"#).unwrap();
    assert_eq!(edges(&directed), [(1, 0, 1.0), (0, 1, 1.0), (2, 2, 1.0)]);
    assert_eq!(directed.notes[1], Note::RepeatedEdges { count: 1, weighted: false });
    assert_refused(read(NODES, "source,target\n1,2\n", ""), &["no edge joins", "Options::id"]);
    assert_refused(read("1\n2\n", "1,2\n1,2.0\n", ""), &["\"2.0\"", "writes as \"2\""]);
    assert_eq!(read("1\n2\n", "1,2\n1,002\n", "").unwrap().ids.get(2), Some("002"));
}

#[test]
fn unlisted_nodes_join_a_list_of_labels() {
    let tables = read("id,y\na,p\nb,q\n", "source,target\nz,a\ny,z\n", r#""label": "y""#).unwrap();
    assert_eq!(tables.ids.iter().collect::<Vec<_>>(), ["a", "b", "z", "y"]);
    assert_eq!(tables.dataset.labels().labelled(), [0, 1]);
    assert_eq!(tables.notes, [Note::NodesJoined { count: 2 }, Note::StructuralFeatures]);
}

#[test]
fn a_structural_row_depends_on_its_own_edges_only() {
    let (ends, weights) =
        ([(0, 1), (1, 2), (2, 0), (2, 3), (1, 0), (4, 3), (1, 4)], [1.0, 2.0, 3.0, 4.0, 0.5, 5.0, 6.0]);
    for direction in [Direction::Undirected, Direction::Directed] {
        let old = Graph::new(4, &ends[..5], Some(&weights[..5]), direction).unwrap();
        let grown = Graph::new(5, &ends, Some(&weights), direction).unwrap();
        let ids: Ids = ["a", "b", "c", "d", "new"].into_iter().collect();
        let old_ids = ids.iter().take(4).collect();
        let structure = Structure::fit(&old, Some(&old_ids)).unwrap();
        let before = structure.features(&old, Some(&old_ids)).unwrap();
        let after = structure.features(&grown, Some(&ids)).unwrap();
        assert_eq!(before.select(&[0, 2]), after.select(&[0, 2]));
        assert_ne!(before.select(&[1]), after.select(&[1]));
        assert_eq!(structure.row([("b", 6.0)], [("d", 5.0)]).unwrap(), after.select(&[4]).unwrap());
        assert_ne!(structure.row([("a", 1.0)], []).unwrap(), structure.row([("b", 1.0)], []).unwrap());
        assert_refused(structure.features(&grown, Some(&old_ids)), &["4 ids for 5 nodes"]);
    }
}

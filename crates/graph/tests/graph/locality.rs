//! The order that keeps linked nodes close.

use nodewise_graph::random::generator;
use nodewise_graph::{Direction, Graph};
use rand::Rng;

use crate::reference::*;

#[test]
fn it_lists_every_node_once() {
    for_each_seed(|random| {
        let graph = EdgeList::random(random).graph();
        let mut order = graph.locality_order();
        order.sort_unstable();
        assert!(order.into_iter().eq(0..graph.nodes() as u32));
    });
}

#[test]
fn scattered_communities_come_together() {
    const COMMUNITIES: u32 = 50;
    const SIZE: u32 = 40;
    let mut random = generator(0, "edges", 0);
    let mut edge = |at: u32| {
        let node = at % (COMMUNITIES * SIZE);
        let community =
            if at.is_multiple_of(11) { random.random_range(0..COMMUNITIES) } else { node % COMMUNITIES };
        (node, community + COMMUNITIES * random.random_range(0..SIZE))
    };
    let edges = Vec::from_iter((0..6 * COMMUNITIES * SIZE).map(&mut edge));
    let graph = Graph::from_edges((COMMUNITIES * SIZE) as usize, &edges, Direction::Undirected).unwrap();
    let near = |graph: &Graph| {
        graph.edges().filter(|edge| edge.0.abs_diff(edge.1) < SIZE).count() as f64
            / graph.edges().count() as f64
    };
    let (before, after) = (near(&graph), near(&graph.subgraph(&graph.locality_order()).unwrap()));
    assert!(before < 0.05 && after > 0.8, "{before} and then {after}");
}

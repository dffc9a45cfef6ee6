//! Benchmarks that come as tables, read as a user's would be.

use nodewise_datasets::tables::{Options, Tables};
use nodewise_datasets::{Benchmark, Store, cora, cora_ids};

#[test]
fn the_cora_tables_give_the_bundled_graph() {
    let files = Options::new("data/cora/papers.csv", "data/cora/citations.csv");
    let tables = Tables::read(&Options { label: Some("subject".into()), ..files }).unwrap();
    let (data, bundled) = (&tables.dataset, cora().unwrap());
    assert_eq!((data.graph(), data.labels()), (bundled.graph(), bundled.labels()));
    let roles: Vec<_> = tables.columns.iter().map(|column| column.role.to_string()).collect();
    assert_eq!((roles.join(" ").as_str(), data.features().width()), ("id label text", 1430));
    assert!(tables.ids.iter().eq(cora_ids()));
}

#[test]
#[ignore = "needs NODEWISE_DATA"]
fn published_tables_are_read_as_they_are() {
    let store = Store::from_env().unwrap();
    let files = |nodes, edges| Options::new(store.path().join(nodes), store.path().join(edges));
    let blogs = Tables::read(&files("blogcatalog/group-edges.csv", "blogcatalog/edges.csv")).unwrap().dataset;
    let reference = store.load(Benchmark::BlogCatalog).unwrap();
    assert_eq!(blogs.labels().class_counts(), reference.labels().class_counts());
    assert_eq!(blogs.graph().edge_count(), reference.graph().edge_count());

    let routes = files("air-routes/air-routes-latest-nodes.csv", "air-routes/air-routes-latest-edges.csv");
    let routes = Tables::read(&Options { label: Some("country:string".into()), ..routes }).unwrap();
    assert_eq!((routes.ids.len(), routes.dataset.labels().labelled().len()), (3749, 3504));
    assert!(routes.dataset.class_names().contains(&"NA".into()));
    assert!(
        routes.notes.iter().any(|note| note.to_string().contains("\"region:string\" gives the label away"))
    );
}

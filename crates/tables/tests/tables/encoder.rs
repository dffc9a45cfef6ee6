//! Reading later tables and single rows in the way that training's were read.

use nodewise_tables::{Encoder, Options, Tables};
use serde_json::Value;

use super::{NO_EDGES, assert_refused, read, table, with_files};

const HEADER: &str = "id,label,size,city,seen,bio";

fn row(node: usize) -> String {
    let size = if node == 3 { String::new() } else { format!("{}", node as f64 / 7.0) };
    let (city, seen) = (["Oslo", "Rio"][node % 2], format!("{}/02/2024 0{}:30", node % 28 + 1, node % 9));
    format!("n{node},{},{size},{city},{seen},likes w{} and w{} {node}", node % 3, node % 11, node % 13)
}

fn trained() -> Tables {
    read(table(HEADER, 60, row), "a,b,w\nn0,n1,2\n", r#""directed": true, "weight": "w""#).unwrap()
}

fn read_later(encoder: &Encoder, nodes: &str, edges: &str, options: &str) -> nodewise_tables::Result<Tables> {
    with_files(nodes, edges, options, |options| encoder.read(options))
}

#[test]
fn the_same_rows_give_the_same_bits() {
    let first = trained();
    let encoder: Encoder = serde_json::from_str(&serde_json::to_string(&first.encoder).unwrap()).unwrap();
    assert_eq!(encoder, first.encoder);
    // Other rows, the columns reversed, and too few dates to show their order.
    let reversed = |line: &str| line.split(',').rev().collect::<Vec<_>>().join(",");
    let nodes = table(&reversed(&HEADER.to_uppercase()), 4, |node| reversed(&row(3 - node)));
    let later = read_later(&encoder, &nodes, "w,b,a\n5,n1,n0\n", "").unwrap();
    assert_eq!(later.dataset.features(), &first.dataset.features().select(&[3, 2, 1, 0]).unwrap());
    assert_eq!((super::edges(&later), later.dataset.labels().classes()), (vec![(3, 2, 5.0)], 0));
    for node in 0..60 {
        let text = row(node);
        let cells: Vec<_> = HEADER.split(',').zip(text.split(',')).collect();
        assert_eq!(
            encoder.encode_row(&cells, &[]).unwrap(),
            first.dataset.features().select(&[node as u32]).unwrap()
        );
    }
}

#[test]
fn unseen_values_are_fine_and_missing_columns_are_not() {
    let (encoder, edges) = (trained().encoder, "a,b,w\n");
    let nodes = "id,size,city,seen,bio\nx,,Lima,,wholly unheard\n";
    let features = read_later(&encoder, nodes, edges, "").unwrap().dataset.features().to_dense().into_owned();
    assert_eq!(features.sum(), 1.0, "only the gap in size is marked");
    assert_refused(read_later(&encoder, &nodes.replace("city", "town"), edges, ""), &["\"city\""]);
    assert_refused(read_later(&encoder, &nodes.replace("x,", "x,big"), edges, ""), &["line 2", "\"size\""]);
    assert_refused(read_later(&encoder, nodes, NO_EDGES, ""), &["Options::weight"]);
    assert_refused(read_later(&encoder, nodes, edges, r#""ignore": ["bio"]"#), &["Options::ignore"]);
    assert_refused(encoder.encode_row(&[("size", "1")], &[]), &["\"bio\""]);
}

#[test]
fn structural_features_are_read_again_without_labels() {
    let (pairs, edges) = ("1,p\n2,p\n1,q\n2,q\n", "1 2\n2 3\n3 1\n");
    let first = read(pairs, edges, "").unwrap();
    for nodes in [pairs, "1\n2\n"] {
        let later = read_later(&first.encoder, nodes, edges, "").unwrap();
        assert_eq!((later.dataset.features(), &later.ids), (first.dataset.features(), &first.ids));
    }
}

#[test]
fn a_matrix_adds_its_values() {
    let header = b"\x93NUMPY\x01\x00\x39\x00{'descr': '|u1', 'fortran_order': False, 'shape': (2, 2)}";
    let read = |nodes| {
        with_files(nodes, NO_EDGES, "", |options| {
            let path = options.nodes.with_extension("npy");
            std::fs::write(&path, [&header[..], &[5, 6, 7, 8]].concat()).unwrap();
            Tables::read(&Options { features: Some(path), ..options.clone() })
        })
    };
    let tables = read("id\na\nb\n").unwrap();
    assert_eq!(tables.dataset.features().to_dense(), ndarray::array![[5.0, 6.0], [7.0, 8.0]]);
    let arrival = tables.encoder.encode_row(&[("id", "c")], &[7.0, 8.0]).unwrap();
    assert_eq!(arrival, tables.dataset.features().select(&[1]).unwrap());
    assert_refused(read("id\na\n"), &["2 rows for 1 nodes"]);
    assert_refused(read_later(&tables.encoder, "id\na\n", NO_EDGES, ""), &["Options::features"]);
}

#[test]
fn a_large_matrix_of_float32_stays_on_disk() {
    const WIDTH: usize = 1 << 23;
    with_files("id\na\nb\n", NO_EDGES, "", |options| {
        let (path, shape) = (options.nodes.with_file_name("wide.npy"), format!("(2, {WIDTH})"));
        let header =
            format!("{:117}\n", format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}, }}"));
        let [first, second] = [1.5f32, -2.0].map(|value| value.to_le_bytes().repeat(WIDTH));
        let bytes = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &first, &second].concat();
        std::fs::write(&path, &bytes).unwrap();
        let tables = Tables::read(&Options { features: Some(path.clone()), ..options.clone() }).unwrap();
        std::fs::write(&path, "").unwrap();
        let features = tables.dataset.features();
        assert_eq!(
            (features.bytes(), features.to_dense()[(0, 5)], features.to_dense()[(1, 0)]),
            (0, 1.5, -2.0)
        );

        let other = path.with_file_name("other.npy");
        std::fs::write(&other, &bytes[..1000]).unwrap();
        assert_refused(
            nodewise_tables::binary::npy::map_npy(&other),
            &["other.npy", "does not hold 2 × 8388608 values"],
        );
        std::fs::write(
            &other,
            bytes.iter().map(|&byte| if byte == b'4' { b'8' } else { byte }).take(1000).collect::<Vec<_>>(),
        )
        .unwrap();
        assert_refused(nodewise_tables::binary::npy::map_npy(&other), &["only a float32 matrix in C order"]);
    });
}

/// The JSON pointer of every value within `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (format!("{at}/{key}"), child)).collect(),
        Value::Array(items) => {
            items.iter().take(6).zip(0..).map(|(child, key)| (format!("{at}/{key}"), child)).collect()
        }
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(at, child)| pointers(child, &at).into_iter().chain([at])).collect()
}

#[test]
fn a_damaged_encoder_never_panics() {
    let sound = serde_json::to_value(trained().encoder).unwrap();
    let (mut refused, mut loaded) = (0, 0);
    with_files(table(HEADER, 4, row), "a,b,w\nn0,n1,1\nn0,new,1\n", "", |options| {
        for pointer in pointers(&sound, "") {
            for wrong in ["0", "-1", "1e308", "4294967295", "true", "false", "null", "[]", "\"\"", "\"w1\""] {
                let mut damaged = sound.clone();
                *damaged.pointer_mut(&pointer).unwrap() = wrong.parse().unwrap();
                match serde_json::from_value::<Encoder>(damaged)
                    .map(|encoder| (encoder.read(options), encoder))
                {
                    Ok((Ok(tables), encoder)) => {
                        assert_eq!(tables.dataset.features().width(), encoder.width());
                        loaded += 1;
                    }
                    _ => refused += 1,
                }
            }
        }
    });
    assert!(refused > loaded && loaded > 0);
}

//! Files as people save them, damaged files, and the limits.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use nodewise_graph::random::generator;
use nodewise_tables::{Options, Tables};
use rand::Rng;

use super::{NO_EDGES, assert_refused, edges, read, table};

const NODES: &str = "id,size,city,label\n007,1.5,Oslo,x\n7,-1200.25,Oslo,y\nNA,3,Rio,\n#4,0.5,Rio,x\n";
const EDGES: &str = "source,target\n007,7\n#4,NA\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn saved_in_other_ways(clean: &str) -> Vec<Vec<u8>> {
    let (header, rows) = clean.split_once('\n').unwrap();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', "  "),
        clean.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        clean.replace(',', " , "),
        format!("\"{}\"", clean.trim_end().replace(',', "\", \"").replace('\n', "\"\n\"")),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\n\n  \n,,\n"),
        format!("Export of May\nSource,CRM,and,more,besides\n\n{clean}"),
        format!("# a comment\n{header}\n# another\n{rows}"),
        format!("{}\n{rows}", header.to_uppercase()),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    // Blanks cannot show an empty cell.
    let texts = texts.into_iter().filter(|text| !text.contains("Rio  \n"));
    texts.map(String::into_bytes).chain([utf16, gzip(clean.as_bytes())]).collect()
}

#[test]
fn saved_files_equal_clean_ones() {
    let clean = read(NODES, EDGES, "").unwrap();
    assert_eq!(clean.ids.iter().collect::<Vec<_>>(), ["007", "7", "NA", "#4"]);
    assert_eq!(edges(&clean), [(0, 1, 1.0), (2, 3, 1.0)]);
    let nodes = saved_in_other_ways(NODES).into_iter().map(|nodes| (nodes, EDGES.into()));
    let edges = saved_in_other_ways(EDGES).into_iter().map(|edges| (NODES.into(), edges));
    for (nodes, edges) in nodes.chain(edges) {
        let shown = String::from_utf8_lossy(&[&nodes[..], &edges].concat()).into_owned();
        let saved = read(nodes, edges, "").unwrap_or_else(|error| panic!("{error} in\n{shown}"));
        assert_eq!((&saved.dataset, &saved.ids), (&clean.dataset, &clean.ids), "{shown}");
    }
}

#[test]
fn edge_columns_are_found_by_name_or_position() {
    for list in [
        "# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n3 2\n",
        "1 2\n# and, further\n3   2\n",
        "follower,followed\n1,2\n3,2\n",
        "Target,Type,Source\n2,x,1\n2,x,3\n",
        ":END_ID(User),:TYPE,:START_ID(User)\n2,x,1\n2,x,3\n",
        "~id,~from,~to,from,to\n1,1,2,a,b\n2,3,2,a,b\n",
        "when,dst_id,src_id\nx,2,1\nx,2,3\n",
    ] {
        let tables = read("1\n2\n3\n", list, r#""directed": true"#).unwrap();
        assert_eq!(edges(&tables), [(0, 1, 1.0), (2, 1, 1.0)], "{list}");
    }
}

#[test]
fn ambiguities_name_their_option() {
    let cases = [
        ("a,b\nx,1\ny,2\n", NO_EDGES, "Options::id", r#""id": "a""#),
        ("id,node\nx,1\ny,2\n", NO_EDGES, "Options::id", r#""id": "node""#),
        ("ann\nbob\n", NO_EDGES, "Options::nodes_header", r#""nodes_header": false"#),
        ("id\nx\n", "a,b\nc,d\nx,e\n", "Options::edges_header", r#""edges_header": false"#),
        ("id\nx\n", "a,b,c\nx,x,x\n", "Options::source", r#""source": "a", "target": "3""#),
        ("id,n\nx,\"1,234\"\ny,5\n", NO_EDGES, "Options::decimal", r#""decimal": "comma""#),
        ("id,day\nx,01/02/2024\ny,03/02/2024\n", NO_EDGES, "Options::dates", r#""dates": "day-first""#),
        ("id,n\nx,1\ny,2\nz,many\n", NO_EDGES, "Options::kinds", r#""kinds": [["n", "category"]]"#),
    ];
    for (nodes, edges, flag, settled) in cases {
        assert_refused(read(nodes, edges, ""), &[flag]);
        read(nodes, edges, settled).unwrap();
    }
}

#[test]
fn faults_name_the_file_line_and_column() {
    let start = "id,n,note\r\na,1,\"two\r\nlines\"\r\n\r\nb,2,x\r\n";
    for (row, parts) in [
        ("a,3,x", &["line 6", "\"id\"", "first seen on line 2"][..]),
        ("c,3", &["line 6", "column 3"]),
        ("c,3,x,y", &["line 6", "column 4"]),
        ("c,three,x", &["line 6", "\"n\"", "three"]),
        (",3,x", &["line 6", "empty"]),
        ("c,3,\"x\r\nd,4,y", &["line 6", "quote"]),
        ("c,3,\"x\r\nd,4,\"y\" z", &["line 6", "quote"]),
        ("Total,3,", &["line 6", "totals"]),
    ] {
        assert_refused(read(format!("{start}{row}\r\n"), NO_EDGES, ""), &[&["nodes.csv"], parts].concat());
    }
    assert_refused(read(b"id\na\nZo\xeb\n", NO_EDGES, ""), &["line 3", "UTF-8"]);
    assert_refused(read("", NO_EDGES, ""), &["nodes.csv", "empty"]);
    assert_refused(read(NODES, "source,target\n7,\n", ""), &["edges.csv", "line 2", "\"target\""]);
    assert_refused(
        read(NODES, "src,dst,weight\n7,NA,-1\n", r#""weight": "weight""#),
        &["edges.csv", "line 2", "\"weight\""],
    );
    assert_refused(read(NODES, &gzip(EDGES.as_bytes())[..30], ""), &["edges.csv"]);
    assert_refused(read(NODES, EDGES, r#""label": "kind""#), &["Options::label", "id, size, city, label"]);
    assert_refused(read(NODES, EDGES, r#""ignore": ["kind"]"#), &["Options::ignore"]);
}

#[test]
fn whole_number_ids_match_only_as_they_are_written() {
    let nodes = "id,size\n007,1\n+7,2\n7,4\n0,8\n18446744073709551615,9\n";
    let found = |rows: &str| edges(&read(nodes, format!("source,target\n{rows}"), "").unwrap());
    assert_eq!(found("7,0\n8,0\n0,18446744073709551615\n"), [(2, 3, 1.0), (3, 4, 1.0)]);
    assert_eq!(found("007,0\n+7,7\n"), [(1, 2, 1.0), (0, 3, 1.0)]);
}

#[test]
fn broken_utf16_is_refused() {
    let utf16 = |last: &[u16]| -> Vec<u8> {
        "\u{feff}id\na\nZo".encode_utf16().chain(last.iter().copied()).flat_map(u16::to_le_bytes).collect()
    };
    assert_eq!(
        read(utf16(&[0xfffd, 0xd83d, 0xde00]), NO_EDGES, "").unwrap().ids.get(1),
        Some("Zo\u{fffd}😀")
    );
    for broken in
        [utf16(&[0xd83d, 0x65, 0x0a]), utf16(&[0xde00]), utf16(&[0xd83d]), [utf16(&[]), vec![0x65]].concat()]
    {
        assert_refused(read(broken, NO_EDGES, ""), &["nodes.csv", "line 3", "UTF-16"]);
    }
}

#[test]
fn quoted_lines_survive_the_cuts_between_chunks() {
    let padding = "x".repeat(300);
    let nodes =
        table("id,note,n", 9000, |row| format!("n{row},\"{padding}\r\n\"\"5,{padding}\",{}", row % 7));
    assert!(nodes.len() > 5 << 20);
    let tables = read(&nodes, "source,target\nn0,n8999\n", "").unwrap();
    assert_eq!((tables.ids.len(), edges(&tables)), (9000, vec![(0, 8999, 1.0)]));
    assert_refused(read(nodes + "late,x,y\n", NO_EDGES, ""), &["line 18002"]);
}

#[test]
fn limits_are_kept() {
    assert_refused(
        read(format!("id\na\nb\n{}\n", "x".repeat(17 << 20)), NO_EDGES, ""),
        &["line 4", "16 MiB"],
    );
    assert_refused(read(format!("id{}\n", ",x".repeat(100_000)), NO_EDGES, ""), &["limit of 100000"]);
    let bomb = [gzip(b"id\na\nb\n"), gzip(&[b'\n'; 1 << 20]).repeat(70)].concat();
    assert_refused(read(bomb, NO_EDGES, ""), &["unpack"]);
}

#[test]
fn damaged_text_never_panics() {
    let mut random = generator(0, "damaged tables", 0);
    let mut read_anyway = 0;
    for _ in 0..400 {
        let mut files = [NODES.as_bytes().to_vec(), EDGES.as_bytes().to_vec()];
        for _ in 0..random.random_range(1..4) {
            let file = &mut files[random.random_range(0..2)];
            let at = random.random_range(0..file.len());
            file[at] = b",;\t\"\n\r #|0.-\0\xc3"[random.random_range(0..14)];
        }
        read_anyway += usize::from(read(&files[0], &files[1], "").is_ok());
    }
    assert!((1..400).contains(&read_anyway));
}

fn fixtures(nodes: &str, edges: &str) -> nodewise_tables::Result<Tables> {
    Tables::read(&Options::new(format!("tests/fixtures/{nodes}"), format!("tests/fixtures/{edges}")))
}

#[test]
#[cfg(feature = "parquet")]
fn parquet_equals_csv() {
    let text = fixtures("nodes.csv", "edges.csv").unwrap();
    assert_eq!(super::roles(&text), "id label number number number boolean category date date date list");
    assert_eq!(text.ids.get(0), Some("9007199254740993"));
    for edges in ["edges.gzip.parquet", "edges.zstd.parquet"] {
        let parquet = fixtures("nodes.parquet", edges).unwrap();
        assert_eq!(
            (&parquet.dataset, &parquet.ids, &parquet.encoder),
            (&text.dataset, &text.ids, &text.encoder)
        );
    }
    let paths = Options::new("tests/fixtures/nodes.parquet", "tests/fixtures/edges.gzip.parquet");
    let commas = Tables::read(&Options { decimal: Some(nodewise_tables::Decimal::Comma), ..paths });
    assert_eq!(commas.unwrap().dataset, text.dataset, "stored numbers have no decimal mark");
    let whole = std::fs::read("tests/fixtures/nodes.parquet").unwrap();
    assert_refused(read(&whole[..whole.len() / 2], NO_EDGES, ""), &["nodes.csv"]);
    let refused = (0..whole.len()).step_by(23).filter(|&at| {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        read(damaged, NO_EDGES, "").is_err()
    });
    assert!(refused.count() > 0);
}

#[test]
#[cfg(not(feature = "parquet"))]
fn parquet_names_its_feature() {
    assert_refused(fixtures("nodes.parquet", "edges.csv"), &["nodes.parquet", "feature `parquet`"]);
}

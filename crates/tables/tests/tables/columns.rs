//! Which kind each column is, and the features that it gives.

use approx::assert_abs_diff_eq;
use nodewise_tables::Note;

use super::{NO_EDGES, assert_refused, read, roles, table};

fn role_of(name: &str, cell: impl Fn(usize) -> String) -> String {
    let nodes = table(&format!("id,{name}"), 60, |row| format!("n{row},\"{}\"", cell(row)));
    read(nodes, NO_EDGES, "").unwrap().columns[1].role.to_string()
}

fn features(cells: &[&str]) -> Vec<f32> {
    let nodes = table("id,a", cells.len(), |row| format!("n{row},\"{}\"", cells[row]));
    read(nodes, NO_EDGES, "").unwrap().dataset.features().to_dense().iter().copied().collect()
}

#[test]
fn keys_are_left_out_and_unique_measures_are_not() {
    let scattered = |row: usize| row * row * 7919 % 100_003;
    assert_eq!(role_of("row", |row| (row + 1).to_string()), "ignored");
    assert_eq!(role_of("accountId", |row| scattered(row).to_string()), "ignored");
    assert_eq!(role_of("card", |row| (4_000_000_000_000_000 + scattered(row)).to_string()), "ignored");
    assert_eq!(role_of("ticket", |row| format!("{:07}", scattered(row))), "ignored");
    assert_eq!(role_of("mail", |row| format!("user{row}@example.org")), "ignored");
    assert_eq!(role_of("fold", |row| ["train", "val", "test"][row % 3].into()), "ignored");
    assert_eq!(role_of("same", |_| "5".into()), "ignored");
    assert_eq!(role_of("paid", |row| scattered(row).to_string()), "number");
    assert_eq!(role_of("created_at", |row| (1_700_000_000 + scattered(row)).to_string()), "date");
    assert_eq!(role_of("lat", |row| format!("{}.{row}1", row % 9)), "number");
    assert_eq!(role_of("shop_id", |row| (row % 4).to_string()), "category");
    assert_eq!(role_of("land", |row| ["NA", "US", "New Zealand"][row % 3].into()), "category");
    assert_eq!(role_of("open", |row| ["Yes", "no", ""][row % 3].into()), "boolean");
    assert_eq!(role_of("seen", |row| format!("2024-01-{:02}", row % 28 + 1)), "date");
    assert_eq!(role_of("title", |row| format!("A study of graph {} number {row}", row % 7)), "text");
    assert_eq!(role_of("title", |row| format!("图神经网络{}研究{row}", ["新", "旧"][row % 2])), "text");
    assert_eq!(role_of("shown", |row| format!("person {row}")), "ignored");
    assert_eq!(role_of("tags", |row| format!("tag {};tag {}", row % 7, row % 5)), "list");
}

#[test]
fn numbers_are_scaled_robustly_and_gaps_marked() {
    // The median is 3 and the quartiles are 1 and 4.
    let scaled = |value: f32| {
        let distance = (value - 3.0) / (3.0 / 1.349);
        distance / (1.0 + distance * distance / 9.0).sqrt()
    };
    let expected = [scaled(1.0), 0.0, scaled(2.0), 0.0, 0.0, 0.0, scaled(4.0), 0.0, 3.0, 0.0, 0.0, 1.0];
    assert_abs_diff_eq!(features(&["1", "2", "3", "4", "1e12", "n/a"])[..], expected[..], epsilon = 1e-6);
}

#[test]
fn spellings_of_a_value_agree() {
    let numbers = features(&["-1200.5", "0.25", "30"]);
    for cells in
        [["(1,200.50)", "$0.25", "3e1"], ["−1 200,5", ",25", "30"], ["-1200.5 kg", "0.25 kg", "30 kg"]]
    {
        assert_eq!(features(&cells), numbers, "{cells:?}");
    }
    let dates = features(&["2024-01-31", "2024-02-03", "2023-05-06"]);
    for cells in [
        ["31/01/2024", "03/02/2024", "06/05/2023"],
        ["1/31/24", "2/3/24", "5/6/23"],
        ["31.01.2024", "3 Feb 2024", "May 6, 2023"],
        ["2024-01-31T02:00:00+02:00", "2024-02-03 00:00", "2023/05/06 12:00 AM"],
    ] {
        assert_eq!(features(&cells), dates, "{cells:?}");
    }
    assert_eq!(features(&["Zoë", "zoe\u{308}", "Rio.", "RIO"]), [0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn labels_change_no_feature_and_a_give_away_is_pointed_out() {
    let nodes = |shift: usize| {
        table("id,label,leak,score,noise", 200, move |row| {
            let class = row / 100;
            format!("n{row},{},g{},{}.5,{}", (class + shift * row) % 2, row / 10, row, row * 37 % 11)
        })
    };
    let (leaky, sound) = (read(nodes(0), NO_EDGES, "").unwrap(), read(nodes(1), NO_EDGES, "").unwrap());
    assert_eq!((&leaky.encoder, leaky.dataset.features()), (&sound.encoder, sound.dataset.features()));
    let named = leaky.notes.iter().map(|note| match note {
        Note::GivesLabelAway { column, .. } => column.as_str(),
        _ => "another note",
    });
    assert_eq!(named.collect::<Vec<_>>(), ["leak", "score"]);
    assert_eq!(sound.notes, []);
}

#[test]
fn flags_override_what_is_inferred() {
    let nodes = table("key,a:int,b,c", 30, |row| format!("n{row},{},{row},{}", row % 3, row % 2));
    assert_eq!(roles(&read(&nodes, NO_EDGES, "").unwrap()), "id number ignored number");
    let flags = r#""kinds": [["A", "category"], ["b", "number"]], "ignore": ["c"]"#;
    let tables = read(&nodes, NO_EDGES, flags).unwrap();
    assert_eq!((roles(&tables).as_str(), tables.encoder.width()), ("id category number ignored", 4));
    assert_eq!(serde_json::to_value(&tables.columns[1]).unwrap()["role"], "category");
}

#[test]
fn times_ranks_and_large_amounts_are_no_keys_and_row_numbers_no_features() {
    let scattered = |row: usize| row * row * 7919 % 100_003;
    let shuffled = |row: usize| (row * 37 % 60).to_string();
    for unit in [1, 1000, 1_000_000_000] {
        assert_eq!(
            role_of("last_login", |row| ((1_700_000_000 + 99 * scattered(row)) * unit).to_string()),
            "date"
        );
    }
    let serial = |row: usize| (45_000 + row * 7 % 60).to_string();
    assert_eq!([role_of("opened", serial), role_of("wage", serial)], ["date", "number"]);
    assert_eq!(role_of("standing", shuffled), "number");
    assert_eq!(role_of("rank", |row| (row + 1).to_string()), "number");
    assert_eq!(role_of("turnover", |row| (100_000_000 + 999 * scattered(row)).to_string()), "number");
    assert_eq!(role_of("revenue", |row| (1_700_000_000 + scattered(row)).to_string()), "number");
    for name in ["Unnamed: 0", "index", "__index_level_0__", "...1"] {
        assert_eq!(role_of(name, shuffled), "ignored", "{name}");
    }
    let filtered = table(",id,size", 60, |row| format!("{},n{row},{}", scattered(row), row % 7));
    assert_eq!(roles(&read(filtered, NO_EDGES, "").unwrap()), "ignored id number");
    let kept = read(table("id,row", 60, |row| format!("n{row},{row}")), NO_EDGES, r#""keep": ["row"]"#);
    assert_eq!(roles(&kept.unwrap()), "id number");
}

#[test]
fn a_vector_in_a_cell_gives_what_its_numbers_give_as_columns() {
    let dense = |header: &str, cell: &dyn Fn(usize) -> String| {
        let tables = read(table(header, 60, |row| format!("n{row},{}", cell(row))), NO_EDGES, "").unwrap();
        tables.dataset.features().to_dense().into_owned()
    };
    let numbers =
        |row: usize| [format!("{}.5", row % 7), format!("-{}", row % 11), format!("{}e-3", row % 5)];
    let expected = dense("id,a,b,c", &|row| numbers(row).join(","));
    for (open, between, close) in [
        ("[", ", ", "]"),
        ("", " ", ""),
        ("", "|", ""),
        ("{", ",", "}"),
        ("[ ", "\n ", "]"),
        ("tensor([", ", ", "])"),
    ] {
        assert_eq!(
            dense("id,v", &|row| format!("\"{open}{}{close}\"", numbers(row).join(between))),
            expected,
            "{open}{between}"
        );
    }
    let bits = |row: usize| Vec::from_iter((0..9).map(|bit| ((row * 37) >> bit & 1).to_string()));
    let expected = dense("id,a,b,c,d,e,f,g,h,i", &|row| bits(row).join(","));
    for between in [",", " ", ""] {
        assert_eq!(dense("id,v", &|row| format!("\"{}\"", bits(row).join(between))), expected, "{between:?}");
    }
    assert_eq!(role_of("items", |row| format!("{}|{}|{}", row % 3, 5 + row % 4, 10 + row % 5)), "list");
    let with_last =
        |last: &str| read(table("id,v", 30, |row| format!("n{row},[{row}.5 1]")) + "z," + last, NO_EDGES, "");
    assert_eq!(with_last("").unwrap().encoder.width(), 3);
    assert_refused(with_last("[1 2 3]"), &["line 32", "another count"]);
    assert_refused(
        read(table("id,v", 30, |row| format!("n{row},[{row}.5 ... 1]")), NO_EDGES, ""),
        &["`...`"],
    );
}

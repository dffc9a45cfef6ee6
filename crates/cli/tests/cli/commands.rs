//! Each command, when all goes well.

use std::fs;

use serde_json::json;

use crate::{Desk, TREES};

#[test]
fn demo_needs_no_file() {
    let out = Desk::new().ok("demo").out;
    assert!(out.contains("2708 papers") && out.contains("Test accuracy"), "{out}");
}

#[test]
fn info_tells_what_each_column_became() {
    let desk = Desk::new();
    let info = desk.json(&format!("info {TREES}"));
    assert_eq!(
        json!([info["nodes"], info["classes"], info["labelled"], info["weighted"]]),
        json!([90, 3, 81, true])
    );
    let roles: Vec<_> = info["columns"].as_array().unwrap().iter().map(|column| &column["role"]).collect();
    assert_eq!(roles, ["id", "label", "number", "category", "boolean", "date", "text", "list"]);
    assert!(desk.ok(&format!("info {TREES}")).out.contains("evergreen  boolean"));
}

#[test]
fn table_flags_reach_the_reader() {
    let desk = Desk::new();
    desk.write(
        "n",
        "x\t1.500\t01/02/2024\ta+b\t7\tq\ny\t2.500\t03/04/2024\t-1\t8\tq\nz\t3.500\t05/06/2024\tb\t7\tr\n",
    );
    desk.write("e", "2,y,x\n3,x,y\n");
    let info = desk.json(
        "info --nodes n --edges e --nodes-header no --edges-header no --id 1 --label 4 --label-separator + \
         --unlabelled -1 --decimal comma --dates day-first --kind 5=category --kind 2=number --kind 3=date \
         --ignore 6 --source 2 --target 3 --weight 1 --directed",
    );
    let roles: Vec<_> = info["columns"].as_array().unwrap().iter().map(|column| &column["role"]).collect();
    assert_eq!(roles, ["id", "number", "date", "label", "category", "ignored"]);
    assert_eq!(info["class_counts"], json!({ "a": 1, "b": 2 }));
    assert_eq!(json!([info["edges"], info["weighted"], info["labelled"]]), json!([2, true, 2]));
    assert_eq!(desk.json(&format!("info {TREES} --split-by planted"))["splits"], 1);
}

#[test]
fn train_gives_means_as_json_and_files_from_the_first_run() {
    let desk = Desk::new();
    let train = |runs, name| {
        desk.json(&format!("train {TREES} --epochs 30 --runs {runs} --out {name} --predictions {name}.csv --report {name}.html"))
    };
    let (one, three) = (train(1, "one"), train(3, "three"));
    assert_eq!(
        json!([three["model"], three["runs"]]),
        json!([nodewise::Classifier::builder().recipe().name(), 3])
    );
    for key in ["accuracy", "balanced_accuracy", "macro_f1", "micro_f1", "auroc", "aupr"] {
        assert!(
            ["valid", "test"].iter().all(|part| (0.3..=1.0).contains(&three[part][key].as_f64().unwrap())),
            "{three}"
        );
    }
    assert!(three["coverage"].as_f64() > Some(0.6) && three["set_size"].as_f64() >= Some(1.0));
    assert_ne!(one["test"], three["test"]);
    for ending in ["", ".csv", ".html"] {
        let [one, three] =
            ["one", "three"].map(|name| fs::read(desk.at(&format!("{name}{ending}"))).unwrap());
        assert!(one == three, "{ending}");
    }
}

#[test]
fn predict_repeats_training_without_labels_and_in_any_column_order() {
    let desk = Desk::new();
    desk.ok(&format!("train {TREES} --epochs 30 --out model --predictions trained.csv"));
    let shuffled = |mut row: Vec<String>| {
        row.remove(1);
        row.reverse();
        row.join(",") + "\n"
    };
    desk.write("later.csv", &desk.rows("nodes.csv").into_iter().map(shuffled).collect::<String>());
    desk.ok("predict model --nodes later.csv --edges edges.csv --predictions predicted.csv");

    let (mut trained, predicted) = (desk.rows("trained.csv"), desk.rows("predicted.csv"));
    assert_eq!(
        trained[0].join(","),
        "id,prediction,confidence,candidates,novelty,split,p_ash,p_birch,p_cedar"
    );
    let count = |role: &str| trained.iter().filter(|row| row[5] == role).count();
    assert_eq!(["train", "valid", "calibration", "test", ""].map(count), [48, 12, 6, 15, 9]);
    let is_tested: Vec<_> = trained.iter().map(|row| row[5] == "test").collect();
    trained[1..].iter_mut().for_each(|row| row[5].clear());
    assert_eq!(trained, predicted);

    let rows = desk.rows("nodes.csv").into_iter().zip(&predicted).zip(is_tested);
    let right = rows.filter(|((node, row), is_tested)| *is_tested && node[1] == row[1]).count();
    let out = desk.ok(&format!("predict model {TREES} --label label --predictions again.csv")).out;
    let score = format!("{:.1}% of the 15 labelled nodes, leaving out the 66", 100.0 * right as f64 / 15.0);
    assert!(out.contains(&score), "{out}");
}

#[test]
fn an_npz_trains_and_predicts_with_features_or_without() {
    let desk = Desk::new();
    for name in ["sparse.npz", "featureless.npz"] {
        desk.copy(&format!("crates/datasets/tests/fixtures/{name}"), name);
        let notes = desk.ok(&format!("train --npz {name} --epochs 5 --out model --predictions a.csv")).notes;
        assert_eq!(notes.contains("no features"), name == "featureless.npz", "{notes}");
        desk.ok(&format!("predict model --npz {name} --predictions b.csv"));
        let [trained, predicted] = ["a.csv", "b.csv"].map(|name| desk.rows(name));
        assert_eq!(predicted.len(), 5);
        assert!(trained.iter().zip(&predicted).all(|(a, b)| a[..5] == b[..5] && a[6..] == b[6..]));
    }
    desk.fails("predict model --npz sparse.npz --predictions b.csv", 1, "these nodes have some");
}

#[test]
fn predict_takes_the_flags_that_training_took() {
    let desk = Desk::new();
    let data =
        format!("{TREES} --id id --label label --weight weight --directed --split-by planted --ignore Soil");
    desk.ok(&format!("train {data} --epochs 5 --out model"));
    desk.ok(&format!("predict model {data} --predictions p.csv"));
    assert!(desk.rows("p.csv").iter().any(|row| row[5] == "test"));
    desk.fails(
        &format!("predict model {data} height --predictions p.csv"),
        2,
        r#"leave out --ignore "height""#,
    );
}

#[test]
fn parquet_reads_as_csv_does() {
    let desk = Desk::new();
    for name in ["nodes.csv", "edges.csv", "nodes.parquet", "edges.zstd.parquet"] {
        desk.copy(&format!("crates/tables/tests/fixtures/{name}"), name);
    }
    let [text, parquet] = [TREES, "--nodes nodes.parquet --edges edges.zstd.parquet"]
        .map(|data| desk.json(&format!("info {data}")));
    assert!(
        ["nodes", "edges", "features", "class_counts"].iter().all(|key| text[key] == parquet[key]),
        "{text} {parquet}"
    );
}

#[test]
fn guarded_formulas_are_told_of() {
    let desk = Desk::new();
    desk.write("n", "id,label\n@a,x\n@b,y\n@c,x\n@d,y\n");
    desk.write("e", "source,target\n@a,@c\n@b,@d\n");
    let train = "train --nodes n --edges e --epochs 2 --predictions p.csv";
    assert!(desk.ok(train).notes.contains("formulas: 4 (--verbatim"));
    assert_eq!(desk.rows("p.csv")[1][0], "'@a");
    desk.ok(&format!("{train} --verbatim"));
    assert_eq!(desk.rows("p.csv")[1][0], "@a");
}

#[test]
fn trains_in_batches_when_asked_or_when_the_memory_is_short() {
    let (desk, switch) = (Desk::new(), "so it trains in sampled batches of");
    desk.copy("crates/datasets/data/cora/papers.csv", "nodes.csv");
    desk.copy("crates/datasets/data/cora/citations.csv", "edges.csv");
    let train = format!("train {TREES} --label subject --epochs 2");
    let asked = desk.ok(&format!("{train} --model gcn --batch-size 64 --fan-out 5,3 --json"));
    let scores: serde_json::Value = serde_json::from_str(&asked.out).unwrap();
    assert!(scores["test"]["accuracy"].as_f64().unwrap() > 0.6 && !asked.notes.contains(switch), "{asked:?}");

    let wide = &format!("{train} --model res-gcn --set width=128 --set layers=2 --out model");
    assert!(!desk.ok(wide).notes.contains(switch));
    assert!(desk.ok(&format!("{wide} --memory 0.02")).notes.contains(switch));
    desk.fails(&format!("{wide} --memory 0.002"), 1, "a full step needs about");
    let predict = &format!("predict model {TREES} --label subject --predictions out.csv");
    assert_eq!(desk.ok(&format!("{predict} --memory 0.005")).out, desk.ok(predict).out);
    desk.fails(&format!("{predict} --memory 0.0001"), 1, "the data needs about");
}

#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs a GPU"]
fn a_cuda_card_trains_and_predicts_as_the_cpu_does() {
    let desk = Desk::new();
    let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| {
        desk.ok(&format!("train {TREES} --model gcn --epochs 20 --runs 2 --device {device} --out model"));
        desk.ok(&format!("predict model {TREES} --device {device} --predictions out.csv"));
        desk.rows("out.csv").into_iter().map(|row| row[1].clone()).collect::<Vec<_>>()
    });
    assert_eq!(on_gpu, on_cpu);
}

#[test]
fn predict_says_how_many_labels_it_used_and_when_it_had_none() {
    let desk = Desk::new();
    let trained = desk
        .ok(&format!("train {TREES} --model trees --optimise balanced-accuracy --out m --predictions a.csv"));
    assert!(trained.out.contains("Predictions optimise balanced-accuracy"), "{trained:?}");
    let again = desk.ok(&format!("predict m {TREES} --predictions b.csv"));
    let [first, second] = ["a.csv", "b.csv"]
        .map(|name| Vec::from_iter(desk.rows(name).into_iter().map(|row| row[..5].to_vec())));
    assert_eq!(first, second);
    let count = |notes: &str| -> usize {
        notes.split("other nodes only: ").nth(1).unwrap().lines().next().unwrap().parse().unwrap()
    };

    let refitted = desk.ok(&format!("train {TREES} --model trees --refit --predictions c.csv"));
    assert!(count(&refitted.notes) > count(&again.notes), "{refitted:?}");
    desk.write(
        "nodes.csv",
        &std::fs::read_to_string(desk.at("nodes.csv")).unwrap().replacen("label", "other", 1),
    );
    let without = desk.ok(&format!("predict m {TREES} --predictions b.csv"));
    assert!(count(&without.notes) == 0 && without.notes.contains("needs none: 90 of 90"), "{without:?}");
}

#[test]
fn precision_reaches_training_and_prediction() {
    let desk = Desk::new();
    let train = format!("train {TREES} --model sage --epochs 20 --out model");
    desk.ok(&format!("{train} --predictions full.csv"));
    desk.ok(&format!("{train} --precision bf16 --predictions mixed.csv"));
    assert_ne!(desk.rows("full.csv"), desk.rows("mixed.csv"));
    let [default, full, mixed] = ["", "--precision f32", "--precision bf16"].map(|flag| {
        desk.ok(&format!("predict model {TREES} --predictions p.csv {flag}"));
        desk.rows("p.csv")
    });
    assert!(default == full && full != mixed);
    desk.fails(&format!("{train} --precision f16"), 2, "bf16");
    desk.fails(&format!("train {TREES} --model trees --precision bf16"), 2, "only in float32");
}

//! Exit codes: 2 for a wrong call, and 1 for anything else.

use std::fs;

use crate::{Desk, TREES};

#[test]
fn a_wrong_call_exits_with_2() {
    let desk = Desk::new();
    for (line, words) in [
        ("train", "--dataset"),
        ("train --nodes nodes.csv", "--edges"),
        ("train --dataset cora --edges edges.csv", "cannot be used with"),
        ("info --npz graph.npz --label kind", "cannot be used with"),
        ("info --dataset nothing", "no dataset named"),
        ("predict model --dataset cora", "--predictions"),
    ] {
        desk.fails(line, 2, words);
    }
    for (flags, words) in [
        ("--model nothing", "the models are"),
        ("--set nothing=1", "has no setting"),
        ("--coverage 1", "coverage"),
        ("--fan-out 5", "--batch-size"),
        ("--model gcn --batch-size 8 --fan-out 5,5,5", "more entries than the model's 2 hops"),
        ("--memory lots", "number of gigabytes"),
        ("--kind soil=colour", "category"),
        ("--verbatim", "--predictions"),
        ("--deepwalk --out model", "cannot be used with"),
        ("--predictions ./nodes.csv", "same file as the input"),
        ("--out a --report ./a", "same file as the other output"),
    ] {
        desk.fails(&format!("train {TREES} {flags}"), 2, words);
    }
    desk.write("nodes.csv", "id,kind,size\nt1,a,3\nt2,b,4\nt3,a,5\n");
    desk.write("edges.csv", "source,target\nt1,t2\n");
    desk.fails(&format!("train {TREES}"), 2, r#"--label; the nodes table has "id", "kind", "size""#);
}

#[test]
fn a_bad_output_fails_before_the_data_is_read() {
    for flag in ["--out", "--predictions", "--report"] {
        Desk::new().fails(
            &format!("train --npz absent.npz {flag} absent/file"),
            1,
            "cannot write absent/file",
        );
    }
}

#[test]
fn a_failed_prediction_leaves_the_old_file() {
    let desk = Desk::new();
    desk.copy("tests/nodewise/fixtures/version-1/gcn.nodewise", "model");
    desk.write("old.csv", "old");
    desk.write("thin.csv", "id,height\nt0,3\nt1,4\n");
    desk.write("few.csv", "source,target,weight\nt0,t1,1\n");
    desk.fails(
        "predict model --nodes thin.csv --edges few.csv --predictions old.csv",
        1,
        "training used the column",
    );
    desk.fails("predict model --nodes absent --edges few.csv --predictions old.csv", 1, "cannot read absent");
    desk.fails(&format!("predict thin.csv {TREES} --predictions old.csv"), 1, "not a saved nodewise model");
    desk.fails("predict model --npz graph.npz --predictions old.csv", 2, "was trained on tables");
    desk.fails(&format!("predict model {TREES} --directed --predictions old.csv"), 2, "fixed in training");
    desk.fails(&format!("predict model {TREES} --predictions model"), 2, "same file as the input");
    assert_eq!(fs::read_to_string(desk.at("old.csv")).unwrap(), "old");
}

#[test]
#[cfg(not(feature = "cuda"))]
fn a_build_without_cuda_says_how_to_get_it() {
    let desk = Desk::new();
    desk.copy("tests/nodewise/fixtures/version-1/gcn.nodewise", "model");
    for line in ["train --npz absent.npz", &format!("predict model {TREES} --predictions out.csv")] {
        desk.fails(&format!("{line} --device cuda"), 1, "no CUDA support; build it with --features cuda");
    }
}

#[test]
fn labels_that_teach_nothing_are_refused_by_their_column() {
    let desk = Desk::new();
    desk.write("edges.csv", "source,target\n0,1\n");
    type Label = fn(usize) -> String;
    let labels: [(Label, _, _); 3] = [
        (|_| String::new(), 1, r#""label" is empty"#),
        (|row| ["fraud", "", "Fraud"][row % 3].into(), 1, r#""label" holds only one class"#),
        (|row| format!("{row}.5"), 2, "like a quantity"),
    ];
    for (label, code, words) in labels {
        let rows: String = (0..30).map(|row| format!("{row},{},{}\n", label(row), row % 7)).collect();
        desk.write("nodes.csv", &format!("id,label,size\n{rows}"));
        desk.fails(&format!("train {TREES}"), code, words);
    }
}

#[test]
fn shifted_data_stops_unless_it_is_allowed() {
    let desk = Desk::new();
    let table = |factor: usize| {
        let row = |row: usize| {
            format!("n{row},{},{},x\n", ["ok", "fraud"][usize::from(row % 50 > 35)], factor * (10 + row % 50))
        };
        format!("id,label,amount,same\n{}", (0..200).map(row).collect::<String>())
    };
    desk.write("nodes.csv", &table(1));
    desk.write("cents.csv", &table(100));
    desk.write("edges.csv", "source,target\nn0,n1\n");
    let trained = desk.ok(&format!("train {TREES} --model sage --out model"));
    assert!(
        trained.notes.contains(r#"from "amount""#)
            && trained.notes.contains(r#"left out "same": it never varies"#)
    );
    assert!(trained.out.contains("of the class fraud"));
    let predict = "predict model --nodes cents.csv --edges edges.csv --predictions out.csv";
    desk.fails(predict, 1, r#"column "amount""#);
    desk.fails(predict, 1, "--allow-shift");
    assert!(!desk.at("out.csv").exists());
    assert!(desk.ok(&format!("{predict} --allow-shift")).notes.contains(r#"column "amount""#));
}

#[test]
#[cfg(unix)]
fn ctrl_c_during_a_write_leaves_no_file() {
    use std::process::{Command, Stdio};

    let desk = Desk::new();
    let nodes = |count: usize| {
        (0..count)
            .fold("id,label,x\n".to_owned(), |text, row| text + &format!("{row},{},{}\n", row % 20, row % 7))
    };
    desk.write("nodes.csv", &nodes(100));
    desk.write("many.csv", &nodes(400_000));
    desk.write("edges.csv", "source,target\n0,1\n");
    desk.ok(&format!("train {TREES} --model mlp --epochs 1 --out model"));
    let files = || fs::read_dir(desk.at("")).unwrap().map(Result::unwrap);
    let (before, line) =
        (files().count(), "predict model --nodes many.csv --edges edges.csv --predictions out.csv");
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodewise"));
    let mut child = command.args(line.split(' ')).current_dir(&desk.0).stderr(Stdio::null()).spawn().unwrap();
    let is_begun = |file: fs::DirEntry| {
        file.file_name().as_encoded_bytes()[0] == b'.' && file.metadata().is_ok_and(|data| data.len() > 0)
    };
    while !files().any(is_begun) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before its write was seen");
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!((child.wait().unwrap().code(), files().count()), (Some(130), before));
}

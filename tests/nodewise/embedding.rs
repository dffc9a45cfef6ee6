//! What a program that embeds the library relies on: progress, cancelling, errors, logs and output.

use std::error::Error as _;
use std::io::ErrorKind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use nodewise::datasets::Planted;
use nodewise::datasets::tables::{self, Options, Tables};
use nodewise::graph::Dataset;
use nodewise::models::{self, Cancel, Epoch, Memory, Phase, Recipe, Stage, Task};
use nodewise::{Classifier, Error};

fn data() -> Dataset {
    Planted { nodes: 200, ..Planted::default() }.generate(0).unwrap()
}

fn brief(name: &str) -> Recipe {
    Recipe::named(name).unwrap().with("epochs", "4").unwrap()
}

#[test]
fn a_fit_stops_soon_after_it_is_cancelled() {
    for name in ["gcn", "auto", "bagging", "self-training"] {
        let (cancel, epochs) = (Cancel::default(), AtomicUsize::new(0));
        let progress = |_: &Epoch| {
            epochs.fetch_add(1, Ordering::Relaxed);
            cancel.cancel();
        };
        let builder = Classifier::builder().model(Recipe::named(name).unwrap()).cancelled_by(&cancel);
        let result = builder.progress(&progress).fit(&data());
        assert!(matches!(result, Err(Error::Models(models::Error::Cancelled))), "{name}: {result:?}");
        assert!(epochs.into_inner() <= 16, "{name}");
    }
}

#[test]
fn progress_names_the_model_the_phase_and_the_work_left() {
    let data = data();
    let stages = |name: &str| {
        let (task, seen) =
            (Task::new(&data, &data.split(0, 0).unwrap()).unwrap(), Mutex::new(Vec::<Stage>::new()));
        brief(name).fit_with_progress(&task, 0, &|epoch| seen.lock().unwrap().push(epoch.stage)).unwrap();
        seen.into_inner().unwrap()
    };
    assert_eq!(Vec::from_iter(stages("gcn").iter().map(|stage| stage.left)), [0.75, 0.5, 0.25, 0.0]);
    let fused = stages("fusion");
    assert_eq!(
        fused.iter().filter(|stage| (stage.model, stage.phase) == ("gat", Phase::Member(1))).count(),
        4
    );
    assert_eq!(fused.iter().filter(|stage| stage.left == 0.0).count(), 1);
    let searched = stages("auto");
    assert!(
        searched
            .iter()
            .all(|stage| matches!(stage.phase, Phase::Search(_)) && (0.0..1.0).contains(&stage.left))
    );
    assert_eq!(stages("self-training").last().unwrap().phase, Phase::SelfTraining(5));
}

#[test]
fn a_run_is_repeated_only_if_its_share_of_the_memory_was_too_small() {
    let (data, calls) = (data(), AtomicUsize::new(0));
    let repeat = |needed: usize, outcome: Result<(), &str>| {
        let results = Memory::of(100).repeat(data.graph(), 2, |_, memory| {
            calls.fetch_add(1, Ordering::Relaxed);
            memory.reserve("work", needed).map_err(|_| "too little").and(outcome)
        });
        (results.map(drop).map_err(str::to_owned), calls.swap(0, Ordering::Relaxed))
    };
    assert_eq!(repeat(80, Ok(())), (Ok(()), 4));
    assert_eq!(repeat(10, Err("broken")), (Err("broken".into()), 2));
}

#[test]
fn a_missing_file_can_be_told_from_a_damaged_one() {
    let folder = tempfile::tempdir().unwrap();
    let [missing, damaged] = ["missing.csv.gz", "damaged.csv.gz"].map(|name| folder.path().join(name));
    std::fs::write(&damaged, b"\x1f\x8b\x08 and then nonsense").unwrap();
    let error = Classifier::load(&missing).unwrap_err();
    assert!(matches!(&error, Error::Open { source, .. } if source.kind() == ErrorKind::NotFound));
    assert!(error.source().unwrap().is::<std::io::Error>());
    assert!(matches!(Classifier::load(&damaged), Err(Error::Load { .. })));
    assert!(matches!(Tables::read(&Options::new(&missing, &damaged)), Err(tables::Error::Open { .. })));
    let error = Error::from(Tables::read(&Options::new(&damaged, &damaged)).unwrap_err());
    assert!(matches!(error, Error::Tables(tables::Error::Read { .. })) && error.source().is_some());
}

#[test]
fn notes_go_to_the_log() {
    struct Log(Mutex<Vec<String>>);
    impl log::Log for Log {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LOG: Log = Log(Mutex::new(Vec::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let folder = tempfile::tempdir().unwrap();
    let options = Options::new(folder.path().join("nodes.csv"), folder.path().join("edges.csv"));
    std::fs::write(&options.nodes, "id,n\na,1\nb,2\n").unwrap();
    std::fs::write(&options.edges, "source,target\na,b\nb,a\nb,stranger\n").unwrap();
    Tables::read(&options).unwrap();
    assert!(LOG.0.lock().unwrap().iter().any(|line| line.contains("stranger")));
}

#[test]
fn predictions_serialise_and_debug_output_is_short() {
    let data = data();
    let classifier = Classifier::builder().model(brief("gcn")).fit(&data).unwrap();
    let predictions = classifier.predict(&data).unwrap();
    let json = serde_json::json!(predictions);
    assert_eq!(json.as_array().unwrap().len(), 200);
    assert_eq!(json[7]["classes"][0], predictions.class_names(7)[0]);
    assert_eq!(json[7]["confidence"].as_f64().unwrap() as f32, predictions.confidence(7));
    assert!(format!("{:?}", classifier.scorer(&data).unwrap()).len() < 1000);
}

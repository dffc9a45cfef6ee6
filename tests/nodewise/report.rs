//! The report's numbers, and the page in a browser.

use std::fs;
use std::process::Command;

use nodewise::datasets::Planted;
use nodewise::datasets::tables::Ids;
use nodewise::graph::{Dataset, Labels, Split};
use nodewise::ndarray::Array2;
use nodewise::{Classifier, Data, Role};

use crate::own_tables::{assert_says, fit_briefly, fixture, trees};

#[test]
fn its_numbers_agree_with_the_predictions() {
    let tables = trees();
    let classifier = fit_briefly("gcn", &tables);
    let (page, predictions) = (classifier.report(&tables).unwrap(), classifier.predict(&tables).unwrap());
    let (scored, test) = (page.scored.unwrap(), classifier.evaluation().test.as_ref().unwrap());
    let right: usize =
        scored.confusions.iter().filter(|(cell, _)| cell.0 == cell.1).map(|(_, count)| count).sum();
    assert_eq!(right as f64 / test.nodes as f64, test.accuracy);
    assert_eq!(scored.reliability.calibration_error(), test.calibration_error);
    let (_, majority) = &scored.baselines[1];
    assert_eq!(majority.accuracy, test.classes[0].support as f64 / test.nodes as f64);

    let roles = classifier.evaluation().roles(90);
    let unseen = (0..90).filter(|&node| roles[node] != Some(Role::Train));
    let least =
        unseen.min_by(|&a, &b| predictions.confidence(a).total_cmp(&predictions.confidence(b))).unwrap();
    let (first, sources) = (&page.least_certain[0], tables.dataset.graph().sources(least as u32));
    assert_eq!((&first.id, first.degree), (&format!("t{least}"), sources.len()));
    assert!(first.neighbours.iter().all(|other| sources.contains(&tables.ids.node(&other.id).unwrap())));
    assert!(page.most_novel.is_sorted_by(|a, b| a.novelty >= b.novelty));
    assert_says(Classifier::load(fixture("gcn.nodewise")).unwrap().report(&tables), "a saved model lacks");
}

#[test]
fn parts_that_the_data_cannot_give_are_left_out() {
    let data = Planted { nodes: 60, ..Planted::default() }.generate(0).unwrap();
    let html = |data: &Dataset| fit_briefly("gcn", data).report(data).unwrap().html().unwrap();
    let members = Array2::from_shape_fn((60, 3), |(node, label)| node % (label + 2) == 0);
    let labels = Labels::multi(members, vec![true; 60]).unwrap();
    let several = html(&Dataset::new(data.graph().clone(), data.features().clone(), labels).unwrap());
    assert!(several.contains("<h2>Reliability") && !several.contains("<h2>Confusion"));
    let untested =
        html(&data.with_splits(vec![Split { train: (0..60).collect(), ..Split::default() }]).unwrap());
    assert!(untested.contains("<h2>Map") && !untested.contains("<h2>Scores"));
}

const HOSTILE: &str = r#""'></bdi></svg><img src=x onerror="document.title='ran'"><script>&amp;"#;

/// Runs in a page around the report, and writes down what the browser made of it.
const PROBE: &str = r#"<iframe src="report.html" width="1100" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    foreign: all("script, img, link, iframe, [src], [href], [onerror]").length,
    charts: all("svg").filter(chart => chart.getBoundingClientRect().width > 400).length,
    matrix: all(".matrix tbody tr").length,
    classes: all("section").find(part => part.querySelector("h2").textContent === "Classes")
      .querySelectorAll("tbody tr").length,
    spills: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    whole: all("bdi").every(name => name.title === name.textContent),
  });
};
</script>"#;

#[test]
#[ignore = "needs chromium on PATH"]
fn a_browser_shows_hostile_names_as_text_with_2_classes_and_with_200() {
    for (classes, matrix) in [(2, 2), (200, 21)] {
        let planted = Planted { nodes: 2000, class_shares: vec![1.0; classes], ..Planted::default() };
        let names = (0..classes).map(|class| format!("{HOSTILE} {class} {}", "long".repeat(50))).collect();
        let dataset = planted.generate(0).unwrap().with_class_names(names).unwrap();
        let ids: Ids = (0..2000).map(|node| format!("{HOSTILE}{node}")).collect();
        let (data, folder) = (Data { ids: Some(&ids), ..Data::from(&dataset) }, tempfile::tempdir().unwrap());
        fit_briefly("gcn", data).save_report(data, folder.path().join("report.html")).unwrap();
        fs::write(folder.path().join("probe.html"), PROBE).unwrap();

        let mut chromium = Command::new("chromium");
        chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
        chromium.args(["--disable-background-networking", "--disable-component-update"]);
        // Chromium will not start as root with its sandbox.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::uid(&folder.path().metadata().unwrap()) == 0 {
            chromium.arg("--no-sandbox");
        }
        chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
        chromium.args(["--allow-file-access-from-files", "--dump-dom"]).arg(folder.path().join("probe.html"));
        let dom = String::from_utf8(chromium.output().unwrap().stdout).unwrap();
        let seen = dom.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).expect(&dom).0;
        let expected = serde_json::json!({
            "foreign": 0, "charts": 3, "matrix": matrix, "classes": classes, "spills": false, "whole": true,
        });
        assert_eq!(serde_json::from_str::<serde_json::Value>(seen).unwrap(), expected);
    }
}

//! The parts of the page that need labels.

use std::cmp::Reverse;

use nodewise_metrics::Summary;
use nodewise_metrics::check::expect_size;

use super::html::{framed, name, percent, section, table, text};
use super::{Page, PartScores};
use crate::LineChart;
use crate::error::Result;

/// The most classes in the confusion matrix. The others share a row and a column.
const MATRIX_CLASSES: usize = 20;
const MISTAKES_LISTED: usize = 10;

pub(super) fn sections(page: &Page, scored: &PartScores) -> Result<String> {
    let classes = page.class_names.len();
    let confused = scored.confusions.keys().map(|&(truth, predicted)| truth.max(predicted) as usize + 1);
    expect_size("classes in the scores", classes, scored.model.1.classes.len())?;
    expect_size("classes in the confusions", classes, confused.fold(classes, usize::max))?;
    let mut by_size: Vec<usize> = (0..classes).collect();
    by_size.sort_by_key(|&class| Reverse(scored.model.1.classes[class].support));
    let parts = [
        overall(page, scored),
        per_class(page, scored, &by_size),
        confusion(page, scored, &by_size),
        reliability(scored)?,
    ];
    Ok(parts.concat())
}

fn overall(page: &Page, scored: &PartScores) -> String {
    let heads = ["Method", "Accuracy", "Balanced accuracy", "Macro-F1", "Micro-F1", "AUROC", "AUPR"];
    let row = |(method, scores): &(String, Summary)| {
        let always = [scores.accuracy, scores.balanced_accuracy, scores.macro_f1, scores.micro_f1].map(Some);
        let figures = always.into_iter().chain([scores.auroc, scores.aupr]).map(percent);
        std::iter::once(name(method)).chain(figures).collect()
    };
    let class = scored.aupr_class.and_then(|class| page.class_names.get(class as usize));
    let lead = format!(
        "In percent, on {} {} nodes. The MLP has the same features and labels, but passes nothing along the edges.{}",
        scored.model.1.nodes,
        text(&scored.part),
        class.map_or(String::new(), |class| format!(" AUPR is that of the rarer class, {}.", name(class)))
    );
    section(
        "Scores",
        &lead,
        &table(&heads, 1, std::iter::once(&scored.model).chain(&scored.baselines).map(row)),
    )
}

fn per_class(page: &Page, scored: &PartScores, by_size: &[usize]) -> String {
    let nodes = format!("Nodes in {}", text(&scored.part));
    let heads = ["Class", "Nodes in training", &nodes, "Precision", "Recall", "F1", "AUROC"];
    let row = |&class: &usize| {
        let own = &scored.model.1.classes[class];
        let counts = [page.training_counts[class], own.support].map(|count| count.to_string());
        let figures = [own.precision, own.recall, own.f1, own.auroc].map(percent);
        std::iter::once(name(&page.class_names[class])).chain(counts).chain(figures).collect()
    };
    let lead = "The largest first. Precision is the share of a class's predictions that are right; recall is the \
                share of its nodes that were found.";
    section("Classes", lead, &table(&heads, 1, by_size.iter().map(row)))
}

fn confusion(page: &Page, scored: &PartScores, by_size: &[usize]) -> String {
    if scored.confusions.is_empty() {
        return String::new();
    }
    let shown = &by_size[..by_size.len().min(MATRIX_CLASSES)];
    let mut names: Vec<_> = shown.iter().map(|&class| name(&page.class_names[class])).collect();
    let others = by_size.len() - shown.len();
    names.extend((others > 0).then(|| format!("<i>{others} more</i>")));
    let place = |class: u32| shown.iter().position(|&other| other == class as usize).unwrap_or(shown.len());
    let mut counts = vec![vec![0; names.len()]; names.len()];
    scored
        .confusions
        .iter()
        .for_each(|(&(truth, predicted), count)| counts[place(truth)][place(predicted)] += count);

    let heads: String = names.iter().map(|name| format!("<th><span>{name}</span></th>")).collect();
    let row = |(truth, counts): (usize, &Vec<usize>)| {
        let total = counts.iter().sum::<usize>().max(1) as f64;
        let cell = |(predicted, &count): (usize, &usize)| {
            // The corner of the other classes holds both right and wrong predictions.
            let colour = match (predicted == truth, truth == shown.len()) {
                (true, true) => "130 130 130",
                (true, false) => "0 114 178",
                (false, _) => "213 94 0",
            };
            let shade = 0.6 * (count as f64 / total).sqrt();
            if count == 0 {
                "<td></td>".into()
            } else {
                format!("<td style=\"background: rgb({colour} / {shade:.2})\">{count}</td>")
            }
        };
        format!("<th>{}</th>{}", names[truth], counts.iter().enumerate().map(cell).collect::<String>())
    };
    let matrix = framed("matrix", &format!("<th></th>{heads}"), counts.iter().enumerate().map(row));
    let lead = "A row for each true class, and a column for each predicted one.";
    section("Confusion matrix", lead, &matrix)
        + &if others > 0 { mistakes(page, scored) } else { String::new() }
}

/// What the matrix hides when it leaves classes out.
fn mistakes(page: &Page, scored: &PartScores) -> String {
    let mut wrong: Vec<_> =
        scored.confusions.iter().filter(|((truth, predicted), _)| truth != predicted).collect();
    wrong.sort_by_key(|&(_, count)| Reverse(count));
    let class = |class: u32| name(&page.class_names[class as usize]);
    let rows = wrong.into_iter().take(MISTAKES_LISTED);
    let rows =
        rows.map(|(&(truth, predicted), count)| vec![class(truth), class(predicted), count.to_string()]);
    section(
        "Commonest mistakes",
        "Among all the classes.",
        &table(&["True class", "Prediction", "Nodes"], 2, rows),
    )
}

fn reliability(scored: &PartScores) -> Result<String> {
    let points = scored.reliability.bins.iter().map(|bin| (bin.confidence, bin.accuracy));
    let chart = LineChart::new("Confidence against accuracy", "Confidence", "Share that came true");
    let lead = format!(
        "On the grey line, predictions are right as often as they claim. The mean gap is {} points.",
        percent(Some(scored.reliability.calibration_error()))
    );
    Ok(section("Reliability", &lead, &chart.diagonal().series(&scored.model.0, points).svg()?))
}

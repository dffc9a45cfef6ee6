//! The report: one HTML page that needs no network and runs no script.

mod examples;
mod html;
mod scores;

use std::collections::BTreeMap;

use ndarray::Array2;
use nodewise_metrics::{Reliability, Summary};

use self::html::{section, text};
use nodewise_metrics::check::expect_size;

use crate::error::Result;
use crate::{LineChart, ScatterMap};

/// Everything that the page shows. A part with nothing in it is left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Page {
    /// The heading.
    pub title: String,
    /// Names and values to list under it.
    pub facts: Vec<(String, String)>,
    /// What to beware of, a sentence each.
    pub warnings: Vec<String>,
    /// Each class's name.
    pub class_names: Vec<String>,
    /// Each class's number of training nodes.
    pub training_counts: Vec<usize>,
    /// The figures on nodes that the model did not train on.
    pub scored: Option<PartScores>,
    /// Named curves of (epoch, loss).
    pub losses: Vec<(String, Vec<(f64, f64)>)>,
    /// A row of (x, y) per point of the map.
    pub map: Array2<f32>,
    /// The class predicted for each of those points.
    pub map_classes: Vec<Option<u32>>,
    /// The nodes with the lowest confidence.
    pub least_certain: Vec<Example>,
    /// The nodes with the highest novelty.
    pub most_novel: Vec<Example>,
}

/// A model's figures on some labelled nodes.
#[derive(Debug, Clone, PartialEq)]
pub struct PartScores {
    /// Which nodes they are, such as `test`.
    pub part: String,
    /// The model's name and its figures.
    pub model: (String, Summary),
    /// The same for simpler methods.
    pub baselines: Vec<(String, Summary)>,
    /// The class whose AUPR the figures give, if it is one class's.
    pub aupr_class: Option<u32>,
    /// The number of nodes with each (true class, predicted class). Empty with several labels per node.
    pub confusions: BTreeMap<(u32, u32), usize>,
    /// Confidence against accuracy.
    pub reliability: Reliability,
}

/// A node that is worth a look.
#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    /// Its id.
    pub id: String,
    /// The classes predicted for it.
    pub prediction: Vec<String>,
    /// Its known classes.
    pub label: Vec<String>,
    /// The probability that the prediction is right.
    pub confidence: f32,
    /// Higher is less like any known class.
    pub novelty: f32,
    /// How many neighbours it has.
    pub degree: usize,
    /// The neighbours that weigh most.
    pub neighbours: Vec<Neighbour>,
}

/// A neighbour of an [`Example`].
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbour {
    /// Its id.
    pub id: String,
    /// Its classes.
    pub classes: Vec<String>,
    /// Whether those are its label, and not a prediction.
    pub labelled: bool,
}

impl Page {
    /// Draws the page. Every name and id stays text, whatever it holds.
    pub fn html(&self) -> Result<String> {
        expect_size("training counts, one per class", self.class_names.len(), self.training_counts.len())?;
        let fact = |(name, value): &(String, String)| {
            format!("<div><dt>{}</dt><dd>{}</dd></div>", text(name), text(value))
        };
        let parts = [
            format!("<dl>{}</dl>\n", self.facts.iter().map(fact).collect::<String>()),
            self.warnings(),
            self.scored
                .as_ref()
                .map(|scored| scores::sections(self, scored))
                .transpose()?
                .unwrap_or_default(),
            self.charts()?,
            examples::listed("Least certain nodes", "Labelling these teaches the most.", &self.least_certain),
            examples::listed(
                "Most novel nodes",
                "These are the least like any known class.",
                &self.most_novel,
            ),
        ];
        Ok(format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{body}</body>\n</html>\n",
            title = text(&self.title),
            style = include_str!("style.css"),
            body = parts.concat(),
        ))
    }

    fn warnings(&self) -> String {
        if self.warnings.is_empty() {
            return String::new();
        }
        let items: String =
            self.warnings.iter().map(|warning| format!("<li>{}</li>", text(warning))).collect();
        section("Beware", "These bear on how far the scores can be trusted.", &format!("<ul>{items}</ul>"))
    }

    fn charts(&self) -> Result<String> {
        let mut sections = String::new();
        if !self.losses.is_empty() {
            let add =
                |chart: LineChart, (name, points): &(String, Vec<_>)| chart.series(name, points.clone());
            let chart = self.losses.iter().fold(LineChart::new("Loss by epoch", "Epoch", "Loss"), add);
            let lead = "A validation loss that rises while the training loss falls is overfitting.";
            sections += &section("Learning curves", lead, &chart.svg()?);
        }
        if !self.map_classes.is_empty() {
            let map = ScatterMap {
                title: "Nodes by predicted class",
                points: self.map.view(),
                classes: &self.map_classes,
                names: &self.class_names,
            };
            let lead = format!(
                "Each of these {} nodes lies near those that the model finds alike. Longer distances mean little.",
                self.map_classes.len()
            );
            sections += &section("Map of the embeddings", &lead, &map.svg()?);
        }
        Ok(sections)
    }
}

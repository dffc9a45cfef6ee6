use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result};
use nodewise::models::Gcn;
use nodewise::{Classifier, datasets};

const PAPERS_SHOWN: usize = 8;

pub fn run(out: &mut impl Write) -> Result<()> {
    let (cora, ids) = (datasets::cora()?, datasets::cora_ids());
    let (papers, citations, subjects) = (cora.graph().nodes(), cora.graph().edge_count(), cora.class_names());
    writeln!(out, "Cora: {papers} papers, {citations} citations, {} subjects.", subjects.len())?;

    let start = Instant::now();
    let classifier = Classifier::builder().model(Gcn::default()).fit(&cora)?;
    let (split, seconds) = (&classifier.evaluation().split, start.elapsed().as_secs_f64());
    let test = classifier.evaluation().test.as_ref().context("the split has no test nodes")?;
    writeln!(out, "Trained a GCN on {} papers in {seconds:.2} s.", split.train.len())?;
    writeln!(out, "Test accuracy on {} other papers: {:.1}%\n", test.nodes, 100.0 * test.accuracy)?;

    let (predictions, truth) = (classifier.predict(&cora)?, cora.labels().as_single().unwrap_or_default());
    writeln!(out, "{:<9} {:<24} {:>10}  true subject", "paper", "prediction", "confidence")?;
    for node in split.test.iter().take(PAPERS_SHOWN).map(|&node| node as usize) {
        let (predicted, confidence) =
            (predictions.class_names(node).concat(), 100.0 * predictions.confidence(node));
        let subject = truth[node].map_or("", |class| &subjects[class as usize]);
        writeln!(out, "{:<9} {predicted:<24} {confidence:>9.0}%  {subject}", ids[node])?;
    }
    Ok(())
}

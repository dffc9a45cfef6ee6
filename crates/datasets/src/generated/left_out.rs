use nodewise_graph::{Dataset, Labels, Split};

use crate::error::{Error, Result};

/// A dataset with some classes hidden, to test whether a model can tell their nodes from the known
/// classes'. Their nodes stay in the graph, with their features and edges.
///
/// ```
/// let cora = nodewise_datasets::cora()?;
/// let task = nodewise_datasets::LeftOut::new(&cora, &cora.split(0, 0)?, &[4, 5, 6])?;
/// assert_eq!(task.known.labels().classes(), 4);
/// # Ok::<(), nodewise_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct LeftOut {
    /// What a model may see. The other classes are renumbered in order, the hidden classes' nodes are
    /// unlabelled, and its one split is the given one without them.
    pub known: Dataset,
    /// For each node of the graph, whether it is of a hidden class.
    pub novel: Vec<bool>,
}

impl LeftOut {
    /// Hides `classes`. At least one must go, and two must stay.
    pub fn new(dataset: &Dataset, split: &Split, classes: &[u32]) -> Result<Self> {
        let (labels, count) = (dataset.labels(), dataset.labels().classes());
        let of_node = labels
            .as_single()
            .ok_or_else(|| Error::Setting("leaving classes out needs one class per node".into()))?;
        split.check(labels)?;
        let kept: Vec<u32> = (0..count as u32).filter(|class| !classes.contains(class)).collect();
        if classes.is_empty() || kept.len() < 2 || kept.len() + classes.len() != count {
            return Err(Error::Setting(format!(
                "the classes to leave out must be distinct, below {count}, at least one and all but two at most; got {classes:?}"
            )));
        }
        let renumber = |class: &Option<u32>| kept.binary_search(class.as_ref()?).ok().map(|new| new as u32);
        let labels = Labels::single(kept.len(), of_node.iter().map(renumber).collect())?;
        let [train, valid, test] = [&split.train, &split.valid, &split.test]
            .map(|nodes| nodes.iter().copied().filter(|&node| labels.is_labelled(node)).collect());
        let mut known = Dataset::new(dataset.graph().clone(), dataset.features().clone(), labels)?
            .with_class_names(
                kept.iter().map(|&class| dataset.class_names()[class as usize].clone()).collect(),
            )?
            .with_splits(vec![Split { train, valid, test }])?;
        if let Some(ids) = dataset.graph_ids() {
            known = known.with_graph_ids(ids.to_vec())?;
        }
        let novel = of_node.iter().map(|class| class.is_some() && renumber(class).is_none()).collect();
        Ok(Self { known, novel })
    }
}

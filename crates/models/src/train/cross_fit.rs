//! Scores for the training nodes from models that did not train on them.

use ndarray::Array2;
use nodewise_graph::random::derive_seed;

use super::progress::Parts;
use crate::memory::parallel::is_large;
use crate::{Error, Fitted, Phase, Progress, Result, Task};

const FOLDS: usize = 3;
/// With more training nodes than this, training again costs more than a rare class's threshold is worth.
const MOST_NODES: usize = 5000;

/// The logits of each of the task's training nodes, from the `fitted` model's recipe trained on the other two
/// thirds of them. The nodes of each of the `groups` are left out together.
///
/// `None` where the graph or `auto`'s choice is too large to train again, or a third has too few labels for the recipe.
pub fn cross_fit(
    fitted: &Fitted,
    task: &Task,
    groups: &[Vec<u32>],
    seed: u64,
    progress: Progress,
) -> Result<Option<Array2<f32>>> {
    let train = task.train();
    if is_large(task.graph()) || !(2 * FOLDS..=MOST_NODES).contains(&train.nodes().len()) {
        return Ok(None);
    }
    let Some(recipe) = fitted.search()?.map_or(Some(fitted.recipe().clone()), |search| search.stand_in)
    else {
        return Ok(None);
    };
    let fold_of = folds(task, groups, seed);
    let places = |keeps: &dyn Fn(usize) -> bool| {
        Vec::from_iter((0..fold_of.len() as u32).filter(|&at| keeps(fold_of[at as usize])))
    };
    let parts = Parts::new(FOLDS, progress);
    let scored = task.memory().repeat(task.graph(), FOLDS, |fold, memory| -> Result<_> {
        let (left_out, rest) = (places(&|own| own == fold), places(&|own| own != fold));
        let task = task.within(memory).with_train(train.subset(&rest)?)?;
        let seed = derive_seed(seed, "fold", fold as u64);
        let fitted = parts
            .run(fold, Phase::CrossFit(fold), |progress| recipe.fit_with_progress(&task, seed, progress))?;
        let logits = fitted.score(task.workspace())?.select(train.subset(&left_out)?.nodes())?.logits;
        Ok((left_out, logits))
    });
    let mut all = Array2::zeros((fold_of.len(), fitted.shape().classes));
    for (left_out, logits) in match scored {
        Err(Error::Data(_)) => return Ok(None),
        scored => scored?,
    } {
        left_out.iter().zip(logits.rows()).for_each(|(&at, row)| all.row_mut(at as usize).assign(&row));
    }
    Ok(Some(all))
}

/// The fold of each training node. Each class is dealt out in turn, and a group follows its first node.
fn folds(task: &Task, groups: &[Vec<u32>], seed: u64) -> Vec<usize> {
    let (nodes, classes) = (task.train().nodes(), task.train().classes());
    let mut leader = Vec::from_iter(0..task.graph().nodes() as u32);
    groups.iter().for_each(|group| group.iter().for_each(|&node| leader[node as usize] = group[0]));
    let mut order = Vec::from_iter(0..nodes.len());
    order.sort_by_cached_key(|&at| (classes.get(at), derive_seed(seed, "folds", nodes[at].into())));
    let (mut of_leader, mut turns) = (vec![None; leader.len()], (0..FOLDS).cycle());
    let mut folds = vec![0; nodes.len()];
    for at in order {
        folds[at] =
            *of_leader[leader[nodes[at] as usize] as usize].get_or_insert_with(|| turns.next().unwrap_or(0));
    }
    folds
}

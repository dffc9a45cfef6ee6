//! From the spellings in a label column to its classes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::markers::{Company, Meaning};
use super::spelling::{class_key, number};
use crate::error::{Parsed, ensure};
use crate::ids::Counts;
use crate::values::any_number;
use crate::{Note, Options};

/// The most whole numbers, and the most fractions, that are classes whatever their values.
const FEW_WHOLE: usize = 20;
const FEW_FRACTIONS: usize = 10;

pub(super) struct Classes {
    /// Each class under its commonest spelling: whole numbers by value, then the rest by their bytes.
    pub(super) names: Vec<String>,
    /// The class of each spelling, or `None` for a gap.
    pub(super) of_spelling: Vec<Option<u32>>,
    counts: Vec<usize>,
}

impl Classes {
    /// `marks_gaps` tells whether the file writes some text for missing numbers.
    pub(super) fn new(
        column: &str,
        spellings: &Counts,
        options: &Options,
        marks_gaps: impl Fn(&str) -> bool,
        notes: &mut Vec<Note>,
    ) -> Parsed<Self> {
        let keys: Vec<String> = spellings.iter().map(|(label, _)| class_key(label)).collect();
        let named: Vec<String> = options.classes.iter().map(|label| class_key(label)).collect();
        let unlabelled = options.unlabelled.iter().flat_map(|given| given.split('|').chain([given.as_str()]));
        let unlabelled: Vec<String> = unlabelled.map(class_key).collect();
        let kept = spellings.iter().zip(&keys).filter(|(_, key)| !unlabelled.contains(key));
        let company = Company::new(kept.map(|((label, _), _)| label));

        let mut groups = BTreeMap::<_, Vec<(Reverse<usize>, &str, usize)>>::new();
        for (place, ((label, count), key)) in spellings.iter().zip(&keys).enumerate() {
            let namings = named.iter().filter(|name| *name == key).count();
            match company.meaning(label, &marks_gaps) {
                _ if label.is_empty() || unlabelled.contains(key) => continue,
                Meaning::Gap if namings == 0 => {
                    notes.push(Note::GapMarker { marker: label.into(), count });
                    continue;
                }
                Meaning::Unclear if namings == 0 => {
                    return Err(format!(
                        "column {column:?}: {label:?}, on {count} of its rows, could be a class or mean that the \
                         label is not known; choose with Options::unlabelled {label:?} or Options::classes {label:?}"
                    )
                    .into());
                }
                _ => {}
            }
            let is_apart = namings > 1 && options.classes.iter().any(|name| name == label);
            groups.entry((key, is_apart.then_some(label))).or_default().push((Reverse(count), label, place));
        }

        let mut groups: Vec<_> = groups.into_values().collect();
        groups.iter_mut().for_each(|group| group.sort_unstable());
        let whole = |label| number(label).filter(|value| value.fract() == 0.0).map(|value| value as i64);
        groups.sort_by_cached_key(|group| (whole(group[0].1).ok_or(()), group[0].1));
        let mut of_spelling = vec![None; keys.len()];
        for (class, group) in (0..).zip(&groups) {
            group.iter().for_each(|spelling| of_spelling[spelling.2] = Some(class));
        }
        let merged: Vec<_> = groups.iter().filter(|group| group.len() > 1).collect();
        notes.extend(merged.first().map(|group| Note::MergedSpellings {
            count: merged.len(),
            class: group[0].1.into(),
            other: group[1].1.into(),
        }));
        Ok(Self {
            names: groups.iter().map(|group| group[0].1.into()).collect(),
            counts: groups.iter().map(|group| group.iter().map(|spelling| spelling.0.0).sum()).collect(),
            of_spelling,
        })
    }

    /// Refuses values that measure something or name the rows, and so are no classes.
    pub(super) fn expect_categories(&self, column: &str) -> Parsed<()> {
        let (distinct, total) = (self.names.len(), self.counts.iter().sum::<usize>());
        let advice = format!("if they are classes, use Options::kinds {:?}", format!("{column}=category"));
        let amount = |name: &String| number(name).or_else(|| any_number(name));
        let numbers: Vec<f64> = self.names.iter().filter_map(amount).collect();
        let repeats = 2 * distinct <= total;
        let are_classes = if 10 * numbers.len() < 9 * distinct {
            true
        } else if numbers.iter().any(|value| value.fract() != 0.0) {
            distinct <= FEW_FRACTIONS && (repeats || distinct <= 3)
        } else {
            // Class numbers count up from 0 or 1, with few left out.
            let is_class_number = |value: &f64| (0.0..=1.1 * distinct as f64).contains(value);
            (distinct <= FEW_WHOLE && (repeats || distinct <= FEW_FRACTIONS))
                || (repeats && numbers.iter().all(is_class_number))
        };
        ensure!(
            are_classes,
            "column {column:?} holds {distinct} different numbers, like a quantity, and only classes can be \
             predicted; group the numbers into ranges, or {advice}"
        );
        ensure!(
            distinct <= FEW_WHOLE || 4 * distinct <= 3 * total,
            "column {column:?} has {distinct} different values in {total} rows, like names; choose another \
             Options::label, or {advice}"
        );
        Ok(())
    }
}

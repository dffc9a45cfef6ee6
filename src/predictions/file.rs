use std::borrow::Cow;
use std::path::Path;

use nodewise_datasets::tables::Ids;
use rayon::prelude::*;

use crate::data::{expect_one_each, id_of};
use crate::files::output::write_whole;
use crate::{Predictions, Result, Role};

/// About how many cells one task formats.
const CELLS_PER_TASK: usize = 1 << 14;
/// Tasks whose text is held at once.
const TASKS_PER_WRITE: usize = 64;

/// Predictions as CSV, a row per node: `id, prediction, confidence, candidates, novelty, split`, then
/// `p_<class>` for each class.
///
/// Text that a spreadsheet would run as a formula gets a `'` in front: text that starts with `=`, `+`,
/// `-` or `@`, after any `'`, and is neither a number nor a lone sign.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct PredictionsFile<'a> {
    predictions: &'a Predictions,
    ids: Option<&'a Ids>,
    roles: Option<&'a [Option<Role>]>,
    probabilities: bool,
    verbatim: bool,
}

/// Where a [`PredictionsFile`] differs from the text that it was given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Escapes {
    /// How many cells got a `'` in front.
    pub formulas: usize,
    /// Whether a class name holds `|`. In a cell that joins names, `|` and `\` then have a `\` in front.
    pub bars: bool,
}

impl Predictions {
    /// Starts on a CSV file of these predictions.
    pub fn file(&self) -> PredictionsFile<'_> {
        let probabilities = self.names.len() <= PredictionsFile::MOST_CLASSES;
        PredictionsFile { predictions: self, ids: None, roles: None, probabilities, verbatim: false }
    }
}

impl<'a> PredictionsFile<'a> {
    /// With more classes than this, the `p_<class>` columns are left out unless they are asked for.
    pub const MOST_CLASSES: usize = 20;

    /// Each node's id. Without them, it is the node's number.
    pub fn ids(self, ids: impl Into<Option<&'a Ids>>) -> Self {
        Self { ids: ids.into(), ..self }
    }

    /// What goes in the `split` column. Without them, it is empty.
    pub fn roles(self, roles: &'a [Option<Role>]) -> Self {
        Self { roles: Some(roles), ..self }
    }

    /// Writes the `p_<class>` columns however many classes there are.
    pub fn all_probabilities(self) -> Self {
        Self { probabilities: true, ..self }
    }

    /// Puts no `'` in front of formulas, for a file that only programs will read.
    pub fn verbatim(self) -> Self {
        Self { verbatim: true, ..self }
    }

    /// Writes the file. If this fails, whatever was at `path` is still there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Escapes> {
        let (nodes, names) = (self.predictions.nodes(), &self.predictions.names);
        expect_one_each("ids", self.ids.map(Ids::len), nodes)?;
        expect_one_each("roles", self.roles.map(<[_]>::len), nodes)?;
        let mut escapes = Escapes { formulas: 0, bars: names.iter().any(|name| name.contains('|')) };
        let joinable = |name: &String| match escapes.bars {
            true => name.replace('\\', "\\\\").replace('|', "\\|"),
            false => name.clone(),
        };
        let joinable: Vec<String> = names.iter().map(joinable).collect();

        let mut header = Lines::default();
        header.text += "id,prediction,confidence,candidates,novelty,split";
        for name in names.iter().filter(|_| self.probabilities) {
            header.text.push(',');
            header.cell(&format!("p_{name}"), self.verbatim);
        }
        header.text.push('\n');
        let rows_per_task = CELLS_PER_TASK.div_ceil(names.len() + 6);
        let starts: Vec<usize> = (0..nodes).step_by(rows_per_task).collect();
        let format = |&start: &usize| {
            let mut lines = Lines::default();
            (start..nodes.min(start + rows_per_task)).for_each(|node| self.row(node, &joinable, &mut lines));
            lines
        };
        write_whole(path.as_ref(), |out| {
            out.write_all(header.text.as_bytes())?;
            for starts in starts.chunks(TASKS_PER_WRITE) {
                for lines in starts.par_iter().map(format).collect::<Vec<_>>() {
                    out.write_all(lines.text.as_bytes())?;
                    escapes.formulas += lines.formulas;
                }
            }
            Ok(())
        })?;
        Ok(escapes)
    }

    fn row(&self, node: usize, joinable: &[String], lines: &mut Lines) {
        let predictions = self.predictions;
        let join = |names: &[String], classes: Vec<u32>| {
            classes.into_iter().map(|class| names[class as usize].as_str()).collect::<Vec<_>>().join("|")
        };
        let names = if predictions.multi_label { joinable } else { &predictions.names };
        lines.cell(&id_of(self.ids, node as u32), self.verbatim);
        lines.text.push(',');
        lines.cell(&join(names, predictions.classes(node)), self.verbatim);
        lines.next_number(predictions.confidence(node));
        lines.text.push(',');
        lines.cell(&join(joinable, predictions.candidates(node)), self.verbatim);
        lines.next_number(predictions.novelty(node));
        lines.text.push(',');
        lines.text += self.roles.and_then(|roles| roles[node]).map_or("", Role::name);
        if self.probabilities {
            predictions.probabilities().row(node).iter().for_each(|&share| lines.next_number(share));
        }
        lines.text.push('\n');
    }
}

#[derive(Default)]
struct Lines {
    text: String,
    formulas: usize,
}

impl Lines {
    fn cell(&mut self, text: &str, verbatim: bool) {
        let guarded = !verbatim && is_formula(text);
        self.formulas += usize::from(guarded);
        let text = if guarded { Cow::from(format!("'{text}")) } else { text.into() };
        // Spreadsheets may also split at a semicolon or a tab, which a CSV writer would leave bare.
        match text.contains([',', ';', '\t', '"', '\r', '\n']) {
            true => self.text.extend(["\"", &text.replace('"', "\"\""), "\""]),
            false => self.text += &text,
        }
    }

    /// The shortest digits that read back as the same `f32`.
    fn next_number(&mut self, value: f32) {
        self.text.extend([",", ryu::Buffer::new().format(value)]);
    }
}

/// Looking past apostrophes keeps `=a` and `'=a` apart once both are guarded.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(|letter: char| letter == '\'' || letter.is_whitespace());
    let is_harmless = matches!(text, "+" | "-") || text.parse::<f64>().is_ok_and(f64::is_finite);
    text.starts_with(['=', '+', '-', '@']) && !is_harmless
}

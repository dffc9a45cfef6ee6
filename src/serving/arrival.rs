/// A node that is not in the graph yet: its row, and its edges as the edges table would list them.
///
/// ```
/// let paper = nodewise::Arrival::new("new").cell("words", "w12 w509").edge("new", "35").edge("40", "new");
/// ```
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Arrival {
    pub(crate) id: String,
    pub(crate) cells: Vec<(String, String)>,
    pub(crate) values: Vec<f32>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Edge {
    pub source: String,
    pub target: String,
    pub weight: Option<f32>,
    pub cells: Vec<(String, String)>,
}

impl Arrival {
    /// A node with this id, and so far nothing else.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), cells: Vec::new(), values: Vec::new(), edges: Vec::new() }
    }

    /// Its text in one column of the nodes table. Give every column that training used; a gap is `""`.
    pub fn cell(mut self, column: impl Into<String>, text: impl Into<String>) -> Self {
        self.cells.push((column.into(), text.into()));
        self
    }

    /// Its row of numbers: of a dataset's features, or of the `.npy` matrix that went with the tables.
    pub fn values(self, values: impl Into<Vec<f32>>) -> Self {
        Self { values: values.into(), ..self }
    }

    /// An edge of a graph without weights. One of the two ids must be its own.
    pub fn edge(mut self, source: impl Into<String>, target: impl Into<String>) -> Self {
        self.edges.push(Edge {
            source: source.into(),
            target: target.into(),
            weight: None,
            cells: Vec::new(),
        });
        self
    }

    /// An edge of a graph with weights. One of the two ids must be its own.
    pub fn weighted_edge(
        mut self,
        source: impl Into<String>,
        target: impl Into<String>,
        weight: f32,
    ) -> Self {
        self.edges.push(Edge {
            source: source.into(),
            target: target.into(),
            weight: Some(weight),
            cells: Vec::new(),
        });
        self
    }

    /// The text of its last edge in one column of the edges table. Give each edge every column that training used.
    ///
    /// # Panics
    /// If it has no edge yet.
    pub fn edge_cell(mut self, column: impl Into<String>, text: impl Into<String>) -> Self {
        self.edges
            .last_mut()
            .expect("an edge comes before its cells")
            .cells
            .push((column.into(), text.into()));
        self
    }
}

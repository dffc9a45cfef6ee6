use std::fmt;

/// A public dataset that a [`Store`](crate::Store) can load.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Benchmark {
    /// Citations among machine-learning papers, with the Planetoid split.
    Cora,
    /// Citations among computer-science papers, with the Planetoid split.
    Citeseer,
    /// Citations among papers on diabetes, with the Planetoid split.
    Pubmed,
    /// 24 protein interaction graphs, with several labels per node.
    Ppi,
    /// Citations among arXiv papers, split by year.
    OgbnArxiv,
    /// Amazon photo products that are bought together.
    Photo,
    /// Amazon computer products that are bought together.
    Computers,
    /// Computer scientists who wrote a paper together.
    CoauthorCs,
    /// A grid of cells, some of them mines.
    Minesweeper,
    /// Crowd workers who shared a task, some of them banned.
    Tolokers,
    /// Linked Wikipedia pages, without the original's duplicate nodes.
    ChameleonFiltered,
    /// Friendships among bloggers, with several labels per node and no features.
    BlogCatalog,
}

/// How a benchmark's files are laid out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Planetoid,
    Ppi,
    Ogb,
    Npz,
    BlogCatalog,
}

const PLANETOID: &str = "https://github.com/kimiyoung/planetoid/raw/master/data";
const GNN_BENCHMARK: &str = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz";
const HETEROPHILOUS: &str = "https://github.com/yandex-research/heterophilous-graphs/raw/main/data";

impl Benchmark {
    /// Every benchmark.
    pub const ALL: [Self; 12] = [
        Self::Cora,
        Self::Citeseer,
        Self::Pubmed,
        Self::Ppi,
        Self::OgbnArxiv,
        Self::Photo,
        Self::Computers,
        Self::CoauthorCs,
        Self::Minesweeper,
        Self::Tolokers,
        Self::ChameleonFiltered,
        Self::BlogCatalog,
    ];

    /// The name that it is printed and parsed as.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cora => "cora",
            Self::Citeseer => "citeseer",
            Self::Pubmed => "pubmed",
            Self::Ppi => "ppi",
            Self::OgbnArxiv => "ogbn-arxiv",
            Self::Photo => "photo",
            Self::Computers => "computers",
            Self::CoauthorCs => "coauthor-cs",
            Self::Minesweeper => "minesweeper",
            Self::Tolokers => "tolokers",
            Self::ChameleonFiltered => "chameleon-filtered",
            Self::BlogCatalog => "blogcatalog",
        }
    }

    /// Its name as its publishers spell it in file names.
    pub(crate) fn stem(self) -> &'static str {
        match self {
            Self::OgbnArxiv => "arxiv",
            Self::Photo => "amazon_electronics_photo",
            Self::Computers => "amazon_electronics_computers",
            Self::CoauthorCs => "ms_academic_cs",
            Self::ChameleonFiltered => "chameleon_filtered",
            _ => self.name(),
        }
    }

    pub(crate) fn format(self) -> Format {
        match self {
            Self::Cora | Self::Citeseer | Self::Pubmed => Format::Planetoid,
            Self::Ppi => Format::Ppi,
            Self::OgbnArxiv => Format::Ogb,
            Self::Photo | Self::Computers | Self::CoauthorCs => Format::Npz,
            Self::Minesweeper | Self::Tolokers | Self::ChameleonFiltered => Format::Npz,
            Self::BlogCatalog => Format::BlogCatalog,
        }
    }

    /// The folder of its files, within the dataset folder.
    pub(crate) fn folder(self) -> &'static str {
        match self.format() {
            Format::Planetoid => "planetoid",
            Format::Npz => "npz",
            Format::Ppi | Format::Ogb | Format::BlogCatalog => self.name(),
        }
    }

    pub(crate) fn files(self) -> Vec<String> {
        let stem = self.stem();
        match self.format() {
            Format::Planetoid => ["allx", "ally", "graph", "test.index", "tx", "ty", "y"]
                .map(|part| format!("ind.{stem}.{part}"))
                .into(),
            Format::Ppi | Format::Ogb => vec![format!("{stem}.zip")],
            Format::Npz => vec![format!("{stem}.npz")],
            Format::BlogCatalog => {
                ["edges", "group-edges", "groups", "nodes"].map(|part| format!("{part}.csv")).into()
            }
        }
    }

    /// The address that its files are published under, if there is one.
    pub(crate) fn base_url(self) -> Option<&'static str> {
        match self {
            Self::Cora | Self::Citeseer | Self::Pubmed => Some(PLANETOID),
            Self::Ppi => Some("https://data.dgl.ai/dataset"),
            Self::OgbnArxiv => Some("http://snap.stanford.edu/ogb/data/nodeproppred"),
            Self::Photo | Self::Computers | Self::CoauthorCs => Some(GNN_BENCHMARK),
            Self::Minesweeper | Self::Tolokers | Self::ChameleonFiltered => Some(HETEROPHILOUS),
            Self::BlogCatalog => None,
        }
    }
}

impl fmt::Display for Benchmark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

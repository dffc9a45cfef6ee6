/// Why a measure could not be built, or a fusion fitted, loaded or applied.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are no members, or too many.
    #[error("a fusion takes 1 to {limit} members, not {0}", limit = crate::MAX_MEMBERS)]
    Members(usize),
    /// The members' tables have no columns, or a saved fusion has no measures.
    #[error("there are no classes to fuse")]
    NoClasses,
    /// The members' tables differ in shape.
    #[error("member {member} has (nodes, classes) = {found:?}, but member 0 has {expected:?}")]
    Shape {
        /// The member's position.
        member: usize,
        /// The first member's shape.
        expected: (usize, usize),
        /// This member's shape.
        found: (usize, usize),
    },
    /// A member's table holds something other than probabilities.
    #[error("member {member}: {fault}")]
    Probabilities {
        /// The member's position.
        member: usize,
        /// What is wrong.
        fault: nodewise_metrics::Error,
    },
    /// A size is wrong, or the validation labels do not suit the members' tables.
    #[error(transparent)]
    Input(#[from] nodewise_metrics::Error),
    /// A number is out of its range.
    #[error("{what} {index} is {value}; it must be {range}")]
    Range {
        /// What kind of number it is.
        what: &'static str,
        /// The value's position.
        index: usize,
        /// The number.
        value: f64,
        /// The range, in words.
        range: &'static str,
    },
    /// A general measure's table has a length that is no power of two.
    #[error("a general measure needs a value for each of the 2^members sets, but there are {0} values")]
    Sets(usize),
    /// A set is worth less than one of its subsets.
    #[error("the measure is not monotone: set {set:#b} is worth less than its subset {subset:#b}")]
    NotMonotone {
        /// The larger set, a bit per member.
        set: usize,
        /// The subset that is worth more.
        subset: usize,
    },
    /// A saved fusion holds a measure that its rule never fits.
    #[error("the measure of class {class} does not belong to the rule `{rule}`")]
    WrongMeasure {
        /// The class.
        class: usize,
        /// The rule.
        rule: crate::Rule,
    },
    /// No rule has this name.
    #[error("there is no fusion rule `{0}`; the rules are {names}", names = crate::Rule::ALL.map(crate::Rule::name).join(", "))]
    UnknownRule(String),
}

/// The result of this crate's fallible functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn expect_members(count: usize) -> Result<()> {
    (1..=crate::MAX_MEMBERS).contains(&count).then_some(()).ok_or(Error::Members(count))
}

pub(crate) fn expect_all(
    what: &'static str,
    values: &[f64],
    range: &'static str,
    valid: impl Fn(f64) -> bool,
) -> Result<()> {
    let fault = values.iter().position(|&value| !valid(value));
    fault.map_or(Ok(()), |index| Err(Error::Range { what, index, value: values[index], range }))
}

pub(crate) fn expect_fractions(what: &'static str, values: &[f64]) -> Result<()> {
    expect_all(what, values, "from 0 to 1", |value| (0.0..=1.0).contains(&value))
}

impl std::str::FromStr for crate::Rule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|rule| rule.name() == name).ok_or_else(|| Error::UnknownRule(name.into()))
    }
}

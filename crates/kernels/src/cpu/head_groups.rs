//! Work on several attention heads at once.

/// Runs `body` for groups of 8, 4 or 1 heads: `N` heads from `first` on. A group's size is a
/// constant, so its values are an array that one instruction handles.
macro_rules! for_head_groups {
    ($heads:expr, |$n:ident, $first:ident| $body:expr) => {{
        let mut $first = 0;
        while $first < $heads {
            $first += match $heads - $first {
                8.. => for_head_groups!(@group $n = 8, $body),
                4.. => for_head_groups!(@group $n = 4, $body),
                _ => for_head_groups!(@group $n = 1, $body),
            };
        }
    }};
    (@group $n:ident = $size:literal, $body:expr) => {{
        const $n: usize = $size;
        $body;
        $n
    }};
}
pub(crate) use for_head_groups;

//! Measures against pyfmtools, the rules on worked examples, and the learned measure on generated scores.

mod learned;
mod measures;
mod product;
mod rules;
mod synthetic;

fn assert_says<T: std::fmt::Debug>(result: Result<T, impl std::error::Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

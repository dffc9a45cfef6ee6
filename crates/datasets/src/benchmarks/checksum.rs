use std::fs::File;
use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Benchmark;
use crate::error::{Parsed, ensure};

/// The SHA-256 of a benchmark's file as published, where it is known.
pub(crate) fn published(benchmark: Benchmark, file: &str) -> Option<&'static str> {
    let ending = format!("  {}/{file}", benchmark.folder());
    include_str!("../../data/SHA256SUMS").lines().find_map(|line| line.strip_suffix(&ending))
}

pub(crate) fn verify(path: &Path, expected: &str) -> Parsed<()> {
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..count]);
    }
    let found: String = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(found == expected, "it is cut short or damaged: its SHA-256 is {found}, not {expected}");
    Ok(())
}

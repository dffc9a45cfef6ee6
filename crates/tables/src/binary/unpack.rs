//! Decompression within a limit.

use flate2::read::MultiGzDecoder;
use std::io::{self, Read};

use crate::error::{Parsed, ensure};

/// Any file may unpack to this many bytes.
const ALWAYS_UNPACKED: u64 = 64 << 20;

/// A larger one may grow this many times. Dense bags of words reach about 200, and bombs 1,000.
const MOST_GROWTH: u64 = 500;

/// All that is left of `contents`.
pub fn read_all(contents: &mut dyn Read) -> Parsed<Vec<u8>> {
    let mut bytes = Vec::new();
    contents.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Holds what a decoder makes of `packed` bytes to the limit.
pub fn bounded(decoder: impl Read, packed: u64) -> impl Read {
    Bounded { inner: decoder, packed, unpacked: 0 }
}

/// Unpacks a gzip stream of `packed` bytes, within the limit.
pub fn gunzip(contents: impl Read, packed: u64) -> impl Read {
    bounded(MultiGzDecoder::new(contents), packed)
}

/// Refuses a stream that unpacks past the limit.
pub fn check_growth(packed: u64, unpacked: u64) -> Parsed<()> {
    ensure!(
        unpacked <= ALWAYS_UNPACKED.max(packed.saturating_mul(MOST_GROWTH)),
        "its {packed} bytes unpack to more than {MOST_GROWTH} times as many; if the file is sound, save it \
         without compression"
    );
    Ok(())
}

/// Holds a decoder to the limit, whatever size its header claimed.
struct Bounded<R> {
    inner: R,
    packed: u64,
    unpacked: u64,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.unpacked += count as u64;
        check_growth(self.packed, self.unpacked).map_err(io::Error::other)?;
        Ok(count)
    }
}

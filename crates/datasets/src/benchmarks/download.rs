//! Fetching a benchmark's file, so that it appears in the store whole or not at all.

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::checksum;
use crate::Benchmark;
use crate::error::{Parsed, ensure};
use crate::formats::source::Source;

/// Several times the largest benchmark. It ends a transfer that would otherwise fill the disk.
const MOST_BYTES: u64 = 1 << 30;

/// How far the download of one file has come.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The bytes received so far. It is 0 in the first report on each file.
    pub received: u64,
    /// The file's size, if the server gave it.
    pub total: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Downloader {
    pub(super) mirror: Option<String>,
    pub(super) timeout: Duration,
    pub(super) progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Default for Downloader {
    fn default() -> Self {
        Self { mirror: None, timeout: Duration::from_secs(30), progress: Arc::new(|_| ()) }
    }
}

impl fmt::Debug for Downloader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mirror, timeout, .. } = self;
        formatter.debug_struct("Downloader").field("mirror", mirror).field("timeout", timeout).finish()
    }
}

impl Downloader {
    pub(crate) fn fetch(&self, benchmark: Benchmark, file: &str, folder: &Path) -> Parsed<()> {
        let url = match &self.mirror {
            Some(mirror) => format!("{}/{}/{file}", mirror.trim_end_matches('/'), benchmark.folder()),
            None => format!("{}/{file}", benchmark.base_url().ok_or("it has no address to download from")?),
        };
        self.save(&url, folder, file, checksum::published(benchmark, file))
            .map_err(|cause| format!("downloading {url} failed: {cause}").into())
    }

    fn save(&self, url: &str, folder: &Path, file: &str, sha256: Option<&str>) -> Parsed<()> {
        std::fs::create_dir_all(folder)?;
        // Beside its destination, so that the move is atomic. It is deleted on any failure.
        let mut partial = tempfile::Builder::new()
            .prefix(file)
            .suffix(".part")
            .make_in(folder, |path| std::fs::File::create_new(path))?;
        self.transfer(url, file, &mut partial)?;
        partial.as_file().sync_all()?;
        match sha256 {
            Some(expected) => checksum::verify(partial.path(), expected)?,
            None => Source::archive(partial.path())?.verify()?,
        }
        partial.persist(folder.join(file))?;
        Ok(())
    }

    fn transfer(&self, url: &str, file: &str, destination: &mut impl Write) -> Parsed<()> {
        let timeout = Some(self.timeout);
        let mut config = ureq::Agent::config_builder()
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_write(timeout)
            .timeout_per_read(timeout);
        // A proxy would look for the mirror on its own machine.
        if matches!(url.parse::<ureq::http::Uri>()?.host(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            config = config.proxy(None);
        }
        let body = config.build().new_agent().get(url).call()?.into_body();
        let mut progress = Progress { file, received: 0, total: body.content_length() };
        let (mut reader, mut block) = (body.into_reader(), vec![0; 1 << 16]);
        loop {
            let size = progress.received.max(progress.total.unwrap_or(0));
            ensure!(size <= MOST_BYTES, "the file is larger than the limit of {MOST_BYTES} bytes");
            (self.progress)(progress);
            let count = reader.read(&mut block).map_err(|cause| {
                format!("the transfer stopped after {} bytes: {cause}", progress.received)
            })?;
            if count == 0 {
                return Ok(());
            }
            destination.write_all(&block[..count])?;
            progress.received += count as u64;
        }
    }
}

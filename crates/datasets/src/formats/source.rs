//! Named files in a folder or a zip archive, unpacked within a limit and checked to their end.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use nodewise_tables::binary::unpack::{bounded, check_growth, gunzip};
use zip::ZipArchive;

use crate::error::{Parsed, Result, ensure, in_file};

pub(crate) struct Source {
    path: PathBuf,
    archive: Option<ZipArchive<BufReader<File>>>,
}

impl Source {
    pub(crate) fn folder(path: &Path) -> Self {
        Self { path: path.into(), archive: None }
    }

    pub(crate) fn archive(path: &Path) -> Result<Self> {
        let archive = in_file(path, || {
            let mut archive = ZipArchive::new(BufReader::new(File::open(path)?))
                .map_err(|cause| format!("it is cut short, or not a zip archive ({cause})"))?;
            check_directory(&mut archive, &mut File::open(path)?)
                .map_err(|cause| format!("its list of members is damaged ({cause})"))?;
            Ok(archive)
        })?;
        Ok(Self { path: path.into(), archive: Some(archive) })
    }

    /// The same files through a handle of their own, for another thread.
    pub(crate) fn reopen(&self) -> Result<Self> {
        if self.archive.is_some() { Self::archive(&self.path) } else { Ok(Self::folder(&self.path)) }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        match &self.archive {
            Some(archive) => archive.index_for_name(name).is_some(),
            None => self.path.join(name).exists(),
        }
    }

    /// The names directly under `prefix`, which is empty or ends in `/`, in order.
    pub(crate) fn list(&self, prefix: &str) -> Vec<String> {
        let mut names: Vec<String> = match &self.archive {
            Some(archive) => archive
                .file_names()
                .filter_map(|name| Some(name.ok()?.strip_prefix(prefix)?.split('/').next()?.to_owned()))
                .filter(|name| !name.is_empty())
                .collect(),
            None => (self.path.join(prefix).read_dir().into_iter().flatten())
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
                .collect(),
        };
        names.sort();
        names.dedup();
        names
    }

    /// Gives `parse` the contents of a file, gunzipped if its name ends in `.gz`.
    pub(crate) fn read<T>(
        &mut self,
        name: &str,
        parse: impl FnOnce(&mut dyn Read) -> Parsed<T>,
    ) -> Result<T> {
        let path = self.path.join(name);
        in_file(&path, || {
            let (packed, mut contents): (u64, Box<dyn Read + '_>) = match &mut self.archive {
                Some(archive) => {
                    let member = archive.by_name(name)?;
                    let packed = member.compressed_size().min(self.path.metadata()?.len());
                    check_growth(packed, member.size())?;
                    (packed, Box::new(bounded(member, packed)))
                }
                None => (path.metadata()?.len(), Box::new(File::open(&path)?)),
            };
            if name.ends_with(".gz") {
                contents = Box::new(gunzip(contents, packed));
            }
            let parsed = parse(&mut contents)?;
            // A CRC is compared only at the end of its stream.
            io::copy(&mut contents, &mut io::sink())?;
            Ok(parsed)
        })
    }

    /// Reads every member of an archive to its end, which compares its CRC.
    #[cfg(feature = "download")]
    pub(crate) fn verify(mut self) -> Parsed<()> {
        let members = self.archive.iter().flat_map(ZipArchive::file_names);
        let names = members.map(|name| Ok(name?.into_owned())).collect::<Parsed<Vec<String>>>()?;
        ensure!(!names.is_empty(), "the archive is empty");
        Ok(names.iter().try_for_each(|name| self.read(name, |_| Ok(())))?)
    }
}

/// No CRC covers a zip's directory, and damage to a name or a count there would hide an optional
/// member, such as the features. So each name is compared with its copy in front of the member.
fn check_directory(archive: &mut ZipArchive<BufReader<File>>, file: &mut File) -> Parsed<()> {
    let mut bytes_at = |start: u64, count: usize| {
        let mut bytes = vec![0; count];
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes)).map(|()| bytes)
    };
    let length = |bytes: &[u8]| usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
    let mut record = archive.central_directory_start();
    for index in 0..archive.len() {
        // The offsets are those of sections 4.3.12 and 4.3.7 of the zip specification.
        let lengths: Vec<usize> = bytes_at(record + 28, 6)?.chunks(2).map(length).collect();
        let header = archive.by_index_raw(index)?.header_start();
        let own_length = length(&bytes_at(header + 26, 2)?);
        ensure!(bytes_at(record + 46, lengths[0])? == bytes_at(header + 30, own_length)?, "a name differs");
        record += 46 + lengths.iter().sum::<usize>() as u64;
    }
    // What follows the last record is a signature or the directory's end, and not another record.
    ensure!(matches!(bytes_at(record, 4)?[..], [b'P', b'K', 5 | 6, _]), "a member is left out");
    Ok(())
}

//! A classifier as one safetensors file. docs/saved-models.md gives the format.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use candle_core::safetensors::Load;
use candle_core::{CpuStorage, DType, Device, Storage, Tensor};
use nodewise_models::{Checkpoint, Fitted, History, Recipe, Shape, State};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{SafeTensors, View};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::output::write_whole;
use crate::classifier::Description;
use crate::classifier::seen::Seen;
use crate::{Classifier, Error, Result};

const VERSION: u64 = 2;
/// The only key of the metadata, since safetensors writes several in a random order.
const VERSION_KEY: &str = "nodewise_format_version";

/// The tensors' names. They are stored by falling type size and then by name, so the checksum ends the file.
const WEIGHTS: &str = "model.";
const SEEN: &str = "seen";
const TESTED: &str = "tested";
const SETTINGS: &str = "settings";
const CHECKSUM: &str = "sha256";
const CHECKSUM_BYTES: usize = 32;

type Step<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    recipe: Recipe,
    shape: Shape,
    history: History,
    #[serde(default)]
    state: State,
    classifier: Arc<Description>,
}

impl Classifier {
    /// Writes all that it needs to predict into one file. The same classifier gives the same bytes.
    ///
    /// # Errors
    /// [`Error::Write`], after which whatever was at `path` is still there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_whole(path.as_ref(), |out| self.write(out).map_err(io::Error::other))
    }

    /// Reads a file that this release, or any earlier one, saved. In the release that saved it, it scores to
    /// the same bits.
    ///
    /// # Errors
    /// [`Error::Open`] if the file is missing or may not be read. [`Error::Load`] if it is damaged, is of another
    /// kind, or needs a model that this program lacks.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read(path).map_err(|source| Error::Open { path: path.into(), source })?;
        Self::from_bytes(&bytes).map_err(|cause| Error::Load { path: path.into(), cause })
    }

    /// Writes the weights from where they lie, while another thread works out the checksum.
    fn write(&self, out: &mut dyn Write) -> Step<()> {
        let settings = Settings {
            recipe: self.fitted.recipe().clone(),
            shape: self.fitted.shape(),
            history: self.fitted.history().clone(),
            state: self.fitted.checkpoint().state.clone(),
            classifier: self.description.clone(),
        };
        let weights = self.fitted.weights().iter();
        let mut tensors: Vec<_> =
            weights.map(|(name, tensor)| (format!("{WEIGHTS}{name}"), tensor.clone())).collect();
        for (name, bytes) in [(SETTINGS, serde_json::to_vec(&settings)?), (CHECKSUM, vec![0; CHECKSUM_BYTES])]
        {
            tensors.push((name.into(), Tensor::new(bytes, &Device::Cpu)?));
        }
        for (name, marks) in
            [(SEEN, &self.seen), (TESTED, &self.tested)].into_iter().filter(|pair| !pair.1.0.is_empty())
        {
            tensors.push((name.into(), Tensor::new(&marks.0[..], &Device::Cpu)?));
        }
        tensors.sort_by_cached_key(|(name, tensor)| (Reverse(View::dtype(tensor)), name.clone()));
        let header = header(&tensors)?;
        let storages: Vec<_> = tensors.iter().map(|(_, tensor)| tensor.storage_and_layout()).collect();
        let mut pieces = vec![Cow::from(header)];
        for ((_, tensor), (storage, layout)) in tensors.iter().zip(&storages).take(tensors.len() - 1) {
            pieces.push(match (&**storage, layout.contiguous_offsets()) {
                (Storage::Cpu(CpuStorage::F32(values)), Some((start, end))) => {
                    bytemuck::cast_slice(&values[start..end]).into()
                }
                _ => View::data(tensor),
            });
        }
        let mut checksum = Sha256::new();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| pieces.iter().for_each(|piece| checksum.update(piece)));
            pieces.iter().try_for_each(|piece| out.write_all(piece))
        })?;
        Ok(out.write_all(&checksum.finalize())?)
    }

    fn from_bytes(bytes: &[u8]) -> Step<Self> {
        let version = version_of(bytes)?;
        let file = SafeTensors::deserialize(bytes)?;
        let weights = || {
            let named = file.iter().filter_map(|(name, view)| Some((name.strip_prefix(WEIGHTS)?, view)));
            named.map(|(name, view)| Ok((name.to_owned(), view.load(&Device::Cpu)?))).collect::<Step<_>>()
        };
        let (checked, weights) = rayon::join(|| check_sum(bytes), weights);
        checked?;
        let Settings { recipe, shape, history, state, classifier: description } = serde_json::from_slice(
            file.tensor(SETTINGS)?.data(),
        )
        .map_err(|cause| {
            format!(
                "it needs a model or a setting that this program lacks ({cause}); load it with the program \
                     that saved it, or with a later release"
            )
        })?;
        let mut checkpoint = Checkpoint { weights: weights?, state, history };
        if version == 1 {
            move_json_to_state(&mut checkpoint)?;
        }
        let scaling = description.trust.scaling();
        if [description.class_names.len(), scaling.classes()] != [shape.classes; 2]
            || scaling.is_multi_label() != shape.multi_label
        {
            return Err("its model, its calibration and its class names disagree about the classes".into());
        }
        let blocks = description.pipeline().blocks(shape.features);
        if description.baseline.as_ref().is_some_and(|baseline| !baseline.fits(&blocks)) {
            return Err("its features and its record of their distributions disagree".into());
        }
        let marks = |name| -> Step<_> {
            let marks = file.tensor(name).ok().map(|view| view.load(&Device::Cpu)?.to_vec1()).transpose()?;
            Ok(Seen(marks.unwrap_or_default()).into())
        };
        let fitted = Fitted::new(recipe, shape, checkpoint, &Device::Cpu)?;
        Ok(Self::new(fitted, description, marks(SEEN)?, marks(TESTED)?)?)
    }
}

/// Version 1 keeps the state among the weights, as tensors of JSON whose names have `running_` added.
fn move_json_to_state(checkpoint: &mut Checkpoint) -> Step<()> {
    for (name, json) in checkpoint.weights.extract_if(.., |_, tensor| tensor.dtype() == DType::U8) {
        let value: Box<RawValue> = serde_json::from_slice(&json.to_vec1()?)?;
        checkpoint.state.insert(&name.replace("running_", ""), &value)?;
    }
    Ok(())
}

/// The start of a safetensors file: the header's length, and the header, padded to align the tensors.
fn header(tensors: &[(String, Tensor)]) -> Step<Vec<u8>> {
    let mut end = 0;
    let place = |(name, tensor): &(String, Tensor)| {
        let data_offsets = (end, end + tensor.data_len());
        end = data_offsets.1;
        (name.clone(), TensorInfo { dtype: View::dtype(tensor), shape: tensor.dims().into(), data_offsets })
    };
    let version = Some([(VERSION_KEY.into(), VERSION.to_string())].into());
    let mut header = serde_json::to_vec(&Metadata::new(version, tensors.iter().map(place).collect())?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    Ok([&(header.len() as u64).to_le_bytes(), &header[..]].concat())
}

const NOT_A_MODEL: &str = "it is not a saved nodewise model, or it is damaged or cut short";

/// The file's bytes; or of a table that was given by mistake, only enough to refuse it.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(9).read_to_end(&mut bytes)?;
    if bytes.get(8) == Some(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn version_of(bytes: &[u8]) -> Step<u64> {
    let (_, header) =
        SafeTensors::read_metadata(bytes).map_err(|cause| format!("{NOT_A_MODEL} ({cause})"))?;
    let version = header.metadata().as_ref().and_then(|keys| keys.get(VERSION_KEY)?.parse::<u64>().ok());
    let version = version.ok_or(NOT_A_MODEL)?;
    if version > VERSION {
        return Err(format!(
            "it has format version {version}, which is newer than this release's {VERSION}; upgrade nodewise"
        )
        .into());
    }
    Ok(version)
}

fn check_sum(bytes: &[u8]) -> Step<()> {
    let (contents, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>().ok_or(NOT_A_MODEL)?;
    if Sha256::digest(contents)[..] != checksum[..] {
        return Err("it is damaged: its contents do not match its checksum".into());
    }
    Ok(())
}

//! The checkpoint file: safetensors, with one JSON document in its metadata.

use std::collections::{BTreeMap, HashMap};

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted, require};
use crate::limits;

/// Raised whenever an older release could not read the file rightly.
const FORMAT: u32 = 1;
/// safetensors writes metadata in hash order, so a second key would make equal models differ.
const KEY: &str = "regimen";
/// Far above any trained weight, and low enough that no product of them overflows.
const LARGEST: f32 = 1e6;

/// Named arrays of weights.
#[derive(Debug, Clone, Default)]
pub struct Arrays {
    by_name: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    /// Whether to write them in half precision.
    pub halved: bool,
}

impl Arrays {
    pub fn halved() -> Self {
        Self { halved: true, ..Self::default() }
    }

    pub fn extend(&mut self, other: Self) {
        self.by_name.extend(other.by_name);
    }

    pub fn insert(&mut self, name: &str, shape: &[usize], values: Vec<f32>) {
        self.by_name.insert(name.to_owned(), (shape.to_vec(), values));
    }

    pub fn insert_f64(&mut self, name: &str, shape: &[usize], values: &[f64]) {
        self.insert(name, shape, values.iter().map(|&value| value as f32).collect());
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<&[f32]> {
        let (found, values) = self.by_name.get(name).ok_or_else(|| damaged(format!("it has no tensor {name}")))?;
        if found != shape {
            return Err(damaged(format!("tensor {name} has shape {found:?} where {shape:?} is needed")));
        }
        Ok(values)
    }

    pub fn get_f64(&self, name: &str, shape: &[usize]) -> Result<Vec<f64>> {
        Ok(self.get(name, shape)?.iter().map(|&value| f64::from(value)).collect())
    }
}

pub fn damaged(why: impl std::fmt::Display) -> Error {
    Error::invalid("invalid_checkpoint", format!("this is not a whole regimen checkpoint: {why}"))
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    model: T,
}

pub fn write(header: &impl Serialize, arrays: &Arrays) -> Result<Vec<u8>> {
    let encode = |values: &[f32]| -> Vec<u8> {
        match arrays.halved {
            true => values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
            false => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        }
    };
    let encoded: Vec<_> = arrays.by_name.iter().map(|(name, (shape, values))| (name, shape, encode(values))).collect();
    let dtype = if arrays.halved { Dtype::F16 } else { Dtype::F32 };
    let views = encoded.iter().map(|(name, shape, bytes)| Ok((name, TensorView::new(dtype, shape.to_vec(), bytes)?)));
    let views: Vec<_> = views.collect::<Result<_, safetensors::SafeTensorError>>().map_err(Error::internal)?;
    let header = serde_json::to_string(&Versioned { format: FORMAT, model: header }).map_err(Error::internal)?;
    safetensors::serialize(views, Some(HashMap::from([(KEY.to_owned(), header)]))).map_err(Error::internal)
}

pub fn read_header<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let stated = bytes.first_chunk().map(|&length| u64::from_le_bytes(length));
    if stated.is_none_or(|length| length > limits::CHECKPOINT_HEADER_BYTES as u64) {
        let most = limits::CHECKPOINT_HEADER_BYTES >> 20;
        return Err(damaged(format!("it does not begin with a safetensors header of at most {most} MiB")));
    }
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let header = metadata.metadata().as_ref().and_then(|metadata| metadata.get(KEY));
    let header = header.ok_or_else(|| damaged("it is a safetensors file from another program"))?;
    let Versioned::<serde::de::IgnoredAny> { format, .. } = serde_json::from_str(header).map_err(damaged)?;
    require!(
        format <= FORMAT,
        "newer_checkpoint",
        "the checkpoint has format {format}, and this release reads up to {FORMAT}"
    );
    Ok(serde_json::from_str::<Versioned<T>>(header).map_err(damaged)?.model)
}

/// Call [`read_header`] first: it bounds what this allocates.
pub fn read_arrays(bytes: &[u8]) -> Result<Arrays> {
    let mut arrays = Arrays::default();
    for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
        let values: Vec<f32> = match view.dtype() {
            Dtype::F32 => view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            Dtype::F16 => view.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            other => return Err(damaged(format!("tensor {} holds {other}", quoted(name)))),
        };
        if !values.iter().all(|value| value.abs() <= LARGEST) {
            return Err(damaged(format!("tensor {} holds an impossible number", quoted(name))));
        }
        arrays.halved |= view.dtype() == Dtype::F16;
        arrays.insert(name, view.shape(), values);
    }
    Ok(arrays)
}

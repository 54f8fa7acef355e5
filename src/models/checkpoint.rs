//! The checkpoint file: safetensors, with one JSON document in its metadata.

use std::collections::HashMap;

use half::f16;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted, require};
use crate::limits;
use crate::numerics::{Arrays, damaged};

/// Raised whenever an older release could not read the file rightly.
pub const FORMAT: u32 = 2;
/// safetensors writes metadata in hash order, so a second key would make equal models differ.
const KEY: &str = "regimen";
/// Far above any trained weight, and low enough that no product of them overflows.
const LARGEST: f32 = 1e6;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    model: T,
}

pub fn write(header: &impl Serialize, arrays: &Arrays) -> Result<Vec<u8>> {
    let encode = |name: &str, values: &[f32]| -> (Dtype, Vec<u8>) {
        match arrays.is_halved(name) {
            true => (Dtype::F16, values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect()),
            false => (Dtype::F32, values.iter().flat_map(|value| value.to_le_bytes()).collect()),
        }
    };
    let encoded: Vec<_> =
        arrays.by_name.iter().map(|(name, (shape, values))| (name, shape, encode(name, values))).collect();
    let views =
        encoded.iter().map(|(name, shape, (dtype, bytes))| Ok((name, TensorView::new(*dtype, shape.to_vec(), bytes)?)));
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

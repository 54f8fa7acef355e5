//! Weights as a checkpoint holds them.

use std::collections::BTreeMap;

use crate::error::{Error, Result};

/// Named arrays of weights.
#[derive(Debug, Clone, Default)]
pub struct Arrays {
    /// (shape, values)
    pub by_name: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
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

    /// Takes in another model's arrays, as `folder/name`.
    pub fn nest(&mut self, folder: usize, other: Self) {
        self.by_name.extend(other.by_name.into_iter().map(|(name, array)| (format!("{folder}/{name}"), array)));
    }

    /// The inverse of `nest`.
    pub fn unnest(&mut self, folder: usize) -> Self {
        let prefix = format!("{folder}/");
        let taken = self.by_name.extract_if(.., |name, _| name.starts_with(&prefix));
        Self { by_name: taken.map(|(name, array)| (name[prefix.len()..].to_owned(), array)).collect(), halved: false }
    }

    /// Nested arrays keep their precision.
    pub fn is_halved(&self, name: &str) -> bool {
        self.halved && !name.contains('/')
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

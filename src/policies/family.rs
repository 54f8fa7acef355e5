//! A family of models: policies that are trained and saved alike.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::checkpoint::damaged;
use super::guarded::{Guarded, Switches};
use super::{AnyPolicy, Arrays, Findings, Policy, Training};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::records::{Cohort, CohortSize, Schema};

pub struct Task<'a> {
    pub cohort: &'a Cohort,
    pub training: &'a Training,
    /// A model whose predictions are to be learned.
    pub teacher: Option<(&'a Schema, &'a dyn AnyPolicy)>,
    pub progress: &'a Progress,
}

/// A checkpoint's structure and weights, and what training found.
pub type Trained<Structure> = (Structure, Arrays, Findings);

pub trait Family: Policy + Sized + 'static {
    /// Its name in a checkpoint.
    const NAME: &str;
    /// Whether it may pass over its first option, and so must be kept from switches that nobody made.
    const EXPLORES: bool;
    /// What it needs besides its arrays.
    type Structure: Serialize + DeserializeOwned;

    fn is_meant_by(training: &Training) -> bool;

    /// Roughly the bytes that training takes at its peak, beside the cohort.
    fn memory(size: &CohortSize, training: &Training) -> usize;

    fn train(task: &Task) -> Result<Trained<Self::Structure>>;

    /// The checkpoint may come from anywhere.
    fn load(schema: &Schema, structure: Self::Structure, arrays: &Arrays) -> Result<Self>;
}

/// A [`Family`] whose type is chosen at run time, with its structure as JSON.
pub struct AnyFamily {
    pub name: &'static str,
    pub is_meant_by: fn(&Training) -> bool,
    pub memory: fn(&CohortSize, &Training) -> usize,
    pub train: fn(&Task) -> Result<Trained<Box<RawValue>>>,
    pub load: Load,
}

type Load = fn(&Schema, &RawValue, &Arrays, Switches) -> Result<Arc<dyn AnyPolicy>>;

impl AnyFamily {
    pub const fn of<F: Family>() -> Self {
        Self {
            name: F::NAME,
            is_meant_by: F::is_meant_by,
            memory: F::memory,
            train: |task| {
                let (structure, arrays, findings) = F::train(task)?;
                Ok((to_raw_value(&structure).map_err(Error::internal)?, arrays, findings))
            },
            load: |schema, structure, arrays, switches| {
                let policy = F::load(schema, serde_json::from_str(structure.get()).map_err(damaged)?, arrays)?;
                Ok(if F::EXPLORES { Arc::new(Guarded { policy, switches }) } else { Arc::new(policy) })
            },
        }
    }
}

//! A family of models: predictors that are trained and saved alike.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::switches::{Switches, WithSwitches};
use super::{AnyPredictor, Findings, Predictor, Training};
use crate::domain::{Cohort, CohortSize, Schema};
use crate::error::{Error, Result};
use crate::numerics::{Arrays, damaged};
use crate::progress::Progress;

pub struct Task<'a> {
    pub cohort: &'a Cohort,
    pub training: &'a Training,
    /// A model whose predictions are to be learned.
    pub teacher: Option<(&'a Schema, &'a dyn AnyPredictor)>,
    pub progress: &'a Progress,
}

/// A checkpoint's structure and weights, and what training found.
pub type Trained<Structure> = (Structure, Arrays, Findings);

/// What the rest of the program may need to know of a model, whatever its family.
#[derive(Debug, Clone, Copy, Default)]
pub struct Abilities {
    /// It looks past the next visit.
    pub plans: bool,
    /// Its checkpoint holds training visits.
    pub keeps_records: bool,
    /// It can learn another model's predictions.
    pub takes_teacher: bool,
    /// It can learn from censored times.
    pub takes_times: bool,
    pub takes_secondary: bool,
    /// One prediction takes long enough to hold up other requests.
    pub is_slow: bool,
}

pub trait Family: Predictor + Sized + 'static {
    /// Its name in a checkpoint.
    const NAME: &str;
    /// Whether it may pass over its first option, and so must be kept from switches that nobody made.
    const EXPLORES: bool;
    /// What it needs besides its arrays.
    type Structure: Serialize + DeserializeOwned;

    fn is_meant_by(training: &Training) -> bool;

    fn abilities(_training: &Training) -> Abilities {
        Abilities::default()
    }

    /// Whether one of the optional settings applies.
    fn reads(_training: &Training, _setting: &str) -> bool {
        false
    }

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
    pub abilities: fn(&Training) -> Abilities,
    pub reads: fn(&Training, &str) -> bool,
    pub memory: fn(&CohortSize, &Training) -> usize,
    pub train: fn(&Task) -> Result<Trained<Box<RawValue>>>,
    pub load: Load,
}

type Load = fn(&Schema, &RawValue, &Arrays, Switches) -> Result<Arc<dyn AnyPredictor>>;

impl AnyFamily {
    pub const fn of<F: Family>() -> Self {
        Self {
            name: F::NAME,
            is_meant_by: F::is_meant_by,
            abilities: F::abilities,
            reads: F::reads,
            memory: F::memory,
            train: |task| {
                let (structure, arrays, findings) = F::train(task)?;
                Ok((to_raw_value(&structure).map_err(Error::internal)?, arrays, findings))
            },
            load: |schema, structure, arrays, switches| {
                let predictor = F::load(schema, serde_json::from_str(structure.get()).map_err(damaged)?, arrays)?;
                Ok(if F::EXPLORES { Arc::new(WithSwitches { predictor, switches }) } else { Arc::new(predictor) })
            },
        }
    }
}

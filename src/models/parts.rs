//! The predictors in a checkpoint: the one that its method makes, and with several outcomes one for each.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::diagnostics::leaks;
use super::evidence::Completion;
use super::family::{Family, Task, Trained};
use super::joint::{Head, Joint, Source};
use super::registry::FAMILIES;
use super::switches::Switches;
use super::{AnyPredictor, Description, ModelCard, Training};
use crate::domain::{Cohort, Schema};
use crate::error::{Error, Result, quoted};
use crate::numerics::{Arrays, damaged};
use crate::progress::Progress;

/// What a predictor needs besides its arrays: one entry, under its family's name.
#[derive(Serialize, Deserialize)]
pub struct Structure(BTreeMap<String, Box<RawValue>>);

impl Structure {
    fn train(task: &Task) -> Result<Trained<Self>> {
        let family = task.training.family();
        let (structure, arrays, findings) = (family.train)(task)?;
        Ok((Self([(family.name.to_owned(), structure)].into()), arrays, findings))
    }

    fn load(&self, schema: &Schema, arrays: &Arrays, switches: &Switches) -> Result<Arc<dyn AnyPredictor>> {
        let found = FAMILIES.iter().find_map(|family| Some((family, self.0.get(family.name)?)));
        let (family, structure) = found.ok_or_else(|| damaged("its kind of model is unknown to this release"))?;
        (family.load)(schema, structure, arrays, switches.clone())
    }

    pub fn edit<F: Family>(&mut self, edit: impl FnOnce(&mut F::Structure)) -> Result<()> {
        let saved = self.0.get_mut(F::NAME).ok_or_else(|| damaged(format!("it is no {} model", F::NAME)))?;
        let mut structure = serde_json::from_str(saved.get()).map_err(damaged)?;
        edit(&mut structure);
        *saved = to_raw_value(&structure).map_err(Error::internal)?;
        Ok(())
    }
}

/// One of a [`Joint`]'s heads. The first has the checkpoint's own structure and arrays, and the others' are nested.
#[derive(Serialize, Deserialize)]
pub struct SavedHead {
    schema: Schema,
    structure: Option<Structure>,
}

pub struct Parts {
    pub structure: Structure,
    /// Empty with one outcome.
    pub heads: Vec<SavedHead>,
    pub arrays: Arrays,
    pub card: ModelCard,
}

impl Parts {
    pub fn train(
        recorded: &Cohort,
        training: &Training,
        teacher: Option<(&Schema, &dyn AnyPredictor)>,
        progress: &Progress,
    ) -> Result<Self> {
        leaks::check(recorded, &training.confirmed)?;
        let (schema, completion) = (&recorded.schema, Completion::of(recorded, progress)?);
        let (cohort, is_summed) = (&*completion.cohort, training.abilities().plans && !schema.secondary.is_empty());
        // A planner's sum ranks the options, and the default method tells each outcome, the main one too.
        let further = usize::from(!is_summed)..1 + schema.secondary.len();
        let step = |step: usize| progress.step(step, 1 + further.len());

        let weights = training.weights.known_to(schema);
        let first = if is_summed { Cow::Owned(cohort.of_weighted_sum(&weights)) } else { Cow::Borrowed(cohort) };
        let task = Task { cohort: &first, training, teacher, progress: &step(0).part(0.0, 0.9) };
        let (structure, mut arrays, findings) = Structure::train(&task)?;
        let mut card = ModelCard::of(cohort, findings, &step(0))?;
        card.add_survival(recorded, &completion, progress)?;
        let own = || SavedHead { schema: Schema { secondary: Vec::new(), ..first.schema.clone() }, structure: None };
        let mut heads = Vec::from_iter((!schema.secondary.is_empty()).then(own));

        let training = &Training { seed: training.seed, confirmed: training.confirmed.clone(), ..Training::default() };
        for index in further.clone() {
            let (cohort, progress) = (cohort.of_outcome(index), &step(heads.len()).without_losses());
            let named = |error: Error| Error {
                detail: format!("outcome {}: {error}", quoted(&cohort.schema.outcome.name)),
                ..error
            };
            leaks::check(&cohort, &training.confirmed).map_err(named)?;
            let trained = Structure::train(&Task {
                cohort: &cohort,
                training,
                teacher: None,
                progress: &progress.part(0.0, 0.9),
            });
            let (structure, own_arrays, findings) = trained.map_err(named)?;
            arrays.nest(heads.len(), own_arrays);
            heads.push(SavedHead { schema: cohort.schema.clone(), structure: Some(structure) });
            if index > 0 {
                card.add_secondary(cohort, findings.held_out, progress)?;
            }
        }
        Ok(Self { structure, heads, arrays, card: card.summarised(recorded) })
    }
}

pub fn load(
    description: &Description,
    first: &Structure,
    saved: Vec<SavedHead>,
    mut arrays: Arrays,
    switches: &Switches,
) -> Result<Arc<dyn AnyPredictor>> {
    let whole = &description.schema;
    if whole.secondary.is_empty() {
        return first.load(whole, &arrays, switches);
    }
    let factors = description.training.weights.checked(whole).map_err(damaged)?.factors(whole);
    let sum = description.has_fixed_weights().then_some(Source::Sum(factors));
    let sources = Vec::from_iter(sum.into_iter().chain((0..=whole.secondary.len()).map(Source::Outcome)));
    let fits = |(source, SavedHead { schema, .. }): (&Source, &SavedHead)| {
        let is_other = matches!(source, Source::Outcome(index) if schema.outcome != *whole.outcome_at(*index));
        !is_other && schema.check().is_ok() && schema.has_the_names_of(whole)
    };
    if sources.len() != saved.len() || !sources.iter().zip(&saved).all(fits) {
        return Err(damaged("its predictors are not those of its outcomes"));
    }
    let mut heads = Vec::new();
    for (source, SavedHead { schema, structure }) in sources.into_iter().zip(saved) {
        let predictor = match structure {
            Some(structure) => structure.load(&schema, &arrays.unnest(heads.len()), switches),
            None => first.load(&schema, &arrays, switches),
        };
        heads.push(Head { source, predictor: predictor?, schema });
    }
    Ok(Arc::new(Joint(heads)))
}

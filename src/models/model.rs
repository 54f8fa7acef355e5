//! A trained model of any family.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::diagnostics::leaks;
use super::evidence::Analysis;
use super::family::{Family, Task};
use super::fingerprint::Fingerprint;
use super::kds::{Kds, Rule};
use super::registry::FAMILIES;
use super::switches::Switches;
use super::thesis::Thesis;
use super::{AnyPredictor, Decoding, ModelCard, Situation, Training, checkpoint};
use crate::domain::{Cohort, CohortSize, Schema, Visit, Warning};
use crate::error::{Error, Result, require};
use crate::numerics::damaged;
use crate::progress::Progress;

/// The code of the warning on a model of checkpoint format 1.
pub const RETRAIN: &str = "retrain";

/// All that a checkpoint says of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    /// Whether it was trained on made-up patients.
    pub synthetic: bool,
    /// The program whose stored histories it was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// The simulator whose patients it was trained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulator: Option<String>,
    pub training: Training,
    pub schema: Schema,
    pub card: ModelCard,
    /// The checkpoint format of the release that trained it.
    #[serde(default = "first_format")]
    pub format: u32,
}

fn first_format() -> u32 {
    1
}

impl Description {
    /// With what this release has to say of an earlier one's model.
    pub fn with_warnings(mut self) -> Self {
        let advice = "release 0.1.0 trained this model, and it can be sure and wrong; retrain it";
        self.card.warnings = Vec::from_iter((self.format == 1).then(|| Warning::new(RETRAIN, advice)));
        self
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    description: Description,
    switches: Switches,
    #[serde(default)]
    fingerprint: Option<Fingerprint>,
    /// One entry, under its family's name.
    structure: BTreeMap<String, Box<RawValue>>,
}

impl Header {
    fn structure_of<F: Family>(&self) -> Result<F::Structure> {
        let structure = self.structure.get(F::NAME).ok_or_else(|| damaged(format!("it is no {} model", F::NAME)))?;
        serde_json::from_str(structure.get()).map_err(damaged)
    }
}

#[derive(Clone)]
pub struct Model {
    /// From the checkpoint's bytes.
    pub id: String,
    pub description: Description,
    pub predictor: Arc<dyn AnyPredictor>,
    fingerprint: Option<Fingerprint>,
    checkpoint_bytes: usize,
}

impl Model {
    /// Trains a model and returns its checkpoint. With a `teacher`, it learns that model's predictions.
    pub fn train(cohort: &Cohort, training: &Training, teacher: Option<&Self>, progress: &Progress) -> Result<Vec<u8>> {
        training.check()?;
        cohort.schema.check()?;
        training.check_teacher(teacher.is_some())?;
        leaks::check(cohort, &training.confirmed)?;
        let family = training.family();
        let taught = teacher.map(|teacher| (teacher.schema(), &*teacher.predictor));
        let (structure, arrays, findings) =
            (family.train)(&Task { cohort, training, teacher: taught, progress: &progress.part(0.0, 0.9) })?;
        let structure = [(family.name.to_owned(), structure)].into();
        let description = Description {
            synthetic: cohort.synthetic || teacher.is_some_and(|teacher| teacher.description.synthetic),
            program: cohort.program.clone(),
            simulator: cohort.simulator.clone(),
            training: training.clone(),
            schema: cohort.schema.clone(),
            card: ModelCard::of(cohort, findings, progress)?,
            format: checkpoint::FORMAT,
        };
        progress.reach(1.0)?;
        let (switches, fingerprint) = (Switches::made_in(cohort), Some(Fingerprint::of(cohort)));
        checkpoint::write(&Header { description, switches, fingerprint, structure }, &arrays)
    }

    /// Roughly the bytes that training takes at its peak. A stored cohort is held twice while it is unpacked.
    pub fn memory_to_train(size: &CohortSize, training: &Training) -> usize {
        size.bytes() + size.bytes().max((training.family().memory)(size, training)).max(Analysis::memory(size))
    }

    /// Opens a checkpoint, which may come from anywhere.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let Header { description, switches, fingerprint, structure } = checkpoint::read_header(bytes)?;
        let schema = &description.schema;
        schema.check().map_err(damaged)?;
        if description.card.support.len() != schema.treatments.len() {
            return Err(damaged("its card and its schema list different treatments"));
        }
        let found = FAMILIES.iter().find_map(|family| Some((family, structure.get(family.name)?)));
        let (family, structure) = found.ok_or_else(|| damaged("its kind of model is unknown to this release"))?;
        let predictor = (family.load)(schema, structure, &checkpoint::read_arrays(bytes)?, switches)?;
        let (id, description) = (Self::id_of(bytes), description.with_warnings());
        let model = Self { id, description, predictor, fingerprint, checkpoint_bytes: bytes.len() };
        model.try_out().map_err(damaged)?;
        Ok(model)
    }

    /// What a checkpoint says of itself, unchecked.
    pub fn describe(checkpoint: &[u8]) -> Result<Description> {
        checkpoint::read_header(checkpoint).map(|header: Header| header.description)
    }

    pub fn id_of(checkpoint: &[u8]) -> String {
        crate::ids::digest(checkpoint)[..24].to_owned()
    }

    /// The checkpoint of a thesis model, with the same weights decoded another way.
    pub fn redecoded(bytes: &[u8], decoding: Decoding) -> Result<Vec<u8>> {
        let mut header: Header = checkpoint::read_header(bytes)?;
        let mut structure = header.structure_of::<Thesis>()?;
        structure.decoding = decoding;
        header.structure.insert(Thesis::NAME.to_owned(), to_raw_value(&structure).map_err(Error::internal)?);
        header.description.training.decoding = Some(decoding);
        checkpoint::write(&header, &checkpoint::read_arrays(bytes)?)
    }

    /// The parts in a planner's checkpoint, under another of the paper's rules.
    pub fn with_rule(bytes: &[u8], rule: Rule) -> Result<Self> {
        let header: Header = checkpoint::read_header(bytes)?;
        let has_kernel = header.description.training.abilities().keeps_records;
        require!(has_kernel, "invalid_setting", "these `baselines` need a `model` with a kernel");
        let (mut structure, description) = (header.structure_of::<Kds>()?, header.description);
        structure.rule = rule;
        let predictor = Arc::new(Kds::load(&description.schema, structure, &checkpoint::read_arrays(bytes)?)?);
        Ok(Self {
            id: Self::id_of(bytes),
            description,
            predictor,
            fingerprint: header.fingerprint,
            checkpoint_bytes: bytes.len(),
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.description.schema
    }

    /// Whether many of a cohort's patients are among those that it learned from.
    pub fn was_trained_on(&self, cohort: &Cohort) -> bool {
        let card = &self.description.card;
        self.fingerprint.as_ref().is_some_and(|fingerprint| fingerprint.is_shared_by(cohort, self.schema()))
            || card.visits == cohort.visit_count() && card.data_hash == cohort.hash()
    }

    /// Whether reading this many visits and deciding takes long enough to hold up other requests.
    pub fn is_slow_for(&self, visits: usize) -> bool {
        // Taking in a visit reads most of a response surface.
        self.description.training.abilities().is_slow
            || visits * self.checkpoint_bytes > 4 << 20
            || (visits + 16) * self.schema().treatments.len().max(32) > 2_048
    }

    /// For each treatment, whether training saw enough of it to recommend it.
    pub fn supported(&self, min_support: usize) -> Vec<bool> {
        self.description.card.support.iter().map(|&support| support >= min_support).collect()
    }

    /// Treats a typical patient twice, so that weights which make no sense are found before a real one is.
    fn try_out(&self) -> Result<()> {
        let (context, allowed) = (self.schema().typical_context(), self.supported(0));
        let situation = Situation { context: &context, day: None, allowed: &allowed };
        let mut belief = self.predictor.new_belief();
        belief.predict(&situation)?.check()?;
        belief.observe(Visit { context: &context, day: None, treatment: Some(0), outcome: Some(1.0) })?;
        belief.predict(&situation)?.check()
    }
}

//! A trained model of any family.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::evidence::Analysis;
use super::fingerprint::Fingerprint;
use super::kds::{Kds, Rule};
use super::parts::{self, Parts, SavedHead, Structure};
use super::switches::Switches;
use super::thesis::Thesis;
use super::{AnyPredictor, Belief, Decoding, Description, Situation, Training, checkpoint};
use crate::domain::{Cohort, CohortSize, Schema, Visit};
use crate::error::{Result, require};
use crate::numerics::damaged;
use crate::progress::Progress;

#[derive(Serialize, Deserialize)]
struct Header {
    description: Description,
    switches: Switches,
    #[serde(default)]
    fingerprint: Option<Fingerprint>,
    structure: Structure,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    heads: Vec<SavedHead>,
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
        training.check_outcomes(&cohort.schema)?;
        let taught = teacher.map(|teacher| (teacher.schema(), &*teacher.predictor));
        let Parts { structure, heads, arrays, card } = Parts::train(cohort, training, taught, progress)?;
        let description = Description {
            synthetic: cohort.synthetic || teacher.is_some_and(|teacher| teacher.description.synthetic),
            program: cohort.program.clone(),
            simulator: cohort.simulator.clone(),
            training: training.clone(),
            schema: cohort.schema.clone(),
            card,
            format: checkpoint::FORMAT,
        };
        progress.reach(1.0)?;
        let (switches, fingerprint) = (Switches::made_in(cohort), Some(Fingerprint::of(cohort)));
        checkpoint::write(&Header { description, switches, fingerprint, structure, heads }, &arrays)
    }

    /// Roughly the bytes that training takes at its peak. A stored cohort is held twice while it is unpacked.
    pub fn memory_to_train(size: &CohortSize, training: &Training) -> usize {
        let work = size.bytes().max((training.family().memory)(size, training)).max(Analysis::memory(size));
        size.bytes_with_views() + work
    }

    /// Opens a checkpoint, which may come from anywhere.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        Self::open(checkpoint::read_header(bytes)?, bytes)
    }

    fn open(Header { description, switches, fingerprint, structure, heads }: Header, bytes: &[u8]) -> Result<Self> {
        let schema = &description.schema;
        schema.check().map_err(damaged)?;
        if description.card.support.len() != schema.treatments.len() {
            return Err(damaged("its card and its schema list different treatments"));
        }
        let predictor = parts::load(&description, &structure, heads, checkpoint::read_arrays(bytes)?, &switches)?;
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
        header.structure.edit::<Thesis>(|structure| structure.decoding = decoding)?;
        header.description.training.decoding = Some(decoding);
        checkpoint::write(&header, &checkpoint::read_arrays(bytes)?)
    }

    /// The parts in a planner's checkpoint, under another of the paper's rules.
    pub fn with_rule(bytes: &[u8], rule: Rule) -> Result<Self> {
        let mut header: Header = checkpoint::read_header(bytes)?;
        let has_kernel = header.description.training.abilities().keeps_records;
        require!(has_kernel, "invalid_setting", "these `baselines` need a `model` with a kernel");
        header.structure.edit::<Kds>(|structure| structure.rule = rule)?;
        Self::open(header, bytes)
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
            || (visits + 16) * self.schema().treatments.len().max(32) * self.schema().secondary.len().max(1) > 2_048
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
        let check = |belief: &dyn Belief| {
            belief.predict(&situation)?.check()?;
            belief.each_outcome().into_iter().try_for_each(|(_, belief)| belief.predict(&situation)?.check())
        };
        check(&*belief)?;
        let secondary = &vec![1.0; self.schema().secondary.len()];
        belief.observe(Visit { context: &context, day: None, treatment: Some(0), outcome: Some(1.0), secondary })?;
        check(&*belief)
    }
}

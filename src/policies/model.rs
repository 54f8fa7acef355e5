//! A trained model of any method, and the table of methods.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use utoipa::ToSchema;

use super::checkpoint::{self, damaged};
use super::examples::Examples;
use super::guarded::{Guarded, Switches};
use super::seq_gsm::{mixture, thesis};
use super::{AnyPolicy, Card, Decoding, Policy, Question, Selection, Training, kds};
use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::records::{Cohort, Schema, Visit};

pub const DEFAULT_MIN_SUPPORT: usize = 20;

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
    pub card: Card,
}

#[derive(Serialize, Deserialize)]
struct Header {
    description: Description,
    switches: Switches,
    structure: Structure,
}

/// What each method needs besides its arrays.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Structure {
    Mixture(mixture::Structure),
    Thesis(thesis::Structure),
    Kds(kds::Structure),
}

pub struct Model {
    /// From the checkpoint's bytes.
    pub id: String,
    pub description: Description,
    pub policy: Arc<dyn AnyPolicy>,
}

impl Model {
    /// Trains a model and returns its checkpoint. With a `teacher`, it learns that model's predictions.
    pub fn train(cohort: &Cohort, training: &Training, teacher: Option<&Self>, progress: &Progress) -> Result<Vec<u8>> {
        training.check()?;
        cohort.schema.check()?;
        training.check_teacher(teacher.is_some())?;
        super::leaks::check(cohort, &training.confirmed)?;
        let (structure, arrays, findings) = if training.plans() {
            let (structure, arrays, findings) = kds::train(cohort, training, progress)?;
            (Structure::Kds(structure), arrays, findings)
        } else if training.is_thesis() {
            let teacher = teacher.map(|teacher| (&teacher.description.schema, &*teacher.policy));
            let (structure, arrays, findings) = thesis::train(&Examples::new(cohort)?, training, teacher, progress)?;
            (Structure::Thesis(structure), arrays, findings)
        } else {
            let (structure, arrays, findings) = mixture::train(&Examples::new(cohort)?, training.seed, progress)?;
            (Structure::Mixture(structure), arrays, findings)
        };

        let description = Description {
            synthetic: cohort.synthetic || teacher.is_some_and(|teacher| teacher.description.synthetic),
            program: cohort.program.clone(),
            simulator: cohort.simulator.clone(),
            training: training.clone(),
            schema: cohort.schema.clone(),
            card: super::verdict::card(cohort, findings)?,
        };
        progress.reach(1.0)?;
        checkpoint::write(&Header { description, switches: Switches::made_in(cohort), structure }, &arrays)
    }

    /// Opens a checkpoint, which may come from anywhere.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let Header { description, switches, structure } = checkpoint::read_header(bytes)?;
        let schema = &description.schema;
        schema.check().map_err(damaged)?;
        if description.card.support.len() != schema.treatments.len() {
            return Err(damaged("its card and its schema list different treatments"));
        }
        let arrays = checkpoint::read_arrays(bytes)?;
        let policy = match structure {
            Structure::Mixture(structure) => guarded(mixture::Mixture::load(schema, structure, &arrays)?, switches),
            Structure::Thesis(structure) => guarded(thesis::Thesis::load(schema, structure, &arrays)?, switches),
            // Planners do not explore.
            Structure::Kds(structure) => Arc::new(kds::Kds::load(schema, structure, &arrays)?),
        };
        let model = Self { id: Self::id_of(bytes), description, policy };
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
        let Structure::Thesis(structure) = &mut header.structure else { return Err(damaged("it has no decoder")) };
        structure.decoding = decoding;
        header.description.training.decoding = Some(decoding);
        checkpoint::write(&header, &checkpoint::read_arrays(bytes)?)
    }

    /// The parts in a planner's checkpoint, under another of the paper's rules.
    pub fn with_rule(bytes: &[u8], rule: kds::Rule) -> Result<Self> {
        let Header { description, structure, .. } = checkpoint::read_header(bytes)?;
        let (Structure::Kds(mut structure), true) = (structure, description.training.keeps_records()) else {
            return Err(Error::invalid("invalid_setting", "these `baselines` need a `model` with a kernel"));
        };
        structure.rule = rule;
        let policy = Arc::new(kds::Kds::load(&description.schema, structure, &checkpoint::read_arrays(bytes)?)?);
        Ok(Self { id: Self::id_of(bytes), description, policy })
    }

    pub fn schema(&self) -> &Schema {
        &self.description.schema
    }

    /// Whether reading this many visits and deciding takes long enough to hold up other requests.
    pub fn is_slow_for(&self, visits: usize) -> bool {
        self.description.training.is_thesis()
            || self.description.training.plans()
            || (visits + 16) * self.schema().treatments.len().max(32) > 2_048
    }

    /// For each treatment, whether training saw enough of it to recommend it.
    pub fn supported(&self, min_support: usize) -> Vec<bool> {
        self.description.card.support.iter().map(|&support| support >= min_support).collect()
    }

    /// Treats a typical patient twice, so that weights which make no sense are found before a real one is.
    fn try_out(&self) -> Result<()> {
        let (context, allowed) = (self.schema().typical_context(), self.supported(0));
        let question =
            Question { context: &context, day: None, allowed: &allowed, selection: Selection::Sampling, draws: None };
        let mut belief = self.policy.new_belief();
        belief.decide(&question)?.check()?;
        belief.observe(Visit { context: &context, day: None, treatment: Some(0), outcome: Some(1.0) })?;
        belief.decide(&question)?.check()
    }
}

fn guarded(policy: impl Policy + 'static, switches: Switches) -> Arc<dyn AnyPolicy> {
    Arc::new(Guarded { policy, switches })
}

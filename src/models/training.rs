//! What a user may say about training. The job's body and the CLI's flags are both this.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::OutcomeWeights;
use crate::error::{Result, require};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Method {
    #[default]
    SeqGsm,
    /// Plans ahead through a POMDP and a kernel, with a learned switch between them.
    Kds,
    /// Plans with the POMDP alone.
    Pomdp,
    /// Takes the treatment that did best for similar histories.
    Kernel,
    /// A learned gate picks the POMDP's or the kernel's treatment.
    MixtureOfExperts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Latent {
    /// Subtypes and each patient's own departure from them, updated in closed form.
    #[default]
    Mixture,
    /// The thesis's Gumbel-softmax latent.
    Discrete,
    /// The thesis's Gaussian latent.
    Continuous,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Decoding {
    /// One step of the decoder, on the present context.
    #[default]
    OneStep,
    /// The decoder runs over the contexts of the last hundred visits.
    WholeHistory,
    /// Outcomes from the latent alone, with no context and no recurrence.
    Simple,
}

/// Every setting but the seed is left out in ordinary use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(default)]
pub struct Training {
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    #[arg(long, value_enum, default_value_t)]
    pub latent: Latent,
    /// The same data, settings and seed give the same checkpoint.
    #[arg(long, default_value_t)]
    pub seed: u64,
    /// Features that give away the treatment or outcome, and are nevertheless known before choosing.
    #[arg(long, value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub confirmed: Vec<String>,
    /// For each secondary outcome, as `bleed:3`. A planner plans on this sum; for the default method they are a default.
    #[arg(long, default_value = "", hide_default_value = true)]
    #[serde(skip_serializing_if = "OutcomeWeights::is_empty")]
    pub weights: OutcomeWeights,
    /// K, for a discrete or continuous latent. Default 100.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latent_size: Option<usize>,
    /// The width of their layers. Default 300.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<usize>,
    /// Of the Gumbel-softmax. Default 0.5.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    /// The weight of the KL term in their loss. Default 0.1 for discrete and 1 for continuous.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kl_weight: Option<f64>,
    /// How they decode. Default one_step.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decoding: Option<Decoding>,
    /// Their most passes over the data, unless early stopping comes first. Default 60.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_epochs: Option<usize>,
    /// A planner's hidden states. Default 20.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub states: Option<usize>,
    /// How many visits it searches ahead. Default 5.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
    /// Its discount a visit. Default: 1 − 3 / the mean length of a history, kept from 0.5 to 0.98.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// The most training visits that its kernel keeps. Default: as many as fit in a checkpoint.
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel_visits: Option<usize>,
    /// Features that its POMDP does not see.
    #[arg(long, value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_from_pomdp: Vec<String>,
}

impl Method {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).expect("every method has a name").get_name().to_owned()
    }
}

impl Training {
    /// Refuses a setting that is out of range, or that the method would ignore.
    pub(super) fn check_settings(&self, applies: impl Fn(&str) -> bool) -> Result<()> {
        let count = |count: Option<usize>| count.map(|count| count as f64);
        let settings = [
            ("latent_size", count(self.latent_size), 1.0, 4000.0),
            ("width", count(self.width), 1.0, 1000.0),
            ("temperature", self.temperature, 0.05, 10.0),
            ("kl_weight", self.kl_weight, 0.0, 100.0),
            ("max_epochs", count(self.max_epochs), 1.0, 1000.0),
            ("states", count(self.states), 2.0, 64.0),
            ("depth", count(self.depth), 1.0, 8.0),
            ("discount", self.discount, 0.0, 0.995),
            ("kernel_visits", count(self.kernel_visits), 100.0, 1e7),
            ("hidden_from_pomdp", self.hidden_from_pomdp.first().map(|_| 0.0), 0.0, 0.0),
            ("latent", (self.latent != Latent::Mixture).then_some(0.0), 0.0, 0.0),
            ("decoding", self.decoding.map(|_| 0.0), 0.0, 0.0),
        ];
        for (name, value, least, most) in settings {
            let Some(value) = value else { continue };
            require!(applies(name), "invalid_setting", "`{name}` does not apply to this kind of model");
            require!((least..=most).contains(&value), "invalid_setting", "`{name}` must be from {least} to {most}");
        }
        Ok(())
    }
}

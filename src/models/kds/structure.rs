//! What a planner's checkpoint holds beside its arrays.

use serde::{Deserialize, Serialize};

use super::search::Trust;
use super::symbols::Factor;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Kds,
    FixedEpsilon(f64),
    /// The learned value, with no search.
    ValueAlone,
    Pomdp,
    /// The treatment with the best long-term reward among the neighbours.
    Kernel,
    /// The treatment of the one neighbour who did best.
    BestNeighbour,
    /// A learned gate between the POMDP's and the kernel's treatment.
    MixtureOfExperts,
    /// A coin's toss between the POMDP's treatment and the kernel's, or the best neighbour's.
    RandomSwitch {
        best_neighbour: bool,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Structure {
    pub rule: Rule,
    pub(super) states: usize,
    pub(super) depth: usize,
    pub(super) discount: f64,
    pub(super) factors: Vec<Factor>,
    /// `None` for a POMDP alone, whose checkpoint then holds no records.
    pub(super) kernel: Option<KernelFacts>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct KernelFacts {
    pub cases: usize,
    pub reach: f32,
    pub trust: Trust,
    /// Value networks after the first.
    #[serde(default)]
    pub more_networks: usize,
}

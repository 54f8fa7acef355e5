//! What a checkpoint holds beside the weights.

use serde::{Deserialize, Serialize};

use super::nonlinear;
use super::overlap::Overlap;
use super::weights::Shape;
use crate::models::inputs::Knot;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Structure {
    pub(super) shape: Shape,
    #[serde(default)]
    pub(super) knots: Vec<Knot>,
    /// Only in format 1.
    #[serde(default, skip_serializing)]
    pub(super) has_network: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nonlinear: Option<nonlinear::Header>,
    #[serde(default)]
    pub(super) overlap: Option<Overlap>,
    /// The least and the most that an outcome can be, where the records show it.
    #[serde(default)]
    pub(super) bounds: [Option<f64>; 2],
    /// The variance of an outcome that nothing could foretell. Without it, all of the noise and drift.
    #[serde(default)]
    pub(super) chance: Option<f64>,
    /// The variance of patients' responses over that of an outcome's noise.
    pub(super) signal: f64,
}

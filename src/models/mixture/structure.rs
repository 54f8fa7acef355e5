//! What a checkpoint holds beside the weights.

use serde::{Deserialize, Serialize};

use super::nonlinear;
use super::weights::Shape;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Structure {
    pub(super) shape: Shape,
    /// Only in format 1.
    #[serde(default, skip_serializing)]
    pub(super) has_network: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) nonlinear: Option<nonlinear::Header>,
    /// The variance of patients' responses over that of an outcome's noise.
    pub(super) signal: f64,
}

//! A program's settings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ingredients::Ingredients;
use crate::error::{Result, require};
use crate::limits;
use crate::policies::{DEFAULT_MIN_SUPPORT, Description, Selection};

/// How a program turns its model's posterior into a recommendation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Serving {
    pub selection: Selection,
    /// Posterior samples to average: 1 is plain Thompson sampling, and more explore less. Default: the model's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 256)]
    pub draws: Option<u32>,
    /// A treatment with fewer training visits is never recommended.
    pub min_support: usize,
    #[serde(flatten)]
    pub ingredients: Ingredients,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            selection: Selection::default(),
            draws: None,
            min_support: DEFAULT_MIN_SUPPORT,
            ingredients: Ingredients::default(),
        }
    }
}

impl Serving {
    pub fn check(&self, model: &Description) -> Result<()> {
        let draws_fit = self.draws.is_none_or(|draws| (1..=limits::DRAWS).contains(&draws));
        require!(draws_fit, "invalid_setting", "`draws` must be from 1 to {}", limits::DRAWS);
        let most = model.card.support.iter().copied().max().unwrap_or(0);
        require!(
            self.min_support <= most,
            "invalid_setting",
            "`min_support` is {}, and no treatment has more than {most} training visits",
            self.min_support
        );
        Ok(())
    }
}

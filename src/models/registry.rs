//! The table of families.

use super::Training;
use super::family::{Abilities, AnyFamily};
use super::kds::Kds;
use super::mixture::Mixture;
use super::thesis::Thesis;
use crate::domain::Schema;
use crate::error::{Result, quoted, require};

pub const FAMILIES: &[AnyFamily] = &[AnyFamily::of::<Mixture>(), AnyFamily::of::<Thesis>(), AnyFamily::of::<Kds>()];

impl Training {
    pub(super) fn family(&self) -> &'static AnyFamily {
        FAMILIES.iter().find(|family| (family.is_meant_by)(self)).expect("each method has a family")
    }

    pub fn abilities(&self) -> Abilities {
        (self.family().abilities)(self)
    }

    pub fn check(&self) -> Result<()> {
        self.check_settings(|setting| (self.family().reads)(self, setting))
    }

    /// Refuses outcomes that the method cannot take, and weights that do not fit them.
    pub fn check_outcomes(&self, schema: &Schema) -> Result<()> {
        let (weights, abilities) = (self.weights.checked(schema)?, self.abilities());
        let method =
            if abilities.plans { format!("method {}", self.method.name()) } else { "this `latent`".to_owned() };
        if let Some(time) = schema.outcomes().find(|outcome| outcome.time().is_some()) {
            let name = quoted(&time.name);
            require!(abilities.takes_times, "unsupported_outcome", "{method} cannot take {name}, a time_to_event");
        }
        let is_taken = schema.secondary.is_empty() || abilities.takes_secondary;
        require!(is_taken, "unsupported_outcome", "{method} cannot take a secondary outcome");
        if abilities.plans { weights.check_complete(schema) } else { Ok(()) }
    }

    pub fn check_teacher(&self, has_one: bool) -> Result<()> {
        let is_allowed = !has_one || self.abilities().takes_teacher;
        require!(is_allowed, "invalid_setting", "only a discrete or continuous latent takes a `teacher`");
        Ok(())
    }
}

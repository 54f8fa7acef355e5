//! The table of families.

use super::Training;
use super::family::{Abilities, AnyFamily};
use super::kds::Kds;
use super::mixture::Mixture;
use super::thesis::Thesis;
use crate::error::{Result, require};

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

    pub fn check_teacher(&self, has_one: bool) -> Result<()> {
        let is_allowed = !has_one || self.abilities().takes_teacher;
        require!(is_allowed, "invalid_setting", "only a discrete or continuous latent takes a `teacher`");
        Ok(())
    }
}

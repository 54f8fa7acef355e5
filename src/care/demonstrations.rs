//! The programs that an empty database starts with. Their models were trained on made-up patients.

use std::collections::BTreeMap;

use super::{Care, Serving};
use crate::error::Result;
use crate::store::{Actor, Page};

const DEMONSTRATIONS: &[(&str, &[u8])] = &[
    ("alzheimer", include_bytes!("../../models/alzheimer.safetensors")),
    ("alzheimer-thesis", include_bytes!("../../models/alzheimer-thesis.safetensors")),
    ("hiv", include_bytes!("../../models/hiv.safetensors")),
];

impl Care {
    /// Adds them unless the database has other programs. A start that was cut short is completed by the next.
    pub async fn add_demonstrations(&self) -> Result<()> {
        let present = self.store.programs(&Page { after: None, limit: DEMONSTRATIONS.len() as i64 + 1 }).await?;
        if present.iter().any(|program| DEMONSTRATIONS.iter().all(|(name, _)| *name != program.name)) {
            return Ok(());
        }
        for (name, checkpoint) in
            DEMONSTRATIONS.iter().filter(|(name, _)| present.iter().all(|program| program.name != *name))
        {
            let model = self.models.add(&Actor::startup(), checkpoint.to_vec()).await?;
            let mut ingredients =
                BTreeMap::from([("combination".to_owned(), vec!["donepezil".to_owned(), "memantine".to_owned()])]);
            ingredients.retain(|treatment, _| model.description.schema.treatments.contains(treatment));
            self.switch(&Actor::startup(), name, &model.id, false, |serving| Serving {
                ingredients: ingredients.clone(),
                ..serving
            })
            .await?;
        }
        Ok(())
    }
}

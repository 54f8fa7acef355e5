//! The programs that an empty database starts with. Their models were trained on made-up patients.

use std::collections::BTreeMap;

use super::service::Programs;
use super::switch::{Activation, Switch};
use crate::error::Result;
use crate::json;
use crate::models::Model;
use crate::store::{Actor, Document, NewModel, Page};

const ALZHEIMER_MAPPING: &str = include_str!("../../../models/alzheimer.mapping.json");

/// Each one's name, checkpoint and FHIR mapping.
const DEMONSTRATIONS: &[(&str, &[u8], Option<&str>)] = &[
    ("alzheimer", include_bytes!("../../../models/alzheimer.safetensors"), Some(ALZHEIMER_MAPPING)),
    ("alzheimer-thesis", include_bytes!("../../../models/alzheimer-thesis.safetensors"), Some(ALZHEIMER_MAPPING)),
    ("depression", include_bytes!("../../../models/depression.safetensors"), None),
    ("hiv", include_bytes!("../../../models/hiv.safetensors"), Some(include_str!("../../../models/hiv.mapping.json"))),
];

impl Programs {
    /// Adds them unless the database has, or has had, other programs, or one of them was deleted. A start that was cut
    /// short is completed by the next.
    pub async fn add_demonstrations(&self) -> Result<()> {
        let present = self.store.programs(&Page { after: None, limit: DEMONSTRATIONS.len() as i64 + 1 }).await?;
        let has_others = present.iter().any(|program| DEMONSTRATIONS.iter().all(|(name, ..)| *name != program.name));
        if has_others || self.store.has_deleted_a_program().await? {
            return Ok(());
        }
        for &(name, checkpoint, mapping) in
            DEMONSTRATIONS.iter().filter(|(name, ..)| present.iter().all(|program| program.name != *name))
        {
            // The tests open these, so a start need not.
            let description = Model::describe(checkpoint)?;
            let model = NewModel {
                id: Model::id_of(checkpoint),
                description: json::write(&description),
                checkpoint: checkpoint.into(),
            };
            let mut ingredients =
                BTreeMap::from([("combination".to_owned(), vec!["donepezil".to_owned(), "memantine".to_owned()])]);
            ingredients.retain(|treatment, _| description.schema.treatments.contains(treatment));
            let activation = &Activation {
                model: self.models.keep(&Actor::startup(), model).await?,
                ingredients: Some(ingredients),
                ..Activation::default()
            };
            let Some(mapping) = mapping else {
                self.switch(&Actor::startup(), name, &Switch { activation, medications: None, document: None }).await?;
                continue;
            };
            let mut mapping: serde_json::Map<_, _> = json::read(mapping)?;
            let medications = json::read(&json::write(&mapping.remove("treatments")))?;
            let mapping = json::write(&mapping);
            let switch =
                Switch { activation, medications: Some(&medications), document: Some((Document::Mapping, &mapping)) };
            self.switch(&Actor::startup(), name, &switch).await?;
        }
        Ok(())
    }
}

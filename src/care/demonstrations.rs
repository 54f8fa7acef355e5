//! The programs that an empty database starts with. Their models were trained on made-up patients.

use std::collections::BTreeMap;

use super::{Care, Serving};
use crate::error::Result;
use crate::json;
use crate::policies::Model;
use crate::store::{Actor, Document, NewModel, Page};

const ALZHEIMER_MAPPING: &str = include_str!("../../models/alzheimer.mapping.json");

/// Each one's name, checkpoint and FHIR mapping.
const DEMONSTRATIONS: &[(&str, &[u8], &str)] = &[
    ("alzheimer", include_bytes!("../../models/alzheimer.safetensors"), ALZHEIMER_MAPPING),
    ("alzheimer-thesis", include_bytes!("../../models/alzheimer-thesis.safetensors"), ALZHEIMER_MAPPING),
    ("hiv", include_bytes!("../../models/hiv.safetensors"), include_str!("../../models/hiv.mapping.json")),
];

impl Care {
    /// Adds them unless the database has other programs. A start that was cut short is completed by the next.
    pub async fn add_demonstrations(&self) -> Result<()> {
        let present = self.store.programs(&Page { after: None, limit: DEMONSTRATIONS.len() as i64 + 1 }).await?;
        if present.iter().any(|program| DEMONSTRATIONS.iter().all(|(name, ..)| *name != program.name)) {
            return Ok(());
        }
        for &(name, checkpoint, mapping) in
            DEMONSTRATIONS.iter().filter(|(name, ..)| present.iter().all(|program| program.name != *name))
        {
            let entry = Actor::startup().did("set_mapping").in_program(name);
            self.store.set_document(Document::Mapping, name, Some(mapping.to_owned()), &entry).await?;
            // The tests open these, so a start need not.
            let (id, description) = (Model::id_of(checkpoint), Model::describe(checkpoint)?);
            let model = NewModel { id, description: json::write(&description), checkpoint: checkpoint.to_vec() };
            let id = self.models.keep(&Actor::startup(), model).await?;
            let mut ingredients =
                BTreeMap::from([("combination".to_owned(), vec!["donepezil".to_owned(), "memantine".to_owned()])]);
            ingredients.retain(|treatment, _| description.schema.treatments.contains(treatment));
            self.switch(&Actor::startup(), name, &id, false, |serving| Serving {
                ingredients: ingredients.clone(),
                ..serving
            })
            .await?;
        }
        Ok(())
    }
}

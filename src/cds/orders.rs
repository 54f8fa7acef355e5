//! What a patient is on, by their orders. Where these leave any doubt there is no answer, and a person records it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::fhir::Resource;
use super::mapping::Mapping;
use super::prefetch::HealthRecord;
use crate::decision::Formulary;

const SIGNED: [&str; 5] = ["order", "original-order", "reflex-order", "filler-order", "instance-order"];
const ENDED: [&str; 4] = ["completed", "stopped", "on-hold", "unknown"];

pub enum Ordered<'a> {
    Nothing,
    Unclear,
    Treatment {
        index: usize,
        name: &'a str,
        /// When the last of its medications was first ordered after the visit. `None` if the patient has stayed on it.
        began: Option<Timestamp>,
    },
}

impl HealthRecord<'_> {
    /// The treatment whose medications are exactly those on active order, since a visit.
    pub fn ordered<'a>(
        &self,
        mapping: &Mapping,
        formulary: &Formulary<'a>,
        visit: Timestamp,
        now: Timestamp,
    ) -> Ordered<'a> {
        let is_signed =
            |order: &&&Resource| !order.do_not_perform && SIGNED.contains(&order.intent.as_deref().unwrap_or_default());
        // For each medication: whether an order for it is active, and its first order since the visit.
        let mut medications = BTreeMap::<&str, (bool, Option<Timestamp>)>::new();
        for order in self.orders.iter().filter(is_signed).filter(|order| order.runs_within(visit, now)) {
            let (is_active, at) = (order.has_status(&["active"]), order.ordered_at());
            let since_visit = at.filter(|&at| at > visit);
            if !(is_active || (order.has_status(&ENDED) && since_visit.is_some())) {
                continue;
            }
            // It may be any drug.
            if order.medication_reference.is_some() {
                return Ordered::Unclear;
            }
            for (name, _) in
                mapping.medications.iter().filter(|(_, codes)| order.medication_codeable_concept.is_among(codes))
            {
                if at.is_none() {
                    return Ordered::Unclear;
                }
                let (active, first) = medications.entry(name).or_default();
                (*active, *first) = (*active || is_active, first.iter().copied().chain(since_visit).min());
            }
        }
        let is_ordered = |treatment: &String| {
            let parts = formulary.ingredients.medications_in(treatment);
            parts.len() == medications.len()
                && parts.iter().all(|part| medications.get(part).is_some_and(|&(active, _)| active))
        };
        match formulary.treatments.iter().position(is_ordered) {
            // A record without orders is no proof that nothing was given.
            _ if medications.is_empty() => Ordered::Nothing,
            Some(index) => Ordered::Treatment {
                index,
                name: &formulary.treatments[index],
                began: medications.values().filter_map(|&(_, first)| first).max(),
            },
            None => Ordered::Unclear,
        }
    }
}

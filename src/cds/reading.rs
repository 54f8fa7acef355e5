//! One patient's FHIR resources, read through a mapping. What cannot be trusted is left out, with a note.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp, Unit, tz::Offset};
use serde_json::Value;

use super::fhir::{Concept, Resource, moment};
use super::mapping::{Mapping, Measure, Source};
use crate::care::holds;
use crate::error::{listed, quoted};
use crate::records::{Feature, Schema};

const FINAL: [&str; 3] = ["final", "amended", "corrected"];
const ORDERS: [&str; 5] = ["order", "original-order", "reflex-order", "filler-order", "instance-order"];

/// The resources that are this patient's own.
#[derive(Default)]
pub struct Record<'a> {
    pub patient: Option<&'a Resource>,
    pub observations: Vec<&'a Resource>,
    pub orders: Vec<&'a Resource>,
    pub allergies: Vec<&'a Resource>,
}

/// A value, and when it was measured if the record says so.
pub type Dated = (Option<Timestamp>, Value);

/// What has been ordered since a visit began, or was still running then.
pub struct Ordered<'a> {
    pub treatment: &'a str,
    /// The latest of its orders.
    pub at: Timestamp,
}

impl Measure {
    /// `None` where the Observation holds no such result, and a complaint where it holds one that cannot be read.
    fn read(&self, observation: &Resource) -> Option<Result<Value, String>> {
        let mut parts =
            [observation].into_iter().chain(&observation.component).filter(|part| part.code.is_among(&self.codes));
        parts.find_map(|part| {
            if let Some(answer) = &part.value_codeable_concept {
                let value =
                    self.values.iter().find(|(code, _)| answer.is(code)).map(|(_, value)| value.as_str().into());
                return Some(value.ok_or_else(|| "has an answer that the mapping does not know".to_owned()));
            }
            let (number, unit) = match &part.value_quantity {
                Some(quantity) => {
                    (quantity.value?, quantity.code.as_deref().or(quantity.unit.as_deref()).unwrap_or("1"))
                }
                None if part.value_boolean.is_some() => return part.value_boolean.map(|flag| Ok(flag.into())),
                None => (part.value_integer? as f64, "1"),
            };
            Some(self.in_model_units(number, unit))
        })
    }

    fn in_model_units(&self, number: f64, unit: &str) -> Result<Value, String> {
        let factor = self
            .units
            .get(unit)
            .ok_or_else(|| format!("is in {}, and not in {}", quoted(unit), listed(self.units.keys())))?;
        let number = if self.log10 { (number * factor).log10() } else { number * factor };
        if number.is_finite() { Ok(number.into()) } else { Err("is out of range".to_owned()) }
    }
}

impl Record<'_> {
    pub fn has_died(&self) -> bool {
        self.patient.is_some_and(|patient| patient.deceased_boolean || patient.deceased_date_time.is_some())
    }

    /// A measure's finished results, oldest first.
    fn results(&self, measure: &Measure) -> Vec<(Option<Timestamp>, Result<Value, String>)> {
        let finished = self.observations.iter().filter(|observation| observation.has_status(&FINAL));
        // Of results that tie, the one that was listed first comes last.
        let mut results: Vec<_> =
            finished.rev().filter_map(|result| Some((result.observed_at(), measure.read(result)?))).collect();
        results.sort_by_key(|&(at, _)| at);
        results
    }

    pub fn value(&self, feature: &Feature, source: &Source, now: Timestamp, notes: &mut Vec<String>) -> Option<Dated> {
        let mut candidates = match source {
            Source::Age {} => {
                let [born, today] = [moment(self.patient?.birth_date.as_ref()?)?, now]
                    .map(|moment| Offset::UTC.to_datetime(moment).date());
                vec![(
                    None,
                    Ok(born.until((Unit::Year, today)).ok().filter(|age| !age.is_negative())?.get_years().into()),
                )]
            }
            Source::Gender { values } => vec![(None, Ok(values.get(self.patient?.gender.as_ref()?)?.as_str().into()))],
            Source::Observation(measure) => {
                let oldest = measure
                    .max_age_days
                    .and_then(|days| now.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok());
                // A date without a time may be the clinic's today and still our tomorrow.
                let latest = Some(now + SignedDuration::from_hours(24));
                self.results(measure).into_iter().filter(|(at, _)| (oldest..=latest).contains(at)).collect()
            }
        };
        let far = |_| "is far outside what the model saw in training, or of the wrong type".to_owned();
        let mut complaint = None;
        let usable = std::iter::from_fn(|| candidates.pop()).find_map(|(at, result)| {
            let checked = result.and_then(|value| feature.check(&value, &[]).map(|()| (at, value)).map_err(far));
            checked.map_err(|why| _ = complaint.get_or_insert(why)).ok()
        });
        notes.extend(
            complaint.map(|why| format!("The latest result for {} {why}, so it was not used.", quoted(&feature.name))),
        );
        usable
    }

    /// What the allergies rule out. An allergy to one product rules out its ingredients.
    pub fn exclusions(
        &self,
        mapping: &Mapping,
        is_part: impl Fn(&str) -> bool,
        notes: &mut Vec<String>,
    ) -> BTreeSet<String> {
        let is_over = |allergy: &Resource| {
            allergy.clinical_status.says(&["inactive", "resolved"])
                || allergy.verification_status.says(&["refuted", "entered-in-error"])
        };
        let (mut all, mut unmatched) = (BTreeSet::new(), Vec::new());
        for allergy in self.allergies.iter().filter(|allergy| !is_over(allergy)) {
            let substances: Vec<&Concept> = [&allergy.code]
                .into_iter()
                .chain(allergy.reaction.iter().map(|reaction| &reaction.substance))
                .collect();
            let has_code = |codes: &[_]| substances.iter().any(|substance| substance.is_among(codes));
            let products: Vec<&str> = mapping
                .medications
                .iter()
                .filter(|(_, codes)| has_code(codes))
                .map(|(name, _)| name.as_str())
                .collect();
            let texts = || substances.iter().flat_map(|substance| substance.names()).chain(products.iter().copied());
            let is_named = |name: &String| texts().any(|text| holds(text, name));
            let allergens = mapping.allergies.iter().filter(|(name, allergen)| {
                has_code(&allergen.codes) || is_named(name) || allergen.names.iter().any(is_named)
            });
            let found: Vec<&str> = allergens
                .map(|(name, _)| name.as_str())
                .chain(products.iter().copied())
                .filter(|name| is_part(name))
                .collect();
            unmatched.extend(found.is_empty().then(|| texts().next().unwrap_or("unnamed")));
            all.extend(found.into_iter().map(str::to_owned));
        }
        if !unmatched.is_empty() {
            notes.push(format!(
                "Check by hand these allergies, which the mapping does not know: {}.",
                listed(unmatched)
            ));
        }
        all
    }

    /// The treatment whose medications are exactly those on order.
    pub fn ordered<'s>(&self, mapping: &Mapping, schema: &'s Schema, since: Timestamp) -> Option<Ordered<'s>> {
        let (mut medications, mut latest) = (BTreeSet::new(), Timestamp::MIN);
        for order in self
            .orders
            .iter()
            .filter(|order| !order.do_not_perform && ORDERS.contains(&order.intent.as_deref().unwrap_or_default()))
        {
            let at = order.authored_on.as_deref().and_then(moment);
            let counts = order.has_status(&["active"]) || (order.has_status(&["completed"]) && at >= Some(since));
            for (name, _) in mapping
                .medications
                .iter()
                .filter(|(_, codes)| counts && order.medication_codeable_concept.is_among(codes))
            {
                // Without its time, nothing tells whether a result came before the order or after it.
                latest = latest.max(at?);
                medications.insert(name.as_str());
            }
        }
        let is_ordered = |treatment: &&String| BTreeSet::from_iter(mapping.medications_in(treatment)) == medications;
        // A record without orders is no proof that nothing was given.
        let treatment = schema.treatments.iter().find(is_ordered).filter(|_| !medications.is_empty())?;
        Some(Ordered { treatment, at: latest })
    }

    /// The first usable outcome that came long enough after `since`.
    pub fn outcome(&self, mapping: &Mapping, schema: &Schema, since: Timestamp, now: Timestamp) -> Option<Value> {
        let source = mapping.outcome.as_ref()?;
        let earliest = since.checked_add(SignedDuration::from_secs_f64(86_400.0 * source.after_days)).ok()?;
        let in_time =
            self.results(&source.measure).into_iter().filter(|&(at, _)| Some(earliest) < at && at <= Some(now));
        in_time.filter_map(|(_, result)| result.ok()).find(|value| schema.read_outcome(value, &[]).is_ok())
    }
}

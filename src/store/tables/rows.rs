//! The rows that several tables' statements share.

use std::sync::Arc;

use sqlx::FromRow;
use unicode_normalization::UnicodeNormalization;

use crate::domain::{check_name, fold_id};
use crate::error::{Result, require};

/// Who is acting: the name of a token, and the request.
#[derive(Debug, Clone)]
pub struct Actor {
    pub name: Arc<str>,
    pub request: Option<Arc<str>>,
}

impl Actor {
    /// No token can have this name, since names end at a colon.
    pub const STARTUP: &str = "regimen:startup";

    pub fn startup() -> Self {
        Self { name: Self::STARTUP.into(), request: None }
    }

    pub fn command_line() -> Self {
        Self { name: "regimen:command-line".into(), request: None }
    }

    pub fn did(&self, action: &'static str) -> AuditEntry {
        AuditEntry { actor: self.clone(), action, program: None, patient: None, visit: None, detail: None }
    }
}

#[derive(Debug, Clone)]
pub struct AuditEntry {
    pub actor: Actor,
    pub action: &'static str,
    pub program: Option<String>,
    /// The pseudonym.
    pub patient: Option<String>,
    pub visit: Option<i64>,
    /// JSON. Where there is a patient, erasure clears it.
    pub detail: Option<String>,
}

impl AuditEntry {
    pub fn in_program(self, program: &str) -> Self {
        Self { program: Some(program.to_owned()), ..self }
    }

    pub fn with(self, detail: serde_json::Value) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }
}

#[derive(Debug, Clone, PartialEq, FromRow)]
pub struct ProgramRow {
    pub name: String,
    pub model: String,
    /// JSON: how the model is served.
    pub serving: String,
    /// JSON: excluded treatments that earlier models had, and that a later one may bring back under another name.
    pub dropped: String,
    /// Random, and new at each change.
    pub revision: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PatientKey {
    pub program: String,
    pub name: String,
    /// The same for names that a person would take for one.
    pub folded: String,
}

impl PatientKey {
    pub fn new(program: &str, name: &str) -> Result<Self> {
        check_name("patient", name)?;
        require!(name.trim() == name, "invalid_name", "patient begins or ends with a space");
        // An accented letter has two spellings in Unicode.
        Ok(Self { program: program.to_owned(), name: name.nfc().collect(), folded: fold_id(name) })
    }
}

#[derive(Debug, Clone, Default, FromRow)]
pub struct PatientRow {
    pub pseudonym: String,
    /// 0 for a patient who is not stored yet.
    pub version: i64,
    /// JSON: the standing ones.
    pub exclusions: String,
    /// JSON: the `exclude` that was last sent. It holds for an open visit whose number is at most `exclude_through`.
    pub exclude: String,
    pub exclude_through: i64,
    /// JSON: the patient's own weights for secondary outcomes.
    pub weights: Option<String>,
    /// The highest number ever given to a visit.
    pub last_visit: i64,
    pub belief_model: Option<String>,
    pub belief_through: i64,
    pub belief: Option<Vec<u8>>,
}

impl PatientRow {
    pub fn forget_belief(&mut self) {
        (self.belief, self.belief_model, self.belief_through) = (None, None, 0);
    }
}

#[derive(Debug, Clone, Default, FromRow)]
pub struct VisitRow {
    pub visit: i64,
    /// The patient's version that wrote this row.
    pub written_in: i64,
    #[sqlx(skip)]
    pub voided: bool,
    pub at: String,
    /// Whether `at` is only when the visit was entered.
    pub undated: bool,
    pub context: String,
    pub treatment: Option<String>,
    pub outcome: Option<f64>,
    /// Whether the time in `outcome` ended in the event.
    pub event: Option<bool>,
    /// JSON: the secondary outcomes by name, as callers read them.
    pub outcomes: Option<String>,
    /// The version whose row holds the recommendation. `None` for a visit as it was entered, and 0 once that has changed.
    pub asked_in: Option<i64>,
    pub question: Option<String>,
    pub answer: Option<String>,
}

/// The columns of a [`VisitRow`] from `visits v`, but for its question and answer.
pub(super) const VISIT_FACTS: &str =
    "v.visit, v.version AS written_in, v.at, v.undated = 1 AS undated, v.context, v.treatment, v.outcome,
    v.event = 1 AS event, v.outcomes, v.asked_in";
/// Holds for the row of `visits v` that says how a visit stands now, unless it was voided.
pub(super) const IS_CURRENT: &str = "v.voided = 0 AND v.version = (SELECT max(version) FROM visits w WHERE w.patient = v.patient AND w.visit = v.visit)";

#[derive(Debug, Clone)]
pub struct Chart {
    pub program: ProgramRow,
    pub patient: PatientRow,
    /// The visits that the stored belief does not cover, in order.
    pub recent: Vec<VisitRow>,
    /// For a patient who is not stored, one who is and whose name looks the same.
    pub twin: Option<String>,
}

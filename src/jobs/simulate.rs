//! The simulate job.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::protocol_options::ProtocolOptions;
use crate::error::{Result, require};
use crate::evaluation::{Baseline, Candidate, PolicyResult, Simulation, report};
use crate::limits;
use crate::models::Model;
use crate::progress::Progress;
use crate::simulators::{self, NoiseSettings, Simulator};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct SimulateRequest {
    /// A model's id; on the command line, its checkpoint file. Absent: only the baselines run.
    #[arg(long)]
    pub model: Option<String>,
    /// The name of a simulator, such as `alzheimer`.
    #[arg(long)]
    pub simulator: String,
    /// Default: the simulator's own, 1,000 for most.
    #[arg(long)]
    pub patients: Option<usize>,
    /// Default: the simulator's own, 100 for most.
    #[arg(long)]
    pub rounds: Option<usize>,
    /// Default: all that the simulator and the model allow.
    #[arg(long, value_delimiter = ',', num_args = 0..)]
    pub baselines: Option<Vec<Baseline>>,
    #[arg(long, default_value_t)]
    #[serde(default)]
    pub seed: u64,
    #[command(flatten)]
    #[serde(flatten)]
    pub serving: ProtocolOptions,
    #[command(flatten)]
    #[serde(default)]
    pub flaws: NoiseSettings,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SimulateResult {
    pub simulator: String,
    pub model: Option<String>,
    pub patients: usize,
    pub rounds: usize,
    pub seed: u64,
    /// The model, named `model`, and then the baselines. Intervals are 95%.
    pub policies: Vec<PolicyResult>,
    /// Where the report page and its table are.
    pub report: String,
    pub csv: String,
}

pub const REPORT_FILE: &str = "report.html";
pub const CSV_FILE: &str = "rounds.csv";

impl SimulateRequest {
    fn simulator(&self, model: Option<&Model>) -> Result<Box<dyn Simulator>> {
        let mut simulator = simulators::by_name(&self.simulator)?;
        let weights = self.serving.weights(&Default::default(), model, &simulator.schema())?.over(&simulator.weights());
        simulator.set_weights(weights);
        Ok(simulator)
    }

    fn plan<'a>(
        &self,
        simulator: &'a dyn Simulator,
        model: Option<&Model>,
    ) -> Result<(Simulation<'a>, Option<Candidate>, Vec<Baseline>)> {
        let (patients, rounds) = (
            self.patients.unwrap_or(simulator.usual_size().patients),
            self.rounds.unwrap_or(simulator.usual_size().rounds),
        );
        let (most_rounds, most_visits) = (limits::SIMULATED_ROUNDS, limits::SIMULATED_VISITS);
        require!((1..=most_rounds).contains(&rounds), "invalid_setting", "`rounds` must be from 1 to {most_rounds}");
        require!(
            (2..=most_visits / rounds).contains(&patients),
            "invalid_setting",
            "`patients` must be at least 2, and times `rounds` at most {most_visits}"
        );
        self.flaws.check(simulator)?;
        let simulation = Simulation { simulator, flaws: self.flaws, patients, rounds, seed: self.seed };

        let has_kernel = model.is_some_and(|model| model.description.training.abilities().keeps_records);
        let offered = |baseline: &Baseline| {
            if has_kernel && baseline.rule().is_some() {
                Ok(())
            } else {
                Candidate::baseline(*baseline, &simulation).map(drop)
            }
        };
        let all = <Baseline as clap::ValueEnum>::value_variants().iter().copied();
        let baselines: Vec<Baseline> = match &self.baselines {
            Some(named) => all.filter(|baseline| named.contains(baseline)).collect(),
            None => all.filter(|baseline| offered(baseline).is_ok()).collect(),
        };
        baselines.iter().try_for_each(offered)?;
        require!(model.is_some() || !baselines.is_empty(), "invalid_setting", "name a `model` or some `baselines`");
        Ok((simulation, model.map(|model| self.candidate("model", model, simulator)).transpose()?, baselines))
    }

    fn candidate(&self, name: &str, model: &Model, simulator: &dyn Simulator) -> Result<Candidate> {
        Candidate::model(name, model, self.serving.checked(model, simulator.weights())?, &simulator.schema())
    }

    /// Refuses at once what would only fail later.
    pub(super) fn check(&self, model: Option<&Model>) -> Result<()> {
        self.plan(&*self.simulator(model)?, model).map(drop)
    }

    /// Returns the result and its files, which will be found under `folder`.
    pub fn run(
        &self,
        checkpoint: Option<&[u8]>,
        folder: &str,
        progress: &Progress,
    ) -> Result<(SimulateResult, Vec<(String, String)>)> {
        let model = checkpoint.map(Model::load).transpose()?;
        let simulator = self.simulator(model.as_ref())?;
        let (simulation, candidate, baselines) = self.plan(&*simulator, model.as_ref())?;
        let steps = baselines.len() + candidate.iter().len();
        let mut policies = Vec::from_iter(
            candidate.map(|candidate| simulation.run(&candidate, &progress.step(0, steps))).transpose()?,
        );
        for baseline in baselines {
            let progress = &progress.step(policies.len(), steps);
            policies.push(match checkpoint.zip(baseline.rule()) {
                Some((checkpoint, rule)) => simulation.run(
                    &self.candidate(&baseline.name(), &Model::with_rule(checkpoint, rule)?, &*simulator)?,
                    progress,
                )?,
                None => simulation.run_baseline(baseline, progress)?,
            });
        }
        let files = vec![
            (REPORT_FILE.to_owned(), report::simulation(&self.simulator, &simulation, &policies)?),
            (CSV_FILE.to_owned(), report::rounds_csv(&policies)),
        ];
        let Simulation { patients, rounds, seed, .. } = simulation;
        let (simulator, model) = (self.simulator.clone(), model.map(|model| model.id.clone()));
        let (report, csv) = (format!("{folder}/{REPORT_FILE}"), format!("{folder}/{CSV_FILE}"));
        Ok((SimulateResult { simulator, model, patients, rounds, seed, policies, report, csv }, files))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn baselines(request: serde_json::Value) -> Result<Vec<Baseline>> {
        let request: SimulateRequest = serde_json::from_value(request).unwrap();
        Ok(request.plan(&*simulators::by_name(&request.simulator)?, None)?.2)
    }

    #[test]
    fn a_baseline_that_cannot_run_is_left_out_by_default_and_refused_by_name() {
        let has_perfect_model = |request| baselines(request).unwrap().contains(&Baseline::PerfectModel);
        assert!(has_perfect_model(serde_json::json!({"simulator": "alzheimer"})));
        assert!(!has_perfect_model(serde_json::json!({"simulator": "alzheimer", "flaws": {"wild_outcomes": 0.1}})));
        let named = baselines(serde_json::json!({"simulator": "alzheimer", "baselines": ["kernel"]}));
        assert_eq!(named.unwrap_err().code, "invalid_setting");
    }
}

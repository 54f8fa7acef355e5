//! Treating a simulated cohort. Every policy meets the same patients and the same noise.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::contender::Chooser;
use super::tally::Tally;
use super::{Baseline, Contender, PolicyResult};
use crate::error::Result;
use crate::maths::pick;
use crate::policies::Question;
use crate::progress::Progress;
use crate::records::Visit;
use crate::simulators::{Case, Flaws, Simulator};

/// Patients are tallied in this many parts on any number of cores, so that sums come out the same.
const LANES: usize = 32;
/// A whole answer costs as much as fifty choices, and this many give each share to within a hundredth.
const EXAMINED_PATIENTS: u64 = 2_000;

#[derive(Clone, Copy)]
pub struct Simulation<'a> {
    pub simulator: &'a dyn Simulator,
    pub flaws: Flaws,
    pub patients: usize,
    pub rounds: usize,
    pub seed: u64,
}

impl Simulation<'_> {
    pub fn run(&self, contender: &Contender, progress: &Progress) -> Result<PolicyResult> {
        let (sign, done) = (self.simulator.schema().outcome.goal.sign(), AtomicUsize::new(0));
        let lanes = (0..LANES).into_par_iter().map(|lane| {
            let mut tally = Tally::new(self.rounds, sign);
            for number in (lane..self.patients).step_by(LANES) {
                progress.reach(done.fetch_add(1, Relaxed) as f64 / self.patients as f64)?;
                self.treat(contender, number as u64, &mut tally)?;
            }
            Ok(tally)
        });
        let tally = lanes.collect::<Result<Vec<_>>>()?.into_iter().reduce(Tally::merged).expect("there are lanes");
        Ok(tally.into_result(&contender.name))
    }

    pub fn run_baseline(&self, baseline: Baseline, progress: &Progress) -> Result<PolicyResult> {
        let (contenders, sign) = (Contender::baseline(baseline, self)?, self.simulator.schema().outcome.goal.sign());
        let run = |(index, contender)| self.run(contender, &progress.step(index, contenders.len()));
        let results = contenders.iter().enumerate().map(run).collect::<Result<Vec<_>>>()?;
        let merit = |result: &PolicyResult| sign * result.total_return().value;
        Ok(results.into_iter().max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("a baseline has a contender"))
    }

    fn treat(&self, contender: &Contender, number: u64, tally: &mut Tally) -> Result<()> {
        let mut case = Case::new(self.simulator, self.flaws, self.seed, number);
        let policy = if let Chooser::Policy(policy) = &contender.chooser { Some(policy) } else { None };
        let (mut belief, translation) = (policy.map(|policy| policy.new_belief()), &contender.translation);
        let to_policy = |treatment: usize| {
            translation.as_ref().map_or(Some(treatment), |translation| translation.treatments[treatment])
        };
        tally.admit();
        for round in 0..self.rounds {
            let translated = translation
                .as_ref()
                .filter(|translation| !translation.keeps_contexts)
                .map(|translation| translation.context(&case.context));
            let treatment = match &belief {
                None if matches!(contender.chooser, Chooser::Foresight) => case.patient.foresight().unwrap_or_default(),
                None => pick(&case.patient.usual_care(), case.uniform),
                Some(belief) => {
                    let Contender { allowed, selection, draws, .. } = contender;
                    let context = translated.as_ref().unwrap_or(&case.context);
                    let question = Question { context, day: None, allowed, selection: *selection, draws: *draws };
                    if number < EXAMINED_PATIENTS && tally.examines(round) && case.patient.expected_outcomes().is_some()
                    {
                        tally.examine(round, &belief.decide(&question)?, &*case.patient, &to_policy);
                    }
                    let choice = belief.choose(&question, case.uniform)?;
                    (0..)
                        .find(|&treatment| to_policy(treatment) == Some(choice))
                        .expect("only shared treatments are allowed")
                }
            };
            tally.add_choice(round, treatment, &*case.patient);
            let outcome = case.treat(treatment, |visit| {
                let context = translated.map_or(Cow::Borrowed(visit.context), Cow::Owned);
                let visit = Visit { context: &context, treatment: to_policy(treatment), ..visit };
                belief.as_mut().map_or(Ok(()), |belief| belief.observe(visit))
            })?;
            tally.add_outcome(round, outcome);
        }
        Ok(())
    }
}

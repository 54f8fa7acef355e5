//! The KDS paper's experiments, with simulators in place of EuResist.

use maud::{Markup, html};

use super::{Shelf, kept};
use crate::decision::Protocol;
use crate::domain::{Cohort, OutcomeWeights};
use crate::error::Result;
use crate::evaluation::off_policy::{Evaluation, Records, Settings, Target, evaluate};
use crate::evaluation::report::page::{self, estimate, made_up_notice, number, or_dash, table};
use crate::evaluation::report::plot::{Plot, Series};
use crate::evaluation::{Baseline, Candidate, Simulation};
use crate::models::kds::Rule;
use crate::models::{DEFAULT_MIN_SUPPORT, Estimate, Method, Model, Plan, Training};
use crate::numerics::Moments;
use crate::simulators::{self, NoiseSettings, Simulator, Toy, logged_cohort};

const TRAINING_SEED: u64 = 1;
const HELD_OUT_SEED: u64 = 2;
const REPORTING_SEED: u64 = 3;

struct Experiments<'a> {
    shelf: &'a dyn Shelf,
    /// Every number of patients is divided by this.
    thinning: usize,
}

/// Runs whatever is not on the shelf, and returns the page.
pub fn page(quick: bool, shelf: &dyn Shelf) -> Result<String> {
    let experiments = Experiments { shelf, thinning: if quick { 100 } else { 1 } };
    let body = html! {
        p { "A return is the undiscounted sum of a patient's rewards. Intervals are 95%. A dash stands where the held-out records allow no estimate." }
        (made_up_notice())
        h2 { "Table 1: the toy problem" } (experiments.toy()?)
        h2 { "Table 2: drug resistance" } (experiments.resistance()?)
        h2 { "The Adams model" } (experiments.adams()?)
    };
    Ok(page::page("The KDS paper, rerun", body))
}

impl Experiments<'_> {
    fn logs(&self, simulator: &dyn Simulator, patients: usize, seed: u64) -> Result<Cohort> {
        logged_cohort(
            simulator,
            NoiseSettings::default(),
            (patients / self.thinning).max(10),
            simulator.usual_size().visits,
            seed,
        )
    }

    fn train(&self, name: &str, simulator: &dyn Simulator, training: Training) -> Result<Vec<u8>> {
        self.shelf.get_or_make(&format!("{name}.safetensors"), &|progress| {
            let logs = self.logs(simulator, simulator.usual_size().logged_patients, TRAINING_SEED)?;
            Model::train(&logs, &Training { seed: TRAINING_SEED, ..training.clone() }, None, progress)
        })
    }

    fn simulation<'a>(&self, simulator: &'a dyn Simulator, patients: usize) -> Simulation<'a> {
        let (patients, rounds) = ((patients / self.thinning).max(2), simulator.usual_size().rounds);
        Simulation { simulator, flaws: NoiseSettings::default(), patients, rounds, seed: REPORTING_SEED }
    }

    fn protocol(&self) -> Protocol {
        Protocol { min_support: DEFAULT_MIN_SUPPORT / self.thinning, ..Protocol::default() }
    }

    fn true_return(&self, name: &str, simulation: &Simulation, model: &Model) -> Result<Estimate> {
        kept(self.shelf, &format!("{name}-return"), &|progress| {
            let candidate = Candidate::model(name, model, self.protocol(), &simulation.simulator.schema())?;
            Ok(simulation.run(&candidate, progress)?.total_return())
        })
    }

    fn baseline_row(&self, world: &str, simulation: &Simulation, baseline: Baseline) -> Result<Vec<String>> {
        let run = |progress: &_| Ok(simulation.run_baseline(baseline, progress)?.total_return());
        Ok(vec![baseline.name(), estimate(kept(self.shelf, &format!("{world}-{}-return", baseline.name()), &run)?)])
    }

    /// The true return, and DR, WIS and the effective sample size on held-out records.
    fn row(
        &self,
        world: &str,
        name: &str,
        simulation: &Simulation,
        held_out: &Cohort,
        model: &Model,
    ) -> Result<Vec<String>> {
        let evaluation: Evaluation = kept(self.shelf, &format!("{world}-{name}-evaluation"), &|progress| {
            evaluate(
                &Records::new(held_out, &OutcomeWeights::default(), progress)?,
                &Target::model(model, self.protocol(), &held_out.schema)?,
                None,
                Settings::default(),
                progress,
            )
        })?;
        let [dr, wis] =
            ["dr", "wis"].map(|name| or_dash(evaluation.estimates.as_ref(), |estimates| estimate(estimates[name])));
        let truth = self.true_return(&format!("{world}-{name}"), simulation, model)?;
        Ok(vec![name.to_owned(), estimate(truth), dr, wis, number(evaluation.effective_sample_size)])
    }

    /// As in the paper, the POMDP cannot see the variant and the kernel copies one neighbour.
    fn toy(&self) -> Result<Markup> {
        let training = Training {
            method: Method::Kds,
            states: Some(4),
            depth: Some(4),
            hidden_from_pomdp: vec!["variant".into()],
            ..Training::default()
        };
        let checkpoint = self.train("toy", &Toy { new_variants: 0.0 }, training)?;
        let rules = [
            ("random_switching", Rule::RandomSwitch { best_neighbour: true }, Some((7.5, 3.75))),
            ("kernel", Rule::BestNeighbour, Some((10.0, 7.5))),
            ("pomdp", Rule::Pomdp, Some((5.0, 0.0))),
            ("mixture_of_experts", Rule::MixtureOfExperts, None),
            ("kds", Rule::Kds, Some((10.0, 5.0))),
        ];
        let mut rows = Vec::new();
        for share in [0.0, 0.3, 0.6] {
            let (toy, world) = (Toy { new_variants: share }, format!("toy-{share}"));
            let (simulation, held_out) = (self.simulation(&toy, 1_000), self.logs(&toy, 8_000, HELD_OUT_SEED)?);
            for (name, rule, exact) in rules {
                let mut row = self.row(&world, name, &simulation, &held_out, &Model::with_rule(&checkpoint, rule)?)?;
                row.splice(1..1, [share.to_string(), or_dash(exact, |(most, slope)| number(most - slope * share))]);
                rows.push(row);
            }
        }
        Ok(table(&["Policy", "New variants", "Exact", "Simulated", "DR", "WIS", "Effective sample"], rows))
    }

    fn resistance(&self) -> Result<Markup> {
        let simulator = &*simulators::by_name("hiv")?;
        let checkpoint = self.train("hiv", simulator, Training { method: Method::Kds, ..Training::default() })?;
        let (simulation, held_out) = (self.simulation(simulator, 1_000), self.logs(simulator, 3_000, HELD_OUT_SEED)?);
        let kds = Model::load(&checkpoint)?;
        let mut rows = vec![
            self.baseline_row("hiv", &simulation, Baseline::Oracle)?,
            self.row("hiv", "kds", &simulation, &held_out, &kds)?,
        ];
        for baseline in <Baseline as clap::ValueEnum>::value_variants() {
            if let Some(rule) = baseline.rule() {
                rows.push(self.row(
                    "hiv",
                    &baseline.name(),
                    &simulation,
                    &held_out,
                    &Model::with_rule(&checkpoint, rule)?,
                )?);
            }
        }
        rows.push(self.row(
            "hiv",
            "seq_gsm",
            &simulation,
            &held_out,
            &Model::load(&self.train("hiv-seq-gsm", simulator, Training::default())?)?,
        )?);
        for baseline in [Baseline::BestSingle, Baseline::LoggedCare, Baseline::Uniform] {
            rows.push(self.baseline_row("hiv", &simulation, baseline)?);
        }
        let next = kds.description.card.findings.next_visit.expect("KDS reports on its models");
        let likelihoods = [("pomdp", next.pomdp), ("kernel", next.kernel), ("kds", next.kds)]
            .map(|(name, mean)| vec![name.to_owned(), number(mean)]);
        let phi =
            Series::counted("φ, the weight on the POMDP", next.phi_by_visit.iter().map(|&phi| Estimate::new(phi, 0.0)));
        Ok(html! {
            (table(&["Policy", "True return", "DR", "WIS", "Effective sample"], rows))
            .figures {
                @for figure in forward_simulations(&checkpoint, &held_out)? { (figure) }
                figure {
                    figcaption { "Figure 1c: the log-likelihood of a held-out patient's next visit" }
                    (table(&["Model", "Mean"], likelihoods))
                }
                (Plot { caption: "φ against the length of the history", x: "visit", y: "mean φ" }.lines(&[phi])?)
            }
        })
    }

    fn adams(&self) -> Result<Markup> {
        let simulator = &*simulators::by_name("adams")?;
        let checkpoint = self.train("adams", simulator, Training { method: Method::Kds, ..Training::default() })?;
        let (simulation, mut rows) = (self.simulation(simulator, 2), Vec::new());
        for (name, rule) in
            [("kds", Rule::Kds), ("value_alone", Rule::ValueAlone), ("kernel", Rule::Kernel), ("pomdp", Rule::Pomdp)]
        {
            let earned =
                self.true_return(&format!("adams-{name}"), &simulation, &Model::with_rule(&checkpoint, rule)?)?;
            rows.push(vec![name.to_owned(), estimate(earned)]);
        }
        rows.push(self.baseline_row("adams", &simulation, Baseline::BestSingle)?);
        Ok(table(&["Policy", "Return over 1,000 days"], rows))
    }
}

/// The viral load of the first two held-out patients, foretold from their second visit under the treatments they got.
fn forward_simulations(checkpoint: &[u8], held_out: &Cohort) -> Result<Vec<Markup>> {
    const SEEN: usize = 1;
    let rules = [("kds", Rule::Kds), ("kernel", Rule::Kernel), ("pomdp", Rule::Pomdp)];
    let models = rules
        .iter()
        .map(|&(name, rule)| Ok((name, Model::with_rule(checkpoint, rule)?)))
        .collect::<Result<Vec<_>>>()?;
    let figure = |patient: usize| {
        let visits: Vec<_> = held_out.history(patient).collect();
        let treatments: Vec<usize> =
            visits[SEEN..visits.len() - 1].iter().filter_map(|visit| visit.treatment).collect();
        let mut series = vec![Series::counted(
            "what happened",
            visits[SEEN + 1..].iter().map(|visit| Estimate::new(visit.context[0], 0.0)),
        )];
        for (name, model) in &models {
            let mut belief = model.predictor.new_belief();
            visits[..SEEN].iter().try_for_each(|&visit| belief.observe(visit))?;
            let futures = belief.forecast(
                visits[SEEN].context,
                None,
                &Plan { treatments: &treatments, schema: model.schema() },
            )?;
            let mean = |step: usize| {
                Estimate::from(&futures.iter().map(|future| future.contexts[step][0]).collect::<Moments>())
            };
            series.push(Series::counted(name, (0..treatments.len()).map(mean)));
        }
        let caption = format!("Figures 1{0} and 2{0}: forward simulation of one patient", ["a", "b"][patient]);
        Plot { caption: &caption, x: "half-years ahead", y: "log10 viral load" }.lines(&series)
    };
    (0..2).map(figure).collect()
}

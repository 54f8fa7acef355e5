//! The thesis's experiments: figures 4.1 to 4.8, and the future work of its section 5.4.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::{Shelf, kept};
use crate::decision::Protocol;
use crate::error::Result;
use crate::evaluation::report::page::{estimate, made_up_notice, number, page, table};
use crate::evaluation::report::plot::{Plot, Series};
use crate::evaluation::{Baseline, Candidate, PolicyResult, Simulation};
use crate::models::{Decoding, Estimate, Latent, Model, Training};
use crate::numerics::{normal, random};
use crate::progress::Progress;
use crate::simulators::{self, NoiseSettings, logged_cohort};

const TRAINING_SEED: u64 = 1;
/// Models are chosen on one cohort and reported on another.
const CHOOSING_SEED: u64 = 2;
const REPORTING_SEED: u64 = 3;

pub struct Scale {
    pub latent_sizes: &'static [usize],
    pub width: usize,
    pub max_epochs: usize,
    pub logged_patients: usize,
    pub runs: usize,
    pub rounds: usize,
    pub missing_shares: &'static [f64],
}

impl Scale {
    pub const FULL: Self = Self {
        latent_sizes: &[2, 10, 100, 200, 500, 1000],
        width: 300,
        max_epochs: 40,
        logged_patients: 10_000,
        runs: 500,
        rounds: 100,
        missing_shares: &[0.0, 0.1, 0.2, 0.3, 0.4, 0.5],
    };

    pub const QUICK: Self = Self {
        latent_sizes: &[2, 10],
        width: 16,
        max_epochs: 3,
        logged_patients: 200,
        runs: 100,
        rounds: 8,
        missing_shares: &[0.0, 0.5],
    };
}

/// A simulator, and the share of its features that go missing in training and in use.
#[derive(Clone, Copy)]
struct World(&'static str, f64);

const PLAIN: World = World("alzheimer", 0.0);

#[derive(Clone)]
struct Entrant {
    name: String,
    world: World,
    training: Training,
    checkpoint: Vec<u8>,
}

/// The true subtype of some patients, and the place of their posterior in two dimensions.
type Map = Vec<(usize, [f64; 2])>;

#[derive(Serialize, Deserialize)]
struct Run {
    result: PolicyResult,
    /// For each examined round.
    maps: Vec<(usize, Map)>,
}

pub struct Experiments<'a> {
    pub scale: &'a Scale,
    pub shelf: &'a dyn Shelf,
}

impl World {
    fn flaws(self) -> NoiseSettings {
        NoiseSettings { missing_features: self.1, ..NoiseSettings::default() }
    }
}

impl Experiments<'_> {
    fn train(&self, name: &str, world: World, training: Training, teacher: Option<&Entrant>) -> Result<Entrant> {
        let checkpoint =
            self.shelf.get_or_make(&format!("{}-{}-{name}.safetensors", world.0, world.1), &|progress| {
                let mut cohort = logged_cohort(
                    &*simulators::by_name(world.0)?,
                    world.flaws(),
                    self.scale.logged_patients,
                    6,
                    TRAINING_SEED,
                )?;
                cohort.simulator = Some(world.0.to_owned());
                let teacher = teacher.map(|teacher| Model::load(&teacher.checkpoint)).transpose()?;
                Model::train(&cohort, &training, teacher.as_ref(), progress)
            })?;
        Ok(Entrant { name: name.to_owned(), world, training, checkpoint })
    }

    fn mixture(&self, world: World) -> Result<Entrant> {
        self.train("mixture", world, Training { seed: TRAINING_SEED, ..Training::default() }, None)
    }

    fn thesis_training(&self, latent: Latent, size: usize) -> Training {
        let (width, max_epochs) = (Some(self.scale.width), Some(self.scale.max_epochs));
        Training { latent, latent_size: Some(size), width, max_epochs, seed: TRAINING_SEED, ..Training::default() }
    }

    fn simulate(
        &self,
        name: &str,
        world: World,
        seed: u64,
        run: &dyn Fn(&Simulation, &Progress) -> Result<Run>,
    ) -> Result<Run> {
        kept(self.shelf, &format!("{}-{}-{name}-cohort{seed}", world.0, world.1), &|progress| {
            let (simulator, Scale { runs, rounds, .. }) = (simulators::by_name(world.0)?, self.scale);
            let simulation =
                Simulation { simulator: &*simulator, flaws: world.flaws(), patients: *runs, rounds: *rounds, seed };
            run(&simulation, progress)
        })
    }

    fn run(&self, entrant: &Entrant, seed: u64, with_maps: bool) -> Result<Run> {
        let name = format!("{}{}", entrant.name, if with_maps { "-mapped" } else { "" });
        self.simulate(&name, entrant.world, seed, &|simulation, progress| {
            let (model, schema) = (Model::load(&entrant.checkpoint)?, simulation.simulator.schema());
            let result =
                simulation.run(&Candidate::model(&entrant.name, &model, Protocol::default(), &schema)?, progress)?;
            let maps = result
                .checkups
                .iter()
                .filter(|_| with_maps)
                .map(|checkup| (checkup.round, map(&checkup.latents)))
                .collect();
            Ok(Run { result, maps })
        })
    }

    fn report(&self, entrant: &Entrant) -> Result<PolicyResult> {
        Ok(self.run(entrant, REPORTING_SEED, false)?.result)
    }

    fn baseline(&self, baseline: Baseline, world: World) -> Result<PolicyResult> {
        let run = |simulation: &Simulation, progress: &Progress| {
            Ok(Run { result: simulation.run_baseline(baseline, progress)?, maps: Vec::new() })
        };
        Ok(self.simulate(&format!("{baseline:?}"), world, REPORTING_SEED, &run)?.result)
    }

    /// Runs whatever is not on the shelf. Returns the page, and the checkpoint of the thesis model that was chosen.
    pub fn page(&self) -> Result<(String, Vec<u8>)> {
        let (discrete, continuous) =
            (self.sweep(Latent::Discrete, ["4.1", "4.3"])?, self.sweep(Latent::Continuous, ["4.2", "4.4"])?);
        let best = if continuous.regret <= discrete.regret { &continuous.best } else { &discrete.best };
        let body = html! {
            p {
                "Each model learned from " (self.scale.logged_patients) " patients with 6 visits, and then treated "
                (self.scale.runs) " new patients for " (self.scale.rounds) " rounds. Intervals are 95%."
            }
            (made_up_notice())
            h2 { "Loss and regret by latent" }
            p { "This cohort chooses the models. All later sections report on another. The model chosen is " (best.name) "." }
            (discrete.section) (continuous.section)
            h2 { "Policies" } (self.policies(best, &continuous.best)?)
            h2 { "What the posterior holds" } (self.maps(&continuous.best)?)
            h2 { "The simple decoder, and distillation" } (self.variants(best, &continuous.best)?)
            h2 { "Missing features" } (self.missing_features(best)?)
            h2 { "Other diseases" } (self.other_diseases(&discrete.best, &continuous.best)?)
        };
        Ok((page("The SEQ-GSM thesis, rerun", body), best.checkpoint.clone()))
    }

    fn sweep(&self, latent: Latent, [loss_figure, regret_figure]: [&str; 2]) -> Result<Sweep> {
        let kind = format!("{latent:?}").to_lowercase();
        let (mut entrants, mut results, mut curves, mut rows) =
            (Vec::new(), Vec::new(), [Vec::new(), Vec::new()], Vec::new());
        for &size in self.scale.latent_sizes {
            let entrant = self.train(&format!("{kind}-{size}"), PLAIN, self.thesis_training(latent, size), None)?;
            let (findings, result) = (
                Model::load(&entrant.checkpoint)?.description.card.findings,
                self.run(&entrant, CHOOSING_SEED, false)?.result,
            );
            curves[0].push(Series::counted(
                &entrant.name,
                findings.losses.iter().map(|losses| Estimate::new(losses.training, 0.0)),
            ));
            curves[1].push(Series::counted(
                &entrant.name,
                findings.losses.iter().filter_map(|losses| Some(Estimate::new(losses.validation?, 0.0))),
            ));
            rows.push(
                [regret_row(&result), vec![number(findings.held_out.reconstruction_loss.unwrap_or_default())]].concat(),
            );
            entrants.push(entrant);
            results.push(result);
        }
        let best = crate::numerics::argmax(results.iter().map(|result| -total_regret(result).value));
        let section = html! {
            .figures {
                @for (part, curves) in ["training", "validation"].iter().zip(&curves) {
                    (Plot { caption: &format!("Figure {loss_figure}: {part} loss, {kind}"), x: "epoch", y: "squared error a visit" }.lines(curves)?)
                }
                (regret_plot(&format!("Figure {regret_figure}: regret, {kind}"), &results)?)
                (table(&["Model", "Regret by round 6", "by the last round", "Test loss"], rows))
            }
        };
        Ok(Sweep { best: entrants.swap_remove(best), regret: total_regret(&results[best]).value, section })
    }

    fn policies(&self, best: &Entrant, continuous: &Entrant) -> Result<Markup> {
        let whole_history = |entrant: &Entrant| -> Result<PolicyResult> {
            let checkpoint = Model::redecoded(&entrant.checkpoint, Decoding::WholeHistory)?;
            self.report(&Entrant { name: format!("{}-whole-history", entrant.name), checkpoint, ..entrant.clone() })
        };
        let mut results = vec![self.report(best)?, whole_history(best)?, self.report(&self.mixture(PLAIN)?)?];
        for baseline in [Baseline::PerfectModel, Baseline::Thompson, Baseline::LinearThompson] {
            results.push(self.baseline(baseline, PLAIN)?);
        }
        let on_each_context = regret_plot("Figure 4.5: with linear Thompson sampling on each context", &results)?;
        let replaced = std::mem::replace(
            results.last_mut().expect("it was just added"),
            self.baseline(Baseline::LinearThompsonFirst, PLAIN)?,
        );
        let on_first_context = regret_plot("Figure 4.6: with linear Thompson sampling on the first context", &results)?;
        results.extend([
            replaced,
            self.baseline(Baseline::LoggedCare, PLAIN)?,
            self.baseline(Baseline::Uniform, PLAIN)?,
        ]);
        results.extend((continuous.name != best.name).then(|| self.report(continuous)).transpose()?);
        Ok(html! { .figures { (on_each_context) (on_first_context) } (regret_table(&results)) })
    }

    fn maps(&self, continuous: &Entrant) -> Result<Markup> {
        let mut figures = Vec::new();
        for (round, places) in self.run(continuous, REPORTING_SEED, true)?.maps.into_iter().rev() {
            let mut by_subtype = BTreeMap::<usize, Vec<_>>::new();
            places
                .into_iter()
                .for_each(|(subtype, [x, y])| by_subtype.entry(subtype).or_default().push((x, Estimate::new(y, 0.0))));
            let series: Vec<_> = by_subtype
                .into_iter()
                .map(|(subtype, points)| Series { name: format!("true subtype {subtype}"), points })
                .collect();
            let caption = format!(
                "Figure {}: t-SNE of {} at round {round}",
                if figures.is_empty() { "4.7" } else { "4.8" },
                continuous.name
            );
            figures.push(Plot { caption: &caption, x: "", y: "" }.dots(&series)?);
        }
        Ok(html! { .figures { @for figure in figures { (figure) } } })
    }

    fn variants(&self, best: &Entrant, continuous: &Entrant) -> Result<Markup> {
        let simple = Training { decoding: Some(Decoding::Simple), ..best.training.clone() };
        let small = Training { width: Some(self.scale.width.min(32)), ..self.thesis_training(Latent::Discrete, 10) };
        let entrants = [
            self.train(&format!("{}-simple-decoder", best.name), PLAIN, simple, None)?,
            continuous.clone(),
            self.train(
                &format!("small-discrete-distilled-from-{}", continuous.name),
                PLAIN,
                small.clone(),
                Some(continuous),
            )?,
            self.train("small-discrete-alone", PLAIN, small, None)?,
        ];
        let row = |entrant: &Entrant| {
            Ok([regret_row(&self.report(entrant)?), vec![(entrant.checkpoint.len() / 1000).to_string()]].concat())
        };
        Ok(table(
            &["Model", "Regret by round 6", "by the last round", "kB"],
            entrants.iter().map(row).collect::<Result<Vec<_>>>()?,
        ))
    }

    fn missing_features(&self, best: &Entrant) -> Result<Markup> {
        let (mut series, mut rows) =
            (["mixture", &best.name].map(|name| Series { name: name.to_owned(), points: Vec::new() }), Vec::new());
        for &share in self.scale.missing_shares {
            let world = World(PLAIN.0, share);
            let entrants = [self.mixture(world)?, self.train(&best.name, world, best.training.clone(), None)?];
            let regrets = [total_regret(&self.report(&entrants[0])?), total_regret(&self.report(&entrants[1])?)];
            series.iter_mut().zip(regrets).for_each(|(series, regret)| series.points.push((100.0 * share, regret)));
            rows.push(vec![format!("{:.0}%", 100.0 * share), estimate(regrets[0]), estimate(regrets[1])]);
        }
        let plot =
            Plot { caption: "Features missing in training and in use", x: "% missing", y: "regret by the last round" };
        Ok(html! { .figures { (plot.lines(&series)?) (table(&["Missing", "mixture", &best.name], rows)) } })
    }

    fn other_diseases(&self, discrete: &Entrant, continuous: &Entrant) -> Result<Markup> {
        let mut sections = Vec::new();
        for world in ["alzheimer_six", "alzheimer_own", "hypertension"].map(|name| World(name, 0.0)) {
            let mut results = vec![self.report(&self.mixture(world)?)?];
            for like in [discrete, continuous] {
                results.push(self.report(&self.train(&like.name, world, like.training.clone(), None)?)?);
            }
            for baseline in [Baseline::PerfectModel, Baseline::Thompson, Baseline::LinearThompson] {
                results.push(self.baseline(baseline, world)?);
            }
            sections.push(html! { (regret_plot(world.0, &results)?) (regret_table(&results)) });
        }
        Ok(html! { .figures { @for section in sections { (section) } } })
    }
}

struct Sweep {
    best: Entrant,
    regret: f64,
    section: Markup,
}

fn total_regret(result: &PolicyResult) -> Estimate {
    result.cumulative_regret.last().copied().unwrap_or_default()
}

fn regret_row(result: &PolicyResult) -> Vec<String> {
    vec![result.name.clone(), estimate(result.cumulative_regret[5]), estimate(total_regret(result))]
}

fn regret_table(results: &[PolicyResult]) -> Markup {
    table(&["Policy", "Regret by round 6", "by the last round"], results.iter().map(regret_row))
}

fn regret_plot(caption: &str, results: &[PolicyResult]) -> Result<Markup> {
    let series: Vec<_> =
        results.iter().map(|result| Series::counted(&result.name, result.regret.iter().copied())).collect();
    Plot { caption, x: "round", y: "regret" }.lines(&series)
}

/// t-SNE (van der Maaten and Hinton, 2008), from a seeded start.
fn map(latents: &[(usize, Vec<f64>)]) -> Map {
    let (points, random): (Vec<&[f64]>, _) =
        (latents.iter().map(|(_, latent)| &latent[..]).collect(), &mut random(0, 0));
    let mut tsne = bhtsne::tSNE::<f64, &[f64], 2>::new(&points);
    tsne.perplexity(30.0)
        .epochs(600)
        .initial_embedding((0..2 * points.len()).map(|_| 1e-4 * normal(random)).collect::<Vec<_>>());
    let places =
        tsne.barnes_hut(0.5, |a, b| a.iter().zip(*b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()).embedding();
    latents.iter().map(|(subtype, _)| *subtype).zip(places.as_chunks().0.iter().copied()).collect()
}

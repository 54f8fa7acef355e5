//! Training KDS's parts in turn: the POMDP, the value, the kernel, the switch, and the trust in the search.

use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::dynamics::{Memory, Node, Tracker, log_mean, neighbours};
use super::history::{FEW_TREATMENTS, Summariser};
use super::kernel::{Case, EMBEDDING, Kernel};
use super::pomdp_fit;
use super::search::{Search, Trust};
use super::structure::{KernelFacts, Rule, Structure};
use super::switch::{self, Switch};
use super::symbols::Alphabet;
use super::training_set::TrainingSet;
use super::value::{self, Appraisal, NETWORKS, Value};
use crate::error::{Result, require};
use crate::models::diagnostics::regression;
use crate::models::examples::{Examples, shuffled_patients};
use crate::models::family::{Task, Trained};
use crate::models::inputs::Inputs;
use crate::models::{Findings, HeldOut, Method, NextVisit};
use crate::numerics::neural::{Layers, matrix, values};
use crate::numerics::{Arrays, Moments, Random, best_allowed, logistic, quantile, random};

/// Half-precision values that the kernel may put in a checkpoint.
const KERNEL_VALUES: usize = 24_000_000;
const CASES_A_TREATMENT: usize = 10_000;
const SWITCH_VISITS: usize = 20_000;
const GATE_VISITS: usize = 1_500;
const JUDGED_VISITS: usize = 20_000;

/// A visit as a planner would have met it, and the visit after.
struct Met {
    patient: usize,
    node: Node,
    appraisal: Appraisal,
    treatment: usize,
    reward: f64,
    next: Option<Node>,
}

/// Replays patients until there are about `most` visits.
fn replay(
    training_set: &TrainingSet,
    tracker: &Tracker,
    value: &Value,
    patients: &[usize],
    most: usize,
) -> Result<Vec<Met>> {
    let enough = patients.len().min(most * training_set.cohort.patient_count() / training_set.cohort.visit_count() + 1);
    let of_patient = |&patient: &usize| {
        let (mut nodes, mut node, rows) = (Vec::new(), tracker.start(), training_set.cohort.rows(patient));
        for (visit, &reward) in training_set.cohort.history(patient).zip(&training_set.rewards[rows.clone()]) {
            node = tracker.arrived(&node, visit.context);
            nodes.push(node.clone());
            tracker.treat(&mut node, visit.treatment, reward);
        }
        let met = |visit: usize| {
            let (node, Case { treatment, reward, .. }) =
                (nodes[visit - rows.start].clone(), training_set.case(visit, 1, 0.0));
            Ok(Met {
                patient,
                appraisal: tracker.appraise(value, &node)?,
                node,
                treatment,
                reward,
                next: nodes.get(visit + 1 - rows.start).cloned(),
            })
        };
        training_set.complete(&[patient]).into_iter().map(met).collect()
    };
    Ok(patients[..enough]
        .par_iter()
        .map(of_patient)
        .collect::<Result<Vec<Vec<Met>>>>()?
        .into_iter()
        .flatten()
        .collect())
}

pub fn train(&Task { cohort, training, progress, .. }: &Task) -> Result<Trained<Structure>> {
    let random = &mut random(training.seed, 0);
    let patients = shuffled_patients(cohort, random)?;
    let (held, fitted) = patients.split_at((patients.len() / 10).clamp(1, 3_000));
    let baseline = {
        let examples = &Examples::new(cohort)?;
        Some(regression::score(examples, fitted, held)?.scores(examples, held.len()))
    };
    let training_set = TrainingSet::new(cohort, &training.hidden_from_pomdp)?;
    let [to_fit, to_judge] = [fitted, held].map(|patients| training_set.complete(patients));
    require!(!to_fit.is_empty(), "no_outcomes", "no visit has both a treatment and an outcome");
    let (states, depth) = (training.states.unwrap_or(20), training.depth.unwrap_or(5));
    // Values of the far future are mostly noise, so by default the planner looks a third of a history ahead.
    let visits_a_patient = cohort.visit_count() as f64 / cohort.patient_count() as f64;
    let discount = training.discount.unwrap_or((1.0 - 3.0 / visits_a_patient).clamp(0.5, 0.98));
    let rule = match training.method {
        Method::Pomdp => Rule::Pomdp,
        Method::Kernel => Rule::Kernel,
        Method::MixtureOfExperts => Rule::MixtureOfExperts,
        _ => Rule::Kds,
    };
    let mut structure =
        Structure { rule, states, depth, discount, factors: training_set.alphabet.factors.clone(), kernel: None };

    let pomdp = pomdp_fit::fit(
        &training_set,
        fitted,
        states,
        random,
        &progress.part(0.0, if rule == Rule::Pomdp { 1.0 } else { 0.15 }),
    )?;
    let mut arrays = Arrays::halved();
    pomdp.save(&mut arrays);
    let tracker = Tracker {
        summariser: Summariser::new(&cohort.schema),
        alphabet: Alphabet::new(structure.factors.clone()),
        pomdp,
    };
    let mut findings =
        Findings { held_out: HeldOut { patients: held.len(), ..HeldOut::default() }, baseline, ..Findings::default() };
    if rule == Rule::Pomdp {
        return Ok((structure, arrays, findings));
    }

    let networks = if cohort.schema.treatments.len() > FEW_TREATMENTS { NETWORKS.len() } else { 1 };
    arrays.extend(value::train(
        &training_set,
        [&to_fit, &to_judge],
        networks,
        discount,
        random,
        &progress.part(0.15, 0.85),
    )?);
    let value = Value::new(&mut Layers::Saved(&arrays), &NETWORKS[..networks], &tracker.summariser, discount)?;
    let kernel =
        kernel(&training_set, &value, fitted, &structure, training.kernel_visits.unwrap_or(usize::MAX), random)?;
    kernel.save(&mut arrays);
    progress.reach(0.9)?;
    let seen = replay(&training_set, &tracker, &value, fitted, SWITCH_VISITS)?;
    arrays.extend(Switch::train(switch::OF_MODELS, states, &model_lessons(&tracker, &kernel, &seen), random)?);
    let targets = policy_lessons(
        &training_set,
        &tracker,
        &value,
        &kernel,
        seen.sample(random, GATE_VISITS).collect(),
        &structure,
    );
    arrays.extend(Switch::train(switch::OF_POLICIES, states, &targets, random)?);
    progress.reach(0.95)?;

    let mut nearest: Vec<f64> = seen
        .par_iter()
        .filter_map(|met| {
            Some(neighbours(&kernel, &met.appraisal.embedding, met.treatment, Some(met.patient))?.distances[0].into())
        })
        .collect();
    let reach = if nearest.is_empty() { 0.0 } else { 1.5 * quantile(&mut nearest, 0.995) as f32 + 0.05 };
    let unseen = replay(&training_set, &tracker, &value, held, JUDGED_VISITS)?;
    let memory =
        Memory { value, kernel, switch: Switch::new(&mut Layers::Saved(&arrays), switch::OF_MODELS, states)?, reach };
    let search = Search {
        tracker: &tracker,
        memory: &memory,
        allowed: &training_set.supported,
        depth: 1,
        discount,
        trust: Trust::default(),
        epsilon: None,
    };
    let trust = trust(&search, &unseen)?;
    structure.kernel =
        Some(KernelFacts { cases: memory.kernel.cases.len(), reach, trust, more_networks: networks - 1 });

    findings.held_out.rmse =
        Some(Inputs::new(&cohort.schema).outcome_unit() * memory.value.error(&training_set, &to_judge)?);
    findings.next_visit =
        Some(NextVisit { trust_in_search: trust.in_mean_of(4), ..next_visit(&tracker, &memory, &unseen)? });
    Ok((structure, arrays, findings))
}

/// As many visits as fit in a checkpoint. One with no next visit would pass for one after which nothing changed.
fn kernel(
    training_set: &TrainingSet,
    value: &Value,
    patients: &[usize],
    structure: &Structure,
    most: usize,
    random: &mut Random,
) -> Result<Kernel> {
    let mut visits = training_set.complete(patients);
    if visits.iter().any(|&visit| training_set.next(visit).is_some()) {
        visits.retain(|&visit| training_set.next(visit).is_some());
    }
    // Also keeps one patient's visits from lying together in the checkpoint.
    visits.shuffle(random);
    let (mut cases, mut counts, mut room) = (Vec::new(), vec![0; training_set.supported.len()], KERNEL_VALUES);
    for visit in visits {
        let case = training_set.case(visit, structure.depth, structure.discount);
        let size = 4 + EMBEDDING + 3 * case.changes.len();
        if cases.len() < most && counts[case.treatment] < CASES_A_TREATMENT && size <= room {
            (counts[case.treatment], room) = (counts[case.treatment] + 1, room - size);
            cases.push((visit, case));
        }
    }
    let embed = |cases: &[(usize, Case)]| {
        let summaries = training_set.summaries(cases.iter().map(|case| case.0));
        Ok(values(&value.embed(&matrix(summaries, training_set.summariser.width)?)?)?)
    };
    let embeddings = cases.par_chunks(512).map(embed).collect::<Result<Vec<_>>>()?.concat();
    let embeddings = embeddings.as_chunks().0.iter().copied();
    Ok(Kernel::new(cases.into_iter().map(|(_, case)| case).zip(embeddings).collect()))
}

/// φ's target is the softmax of the two models' log-likelihoods of the next visit.
fn model_lessons(tracker: &Tracker, kernel: &Kernel, seen: &[Met]) -> Vec<(Vec<f32>, f32)> {
    let target = |met: &Met| {
        let neighbours = neighbours(kernel, &met.appraisal.embedding, met.treatment, Some(met.patient))?;
        let [of_pomdp, of_kernel] =
            tracker.log_likelihoods(&met.node, met.treatment, &neighbours, &met.next.as_ref()?.history.known);
        Some((
            switch::inputs(&met.node.belief, met.node.history.visits, &neighbours),
            logistic(of_pomdp - of_kernel) as f32,
        ))
    };
    seen.par_iter().filter_map(target).collect()
}

/// The gate's target is whether the POMDP's treatment has a higher learned value than the kernel's.
fn policy_lessons(
    training_set: &TrainingSet,
    tracker: &Tracker,
    value: &Value,
    kernel: &Kernel,
    seen: Vec<&Met>,
    structure: &Structure,
) -> Vec<(Vec<f32>, f32)> {
    let allowed = &training_set.supported;
    let target = |met: &Met| {
        let worth = |merits: Vec<f64>| value.of(&met.appraisal, best_allowed(merits, allowed).0).1;
        let (of_kernel, neighbours) =
            kernel.long_term_rewards(&met.appraisal.embedding, allowed.len(), Some(met.patient));
        let lead = worth(tracker.pomdp.values(&met.node.belief, allowed, structure.depth, structure.discount))
            - worth(of_kernel);
        (switch::inputs(&met.node.belief, met.node.history.visits, &neighbours), logistic(10.0 * lead) as f32)
    };
    seen.into_par_iter().map(target).collect()
}

/// A surprise that all treatments share changes no choice, so each sample is set against the best rival's.
fn trust(search: &Search, unseen: &[Met]) -> Result<Trust> {
    let value = &search.memory.value;
    let surprises = |index: usize, met: &Met, next: &Node| {
        let real = met.reward + search.discount * value.best(&search.tracker.appraise(value, next)?, search.allowed);
        let others = value
            .values(&met.appraisal)
            .enumerate()
            .map(|(other, value)| if other == met.treatment { f64::NAN } else { value });
        let mut leads = [0.0; 2];
        for (treatment, sign) in [(met.treatment, 1.0), (best_allowed(others, search.allowed).0, -1.0)] {
            let prediction = search.memory.predict(&met.node, &met.appraisal.embedding, treatment, None)?;
            for (sample, lead) in (2..).zip(&mut leads) {
                let backup = search.backup(&met.node, &prediction, 0, &mut random(sample, index as u64))?;
                *lead += sign * (backup - value.of(&met.appraisal, treatment).1);
            }
        }
        Ok([real - value.of(&met.appraisal, met.treatment).1, leads[0], leads[1]])
    };
    // The search only weighs contenders, whose gaps are far finer than those to a poor treatment.
    let contends =
        |met: &Met| search.promising(&value.values(&met.appraisal).collect::<Vec<_>>(), 0).contains(&met.treatment);
    let all = unseen
        .par_iter()
        .enumerate()
        .filter(|(_, met)| contends(met))
        .filter_map(|(index, met)| Some(surprises(index, met, met.next.as_ref()?)));
    let all: Vec<[f64; 3]> = all.collect::<Result<_>>()?;
    let moment = |of: fn(&[f64; 3]) -> f64| all.iter().map(of).collect::<Moments>();
    // Only the given treatment's half of a real lead is ever seen, and only what is beyond chance counts.
    let with_real = moment(|[real, a, b]| real * (a + b));
    Ok(Trust {
        with_real: with_real.mean - 2.0 * with_real.standard_error(),
        with_another: moment(|[_, a, b]| a * b).mean,
        variance: moment(|[_, a, b]| (a * a + b * b) / 2.0).mean,
    })
}

fn next_visit(tracker: &Tracker, memory: &Memory, unseen: &[Met]) -> Result<NextVisit> {
    let (mut scores, mut phis) = ([Moments::default(); 3], Vec::<Moments>::new());
    let predictions = unseen
        .par_iter()
        .map(|met| memory.predict(&met.node, &met.appraisal.embedding, met.treatment, None))
        .collect::<Result<Vec<_>>>()?;
    for (met, prediction) in unseen.iter().zip(predictions) {
        let (phi, earlier) = (prediction.phi, met.node.history.visits.min(99));
        phis.resize(phis.len().max(earlier + 1), Moments::default());
        phis[earlier].add(phi);
        if let Some((next, neighbours)) = met.next.as_ref().zip(prediction.neighbours) {
            let both = tracker.log_likelihoods(&met.node, met.treatment, &neighbours, &next.history.known);
            scores
                .iter_mut()
                .zip([both[0], both[1], log_mean(&[phi, 1.0 - phi], &both)])
                .for_each(|(scores, score)| scores.add(score));
        }
    }
    let [pomdp, kernel, kds] = scores.map(|scores| scores.mean);
    Ok(NextVisit {
        pomdp,
        kernel,
        kds,
        phi_by_visit: phis.iter().map(|phis| phis.mean).collect(),
        trust_in_search: 0.0,
    })
}

//! Fitting the POMDP by expectation maximisation (Baum and Welch).
//!
//! A treatment's counts are pulled towards those of its ingredients, and theirs towards those of all treatments,
//! so a rare regimen borrows strength from the regimens that share its drugs.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::pomdp::Pomdp;
use super::training_set::TrainingSet;
use crate::error::Result;
use crate::numerics::{Random, add_scaled, dot, normalise};
use crate::progress::Progress;

const ROUNDS: usize = 25;
/// Patients are counted in this many parts on any number of cores, so that sums come out the same.
const LANES: usize = 8;
/// How many visits the borrowed estimate is worth.
const BORROWED: f64 = 5.0;
const SMOOTHING: f64 = 0.05;

/// Expected counts, laid out as in [`Pomdp`].
#[derive(Clone)]
struct Counts {
    first: Vec<f64>,
    transitions: Vec<f64>,
    emissions: Vec<f64>,
    /// (treatments + 1, states, 2): the visits with a reward, and the sum of their rewards.
    rewards: Vec<f64>,
}

pub fn fit(
    training_set: &TrainingSet,
    patients: &[usize],
    states: usize,
    random: &mut Random,
    progress: &Progress,
) -> Result<Pomdp> {
    let rows = training_set.summariser.ingredients.len() + 1;
    let blank = Counts {
        first: vec![0.0; states],
        transitions: vec![0.0; rows * states * states],
        emissions: vec![0.0; training_set.alphabet.size() * states],
        rewards: vec![0.0; rows * states * 2],
    };
    // Each state starts as a blurred copy of one visit.
    let (mut start, visits): (_, Vec<usize>) =
        (blank.clone(), patients.iter().flat_map(|&patient| training_set.cohort.rows(patient)).collect());
    for state in 0..states {
        for (&visit, weight) in visits.sample(random, 51).zip([50.0].into_iter().chain([1.0; 50])) {
            training_set.symbols(visit).for_each(|symbol| start.emissions[symbol * states + state] += weight);
        }
    }
    let mut pomdp = maximise(training_set, &start);
    for round in 0..ROUNDS {
        progress.reach(round as f64 / ROUNDS as f64)?;
        let lanes = patients.par_chunks(patients.len().div_ceil(LANES)).map(|lane| {
            let mut counts = blank.clone();
            lane.iter().for_each(|&patient| expect(training_set, &pomdp, patient, &mut counts));
            counts
        });
        let mut total = blank.clone();
        for lane in lanes.collect::<Vec<_>>() {
            add_scaled(&mut total.first, 1.0, &lane.first);
            add_scaled(&mut total.transitions, 1.0, &lane.transitions);
            add_scaled(&mut total.emissions, 1.0, &lane.emissions);
            add_scaled(&mut total.rewards, 1.0, &lane.rewards);
        }
        pomdp = maximise(training_set, &total);
    }
    Ok(pomdp)
}

/// The forward and backward passes over one patient.
fn expect(training_set: &TrainingSet, pomdp: &Pomdp, patient: usize, counts: &mut Counts) {
    let (states, visits) = (pomdp.states, training_set.cohort.rows(patient));
    let given = |visit: usize| training_set.cohort.visit(visit).treatment.unwrap_or(pomdp.treatments());
    let likelihoods: Vec<Vec<f64>> =
        visits.clone().map(|visit| pomdp.likelihoods(training_set.symbols(visit))).collect();
    let mut forward: Vec<Vec<f64>> = Vec::new();
    for (visit, likelihoods) in visits.clone().zip(&likelihoods) {
        let mut belief =
            forward.last().map_or_else(|| pomdp.first.clone(), |before| pomdp.moved(before, given(visit - 1)));
        belief.iter_mut().zip(likelihoods).for_each(|(chance, likelihood)| *chance *= likelihood);
        normalise(&mut belief);
        forward.push(belief);
    }
    // The likelihood of the next visit and all after it, given the next state.
    let mut ahead: Option<Vec<f64>> = None;
    for ((visit, forward), likelihoods) in visits.clone().zip(forward).zip(likelihoods).rev() {
        let treatment = given(visit);
        let backward: Vec<f64> =
            pomdp.moves(treatment).map(|row| ahead.as_ref().map_or(1.0, |ahead| dot(row, ahead))).collect();
        let total = dot(&forward, &backward);
        let posterior: Vec<f64> =
            forward.iter().zip(&backward).map(|(forward, backward)| forward * backward / total).collect();
        for (state, row) in pomdp.moves(treatment).enumerate().filter(|&(state, _)| posterior[state] > 1e-6) {
            let (place, weight) = (treatment * states + state, forward[state] / total);
            let moves = counts.transitions[place * states..].iter_mut().zip(row).zip(ahead.iter().flatten());
            moves.for_each(|((count, chance), ahead)| *count += weight * chance * ahead);
            if let Some(reward) = training_set.rewards[visit] {
                add_scaled(&mut counts.rewards[2 * place..], posterior[state], &[1.0, reward]);
            }
        }
        training_set
            .symbols(visit)
            .for_each(|symbol| add_scaled(&mut counts.emissions[symbol * states..], 1.0, &posterior));
        if visit == visits.start {
            add_scaled(&mut counts.first, 1.0, &posterior);
        }
        let mut next: Vec<f64> =
            backward.iter().zip(likelihoods).map(|(backward, likelihood)| backward * likelihood).collect();
        normalise(&mut next);
        ahead = Some(next);
    }
}

fn maximise(training_set: &TrainingSet, counts: &Counts) -> Pomdp {
    let states = counts.first.len();
    let mut first: Vec<f64> = counts.first.iter().map(|count| count + SMOOTHING).collect();
    normalise(&mut first);
    let mut log_emissions = counts.emissions.clone();
    for (bounds, state) in
        training_set.alphabet.starts.windows(2).flat_map(|bounds| (0..states).map(move |state| (bounds, state)))
    {
        let places = (bounds[0]..bounds[1]).map(|symbol| symbol * states + state);
        let total: f64 = places.clone().map(|place| counts.emissions[place] + SMOOTHING).sum();
        places.for_each(|place| log_emissions[place] = ((counts.emissions[place] + SMOOTHING) / total).ln());
    }
    let transitions =
        borrowing(training_set, &counts.transitions, &vec![1.0 / states as f64; states], |row| row.iter().sum());
    let rewards =
        borrowing(training_set, &counts.rewards, &[1.0, 0.0], |row| row[0]).into_iter().skip(1).step_by(2).collect();
    Pomdp { states, first, transitions, log_emissions, rewards }
}

/// Turns (treatments + 1, states, width) sums into means. `visits` counts a row, and `vague` is the mean with no data.
fn borrowing(training_set: &TrainingSet, sums: &[f64], vague: &[f64], visits: fn(&[f64]) -> f64) -> Vec<f64> {
    let (ingredients, width) = (&training_set.summariser.ingredients, vague.len());
    let block = sums.len() / (ingredients.len() + 1);
    let shrunk = |sums: &[f64], prior: &[f64], worth: f64| -> Vec<f64> {
        let rows = sums.chunks_exact(width).zip(prior.chunks_exact(width).cycle());
        rows.flat_map(|(row, prior)| {
            row.iter().zip(prior).map(move |(sum, prior)| (sum + worth * prior) / (visits(row) + worth))
        })
        .collect()
    };
    let (mut overall, mut by_ingredient) =
        (vec![0.0; block], vec![vec![0.0; block]; training_set.summariser.ingredient_count]);
    for (treatment, sums) in sums.chunks_exact(block).enumerate() {
        add_scaled(&mut overall, 1.0, sums);
        ingredients
            .get(treatment)
            .into_iter()
            .flatten()
            .for_each(|&ingredient| add_scaled(&mut by_ingredient[ingredient], 1.0, sums));
    }
    let overall = shrunk(&overall, vague, SMOOTHING);
    let by_ingredient: Vec<_> = by_ingredient.iter().map(|sums| shrunk(sums, &overall, BORROWED)).collect();
    let of_treatment = |(treatment, sums): (usize, &[f64])| {
        let Some(own) = ingredients.get(treatment) else { return shrunk(sums, &overall, BORROWED) };
        let mut prior = vec![0.0; block];
        own.iter().for_each(|&ingredient| add_scaled(&mut prior, 1.0 / own.len() as f64, &by_ingredient[ingredient]));
        shrunk(sums, &prior, BORROWED)
    };
    sums.chunks_exact(block).enumerate().flat_map(of_treatment).collect()
}

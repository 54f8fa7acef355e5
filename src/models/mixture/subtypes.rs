//! Starting points with more or fewer subtypes than a fit has.

use rand::RngExt;

use super::objective::Objective;
use super::weights::{OWN_SPREAD, Shape, Weights};
use crate::numerics::{Random, add_scaled, normal, pick};

/// Each subtype's share of the patients.
pub fn shares(weights: &Weights, objective: Objective) -> Vec<f64> {
    let (examples, share) = (objective.data.examples, 1.0 / objective.patients.len() as f64);
    let lanes = objective.by_lanes(weights, |tape, patients| {
        let mut shares = vec![0.0; weights.shape.subtypes];
        for &patient in patients {
            tape.forward(patient);
            let last = examples.rewards[examples.visits(patient)].iter().rposition(Option::is_some);
            add_scaled(&mut shares, share, &tape.steps[last.expect("patients have outcomes")].after);
        }
        shares
    });
    (0..weights.shape.subtypes).map(|subtype| lanes.iter().map(|lane| lane[subtype]).sum()).collect()
}

/// Splits common subtypes in two, by a random difference in their responses, until there are this many.
pub fn split(weights: &Weights, subtypes: usize, objective: Objective, random: &mut Random) -> Weights {
    let mut shares = shares(weights, objective);
    let mut grown = weights.reshaped(Shape { subtypes, ..weights.shape.clone() });
    let spread = (0.7 * weights.variance(OWN_SPREAD).sqrt()).max(0.1);
    for new in weights.shape.subtypes..subtypes {
        let parent = pick(&shares, random.random());
        let bias = grown.gate_of(parent).start;
        grown.values[bias] -= std::f64::consts::LN_2;
        shares[parent] /= 2.0;
        shares.push(shares[parent]);
        grown.copy_subtype(new, &grown.clone(), parent);
        for treatment in 0..weights.treatments {
            let (responses, difference) = (grown.responses_to(treatment).start, spread * normal(random));
            grown.values[responses + parent] += difference;
            grown.values[responses + new] -= difference;
        }
    }
    grown
}

/// Joins the two subtypes whose joining loses least, by Ward's criterion on their responses.
pub fn merged(weights: &Weights, objective: Objective) -> Weights {
    let (shares, last) = (shares(weights, objective), weights.shape.subtypes - 1);
    let outcome = |subtype: usize, treatment: usize| {
        weights.values[weights.layout.levels.start + subtype] + weights.values[weights.responses_to(treatment)][subtype]
    };
    let cost = |&(a, b): &(usize, usize)| {
        let distance: f64 =
            (0..weights.treatments).map(|treatment| (outcome(a, treatment) - outcome(b, treatment)).powi(2)).sum();
        distance * shares[a] * shares[b] / (shares[a] + shares[b] + 1e-12)
    };
    let pairs = (0..=last)
        .flat_map(|a| (0..a).map(move |b| (a, b)))
        .map(|(a, b)| if shares[a] >= shares[b] { (a, b) } else { (b, a) });
    let (kept, dropped) = pairs.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("there are two subtypes");
    let mut all = weights.clone();
    all.values[weights.gate_of(kept).start] += (shares[dropped] / (shares[kept] + 1e-12)).ln_1p();
    all.copy_subtype(dropped, &all.clone(), last);
    all.reshaped(Shape { subtypes: last, ..weights.shape.clone() })
}

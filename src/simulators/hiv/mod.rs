//! A stand-in for the EuResist cohort, which is not public: drug resistance in HIV, in steps of six months.

mod body;
mod facts;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Patient, Simulator, Size};
use crate::domain::{Feature, Goal, Outcome, Schema};
use crate::numerics::{Random, argmax, normal, random, softmax};
use body::{Body, potency};
use facts::{DRUGS, MUTATIONS, regimens, susceptibility};

const RISK_GROUPS: [&str; 3] = ["heterosexual", "msm", "injecting"];
const FIRST_MUTATION: usize = 5;
/// The planner that knows the simulator tries this many regimens, in this many futures of this many steps.
const FORESIGHT: (usize, u64, usize) = (12, 12, 5);

pub struct Resistance {
    regimens: Vec<(String, Vec<usize>)>,
}

impl Resistance {
    pub fn new() -> Self {
        Self { regimens: regimens() }
    }

    /// How far each regimen would bring this body's virus down.
    fn strengths(&self, body: &Body) -> Vec<f64> {
        let susceptible = susceptibility(body.archived);
        self.regimens.iter().map(|(_, drugs)| body.taken(drugs) * potency(drugs, &susceptible)).collect()
    }
}

impl Simulator for Resistance {
    fn schema(&self) -> Schema {
        let mut features = vec![Feature::number("log_viral_load"), Feature::number("cd4"), Feature::number("age")];
        features.extend([Feature::category("sex", ["female", "male"]), Feature::category("risk_group", RISK_GROUPS)]);
        features.extend(MUTATIONS.map(|(name, _)| Feature::number(name)));
        let treatments = self.regimens.iter().map(|(name, _)| name.clone()).collect();
        Schema {
            treatments,
            outcome: Outcome::number("reward", Goal::Maximize),
            features,
            secondary: Vec::new(),
            log_gap: None,
            reference: None,
        }
    }

    /// Half come with years of older regimens behind them, which the record does not show.
    fn patient(&self, mut random: Random) -> Box<dyn Patient + '_> {
        let (age, sex, risk_group) =
            (39.0 + 10.0 * normal(&mut random), random.random_bool(0.7), random.random_range(0..RISK_GROUPS.len()));
        let mut body = Body::new(risk_group == 2, &mut random);
        for _ in 0..if random.random() { random.random_range(1..=4) } else { 0 } {
            let (_, drugs) = self.regimens.choose(&mut random).expect("there are regimens");
            // Two drugs at a time, as was once usual.
            let pair: Vec<usize> = drugs.sample(&mut random, 2).copied().collect();
            (0..3).for_each(|_| body.step(&pair, &mut random));
        }
        (0..random.random_range(1..=2)).for_each(|_| body.step(&[], &mut random));
        let mut context = vec![0.0; FIRST_MUTATION + MUTATIONS.len()];
        context[2..FIRST_MUTATION].copy_from_slice(&[age.max(18.0).round(), f64::from(sex), risk_group as f64]);
        let mut patient = HivPatient { world: self, body, context, genotype: 0, regimen: 0, random };
        patient.advance(None);
        Box::new(patient)
    }

    fn outcome_range(&self) -> [f64; 2] {
        [-6.0, 7.0]
    }

    fn usual_size(&self) -> Size {
        Size { logged_patients: 32_960, visits: 8, patients: 300, rounds: 10 }
    }
}

struct HivPatient<'a> {
    world: &'a Resistance,
    body: Body,
    context: Vec<f64>,
    /// The mutations in the latest genotype.
    genotype: u128,
    regimen: usize,
    random: Random,
}

impl Patient for HivPatient<'_> {
    fn context(&self) -> &[f64] {
        &self.context
    }

    /// Clinicians mostly keep a regimen that works, and otherwise lean to those that the latest genotype allows.
    fn usual_care(&self) -> Vec<f64> {
        let susceptible: [f64; DRUGS.len()] = susceptibility(self.genotype);
        let appeal = |(_, drugs): &(String, Vec<usize>)| {
            0.8 * potency(drugs, &susceptible) - 2.0 * f64::from(drugs.len() > 3) + 5.5 * f64::from(drugs.is_empty())
        };
        let mut chances: Vec<f64> = self.world.regimens.iter().map(appeal).collect();
        softmax(&mut chances);
        let stay = match (self.regimen, self.body.is_detectable()) {
            (0, _) => 0.1,
            (_, true) => 0.45,
            (_, false) => 0.8,
        };
        chances.iter_mut().for_each(|chance| *chance *= 1.0 - stay);
        chances[self.regimen] += stay;
        chances
    }

    /// Sees the archive and the adherence, and plays the strongest regimens out. It cannot see the noise to come.
    fn foresight(&self) -> Option<usize> {
        let ((tried, futures, steps), world) = (FORESIGHT, self.world);
        let (strengths, mut order) = (world.strengths(&self.body), Vec::from_iter(0..world.regimens.len()));
        order.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
        let play = |first: usize, future: u64| {
            let (mut body, mut regimen, mut total, random) = (self.body.clone(), first, 0.0, &mut random(0, future));
            for _ in 0..steps {
                let archived = body.archived;
                body.step(&world.regimens[regimen].1, random);
                total += body.reward();
                regimen = if body.archived == archived { regimen } else { argmax(world.strengths(&body)) };
            }
            total
        };
        Some(order[argmax(order[..tried].iter().map(|&first| (0..futures).map(|future| play(first, future)).sum()))])
    }

    fn treat(&mut self, treatment: usize) -> f64 {
        self.regimen = treatment;
        self.body.step(&self.world.regimens[treatment].1, &mut self.random);
        self.body.reward()
    }

    /// No genotype can be read from an undetectable virus.
    fn advance(&mut self, _: Option<f64>) {
        let (body, readable) = (&self.body, self.body.is_detectable());
        self.genotype = if readable { body.circulating } else { self.genotype };
        self.context[..2].copy_from_slice(&[body.viral_load, body.cd4]);
        for (index, value) in self.context[FIRST_MUTATION..].iter_mut().enumerate() {
            *value = if readable { f64::from(body.circulating >> index & 1 == 1) } else { f64::NAN };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::Moments;

    /// The means after a year of the viral load, of being undetectable, and of the change in CD4.
    fn first_year(regimen: &str) -> [f64; 3] {
        let (random, regimens, mut means) = (&mut random(1, 0), regimens(), [Moments::default(); 3]);
        let (_, drugs) = regimens.iter().find(|(name, _)| name == regimen).unwrap();
        for patient in 0..4_000 {
            let mut body = Body::new(patient % 3 == 0, random);
            let before = body.cd4;
            (0..2).for_each(|_| body.step(drugs, random));
            means
                .iter_mut()
                .zip([body.viral_load, f64::from(!body.is_detectable()), body.cd4 - before])
                .for_each(|(mean, value)| mean.add(value));
        }
        means.map(|moments| moments.mean)
    }

    #[test]
    fn it_keeps_to_the_clinical_facts() {
        let [viral_load, _, change] = first_year("none");
        assert!((4.4..4.6).contains(&viral_load) && (-80.0..-50.0).contains(&change), "{viral_load} {change}");
        let common = ["AZT+3TC+EFV", "TDF+FTC+EFV", "AZT+3TC+LPV", "ABC+3TC+ATV", "d4T+3TC+NVP"].map(first_year);
        let [_, undetectable, gain] = [0, 1, 2].map(|fact| common.iter().map(|facts| facts[fact]).sum::<f64>() / 5.0);
        assert!((0.8..0.9).contains(&undetectable) && (150.0..200.0).contains(&gain), "{undetectable} {gain}");
    }
}

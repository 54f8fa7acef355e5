//! One patient's infection, six months at a time.

use rand::RngExt;

use super::facts::{DRUGS, MUTATIONS, susceptibility};
use crate::numerics::{Random, logistic, normal};

/// log10 of 50 copies/mL.
pub const DETECTION_LIMIT: f64 = 1.699;
/// The chance that a mutation which no drug favours leaves the blood in one step.
const FADING: f64 = 0.35;

#[derive(Clone)]
pub struct Body {
    /// The untreated viral load, in log10 copies/mL.
    set_point: f64,
    /// The share of doses taken, which no record shows.
    adherence: f64,
    pub viral_load: f64,
    pub cd4: f64,
    pub circulating: u128,
    /// Every mutation that ever arose. Each counts against a drug, and returns under one that favours it.
    pub archived: u128,
}

/// The log10 copies that these drugs take off, if all are taken.
pub fn potency(drugs: &[usize], susceptible: &[f64]) -> f64 {
    drugs.iter().map(|&drug| DRUGS[drug].1 * susceptible[drug]).sum()
}

impl Body {
    pub fn new(careless: bool, random: &mut Random) -> Self {
        let set_point = 4.5 + 0.55 * normal(random);
        let adherence = logistic(if careless { 2.4 } else { 3.2 } + normal(random));
        let cd4 = (380.0 - 90.0 * (set_point - 4.5) + 130.0 * normal(random)).max(30.0);
        Self { set_point, adherence, viral_load: set_point, cd4, circulating: 0, archived: 0 }
    }

    /// A fourth drug is harder to keep up.
    pub fn taken(&self, drugs: &[usize]) -> f64 {
        self.adherence * if drugs.len() > 3 { 0.9 } else { 1.0 }
    }

    /// Draws the same random numbers whatever the drugs.
    pub fn step(&mut self, drugs: &[usize], random: &mut Random) {
        let susceptible = susceptibility(self.archived);
        let drop = self.taken(drugs) * potency(drugs, &susceptible);
        // Mutations cost the virus a little of its fitness.
        let level = self.set_point - 0.03 * f64::from(self.circulating.count_ones()) - drop + 0.25 * normal(random);
        // Below the limit some virus still replicates, and the less the further below.
        let replication = logistic(2.0 * (level - 2.3));
        for (index, (_, points)) in MUTATIONS.iter().enumerate() {
            let favour =
                |&drug: &usize| f64::from(points[drug].max(0)) / 60.0 * DRUGS[drug].2 * (0.2 + susceptible[drug]);
            let (favour, bit, draw): (f64, _, f64) = (drugs.iter().map(favour).sum(), 1 << index, random.random());
            if favour > 0.0 && (self.archived & bit != 0 || draw < 0.06 * favour * replication) {
                (self.circulating, self.archived) = (self.circulating | bit, self.archived | bit);
            } else if favour == 0.0 && draw < FADING {
                self.circulating &= !bit;
            }
        }
        self.viral_load = level.max(DETECTION_LIMIT);
        let control =
            ((self.set_point - self.viral_load) / (self.set_point - DETECTION_LIMIT).max(0.5)).clamp(0.0, 1.0).powi(2);
        let change = control * 155.0 * (1.0 - self.cd4 / 1_000.0) - (1.0 - control) * 33.0;
        self.cd4 = (self.cd4 + change + 25.0 * normal(random)).max(5.0);
    }

    pub fn is_detectable(&self) -> bool {
        self.viral_load > DETECTION_LIMIT
    }

    /// The paper's reward, with logarithms to base 10.
    pub fn reward(&self) -> f64 {
        let of_virus = if self.is_detectable() { -0.7 * self.viral_load } else { 5.0 };
        of_virus + 0.6 * self.cd4.log10() - 0.2 * f64::from(self.circulating.count_ones())
    }
}

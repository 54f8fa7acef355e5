//! The one interface that the server, the simulator and the evaluator all call.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};
use crate::maths::{best_allowed, pick};
use crate::records::{Schema, Visit};

/// How a treatment is picked from the posterior.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// The best under the mean of `draws` posterior samples.
    #[default]
    Sampling,
    /// The best expected outcome.
    Greedy,
    /// The treatment that teaches most for its cost.
    Information,
}

/// The visit at which a treatment is to be chosen.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub context: &'a [f64],
    pub day: Option<f64>,
    /// One for each treatment, and at least one true.
    pub allowed: &'a [bool],
    pub selection: Selection,
    /// `None` leaves it to the model.
    pub draws: Option<u32>,
}

impl<'a> Question<'a> {
    pub fn greedy(context: &'a [f64], day: Option<f64>, allowed: &'a [bool]) -> Self {
        Self { context, day, allowed, selection: Selection::Greedy, draws: None }
    }

    /// The allowed treatment with the highest merit.
    pub fn best(&self, merits: impl IntoIterator<Item = f64>) -> usize {
        best_allowed(merits, self.allowed).0
    }

    /// The distribution that is sure of one treatment.
    pub fn only(&self, treatment: usize) -> Vec<f64> {
        (0..self.allowed.len()).map(|index| f64::from(index == treatment)).collect()
    }
}

/// What a policy makes of a question. Every list but `subtypes` and `latent` has one entry a treatment.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Decision {
    /// The chance of recommending each.
    pub probabilities: Vec<f64>,
    /// Ranks the treatments: more is better.
    pub merits: Vec<f64>,
    /// In the outcome's own units.
    pub expected: Option<Vec<f64>>,
    /// 90%, for the expected outcome.
    pub intervals: Option<Vec<[f64; 2]>>,
    pub probability_best: Option<Vec<f64>>,
    /// A planner's discounted sum of outcomes.
    pub long_term: Option<Vec<f64>>,
    /// A planner's weight on its POMDP, as against its kernel.
    pub phi: Option<f64>,
    pub subtypes: Option<Vec<f64>>,
    /// Where a continuous latent's posterior is centred.
    pub latent: Option<Vec<f64>>,
}

impl Decision {
    /// A decision with nothing to say beyond its chances.
    pub fn by_chance(probabilities: Vec<f64>) -> Self {
        Self { merits: probabilities.clone(), probabilities, ..Self::default() }
    }

    /// The decision to take the allowed treatment with the highest merit.
    pub fn sure(question: &Question, merits: Vec<f64>) -> Self {
        Self { probabilities: question.only(question.best(merits.iter().copied())), merits, ..Self::default() }
    }

    /// The allowed treatments, best first.
    pub fn ranking(&self, allowed: &[bool]) -> Vec<usize> {
        let mut ranking: Vec<usize> = (0..allowed.len()).filter(|&treatment| allowed[treatment]).collect();
        ranking.sort_by(|&a, &b| self.merits[b].total_cmp(&self.merits[a]));
        ranking
    }

    /// Fails unless every number is finite.
    pub fn check(&self) -> Result<()> {
        let optional =
            [&self.expected, &self.probability_best, &self.long_term, &self.subtypes].into_iter().flatten().flatten();
        let intervals = self.intervals.iter().flatten().flatten();
        let mut numbers =
            self.probabilities.iter().chain(&self.merits).chain(optional).chain(intervals).chain(&self.phi);
        if numbers.all(|number| number.is_finite()) {
            Ok(())
        } else {
            Err(Error::internal("the model's answer is not a number"))
        }
    }
}

/// One way that a plan may go, with an entry for each of its steps.
#[derive(Debug, Clone, Default)]
pub struct Future {
    pub outcomes: Vec<f64>,
    /// The context at the visit after each step. Empty where a policy does not predict features.
    pub contexts: Vec<Vec<f64>>,
}

/// A way to choose treatments. All of it is pure: the same visits and question give the same decision.
pub trait Policy: Send + Sync {
    /// All that the policy keeps of one patient's history.
    type State: Clone + Send + Serialize + DeserializeOwned;

    fn start(&self) -> Self::State;

    fn observe(&self, state: &mut Self::State, visit: Visit) -> Result<()>;

    fn decide(&self, state: &Self::State, question: &Question) -> Result<Decision>;

    /// A draw from `decide`'s probabilities. A policy may know a shorter way to one than through all of them.
    fn choose(&self, state: &Self::State, question: &Question, uniform: f64) -> Result<usize> {
        Ok(pick(&self.decide(state, question)?.probabilities, uniform))
    }

    /// What each treatment is worth at a visit, in the outcome's units and turned so that more is better. It is
    /// quicker than `decide`, and serves to tell what an outcome taught.
    fn worths(&self, _state: &Self::State, _context: &[f64]) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Whether outcomes before the latest still count.
    fn remembers_outcomes(&self) -> bool {
        true
    }

    /// Equally likely futures under a plan of one or more treatments. The default is the one future in which every
    /// outcome is the expected one, and none for a policy that expects nothing.
    fn forecast(&self, state: &Self::State, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        let allowed = &vec![true; plan.schema.treatments.len()];
        let future = plan.follow(self, state, context, day, |step, state, context, day| {
            let question = Question::greedy(context, day, allowed);
            Ok(self.decide(state, &question)?.expected.map(|expected| expected[plan.treatments[step]]))
        });
        future.map(Vec::from_iter)
    }
}

/// The treatments of the coming visits.
pub struct Plan<'a> {
    pub treatments: &'a [usize],
    pub schema: &'a Schema,
}

impl Plan<'_> {
    /// The future in which each step has the outcome that `outcome_at` gives it. Other features stay as they are,
    /// and later visits come after the usual gap.
    pub fn follow<P: Policy + ?Sized>(
        &self,
        policy: &P,
        state: &P::State,
        context: &[f64],
        mut day: Option<f64>,
        outcome_at: impl Fn(usize, &P::State, &[f64], Option<f64>) -> Result<Option<f64>>,
    ) -> Result<Option<Future>> {
        let (mut state, mut context, mut future) = (state.clone(), context.to_vec(), Future::default());
        for (step, &treatment) in self.treatments.iter().enumerate() {
            let Some(outcome) = outcome_at(step, &state, &context, day)? else { return Ok(None) };
            let visit =
                Visit { context: &context, day: day.take(), treatment: Some(treatment), outcome: Some(outcome) };
            policy.observe(&mut state, visit)?;
            self.schema.repeat_outcome(&mut context, outcome);
            future.outcomes.push(outcome);
        }
        Ok(Some(future))
    }
}

/// A [`Policy`] whose type is chosen at run time.
pub trait AnyPolicy: Send + Sync {
    fn remembers(&self) -> bool;
    fn new_belief(&self) -> Box<dyn Belief + '_>;

    /// `None` where the bytes are not from [`Belief::save`] under this policy.
    fn saved_belief(&self, bytes: &[u8]) -> Option<Box<dyn Belief + '_>>;
}

/// One patient's state, together with the policy that reads it.
pub trait Belief: Send {
    fn observe(&mut self, visit: Visit) -> Result<()>;
    /// Observes a visit, and returns how far its outcome moved each treatment's worth.
    fn learn(&mut self, visit: Visit) -> Result<Option<Vec<f64>>>;
    fn decide(&self, question: &Question) -> Result<Decision>;
    fn choose(&self, question: &Question, uniform: f64) -> Result<usize>;
    fn forecast(&self, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>>;
    fn save(&self) -> Vec<u8>;
}

impl<P: Policy> AnyPolicy for P {
    fn remembers(&self) -> bool {
        self.remembers_outcomes()
    }

    fn new_belief(&self) -> Box<dyn Belief + '_> {
        Box::new((self, self.start()))
    }

    fn saved_belief(&self, bytes: &[u8]) -> Option<Box<dyn Belief + '_>> {
        Some(Box::new((self, postcard::from_bytes::<P::State>(bytes).ok()?)))
    }
}

impl<P: Policy> Belief for (&P, P::State) {
    fn observe(&mut self, visit: Visit) -> Result<()> {
        self.0.observe(&mut self.1, visit)
    }

    fn learn(&mut self, visit: Visit) -> Result<Option<Vec<f64>>> {
        let (policy, mut unaware) = (self.0, self.1.clone());
        self.observe(visit)?;
        policy.observe(&mut unaware, Visit { outcome: None, ..visit })?;
        let both = policy.worths(&self.1, visit.context)?.zip(policy.worths(&unaware, visit.context)?);
        Ok(both.map(|(with, without)| with.iter().zip(without).map(|(with, without)| with - without).collect()))
    }

    fn decide(&self, question: &Question) -> Result<Decision> {
        self.0.decide(&self.1, question)
    }

    fn choose(&self, question: &Question, uniform: f64) -> Result<usize> {
        self.0.choose(&self.1, question, uniform)
    }

    fn forecast(&self, context: &[f64], day: Option<f64>, plan: &Plan) -> Result<Vec<Future>> {
        self.0.forecast(&self.1, context, day, plan)
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.1).expect("a state is plain data")
    }
}

//! Q and V for the doubly robust estimators: ridge regressions, fitted backwards from the horizon.
//!
//! Each half of the patients gets its values from the other half, so that its own noise cannot flatter them.

use std::ops::Range;

use super::episodes::Episodes;
use super::propensity::fold_of;
use super::ridge::Equations;
use super::target::Choice;
use crate::error::Result;
use crate::numerics::{Moments, dot};
use crate::progress::Progress;

/// Earlier treatments and each treatment's own slopes are left out where they would take more inputs than these.
const MOST_HISTORY: usize = 16;
const MOST_SLOPES: usize = 80;
/// How many visits back earlier treatments are counted.
const RECENT: usize = 50;

/// Where the regression's inputs lie. The linear terms come first.
struct Layout {
    linear: usize,
    splines: Range<usize>,
    /// For each treatment, whether it was the last one; then its share of the recent visits.
    history: Range<usize>,
    /// For each treatment, the linear terms where it is given.
    slopes: Range<usize>,
}

impl Layout {
    fn new(episodes: &Episodes) -> Self {
        let (linear, treatments) = (episodes.basis.linear, episodes.examples.inputs.treatments());
        let after = |start: usize, width: usize, most: usize| start..start + if width <= most { width } else { 0 };
        let splines = linear..linear + episodes.basis.splines;
        let history = after(splines.end, 2 * treatments, MOST_HISTORY);
        let slopes = after(history.end, linear * treatments, MOST_SLOPES);
        Self { linear, splines, history, slopes }
    }

    /// The inputs that are the same for every treatment.
    fn common_inputs(&self, episodes: &Episodes, patient: usize, visit: usize) -> Vec<f64> {
        let (mut inputs, splines) = episodes.inputs(patient, visit);
        inputs.extend(splines);
        let first = episodes.schedule.counted[patient].start.max(visit.saturating_sub(RECENT));
        let earlier = &episodes.examples.treatments[first..visit];
        let treatments = 0..self.history.len() / 2;
        inputs.extend(treatments.clone().map(|treatment| f64::from(earlier.last() == Some(&treatment))));
        let count = |treatment: usize| earlier.iter().filter(|&&given| given == treatment).count() as f64;
        inputs.extend(treatments.map(|treatment| count(treatment) / earlier.len().max(1) as f64));
        inputs
    }

    fn slopes_of(&self, treatment: usize) -> Option<Range<usize>> {
        let start = self.slopes.start + treatment * self.linear;
        (start < self.slopes.end).then_some(start..start + self.linear)
    }
}

/// [Q, V] for each patient's counted visits.
pub fn fit(episodes: &Episodes, choices: &[Vec<Choice>], progress: &Progress) -> Result<Vec<Vec<[f64; 2]>>> {
    let on_half = |half| fit_on_half(episodes, choices, half, progress);
    let (first, second) = rayon::join(|| on_half(0), || on_half(1));
    Ok(first?
        .into_iter()
        .zip(second?)
        .enumerate()
        .map(|(patient, (first, second))| if fold_of(patient, 2) == 0 { second } else { first })
        .collect())
}

fn fit_on_half(
    episodes: &Episodes,
    choices: &[Vec<Choice>],
    half: usize,
    progress: &Progress,
) -> Result<Vec<Vec<[f64; 2]>>> {
    let (schedule, treatments) = (&episodes.schedule, &episodes.examples.treatments);
    let (counted, layout) = (&schedule.counted, Layout::new(episodes));
    let mut values: Vec<Vec<[f64; 2]>> = counted.iter().map(|visits| vec![[0.0; 2]; visits.len()]).collect();
    for step in (0..counted.iter().map(|visits| visits.len()).max().unwrap_or(0)).rev() {
        progress.check()?;
        let patients: Vec<usize> = (0..counted.len()).filter(|&patient| step < counted[patient].len()).collect();
        let present = || patients.iter().map(|&patient| (patient, counted[patient].start + step));
        let row = |(patient, visit): (usize, usize)| {
            // A censored history says nothing of what followed it.
            let ended = || (!schedule.is_censored(patient)).then(|| schedule.value_after_end(patient));
            let later = values[patient].get(step + 1).map(|[_, v]| *v).or_else(ended)?;
            Some((patient, visit, episodes.outcome(visit) + schedule.discount * later))
        };
        let rows: Vec<_> = present().filter(|(patient, _)| fold_of(*patient, 2) == half).filter_map(row).collect();
        let targets = || rows.iter().map(|row| row.2);
        let mean = targets().collect::<Moments>().mean;
        let [least, most] = [f64::min, f64::max].map(|pick| targets().fold(mean, pick));

        let mut equations = Equations::new(layout.slopes.end, episodes.examples.inputs.treatments() + 1);
        for &(patient, visit, target) in &rows {
            let mut inputs = layout.common_inputs(episodes, patient, visit);
            inputs.resize(layout.slopes.end, 0.0);
            if let Some(slopes) = layout.slopes_of(treatments[visit]) {
                inputs.copy_within(..layout.linear, slopes.start);
            }
            equations.add(&inputs, treatments[visit], target - mean);
        }
        let regression = equations.solve(&[&layout.splines, &layout.history, &layout.slopes].map(Range::clone))?;

        for (patient, visit) in present() {
            let inputs = layout.common_inputs(episodes, patient, visit);
            let common = mean + dot(&regression.weights[..inputs.len()], &inputs);
            let own_part = |slopes| dot(&regression.weights[slopes], &inputs[..layout.linear]);
            let q = |treatment: usize| {
                let own = layout.slopes_of(treatment).map_or(0.0, own_part);
                (common + own + regression.constants[treatment]).clamp(least, most)
            };
            // A treatment that the records lack counts as an average one.
            let average = common.clamp(least, most);
            let gains = choices[patient][step].iter().map(|&(treatment, chance)| chance * (q(treatment) - average));
            values[patient][step] = [q(treatments[visit]), average + gains.sum::<f64>()];
        }
    }
    Ok(values)
}

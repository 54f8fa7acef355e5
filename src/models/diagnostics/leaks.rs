//! Features that were recorded after the choice, and so give away their own visit's treatment or outcome.

use crate::domain::Cohort;
use crate::error::{Result, quoted, require};
use crate::numerics::Moments;

const SAMPLE: usize = 5_000;
/// A feature leaks when visits that are neighbours in it differ this much less than any two visits do.
const LEAKING: f64 = 0.02;

/// Fails on the first such feature that is not `confirmed`. The previous outcome never counts.
pub fn check(cohort: &Cohort, confirmed: &[String]) -> Result<()> {
    let all = (0..cohort.patient_count()).flat_map(|patient| cohort.rows(patient).map(move |row| (patient, row)));
    let mut sample: Vec<_> = all.filter(|&(_, row)| cohort.visit(row).outcome.is_some()).collect();
    // In no order, so that ties in a feature do not bring together what the file had sorted together.
    sample.sort_by_key(|&(_, row)| {
        (row as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0xD134_2543_DE82_EF95)
    });
    sample.truncate(SAMPLE);
    let differences = |visits: &[(usize, usize)]| {
        let mut means = [Moments::default(); 2];
        for pair in visits.windows(2).filter(|pair| pair[0].0 != pair[1].0) {
            let [a, b] = [0, 1].map(|side| cohort.visit(pair[side].1));
            means[0].add(f64::from(a.treatment != b.treatment));
            means[1].add(a.outcome.zip(b.outcome).map_or(0.0, |(a, b)| (a - b).abs()));
        }
        means
    };
    for (index, feature) in cohort.schema.features.iter().enumerate() {
        if feature.is_last_outcome || feature.name == cohort.schema.outcome.name || confirmed.contains(&feature.name) {
            continue;
        }
        let value = |&(_, row): &(usize, usize)| cohort.visit(row).context[index];
        let mut known: Vec<_> = sample.iter().copied().filter(|visit| !value(visit).is_nan()).collect();
        let by_chance = differences(&known);
        known.sort_by(|a, b| value(a).total_cmp(&value(b)));
        let (neighbours, values) = (differences(&known), known.chunk_by(|a, b| value(a) == value(b)).count());
        // Even a perfect leak leaves a step between each two of the values, so few visits get more room.
        let [tells_treatment, tells_outcome] = [0, 1].map(|side| {
            let Moments { count, mean, .. } = neighbours[side];
            count >= 30.0 && mean < (LEAKING + 4.0 / count) * by_chance[side].mean
        });
        let name = quoted(&feature.name);
        // One with more values than there are treatments is a rule for choosing. The card says what that hides.
        require!(
            !tells_treatment || values > cohort.schema.treatments.len(),
            "leaking_feature",
            "feature {name} gives away its own visit's treatment; if it is known before choosing, it is a confounder \
             and must stay, so list it in `confirmed`; if it only names the treatment again, it is no feature"
        );
        require!(
            !tells_outcome,
            "leaking_feature",
            "feature {name} gives away its own visit's outcome; drop it, or list it in `confirmed` if it is known before choosing"
        );
    }
    Ok(())
}

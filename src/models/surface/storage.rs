//! Saving a surface as named arrays and a header, which is all the rest, and checking both on the way back.

use std::collections::BTreeMap;

use super::design::FOLDS;
use super::{Learner, Member, Surface};

/// Flat arrays, none empty, of finite values no larger than a million.
pub type Arrays = BTreeMap<String, Vec<f32>>;

fn named_arrays(members: &mut [Member]) -> impl Iterator<Item = (String, &mut Vec<f32>)> {
    members.iter_mut().flat_map(|member| &mut member.fits).enumerate().flat_map(|(index, fit)| {
        let arrays = match fit {
            Learner::Process(process) => process.arrays(),
            Learner::Forest(forest) => forest.arrays(),
        };
        arrays.into_iter().map(move |(name, array)| (format!("surface.{index}.{name}"), array))
    })
}

impl Surface {
    pub fn save(&self) -> (Self, Arrays) {
        let mut header = self.clone();
        let filled = named_arrays(&mut header.members).filter(|(_, array)| !array.is_empty());
        let arrays = filled.map(|(name, array)| (name, std::mem::take(array))).collect();
        (header, arrays)
    }

    /// None if the parts are damaged, or are not for this many inputs and treatments. Other arrays are ignored.
    pub fn load(header: Self, mut arrays: Arrays, width: usize, treatment_count: usize) -> Option<Self> {
        (header.width == width && header.treatment_count == treatment_count).then_some(())?;
        let Self { scale, mut members, shift, .. } = header;
        for (name, array) in named_arrays(&mut members) {
            *array = arrays.remove(&name).unwrap_or_default();
            array.iter().all(|value| value.abs() <= 1e6).then_some(())?;
        }
        let is_fit_valid = |fit: &Learner| match fit {
            Learner::Process(process) => process.is_valid(scale.width(), treatment_count),
            Learner::Forest(forest) => forest.is_valid(scale.width(), treatment_count),
        };
        let is_member_valid =
            |member: &Member| member.weight > 0.0 && member.fits.len() == FOLDS && member.fits.iter().all(is_fit_valid);
        let is_valid = treatment_count > 0
            && scale.is_valid(width)
            && shift.abs() <= 1.0
            && (members.iter().map(|member| member.weight).sum::<f64>() - 1.0).abs() < 1e-6
            && members.iter().all(is_member_valid);
        is_valid.then_some(Self { width, treatment_count, scale, members, shift })
    }
}

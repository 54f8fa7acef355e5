//! Made-up patients whose best treatment is known. Maths only: no I/O, no async.

mod adams;
mod alzheimer;
mod case;
mod depression;
mod disease;
mod hiv;
mod hypertension;
mod interface;
mod linear;
mod perfect;
mod toy;
mod trade_off;
mod yes_no;

pub use case::{Case, NoiseSettings, logged_cohort};
pub use interface::{Patient, Simulator, Size};
pub use toy::Toy;

use crate::error::{Error, Result, listed, quoted};
use alzheimer::Alzheimer;

type Make = fn() -> Box<dyn Simulator>;

const SIMULATORS: &[(&str, Make)] = &[
    ("alzheimer", || linear::simulator(Alzheimer::TWO_SUBTYPES)),
    ("alzheimer_six", || linear::simulator(Alzheimer::SIX_SUBTYPES)),
    ("alzheimer_own", || linear::simulator(Alzheimer::OWN_RESPONSES)),
    ("alzheimer_yes_no", || yes_no::simulator(Alzheimer::SIX_SUBTYPES, "impaired", 20.0)),
    ("hypertension", || linear::simulator(hypertension::Hypertension)),
    ("depression", || trade_off::simulator(depression::Symptoms, depression::SideEffects)),
    ("hiv", || Box::new(hiv::Resistance::new())),
    ("adams", || Box::new(adams::Adams)),
    ("toy", || Box::new(Toy { new_variants: 0.0 })),
    ("toy_new_variants", || Box::new(Toy { new_variants: 0.3 })),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    SIMULATORS.iter().map(|(name, _)| *name)
}

pub fn by_name(name: &str) -> Result<Box<dyn Simulator>> {
    let unknown = || {
        Error::invalid(
            "unknown_simulator",
            format!("there is no simulator {}; there are {}", quoted(name), listed(names())),
        )
    };
    SIMULATORS.iter().find(|(known, _)| *known == name).map(|(_, make)| make()).ok_or_else(unknown)
}

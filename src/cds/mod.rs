//! CDS Hooks 2.0 on FHIR R4: a health record shows a chart, and gets a card.
//!
//! `mapping` says what the `prefetch`'s codes mean. `results`, `orders` and `allergies` read it, `viewing` brings the
//! patient's visits up to date, and `cards` writes the answer.

mod allergies;
mod cards;
mod clients;
mod discovery;
mod feedback;
mod fhir;
mod mapping;
mod orders;
mod prefetch;
mod results;
mod service;
mod viewing;

pub use cards::Cards;
pub use clients::{Client, NamedClient};
pub use discovery::Services;
pub use feedback::Feedbacks;
pub use mapping::Mapping;
pub use prefetch::Hook;
pub use service::Cds;

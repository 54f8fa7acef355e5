//! One patient's care: ask, record, correct, exclude, forecast and read.

mod answer;
mod answering;
mod ask;
mod belief_cache;
mod chart;
mod cohorts;
mod exclusions;
mod forecast;
mod history;
mod outcomes;
mod preferences;
mod present;
mod reading;
mod recording;
mod replay;
mod time;
mod visit;

pub use answer::{Answer, Reason};
pub use ask::{Ask, AskWithHistory, Asked};
pub use chart::{Patients, Request, Tagged};
pub use exclusions::{Exclusions, ExclusionsChange};
pub use forecast::{Forecasts, Plans};
pub use history::History;
pub use outcomes::recorded_outcomes;
pub use preferences::Preferences;
pub use present::{ClosedVisit, OpenVisit, Present};
pub use reading::{Patient, PatientListing};
pub use recording::VisitPatch;
pub use replay::Replay;
pub use visit::VisitView;

//! Rules that turn a posterior into the probability of each treatment.

mod greedy;
mod information;
mod rule;
mod sampling;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

macro_rules! rules {
    ($($(#[$attribute:meta])* $module:ident::$name:ident,)*) => {
        /// How a treatment is picked from the posterior.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
        #[serde(rename_all = "snake_case")]
        pub enum Selection {
            $($(#[$attribute])* $name,)*
        }

        impl Selection {
            pub(super) fn rule(self) -> &'static dyn rule::Rule {
                match self {
                    $(Self::$name => &$module::$name,)*
                }
            }
        }
    };
}

rules! {
    /// The best under the mean of `draws` posterior samples.
    #[default]
    sampling::Sampling,
    /// The best expected outcome.
    greedy::Greedy,
    /// The treatment that teaches most for its cost.
    information::Information,
}

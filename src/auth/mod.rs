//! Who is calling, and what they may do.

mod access;
mod principal;

pub use access::{Access, Caller, bearer};
pub use principal::{Grant, Principal, Role};

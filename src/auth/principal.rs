//! A caller, and their grants.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Error, Kind, Result};

/// What a route needs of its caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    /// Calling the CDS Hooks services.
    Hooks,
    /// Asking, recording and reading charts.
    Care,
    /// Everything else, and erasing.
    Admin,
}

/// The kind of a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Api,
    Admin,
}

#[derive(Debug, Clone)]
pub struct Principal {
    /// As the audit trail shows it.
    pub name: Arc<str>,
    grants: &'static [Grant],
}

impl Principal {
    pub fn with_role(name: Arc<str>, role: Role) -> Self {
        let grants: &[_] = match role {
            Role::Api => &[Grant::Hooks, Grant::Care],
            Role::Admin => &[Grant::Hooks, Grant::Care, Grant::Admin],
        };
        Self { name, grants }
    }

    /// One who has signed in with a CDS Hooks JWT.
    pub fn health_record(client: &str) -> Self {
        // No token can have this name, since theirs end at a colon.
        Self { name: format!("cds:{client}").into(), grants: &[Grant::Hooks] }
    }

    pub fn require(&self, grant: Grant) -> Result<()> {
        match self.grants.contains(&grant) {
            true => Ok(()),
            false => Err(Error::new(Kind::Forbidden, "forbidden", "this route needs an admin's token")),
        }
    }
}

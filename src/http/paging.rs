//! Every list comes a page at a time.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Query, names_of};
use crate::error::{Error, Result, require};
use crate::limits;
use crate::store::{Page, Paged};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    /// Default 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<i64>,
}

impl Paging {
    pub fn page(self) -> Result<Page> {
        let limit = self.limit.unwrap_or(100);
        require!(
            (1..=limits::PAGE_ITEMS).contains(&limit),
            "invalid_parameter",
            "`limit` must be from 1 to {}",
            limits::PAGE_ITEMS
        );
        Ok(Page { after: self.after.filter(|after| !after.is_empty()), limit })
    }
}

impl<S: Sync> FromRequestParts<S> for Page {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        Query::from_request_parts(parts, state).await?.allowing(&[names_of::<Paging>()])?.parse::<Paging>()?.page()
    }
}

#[derive(Serialize, ToSchema)]
pub struct Listing<T> {
    items: Vec<T>,
    /// Send it as `after` for the next page. Null when there is no more.
    #[schema(required)]
    next: Option<String>,
}

pub fn listing<T>(Paged { items, is_full }: Paged<T>, key: impl Fn(&T) -> String) -> Json<Listing<T>> {
    let next = items.last().filter(|_| is_full).map(key);
    Json(Listing { items, next })
}

/// A list that is always short.
impl<T> FromIterator<T> for Listing<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), next: None }
    }
}

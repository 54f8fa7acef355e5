//! Reading requests, within the limits, with errors that name the field at fault.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, header};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;

use super::app::App;
use super::seats::Occupant;
use crate::domain::check_name;
use crate::error::{Error, Kind, Result, listed, quoted, require};
use crate::store::{Actor, PatientKey};
use crate::{limits, services};

pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// Parsed JSON takes about this many times the room of its text.
const JSON_GROWTH: usize = 16;
/// The limit on connections is enough for bodies of this size, so large ones cannot crowd them out.
const SMALL_BODY: usize = 16 << 10;

/// A request's body, with its share of the memory for bodies and its place among the requests under way.
pub struct Body<T> {
    pub value: T,
    _room: OwnedSemaphorePermit,
    _place: OwnedSemaphorePermit,
}

pub async fn read_bytes(app: &App, request: Request, most: usize) -> Result<Body<Vec<u8>>> {
    let is_form = |kind: &HeaderValue| kind.as_bytes().starts_with(b"multipart/");
    if request.headers().get(header::CONTENT_TYPE).is_some_and(is_form) {
        return Err(Error::new(
            Kind::WrongMediaType,
            "wrong_media_type",
            "send the file itself as the body, as curl --data-binary does",
        ));
    }
    read(app, request, most, 1).await
}

async fn read(app: &App, request: Request, most: usize, growth: usize) -> Result<Body<Vec<u8>>> {
    let too_large =
        || Error::new(Kind::TooLarge, "too_large", format!("the body is larger than {} MiB, the limit", most >> 20));
    let stated = request.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    if stated.is_some_and(|length: u64| length > most as u64) {
        return Err(too_large());
    }
    let room_for = |bytes: usize| {
        let busy = |_| Error::new(Kind::Busy, "overloaded", "other large bodies are being read");
        app.body_room.clone().try_acquire_many_owned((bytes * growth) as u32).map_err(busy)
    };
    let (mut bytes, mut room, started) = (Vec::new(), room_for(0)?, Instant::now());
    let occupant: Arc<Occupant> =
        request.extensions().get().cloned().ok_or_else(|| Error::internal("a request has no connection"))?;
    let too_slow = || Error::new(Kind::TooSlow, "too_slow", "the body arrived too slowly");
    let mut chunks = request.into_body().into_data_stream();
    loop {
        let earned = started + Duration::from_secs((bytes.len() / limits::BODY_BYTES_A_SECOND) as u64);
        let next = tokio::select! {
            biased;
            next = timeout_at(earned.min(Instant::now()) + limits::BODY_TIME, chunks.next()) => next.ok(),
            () = occupant.evicted.cancelled() => None,
        };
        let Some(chunk) = next.ok_or_else(too_slow)? else { break };
        occupant.hear();
        let chunk = chunk.map_err(|_| Error::new(Kind::Malformed, "broken_body", "the body broke off"))?;
        if bytes.len() + chunk.len() > most {
            return Err(too_large());
        }
        if bytes.len() + chunk.len() > SMALL_BODY {
            room.merge(room_for(chunk.len())?);
        }
        // Once a body has shown itself large, it gets its whole room, so that growing does not copy it.
        if bytes.len() > limits::JSON_BYTES {
            bytes.reserve_exact((stated.unwrap_or_default() as usize).saturating_sub(bytes.len()));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Body { value: bytes, _room: room, _place: app.admit()? })
}

/// A JSON body that is not parsed yet. It may be labelled with any media type, as `curl -d` labels it a form.
pub struct JsonText(Body<Vec<u8>>);

impl FromRequest<App> for JsonText {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let body = read(app, request, limits::JSON_BYTES, JSON_GROWTH).await?;
        let (containers, most) =
            (body.value.iter().filter(|byte| matches!(byte, b'{' | b'[')).count(), limits::JSON_CONTAINERS);
        require!(containers <= most, "too_large", "the body has more than {most} lists and objects, the limit");
        Ok(Self(body))
    }
}

impl JsonText {
    fn is_list(&self) -> bool {
        self.0.value.trim_ascii_start().starts_with(b"[")
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // serde would fill a struct from a list, by position.
        require!(!self.is_list(), "invalid_field", "the body must be a JSON object");
        self.parse_any()
    }

    /// An object, or just the list that is its one required member.
    pub fn parse_or_list<T: DeserializeOwned + From<Vec<Item>>, Item: DeserializeOwned>(&self) -> Result<T> {
        if self.is_list() { self.parse_any::<Vec<Item>>().map(T::from) } else { self.parse_any() }
    }

    fn parse_any<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.0.value).map_err(|error| {
            if !error.is_data() {
                return Error::new(Kind::Malformed, "malformed_json", format!("the body is not JSON: {error}"));
            }
            // Tracking the path costs time, so only a body that failed is read that way.
            let tracked =
                serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(&self.0.value));
            let path = tracked.err().map(|error| error.path().to_string()).filter(|path| path != ".");
            Error::invalid("invalid_field", shortened(format!("{}: {error}", path.as_deref().unwrap_or("the body"))))
        })
    }
}

fn shortened(mut detail: String) -> String {
    detail.truncate(detail.floor_char_boundary(600));
    detail
}

/// The query of a request.
pub struct Query(String);

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(parts.uri.query().unwrap_or_default().to_owned()))
    }
}

pub fn names_of<T: IntoParams>() -> Vec<String> {
    T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect()
}

impl Query {
    /// Refuses any parameter that is not named: a misspelt one would otherwise change the result in silence.
    pub fn allowing(self, names: &[Vec<String>]) -> Result<Self> {
        for (name, value) in self.parse::<Vec<(String, String)>>()? {
            let known = names.iter().flatten();
            require!(
                known.clone().any(|known| *known == name),
                "unknown_parameter",
                "there is no parameter {}; there are {}",
                quoted(&name),
                listed(known)
            );
            require!(!value.contains('\0'), "invalid_parameter", "`{name}` holds a NUL");
        }
        Ok(self)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(self.0.as_bytes())).map_err(
            |error| Error::invalid("invalid_parameter", shortened(format!("`{}`: {}", error.path(), error.inner()))),
        )
    }
}

/// The names in a request's path, in order.
pub struct Names<const N: usize>(pub [String; N]);

impl<const N: usize, S: Send + Sync> FromRequestParts<S> for Names<N> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let raw = RawPathParams::from_request_parts(parts, state)
            .await
            .map_err(|_| Error::invalid("invalid_name", "the path is not UTF-8"))?;
        raw.iter().try_for_each(|(what, name)| check_name(what, name))?;
        let mut names = raw.iter().map(|(_, name)| name.to_owned());
        Ok(Self(std::array::from_fn(|_| names.next().expect("the route has this many names"))))
    }
}

pub fn visit_number(text: &str) -> Result<i64> {
    let number = text.parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| {
        Error::not_found("unknown_visit", format!("there is no visit {}; visits are numbered from 1", quoted(text)))
    })
}

impl<S: Sync> FromRequestParts<S> for Actor {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(|| Error::internal("a request passed no access check"))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for services::Request {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Names([program, name]) = Names::from_request_parts(parts, state).await?;
        let lists = parts.headers.get_all(header::IF_MATCH).iter().map(|list| list.to_str().unwrap_or_default());
        let tags: Vec<String> = lists.flat_map(|list| list.split(',')).map(|tag| tag.trim().to_owned()).collect();
        let if_match = (!tags.is_empty()).then_some(tags);
        Ok(Self {
            actor: Actor::from_request_parts(parts, state).await?,
            key: PatientKey::new(&program, &name)?,
            if_match,
        })
    }
}

//! Who may call what.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::error::{Error, Kind, Result, require};

const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Api,
    Admin,
}

impl Role {
    /// The role that a path needs once tokens are set. A new route needs a token unless it is listed here.
    pub fn needed_for(path: &str) -> Option<Self> {
        let is_under = |prefix| path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        match path {
            "/healthz" | "/readyz" | "/openapi.yaml" => None,
            _ if is_under("/docs") => None,
            _ if is_under("/admin") => Some(Self::Admin),
            _ => Some(Self::Api),
        }
    }
}

struct Token {
    name: Arc<str>,
    /// Digests have one length, so comparing them reveals nothing of the secret's.
    digest: [u8; 32],
    role: Role,
}

#[derive(Default)]
pub struct Access {
    tokens: Vec<Token>,
    /// Web pages on these origins may call the API.
    pub(super) origins: Vec<HeaderValue>,
}

impl Access {
    /// Adds `name:secret` pairs, separated by commas or lines. Returns how many there were.
    pub fn add_tokens(&mut self, list: &str, role: Role) -> Result<usize> {
        let pairs: Vec<&str> = list.split([',', '\n']).map(str::trim).filter(|pair| !pair.is_empty()).collect();
        for (position, pair) in (1..).zip(&pairs) {
            let (name, secret) = pair.split_once(':').unwrap_or_default();
            let is_sound = !name.is_empty() && !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic());
            require!(
                is_sound,
                "invalid_setting",
                "token {position} is not name:secret, with a secret of visible ASCII"
            );
            let digest: [u8; 32] = Sha256::digest(secret).into();
            require!(
                self.tokens.iter().all(|token| token.digest != digest),
                "invalid_setting",
                "token {position} repeats another's secret"
            );
            self.tokens.push(Token { name: name.into(), digest, role });
        }
        Ok(pairs.len())
    }

    pub fn allow_origin(&mut self, origin: &str) -> Result<()> {
        let host = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"));
        let value = HeaderValue::from_str(origin)
            .ok()
            .filter(|_| host.is_some_and(|host| !host.contains('*') && host.parse::<Authority>().is_ok()));
        let invalid =
            || Error::invalid("invalid_setting", format!("{origin:?} is not an origin such as https://ward.example"));
        self.origins.push(value.ok_or_else(invalid)?);
        Ok(())
    }

    pub fn has_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// The caller's name, if they may go on.
    pub(super) fn admit(&self, path: &str, headers: &HeaderMap) -> Result<Arc<str>> {
        if !self.has_tokens() {
            return self.admit_from_this_machine(headers).map(|()| "local".into());
        }
        let Some(needed) = Role::needed_for(path) else { return Ok("anonymous".into()) };
        let unauthenticated = || {
            Error::new(Kind::Unauthenticated, "unauthenticated", "send a valid token as `Authorization: Bearer SECRET`")
        };
        let token = self.bearer(headers).ok_or_else(unauthenticated)?;
        if token.role < needed {
            return Err(Error::new(Kind::Forbidden, "forbidden", "this route needs an admin's token"));
        }
        Ok(token.name.clone())
    }

    fn bearer(&self, headers: &HeaderMap) -> Option<&Token> {
        let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let digest = Sha256::digest(secret.trim());
        // Every token is compared, whichever matches.
        let matching = self
            .tokens
            .iter()
            .fold(None, |found, token| if token.digest.ct_eq(&digest[..]).into() { Some(token) } else { found });
        matching.filter(|_| scheme.eq_ignore_ascii_case("bearer"))
    }

    /// A loopback socket can still be reached by a proxy, by a web page, or by a name rebound to 127.0.0.1.
    fn admit_from_this_machine(&self, headers: &HeaderMap) -> Result<()> {
        let refuse = |what: &str| {
            let detail = format!(
                "with no tokens set, only this machine is served, and the request has {what}; set REGIMEN_API_TOKENS"
            );
            Err(Error::new(Kind::Forbidden, "not_local", detail))
        };
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        let is_loopback = |authority: Authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        };
        if !host.parse().is_ok_and(is_loopback) {
            return refuse("a foreign Host");
        }
        let is_own = |origin: &HeaderValue| origin.as_bytes().strip_prefix(b"http://") == Some(host.as_bytes());
        if headers.get_all(header::ORIGIN).iter().any(|origin| !is_own(origin) && !self.origins.contains(origin)) {
            return refuse("a foreign Origin");
        }
        FORWARDING_HEADERS
            .iter()
            .find(|name| headers.contains_key(**name))
            .map_or(Ok(()), |name| refuse(&format!("the header {name}")))
    }
}

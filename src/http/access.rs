//! Who may call what.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use crate::error::{Error, Kind, Result, require};

/// The name of every caller of a server without tokens.
const LOCAL: &str = "local";
const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Api,
    Admin,
}

impl Role {
    /// The role that a path needs once tokens are set. A new route needs a token unless it is listed here.
    pub fn needed_for(path: &str) -> Option<Self> {
        match path {
            "/healthz" | "/readyz" | "/openapi.yaml" | "/caller" => None,
            // The console's files are its sign-in page. All that it shows comes through the API.
            _ if path == "/" || is_under("/console", path) || is_under("/docs", path) => None,
            _ if is_under("/admin", path) => Some(Self::Admin),
            _ => Some(Self::Api),
        }
    }
}

pub(super) fn is_under(prefix: &str, path: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

#[derive(Serialize, ToSchema)]
pub struct Caller {
    /// Whether this server uses tokens.
    tokens: bool,
    /// Null without a valid token.
    #[schema(required, value_type = Option<String>)]
    name: Option<Arc<str>>,
    #[schema(required, inline)]
    role: Option<Role>,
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
    /// Where browsers reach this server, for links to the console.
    pub(super) public_url: Option<String>,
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

    pub fn set_public_url(&mut self, url: &str) -> Result<()> {
        let is_sound = url.parse::<Uri>().is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")));
        require!(is_sound, "invalid_setting", "{url:?} is not a URL such as https://regimen.example");
        self.public_url = Some(url.trim_end_matches('/').to_owned());
        Ok(())
    }

    pub fn has_tokens(&self) -> bool {
        !self.tokens.is_empty()
    }

    /// The caller's name, if they may go on.
    pub(super) fn admit(&self, path: &str, headers: &HeaderMap) -> Result<Arc<str>> {
        if !self.has_tokens() {
            return self.admit_from_this_machine(headers).map(|()| LOCAL.into());
        }
        let Some(needed) = Role::needed_for(path) else { return Ok("anonymous".into()) };
        let unauthenticated = || {
            Error::new(Kind::Unauthenticated, "unauthenticated", "send a valid token as `Authorization: Bearer SECRET`")
        };
        let token = self.token(headers).ok_or_else(unauthenticated)?;
        if token.role < needed {
            return Err(Error::new(Kind::Forbidden, "forbidden", "this route needs an admin's token"));
        }
        Ok(token.name.clone())
    }

    pub(super) fn caller(&self, headers: &HeaderMap) -> Caller {
        if !self.has_tokens() {
            return Caller { tokens: false, name: Some(LOCAL.into()), role: Some(Role::Admin) };
        }
        let (name, role) = self.token(headers).map(|token| (token.name.clone(), token.role)).unzip();
        Caller { tokens: true, name, role }
    }

    fn token(&self, headers: &HeaderMap) -> Option<&Token> {
        let digest = Sha256::digest(bearer(headers)?);
        // Every token is compared, whichever matches.
        self.tokens
            .iter()
            .fold(None, |found, token| if token.digest.ct_eq(&digest[..]).into() { Some(token) } else { found })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs.iter().map(|&(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value))).collect()
    }

    /// The caller's name, or the refusal's code.
    fn verdict(access: &Access, path: &str, sent: &[(&'static str, &'static str)]) -> String {
        access.admit(path, &headers(sent)).map_or_else(|error| error.code.to_owned(), |name| name.to_string())
    }

    #[test]
    fn a_path_needs_its_role_and_a_lookalike_gains_nothing() {
        let mut access = Access::default();
        assert_eq!(access.add_tokens("ward:a, lab:b\n", Role::Api).unwrap(), 2);
        access.add_tokens("analyst:c", Role::Admin).unwrap();
        let as_each = |path| {
            ["Basic c", "Bearer z", "bearer b", "Bearer c"]
                .map(|sent| verdict(&access, path, &[("authorization", sent)]))
        };
        for path in ["/", "/healthz", "/docs", "/console/main.js"] {
            assert_eq!(as_each(path), ["anonymous"; 4]);
        }
        for path in ["/v1/programs", "/docsx", "/healthz/", "/administer"] {
            assert_eq!(as_each(path), ["unauthenticated", "unauthenticated", "lab", "analyst"]);
        }
        assert_eq!(as_each("/admin/audit"), ["unauthenticated", "unauthenticated", "forbidden", "analyst"]);
        assert_eq!(access.caller(&headers(&[])).role, None);
    }

    #[test]
    fn without_tokens_only_own_and_named_origins_pass() {
        let mut access = Access::default();
        access.allow_origin("https://ward.example").unwrap();
        let from = |host, origin| verdict(&access, "/admin", &[("host", host), ("origin", origin)]);
        assert_eq!([from("localhost:1", "http://localhost:1"), from("[::1]", "https://ward.example")], [LOCAL; 2]);
        assert_eq!([from("localhost:1", "http://localhost:2"), from("10.0.0.1", "http://10.0.0.1")], ["not_local"; 2]);
        assert_eq!(verdict(&access, "/", &[("host", "localhost"), ("via", "proxy")]), "not_local");
    }

    #[test]
    fn unsound_settings_are_refused() {
        for list in ["secret", ":secret", "ward:", "ward:two words", "ward:same,lab:same"] {
            assert!(Access::default().add_tokens(list, Role::Api).is_err(), "{list}");
        }
        for origin in ["*", "ward.example", "https://*.example", "https://ward.example/page"] {
            assert!(Access::default().allow_origin(origin).is_err(), "{origin}");
        }
        let mut access = Access::default();
        assert!(access.set_public_url("javascript://x").is_err());
        access.set_public_url("https://regimen.example/").unwrap();
        assert_eq!(access.public_url.unwrap(), "https://regimen.example");
    }
}

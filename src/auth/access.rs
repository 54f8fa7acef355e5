//! Tokens, and the rules of a server that has none.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use utoipa::ToSchema;

use super::principal::{Principal, Role};
use crate::error::{Error, Kind, Result, require};

/// The name of every caller of a server without tokens.
const LOCAL: &str = "local";
const LEAST_SECRET_CHARS: usize = 16;
const FORWARDING_HEADERS: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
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
    pub origins: Vec<HeaderValue>,
    /// Where browsers reach this server, for links to the console.
    pub public_url: Option<String>,
}

impl Access {
    /// Adds `name:secret` pairs, separated by commas or lines. From a `#` that begins a pair, the line is a comment.
    /// Returns how many there were.
    pub fn add_tokens(&mut self, list: &str, role: Role) -> Result<usize> {
        let lines = list.lines().map(|line| line.split(',').map(str::trim).take_while(|pair| !pair.starts_with('#')));
        let pairs: Vec<&str> = lines.flatten().filter(|pair| !pair.is_empty()).collect();
        for (position, pair) in (1..).zip(&pairs) {
            let (name, secret) = pair.split_once(':').unwrap_or_default();
            // Other ways to comment a token out, such as // and ;, must not pass for a name.
            let is_sound =
                name.starts_with(char::is_alphanumeric) && secret.bytes().all(|byte| byte.is_ascii_graphic());
            require!(
                is_sound,
                "invalid_setting",
                "token {position} is not name:secret, with a name that begins with a letter or digit and a secret of visible ASCII"
            );
            require!(
                secret.len() >= LEAST_SECRET_CHARS,
                "invalid_setting",
                "token {position} has a secret of fewer than {LEAST_SECRET_CHARS} characters; `regimen secrets` makes good ones"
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

    /// A server without tokens serves only this machine, on every route.
    pub fn check_reachable(&self, headers: &HeaderMap) -> Result<()> {
        if self.has_tokens() { Ok(()) } else { self.admit_from_this_machine(headers) }
    }

    pub fn principal(&self, headers: &HeaderMap) -> Result<Principal> {
        if !self.has_tokens() {
            return Ok(Principal::with_role(LOCAL.into(), Role::Admin));
        }
        let unauthenticated = || {
            Error::new(Kind::Unauthenticated, "unauthenticated", "send a valid token as `Authorization: Bearer SECRET`")
        };
        self.token(headers)
            .map(|token| Principal::with_role(token.name.clone(), token.role))
            .ok_or_else(unauthenticated)
    }

    pub fn caller(&self, headers: &HeaderMap) -> Caller {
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
    use crate::auth::Grant;

    fn headers(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs.iter().map(|&(name, value)| (name.parse().unwrap(), HeaderValue::from_static(value))).collect()
    }

    const SECRETS: [&str; 3] = ["aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb", "cccccccccccccccc"];

    /// The caller's name, or the refusal's code.
    fn verdict(access: &Access, grant: Grant, secret: &str) -> String {
        let sent = HeaderMap::from_iter([(header::AUTHORIZATION, format!("bearer {secret}").parse().unwrap())]);
        let admitted = access.principal(&sent).and_then(|principal| principal.require(grant).map(|()| principal.name));
        admitted.map_or_else(|error| error.code.to_owned(), |name| name.to_string())
    }

    #[test]
    fn a_token_has_the_grants_of_its_role_and_a_commented_one_has_none() {
        let [a, b, c] = SECRETS;
        let mut access = Access::default();
        assert_eq!(access.add_tokens(&format!("  # old:x, older:{a}\r\nlab:{b}, #gone:{a}\n"), Role::Api).unwrap(), 1);
        access.add_tokens(&format!("analyst:{c}"), Role::Admin).unwrap();
        let as_each = |grant| SECRETS.map(|secret| verdict(&access, grant, secret));
        assert_eq!(as_each(Grant::Care), ["unauthenticated", "lab", "analyst"]);
        assert_eq!(as_each(Grant::Admin), ["unauthenticated", "forbidden", "analyst"]);
        assert_eq!(access.caller(&headers(&[])).role, None);
    }

    #[test]
    fn without_tokens_only_own_and_named_origins_pass() {
        let mut access = Access::default();
        access.allow_origin("https://ward.example").unwrap();
        let passes = |host, name, value| access.check_reachable(&headers(&[("host", host), (name, value)])).is_ok();
        assert!(passes("localhost:1", "origin", "http://localhost:1"));
        assert!(passes("[::1]", "origin", "https://ward.example"));
        assert!(!passes("localhost:1", "origin", "http://localhost:2"));
        assert!(!passes("10.0.0.1", "origin", "http://10.0.0.1"));
        assert!(!passes("localhost", "via", "proxy"));
    }

    #[test]
    fn unsound_settings_are_refused() {
        for list in
            ["$", ":$", "ward:", "ward:1", "ward:fifteen-letters", "ward:$ $", "ward:$,lab:$", "// ward:$", ";ward:$"]
        {
            assert!(Access::default().add_tokens(&list.replace('$', SECRETS[0]), Role::Api).is_err(), "{list}");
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

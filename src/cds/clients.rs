//! Health records that sign in with a JWT. Their keys are only ever those that an admin has set; `jku` is not fetched.

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::service::Cds;
use crate::auth::Principal;
use crate::error::{Error, Kind, Result, quoted, require};
use crate::json;
use crate::store::{Actor, Document};

const CLOCK_SKEW_SECONDS: u64 = 60;
/// 2,048 bits in base 64.
const LEAST_MODULUS_CHARS: usize = 342;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = CdsClient)]
pub struct Client {
    /// Its tokens' `iss`.
    issuer: String,
    /// Where it reaches this server. A token's `aud` must be this and then the path that is called.
    #[schema(example = "https://regimen.example")]
    base_url: String,
    /// Public JWKs, each with a `kid`: P-384 for ES384, or RSA of 2,048 bits or more for RS384.
    #[schema(value_type = Vec<Object>)]
    keys: Vec<Jwk>,
}

#[derive(Serialize, ToSchema)]
pub struct NamedClient {
    name: String,
    client: Client,
}

#[derive(Deserialize)]
struct Issuer {
    iss: String,
}

#[derive(Deserialize)]
struct Claims {
    exp: f64,
    iat: f64,
    jti: String,
}

/// The key decides the algorithm, so a token cannot choose a weaker one.
fn algorithm_of(key: &Jwk) -> Option<Algorithm> {
    match &key.algorithm {
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => Some(Algorithm::ES384),
        AlgorithmParameters::RSA(key) if key.n.len() >= LEAST_MODULUS_CHARS => Some(Algorithm::RS384),
        _ => None,
    }
}

fn refused(why: &str) -> Error {
    Error::new(Kind::Unauthenticated, "invalid_jwt", format!("the JWT {why}"))
}

impl Client {
    fn check(&self) -> Result<()> {
        require!(
            !self.issuer.is_empty() && !self.keys.is_empty(),
            "invalid_field",
            "a client needs an `issuer` and `keys`"
        );
        let is_url = ["https://", "http://"].iter().any(|scheme| self.base_url.starts_with(scheme));
        require!(is_url, "invalid_field", "base_url must begin with https:// or http://");
        for (index, key) in self.keys.iter().enumerate() {
            let is_usable =
                key.common.key_id.is_some() && algorithm_of(key).is_some() && DecodingKey::from_jwk(key).is_ok();
            require!(
                is_usable,
                "invalid_field",
                "keys[{index}] must have a kid, and be a P-384 key or an RSA key of 2,048 bits or more"
            );
        }
        Ok(())
    }

    fn verify(&self, token: &str, path: &str) -> Result<Claims> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| refused("has an unreadable header or algorithm"))?;
        let key = self
            .keys
            .iter()
            .find(|key| key.common.key_id == header.kid)
            .ok_or_else(|| refused("names no known key in `kid`"))?;
        let mut validation = Validation::new(algorithm_of(key).ok_or_else(|| refused("names a key that is too weak"))?);
        validation.set_required_spec_claims(&["aud", "exp"]);
        validation.set_audience(&[format!("{}{path}", self.base_url.trim_end_matches('/'))]);
        // A token may seem to come from the near future, but gets no time past its expiry.
        (validation.leeway, validation.reject_tokens_expiring_in_less_than) = (CLOCK_SKEW_SECONDS, CLOCK_SKEW_SECONDS);
        validation.validate_nbf = true;
        let verified =
            DecodingKey::from_jwk(key).and_then(|key| jsonwebtoken::decode::<Claims>(token, &key, &validation));
        let claims = verified.map(|verified| verified.claims).map_err(|error| match error.kind() {
            ErrorKind::InvalidAlgorithm => refused("must be signed with its key's algorithm, ES384 or RS384"),
            ErrorKind::InvalidAudience => refused("must have the URL that is called as its `aud`"),
            ErrorKind::ExpiredSignature => refused("has expired"),
            ErrorKind::ImmatureSignature => refused("is not valid yet"),
            ErrorKind::MissingRequiredClaim(_) | ErrorKind::Json(_) => {
                refused("needs `iss`, `aud`, `exp`, `iat` and `jti`")
            }
            _ => refused("has a wrong signature"),
        })?;
        let latest = jsonwebtoken::get_current_timestamp() + CLOCK_SKEW_SECONDS;
        if claims.iat > latest as f64 { Err(refused("is not valid yet")) } else { Ok(claims) }
    }
}

impl Cds {
    /// The caller, if `token` is a JWT from a known issuer. Each JWT is good for one call.
    pub async fn sign_in(&self, token: &str, path: &str) -> Result<Option<Principal>> {
        let Ok(Issuer { iss }) = jsonwebtoken::dangerous::insecure_decode_claims(token) else { return Ok(None) };
        let clients = self.clients().await?;
        let Some(NamedClient { name, client }) = clients.iter().find(|named| named.client.issuer == iss) else {
            return Ok(None);
        };
        let claims = client.verify(token, path)?;
        if !self.store.spend_token(&json::write(&[&iss, &claims.jti]), claims.exp as i64).await? {
            return Err(refused("has been used before; each call needs a new `jti`"));
        }
        Ok(Some(Principal::health_record(name)))
    }

    pub async fn clients(&self) -> Result<Vec<NamedClient>> {
        let stored = self.store.documents(Document::Client).await?;
        stored.into_iter().map(|(name, client)| Ok(NamedClient { name, client: json::read(&client)? })).collect()
    }

    pub async fn set_client(&self, actor: &Actor, name: &str, client: &Client) -> Result<()> {
        client.check()?;
        if let Some(other) =
            self.clients().await?.iter().find(|other| other.name != name && other.client.issuer == client.issuer)
        {
            return Err(Error::conflict(
                "issuer_in_use",
                format!("the client {} has this issuer", quoted(&other.name)),
            ));
        }
        let entry = actor.did("set_cds_client").with(serde_json::json!({"name": name, "client": client}));
        self.store.set_document(Document::Client, name, Some(json::write(client)), &entry).await.map(drop)
    }

    pub async fn delete_client(&self, actor: &Actor, name: &str) -> Result<()> {
        let entry = actor.did("delete_cds_client").with(serde_json::json!({"name": name}));
        let unknown = || Error::not_found("unknown_client", format!("there is no client {}", quoted(name)));
        self.store.set_document(Document::Client, name, None, &entry).await?.then_some(()).ok_or_else(unknown)
    }
}

//! Who is calling.

use std::net::IpAddr;
use std::path::PathBuf;

use axum::http::{HeaderMap, Uri, header};
use subtle::ConstantTimeEq;

use super::{Config, Secret, Service};
use crate::capture::table::text;
use crate::error::fail;
use crate::{Error, Result};

/// A key's hash. Comparing hashes takes the same time whatever the length of a guess.
type Hashed = [u8; 32];

fn hashed(key: &[u8]) -> Hashed {
    blake3::derive_key("irislive 2027 API key", key)
}

pub(super) struct Keys {
    api: Vec<Hashed>,
    admin: Vec<Hashed>,
}

/// Whoever made a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// `anonymous`, or `key-` or `admin-` and the start of the key's hash.
    pub id: String,
    /// Whether they sent the admin key.
    pub is_admin: bool,
}

impl Keys {
    pub(super) fn load(config: &Config) -> Result<Self> {
        let gather = |given: &[Secret], file: &Option<PathBuf>, flag: &str| -> Result<Vec<Hashed>> {
            let mut keys: Vec<String> = given.iter().map(|key| key.reveal().trim().to_owned()).collect();
            if let Some(path) = file {
                let bytes = std::fs::read(path).map_err(|cause| Error::from(cause).about(path.display()))?;
                let lines: Vec<String> = text(&bytes).split_whitespace().map(str::to_owned).collect();
                keys.extend(if lines.is_empty() { vec![String::new()] } else { lines });
            }
            // An unset variable or an empty secret must not quietly leave the service open.
            if keys.iter().any(String::is_empty) {
                fail!(InvalidField, "{flag} or its file is empty");
            }
            Ok(keys.iter().map(|key| hashed(key.as_bytes())).collect())
        };
        let api = gather(&config.api_key, &config.api_key_file, "--api-key")?;
        let admin = gather(config.admin_key.as_slice(), &config.admin_key_file, "--admin-key")?;
        if admin.iter().any(|key| api.contains(key)) {
            fail!(InvalidField, "--admin-key must differ from every --api-key");
        }
        Ok(Self { api, admin })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.api.is_empty() && self.admin.is_empty()
    }
}

impl Service {
    /// The caller that a request's headers show.
    pub fn authenticate(&self, uri: &Uri, headers: &HeaderMap) -> Result<Caller> {
        let Some(authorization) = headers.get(header::AUTHORIZATION).filter(|_| !self.keys.is_empty()) else {
            if !(self.config.allow_anonymous || (self.keys.api.is_empty() && self.config.listen.ip().is_loopback())) {
                fail!(Unauthorized, "send a key as `Authorization: Bearer KEY`");
            }
            self.refuse_foreign_pages(uri, headers)?;
            return Ok(Caller { id: "anonymous".to_owned(), is_admin: false });
        };
        let bearer =
            authorization.as_bytes().split_at_checked(7).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "));
        let offered = hashed(bearer.map_or(&[], |(_, key)| key.trim_ascii()));
        let is_among = |keys: &[Hashed]| {
            bool::from(keys.iter().fold(0.into(), |found: subtle::Choice, key| found | key.ct_eq(&offered)))
        };
        let (is_admin, is_known) = (is_among(&self.keys.admin), is_among(&self.keys.api));
        if !(is_admin || is_known) {
            fail!(Unauthorized, "the key is not known");
        }
        Ok(Caller {
            id: format!("{}-{}", if is_admin { "admin" } else { "key" }, &blake3::hash(&offered).to_hex()[..16]),
            is_admin,
        })
    }

    /// With no key to lack, any web page that the operator visits could call the service. Browsers name such a page
    /// in `Origin`. One that points its own domain at this machine (DNS rebinding) gives itself away in `Host`.
    fn refuse_foreign_pages(&self, uri: &Uri, headers: &HeaderMap) -> Result<()> {
        let get = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = get("host").or(uri.authority().map(|authority| authority.as_str())).unwrap_or("localhost");
        let is_own =
            |origin: &str| origin.split_once("://").is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host));
        if !get("origin").is_none_or(is_own) || matches!(get("sec-fetch-site"), Some("cross-site" | "same-site")) {
            fail!(Forbidden, "a page from another origin cannot call the service without a key");
        }
        // A name with no dot, such as a proxy gives its upstream, cannot be registered by a stranger.
        let name = host.split(':').next().unwrap_or(host).to_ascii_lowercase();
        if !(self.config.allow_anonymous
            || !name.contains('.')
            || name.ends_with(".localhost")
            || name.parse::<IpAddr>().is_ok())
        {
            fail!(
                Forbidden,
                "without a key the service answers only to a local host name; set --api-key to serve others"
            );
        }
        Ok(())
    }

    /// Refuses anyone but the admin.
    pub fn require_admin(&self, caller: &Caller, action: &str) -> Result<()> {
        match caller.is_admin {
            true => Ok(()),
            false if self.keys.admin.is_empty() => {
                fail!(Forbidden, "{action} needs the admin key, and the service was started without --admin-key")
            }
            false if caller.id == "anonymous" => fail!(Unauthorized, "{action} needs the admin key"),
            false => fail!(Forbidden, "{action} needs the admin key"),
        }
    }

    /// Where keys are set, keeps from all but the admin what would help an attacker tune.
    pub fn require_insider(&self, caller: &Caller, action: &str) -> Result<()> {
        if self.keys.is_empty() { Ok(()) } else { self.require_admin(caller, action) }
    }
}

//! Who is calling, and what they may do.

use std::net::IpAddr;

use super::{Caller, Role, Service};
use crate::Result;
use crate::error::fail;

/// What comes before the key in `Authorization`.
const SCHEME: &[u8] = b"bearer ";

/// The headers of a request that say who sent it.
pub(crate) struct Credentials<'a> {
    /// `Authorization`.
    pub authorization: Option<&'a [u8]>,
    /// `Host`, or HTTP/2's authority.
    pub host: &'a str,
    /// `Origin`.
    pub origin: Option<&'a str>,
    /// `Sec-Fetch-Site`.
    pub fetch_site: Option<&'a str>,
}

impl Service {
    /// The caller that `credentials` show. Whether keys are needed follows from the flags alone, so a key file that
    /// loses its last key closes the service and does not open it.
    pub(crate) fn authenticate(&self, credentials: &Credentials) -> Result<Caller> {
        let config = &self.config;
        let Some(authorization) = credentials.authorization.filter(|_| config.has_keys()) else {
            if !(config.allow_anonymous || (!config.has_api_keys() && config.listen.ip().is_loopback())) {
                fail!(Unauthorized, "send a key as `Authorization: Bearer KEY`");
            }
            return self.refuse_foreign_pages(credentials).map(|()| Caller::anonymous());
        };
        let bearer =
            authorization.split_at_checked(SCHEME.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME));
        match bearer.and_then(|(_, key)| self.keys.get().caller(key.trim_ascii())) {
            Some(caller) => Ok(caller),
            None => fail!(Unauthorized, "the key is not known"),
        }
    }

    /// With no key to lack, any web page that the operator visits could call the service. Browsers name such a page
    /// in `Origin`. One that points its own domain at this machine (DNS rebinding) gives itself away in `Host`.
    fn refuse_foreign_pages(&self, &Credentials { host, origin, fetch_site, .. }: &Credentials) -> Result<()> {
        let is_own =
            |origin: &str| origin.split_once("://").is_some_and(|(_, origin)| origin.eq_ignore_ascii_case(host));
        if !origin.is_none_or(is_own) || matches!(fetch_site, Some("cross-site" | "same-site")) {
            fail!(Forbidden, "a page from another origin cannot call the service without a key");
        }
        // A name with no dot, such as a proxy gives its upstream, cannot be registered by a stranger.
        let name = host.split(':').next().unwrap_or(host).to_ascii_lowercase();
        let is_local = !name.contains('.') || name.ends_with(".localhost") || name.parse::<IpAddr>().is_ok();
        if !(self.config.allow_anonymous || is_local) {
            fail!(
                Forbidden,
                "without a key the service answers only to a local host name; set --api-key to serve others"
            );
        }
        Ok(())
    }

    /// Refuses anyone but the admin.
    pub(super) fn require_admin(&self, caller: &Caller, action: &str) -> Result<()> {
        match caller.role {
            Role::Admin => Ok(()),
            _ if !self.config.has_admin_key() => {
                fail!(Forbidden, "{action} needs the admin key, and the service was started without --admin-key")
            }
            Role::Anonymous => fail!(Unauthorized, "{action} needs the admin key"),
            Role::Client => fail!(Forbidden, "{action} needs the admin key"),
        }
    }

    /// Where keys are set, keeps from all but the admin what would help an attacker tune.
    pub(super) fn require_admin_if_keyed(&self, caller: &Caller, action: &str) -> Result<()> {
        if self.config.has_keys() { self.require_admin(caller, action) } else { Ok(()) }
    }
}

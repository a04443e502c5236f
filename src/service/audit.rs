//! The calls that read the audit log. A key sees only its own records, and the admin all.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::answer::json_error;
use super::resources::Need;
use super::{AuditRecord, Call, Fields, Role, Upload};
use crate::error::fail;
use crate::store::{MOST_PAGE_BYTES, Page, Search};
use crate::verify::Outcome;
use crate::{Code, Error, Result};

/// How many records a page has unless the caller says, and the most that it may ask for.
const DEFAULT_LIMIT: u32 = 50;
const MOST_LIMIT: u32 = 1000;

/// A page of audit records.
#[derive(Serialize, utoipa::ToSchema)]
pub struct Verifications {
    /// Newest first.
    #[schema(value_type = Vec<AuditRecord>)]
    pub verifications: Vec<Box<RawValue>>,
    /// Send this as `cursor` for the next page. It is `null` on the last.
    pub next: Option<String>,
}

impl TryFrom<Page> for Verifications {
    type Error = Error;

    fn try_from(Page { rows, next }: Page) -> Result<Self> {
        let verifications =
            rows.into_iter().map(|row| RawValue::from_string(row.record).map_err(json_error)).collect::<Result<_>>()?;
        Ok(Self { verifications, next: next.map(|cursor| cursor.to_string()) })
    }
}

impl Fields {
    /// The request that the fields of a search make.
    pub(crate) fn search(&self) -> Result<Search> {
        let outcomes = [Outcome::Live, Outcome::Attack, Outcome::Undetermined].map(<&str>::from);
        if self.verdict.as_deref().is_some_and(|verdict| !outcomes.contains(&verdict)) {
            return Err(Error::invalid("verdict", "expected live, attack or undetermined"));
        }
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MOST_LIMIT).contains(&limit) {
            return Err(Error::invalid("limit", format!("it must be from 1 to {MOST_LIMIT}")));
        }
        Ok(Search {
            caller: self.caller.clone(),
            transaction_id: self.transaction_id.clone(),
            subject: self.subject.clone(),
            verdict: self.verdict.clone(),
            since: self.since.as_deref().map(|text| time("since", text)).transpose()?,
            until: self.until.as_deref().map(|text| time("until", text)).transpose()?,
            cursor: self.cursor.as_deref().map(str::parse).transpose()?,
            limit: limit as usize,
            is_oldest_first: false,
        })
    }
}

/// An RFC 3339 time, or the start of a day in UTC. A query string turns an offset's `+` into a space.
fn time(field: &str, text: &str) -> Result<Timestamp> {
    let at = text.parse().or_else(|_| text.replace(' ', "+").parse()).or_else(|_| format!("{text}T00:00:00Z").parse());
    at.map_err(|_| Error::invalid(field, "expected a time such as 2027-01-31T09:00:00Z, or a date"))
}

impl Call {
    /// The [`AuditRecord`] of `request_id` as JSON. To anyone but its maker and the admin, it does not exist.
    pub(crate) async fn verification(&self, request_id: &str) -> Result<String> {
        let found = match Uuid::try_parse(request_id) {
            Ok(id) => self.query(self.service.store.verification(&id.to_string())).await?,
            Err(_) => None,
        };
        let visible = found.filter(|row| self.caller.role == Role::Admin || *row.caller == *self.caller.id);
        visible
            .map(|row| row.record)
            .ok_or_else(|| Error::new(Code::NotFound, "this key has no verification with that request_id"))
    }
}

impl Upload {
    /// The records that the fields ask for.
    pub(crate) async fn search(self) -> Result<Verifications> {
        let (mut search, call) = (self.fields.search()?, &self.call);
        let own = call.caller.id.to_string();
        match call.caller.role {
            Role::Admin => {}
            // On a network, those without a key are strangers to each other.
            Role::Anonymous if !call.service.config.listen.ip().is_loopback() => {
                fail!(Unauthorized, "searching needs a key")
            }
            _ if *search.caller.get_or_insert(own.clone()) != own => {
                return Err(Error::new(Code::Forbidden, "only the admin key sees another's records").in_field("caller"));
            }
            _ => {}
        }
        let store = &call.service.store;
        let found = call.query(async {
            if (search.verdict.is_some() || search.transaction_id.is_some()) && store.index_old_records().await? {
                fail!(
                    Unavailable,
                    "an earlier release's records are still being indexed, and would be missed; retry shortly"
                );
            }
            // The page is held as rows, and then as the answer.
            let _memory = call
                .resources
                .acquire(Need::Scratch((2 * MOST_PAGE_BYTES).min(call.service.config.memory_budget() / 2)))
                .await?;
            store.search(&search).await?.try_into()
        });
        found.await
    }
}

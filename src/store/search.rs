//! Reading the audit log.

use futures_util::TryStreamExt;
use jiff::Timestamp;
use sqlx::{Arguments, AssertSqlSafe};

use super::failure::timed;
use super::row::COLUMNS;
use super::{Row, Store};
use crate::{Error, Result};

/// A page ends early once its records take this much, so that its size does not follow theirs.
pub(crate) const MOST_PAGE_BYTES: usize = 4 << 20;

/// Which records to find. Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// The name of the key.
    pub caller: Option<String>,
    /// The caller's name for the call.
    pub transaction_id: Option<String>,
    /// The caller's name for the person.
    pub subject: Option<String>,
    /// The verdict.
    pub verdict: Option<String>,
    /// From this time on.
    pub since: Option<Timestamp>,
    /// Before this time.
    pub until: Option<Timestamp>,
    /// Where the page before ended.
    pub cursor: Option<Cursor>,
    /// The most records.
    pub limit: usize,
    /// Whether the oldest come first, and not the newest.
    pub is_oldest_first: bool,
}

/// The place of a record in the order of all.
#[derive(Clone, Debug, PartialEq)]
pub struct Cursor {
    created_ms: i64,
    request_id: String,
}

/// Some records, and where the next are if there are more.
pub struct Page {
    /// The records.
    pub rows: Vec<Row>,
    /// The [`Search::cursor`] of the next page.
    pub next: Option<Cursor>,
}

impl Store {
    /// The record of a verdict.
    pub async fn verification(&self, request_id: &str) -> Result<Option<Row>> {
        self.row_by("request_id", request_id).await
    }

    /// The record that has this [`Row::retry_key`].
    pub async fn retried(&self, retry_key: &str) -> Result<Option<Row>> {
        self.row_by("retry_key", retry_key).await
    }

    async fn row_by(&self, column: &'static str, value: &str) -> Result<Option<Row>> {
        let select = AssertSqlSafe(format!("SELECT {COLUMNS} FROM verifications WHERE {column} = $1"));
        timed(sqlx::query_as(select).bind(value).fetch_optional(&self.readers)).await
    }

    /// A page of the records that `search` finds.
    pub async fn search(&self, search: &Search) -> Result<Page> {
        timed(async {
            let (select, values) = search.to_sql().map_err(sqlx::Error::Encode)?;
            // PostgreSQL soon gives a prepared statement one plan for all values. A plan that suits the common verdict
            // `live` would read the whole table for the rare `attack`.
            let mut found =
                sqlx::query_as_with::<_, Row, _>(AssertSqlSafe(select), values).persistent(false).fetch(&self.readers);
            let (mut rows, mut bytes) = (Vec::<Row>::new(), 0);
            while let Some(row) = found.try_next().await? {
                if rows.len() == search.limit || bytes > MOST_PAGE_BYTES {
                    let next = rows
                        .last()
                        .map(|last| Cursor { created_ms: last.created_ms, request_id: last.request_id.clone() });
                    return Ok(Page { rows, next });
                }
                bytes += row.record.len();
                rows.push(row);
            }
            Ok(Page { rows, next: None })
        })
        .await
    }
}

impl Search {
    /// Only this function's own words go into the statement. The caller's are its values.
    fn to_sql(&self) -> Result<(String, sqlx::any::AnyArguments), sqlx::error::BoxDynError> {
        let (mut conditions, mut values) = (vec!["1 = 1".to_owned()], sqlx::any::AnyArguments::default());
        // An id finds few records and a caller most, which SQLite cannot know. Appending nothing to a column keeps its
        // index from being chosen.
        let unindexed = if self.transaction_id.is_some() || self.subject.is_some() { " || ''" } else { "" };
        let subject_unindexed = if self.transaction_id.is_some() { " || ''" } else { "" };
        let texts = [
            ("transaction_id", "", &self.transaction_id),
            ("subject", subject_unindexed, &self.subject),
            ("caller", unindexed, &self.caller),
            ("verdict", unindexed, &self.verdict),
        ];
        for (column, suffix, value) in texts.into_iter().filter(|(.., value)| value.is_some()) {
            values.add(value.clone())?;
            conditions.push(format!("{column}{suffix} = ${}", values.len()));
        }
        for (comparison, time) in [(">=", self.since), ("<", self.until)].into_iter().filter(|(_, time)| time.is_some())
        {
            values.add(time.map(Timestamp::as_millisecond))?;
            conditions.push(format!("created_ms {comparison} ${}", values.len()));
        }
        let (beyond, order) = if self.is_oldest_first { (">", "ASC") } else { ("<", "DESC") };
        if let Some(cursor) = &self.cursor {
            values.add(cursor.created_ms)?;
            values.add(cursor.request_id.clone())?;
            let (time, id) = (values.len() - 1, values.len());
            conditions.push(format!(
                "created_ms {beyond}= ${time} AND (created_ms {beyond} ${time} OR request_id {beyond} ${id})"
            ));
        }
        let (conditions, limit) = (conditions.join(" AND "), self.limit + 1);
        let select = format!(
            "SELECT {COLUMNS} FROM verifications WHERE {conditions} ORDER BY created_ms {order}, request_id {order} LIMIT {limit}"
        );
        Ok((select, values))
    }
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}_{}", self.created_ms, self.request_id)
    }
}

impl std::str::FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text
            .split_once('_')
            .and_then(|(ms, id)| Some(Self { created_ms: ms.parse().ok()?, request_id: id.to_owned() }));
        parts.ok_or_else(|| Error::invalid("cursor", "expected the `next` of the page before"))
    }
}

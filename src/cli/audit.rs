//! `audit`: the log of verdicts, for whoever has the database.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::Value;

use super::database::Database;
use super::flags::{Flags, SharesFields};
use super::output::{emit, emit_json, unless_reader_left};
use crate::capture::{Limits, read_file};
use crate::error::printable;
use crate::service::{Field, Method, PublicKeys, SigningKeys, Verifications};
use crate::store::{Row, Search, Store};
use crate::{Error, Result};

/// The whole log is read this many records at a time.
const PAGE_ROWS: usize = 1000;

#[derive(clap::Args)]
pub(super) struct Audit {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    database: Database,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the newest records that match
    List {
        #[command(flatten)]
        flags: Flags<OnePage>,
        /// Print the service's JSON
        #[arg(long)]
        json: bool,
    },
    /// Print every record that matches as a line of JSON, oldest first
    Export {
        #[command(flatten)]
        flags: Flags<EveryPage>,
    },
    /// Check that no record was edited; exit 1 if any was
    Verify {
        #[command(flatten)]
        flags: Flags<EveryPage>,
        /// Also check each record's signature, by a saved /.well-known/jwks.json; repeat it for retired keys
        #[arg(long, value_name = "FILE")]
        jwks: Vec<PathBuf>,
        /// Or by the service's own key files
        #[arg(long, value_name = "FILE", env = "IRISLIVE_SIGNING_KEY", value_delimiter = ',')]
        signing_key: Vec<PathBuf>,
    },
}

struct OnePage;
struct EveryPage;

impl SharesFields for OnePage {
    const METHODS: &[Method] = &[Method::Search];
    const EXCEPT: &[Field] = &[];
}

impl SharesFields for EveryPage {
    const METHODS: &[Method] = &[Method::Search];
    const EXCEPT: &[Field] = &[Field::Limit, Field::Cursor];
}

impl Audit {
    pub(super) async fn run(self) -> Result<ExitCode> {
        let store = self.database.read().await?;
        let outcome = async {
            // Records from an earlier release cannot be searched or checked until they are indexed.
            while store.index_old_records().await? {}
            self.action.run(&store).await
        };
        let outcome = outcome.await;
        store.close().await;
        outcome
    }
}

impl Action {
    async fn run(self, store: &Store) -> Result<ExitCode> {
        match self {
            Self::List { flags, json: true } => {
                emit_json(&Verifications::try_from(store.search(&flags.0.search()?).await?)?)?
            }
            Self::List { flags, json: false } => {
                let page = store.search(&flags.0.search()?).await?;
                emit(page.rows.iter().map(line).collect::<String>())?;
                page.next.iter().for_each(|next| eprintln!("there are more: add --cursor {next}"));
            }
            Self::Export { flags } => {
                let mut out = std::io::BufWriter::new(std::io::stdout());
                // A reader that has left, as `head` does, ends the export and is no failure.
                let mut written = Ok(());
                for_each_row(store, flags.0.search()?, |row| {
                    written = writeln!(out, "{}", row.record);
                    written.is_ok()
                })
                .await?;
                written.and_then(|()| out.flush()).or_else(unless_reader_left)?;
            }
            Self::Verify { flags, jwks, signing_key } => {
                return verify(store, flags.0.search()?, &public_keys(&jwks, &signing_key)?).await;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Visits each record that `search` finds, oldest first, until `visit` returns false.
async fn for_each_row(store: &Store, search: Search, mut visit: impl FnMut(&Row) -> bool) -> Result<()> {
    let mut search = Search { limit: PAGE_ROWS, is_oldest_first: true, ..search };
    loop {
        let page = store.search(&search).await?;
        if !page.rows.iter().all(&mut visit) || page.next.is_none() {
            return Ok(());
        }
        search.cursor = page.next;
    }
}

async fn verify(store: &Store, search: Search, keys: &PublicKeys) -> Result<ExitCode> {
    let (mut checked, mut faulty) = (0u64, 0u64);
    for_each_row(store, search, |row| {
        checked += 1;
        if let Some(fault) = keys.seal_fault(row) {
            faulty += 1;
            // If the reader has left, the exit status still reports the fault.
            let _ = emit(format!("{}: {fault}\n", one_line(&row.request_id)));
        }
        true
    })
    .await?;
    let by =
        if keys.keys.is_empty() { "digest alone; give --jwks to check signatures too" } else { "digest and signature" };
    emit(format!("{faulty} of {checked} records failed, by {by}\n"))?;
    Ok(if faulty == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn public_keys(jwks: &[PathBuf], signing_keys: &[PathBuf]) -> Result<PublicKeys> {
    let read =
        |paths: &[PathBuf]| paths.iter().map(|path| read_file(path, &Limits::default())).collect::<Result<Vec<_>>>();
    let mut all = SigningKeys::read(&read(signing_keys)?)?.public().clone();
    for file in read(jwks)? {
        match serde_json::from_slice(&file).map_err(|cause| Error::invalid("--jwks", cause))? {
            PublicKeys { keys } if keys.is_empty() => return Err(Error::invalid("--jwks", "the file holds no keys")),
            PublicKeys { keys } => all.keys.extend(keys),
        }
    }
    Ok(all)
}

fn line(row: &Row) -> String {
    let record: Value = serde_json::from_str(&row.record).unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let at = jiff::Timestamp::from_millisecond(row.created_ms).unwrap_or_default();
    let ids = [("subject", &row.subject), ("transaction", &row.transaction_id)];
    let ids: String = ids.into_iter().filter_map(|(name, id)| Some(format!("  {name} {:?}", id.as_ref()?))).collect();
    let verdict = format!("{} {}", text(&record["verdict"]), text(&record["reasons"][0]["code"]));
    one_line(&format!("{at:.0}  {}  {verdict:<31} {:<8} by {}{ids}", row.request_id, text(&record["call"]), row.caller))
        + "\n"
}

/// An edited record may hold anything.
fn one_line(text: &str) -> String {
    printable(text, usize::MAX).replace('\n', "\\n")
}

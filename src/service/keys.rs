//! The keys that may call the service, and their names.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::watch;

use super::{Config, Reloaded, Secret};
use crate::capture::table::text;
use crate::error::fail;
use crate::{Error, Result};

/// Away from loopback a key must be this long, so that it cannot be guessed over the network.
const LEAST_KEY_LETTERS: usize = 16;
/// A name is written to every audit record and log line of its key.
const MOST_NAME_BYTES: usize = 64;
/// A key with no name is called after this many hexadecimal digits of its hash.
const HASH_DIGITS: usize = 16;
const ANONYMOUS: &str = "anonymous";

/// Whoever made a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Their key's name, which owns their records and challenges. A key with no name is called `key-` or `admin-` and
    /// the start of its hash.
    pub id: Arc<str>,
    /// What they may do.
    pub role: Role,
}

/// The kind of key that a caller sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// None.
    Anonymous,
    /// One of `--api-key`.
    Client,
    /// One of `--admin-key`.
    Admin,
}

impl Caller {
    /// A caller with no key.
    pub fn anonymous() -> Self {
        Self { id: ANONYMOUS.into(), role: Role::Anonymous }
    }
}

/// The callers, by the hashes of their keys. How long a hash takes to look up says nothing about any key.
#[derive(Clone)]
pub(super) struct Keys {
    callers: HashMap<[u8; 32], Caller>,
    least_letters: usize,
}

impl Keys {
    /// The keys in `config`'s flags and files.
    pub(super) fn watch(config: &Config, reloads: &watch::Sender<()>) -> Result<Reloaded<Self>> {
        let least_letters = if config.listen.ip().is_loopback() { 1 } else { LEAST_KEY_LETTERS };
        let mut given = Self { callers: HashMap::new(), least_letters };
        let mut add =
            |key: &Secret, role, flag| given.add(None, key.reveal().trim(), role).map_err(|error| error.about(flag));
        config.api_key.iter().try_for_each(|key| add(key, Role::Client, "--api-key"))?;
        config.admin_key.iter().try_for_each(|key| add(key, Role::Admin, "--admin-key"))?;
        let files = [(&config.api_key_file, Role::Client), (&config.admin_key_file, Role::Admin)];
        let files: Vec<_> = files.into_iter().filter_map(|(path, role)| Some((path.clone()?, role))).collect();
        let (paths, is_first) = (files.iter().map(|(path, _)| path.clone()).collect(), std::cell::Cell::new(true));
        Reloaded::new("keys", paths, reloads, move |contents| {
            let mut keys = given.clone();
            for ((path, role), content) in files.iter().zip(contents) {
                // At the start an empty file is a secret that was not mounted. Later, it revokes its last key.
                if keys.add_file(&text(content), *role).map_err(|error| error.about(path.display()))? == 0
                    && is_first.get()
                {
                    fail!(InvalidField, "{} is empty of keys", path.display());
                }
            }
            is_first.set(false);
            Ok(keys)
        })
    }

    pub(super) fn caller(&self, key: &[u8]) -> Option<Caller> {
        self.callers.get(&hashed(key)).cloned()
    }

    /// Adds the lines `KEY` or `NAME KEY`, and counts them. A word that starts with `#` starts a comment.
    fn add_file(&mut self, file: &str, role: Role) -> Result<usize> {
        let mut count = 0;
        for (index, line) in file.lines().enumerate() {
            let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            let added = match words[..] {
                [] => continue,
                [key] => self.add(None, key, role),
                [name, key] => self.add(Some(name), key, role),
                _ => Err(Error::new(crate::Code::InvalidField, "expected KEY or NAME KEY; start a comment with #")),
            };
            added.map_err(|error| error.about(format_args!("line {}", index + 1)))?;
            count += 1;
        }
        Ok(count)
    }

    /// No error quotes the key or the name, which may be a key in the wrong place.
    fn add(&mut self, name: Option<&str>, key: &str, role: Role) -> Result<()> {
        if key.is_empty() {
            fail!(InvalidField, "the key is empty");
        }
        if key.chars().count() < self.least_letters {
            fail!(
                InvalidField,
                "away from loopback a key needs {LEAST_KEY_LETTERS} characters; make one with `openssl rand -hex 24`"
            );
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if name.is_some_and(|name| name.len() > MOST_NAME_BYTES || !name.chars().all(is_plain) || name == ANONYMOUS) {
            fail!(
                InvalidField,
                "a name is up to {MOST_NAME_BYTES} letters, digits, dots, underscores or hyphens, and not {ANONYMOUS}"
            );
        }
        let hash = hashed(key.as_bytes());
        let prefix = if role == Role::Admin { "admin" } else { "key" };
        let id =
            name.map_or_else(|| format!("{prefix}-{}", &blake3::hash(&hash).to_hex()[..HASH_DIGITS]), str::to_owned);
        let caller = Caller { id: id.into(), role };
        if role == Role::Admin && self.callers.values().any(|other| other.id == caller.id && other.role != role) {
            fail!(InvalidField, "the admin key's name is also that of an API key");
        }
        match self.callers.insert(hash, caller.clone()) {
            Some(other) if other.role != role => fail!(InvalidField, "--admin-key must differ from every --api-key"),
            Some(other) if other != caller => fail!(InvalidField, "this key is already there under another name"),
            _ => Ok(()),
        }
    }
}

fn hashed(key: &[u8]) -> [u8; 32] {
    blake3::derive_key("irislive 2027 API key", key)
}

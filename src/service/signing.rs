//! The keys that sign receipts and audit records, and the public keys that check them.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::Row;
use crate::{Code, Error, Result};

/// What a seal's signature covers starts with this. No JWS has a space, so neither can pass for the other.
const SEAL_CONTEXT: &str = "irislive audit seal ";

/// Ed25519 keys, of which the first signs and all are published. There may be none.
pub(crate) struct SigningKeys {
    signer: Option<Ed25519KeyPair>,
    public: PublicKeys,
}

/// A JSON Web Key Set (RFC 7517).
#[derive(Clone, Debug, Default, Serialize, Deserialize, utoipa::ToSchema)]
pub(crate) struct PublicKeys {
    /// The key that signs now comes first.
    pub keys: Vec<PublicKey>,
}

/// An Ed25519 key as a JSON Web Key (RFC 8037).
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub(crate) struct PublicKey {
    /// `OKP`.
    pub kty: String,
    /// `Ed25519`.
    pub crv: String,
    /// The key, in base64url.
    pub x: String,
    /// Its RFC 7638 thumbprint, by which a receipt names it.
    pub kid: String,
    /// `EdDSA`.
    pub alg: String,
    /// `sig`.
    pub r#use: String,
}

impl SigningKeys {
    /// The keys in these PKCS#8 PEM `files`.
    pub(crate) fn read(files: &[Vec<u8>]) -> Result<Self> {
        let read = |(index, pem): (usize, &Vec<u8>)| {
            let der = PrivatePkcs8KeyDer::from_pem_slice(pem).ok();
            // OpenSSL leaves the public key out of the file, which the stricter reader refuses.
            der.and_then(|der| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok()).ok_or_else(
                || {
                    let problem = "is no Ed25519 key in PKCS#8 PEM; make one with `openssl genpkey -algorithm ed25519`";
                    Error::invalid("--signing-key", format!("file {} {problem}", index + 1))
                },
            )
        };
        files.iter().enumerate().map(read).collect::<Result<_>>().map(Self::of)
    }

    /// A new key, which lasts as long as the process.
    pub(super) fn temporary() -> Result<Self> {
        let key = Ed25519KeyPair::from_seed_unchecked(&rand::random::<[u8; 32]>());
        key.map(|key| Self::of(vec![key])).map_err(|cause| Error::new(Code::Internal, cause))
    }

    fn of(keys: Vec<Ed25519KeyPair>) -> Self {
        let public = PublicKeys { keys: keys.iter().map(|key| PublicKey::of(key.public_key().as_ref())).collect() };
        Self { signer: keys.into_iter().next(), public }
    }

    /// Their public halves.
    pub(crate) fn public(&self) -> &PublicKeys {
        &self.public
    }

    /// The key that signs, and its `kid`.
    fn signer(&self) -> Option<(&Ed25519KeyPair, &str)> {
        self.signer.as_ref().zip(self.public.keys.first().map(|key| &*key.kid))
    }

    /// The `claims` as a compact JWS (RFC 7515), where there is a key.
    pub(super) fn sign(&self, claims: impl FnOnce() -> String) -> Option<String> {
        let (key, kid) = self.signer()?;
        let header = json!({"alg": "EdDSA", "typ": "JWT", "kid": kid}).to_string();
        let signed = format!("{}.{}", BASE64.encode(header), BASE64.encode(claims()));
        Some(format!("{signed}.{}", BASE64.encode(key.sign(signed.as_bytes()))))
    }

    /// The seal of `row`: its digest and, where there is a key, that key's `kid` and signature.
    pub(super) fn seal(&self, row: &Row) -> String {
        let digest = row.digest().to_string();
        let Some((key, kid)) = self.signer() else { return digest };
        format!("{digest}.{kid}.{}", BASE64.encode(key.sign(format!("{SEAL_CONTEXT}{digest}").as_bytes())))
    }
}

impl PublicKey {
    fn of(key: &[u8]) -> Self {
        let x = BASE64.encode(key);
        let required_members = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#);
        let kid = BASE64.encode(ring::digest::digest(&ring::digest::SHA256, required_members.as_bytes()));
        Self { kty: "OKP".into(), crv: "Ed25519".into(), x, kid, alg: "EdDSA".into(), r#use: "sig".into() }
    }
}

impl PublicKeys {
    /// What is wrong with the seal of `row`. With no keys, only its digest is checked, which an editor could make anew.
    pub(crate) fn seal_fault(&self, row: &Row) -> Option<&'static str> {
        let Some(seal) = &row.seal else { return Some("its seal is missing") };
        let (digest, mut parts) = (row.digest().to_string(), seal.split('.'));
        if parts.next() != Some(&digest) {
            return Some("it was edited");
        }
        if self.keys.is_empty() {
            return None;
        }
        let Some((kid, signature)) = parts.next().zip(parts.next()) else { return Some("it is not signed") };
        let Some(key) = self.keys.iter().find(|key| key.kid == kid) else {
            return Some("it is signed by an unknown key");
        };
        let is_sound = BASE64.decode(&key.x).ok().zip(BASE64.decode(signature).ok()).is_some_and(|(key, signature)| {
            UnparsedPublicKey::new(&ED25519, key)
                .verify(format!("{SEAL_CONTEXT}{digest}").as_bytes(), &signature)
                .is_ok()
        });
        (!is_sound).then_some("it was edited, and its digest made anew")
    }
}

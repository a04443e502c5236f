//! The service's certificate, and its clients'.

use std::sync::Arc;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use super::intake::discard;
use super::observe::is_probe;
use crate::error::fail;
use crate::service::{Reloaded, Service};
use crate::{Error, Result};

/// Marks a request whose connection lacks the certificate that `--tls-client-ca` asks for.
#[derive(Clone, Copy)]
pub(super) struct Uncertified;

/// The algorithms for TLS.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub(crate) fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// What accepts connections, where the service has a certificate.
pub(super) fn watch(service: &Service) -> Result<Option<Reloaded<TlsAcceptor>>> {
    let config = &service.config;
    let paths: Vec<_> =
        [&config.tls_cert, &config.tls_key, &config.tls_client_ca].into_iter().flatten().cloned().collect();
    let make = |files: &[Vec<u8>]| acceptor(&files[0], &files[1], files.get(2).map(Vec::as_slice));
    (config.tls_cert.is_some() && config.tls_key.is_some())
        .then(|| Reloaded::new("tls", paths, &service.reloads, make))
        .transpose()
}

fn acceptor(chain: &[u8], key: &[u8], client_issuers: Option<&[u8]>) -> Result<TlsAcceptor> {
    let bad_certificate = |cause: rustls::Error| Error::invalid("--tls-cert", cause);
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|cause| Error::invalid("--tls-key", cause))?;
    let tls = ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .map_err(bad_certificate)?;
    let tls = match client_issuers {
        None => tls.with_no_client_auth(),
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(pem, "--tls-client-ca")?);
            // An orchestrator's probes have no certificate, so its absence is refused by route and not in the handshake.
            let verifier =
                WebPkiClientVerifier::builder_with_provider(roots.into(), cryptography()).allow_unauthenticated();
            tls.with_client_cert_verifier(verifier.build().map_err(|cause| Error::invalid("--tls-client-ca", cause))?)
        }
    };
    let mut tls = tls.with_single_cert(certificates(chain, "--tls-cert")?, key).map_err(bad_certificate)?;
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(tls)))
}

fn certificates(pem: &[u8], flag: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(|cause| Error::invalid(flag, cause))
}

/// Middleware that keeps a client with no certificate from all but the probes.
pub(super) async fn require_certificate(request: Request, next: Next) -> Result<Response> {
    if request.extensions().get::<Uncertified>().is_some() && !is_probe(request.uri().path()) {
        discard(request);
        fail!(Unauthorized, "this service takes only clients that have a certificate (--tls-client-ca)");
    }
    Ok(next.run(request).await)
}

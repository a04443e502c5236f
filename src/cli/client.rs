//! Calls a running service, for `demo`, `load` and `health`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, Request, StatusCode, Uri, header};
use futures_util::{StreamExt, stream};
use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};
use tower::ServiceExt;
use tower::util::BoxCloneService;

use super::payload::{PIECE_BYTES, Payload, Post};
use crate::grpc::proto::{self, liveness_client::LivenessClient};
use crate::http::cryptography;
use crate::service::Secret;
use crate::{Code, Error, Result};

/// How long to wait for `100 Continue` before sending anyway.
const CONTINUE_TIMEOUT: Duration = Duration::from_secs(5);

/// A pool of connections to one service.
#[derive(Clone)]
pub(super) struct Client {
    connections: hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Body>,
    base: String,
    authorization: Option<HeaderValue>,
}

/// How a client shows who it is, and knows the service.
#[derive(Clone, Default, clap::Args)]
pub(super) struct Access {
    /// The service's key
    #[arg(long, env = "IRISLIVE_API_KEY", hide_env_values = true)]
    pub(super) api_key: Option<Secret>,
    /// Its certificate or that one's issuer, for an https URL. No other is trusted
    #[arg(long)]
    pub(super) tls_cert: Option<PathBuf>,
    /// This client's PEM certificate chain, for a service under --tls-client-ca
    #[arg(long, requires = "tls_client_key")]
    pub(super) tls_client_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, requires = "tls_client_cert")]
    pub(super) tls_client_key: Option<PathBuf>,
}

impl Client {
    pub(super) fn new(url: &str, access: &Access, is_grpc: bool) -> Result<Self> {
        let (key, certificate) = (access.api_key.as_ref(), access.tls_cert.as_ref());
        if url.parse::<Uri>().map_err(|cause| Error::invalid("--url", cause))?.scheme().is_none() {
            return Err(Error::invalid("--url", "it must start with http:// or https://"));
        }
        if url.starts_with("https") && certificate.is_none() {
            return Err(Error::invalid("--tls-cert", "an https URL needs the service's certificate, or its issuer's"));
        }
        let trusted = certificate
            .map(CertificateDer::from_pem_file)
            .transpose()
            .map_err(|cause| Error::invalid("--tls-cert", cause))?;
        let verifier = PinnedCertificate { trusted, algorithms: cryptography().signature_verification_algorithms };
        let tls = rustls::ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions();
        let tls = tls
            .map_err(|cause| Error::new(Code::Internal, cause))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let tls = match access.tls_client_cert.as_ref().zip(access.tls_client_key.as_ref()) {
            None => tls.with_no_client_auth(),
            Some((chain, key)) => {
                let chain = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
                let chain = chain.map_err(|cause| Error::invalid("--tls-client-cert", cause))?;
                let key =
                    PrivateKeyDer::from_pem_file(key).map_err(|cause| Error::invalid("--tls-client-key", cause))?;
                tls.with_client_auth_cert(chain, key).map_err(|cause| Error::invalid("--tls-client-cert", cause))?
            }
        };
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.enforce_http(false);
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        let connector = if is_grpc {
            connector.enable_http2().wrap_connector(tcp)
        } else {
            connector.enable_http1().wrap_connector(tcp)
        };
        let authorization = key.map(|key| HeaderValue::try_from(format!("Bearer {}", key.reveal()))).transpose();
        Ok(Self {
            connections: hyper_util::client::legacy::Client::builder(TokioExecutor::new())
                .http2_only(is_grpc)
                .build(connector),
            base: url.trim_end_matches('/').to_owned(),
            authorization: authorization.map_err(|cause| Error::invalid("--api-key", cause))?,
        })
    }

    async fn send(self, mut request: Request<Body>) -> Result<axum::http::Response<Body>> {
        *request.uri_mut() =
            format!("{}{}", self.base, request.uri()).parse().map_err(|cause| Error::invalid("--url", cause))?;
        request.headers_mut().extend(self.authorization.map(|value| (header::AUTHORIZATION, value)));
        let unreachable = |error: hyper_util::client::legacy::Error| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
            Error::new(Code::Unavailable, format!("{} did not answer: {}", self.base, causes.last().unwrap_or(&error)))
        };
        Ok(self.connections.request(request).await.map_err(unreachable)?.map(Body::new))
    }

    pub(super) async fn is_ready(&self) -> Result<bool> {
        let mut request = Request::new(Body::empty());
        *request.uri_mut() = Uri::from_static("/readyz");
        Ok(self.clone().send(request).await?.status() == StatusCode::OK)
    }

    /// The JSON verdict on `post`, or the service's error.
    pub(super) async fn post(&self, post: Post) -> Result<serde_json::Value> {
        // Like curl, this asks before it sends a large body, so that a shed request costs nothing.
        let (go_ahead, length) = (Arc::new(Notify::new()), post.body.len());
        let (asks_first, told) = (length > PIECE_BYTES, go_ahead.clone());
        let body = stream::once(async move {
            if asks_first {
                let _ = timeout(CONTINUE_TIMEOUT, told.notified()).await;
            }
            Ok::<_, !>(post.body)
        });
        let request = Request::post(post.path)
            .header(header::CONTENT_TYPE, post.content_type)
            .header(header::CONTENT_LENGTH, length);
        let request = if asks_first { request.header(header::EXPECT, "100-continue") } else { request };
        let mut request = request.body(Body::from_stream(body)).map_err(|cause| Error::new(Code::Internal, cause))?;
        hyper::ext::on_informational(&mut request, move |_| go_ahead.notify_one());
        let response = self.clone().send(request).await?;
        let status = response.status();
        let body = response.into_body().collect().await.map_err(|cause| Error::new(Code::Internal, cause))?.to_bytes();
        let json: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() {
            return Ok(json);
        }
        let code = json["code"].as_str().and_then(|code| code.parse().ok()).unwrap_or(Code::Internal);
        Err(Error::new(code, json["detail"].as_str().unwrap_or(status.as_str())))
    }

    fn grpc(&self) -> LivenessClient<BoxCloneService<Request<tonic::body::Body>, axum::http::Response<Body>, Error>> {
        let this = self.clone();
        let transport =
            tower::service_fn(move |request: Request<tonic::body::Body>| this.clone().send(request.map(Body::new)));
        LivenessClient::new(transport.boxed_clone())
    }

    pub(super) async fn challenge(&self, is_grpc: bool) -> Result<proto::Challenge> {
        if is_grpc {
            return Ok(self.grpc().create_challenge(proto::CreateChallengeRequest::default()).await?.into_inner());
        }
        let drawn =
            self.post(Post { path: "/v1/challenges", content_type: "application/json", body: "{}".into() }).await?;
        serde_json::from_value(drawn).map_err(|cause| Error::new(Code::Internal, cause))
    }

    /// Sends a sequence's frames at its camera's pace. Gives the verdict, and when the frame that settled it was taken.
    pub(super) async fn stream(&self, payload: Payload) -> Result<(proto::Verdict, Duration)> {
        let Payload::Sequence(messages) = payload else {
            return Err(Error::invalid("--call", "only frames can be streamed"));
        };
        let interval = Duration::from_secs_f64(1.0 / messages[0].fps());
        let started = Instant::now();
        // The first message holds the fields, and goes with the first frame.
        let paced = stream::iter(messages.into_iter().zip(0u32..)).then(move |(message, index)| async move {
            sleep_until(started + interval * index.saturating_sub(1)).await;
            message
        });
        let mut updates = self.grpc().verify_stream(paced).await?.into_inner();
        while let Some(update) = updates.message().await? {
            if let Some(proto::stream_update::Update::Verdict(verdict)) = update.update {
                let filming = interval * verdict.frame_count().saturating_sub(1);
                return Ok((*verdict, filming));
            }
        }
        Err(Error::new(Code::Internal, "the stream ended with no verdict"))
    }

    /// The verdict on `payload` over gRPC, or the service's error.
    pub(super) async fn call(&self, payload: Payload) -> Result<proto::Verdict> {
        let mut client = self.grpc();
        let reply = match payload {
            Payload::Sequence(messages) => client.verify_sequence(stream::iter(messages)).await,
            Payload::Trace(trace) => client.verify_trace(*trace).await,
            Payload::Pair(pair) => client.verify_pair(*pair).await,
        };
        reply.map(tonic::Response::into_inner).map_err(Error::from)
    }
}

/// Trusts one certificate under any name, since a container's probe reaches its service by an address that the
/// certificate does not list; and those that it issued, under their own names.
#[derive(Debug)]
struct PinnedCertificate {
    trusted: Option<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Checked<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for PinnedCertificate {
    fn verify_server_cert(
        &self,
        offered: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        if self.trusted.as_ref() != Some(offered) {
            let (mut issuers, offered) = (RootCertStore::empty(), ParsedCertificate::try_from(offered)?);
            issuers.add_parsable_certificates(self.trusted.clone());
            verify_server_cert_signed_by_trust_anchor(&offered, &issuers, chain, now, self.algorithms.all)?;
            verify_server_name(&offered, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls12_signature(message, by, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        verify_tls13_signature(message, by, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

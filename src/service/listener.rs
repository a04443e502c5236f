//! The socket: TLS, the cap on connections, and the drain on shutdown.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, Version, header};
use futures_util::FutureExt;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::config::seconds;
use super::{Config, Service};
use crate::{Error, Result};

/// Past the cap, this many more connections are kept for a moment, to answer probes and to say 503.
const SPARE_CONNECTIONS: usize = 128;
const SPARE_LIFE: Duration = Duration::from_secs(2);
/// How long a connection may go between requests. Proxies commonly keep theirs for a minute.
const IDLE: Duration = Duration::from_secs(75);
/// When the drain starts, a request that is already on its way has this long to arrive.
const LAST_CALL: Duration = Duration::from_millis(200);
/// HTTP/2 windows that let a few frames be under way while the last is measured.
const STREAM_WINDOW_BYTES: u32 = 1 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 8 << 20;

/// Marks a request whose connection is past the cap.
#[derive(Clone, Copy)]
pub(super) struct OverCap;

/// A bound socket that is not being served yet.
pub struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
}

/// What every connection needs.
#[derive(Clone)]
struct Host {
    service: Arc<Service>,
    router: Router,
    tls: Option<TlsAcceptor>,
    closing: CancellationToken,
}

/// The algorithms for TLS.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub(crate) fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

impl Listener {
    /// Binds the configured address, and loads any certificate.
    pub fn bind(config: &Config) -> Result<Self> {
        let bind = || {
            let socket = if config.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(config.listen)?;
            socket.listen(1024)
        };
        let socket = bind()
            .map_err(|cause| Error::invalid("--listen", format!("cannot listen on {}: {cause}", config.listen)))?;
        let tls = config.tls_cert.as_ref().zip(config.tls_key.as_ref()).map(|(chain, key)| {
            let chain = CertificateDer::pem_file_iter(chain)
                .and_then(Iterator::collect)
                .map_err(|cause| Error::invalid("--tls-cert", cause))?;
            let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| Error::invalid("--tls-key", cause))?;
            let tls = rustls::ServerConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions();
            let tls = tls.and_then(|tls| tls.with_no_client_auth().with_single_cert(chain, key));
            let mut tls = tls.map_err(|cause| Error::invalid("--tls-cert", cause))?;
            tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            Ok::<_, Error>(TlsAcceptor::from(Arc::new(tls)))
        });
        Ok(Self { socket, tls: tls.transpose()? })
    }

    /// The address, with the port that the system chose if it was asked to.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }

    /// Serves `router` until the service is stopping, then drains it.
    pub async fn serve(self, service: Arc<Service>, router: Router) {
        let config = &service.config;
        let host = Host { service: service.clone(), router, tls: self.tls, closing: CancellationToken::new() };
        let connections = TaskTracker::new();
        let take = |stream: TcpStream| match connections.len().checked_sub(config.max_connections.get()) {
            None => drop(connections.spawn(host.clone().connect(stream, false))),
            Some(..SPARE_CONNECTIONS) => {
                drop(connections.spawn(timeout(SPARE_LIFE, host.clone().connect(stream, true))))
            }
            Some(_) => {}
        };
        // The service stays open while unready, so that load balancers can notice first.
        let mut last_orders =
            std::pin::pin!(service.stopping.cancelled().then(|()| sleep(seconds(config.shutdown_delay_s))));
        loop {
            tokio::select! {
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, _)) => take(stream),
                    Err(cause) => {
                        tracing::warn!(%cause, "a connection could not be accepted");
                        sleep(Duration::from_millis(50)).await;
                    }
                },
                () = &mut last_orders => break,
            }
        }
        // Closing the socket would reset the connections that the kernel has already accepted.
        let waiting: Vec<_> =
            self.socket.into_std().iter().flat_map(|socket| socket.incoming().map_while(Result::ok)).collect();
        waiting
            .into_iter()
            .filter(|stream| stream.set_nonblocking(true).is_ok())
            .flat_map(TcpStream::from_std)
            .for_each(take);
        host.closing.cancel();
        connections.close();
        let is_drained = timeout(seconds(config.shutdown_timeout_s), connections.wait()).await.is_ok();
        tracing::info!(is_drained, "stopped");
        if is_drained {
            let _ = timeout(Duration::from_secs(1), service.store.close()).await;
        }
    }
}

impl Host {
    async fn connect(self, stream: TcpStream, is_over_cap: bool) {
        let patience = seconds(self.service.config.stall_timeout_s);
        let opening = async {
            stream.set_nodelay(true).ok()?;
            stream.peek(&mut [0]).await.ok()
        };
        let last_call = self.closing.cancelled().then(|()| sleep(LAST_CALL));
        tokio::select! {
            opened = timeout(patience, opening) => if !matches!(opened, Ok(Some(1))) { return },
            () = last_call => return,
        }
        match &self.tls {
            None => self.converse(stream, is_over_cap).await,
            Some(tls) => {
                if let Ok(Ok(stream)) = timeout(patience, tls.accept(stream)).await {
                    self.converse(stream, is_over_cap).await;
                }
            }
        }
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, is_over_cap: bool) {
        let patience = seconds(self.service.config.stall_timeout_s);
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE);
        builder
            .http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(IDLE / 2)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(STREAM_WINDOW_BYTES);
        let (router, stopping) = (self.router.clone(), self.service.stopping.clone());
        let requests = Arc::new(Notify::new());
        let heard = requests.clone();
        let handle = tower::service_fn(move |mut request: Request<_>| {
            heard.notify_one();
            if is_over_cap {
                request.extensions_mut().insert(OverCap);
            }
            let (is_http1, stopping) = (request.version() < Version::HTTP_2, stopping.clone());
            let may_be_unread = request.method() == axum::http::Method::POST;
            router.clone().oneshot(request).map(move |response| {
                response.map(|mut response| {
                    // Closing tells a client whose upload was refused to stop sending it.
                    if is_http1
                        && (is_over_cap
                            || stopping.is_cancelled()
                            || (may_be_unread && !response.status().is_success()))
                    {
                        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                    }
                    response
                })
            })
        });
        let mut connection =
            std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(handle)));
        let idle = async { while timeout(IDLE, requests.notified()).await.is_ok() {} };
        // An error here is a client that left or spoke nonsense, which is no news.
        tokio::select! {
            _ = connection.as_mut() => return,
            () = idle => {}
            () = self.closing.cancelled().then(|()| sleep(LAST_CALL)) => {}
        }
        // Requests in progress still finish. A peer that ignores this is cut off once they must have.
        connection.as_mut().graceful_shutdown();
        let _ = timeout(self.service.config.request_timeout() + patience, connection).await;
    }
}

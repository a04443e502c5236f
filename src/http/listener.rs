//! The socket: accepting connections, serving each, and the drain on shutdown.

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
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::io::InspectReader;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::connections::{Connection, Connections};
use super::observe::is_probe;
use super::tls::{self, Uncertified};
use super::unsent::Unsent;
use crate::service::{Reloaded, Service, seconds};
use crate::{Error, Result};

/// How long a connection may go between requests. Proxies commonly keep theirs for a minute.
const IDLE: Duration = Duration::from_secs(75);
/// When the drain starts, a request that is already on its way has this long to arrive.
const LAST_ARRIVAL: Duration = Duration::from_millis(200);
/// The HTTP/2 window of one call, which lets the next frame be under way while the last is measured.
const STREAM_WINDOW_BYTES: u32 = 512 << 10;
/// The window of a connection. Calls that wait for their turn to be read fill their own, and must leave room for others.
const CONNECTION_WINDOW_BYTES: u32 = 64 * STREAM_WINDOW_BYTES;
/// The largest read, and so the most that a connection holds with no request.
const READ_BYTES: u32 = 256 << 10;
/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 4096;
/// How long to wait after a failure to accept, which is usually a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// Every commit has ended by the time that the database is closed, so a slow close is not worth waiting for.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// A bound socket that is not being served yet. The [module's example](super) serves one.
pub struct Listener {
    service: Arc<Service>,
    socket: TcpListener,
    tls: Option<Reloaded<TlsAcceptor>>,
}

/// What every connection needs.
struct Server {
    service: Arc<Service>,
    router: Router,
    tls: Option<Reloaded<TlsAcceptor>>,
}

impl Listener {
    /// Binds the configured address, and loads any certificate.
    pub fn bind(service: &Arc<Service>) -> Result<Self> {
        let address = service.config.listen;
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket =
            bind().map_err(|cause| Error::invalid("--listen", format!("cannot listen on {address}: {cause}")))?;
        Ok(Self { service: service.clone(), socket, tls: tls::watch(service)? })
    }

    /// The address, with the port that the system chose if it was asked to.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }

    /// Serves `router` until the service is stopping, then drains it.
    pub async fn serve(self, router: Router) {
        let Self { service, socket, tls } = self;
        let (config, server) = (&service.config, Arc::new(Server { service: service.clone(), router, tls }));
        let connections =
            Connections::new(config.max_connections.get(), (CONNECTION_WINDOW_BYTES + READ_BYTES) as usize);
        let tasks = TaskTracker::new();
        let take = |stream: TcpStream| {
            let (server, connection) = (server.clone(), connections.accept());
            tasks.spawn(async move {
                tokio::select! {
                    () = server.open(stream, &connection) => {}
                    () = connection.until_displaced() => {}
                }
            });
        };
        // The service stays open while unready, so that load balancers can notice first.
        let mut delay_over =
            std::pin::pin!(service.stopping.cancelled().then(|()| sleep(seconds(config.shutdown_delay_s))));
        loop {
            tokio::select! {
                accepted = socket.accept() => match accepted {
                    Ok((stream, _)) => take(stream),
                    Err(cause) => {
                        tracing::warn!(%cause, "a connection could not be accepted");
                        sleep(ACCEPT_PAUSE).await;
                    }
                },
                () = &mut delay_over => break,
            }
        }
        // Closing the socket would reset the connections that the kernel has already accepted.
        let waiting: Vec<_> =
            socket.into_std().iter().flat_map(|socket| socket.incoming().map_while(Result::ok)).collect();
        waiting
            .into_iter()
            .filter(|stream| stream.set_nonblocking(true).is_ok())
            .flat_map(TcpStream::from_std)
            .for_each(take);
        service.closing.cancel();
        tasks.close();
        let is_drained = timeout(seconds(config.shutdown_timeout_s), tasks.wait()).await.is_ok();
        tracing::info!(is_drained, "stopped");
        if is_drained {
            let _ = timeout(CLOSE_TIMEOUT, service.close()).await;
        }
    }
}

impl Server {
    async fn open(&self, stream: TcpStream, connection: &Connection) {
        let stall_timeout = seconds(self.service.config.stall_timeout_s);
        let first_byte = async {
            stream.set_nodelay(true).ok()?;
            stream.peek(&mut [0]).await.ok()
        };
        tokio::select! {
            opened = timeout(stall_timeout, first_byte) => if !matches!(opened, Ok(Some(1))) { return },
            () = self.until_closed() => return,
        }
        let counted = connection.clone();
        let stream = InspectReader::new(stream, move |bytes| counted.note_read(bytes.len()));
        let Some(tls) = &self.tls else { return self.serve_http(stream, connection, true).await };
        if let Ok(Ok(stream)) = timeout(stall_timeout, tls.get().accept(stream)).await {
            let is_certified =
                self.service.config.tls_client_ca.is_none() || stream.get_ref().1.peer_certificates().is_some();
            self.serve_http(stream, connection, is_certified).await;
        }
    }

    async fn until_closed(&self) {
        self.service.closing.cancelled().await;
        sleep(LAST_ARRIVAL).await;
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        connection: &Connection,
        is_certified: bool,
    ) {
        let mut builder = Builder::new(TokioExecutor::new());
        builder.http1().timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(READ_BYTES as usize);
        builder
            .http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(IDLE / 2)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .max_frame_size(READ_BYTES);
        let (router, service, connection) = (self.router.clone(), self.service.clone(), connection.clone());
        let requests = Arc::new(Notify::new());
        let request_arrived = requests.clone();
        let handle = tower::service_fn(move |mut request: Request<_>| {
            request_arrived.notify_one();
            request.extensions_mut().insert(connection.clone());
            if !is_certified {
                request.extensions_mut().insert(Uncertified);
            }
            let (open, service, is_http1) =
                (connection.begin_request(), service.clone(), request.version() < Version::HTTP_2);
            let may_be_unread = request.method() == axum::http::Method::POST;
            let (connection, is_probe) = (connection.clone(), is_probe(request.uri().path()));
            let answering = router.clone().oneshot(request);
            async move {
                let Ok(mut response) = answering.await;
                // Closing tells a client whose upload was refused to stop sending it.
                if is_http1 && (service.stopping.is_cancelled() || (may_be_unread && !response.status().is_success())) {
                    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                let response = response.map(|body| Unsent::new(body, open));
                connection.pace(is_probe).await;
                Ok::<_, !>(response)
            }
        });
        let mut serving =
            std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(handle)));
        let idle = async { while timeout(IDLE, requests.notified()).await.is_ok() {} };
        // An error here means that the client left or broke the protocol, which is not worth logging.
        tokio::select! {
            _ = serving.as_mut() => return,
            () = idle => {}
            () = self.until_closed() => {}
        }
        // Requests in progress still finish. A peer that ignores this is cut off once they must have.
        serving.as_mut().graceful_shutdown();
        let config = &self.service.config;
        let _ = timeout(config.request_timeout() + seconds(config.stall_timeout_s), serving).await;
    }
}

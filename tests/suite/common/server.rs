//! The service on a real socket: in this process, where its workers can be blocked, or as the binary.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clap::Parser;
use irislive::grpc::proto::liveness_client::LivenessClient;
use irislive::http::Listener;
use irislive::http::multipart::Form;
use irislive::internals::Caller;
use irislive::service::{Config, Service};
use serde_json::Value;
use tonic::transport::Channel;

/// An HTTP client that writes its whole request before it reads, as most simple ones do.
#[derive(Clone)]
pub struct Client {
    pub address: String,
    headers: Vec<(&'static str, String)>,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub text: String,
    pub json: Value,
}

impl Reply {
    /// The status and the code of a problem.
    #[track_caller]
    pub fn problem(&self) -> (u16, &str) {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{}", self.text);
        (self.status, self.json["code"].as_str().unwrap())
    }

    #[track_caller]
    pub fn verdict(&self) -> &str {
        assert_eq!(self.status, 200, "{}", self.text);
        self.json["verdict"].as_str().unwrap()
    }
}

impl Client {
    pub fn with(&self, header: &'static str, value: &str) -> Self {
        Self { address: self.address.clone(), headers: [&self.headers[..], &[(header, value.to_owned())]].concat() }
    }

    pub fn with_key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    pub fn try_send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Result<Reply, ureq::Error> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address))
            .header("content-type", content_type);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let (head, mut body) =
            if method == "GET" { agent.run(request.body(())?) } else { agent.run(request.body(body)?) }?.into_parts();
        let text = body.with_config().limit(u64::MAX).read_to_string()?;
        Ok(Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.try_send("GET", path, "", &[]).unwrap()
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.try_send("POST", path, "application/json", body.to_string().as_bytes()).unwrap()
    }

    pub fn form(&self, call: &str, form: &mut Form) -> Reply {
        self.try_send("POST", &format!("/v1/{call}"), Form::CONTENT_TYPE, &form.finish()).unwrap()
    }

    /// Opens a sequence upload of `length` bytes, and sends none of them.
    pub fn begin_upload(&self, length: usize) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let (kind, more) = (
            Form::CONTENT_TYPE,
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect::<String>(),
        );
        write!(stream, "POST /v1/verify/sequence HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{more}Content-Type: {kind}\r\nContent-Length: {length}\r\n\r\n").unwrap();
        stream
    }

    /// The value of the metric whose line starts with `name`, summed over any other labels.
    pub fn metric(&self, name: &str) -> f64 {
        let lines = self.get("/metrics").text;
        lines
            .lines()
            .filter(|line| line.starts_with(name))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// `message` as a gRPC request with this client's headers.
    pub fn request<T>(&self, message: T) -> tonic::Request<T> {
        let mut request = tonic::Request::new(message);
        self.headers.iter().for_each(|(name, value)| _ = request.metadata_mut().insert(*name, value.parse().unwrap()));
        request
    }

    /// Sends any bytes at all to a method of `Liveness`, and gives its last message.
    pub async fn raw_grpc(&self, method: &str, body: Vec<u8>) -> Result<bytes::Bytes, tonic::Status> {
        use bytes::Buf;
        use http_body_util::{BodyExt, Full};
        use tower::ServiceExt;
        let request = axum::http::Request::post(format!("/irislive.v1.Liveness/{method}"))
            .header("content-type", "application/grpc");
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let request = request.body(tonic::body::Body::new(Full::new(bytes::Bytes::from(body)))).unwrap();
        let (head, body) = self.channel().await.oneshot(request).await.unwrap().into_parts();
        let status = tonic::Status::from_header_map(&head.headers);
        if let Some(status) = status {
            return Err(status);
        }
        let body = body.collect().await.unwrap();
        let status = tonic::Status::from_header_map(body.trailers().unwrap()).unwrap();
        let (mut rest, mut last) = (body.to_bytes(), bytes::Bytes::new());
        while rest.try_get_u8().is_ok() {
            let length = rest.get_u32() as usize;
            last = rest.split_to(length);
        }
        if status.code() == tonic::Code::Ok { Ok(last) } else { Err(status) }
    }

    pub async fn grpc(&self) -> LivenessClient<Channel> {
        LivenessClient::new(self.channel().await)
    }

    pub async fn channel(&self) -> Channel {
        Channel::from_shared(format!("http://{}", self.address)).unwrap().connect().await.unwrap()
    }
}

pub fn answer_of(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

/// Waits for `condition`. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Server {
    pub client: Client,
    pub service: Arc<Service>,
    pub runtime: tokio::runtime::Runtime,
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Server {
    /// A service with these flags, by default on a database of its own.
    pub fn start(flags: &str) -> Self {
        let database = if flags.contains("--database") { "" } else { "--database sqlite::memory:" };
        let config = Config::parse_from(format!("serve --listen 127.0.0.1:0 {database} {flags}").split_whitespace());
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let (service, address) = runtime.block_on(async {
            let service = Service::start(config).await.unwrap();
            let listener = Listener::bind(&service).unwrap();
            let address = listener.address().unwrap().to_string();
            tokio::spawn(listener.serve(irislive::http::router(&service, irislive::grpc::router(&service).unwrap())));
            (service, address)
        });
        Self { client: Client { address, headers: Vec::new() }, service, runtime }
    }

    /// Occupies a worker until the returned sender is dropped.
    pub fn block_worker(&self) -> mpsc::Sender<()> {
        self.block_worker_as(&Caller::anonymous().id)
    }

    /// The same, with a job of the key called `caller`.
    pub fn block_worker_as(&self, caller: &str) -> mpsc::Sender<()> {
        let ((release, released), (start, started)) = (mpsc::channel(), mpsc::channel());
        self.runtime.spawn(self.service.pool.run(&caller.into(), move || Ok((start.send(()), released.recv()))));
        started.recv().unwrap();
        release
    }
}

/// `irislive serve`, killed when dropped.
pub struct Process {
    pub client: Client,
    pub child: Child,
    log: Arc<Mutex<String>>,
    reader: Option<JoinHandle<()>>,
}

impl Process {
    pub fn start(folder: &Path, flags: &str) -> Self {
        Self::spawn(&mut super::command(folder, &format!("serve --listen 127.0.0.1:0 {flags}")))
    }

    /// Runs a command that ends up as the service.
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let log = Arc::new(Mutex::new(String::new()));
        let written = log.clone();
        let keep = move |line: &str| written.lock().unwrap().extend([line, "\n"]);
        let address = lines
            .by_ref()
            .inspect(|line| keep(line))
            .find_map(|line| Some(serde_json::from_str::<Value>(&line).ok()?["address"].as_str()?.to_owned()));
        let address = address.unwrap_or_else(|| panic!("it did not start: {}", log.lock().unwrap()));
        let reader = std::thread::spawn(move || lines.for_each(|line| keep(&line)));
        Self { client: Client { address, headers: Vec::new() }, child, log, reader: Some(reader) }
    }

    /// Sends it the signal of that `name`, such as TERM.
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id())).status().unwrap().success()
        );
    }

    /// What it has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// A line of its `/proc` status, such as `VmHWM`, in kB.
    pub fn kilobytes(&self, name: &str) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split(&format!("{name}:")).nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }

    /// Kills it, and returns all that it logged.
    pub fn kill(mut self) -> String {
        self.child.kill().unwrap();
        self.reader.take().unwrap().join().unwrap();
        self.log()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

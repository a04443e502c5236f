//! Every call that `service` and `formats` leave out, over HTTP and, where it has a twin there, over gRPC.

use irislive::capture::Frame;
use irislive::grpc::proto::{self, liveness_client::LivenessClient};
use irislive::http::multipart::Form;
use irislive::model::SIMULATED_RIG;
use irislive::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject};
use serde_json::{Value, json};

use crate::binary::Server;
use crate::{enlarged, micros, simulated_frames};

pub fn run() {
    let (service, runtime) = (Server::serve(""), tokio::runtime::Runtime::new().unwrap());
    let (agent, mut grpc) = (ureq::agent(), runtime.block_on(LivenessClient::connect(service.url.clone())).unwrap());
    let read = |reply: Result<ureq::http::Response<ureq::Body>, _>| reply.unwrap().into_body().read_to_vec().unwrap();
    let get = |path: &str| read(agent.get(format!("{}{path}", service.url)).call());
    let post = |path: &str, kind: &str, body: &[u8]| {
        read(agent.post(format!("{}{path}", service.url)).content_type(kind).send(body))
    };
    let show = |name: &str, http: f64, grpc: Option<f64>| {
        println!("{:9.2} {:>9}  {name}", http / 1e3, grpc.map_or_default(|grpc| format!("{:.2}", grpc / 1e3)));
    };
    macro_rules! call {
        ($method:ident, $request:expr) => {
            Some(micros(|| runtime.block_on(grpc.$method($request)).unwrap()))
        };
    }
    println!("  HTTP ms   gRPC ms");
    for path in
        ["/healthz", "/readyz", "/metrics", "/openapi.json", "/docs/", "/", "/v1/models", "/v1/models/reflex-default"]
    {
        show(path, micros(|| get(path)), None);
    }
    let challenge = call!(create_challenge, proto::CreateChallengeRequest::default());
    show("challenge", micros(|| post("/v1/challenges", "", &[])), challenge);

    let mut request_id = String::new();
    for (fps, duration_s) in [(30.0, 3.0), (1000.0, 150.0)] {
        let mut recording = Recording::new(Behaviour::Live, 11);
        (recording.fps, recording.duration_s) = (fps, duration_s);
        let (t_s, size): (Vec<f64>, Vec<f64>) = recording.trace().unwrap().measured().unzip();
        let body = json!({"t_s": t_s, "size": size, "light_on_s": 0.5}).to_string();
        let send = || post("/v1/verify/trace", "application/json", body.as_bytes());
        let request = proto::TraceRequest { t_s, size, light_on_s: Some(0.5), ..Default::default() };
        show(&format!("trace of {} samples", request.t_s.len()), micros(send), call!(verify_trace, request.clone()));
        request_id = serde_json::from_slice::<Value>(&send()).unwrap()["request_id"].as_str().unwrap().into();
    }
    let record = call!(get_verification, proto::GetVerificationRequest { request_id: request_id.clone() });
    show("audit record", micros(|| get(&format!("/v1/verifications/{request_id}"))), record);

    let (frames, pair) = (simulated_frames(), SimulatedPair::new(Subject::new(Presentation::Bare, 11), 11));
    for times in [1, 3] {
        let file = |frame: &Frame| Some(bytes::Bytes::from(enlarged(frame, times).to_pgm()));
        let (center, side) = (file(&pair.frame(0)), file(&pair.frame(1)));
        let timed = |path: &str, form: &mut Form| {
            let body = form.finish();
            micros(|| post(path, Form::CONTENT_TYPE, &body))
        };
        let name = |call: &str| format!("{call}, {} wide", 640 * times);
        let inspect = call!(inspect, proto::InspectRequest { image: center.clone(), ..Default::default() });
        show(&name("inspect"), timed("/v1/inspect", Form::default().add_all("image", &center)), inspect);

        let mut form = Form::default();
        form.add("model", SIMULATED_RIG).add_all("center", &center).add_all("side", &side);
        let model = Some(SIMULATED_RIG.to_owned());
        let request = proto::PairRequest {
            center: center.clone(),
            side: side.clone(),
            model: model.clone(),
            ..Default::default()
        };
        show(&name("pair"), timed("/v1/verify/pair", &mut form), call!(verify_pair, request.clone()));

        let files: Vec<_> = frames.iter().flat_map(file).collect();
        show(&name("check of 90 frames"), timed("/v1/check", form.add("fps", "30").add_all("frame", &files)), None);
        form.add("fps", "30").add("light_on_s", "0.5").add("pair_model", SIMULATED_RIG);
        form.add_all("center", &center).add_all("side", &side).add_all("frame", &files);
        let first = proto::CombinedRequest {
            fps: Some(30.0),
            light_on_s: Some(0.5),
            pair_model: model,
            center,
            side,
            ..Default::default()
        };
        let rest = files.into_iter().map(|file| proto::CombinedRequest { frame: Some(file), ..Default::default() });
        let messages: Vec<_> = [first].into_iter().chain(rest).collect();
        let combined = call!(verify_combined, futures_util::stream::iter(messages.clone()));
        show(&name("combined"), timed("/v1/verify/combined", &mut form), combined);
    }
}

//! Every field of every call, on both transports and at every position, is honoured or refused.

use std::collections::BTreeSet;

use irislive::grpc::proto;
use irislive::http::multipart::Form;
use irislive::internals::{DESCRIPTORS, Field, FieldType, Method};
use irislive::{Code, Error};
use prost::Message;
use prost::encoding::{self, WireType};
use prost_types::field_descriptor_proto::{Label, Type};
use prost_types::{FieldDescriptorProto, FileDescriptorSet};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::common::server::{Client, Reply, Server};

/// Each call, as an HTTP method and path, and as a gRPC method.
fn routes(method: Method) -> (Option<&'static str>, Option<&'static str>) {
    match method {
        Method::Sequence => (Some("POST /v1/verify/sequence"), Some("VerifySequence")),
        Method::Stream => (None, Some("VerifyStream")),
        Method::Trace => (Some("POST /v1/verify/trace"), Some("VerifyTrace")),
        Method::Pair => (Some("POST /v1/verify/pair"), Some("VerifyPair")),
        Method::Combined => (Some("POST /v1/verify/combined"), Some("VerifyCombined")),
        Method::Inspect => (Some("POST /v1/inspect"), Some("Inspect")),
        Method::Check => (Some("POST /v1/check"), None),
        Method::Preview => (Some("POST /v1/preview"), None),
        Method::Sample => (Some("GET /v1/samples/live"), None),
        Method::Challenge => (Some("POST /v1/challenges"), Some("CreateChallenge")),
        Method::Verification => (Some("GET /v1/verifications/absent"), Some("GetVerification")),
        Method::Search => (Some("GET /v1/verifications"), Some("ListVerifications")),
        Method::ClearAttempts => (Some("DELETE /v1/attempts"), Some("ClearAttempts")),
        Method::ListModels => (Some("GET /v1/models"), None),
        Method::ImportModel => (Some("POST /v1/models"), None),
        Method::ExportModel => (Some("GET /v1/models/absent"), None),
        Method::DeleteModel => (Some("DELETE /v1/models/absent"), None),
        Method::ActivateModel => (Some("POST /v1/models/absent/activate"), None),
        Method::RollBackModel => (Some("POST /v1/active-models/pair/rollback"), None),
        Method::ModelHistory => (Some("GET /v1/model-history"), None),
    }
}

fn every_field() -> BTreeSet<Field> {
    Method::iter().flat_map(Method::fields).collect()
}

/// A value that changes the answer to a call that lacks it. A file is 48×32 raw pixels of one grey.
fn telling_value(field: Field) -> Value {
    match field.name() {
        "fps" => json!(20),
        "times_s" | "t_s" => json!([0.0, 0.05, 0.1, 0.15]),
        "size" => json!([4, 4, 4, 4]),
        "frames" => json!([1]),
        "light_on_s" => json!(0.05),
        "width" => json!(48),
        "height" => json!(32),
        "operating_point" => json!("npcer:0.5"),
        // Each of these is out of range, unknown or forbidden, which only reading it can show.
        _ => match field.r#type() {
            FieldType::File => json!("x".repeat(48 * 32)),
            FieldType::Number | FieldType::Whole | FieldType::Numbers => json!(-1),
            FieldType::Flag => json!(true),
            FieldType::Text => json!("absent"),
        },
    }
}

/// The fields of a call that gets an answer, as far as `walked` allows.
fn complete_call(method: Method, walked: Field) -> Vec<(Field, Value)> {
    use Field::*;
    let timing = if walked == TimesS { TimesS } else { Fps };
    let wanted = [Width, Height, timing, LightOnS, TS, Size, Center, Side, Image, Frame, Frame, Frame, Frame];
    let taken = wanted.into_iter().filter(|field| method.fields().any(|own| own == *field));
    // A check takes either a pair or a sequence.
    let is_of_pair = |field: Field| [Center, Side, Center2, Side2, ZOn, ZOff].contains(&field);
    let taken = taken.filter(|&field| {
        method != Method::Check || [Width, Height].contains(&field) || is_of_pair(field) == is_of_pair(walked)
    });
    let model = (method == Method::Pair && walked != Model).then(|| (Model, json!("simulated-rig")));
    model.into_iter().chain(taken.map(|field| (field, telling_value(field)))).collect()
}

/// An answer without the id that makes it unique, or an error.
type Outcome = Result<String, Code>;

fn outcome_of(mut reply: Reply) -> Outcome {
    reply.json.as_object_mut().map(|answer| answer.remove("request_id"));
    if reply.status == 200 { Ok(reply.json.to_string()) } else { Err(reply.problem().1.parse().unwrap()) }
}

fn spelt(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn over_http(client: &Client, method: Method, query: &[(Field, Value)], body: &[(Field, Value)]) -> Outcome {
    let (verb, path) = routes(method).0.unwrap().split_once(' ').unwrap();
    let query: Vec<_> = query
        .iter()
        .map(|(field, value)| format!("{}={}", field.name(), spelt(value).replace(['[', ']'], "")))
        .collect();
    let path = format!("{path}?{}", query.join("&"));
    let reply = if method.fields().any(|field| field.r#type() == FieldType::File) {
        let mut form = Form::default();
        body.iter().for_each(|(field, value)| _ = form.add(field.name(), spelt(value)));
        client.try_send(verb, &path, Form::CONTENT_TYPE, &form.finish())
    } else {
        let members: Vec<_> = body.iter().map(|(field, value)| format!("\"{}\":{value}", field.name())).collect();
        client.try_send(verb, &path, "application/json", format!("{{{}}}", members.join(",")).as_bytes())
    };
    outcome_of(reply.unwrap())
}

/// The fields of an RPC's request, and whether it takes many.
fn described(rpc: &str) -> (Vec<FieldDescriptorProto>, bool) {
    let file = FileDescriptorSet::decode(DESCRIPTORS).unwrap().file.pop().unwrap();
    let rpc = file.service[0].method.iter().find(|method| method.name() == rpc).unwrap();
    let request = file.message_type.iter().find(|message| rpc.input_type().ends_with(&format!(".{}", message.name())));
    (request.unwrap().field.clone(), rpc.client_streaming())
}

fn encoded(number: u32, field: Field, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    match field.r#type() {
        FieldType::File | FieldType::Text => encoding::string::encode(number, &spelt(value), &mut bytes),
        FieldType::Number => encoding::double::encode(number, &value.as_f64().unwrap(), &mut bytes),
        FieldType::Whole => encoding::int64::encode(number, &value.as_i64().unwrap(), &mut bytes),
        FieldType::Flag => encoding::bool::encode(number, &true, &mut bytes),
        FieldType::Numbers => encoding::double::encode_packed(
            number,
            &Vec::from_iter(value.as_array().unwrap().iter().flat_map(Value::as_f64)),
            &mut bytes,
        ),
    }
    bytes
}

pub fn framed(message: &[u8]) -> Vec<u8> {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()
}

/// Where the method takes many messages, each field goes in one of its own.
fn over_grpc(server: &Server, client: &Client, method: Method, fields: &[(Field, Value)]) -> Outcome {
    let rpc = routes(method).1.unwrap();
    let (known, takes_many) = described(rpc);
    let number =
        |field: Field| known.iter().find(|known| known.name() == field.name()).map_or(99, |known| known.number());
    let pieces = fields.iter().map(|(field, value)| encoded(number(*field) as u32, *field, value));
    let body = if takes_many {
        pieces.flat_map(|piece| framed(&piece)).collect()
    } else {
        framed(&pieces.flatten().collect::<Vec<_>>())
    };
    let message = server.runtime.block_on(client.raw_grpc(rpc, body)).map_err(|status| Error::from(status).code)?;
    let verdict = match method {
        Method::Stream => match proto::StreamUpdate::decode(message).unwrap().update {
            Some(proto::stream_update::Update::Verdict(verdict)) => *verdict,
            other => panic!("the stream ended with {other:?}"),
        },
        _ if method.is_verify() => proto::Verdict::decode(message).unwrap(),
        _ => return Ok(format!("{message:?}")),
    };
    // The rates are a map, whose order varies. The threshold stands for them.
    let plain = |verdict: proto::Verdict| proto::Verdict {
        request_id: String::new(),
        operating_point: None,
        sequence: None,
        pair: None,
        ..verdict
    };
    Ok(format!(
        "{:?}",
        [verdict.sequence.clone(), verdict.pair.clone(), Some(verdict.into())]
            .map(|part| part.map(|part| plain(*part)))
    ))
}

/// Sends `field` at each position among the others. At one it must make a difference, and at every other it must make
/// the same or be refused. Returns how many calls that took.
fn walk(method: Method, field: Field, send: impl Fn(&[(Field, Value)]) -> Outcome) -> usize {
    let mut others = complete_call(method, field);
    assert!(send(&others).is_ok(), "{method}: the call without faults failed: {:?}", send(&others));
    let usual = others.iter().position(|(other, _)| *other == field).map_or(0, |at| (others.remove(at), at).1);
    let at =
        |position: usize| send(&[&others[..position], &[(field, telling_value(field))], &others[position..]].concat());
    let honoured = at(usual);
    assert_ne!(honoured, send(&others), "{method} ignores {field:?}");
    for position in 0..=others.len() {
        let outcome = at(position);
        assert!(outcome == honoured || outcome.is_err(), "{method}: {field:?} at {position}: {outcome:?}");
        assert_ne!(outcome, Err(Code::Internal));
    }
    others.len() + 1
}

#[test]
fn each_field_of_each_capture_makes_its_difference_or_is_refused_wherever_it_comes() {
    let server = Server::start("--api-key one --admin-key boss --allow-simulated --max-attempts 10000");
    let mut positions = 0;
    for method in Method::iter().filter(|method| method.kind().is_some()) {
        let client = server.with_key(if method == Method::Check { "boss" } else { "one" });
        // Only a live verdict has frames to return, and only a reflex shows a clock, so those have tests of their own.
        let is_walked =
            |&field: &Field| field != Field::ReturnFrames && (method, field) != (Method::Check, Field::LightOnS);
        for field in method.fields().filter(is_walked) {
            if routes(method).0.is_some() {
                positions += walk(method, field, |fields| over_http(&client, method, &[], fields));
            }
            if routes(method).0.is_some() && field.r#type() != FieldType::File {
                let split = |fields: &[(Field, Value)]| {
                    fields.iter().cloned().partition::<Vec<_>, _>(|(other, _)| *other == field)
                };
                positions +=
                    walk(method, field, |fields| over_http(&client, method, &split(fields).0, &split(fields).1));
            }
            if routes(method).1.is_some() {
                positions += walk(method, field, |fields| over_grpc(&server, &client, method, fields));
            }
        }
    }
    println!("{positions} placings of a field");
    assert!(positions > 1000);
}

#[test]
fn each_field_of_a_challenge_or_a_search_makes_its_difference() {
    let server = Server::start("--api-key one --admin-key boss");
    let (client, absent) = (server.with_key("one"), json!("absent"));
    for field in Method::Challenge.fields() {
        let given = [(field, absent.clone())];
        let drawn =
            [over_http(&client, Method::Challenge, &given, &[]), over_http(&client, Method::Challenge, &[], &given)];
        let drawn = drawn.into_iter().chain([over_grpc(&server, &client, Method::Challenge, &given)]);
        assert!(drawn.into_iter().all(|challenge| challenge.unwrap().contains("absent")), "{field:?}");
    }
    client.post("/v1/verify/trace", crate::common::trace_json(irislive::simulate::Behaviour::Live));
    for field in Method::Search.fields() {
        let given = [(field, telling_value(field))];
        let found = |fields: &[_]| {
            [over_http(&client, Method::Search, fields, &[]), over_grpc(&server, &client, Method::Search, fields)]
        };
        let has_record = |outcome: Outcome| outcome.is_ok_and(|page| page.contains("capture_digest"));
        assert_eq!((found(&[]).map(has_record), found(&given).map(has_record)), ([true; 2], [false; 2]), "{field:?}");
    }
}

#[test]
fn each_call_refuses_every_field_that_is_not_its_own() {
    let server = Server::start("--admin-key boss --allow-simulated");
    let client = server.with_key("boss");
    for method in Method::iter() {
        for field in every_field().into_iter().filter(|field| !method.fields().any(|own| own == *field)) {
            let (own, stray) = (complete_call(method, field), [(field, telling_value(field))]);
            let mut outcomes = Vec::new();
            let (route, rpc) = routes(method);
            outcomes.extend(route.map(|_| over_http(&client, method, &stray, &own)));
            for all in [[&stray[..], &own].concat(), [&own[..], &stray].concat()] {
                let has_body = route.is_some_and(|route| !route.starts_with("GET")) && method != Method::ImportModel;
                outcomes.extend(has_body.then(|| over_http(&client, method, &[], &all)));
                outcomes.extend(rpc.map(|_| over_grpc(&server, &client, method, &all)));
            }
            assert!(
                outcomes.iter().all(|outcome| *outcome == Err(Code::UnknownField)),
                "{method}, {field:?}: {outcomes:?}"
            );
        }
    }
}

#[test]
fn a_call_with_no_capture_reads_its_fields_from_any_kind_of_body() {
    let server = Server::start("--admin-key boss --allow-simulated");
    let admin = server.with_key("boss");
    admin.post("/v1/models", super::store::fixture("envelope").to_json());
    let form = |name: &str| Form::default().add(name, "maybe").finish().to_vec();
    let bodies = |name: &str| {
        [
            ("application/json", json!({name: "maybe"}).to_string().into_bytes()),
            ("application/x-www-form-urlencoded", format!("{name}=maybe").into_bytes()),
            (Form::CONTENT_TYPE, form(name)),
        ]
    };
    let activate = "/v1/models/fixture-envelope/activate";
    for (path, name, code) in
        [("/v1/challenges", "ttl", "unknown_field"), (activate, "accept_unknown_apcer", "invalid_field")]
    {
        for (kind, body) in bodies(name) {
            let reply = admin.try_send("POST", path, kind, &body).unwrap();
            assert_eq!((reply.problem().1, &reply.json["field"]), (code, &json!(name)), "{kind}");
        }
    }
    assert_eq!(
        [admin.post(activate, "{}").status, admin.post(activate, json!({"accept_unknown_apcer": true})).status],
        [409, 200]
    );
    assert_eq!(admin.get("/v1/verifications/one?request_id=other").problem(), (400, "invalid_field"));
}

#[test]
fn the_proto_file_and_the_description_have_exactly_each_calls_fields() {
    let description = Server::start("").get("/openapi.json").json;
    let operations: Vec<&Value> = description["paths"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|item| item.as_object().unwrap().values())
        .collect();
    for method in Method::iter() {
        let (own, (route, rpc)) = (method.fields().map(Field::name).collect::<BTreeSet<_>>(), routes(method));
        if let Some((known, _)) = rpc.map(described) {
            // The stream shares its message with the call that also takes a clip.
            let known: Vec<_> =
                known.iter().filter(|known| method != Method::Stream || known.name() != "clip").collect();
            // gRPC takes a trace as numbers, and never as a table.
            let of_tables = BTreeSet::from(["time_column", "size_column", "time_unit", "rows"]);
            assert_eq!(known.iter().map(|known| known.name()).collect::<BTreeSet<_>>(), &own - &of_tables, "{method}");
            for known in known {
                let expected = match method.field(known.name()).unwrap().r#type() {
                    FieldType::File => (Type::Bytes, false),
                    FieldType::Number => (Type::Double, false),
                    FieldType::Whole => (Type::Uint32, false),
                    FieldType::Flag => (Type::Bool, false),
                    FieldType::Text => (Type::String, false),
                    FieldType::Numbers => (Type::Double, true),
                };
                assert_eq!((known.r#type(), known.label() == Label::Repeated), expected, "{}", known.name());
            }
        }
        if route.is_some() {
            let operation = operations.iter().find(|operation| operation["operationId"] == method.to_string()).unwrap();
            let bodies = operation["requestBody"]["content"].as_object().into_iter().flat_map(|kinds| kinds.values());
            let schemas = bodies.filter_map(|body| description.pointer(&body["schema"]["$ref"].as_str()?[1..]));
            let in_body =
                schemas.flat_map(|schema| schema["properties"].as_object().unwrap().keys().map(String::as_str));
            let parameters = operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|parameter| parameter["name"].as_str().unwrap());
            let described: BTreeSet<_> =
                in_body.chain(parameters.filter(|name| !["name", "kind", "Idempotency-Key"].contains(name))).collect();
            assert_eq!(described, own, "{method}");
        }
    }
}

#[test]
fn protobuf_that_is_malformed_compressed_or_too_long_is_refused_by_its_cause() {
    let server = Server::start("--max-samples 10");
    let mut wrong_type = Vec::new();
    encoding::encode_key(5, WireType::Varint, &mut wrong_type);
    let unpacked = (0..11).flat_map(|_| encoded(1, Field::Fps, &json!(0.5))).collect::<Vec<_>>();
    let cases = [
        (framed(&[0xff; 4]), Code::MalformedRequest),
        (framed(&[&wrong_type[..], &[1]].concat()), Code::MalformedRequest),
        (framed(&[0x0a, 200, 1, 0]), Code::MalformedRequest),
        (framed(&[0; 9])[..8].to_vec(), Code::MalformedRequest),
        (Vec::new(), Code::MalformedRequest),
        ([framed(&[]), framed(&[])].concat(), Code::MalformedRequest),
        (vec![1, 0, 0, 0, 0], Code::UnsupportedMediaType),
        (framed(&unpacked), Code::LimitExceeded),
        (vec![0, 0x0b, 0, 0, 0], Code::LimitExceeded),
    ];
    for (body, code) in cases {
        let status = server.runtime.block_on(server.raw_grpc("VerifyTrace", body.clone())).unwrap_err();
        assert_eq!(Error::from(status).code, code, "{body:?}");
    }
}

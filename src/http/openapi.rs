//! The parts of the OpenAPI description that no handler's types give: the fields, the keys and the errors.
//!
//! Text fields are described in the query string, although the service takes them in a form too. A generated client
//! sends a form's parts in the order of their names, and so `frame` before the `width` that it needs; a query always
//! comes first. Viewers also fill every part of a form with a placeholder, and leave a query's fields empty.

use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{ArrayBuilder, KnownFormat, ObjectBuilder, Schema, SchemaFormat, SchemaType, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, ContentBuilder, Ref, RefOr, Required, ResponseBuilder};

use super::problem::Problem;
use crate::service::{Field, FieldType, IDEMPOTENCY_KEY, Method};
use crate::simulate::{Behaviour, Recording};

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, crate::model::Kind)))]
pub(super) struct Api;

/// Gives every operation that needs a key its fields, and the key and the errors that they all share.
pub(super) fn add_shared_parts(api: &mut utoipa::openapi::OpenApi) {
    let components = api.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    if let Some(RefOr::T(Schema::Object(frame))) = components.schemas.get_mut("BestFrame") {
        let help = "Under `return_frames`, the iris as ISO/IEC 19794-6 crops it: a PNG in base64.";
        frame.properties.insert("png".into(), of_type(Type::String).description(Some(help)).into());
    }
    let problem = |description| {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        ResponseBuilder::new().description(description).content("application/problem+json", content).build()
    };
    for (path, item) in &mut api.paths.paths {
        for operation in item.get.iter_mut().chain(&mut item.post).chain(&mut item.delete) {
            let Some(method) = operation.operation_id.as_deref().and_then(|id| id.parse().ok()) else { continue };
            add_parameters(method, path, operation);
            add_body(method, operation, components);
            // The empty requirement stands for a service that runs without keys.
            operation.security = Some(vec![SecurityRequirement::new("key", [""; 0]), SecurityRequirement::default()]);
            let responses = &mut operation.responses.responses;
            responses.insert("4XX".into(), problem("The request is at fault; `code` says how").into());
            responses.insert("503".into(), problem("Overloaded, or the database is down; see `Retry-After`").into());
        }
    }
}

/// Whether `field` is a file, or a list that may be too long for a URL.
fn needs_body(field: Field) -> bool {
    matches!(field.r#type(), FieldType::File | FieldType::Numbers) && field != Field::Frames
}

fn add_parameters(method: Method, path: &str, operation: &mut Operation) {
    let optional = |name: &str, place| ParameterBuilder::new().name(name).parameter_in(place).required(Required::False);
    let is_in_query = |&field: &Field| !needs_body(field) && !path.contains(&format!("{{{}}}", field.name()));
    let in_query = |field: Field| {
        let parameter = optional(field.name(), ParameterIn::Query).description(Some(field.help()));
        parameter.schema(Some(schema(field, Encoding::Text))).example(example(method, field)).build()
    };
    let mut parameters: Vec<Parameter> = method.fields().filter(is_in_query).map(in_query).collect();
    if method.is_verify() {
        let help = "Any new text for each capture. A retry with the same one gets the first answer again.";
        let header = optional(IDEMPOTENCY_KEY, ParameterIn::Header).description(Some(help));
        parameters.push(header.schema(Some(of_type(Type::String))).build());
    }
    if !parameters.is_empty() {
        operation.parameters.get_or_insert_default().extend(parameters.into_iter().map(Into::into));
    }
}

/// What a viewer fills in for a field that a verdict needs: the timing of the captures that `irislive simulate` makes.
fn example(method: Method, field: Field) -> Option<Value> {
    let simulated = || Recording::new(Behaviour::Live, 0);
    match field {
        Field::LightOnS if method.is_verify() => Some(simulated().flashes[0].on_s.into()),
        Field::Fps if method.is_verify() => Some(simulated().fps.into()),
        _ => None,
    }
}

fn add_body(method: Method, operation: &mut Operation, components: &mut Components) {
    let (name, required): (_, &[Field]) = match method {
        Method::Sequence => ("SequenceForm", &[]),
        Method::Pair => ("PairForm", &[Field::Center, Field::Side]),
        Method::Combined => ("CombinedForm", &[Field::Center, Field::Side]),
        Method::Check => ("CheckForm", &[]),
        Method::Inspect => ("ImageForm", &[Field::Image]),
        Method::Preview => ("PreviewForm", &[]),
        Method::Trace => ("TraceBody", &[Field::TS, Field::Size]),
        _ => return,
    };
    let encoding = if method == Method::Trace { Encoding::Json } else { Encoding::Text };
    let fields = method.fields().filter(|&field| encoding == Encoding::Json || needs_body(field));
    let object =
        fields.fold(ObjectBuilder::new(), |object, field| object.property(field.name(), schema(field, encoding)));
    let object = required.iter().fold(object, |object, field| object.required(field.name()));
    components.schemas.insert(name.into(), object.into());
    let body = RequestBodyBuilder::new().required(Some(Required::True));
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name(name)));
    let body = match encoding {
        Encoding::Json => {
            let (json, csv) = example_trace();
            let table = ContentBuilder::new().schema(Some(of_type(Type::String))).example(Some(csv.into()));
            body.content("application/json", content.example(Some(json)).build()).content("text/csv", table.build())
        }
        Encoding::Text => body.content("multipart/form-data", content.build()),
    };
    operation.request_body = Some(body.build().into());
}

/// A simulated live pupil, as JSON and as CSV.
fn example_trace() -> (Value, String) {
    let short = |number: f64| (number * 1e4).round() / 1e4;
    let trace = Recording::new(Behaviour::Live, 1).trace();
    let samples = trace.iter().flat_map(|trace| trace.measured());
    let (t_s, size): (Vec<f64>, Vec<f64>) = samples.map(|(t_s, size)| (short(t_s), short(size))).unzip();
    let rows: String = t_s.iter().zip(&size).map(|(t_s, size)| format!("{t_s},{size}\n")).collect();
    (json!({"t_s": t_s, "size": size}), format!("t_s,size\n{rows}"))
}

/// How a field's value is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    /// As a member of a JSON object, where a list is an array.
    Json,
    /// In a query or a form, where a list is separated by commas.
    Text,
}

fn of_type(kind: Type) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(kind)
}

/// A list of files or of times has an empty example, or a viewer would fill in "string".
fn schema(field: Field, encoding: Encoding) -> Schema {
    let number = || of_type(Type::Number).format(Some(SchemaFormat::KnownFormat(KnownFormat::Double)));
    let file = || of_type(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary)));
    let list = |item: ObjectBuilder| ArrayBuilder::new().items(item).description(Some(field.help()));
    let single = match field.r#type() {
        FieldType::File if field == Field::Frame => return list(file()).examples([json!([])]).build().into(),
        FieldType::Numbers if field == Field::Size => {
            return list(number().schema_type(SchemaType::from_iter([Type::Number, Type::Null]))).build().into();
        }
        FieldType::Numbers if encoding == Encoding::Json => return list(number()).build().into(),
        FieldType::Numbers => of_type(Type::String).examples([""]),
        FieldType::File => file(),
        FieldType::Number => number(),
        FieldType::Whole => of_type(Type::Integer).minimum(Some(0)),
        FieldType::Flag => of_type(Type::Boolean),
        FieldType::Text => of_type(Type::String),
    };
    Schema::Object(single.description(Some(field.help())).build())
}

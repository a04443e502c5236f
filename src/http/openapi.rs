//! The parts of the OpenAPI description that no handler's types give: the fields, the keys and the errors.

use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::schema::{ArrayBuilder, KnownFormat, ObjectBuilder, Schema, SchemaFormat, SchemaType, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, Ref, RefOr, Required, ResponseBuilder};

use super::problem::Problem;
use crate::service::{Field, FieldType, IDEMPOTENCY_KEY, Method};

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, crate::model::Kind)))]
pub(super) struct Api;

/// Gives every operation that needs a key its fields, and the key and the errors that they all share.
pub(super) fn add_shared_parts(api: &mut utoipa::openapi::OpenApi) {
    let components = api.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    if let Some(RefOr::T(Schema::Object(frame))) = components.schemas.get_mut("BestFrame") {
        let help = "Under `return_frames`, the iris as ISO/IEC 19794-6 crops it: a PNG in base64.";
        frame
            .properties
            .insert("png".into(), ObjectBuilder::new().schema_type(Type::String).description(Some(help)).into());
    }
    let problem = |description| {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        ResponseBuilder::new().description(description).content("application/problem+json", content).build()
    };
    for (path, item) in &mut api.paths.paths {
        for operation in item.get.iter_mut().chain(&mut item.post).chain(&mut item.delete) {
            let Some(method) = operation.operation_id.as_deref().and_then(|id| id.parse().ok()) else { continue };
            add_fields(method, path, operation, components);
            // The empty requirement stands for a service that runs without keys.
            operation.security = Some(vec![SecurityRequirement::new("key", [""; 0]), SecurityRequirement::default()]);
            let responses = &mut operation.responses.responses;
            responses.insert("4XX".into(), problem("The request is at fault; `code` says how").into());
            responses.insert("503".into(), problem("Overloaded, or the database is down; see `Retry-After`").into());
        }
    }
}

/// The name of a call's body, its required fields, and those that are described in the query string instead.
fn body_of(method: Method) -> Option<(&'static str, &'static [Field], &'static [Field])> {
    match method {
        Method::Sequence => Some(("SequenceForm", &[], &[])),
        Method::Pair => Some(("PairForm", &[Field::Center, Field::Side], &[])),
        Method::Combined => Some(("CombinedForm", &[Field::Center, Field::Side], &[])),
        Method::Check => Some(("CheckForm", &[], &[])),
        Method::Inspect => Some(("ImageForm", &[Field::Image], &[])),
        Method::Preview => Some(("PreviewForm", &[], &[Field::Frames])),
        Method::Trace => Some(("TraceBody", &[Field::TS, Field::Size], &[])),
        _ => None,
    }
}

fn add_fields(method: Method, path: &str, operation: &mut Operation, components: &mut Components) {
    let (body, is_json) = (body_of(method), method == Method::Trace);
    let is_in_query = |field: &Field| match body {
        // A table has nowhere else for them.
        Some((_, required, _)) if is_json => !required.contains(field),
        Some((_, _, in_query)) => in_query.contains(field),
        None => !path.contains(&format!("{{{}}}", field.name())),
    };
    for field in method.fields().filter(is_in_query) {
        let parameter =
            ParameterBuilder::new().name(field.name()).parameter_in(ParameterIn::Query).required(Required::False);
        let parameter = parameter.description(Some(field.help())).schema(Some(schema(field, false))).build();
        operation.parameters.get_or_insert_default().push(parameter.into());
    }
    if method.is_verify() {
        let header =
            ParameterBuilder::new().name(IDEMPOTENCY_KEY).parameter_in(ParameterIn::Header).required(Required::False);
        let header = header
            .description(Some("Any new text for each capture. A retry with the same one gets the first answer again."));
        operation
            .parameters
            .get_or_insert_default()
            .push(header.schema(Some(ObjectBuilder::new().schema_type(Type::String))).build().into());
    }
    let Some((name, required, in_query)) = body else { return };
    let fields = method.fields().filter(|field| !in_query.contains(field));
    let object =
        fields.fold(ObjectBuilder::new(), |object, field| object.property(field.name(), schema(field, is_json)));
    let object = required.iter().fold(object, |object, field| object.required(field.name()));
    components.schemas.insert(name.into(), object.into());
    let (body, content) =
        (RequestBodyBuilder::new().required(Some(Required::True)), Content::new(Some(Ref::from_schema_name(name))));
    let table = Content::new(Some(ObjectBuilder::new().schema_type(Type::String)));
    let body = match is_json {
        true => body.content("application/json", content).content("text/csv", table),
        false => body.content("multipart/form-data", content),
    };
    operation.request_body = Some(body.build().into());
}

/// A list is an array in JSON, and elsewhere text.
fn schema(field: Field, is_json: bool) -> Schema {
    let of = |kind: Type| ObjectBuilder::new().schema_type(kind);
    let number = || of(Type::Number).format(Some(SchemaFormat::KnownFormat(KnownFormat::Double)));
    let file = || of(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary)));
    let list =
        |item: ObjectBuilder| Schema::Array(ArrayBuilder::new().items(item).description(Some(field.help())).build());
    let single = match field.r#type() {
        FieldType::File if field == Field::Frame => return list(file()),
        FieldType::Numbers if field == Field::Size => {
            return list(number().schema_type(SchemaType::from_iter([Type::Number, Type::Null])));
        }
        FieldType::Numbers if is_json => return list(number()),
        FieldType::File => file(),
        FieldType::Number => number(),
        FieldType::Whole => of(Type::Integer).minimum(Some(0)),
        FieldType::Flag => of(Type::Boolean),
        FieldType::Text | FieldType::Numbers => of(Type::String),
    };
    let example = (field == Field::OperatingPoint).then_some("default");
    Schema::Object(single.description(Some(field.help())).examples(example).build())
}

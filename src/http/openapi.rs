//! The parts of the OpenAPI description that no handler's types give: the forms, the keys and the errors.
#![expect(dead_code, reason = "the forms are streamed, so these types exist only to be described")]

use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

use super::problem::Problem;

#[derive(OpenApi)]
#[openapi(components(schemas(Problem, crate::model::Kind)))]
pub(super) struct Api;

/// Gives every `/v1` operation the key and the errors that they all share.
pub(super) fn add_shared_parts(api: &mut utoipa::openapi::OpenApi) {
    api.components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let problem = |description| {
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        ResponseBuilder::new().description(description).content("application/problem+json", content).build()
    };
    let versioned = api.paths.paths.iter_mut().filter(|(path, _)| path.starts_with("/v1"));
    for operation in versioned.flat_map(|(_, item)| item.get.iter_mut().chain(&mut item.post).chain(&mut item.delete)) {
        // The empty requirement stands for a service that runs without keys.
        operation.security = Some(vec![SecurityRequirement::new("key", [""; 0]), SecurityRequirement::default()]);
        let responses = &mut operation.responses.responses;
        responses.insert("4XX".into(), problem("The request is at fault; `code` says how").into());
        responses.insert("503".into(), problem("Overloaded, or the database is down; see `Retry-After`").into());
    }
}

/// Declares a form of the given fields, each of which is described once here.
macro_rules! form {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(ToSchema)]
        pub(super) struct $name {
            $($fields)*
            /// The width of raw pixels: one byte each, or two with the low byte first.
            #[schema(nullable = false)]
            width: Option<u32>,
            /// Their height.
            #[schema(nullable = false)]
            height: Option<u32>,
        }
    };
    ($name:ident + verdict $(+ $more:ident)* { $($fields:tt)* }) => {
        form!($name $(+ $more)* {
            $($fields)*
            /// The model, if not the active one.
            #[schema(nullable = false)]
            model: Option<String>,
            /// `default`, `apcer:X` or `npcer:X`.
            #[schema(nullable = false, example = "default")]
            operating_point: Option<String>,
            /// Whether to include the measurements. Where keys are set, this needs the admin key.
            #[schema(nullable = false)]
            detail: Option<bool>,
            /// The caller's own name for the call, kept in the audit record.
            #[schema(nullable = false, max_length = 256)]
            transaction_id: Option<String>,
        });
    };
    ($name:ident + sequence $(+ $more:ident)* { $($fields:tt)* }) => {
        form!($name $(+ $more)* {
            /// The frames, in order.
            #[schema(nullable = false, value_type = Option<Vec<String>>, format = Binary)]
            frame: Option<Vec<Vec<u8>>>,
            /// A video, archive or multi-page TIFF, in place of frames.
            #[schema(nullable = false, value_type = Option<String>, format = Binary)]
            clip: Option<Vec<u8>>,
            /// Frames a second, with frame 0 at 0 s. A video has its own times.
            #[schema(nullable = false)]
            fps: Option<f64>,
            /// The time of each frame in seconds, separated by commas, in place of `fps`.
            #[schema(nullable = false)]
            times_s: Option<String>,
            /// When the light came on. Required unless `challenge` is given.
            #[schema(nullable = false)]
            light_on_s: Option<f64>,
            /// When it went off. Left out, the light is of unknown length, 0.2 s or more.
            #[schema(nullable = false)]
            light_off_s: Option<f64>,
            /// A challenge's id, in place of the light's times.
            #[schema(nullable = false)]
            challenge: Option<String>,
            /// The pupil-to-iris ratio of the enrolled image, to which the best frame should be nearest.
            #[schema(nullable = false)]
            enrolled_ratio: Option<f64>,
            $($fields)*
        });
    };
    ($name:ident + pair $(+ $more:ident)* { $($fields:tt)* }) => {
        form!($name $(+ $more)* {
            /// The centre-lit image.
            #[schema(value_type = String, format = Binary)]
            center: Vec<u8>,
            /// The side-lit image.
            #[schema(value_type = String, format = Binary)]
            side: Vec<u8>,
            /// The centre-lit image from the other side's lamps. The pair with less glare is judged.
            #[schema(nullable = false, value_type = Option<String>, format = Binary)]
            center2: Option<Vec<u8>>,
            /// The side-lit image from the other side's lamps.
            #[schema(nullable = false, value_type = Option<String>, format = Binary)]
            side2: Option<Vec<u8>>,
            /// The image with the Z-IR beam on.
            #[schema(nullable = false, value_type = Option<String>, format = Binary)]
            z_on: Option<Vec<u8>>,
            /// The image with it off.
            #[schema(nullable = false, value_type = Option<String>, format = Binary)]
            z_off: Option<Vec<u8>>,
            /// The distance to the eye, where the sensor knows it.
            #[schema(nullable = false)]
            distance_mm: Option<f64>,
            $($fields)*
        });
    };
}

form!(SequenceForm + sequence + verdict {});
form!(PairForm + pair + verdict {});
form!(CombinedForm + sequence + pair + verdict {
    /// The model for the pair, where `model` names the one for the sequence.
    #[schema(nullable = false)]
    pair_model: Option<String>,
});
form!(ImageForm {
    /// The image.
    #[schema(value_type = String, format = Binary)]
    image: Vec<u8>,
});
form!(PreviewForm {
    /// One image.
    #[schema(nullable = false, value_type = Option<String>, format = Binary)]
    image: Option<Vec<u8>>,
    /// Or a clip.
    #[schema(nullable = false, value_type = Option<String>, format = Binary)]
    clip: Option<Vec<u8>>,
});

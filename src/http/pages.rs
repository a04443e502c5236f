//! The console's files, which the binary embeds, and the verdict report that is made from the same ones.

use askama::Template;
use axum::Router;
use axum::http::header;
use axum::routing::get;
use serde_json::json;

use crate::capture::Preview;
use crate::check;
use crate::verify::Verdict;
use crate::{Code, Error, Result};

/// The route and the content of each named file in `console/`.
macro_rules! embedded {
    ($($name:literal),+) => {
        &[$((concat!("/", $name), include_str!(concat!("../../console/", $name)))),+]
    };
}

/// The scripts that draw a verdict, each after those that it imports.
const VERDICT_SCRIPTS: &[(&str, &str)] = embedded![
    "verdict/dom.js",
    "verdict/numbers.js",
    "verdict/chart.js",
    "verdict/pictures.js",
    "verdict/rates.js",
    "verdict/measurements.js",
    "verdict/verdict.js"
];
/// The scripts that only the console needs.
const CONSOLE_SCRIPTS: &[(&str, &str)] = embedded![
    "capture.js",
    "check.js",
    "console.js",
    "dropping.js",
    "form.js",
    "inspection.js",
    "models.js",
    "panel.js",
    "records.js",
    "requests.js",
    "service.js",
    "tar.js"
];
/// This takes the place of the script with which Swagger UI starts itself.
const API_REFERENCE_SCRIPT: (&str, &str) =
    ("/docs/swagger-initializer.js", include_str!("../../console/api-reference.js"));
const STYLE: &str = include_str!("../../console/console.css");
/// Even text that slipped into the page as markup could run nothing and reach no other host.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/// A route for each file.
pub(super) fn files<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let scripts = VERDICT_SCRIPTS.iter().chain(CONSOLE_SCRIPTS).chain([&API_REFERENCE_SCRIPT]);
    let files = scripts.map(|&(path, script)| (path, "text/javascript; charset=utf-8", script)).chain([
        ("/", "text/html; charset=utf-8", include_str!("../../console/index.html")),
        ("/console.css", "text/css; charset=utf-8", STYLE),
    ]);
    files.fold(Router::new(), |router, (path, kind, content)| {
        let headers = [(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)];
        router.route(path, get(async move || (headers, content)))
    })
}

#[derive(Template)]
#[template(path = "verdict.html")]
struct VerdictPage<'a> {
    title: &'a str,
    /// JSON, which the template escapes into an attribute.
    data: String,
    style: &'static str,
    script: String,
}

/// What a report shows beside the verdict's own fields.
#[derive(Default)]
pub(crate) struct Illustrations {
    /// A sequence's telling frames, or a pair's images in the order centre, side.
    pub images: Vec<Preview>,
    /// A check of the same capture. A verdict stops reading after its window, so the plot of all of it comes from here.
    pub check: Option<check::Report>,
}

/// A self-contained page that shows `verdict` as the console does, and when it was made. It holds eye images.
pub(crate) fn report_page(
    title: &str,
    verdict: &Verdict,
    Illustrations { images, check }: &Illustrations,
) -> Result<String> {
    let mut record = json!(verdict);
    record["created_at"] = json!(jiff::Timestamp::now());
    record["version"] = env!("CARGO_PKG_VERSION").into();
    let data = json!({"verdict": record, "images": images, "check": check}).to_string();
    // A page in one file can import nothing, so the scripts are joined into one.
    let lines = VERDICT_SCRIPTS.iter().flat_map(|(_, script)| script.split_inclusive('\n'));
    let script = lines.filter(|line| !line.starts_with("import ")).collect();
    VerdictPage { title, data, style: STYLE, script }.render().map_err(|cause| Error::new(Code::Internal, cause))
}

//! Builds the `multipart/form-data` bodies that the verify calls take.

use bytes::Bytes;

use super::multipart_parser::parameter;

/// A form that is being built.
///
/// ```
/// use irislive::http::multipart::Form;
/// use irislive::simulate::{Behaviour, Recording};
///
/// let frames = (0..2).map(|index| Recording::new(Behaviour::Live, 1).frame(index).to_pgm());
/// let body = Form::default().add("fps", "30").add("light_on_s", "0.5").add_all("frame", frames).finish();
/// // Post `body` to /v1/verify/sequence as `Form::CONTENT_TYPE`.
/// assert!(body.len() > 2 * 640 * 480);
/// ```
#[derive(Default)]
pub struct Form(Vec<u8>);

impl Form {
    /// The `Content-Type` of every such form.
    pub const CONTENT_TYPE: &str = "multipart/form-data; boundary=irislive-7f3c9a1e5b2d4068";

    /// Adds a part.
    pub fn add(&mut self, name: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend(
            format!("--{}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n", Self::boundary()).as_bytes(),
        );
        self.0.extend(content.as_ref());
        self.0.extend(b"\r\n");
        self
    }

    /// Adds a part of that name for each of `contents`, of which there may be none.
    pub fn add_all(&mut self, name: &str, contents: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &mut Self {
        contents.into_iter().fold(self, |form, content| form.add(name, content))
    }

    /// Ends the form and takes its body.
    pub fn finish(&mut self) -> Bytes {
        self.0.extend(format!("--{}--\r\n", Self::boundary()).as_bytes());
        std::mem::take(&mut self.0).into()
    }

    fn boundary() -> &'static str {
        parameter(Self::CONTENT_TYPE, "boundary").unwrap_or_default()
    }
}

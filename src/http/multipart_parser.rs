//! Parses `multipart/form-data` (RFC 7578) as it arrives.
//!
//! axum's own parser copies the whole body into a buffer that it fills as fast as the client sends, so a request's
//! memory would follow its length. This one holds a single chunk and copies almost nothing.

use bytes::{Buf, Bytes};
use memchr::memmem::{self, Finder};

use crate::Result;
use crate::error::fail;

/// The standard allows 70, and some clients use more.
const MOST_BOUNDARY_BYTES: usize = 200;
/// What ends a part's headers.
const BLANK_LINE: &[u8] = b"\r\n\r\n";
/// The most that a part's headers may take.
const MOST_HEADER_BYTES: usize = 8192;

/// What the body holds next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The start of a part, with its field's name.
    Part(String),
    /// More of that part's content.
    Data(Bytes),
    /// The end of the form.
    End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Before the first delimiter, which leads to `Headers`.
    Preamble,
    /// Just after a delimiter. A blank line leads to `Content`, and `--` to `Epilogue`.
    Headers,
    /// Inside a part, until the next delimiter leads to `Headers`.
    Content,
    /// After the closing delimiter.
    Epilogue,
}

/// A parser that is fed chunks and asked for events.
pub struct MultipartParser {
    delimiter: Finder<'static>,
    rest: Bytes,
    state: State,
}

impl MultipartParser {
    /// A parser for a body of this `Content-Type`.
    pub fn new(content_type: &str) -> Result<Self> {
        let is_form =
            content_type.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("multipart/form-data"));
        match parameter(content_type, "boundary")
            .filter(|boundary| is_form && (1..=MOST_BOUNDARY_BYTES).contains(&boundary.len()))
        {
            // The first delimiter has no line break before it, so one is supplied.
            Some(boundary) => Ok(Self {
                delimiter: Finder::new(&format!("\r\n--{boundary}")).into_owned(),
                rest: Bytes::from_static(b"\r\n"),
                state: State::Preamble,
            }),
            None => fail!(UnsupportedMediaType, "this call takes multipart/form-data with a boundary"),
        }
    }

    /// Adds the body's next chunk. Call it only when [`next_event`](Self::next_event) has nothing.
    pub fn push(&mut self, chunk: Bytes) {
        self.rest = if self.rest.is_empty() { chunk } else { [&self.rest[..], &chunk[..]].concat().into() };
    }

    /// The next event, or `None` if more of the body is needed.
    pub fn next_event(&mut self) -> Result<Option<Event>> {
        loop {
            match self.state {
                State::Epilogue => return Ok(Some(Event::End)),
                State::Headers => return self.headers(),
                State::Preamble | State::Content => {}
            }
            let (needle, was_content) = (self.delimiter.needle(), self.state == State::Content);
            let found = self.delimiter.find(&self.rest);
            // With no delimiter in sight, whatever might be the start of one is held back.
            let held = || {
                (self.rest.len().saturating_sub(needle.len())..self.rest.len())
                    .find(|&at| needle.starts_with(&self.rest[at..]))
            };
            let data = self.rest.split_to(found.or_else(held).unwrap_or(self.rest.len()));
            if found.is_some() {
                self.rest.advance(needle.len());
                self.state = State::Headers;
            }
            if was_content && !data.is_empty() {
                return Ok(Some(Event::Data(data)));
            }
            if found.is_none() {
                return Ok(None);
            }
        }
    }

    fn headers(&mut self) -> Result<Option<Event>> {
        if self.rest.starts_with(b"--") {
            self.state = State::Epilogue;
            return Ok(Some(Event::End));
        }
        let Some(end) = memmem::find(&self.rest[..self.rest.len().min(MOST_HEADER_BYTES)], BLANK_LINE) else {
            if self.rest.len() >= MOST_HEADER_BYTES {
                fail!(MalformedRequest, "a part's headers take over {MOST_HEADER_BYTES} bytes");
            }
            return Ok(None);
        };
        let block = self.rest.split_to(end + BLANK_LINE.len());
        self.state = State::Content;
        let disposition = |line: &str| {
            let (_, value) =
                line.split_once(':').filter(|(header, _)| header.eq_ignore_ascii_case("content-disposition"))?;
            parameter(value, "name").map(str::to_owned)
        };
        match String::from_utf8_lossy(&block).lines().find_map(disposition) {
            Some(name) => Ok(Some(Event::Part(name))),
            None => fail!(MalformedRequest, "a part has no name in its Content-Disposition"),
        }
    }
}

/// The value of one parameter of a header such as `form-data; filename="a;b"; name="frame"`.
pub(super) fn parameter<'a>(header: &'a str, wanted: &str) -> Option<&'a str> {
    let mut is_quoted = false;
    let ends_parameter = |letter: char| {
        is_quoted ^= letter == '"';
        letter == ';' && !is_quoted
    };
    let mut parameters = header.split(ends_parameter).filter_map(|parameter| parameter.split_once('='));
    parameters
        .find(|(name, _)| name.trim().eq_ignore_ascii_case(wanted))
        .map(|(_, value)| value.trim().trim_matches('"'))
}

//! Requests that are built once and sent many times, over either transport.

use bytes::Bytes;
use rayon::prelude::*;

use crate::Result;
use crate::capture::{Clip, Flash, Frame, Limits, Picture, Timing, Trace, TraceFile};
use crate::grpc::proto::{PairRequest, SequenceRequest, TraceRequest};
use crate::http::multipart::Form;
use crate::model::SIMULATED_RIG;
use crate::pair::PairCapture;
use crate::simulate::{Behaviour, Presentation, Recording, SimulatedPair, Subject};
use crate::study::Row;

/// A clip goes over gRPC in pieces of this size, and a larger HTTP body is announced first.
pub(super) const PIECE_BYTES: usize = 1 << 20;
/// High enough to keep the texture of an iris, as a biometric camera would.
const JPEG_QUALITY: u8 = 90;

/// How simulated images are saved or sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Encoding {
    /// Uncompressed
    Pgm,
    /// Lossless
    Png,
    /// At quality 90
    Jpeg,
}

impl Encoding {
    pub(super) fn encode(self, frame: &Frame) -> Bytes {
        match self {
            Self::Pgm => frame.to_pgm().into(),
            Self::Png => frame.to_png().into(),
            Self::Jpeg => frame.to_jpeg(JPEG_QUALITY).into(),
        }
    }
}

/// One call, as the gRPC messages that its HTTP body is also made from.
#[derive(Clone)]
pub(super) enum Payload {
    Sequence(Vec<SequenceRequest>),
    Trace(Box<TraceRequest>),
    Pair(Box<PairRequest>),
}

/// A call as an HTTP request.
#[derive(Clone)]
pub(super) struct Post {
    pub(super) path: &'static str,
    pub(super) content_type: &'static str,
    pub(super) body: Bytes,
}

impl Payload {
    /// A simulated recording of `frames` frames at 30 a second.
    pub(super) fn simulated_sequence(behaviour: Behaviour, frames: usize, encoding: Encoding) -> Self {
        let mut recording = Recording::new(behaviour, 1);
        recording.duration_s = frames as f64 / recording.fps;
        let files = (0..frames).into_par_iter().map(|index| encoding.encode(&recording.frame(index))).collect();
        Self::frames(recording.flashes[0], Some(recording.fps), files)
    }

    pub(super) fn simulated_trace(behaviour: Behaviour) -> Result<Self> {
        let recording = Recording::new(behaviour, 1);
        Ok(Self::trace(&recording.trace()?, recording.flashes[0]))
    }

    pub(super) fn simulated_pair(presentation: Presentation, encoding: Encoding) -> Self {
        let pair = SimulatedPair::new(Subject::new(presentation, 1), 1);
        let [center, side] = [0, 1].map(|index| Some(encoding.encode(&pair.frame(index))));
        Self::Pair(Box::new(PairRequest {
            center,
            side,
            distance_mm: Some(pair.distance_mm()),
            model: Some(SIMULATED_RIG.into()),
            ..PairRequest::default()
        }))
    }

    /// A manifest's capture, as its files are.
    pub(super) fn of_row(row: &Row, limits: &Limits) -> Result<Self> {
        let Some(flash) = row.flash else {
            let pair = row.pair(limits)?;
            let files = |two: Option<[Picture; 2]>| {
                two.map_or([None, None], |two| two.map(|picture| Some(picture.into_file())))
            };
            let ([center, side], [center2, side2], [z_on, z_off]) =
                (files(Some(pair.first)), files(pair.second), files(pair.z_ir));
            return Ok(Self::Pair(Box::new(PairRequest {
                center,
                side,
                center2,
                side2,
                z_on,
                z_off,
                distance_mm: pair.distance_mm,
                ..PairRequest::default()
            })));
        };
        let fps = if let Timing::Rate(fps) = row.timing { Some(fps) } else { None };
        if row.path.is_dir() {
            let files = Clip::open(&row.path, None, limits)?.map(|frame| Ok(frame?.picture.into_file()));
            Ok(Self::frames(flash, fps, files.collect::<Result<_>>()?))
        } else if Clip::is_at(&row.path, None) {
            let clip = std::fs::read(&row.path)?;
            let pieces = clip.chunks(PIECE_BYTES).map(|piece| SequenceRequest {
                clip: Some(Bytes::copy_from_slice(piece)),
                ..SequenceRequest::default()
            });
            Ok(Self::sequence(flash, fps, pieces))
        } else {
            Ok(Self::trace(&TraceFile::read(&row.path, &Default::default(), limits)?.trace, flash))
        }
    }

    fn frames(flash: Flash, fps: Option<f64>, files: Vec<Bytes>) -> Self {
        Self::sequence(
            flash,
            fps,
            files.into_iter().map(|file| SequenceRequest { frame: Some(file), ..SequenceRequest::default() }),
        )
    }

    fn sequence(flash: Flash, fps: Option<f64>, rest: impl Iterator<Item = SequenceRequest>) -> Self {
        let first = SequenceRequest {
            fps,
            light_on_s: Some(flash.on_s),
            light_off_s: flash.off_s,
            ..SequenceRequest::default()
        };
        Self::Sequence([first].into_iter().chain(rest).collect())
    }

    fn trace(trace: &Trace, flash: Flash) -> Self {
        let size = trace.size().iter().map(|size| size.unwrap_or(0.0)).collect();
        Self::Trace(Box::new(TraceRequest {
            t_s: trace.t_s().to_vec(),
            size,
            light_on_s: Some(flash.on_s),
            light_off_s: flash.off_s,
            ..TraceRequest::default()
        }))
    }

    pub(super) fn to_post(&self) -> Post {
        let mut form = Form::default();
        let text = |number: Option<f64>| number.map(|number| number.to_string());
        let path = match self {
            Self::Trace(trace) => {
                let json = serde_json::json!({"t_s": trace.t_s, "size": trace.size, "light_on_s": trace.light_on_s, "light_off_s": trace.light_off_s, "challenge": trace.challenge});
                return Post {
                    path: "/v1/verify/trace",
                    content_type: "application/json",
                    body: json.to_string().into(),
                };
            }
            Self::Sequence(messages) => {
                let first = &messages[0];
                form.add_all("fps", text(first.fps))
                    .add_all("light_on_s", text(first.light_on_s))
                    .add_all("light_off_s", text(first.light_off_s))
                    .add_all("challenge", &first.challenge);
                let pieces: Vec<&[u8]> = messages.iter().filter_map(|message| message.clip.as_deref()).collect();
                form.add_all("clip", (!pieces.is_empty()).then(|| pieces.concat()));
                form.add_all("frame", messages.iter().flat_map(|message| &message.frame));
                "/v1/verify/sequence"
            }
            Self::Pair(pair) => {
                form.add_all("distance_mm", text(pair.distance_mm)).add_all("model", &pair.model);
                let images = [&pair.center, &pair.side, &pair.center2, &pair.side2, &pair.z_on, &pair.z_off];
                for (name, image) in PairCapture::FIELDS.into_iter().zip(images) {
                    form.add_all(name, image);
                }
                "/v1/verify/pair"
            }
        };
        Post { path, content_type: Form::CONTENT_TYPE, body: form.finish() }
    }
}

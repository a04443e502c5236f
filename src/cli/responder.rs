//! Simulated answers to challenges, quick enough for `load`.

use bytes::Bytes;
use rand::SeedableRng;
use rayon::prelude::*;

use super::payload::{Encoding, Payload};
use crate::Result;
use crate::capture::Flash;
use crate::grpc::proto::{SequenceRequest, TraceRequest};
use crate::reflex::CHALLENGE_S;
use crate::simulate::{Behaviour, Recording, Shot};

/// Rendering an answer would cost far more than judging it. So the eye is rendered once at this many pupil sizes, and
/// each frame of an answer is the nearest of them.
const SIZES: usize = 120;
/// The range of those sizes, as shares of the resting size.
const SMALLEST: f32 = 0.55;
const LARGEST: f32 = 1.02;
/// Each size is rendered with this many draws of noise, since a camera never gives the same frame twice running.
const DRAWS: usize = 2;
/// The same eye as in the other simulated captures of `load`.
const SEED: u64 = 1;

/// One simulated eye, which answers any schedule.
pub(super) enum Responder {
    /// It answers with its pupil's sizes.
    Traces,
    /// It answers with these frames, which are ordered by size and then by draw of noise.
    Frames(Vec<Bytes>),
}

impl Responder {
    pub(super) fn of_frames(encoding: Encoding) -> Self {
        let subject = Recording::new(Behaviour::Live, SEED).subject;
        let rest = Shot::of(&subject);
        let render = |index: usize| {
            let share = SMALLEST + (LARGEST - SMALLEST) * (index / DRAWS) as f32 / (SIZES - 1) as f32;
            let mut noise = rand_pcg::Pcg64Mcg::seed_from_u64(index as u64);
            encoding.encode(&subject.render(&Shot { dilation: rest.dilation * share, ..rest }, &mut noise))
        };
        Self::Frames((0..SIZES * DRAWS).into_par_iter().map(render).collect())
    }

    /// The answer to the challenge `id` of an eye that saw `flashes`. One that saw none is an attack.
    pub(super) fn answer(&self, id: String, flashes: Vec<Flash>) -> Result<Payload> {
        let mut recording = Recording::new(Behaviour::Live, SEED);
        (recording.flashes, recording.duration_s) = (flashes, CHALLENGE_S);
        let (t_s, size): (Vec<f64>, Vec<f64>) = recording.trace()?.measured().unzip();
        let Self::Frames(rendered) = self else {
            return Ok(Payload::Trace(Box::new(TraceRequest {
                t_s,
                size,
                challenge: Some(id),
                ..TraceRequest::default()
            })));
        };
        let resting = Shot::of(&recording.subject).dilation;
        let frames = size.into_iter().enumerate().map(|(index, dilation)| {
            let step = (dilation as f32 / resting - SMALLEST) / (LARGEST - SMALLEST) * (SIZES - 1) as f32;
            let frame = rendered[(step.round() as usize).min(SIZES - 1) * DRAWS + index % DRAWS].clone();
            SequenceRequest { frame: Some(frame), ..SequenceRequest::default() }
        });
        let first = SequenceRequest { fps: Some(recording.fps), challenge: Some(id), ..SequenceRequest::default() };
        Ok(Payload::Sequence([first].into_iter().chain(frames).collect()))
    }
}

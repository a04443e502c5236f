//! Verdicts as soon as the evidence is in, so that a sensor can turn its light off.

use super::stretch::Measured;
use super::{Judge, Outcome, Sequence, Stimulus, Verdict};
use crate::capture::{Flash, Timing, Trace};
use crate::{Reason, Result};

/// Trouble is reported once it has lasted this many frames, or since the first.
const TROUBLE_FRAMES: usize = 3;

/// What a stream's latest frame has settled.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Nothing yet.
    Waiting,
    /// The frames cannot be measured, for a reason not yet reported. The stream may go on.
    Trouble(Reason),
    /// The verdict. No more frames are needed.
    Done(Box<Verdict>),
}

/// Watches a growing sequence. Each of the model's looks is taken once, so that looking adds no chances of its own.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    looks_taken: usize,
    trouble: Option<Reason>,
}

impl Watch {
    /// Call after each frame.
    pub fn step(
        &mut self,
        judge: &Judge,
        sequence: &Sequence,
        timing: &Timing,
        stimulus: &Stimulus,
    ) -> Result<Progress> {
        let (model, times_s) = (judge.model.reflex()?, sequence.times_s(timing)?);
        let now_s = times_s[times_s.len() - 1];
        let after_s = stimulus.first()?.until(now_s);
        let done = |verdict| Ok(Progress::Done(Box::new(Verdict { decided_after_s: Some(after_s), ..verdict })));
        if now_s + 0.002 >= stimulus.end_s(model.window_s) {
            return done(judge.sequence(sequence, timing, stimulus)?);
        }
        while let Stimulus::Light(flash) = stimulus
            && let Some(look) = model.looks.get(self.looks_taken).filter(|look| after_s >= look.window_s)
        {
            self.looks_taken += 1;
            let verdict =
                judge.stretch(sequence, times_s.clone(), stimulus, stimulus.end_s(look.window_s), |trace| {
                    Ok(judge.look(look, trace, flash))
                })?;
            if let Some(verdict) = verdict.filter(|verdict| verdict.verdict == Outcome::Live) {
                return done(verdict);
            }
        }
        let mut latest = sequence.frames.iter().rev().take(TROUBLE_FRAMES).map(|seen| match seen.sighting {
            Some(sighting) if sighting.has_rival => Some(Reason::SeveralEyes),
            _ => Measured::of(0, now_s, seen).err(),
        });
        let trouble = latest
            .next()
            .flatten()
            .filter(|&reason| reason == Reason::SeveralEyes || latest.all(|earlier| earlier.is_some()));
        let was_troubled = std::mem::replace(&mut self.trouble, trouble).is_some();
        Ok(trouble.filter(|_| !was_troubled).map_or(Progress::Waiting, Progress::Trouble))
    }
}

impl Judge {
    /// The verdict that a stream of this trace would get, with `decided_after_s` saying when.
    pub fn trace_early(&self, trace: &Trace, flash: &Flash) -> Result<Verdict> {
        let model = self.model.reflex()?;
        let early = model.looks.iter().find_map(|look| Some((self.look(look, trace, flash)?.0, look.window_s)));
        let (verdict, window_s) = match early {
            Some(early) => early,
            None => (self.reflex(trace, &Stimulus::Light(*flash))?.0, model.window_s),
        };
        let decided_after_s =
            trace.t_s().iter().map(|&t_s| flash.until(t_s)).find(|&after_s| after_s >= window_s).or(Some(window_s));
        Ok(Verdict { decided_after_s, capture_digest: Some(trace.digest()), ..verdict })
    }
}

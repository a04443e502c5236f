//! The explanation of a verdict on a trace or a sequence.

use super::explanation::{Explanation, Reading, Unit, percent};
use crate::Reason;
use crate::numeric::median;
use crate::reflex::{DEEP_CONSTRICTION, FeatureSet, Response};
use crate::tissue::Stretch;
use crate::verify::gates::{MOST_AMPLITUDE, STRETCHES, USUAL_LATENCIES_S};
use crate::verify::measure::{Measurements, MeasuringPlan};

/// The pupil's size at each end of the window is the median over this long, so that one bad sample cannot set it.
const END_SPAN_S: f64 = 0.15;

/// Explains why the capture that was `measured` by `plan` got `reason` or, with none, why it is live.
pub(in crate::verify) fn explain_reflex(
    measured: &Measurements,
    plan: MeasuringPlan,
    reason: Option<Reason>,
) -> Explanation {
    let account = Account { measured, plan, on_s: plan.stimulus.flashes().first().map_or(0.0, |flash| flash.on_s) };
    let fitted = measured.response.as_ref().ok().and_then(|response| {
        account.of_fitted(response, reason).map(|sentence| (sentence, account.readings(response, reason)))
    });
    let (sentence, readings) = fitted.unwrap_or_else(|| (account.of_badly_measured(reason), Vec::new()));
    Explanation { sentence: sentence + ".", readings, timing: Some(account.timing()) }
}

/// What the sentences are made from.
struct Account<'a> {
    measured: &'a Measurements,
    plan: MeasuringPlan<'a>,
    /// When the first light came on.
    on_s: f64,
}

impl Account<'_> {
    /// The sentence for a `reason` that rests on the fitted `response`, or `None` where the fit cannot be trusted.
    fn of_fitted(&self, response: &Response, reason: Option<Reason>) -> Option<String> {
        let (pupil, flashes) = (self.pupil(response), self.plan.stimulus.flashes().len());
        let weakest = self.measured.answers.and_then(Result::ok).map_or(0.0, |answers| answers.weakest.max(0.0));
        let Some(reason) = reason else {
            return Some(match (flashes > 1, self.stretch().is_some()) {
                (false, false) => pupil,
                (false, true) => format!("{pupil}, and the iris stretched with it"),
                (true, false) => format!("{pupil}, and answered all {flashes} flashes on time"),
                (true, true) => {
                    format!("{pupil}, answered all {flashes} flashes on time, and the iris stretched with it")
                }
            });
        };
        Some(match reason {
            Reason::NoReflex if response.curve.is_constriction() => {
                format!("{pupil}, which is a resting pupil's dip and no answer to the light")
            }
            Reason::NoReflex => pupil,
            Reason::WeakReflex => format!("{pupil}, which is too little to tell from a resting pupil's dips"),
            Reason::ReflexMistimed => format!("{pupil}, which is too {} to be its answer", early_or_late(response)),
            Reason::TimingUnclear => format!("{pupil}, which is a little too {}", early_or_late(response)),
            Reason::BelowThreshold => format!("{pupil}, but the model finds its movement unlike a living pupil's"),
            Reason::UnnaturalReflex if self.plan.features == FeatureSet::Paper => format!(
                "The curve of a living pupil fits this one's movement by only {}, less than for any live eye in training",
                percent(response.goodness_of_fit)
            ),
            Reason::UnnaturalReflex => format!(
                "The pupil jumped between steady sizes up to {} apart, where a living one moves gradually",
                percent(self.range())
            ),
            Reason::IrisDidNotStretch => format!("{pupil}, but all or part of the iris moved as something rigid does"),
            Reason::IrisUnproven if self.stretch().is_some() => {
                format!("{pupil}, but the iris could not be shown to stretch with it as tissue does")
            }
            Reason::FlashUnanswered | Reason::AnswersUnclear => format!(
                "{pupil}, but its movement {} the {flashes} flashes: the weakest later answer was {} as deep as the first",
                if reason == Reason::FlashUnanswered { "did not follow" } else { "could not be shown to follow" },
                percent(weakest)
            ),
            Reason::UnaskedReaction => format!("{pupil}, but it also reacted where none of the {flashes} flashes came"),
            _ => return None,
        })
    }

    /// What the pupil did after the first light.
    fn pupil(&self, Response { curve, .. }: &Response) -> String {
        let light = if self.plan.stimulus.flashes().len() > 1 { "the first flash" } else { "the light" };
        if curve.is_constriction() {
            let side = if curve.latency_s < 0.0 { "before" } else { "after" };
            let (depth, delay_s) = (percent(curve.amplitude), curve.latency_s.abs());
            return format!("The pupil shrank {depth}, starting {delay_s:.2} s {side} {light}");
        }
        let ending = match self.net_change() {
            change if change.is_nan() || percent(change.abs()) == percent(0.0) => String::new(),
            change if change > 0.0 => format!(", and ended {} wider", percent(change)),
            change => format!(", and ended {} narrower", percent(-change)),
        };
        format!("The pupil showed no reflex in the {:.1} s after {light}{ending}", self.plan.window_s)
    }

    /// The sentence for a `reason` that says the capture was not measured well enough.
    fn of_badly_measured(&self, reason: Option<Reason>) -> String {
        let needed_s = self.plan.stimulus.end_s(self.plan.window_s) - self.on_s;
        let (all, seen) =
            self.samples(needed_s).fold((0, 0), |(all, seen), (_, size)| (all + 1, seen + usize::from(size.is_some())));
        let span = format!("the {all} {} in the {needed_s:.1} s after the light", self.noun());
        let gaps = if seen < all { format!("; the pupil was measured in {seen} of them") } else { String::new() };
        let (response, images) = (self.measured.response.as_ref().ok(), self.measured.images.as_ref());
        match reason.unwrap_or(Reason::FitFailed) {
            Reason::TooShort => {
                let recorded_s = self.measured.trace.t_s().last().map_or(0.0, |last_s| last_s - self.on_s);
                format!("The capture ends {recorded_s:.2} s after the light, and a verdict takes {needed_s:.2} s")
            }
            Reason::FrameRateTooLow => format!("New measurements of the pupil come too seldom among {span}"),
            Reason::NoEye => format!("No open eye could be followed through {span}"),
            Reason::SeveralEyes => "A second eye is in view, so it is unclear which would be matched".to_owned(),
            Reason::IrisNotFound => format!("The iris's outer edge was missing from too many of {span}{gaps}"),
            Reason::Blurred => format!("The pupil's edge was too soft in too many of {span}{gaps}"),
            Reason::Glare => format!("Reflections hid the eye in too many of {span}{gaps}"),
            Reason::TrackBroken => format!("The view of one eye could not be shown to be unbroken through {span}"),
            Reason::IrisUnproven => format!("Too little of the iris's texture could be followed through {span}"),
            Reason::Blink => format!("The pupil was lost, or moved as if a lid covered it, in part of {span}{gaps}"),
            Reason::NoisyTrace => format!("The pupil's measured size was too uneven over {span} to show a reflex"),
            Reason::PupilTooSmall => format!(
                "The pupil was only {} as wide as the iris before it could react, which leaves little room to shrink",
                percent(response.map_or(0.0, |response| response.resting_size))
            ),
            Reason::MovedCloser => format!(
                "The pupil shrank {} against the iris but only {} in pixels, so it was mostly the iris that grew",
                percent(response.map_or(0.0, |response| response.curve.amplitude)),
                percent(images.map_or(0.0, |images| images.own_constriction.max(0.0)))
            ),
            _ => format!("No usable measurement came of {span}"),
        }
    }

    fn readings(&self, Response { curve, .. }: &Response, reason: Option<Reason>) -> Vec<Reading> {
        // The curve of a reflex says nothing true of a pupil that did not move as one.
        if !curve.is_constriction() || reason == Some(Reason::UnnaturalReflex) {
            return Vec::new();
        }
        let reading =
            |name, value, unit, normal_from, to| Reading { name, value, unit, normal_from, normal_to: Some(to) };
        let (earliest_s, latest_s) = USUAL_LATENCIES_S.into_inner();
        let mut readings = vec![
            reading("Shrinking of the pupil", curve.amplitude, Unit::Share, DEEP_CONSTRICTION, MOST_AMPLITUDE),
            reading("Delay after the light", curve.latency_s, Unit::Seconds, earliest_s, latest_s),
        ];
        // The iris is judged only once the pupil has passed.
        let is_judged = matches!(reason, None | Some(Reason::IrisDidNotStretch | Reason::IrisUnproven));
        readings.extend(self.stretch().filter(|_| is_judged).map(|tissue| {
            let (least, most) = STRETCHES.into_inner();
            reading("Stretch of the iris", tissue.stretch.into(), Unit::Share, least.into(), most.into())
        }));
        readings
    }

    fn timing(&self) -> String {
        let lights: Vec<String> = (self.plan.stimulus.flashes().iter())
            .map(|flash| match flash.off_s {
                Some(off_s) => format!("from {:.2} s to {off_s:.2} s", flash.on_s),
                None => format!("from {:.2} s", flash.on_s),
            })
            .collect();
        let times_s = self.measured.trace.t_s();
        let interval_s = median(times_s.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step_s| step_s > 0.0));
        let rate = if interval_s > 0.0 { format!(", at {:.0} a second", 1.0 / interval_s) } else { String::new() };
        let [first_s, last_s] = [times_s.first(), times_s.last()].map(|time_s| time_s.copied().unwrap_or(0.0));
        format!(
            "Judged with the light on {}. The {} that were read run from {first_s:.2} s to {last_s:.2} s{rate}.",
            lights.join(" and "),
            self.noun()
        )
    }

    fn noun(&self) -> &'static str {
        if self.measured.images.is_some() { "frames" } else { "samples" }
    }

    fn stretch(&self) -> Option<&Stretch> {
        self.measured.images.as_ref()?.stretch.as_ref()
    }

    /// The time after the light and the size of each sample in the `span_s` after it.
    fn samples(&self, span_s: f64) -> impl Iterator<Item = (f64, Option<f64>)> {
        let trace = &self.measured.trace;
        let all = trace.t_s().iter().map(|t_s| t_s - self.on_s).zip(trace.size().iter().copied());
        all.filter(move |(after_s, _)| (0.0..=span_s).contains(after_s))
    }

    /// The share by which the pupil grew from the start of the window to its end, or NaN where either went unmeasured.
    fn net_change(&self) -> f64 {
        let size_from = |from_s: f64| {
            median(self.samples(from_s + END_SPAN_S).filter_map(|(after_s, size)| size.filter(|_| after_s >= from_s)))
        };
        size_from(self.plan.window_s - END_SPAN_S) / size_from(0.0) - 1.0
    }

    /// How much smaller the least size in the window is than the greatest.
    fn range(&self) -> f64 {
        let sizes = || self.samples(self.plan.window_s).filter_map(|(_, size)| size);
        1.0 - sizes().fold(f64::NAN, f64::min) / sizes().fold(f64::NAN, f64::max)
    }
}

fn early_or_late(response: &Response) -> &'static str {
    if response.curve.latency_s < *USUAL_LATENCIES_S.start() { "soon" } else { "late" }
}

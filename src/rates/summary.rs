//! The figures by which systems are compared, which need no threshold.

use serde::Serialize;

use super::{OperatingPoint, RULED_OUT, Scores};

/// The APCERs at which BPCER10, BPCER20 and BPCER100 are read.
const PUBLISHED_APCERS: [f64; 3] = [0.1, 0.05, 0.01];

/// Error rates as fractions. Each is `null` unless there are both live presentations and attacks.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The equal error rate, with the attacks pooled.
    pub eer: Option<f64>,
    /// The BPCER (NPCER) where the worst species has an APCER of 10%.
    pub bpcer10: Option<f64>,
    /// The BPCER where it has an APCER of 5%.
    pub bpcer20: Option<f64>,
    /// The BPCER where it has an APCER of 1%.
    pub bpcer100: Option<f64>,
    /// The thresholds and counts behind those three.
    pub points: Vec<OperatingPoint>,
}

impl Summary {
    /// The figures of `scores`.
    #[doc(hidden)]
    pub fn of(scores: &Scores) -> Self {
        let point = |share: f64| {
            let threshold = published_threshold(scores, share).filter(|_| !scores.live.is_empty())?;
            Some(OperatingPoint::at(scores, format!("apcer:{share}"), threshold))
        };
        let points = PUBLISHED_APCERS.map(point);
        let [bpcer10, bpcer20, bpcer100] = points.each_ref().map(|point| point.as_ref().map(|point| point.npcer));
        Self { eer: scores.eer(), bpcer10, bpcer20, bpcer100, points: points.into_iter().flatten().collect() }
    }

    /// The four figures, by the names under which they are published.
    pub(crate) fn named(&self) -> [(&'static str, Option<f64>); 4] {
        [("EER", self.eer), ("BPCER10", self.bpcer10), ("BPCER20", self.bpcer20), ("BPCER100", self.bpcer100)]
    }
}

/// The threshold for an APCER of `share`. Published figures put it at the next attack's own score. Where the gates alone
/// meet the share, that score can lie far among the live ones, so the threshold then stays just above the ruled-out.
fn published_threshold(scores: &Scores, share: f64) -> Option<f64> {
    let of_species = scores.attacks.values().map(|trials| match trials.lowest_threshold_accepting(share) {
        lowest if lowest == RULED_OUT.next_up() => lowest,
        _ => trials.threshold_accepting(share),
    });
    of_species.reduce(f64::max)
}

impl std::fmt::Display for Summary {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (name, rate) in self.named() {
            writeln!(out, "{name:<24}{}", rate.map_or("unknown".to_owned(), |rate| format!("{:.2}%", 100.0 * rate)))?;
        }
        Ok(())
    }
}

#[test]
fn attacks_that_are_ruled_out_cost_no_live_capture() {
    let live = (0..100).map(|index| (None, None, f64::from(index)));
    let attacks = (0..100).map(|index| (Some("print"), None, if index < 98 { RULED_OUT } else { 50.0 }));
    let summary = Summary::of(&Scores::gather(live.chain(attacks)));
    assert_eq!([summary.bpcer10, summary.bpcer20, summary.bpcer100], [Some(0.0), Some(0.0), Some(0.51)]);
}

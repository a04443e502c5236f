//! Error rates and operating points.

use super::{OperatingPoint, Scores, Summary, Target};
use crate::Code;

/// Live scores of 100 to 199, a weak species of 0 to 99, and a strong one of 20 scores from 110.
fn scores() -> Scores {
    let class = |species, range: std::ops::Range<i32>| range.map(move |score| (species, None, f64::from(score)));
    Scores::gather(class(None, 100..200).chain(class(Some("print"), 0..100)).chain(class(Some("lens"), 110..130)))
}

#[test]
fn the_worst_species_decides() {
    let summary = Summary::of(&scores());
    assert_eq!([summary.bpcer10, summary.bpcer20, summary.bpcer100], [Some(0.28), Some(0.29), Some(0.3)]);
    assert_eq!((summary.points[0].apcer, summary.points[0].attacks["print"].rate), (Some(0.1), 0.0));
}

#[test]
fn operating_points_meet_their_targets() {
    let point = |target| OperatingPoint::choose(&scores(), target).unwrap();
    assert_eq!((point(Target::Apcer(0.05)).threshold, point(Target::Apcer(0.05)).apcer), (129.0, Some(0.05)));
    assert_eq!((point(Target::Npcer(0.05)).threshold, point(Target::Npcer(0.05)).npcer), (105.0, 0.05));
    assert!(point(Target::Default).threshold > 130.0);
}

#[test]
fn a_point_finer_than_the_data_is_refused_with_the_count_that_it_would_take() {
    for (target, needed) in [(Target::Apcer(0.01), "100 \"lens\" samples"), (Target::Npcer(0.001), "1000 live samples")]
    {
        let error = OperatingPoint::choose(&scores(), target).unwrap_err();
        assert!(error.code == Code::OperatingPointRefused && error.message.contains(needed), "{error}");
    }
}

//! Error rates of real score files.

use crate::common::{data, run_json};

#[test]
#[ignore = "needs the real data"]
fn the_published_scores_give_bobs_figures() {
    let rates = run_json(&data(), "rates scores/czajka-becker-lstm-2s.csv --json", 0);
    assert_eq!(
        ["eer", "bpcer10", "bpcer20", "bpcer100"].map(|name| rates[name].as_f64().unwrap()),
        [4.0, 3.0, 3.0, 4.0].map(|errors| errors / 435.0)
    );
}

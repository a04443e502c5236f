//! Rates and counts as text.

/// A share as a percentage. A small one gets more digits, so that it never reads as none.
pub(crate) fn percent(share: f64) -> String {
    let percentage = 100.0 * share;
    let decimals = if percentage > 0.0 && percentage < 1.0 { 1 - percentage.log10().floor() as isize } else { 1 };
    format!("{percentage:.*}%", decimals as usize)
}

/// A count with its `noun`, which takes an "s" unless there is one.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[test]
fn a_small_rate_never_reads_as_none() {
    assert_eq!([0.0, 0.00004, 0.005, 0.0512, 1.0].map(percent), ["0.0%", "0.0040%", "0.50%", "5.1%", "100.0%"]);
}

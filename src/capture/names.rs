//! What the names of a folder's or an archive's files say: which are frames, their order, and perhaps their times.

use std::cmp::Ordering;

use super::timing::is_usable_interval;
use crate::numeric::median;

/// A file so named must be an image. Skipping a damaged one as litter would shift the time of every later frame.
const IMAGE_EXTENSIONS: [&str; 15] =
    ["png", "bmp", "jpg", "jpeg", "tif", "tiff", "pgm", "ppm", "pnm", "jp2", "j2k", "iso", "raw", "gif", "webp"];

pub(super) fn is_image(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| IMAGE_EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Whether it is the litter that operating systems add.
pub(super) fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| part == "__MACOSX" || (part.starts_with('.') && part != "."))
}

pub(super) fn folder(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Natural order, in which `2.png` comes before `10.png`.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    natord::compare_ignore_case(one, other).then_with(|| one.cmp(other))
}

/// A name, split around the last number before its extension.
#[derive(Clone, Copy)]
pub(super) struct Numbered<'a> {
    /// What comes before the number, and what after.
    pub(super) pattern: (&'a str, &'a str),
    /// Digits, perhaps with one decimal point.
    pub(super) number: &'a str,
}

impl<'a> Numbered<'a> {
    pub(super) fn of(name: &'a str) -> Option<Self> {
        let is_digit = |letter: char| letter.is_ascii_digit();
        let end = name.rsplit_once('.')?.0.rfind(is_digit)? + 1;
        let mut before = name[..end].trim_end_matches(is_digit);
        if let Some(whole) = before.strip_suffix('.').filter(|whole| whole.ends_with(is_digit)) {
            before = whole.trim_end_matches(is_digit);
        }
        Some(Self { pattern: (before, &name[end..]), number: &name[before.len()..end] })
    }

    fn decimals(&self) -> &str {
        self.number.split_once('.').map_or("", |(_, decimals)| decimals)
    }
}

/// The number in each of `names`, if they are decimals such as `0.067.png` and `0.1.png`, which natural order would
/// put the wrong way round.
pub(super) fn decimals(names: &[&str]) -> Option<Vec<f64>> {
    let numbered: Vec<Numbered> = names.iter().map(|name| Numbered::of(name)).collect::<Option<_>>()?;
    let first = numbered.first()?;
    let is_one_series = numbered.iter().all(|name| name.pattern.0 == first.pattern.0);
    let has_decimals = numbered.iter().any(|name| !name.decimals().is_empty());
    // A program writes decimals either all to one width, or with no zeros at the end. So in `1.9.png` and `1.10.png`
    // the point only separates two whole numbers.
    let is_one_width = numbered.iter().all(|name| name.decimals().len() == first.decimals().len());
    let is_trimmed = numbered.iter().all(|name| name.decimals().len() < 2 || !name.decimals().ends_with('0'));
    let numbers = numbered.iter().map(|name| name.number.parse().ok());
    (is_one_series && has_decimals && (is_one_width || is_trimmed)).then(|| numbers.collect())?
}

/// Whether `decimals`, in order, can be a capture's times in seconds. Those of `take1.001.png` and its like, which stay
/// within one whole number, count frames.
pub(super) fn are_seconds(decimals: &[f64]) -> bool {
    is_usable_interval(median(decimals.windows(2).map(|pair| pair[1] - pair[0])))
        && decimals.first().map(|first| first.floor()) != decimals.last().map(|last| last.floor())
}

#[test]
fn a_point_is_decimal_unless_it_separates_two_counts() {
    assert_eq!(decimals(&["t/0.1.png", "t/0.067.png", "t/1.png"]), Some(vec![0.1, 0.067, 1.0]));
    assert_eq!(decimals(&["eye_17.100s.jp2", "eye_17.067s.jp2"]), Some(vec![17.1, 17.067]));
    for names in [["1.9.png", "1.10.png"], ["9.png", "10.png"], ["cam.9.png", "cam.10.png"], ["a0.1.png", "b0.2.png"]] {
        assert_eq!(decimals(&names), None, "{names:?}");
    }
    assert!(are_seconds(&[0.9, 0.933, 0.967, 1.0]));
    assert!(!are_seconds(&[0.0, 33.3, 66.7]) && !are_seconds(&[1.001, 1.002, 1.003]));
}

//! What the names of a folder's or an archive's files say: which are frames, their order, and perhaps their times.

use std::cmp::Ordering;

use super::timing::is_usable_interval;
use crate::numeric::median;

/// A file so named must be an image. Skipping a damaged one as litter would shift the time of every later frame.
const IMAGE_EXTENSIONS: [&str; 15] =
    ["png", "bmp", "jpg", "jpeg", "tif", "tiff", "pgm", "ppm", "pnm", "jp2", "j2k", "iso", "raw", "gif", "webp"];
/// A step of this many usual intervals is more than a few dropped frames.
const LEAP_INTERVALS: f64 = 20.0;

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

/// Natural order, in which `2.png` comes before `10.png`, and `eye.png` before `eye (1).png`.
pub(super) fn compare(one: &str, other: &str) -> Ordering {
    natord::compare_ignore_case(stem(one), stem(other)).then_with(|| one.cmp(other))
}

/// An image's name without its extension. Any other name is kept whole, since it may end with a frame's number.
fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|_| is_image(name)).map_or(name, |(stem, _)| stem)
}

/// A name, split around the last number before its extension.
#[derive(Clone, Copy)]
pub(super) struct Numbered<'a> {
    /// What comes before the number, and what after.
    #[cfg_attr(not(feature = "server"), expect(dead_code, reason = "only an uploaded tar compares them"))]
    pub(super) pattern: (&'a str, &'a str),
    /// Digits, perhaps with one decimal point.
    pub(super) number: &'a str,
}

impl<'a> Numbered<'a> {
    pub(super) fn of(name: &'a str) -> Option<Self> {
        let end = name.rsplit_once('.')?.0.rfind(is_digit)? + 1;
        let before = without_last_number(&name[..end]);
        Some(Self { pattern: (before, &name[end..]), number: &name[before.len()..end] })
    }
}

pub(super) fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

/// `text` without the number, or the start of a number, that it ends with.
fn without_last_number(text: &str) -> &str {
    let before = text.trim_end_matches(is_digit);
    before.strip_suffix('.').filter(|whole| whole.ends_with(is_digit)).unwrap_or(before).trim_end_matches(is_digit)
}

pub(super) fn leading_digits(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_digit).len()]
}

pub(super) fn shared_start<'a>(one: &'a str, other: &str) -> &'a str {
    &one[..one.floor_char_boundary(one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count())]
}

fn shared_end<'a>(one: &'a str, other: &str) -> &'a str {
    let length = one.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count();
    &one[one.ceil_char_boundary(one.len() - length)..]
}

/// A program writes decimals either all to one width, or with no zeros at the end. So in `1.9.png` and `1.10.png` the
/// point only separates two whole numbers.
pub(super) fn is_trimmed(fraction: &str) -> bool {
    fraction.len() < 2 || !fraction.ends_with('0')
}

/// The number in each of `names`, if they differ in nothing else, and natural order could put them the wrong way round:
/// decimals such as `0.067.png` and `0.1.png`, or negative numbers.
pub(super) fn decimals(names: &[&str]) -> Option<Vec<f64>> {
    let stems: Vec<&str> = names.iter().map(|name| stem(name)).collect();
    let before = without_last_number(stems.iter().copied().reduce(shared_start)?);
    let after =
        stems.iter().copied().reduce(shared_end)?.trim_start_matches(|letter| is_digit(letter) || letter == '.');
    let texts: Vec<&str> = stems.iter().map(|stem| stem.strip_circumfix(before, after)).collect::<Option<_>>()?;
    let fractions = || texts.iter().map(|text| text.split_once('.').map_or("", |(_, rest)| leading_digits(rest)));
    let is_needed = fractions().any(|fraction| !fraction.is_empty()) || texts.iter().any(|text| text.starts_with('-'));
    let is_one_width = fractions().map(str::len).min() == fractions().map(str::len).max();
    let numbers = texts.iter().map(|text| text.parse().ok().filter(|number: &f64| number.is_finite()));
    (is_needed && (is_one_width || fractions().all(is_trimmed))).then(|| numbers.collect())?
}

/// Whether `decimals`, in order, can be a capture's times in seconds.
pub(super) fn are_seconds(decimals: &[f64]) -> bool {
    let interval_s = median(decimals.array_windows().map(|[one, next]| next - one));
    let mut turns = decimals.array_windows().filter(|[one, next]| one.floor() != next.floor());
    // In `take1.001.png`, or in a time code such as `10.29.png` and `11.00.png`, the digits after the point count frames.
    // Such names stay within one whole number, or leap to each next one.
    let counts_by_one = (interval_s.log10() - interval_s.log10().round()).abs() < 1e-3;
    let has_plain_turn = turns.clone().any(|[one, next]| !counts_by_one || next - one < LEAP_INTERVALS * interval_s);
    // A time of day such as `120059.967.png` is followed by `120100.000.png`.
    let turns_a_minute = turns.any(|[one, next]| one.floor() % 100.0 == 59.0 && next.floor() % 100.0 == 0.0);
    is_usable_interval(interval_s) && has_plain_turn && !turns_a_minute
}

#[test]
fn a_point_is_decimal_unless_it_separates_two_counts() {
    assert_eq!(decimals(&["t/0.1.png", "t/0.067.png", "t/1.png"]), Some(vec![0.1, 0.067, 1.0]));
    assert_eq!(decimals(&["eye_17.100s.jp2", "eye_17.067s.jp2"]), Some(vec![17.1, 17.067]));
    assert_eq!(decimals(&["é-0.9_cam1.png", "é-0.133_cam1.PNG"]), Some(vec![0.9, 0.133]));
    assert_eq!(decimals(&["-0.033.png", "9.5e-10.png", "0.1.png"]), Some(vec![-0.033, 9.5e-10, 0.1]));
    assert_eq!(decimals(&["f-1.png", "f-10.png", "f0.png"]), Some(vec![-1.0, -10.0, 0.0]));
    for names in [["1.9.png", "1.10.png"], ["9.png", "10.png"], ["cam.9.png", "cam.10.png"], ["a0.1.png", "b0.2.png"]] {
        assert_eq!(decimals(&names), None, "{names:?}");
    }
}

#[test]
fn counts_time_codes_and_times_of_day_are_not_seconds() {
    for seconds in [[0.9, 0.933, 0.967, 1.0], [0.97, 0.98, 0.99, 1.0], [0.8, 0.833, 0.867, 1.2]] {
        assert!(are_seconds(&seconds), "{seconds:?}");
    }
    let others = [
        [0.0, 33.3, 66.7, 100.0],
        [1.001, 1.002, 1.003, 1.004],
        [10.27, 10.28, 10.29, 11.0],
        [120_059.9, 120_059.933, 120_059.967, 120_100.0],
    ];
    for numbers in others {
        assert!(!are_seconds(&numbers), "{numbers:?}");
    }
}

#[test]
fn a_name_comes_before_those_that_add_to_it() {
    for names in [["eye.png", "eye (1).png"], ["T12-00-58.png", "T12-00-58.033333.png"], ["eye.9", "eye.10"]] {
        assert!(compare(names[0], names[1]).is_lt(), "{names:?}");
    }
}

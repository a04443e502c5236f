//! Notices file names whose order is not that of their frames. Judging them would give a wrong verdict with no error.

use super::names::{Numbered, is_digit, is_trimmed, leading_digits, shared_start};
use crate::Result;
use crate::error::fail;

/// The numbers of this many names are not one unbroken count by chance.
const LEAST_COUNTED: usize = 8;

/// Refuses the `names` of images, in the order in which they would be taken, if they show that order to be wrong.
/// `are_decimals` says that they were put in the order of their decimal numbers, and not in natural order.
pub(super) fn check(names: &[&str], are_decimals: bool) -> Result<()> {
    let numbers: Vec<f64> = names.iter().map_while(|name| Numbered::of(name)?.number.parse().ok()).collect();
    let numbers = if numbers.len() == names.len() { &numbers[..] } else { &[] };
    let (place, remedy) = if let Some(place) = wrap(numbers) {
        (place, "their numbers seem to start again from 0, so number them afresh")
    } else if are_decimals {
        return Ok(());
    } else if let Some(place) = reversed_decimals(names) {
        (place, "images that are named by their times must have a decimal point and differ in nothing else")
    } else if let Some(place) = broken_count(numbers) {
        (place, "their words and their numbers disagree, so start every name with the same words")
    } else {
        return Ok(());
    };
    fail!(CorruptInput, "the order of {:?} and {:?} is unknown; {remedy}", names[place], names[place + 1])
}

/// Where `numbers` leap from the start of a counter or a clock to its end, as from `0041` to `9950`.
fn wrap(numbers: &[f64]) -> Option<usize> {
    let (&first, &last) = numbers.first().zip(numbers.last())?;
    let has_both_ends = numbers.is_sorted() && first < 2.0 && [59.0, 99.0].contains(&(last.floor() % 100.0));
    numbers.array_windows().position(|[one, next]| has_both_ends && next - one > last / 2.0)
}

/// Where `numbers` fall, though together they are one unbroken count, as with `post_0104` before `pre_0000`.
fn broken_count(numbers: &[f64]) -> Option<usize> {
    let mut sorted = numbers.to_vec();
    sorted.sort_by(f64::total_cmp);
    let is_one_count = sorted.len() >= LEAST_COUNTED && sorted.array_windows().all(|[one, next]| next - one == 1.0);
    numbers.array_windows().position(|[one, next]| is_one_count && next < one)
}

/// Where natural order has put two decimals the wrong way round, as with `0.9` before `0.133`.
fn reversed_decimals(names: &[&str]) -> Option<usize> {
    let neighbours = names.array_windows().enumerate().filter_map(|(place, &pair)| Some((place, fractions(pair)?)));
    let all = || neighbours.clone().flat_map(|(_, (_, fractions))| fractions);
    // Another mark than a point may as well separate two counts, unless a fraction starts with a zero.
    let has_leading_zero = all().any(|fraction| fraction.len() > 1 && fraction.starts_with('0'));
    let are_trimmed = all().all(is_trimmed);
    let mut decimals = neighbours.clone().filter(|(_, (mark, _))| are_trimmed && (*mark == '.' || has_leading_zero));
    decimals.find(|(_, (_, [one, next]))| !next.is_empty() && one > next).map(|(place, _)| place)
}

/// The digits in which two names first differ, and the mark that joins those to a whole number, if one does.
fn fractions(names: [&str; 2]) -> Option<(char, [&str; 2])> {
    let shared = shared_start(names[0], names[1]).trim_end_matches(is_digit);
    let mut before = shared.chars().rev();
    let mark = before.next()?;
    is_digit(before.next()?).then(|| (mark, names.map(|name| leading_digits(&name[shared.len()..]))))
}

#[test]
fn names_that_contradict_their_order_are_refused_and_no_others() {
    let is_refused = |stems: &str| {
        let names: Vec<String> = stems.split(' ').map(|stem| format!("{stem}.png")).collect();
        check(&names.iter().map(String::as_str).collect::<Vec<_>>(), false).is_err()
    };
    let wrong = [
        "0.1 0.9 0.133 preview",
        "0,033 0,067 0,1 0,2 0,133",
        "0p033 0p1 0p2 0p133",
        "post_4 post_5 post_6 post_7 pre_0 pre_1 pre_2 pre_3",
        "IMG_0001 IMG_0002 IMG_9998 IMG_9999",
        "000000.000 000000.033 235959.933 235959.967",
    ];
    let right = [
        "1.8 1.9 1.10",
        "0.067 0.1 preview",
        "cam1_7 cam1_9 cam1_11",
        "cam1_098 cam1_099 cam1_100",
        "dark_0 dark_1 dark_2 dark_3 lit_0 lit_1 lit_2 lit_3",
        "dark_0 dark_1 dark_2 dark_3 lit_4 lit_5 lit_6 lit_7",
        "0 33 66 99",
        "9 10 é",
    ];
    assert_eq!((wrong.map(is_refused), right.map(is_refused)), ([true; 6], [false; 8]));
}

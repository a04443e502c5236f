//! Seeded property tests: no input panics, and no noise is live.

use irislive::capture::{Flash, Frame, Trace};
use irislive::model::{SIMULATED_RIG, built_in};
use irislive::rates::Target;
use irislive::verify::{Judge, Options, Outcome, Stimulus, judge_pair};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

use crate::common::{LIVE, jpeg, judge, light, parsers, redraw, rng, zip};
use crate::service::formats::iris_record;

type Parser = fn(&[u8]);

static SOUND_FILES: std::sync::LazyLock<Vec<(Parser, Vec<u8>)>> = std::sync::LazyLock::new(|| {
    let small = redraw(&LIVE[0], (80, 60), |x, y| Some((4 * x + 160, 4 * y + 120)), 0);
    vec![
        (parsers::picture, small.to_png()),
        (parsers::picture, small.to_pgm()),
        (parsers::picture, jpeg(&small)),
        (parsers::picture, iris_record(14, &small.to_png())),
        (parsers::clip, zip([("1.pgm".into(), small.to_pgm())])),
        (parsers::clip, [&b"YUV4MPEG2 W80 H60 F30:1 Cmono\nFRAME\n"[..], small.pixels()].concat()),
        (parsers::table, b"t_s;size;is_bonafide;score\n0;4,5;1;2\n0,1;4,4;0;1\n".to_vec()),
        (parsers::multipart, b"\x03--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\nxy\r\n--b--".to_vec()),
        (parsers::model, include_bytes!("../fixtures/format-1/envelope.json").to_vec()),
    ]
});

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_damaged_file_panics(which in 0..9usize, edits in prop::collection::vec((0..400usize, any::<u8>()), 0..5), cut in 0..8000usize) {
        let (parse, mut file) = SOUND_FILES[which].clone();
        let length = file.len();
        edits.into_iter().for_each(|(at, byte)| file[at % length] = byte);
        parse(&file[..length.min(cut)]);
    }

    #[test]
    fn a_form_gives_back_what_was_put_in_it(contents in prop::collection::vec("[\r\n\\-a]{0,40}", 0..4), chunk_bytes in 1..60usize) {
        let parts: Vec<_> = contents.into_iter().map(|content| ("frame".to_owned(), content.into_bytes())).collect();
        let head = b"--b\r\nContent-Disposition: form-data; filename=\"x; name=y\"; name=\"frame\"\r\n\r\n";
        let body: Vec<u8> = parts.iter().flat_map(|(_, content)| [head, &content[..], b"\r\n"].concat()).chain(*b"--b--").collect();
        prop_assert_eq!(parsers::parts(&body, chunk_bytes), Some(parts));
    }

    #[test]
    fn no_trace_of_arbitrary_numbers_is_live(sizes in prop::collection::vec(prop_oneof![prop::num::f64::ANY, 1.0..9.0], 40..80), off_s in prop::option::of(prop::num::f64::ANY)) {
        let trace = Trace::new((0..sizes.len()).map(|at| at as f64 / 30.0).collect(), sizes.into_iter().map(Some)).unwrap();
        match Judge::default().trace(&trace, &Stimulus::Light(Flash { on_s: 0.1, off_s })) {
            Ok(verdict) => prop_assert!(verdict.verdict != Outcome::Live && verdict.score.is_none_or(f64::is_finite)),
            Err(error) if off_s.is_some_and(|off_s| !off_s.is_finite() || off_s <= 0.1) => prop_assert!(error.to_string().contains("light_off_s"), "{error}"),
            Err(error) => prop_assert!(error.message.contains("two eyes"), "{error}"),
        }
    }

    #[test]
    fn no_noisy_steady_pupil_is_live(seed: u64, noise in 0.0..0.3, fps in 8.0..120.0) {
        let mut rng = rng(seed);
        let t_s: Vec<f64> = (0..(2.0 * fps) as u32).map(|at| f64::from(at) / fps).collect();
        let sizes: Vec<_> = t_s.iter().map(|_| Some(1.0 + noise * rng.random_range(-1.0..1.0))).collect();
        prop_assert_ne!(Judge::default().trace(&Trace::new(t_s, sizes).unwrap(), &light(0.5)).unwrap().verdict, Outcome::Live);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_frames_of_noise_are_live(seed: u64, width in 1..200usize, height in 1..200usize, grain in 1..24usize) {
        let mut rng = rng(seed);
        let mut noise = || Frame::new(200, 200, (0..40_000).map(|_| rng.random()).collect::<Vec<u8>>()).unwrap();
        let frames: Vec<Frame> = (0..54).map(|_| redraw(&noise(), (width, height), |x, y| Some((x / grain, y / grain)), 0)).collect();
        prop_assert_ne!(judge(&frames).verdict, Outcome::Live);
        let options = Options::new(true, None).unwrap();
        let rig = Judge::new(built_in(SIMULATED_RIG).unwrap(), Target::Default, options).unwrap();
        let at = |index: usize| frames[index].clone();
        let pair = irislive::pair::PairCapture::new(at(0), at(1))?.with_second_pair(at(2), at(3))?.with_beam(at(4), at(5))?;
        prop_assert_ne!(judge_pair(Some(&rig), &pair, options).unwrap().verdict, Outcome::Live);
    }
}

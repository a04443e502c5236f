//! A sensor that judges its own frames as it films them, with no service around it:
//! `cargo run --release --no-default-features --example embedded [MODEL.json]`.
//!
//! It loads a model file, draws a challenge, and gives each frame's pixels to the library until there is a verdict.

use std::path::PathBuf;
use std::sync::Arc;

use irislive::capture::{Flash, Frame, Timing};
use irislive::model::Model;
use irislive::rates::Target;
use irislive::reflex::{CHALLENGE_S, draw_flashes};
use irislive::simulate::{Behaviour, Recording};
use irislive::verify::{Judge, Options, Outcome, Progress, Sequence, Stimulus, Watch};

const WIDTH: usize = 640;
const HEIGHT: usize = 480;
const FRAMES_A_SECOND: f64 = 30.0;

fn main() -> irislive::Result<()> {
    // `irislive train` and `irislive models export` write such files. `Judge::default()` needs none.
    let built_in = concat!(env!("CARGO_MANIFEST_DIR"), "/models/reflex-default.json");
    let path = std::env::args_os().nth(1).map_or(PathBuf::from(built_in), PathBuf::from);
    let judge = Judge::new(Arc::new(Model::read(&path)?), Target::Default, Options::default())?;

    // Every attempt gets new flashes, so that no recording can answer them.
    let flashes = draw_flashes(&mut rand::rng());
    let camera = film(&flashes);
    let (timing, challenge) = (Timing::Rate(FRAMES_A_SECOND), Stimulus::Challenge(flashes));

    let (mut sequence, mut watch) = (Sequence::default(), Watch::default());
    for (index, pixels) in camera.enumerate() {
        sequence.push_frame(Frame::new(WIDTH, HEIGHT, pixels)?);
        match watch.step(&judge, &sequence, &timing, &challenge)? {
            Progress::Waiting => {}
            Progress::Trouble(reason) => println!("frame {index}: {}", reason.message()),
            Progress::Done(verdict) => {
                match verdict.verdict {
                    Outcome::Live => println!("live; match frame {}", verdict.best_frames[0].index),
                    other => println!("{other}: {}", verdict.reasons[0].message()),
                }
                break;
            }
        }
    }
    Ok(())
}

/// Replace this with your camera's driver. It must switch the light at each flash's `on_s` and `off_s`, counted from
/// the first frame, and give each frame as one grey byte a pixel, row by row from the top. Here an eye is simulated.
fn film(flashes: &[Flash]) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut eye = Recording::new(Behaviour::Live, 1);
    (eye.flashes, eye.fps, eye.duration_s) = (flashes.to_vec(), FRAMES_A_SECOND, CHALLENGE_S + 0.1);
    (0..eye.frame_count()).map(move |index| eye.frame(index).pixels().to_vec())
}

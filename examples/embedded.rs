//! A sensor that judges its own frames as it films them, with no service around it:
//! `cargo run --release --no-default-features --example embedded`.

use irislive::capture::{Flash, Timing};
use irislive::simulate::{Behaviour, Recording};
use irislive::verify::{Judge, Progress, Sequence, Stimulus, Watch};

fn main() -> irislive::Result<()> {
    // The simulator stands in for the camera. A real one's pixels go through `Frame::new`.
    let camera = Recording::new(Behaviour::Live, 1);
    let (judge, timing, light) = (Judge::default(), Timing::Rate(camera.fps), Stimulus::Light(Flash::at(0.5)));
    let (mut sequence, mut watch) = (Sequence::default(), Watch::default());
    for index in 0..camera.frame_count() {
        sequence.push_frame(camera.frame(index));
        match watch.step(&judge, &sequence, &timing, &light)? {
            Progress::Waiting => {}
            Progress::Trouble(reason) => println!("frame {index}: {}", reason.message()),
            Progress::Done(verdict) => {
                println!("{} at frame {index}; the light can go off", verdict.verdict);
                break;
            }
        }
    }
    Ok(())
}

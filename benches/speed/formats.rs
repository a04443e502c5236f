//! One capture of 90 frames, saved in every format and at two sizes, through every interface. ffmpeg does the saving.

use std::path::Path;
use std::process::Command;

use irislive::capture::{Clip, Flash, Limits, Timing};
use irislive::verify::{Judge, Outcome, Stimulus};

use crate::binary::{self, Server};
use crate::{against, micros, simulated_frames};

/// Each form's name, and the shell command that makes it from `pgm/` or, for `pgm` itself, from `source/`.
const FORMS: [(&str, &str); 19] = [
    ("pgm", "mkdir pgm && $FFMPEG -i source/%d.pgm -vf scale=$WIDTH:-1 pgm/%d.pgm"),
    ("bmp", "mkdir bmp && $FFMPEG -i pgm/%d.pgm bmp/%d.bmp"),
    ("png", "mkdir png && $FFMPEG -i pgm/%d.pgm -pred up -compression_level 3 png/%d.png"),
    ("png16", "mkdir png16 && $FFMPEG -i pgm/%d.pgm -pix_fmt gray16be -pred up -compression_level 1 png16/%d.png"),
    ("jpeg", "mkdir jpeg && $FFMPEG -i pgm/%d.pgm -pix_fmt yuvj420p -q:v 3 jpeg/%d.jpg"),
    ("tiff", "mkdir tiff && $FFMPEG -i pgm/%d.pgm -compression_algo lzw tiff/%d.tif"),
    ("jp2", "mkdir jp2 && $FFMPEG -i pgm/%d.pgm -c:v jpeg2000 -q:v 20 jp2/%d.jp2"),
    ("pgm.tar", "tar cf pgm.tar pgm"),
    ("sorted.tar", "tar cf sorted.tar $(ls -v pgm/*)"),
    ("pgm.zip", "python3 -m zipfile -c pgm.zip pgm"),
    ("png.zip", "python3 -m zipfile -c png.zip png"),
    ("grey.y4m", "$FFMPEG -i pgm/%d.pgm grey.y4m"),
    ("420.y4m", "$FFMPEG -i pgm/%d.pgm -pix_fmt yuv420p 420.y4m"),
    ("h264.mp4", "$FFMPEG -i pgm/%d.pgm -pix_fmt yuv420p -preset veryfast h264.mp4"),
    ("h264.ts", "ffmpeg -v error -i h264.mp4 -c copy h264.ts"),
    ("bare.h264", "ffmpeg -v error -i h264.mp4 -c copy bare.h264"),
    ("mjpeg.avi", "$FFMPEG -i jpeg/%d.jpg -c copy mjpeg.avi"),
    ("bare.mjpeg", "cat $(ls -v jpeg/*) > bare.mjpeg"),
    ("ffv1.mkv", "$FFMPEG -i pgm/%d.pgm -c:v ffv1 -level 3 ffv1.mkv"),
];

pub fn run() {
    if Command::new("ffmpeg").arg("-version").output().is_err() {
        return println!("no ffmpeg, so the formats were not timed");
    }
    let (service, frames) = (Server::serve(""), simulated_frames());
    for width in [640, 1440] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("source")).unwrap();
        for (index, frame) in frames.iter().enumerate() {
            std::fs::write(folder.path().join(format!("source/{index}.pgm")), frame.to_pgm()).unwrap();
        }
        println!("{width} wide, ms {:>8}{:>9}{:>9}{:>9}", "library", "command", "HTTP", "gRPC");
        for (name, script) in FORMS {
            let mut save = Command::new("sh");
            save.current_dir(folder.path()).args(["-c", script]);
            save.env("FFMPEG", "ffmpeg -v error -framerate 30").env("WIDTH", width.to_string());
            assert!(save.status().unwrap().success(), "{script}");
            let cells = interfaces_ms(&service, folder.path(), name).map(|ms| format!("{ms:9.1}"));
            println!("{name:<12}{}", cells.concat());
        }
        ratios(&service, folder.path());
    }
}

/// Each clip over HTTP against its yardstick, in turns.
fn ratios(service: &Server, folder: &Path) {
    for (clip, parts) in [("mjpeg.avi", "jpeg"), ("bare.mjpeg", "jpeg"), ("pgm.tar", "pgm"), ("sorted.tar", "pgm")] {
        let (_, ratio) = against(|| sent_ms(service, folder, clip, ""), || sent_ms(service, folder, parts, ""));
        println!("{clip}: {ratio:.2}× the same frames as parts");
    }
    // The verdict reads the 52 frames up to the end of its window, and one more.
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.current_dir(folder).args("-v error -nostdin -i h264.mp4 -frames:v 53 -f null -".split(' '));
    let ffmpeg = std::cell::RefCell::new(ffmpeg);
    let decode = || micros(|| assert!(ffmpeg.borrow_mut().status().unwrap().success())) / 1e3;
    let (_, ratio) = against(|| sent_ms(service, folder, "h264.mp4", ""), decode);
    println!("h264.mp4: {ratio:.2}× ffmpeg decoding the same frames");
}

fn sent_ms(service: &Server, folder: &Path, name: &str, flag: &str) -> f64 {
    let manifest = folder.join("manifest.csv");
    std::fs::write(&manifest, format!("path,subject,label,light_on_s,fps\n{name},a,live,0.5,30\n")).unwrap();
    service.latency_ms(&format!("--manifest {} {flag}", manifest.display()))
}

fn interfaces_ms(service: &Server, folder: &Path, name: &str) -> [f64; 4] {
    let (timing, light) = (Timing::Rate(30.0), Stimulus::Light(Flash::at(0.5)));
    let judge = || Judge::default().clip(Clip::open(&folder.join(name), None, &Limits::default())?, &timing, &light);
    [
        micros(|| assert_eq!(judge().unwrap().verdict, Outcome::Live, "{name}")) / 1e3,
        micros(|| binary::run(folder, &format!("verify {name} --fps 30 --light-on-s 0.5"))) / 1e3,
        sent_ms(service, folder, name, ""),
        sent_ms(service, folder, name, "--grpc"),
    ]
}

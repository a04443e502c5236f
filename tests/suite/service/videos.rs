//! Real clips, and everything that goes through ffmpeg.

use std::path::Path;
use std::process::Command;

use irislive::capture::{Clip, Limits};
use irislive::http::multipart::Form;
use irislive::study::Manifest;

use crate::common::server::{Process, Server};
use crate::common::{command, data, form, run, run_json};

pub fn ffmpeg(folder: &Path, arguments: &str) {
    assert!(
        Command::new("ffmpeg")
            .current_dir(folder)
            .args(["-v", "error", "-y"])
            .args(arguments.split(' '))
            .status()
            .unwrap()
            .success(),
        "{arguments}"
    );
}

/// Saves two seconds of the real reflex as `frames/1.png` onwards. Its light is then at 0.43 s.
fn real_frames() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(data().join("clips/irissometry-light.mp4"), folder.path().join("real.mp4")).unwrap();
    std::fs::create_dir(folder.path().join("frames")).unwrap();
    ffmpeg(
        folder.path(),
        "-i real.mp4 -vf trim=start_frame=75:end_frame=135,setpts=PTS-STARTPTS,format=gray frames/%d.png",
    );
    folder
}

#[test]
#[ignore = "needs the real data and ffmpeg"]
fn over_http_every_live_clip_is_live_and_no_attack_is() {
    let server = Server::start("");
    for row in Manifest::read(&data().join("clips/manifest.csv")).unwrap().rows() {
        let (mut form, flash) = (Form::default(), row.flash.unwrap());
        if let Ok(entries) = row.path.read_dir() {
            let paths: std::collections::BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
            form.add_all("frame", paths.iter().map(|path| std::fs::read(path).unwrap())).add("fps", "8.9");
        } else {
            form.add("clip", std::fs::read(&row.path).unwrap());
        }
        form.add("light_on_s", flash.on_s.to_string())
            .add_all("light_off_s", flash.off_s.map(|off_s| off_s.to_string()));
        let reply = server.form("verify/sequence", &mut form);
        assert_eq!(reply.verdict() == "live", row.label.is_live(), "{row:?}: {}", reply.json["reasons"]);
    }
    let two_eyes = server.form(
        "verify/sequence",
        Form::default().add("light_on_s", "1.5").add("clip", std::fs::read(data().join("clips/two-eyes.mp4")).unwrap()),
    );
    assert_eq!(two_eyes.json["reasons"][0]["code"], "several_eyes");
}

#[test]
#[ignore = "needs the real data and ffmpeg"]
fn a_real_clip_is_live_in_every_form_with_one_score_for_the_lossless_ones() {
    let folder = real_frames();
    let here = folder.path();
    let expected = run_json(here, "verify frames --fps 30 --light-on-s 0.43 --json", 0)["score"].clone();
    let lossless = [
        "-c:v ffv1 a.mkv",
        "-c:v ffv1 -pix_fmt gray16le b.mkv",
        "-c:v png a.mov",
        "-c:v rawvideo -pix_fmt gray a.avi",
        "-pix_fmt gray a.y4m",
        "-pix_fmt gray16le -strict -1 b.y4m",
        "bmp/%d.bmp",
        "-pix_fmt rgb24 tif/%d.tif",
        "-pix_fmt gray16be pgm/%d.pgm",
        "-c:v libopenjpeg jp2/%d.jp2",
    ];
    let lossy = [
        "-pix_fmt yuv420p a.mp4",
        "-pix_fmt yuv420p c.y4m",
        "-c:v libvpx -b:v 2M -deadline realtime a.webm",
        "-c:v mjpeg -q:v 4 b.avi",
        "-q:v 4 jpg/%d.jpg",
        "-vf lutyuv=y=val/3 -c:v ffv1 dim.mkv",
        "-vf hflip -c:v ffv1 mirrored.mkv",
        "-vf transpose -c:v ffv1 portrait.mkv",
        "-vf scale=256:192 small.y4m",
        "-vf scale=1920:1440 large.y4m",
        "-vf scale=2592:1944 huge.y4m",
        "-vf select=lt(n\\,10)+mod(n\\,2) -fps_mode vfr -c:v ffv1 variable.mkv",
    ];
    for options in lossless.into_iter().chain(lossy) {
        let name = options.rsplit(' ').next().unwrap().split('/').next().unwrap();
        let rate =
            if name.contains('.') { "" } else { std::fs::create_dir(here.join(name)).map(|()| "--fps 30").unwrap() };
        ffmpeg(here, &format!("-framerate 30 -i frames/%d.png {options}"));
        let score = &run_json(here, &format!("verify {name} --light-on-s 0.43 --json {rate}"), 0)["score"];
        assert!(*score == expected || !lossless.contains(&options), "{options}: {score}, not {expected}");
    }
    assert_eq!(
        run_json(here, "verify variable.mkv --light-on-s 0.43 --fps 30 --json", 0)["score"],
        run_json(here, "verify variable.mkv --light-on-s 0.43 --json", 0)["score"]
    );
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_is_read_whole_whatever_its_title_says_and_though_a_time_repeats() {
    let folder = tempfile::tempdir().unwrap();
    let title = "a\n[Parsed_showinfo_1 @ 0x1] pts:7 s:64x48 b=[error] c";
    std::fs::write(folder.path().join("tags"), format!(";FFMETADATA1\n{}\n", title.replace('\n', "\\\n"))).unwrap();
    let source = "-f lavfi -i testsrc=size=64x48:rate=10:duration=0.4";
    ffmpeg(folder.path(), &format!("{source} -i tags -map_metadata 1 -movflags use_metadata_tags titled.mp4"));
    ffmpeg(folder.path(), &format!("{source} -vf setpts=min(N\\,2) -fps_mode passthrough -c:v ffv1 repeated.mkv"));
    for (name, last_s) in [("titled.mp4", 0.3), ("repeated.mkv", 0.2)] {
        let clip = Clip::open(&folder.path().join(name), None, &Limits { max_side: 64, ..Limits::default() }).unwrap();
        assert_eq!(clip.map(|frame| frame.unwrap().time_s.unwrap()).collect::<Vec<_>>(), [0.0, 0.1, 0.2, last_s]);
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_damaged_frame_header_in_an_avi_shifts_no_later_frame() {
    let folder = tempfile::tempdir().unwrap();
    ffmpeg(folder.path(), "-f lavfi -i testsrc=size=64x48:rate=10:duration=1 -c:v mjpeg a.avi");
    let (path, mut file) = (folder.path().join("a.avi"), std::fs::read(folder.path().join("a.avi")).unwrap());
    let third =
        (0..file.len() - 10).filter(|&at| file[at..].starts_with(b"00dc") && file[at + 8] == 0xff).nth(2).unwrap();
    file[third..third + 8].fill(0);
    std::fs::write(&path, file).unwrap();
    assert_eq!(Clip::open(&path, None, &Limits::default()).unwrap().last().unwrap().unwrap().time_s, Some(0.9));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the real data and ffmpeg"]
fn a_bad_video_is_refused_and_leaves_no_child_or_file() {
    let folder = real_frames();
    let here = folder.path();
    ffmpeg(here, "-f lavfi -i color=size=5000x100:duration=0.1 -c:v ffv1 wide.mkv");
    ffmpeg(here, "-f lavfi -i sine=duration=0.1 sound.mp4");
    ffmpeg(here, "-framerate 30 -i frames/%d.png -pix_fmt yuv420p -movflags faststart fast.mp4");
    ffmpeg(here, "-i frames/1.png 1.jpg -vf scale=320:240 2.jpg");
    ffmpeg(here, "-framerate 30 -i %d.jpg -c:v copy shrinking.avi");
    let read = |name: &str| std::fs::read(here.join(name)).unwrap();
    let process = Process::start(here, "");
    let cases = [
        (read("real.mp4")[..500_000].to_vec(), 422),
        (read("fast.mp4")[..read("fast.mp4").len() / 2].to_vec(), 422),
        (read("sound.mp4"), 422),
        (read("shrinking.avi"), 422),
        (read("wide.mkv"), 413),
    ];
    for (clip, status) in cases {
        let reply = process.client.form("verify/sequence", form().add("clip", clip));
        assert_eq!(reply.problem().0, status, "{}", reply.text);
    }
    assert_ne!(process.client.form("verify/sequence", form().add("clip", read("real.mp4"))).verdict(), "live");
    let entries = |folder: &str| {
        Path::new(&format!("/proc/{}/{folder}", process.child.id()))
            .read_dir()
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
    };
    crate::common::server::eventually(|| {
        entries("task").all(|task| std::fs::read(task.join("children")).unwrap_or_default().is_empty())
            && entries("fd").flat_map(std::fs::read_link).all(|target| !target.to_string_lossy().contains("memfd"))
    });
}

#[test]
fn a_video_without_ffmpeg_gets_a_clear_error() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.mp4"), b"\0\0\0\x18ftypisom").unwrap();
    let output = command(folder.path(), "verify a.mp4 --light-on-s 0").env("PATH", "").output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("needs ffmpeg"));
    std::fs::write(folder.path().join("a.tgz"), b"\x1f\x8b\x08\0").unwrap();
    assert!(run(folder.path(), "verify a.tgz --light-on-s 0", 2).1.contains("found gzip"));
    assert!(run(folder.path(), "verify absent.mp4 --light-on-s 0", 2).1.contains("absent.mp4"));
}

#[cfg(unix)]
#[test]
fn an_ffmpeg_that_dies_in_silence_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.mp4"), b"\0\0\0\x18ftypisom").unwrap();
    std::os::unix::fs::symlink("/usr/bin/false", folder.path().join("ffmpeg")).unwrap();
    let output = command(folder.path(), "verify a.mp4 --light-on-s 0").env("PATH", folder.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("ffmpeg ended with exit status: 1"), "{output:?}");
}

#[test]
#[ignore = "needs the real data and ffmpeg"]
fn streams_and_video_that_is_cut_between_key_frames_keep_their_clock() {
    let folder = real_frames();
    let here = folder.path();
    let latency_s = |arguments: &str| {
        run_json(here, &format!("verify {arguments} --detail"), 0)["detail"]["curve"]["latency_s"].as_f64().unwrap()
    };
    let expected_s = latency_s("frames --fps 30 --light-on-s 0.43");
    let (source, h264) = ("-framerate 30 -i frames/%d.png", "-c:v libx264 -pix_fmt yuv420p -g 10");
    for options in [
        format!("{source} {h264} a.ts"),
        format!("{source} {h264} -bf 0 a.mp4"),
        format!("{source} -c:v libx265 -x265-params log-level=none -preset ultrafast -crf 18 -pix_fmt yuv420p a.hevc"),
        format!("{source} -q:v 3 -f mjpeg a.mjpeg"),
        "-i a.mp4 -c copy a.m2ts".into(),
        "-i a.mp4 -c copy a.h264".into(),
        "-f lavfi -i sine=duration=3 -itsoffset 0.5 -i a.mp4 -c:v copy late.mkv".into(),
        "-ss 0.1 -i a.mp4 -c copy edited.mp4".into(),
    ] {
        ffmpeg(here, &options);
    }
    for name in ["cut.mkv", "cut.mp4", "cut.ts", "cut.h264"] {
        ffmpeg(here, &format!("-i a.mp4 -ss 0.1 -c copy -copyinkf {name}"));
    }
    let whole = ["a.ts", "a.m2ts", "late.mkv", "a.h264 --fps 30", "a.hevc --fps 30", "a.mjpeg --fps 30"];
    let cut = ["edited.mp4", "cut.mkv", "cut.mkv --fps 30", "cut.mp4", "cut.ts", "cut.h264 --fps 30"];
    for (clip, on_s) in whole.map(|clip| (clip, 0.43)).into_iter().chain(cut.map(|clip| (clip, 0.33))) {
        let found_s = latency_s(&format!("{clip} --light-on-s {on_s}"));
        assert!((found_s - expected_s).abs() < 0.025, "{clip}: {found_s} s, not {expected_s}");
    }
    assert!(run(here, "verify a.h264 --light-on-s 0.43", 2).1.contains("give fps"));
}

/// The time and the grey of each frame of a video.
fn times_and_greys(path: &Path) -> Vec<(Option<f64>, u8)> {
    let frames = Clip::open(path, None, &Limits::default()).unwrap().map(|frame| frame.unwrap());
    frames.map(|frame| (frame.time_s, frame.picture.decode().unwrap().pixels()[0])).collect()
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_frame_keeps_its_place_whatever_the_codec_the_container_and_the_cut() {
    let folder = tempfile::tempdir().unwrap();
    // Each frame's grey tells its number.
    let (here, source) = (folder.path(), "-f lavfi -i color=size=64x64:rate=30:duration=1.5,geq=20+4*N:128:128");
    let x265 = "libx265 -x265-params log-level=none:qp=4:keyint=10:scenecut=0:b-adapt=0";
    let x264 = "libx264 -x264-params qp=4:keyint=10:scenecut=0:b-adapt=0";
    let codecs = [
        (format!("{x264}:bframes=0"), &["h264", "ts", "mkv", "avi"][..]),
        (format!("{x264}:bframes=2"), &["h264", "ts", "mkv", "avi"]),
        (format!("{x264}:bframes=3:open-gop=1"), &["h264", "ts", "avi"]),
        (format!("{x265}:bframes=0:open-gop=0"), &["hevc", "ts", "mkv"]),
        (format!("{x265}:bframes=3"), &["hevc", "ts"]),
        ("mpeg4 -q:v 1 -g 10 -bf 2".into(), &["avi"]),
    ];
    for (codec, containers) in codecs {
        for container in containers {
            ffmpeg(here, &format!("{source} -c:v {codec} whole.{container}"));
            let whole = times_and_greys(&here.join(format!("whole.{container}")));
            assert_eq!(whole.len(), 45, "{codec} in {container}");
            // The cut follows a whole run of B-frames, so that it takes the first frames that are shown.
            let dropped = if codec.contains("bframes=3") { 5 } else { 4 };
            let cut =
                format!("-c copy -bsf:v noise=drop=lt(n\\,{dropped}) -output_ts_offset {}", dropped as f64 / -30.0);
            ffmpeg(here, &format!("-i whole.{container} {cut} -copyinkf cut.{container}"));
            let cut = times_and_greys(&here.join(format!("cut.{container}")));
            assert_eq!(cut.len(), 45 - dropped, "{codec} in {container}, cut");
            for (index, &(time_s, grey)) in cut.iter().enumerate() {
                let is_on_time =
                    time_s.zip(cut[0].0).is_none_or(|(at, start)| ((at - start) * 30.0).round() == index as f64);
                let is_right = grey.abs_diff(whole[index + dropped].1) <= 1 || (grey == 0 && index + dropped < 13);
                assert!(is_on_time && is_right, "{codec} in {container}: frame {index} of {cut:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_long_gap_in_a_transport_stream_stays_a_gap() {
    let folder = tempfile::tempdir().unwrap();
    let source = "-f lavfi -i testsrc=size=64x48:rate=10:duration=13";
    ffmpeg(
        folder.path(),
        &format!("{source} -vf select=not(between(n\\,2\\,127)) -fps_mode passthrough -c:v libx264 -bf 0 a.ts"),
    );
    let tenths = times_and_greys(&folder.path().join("a.ts")).into_iter().map(|(at, _)| (10.0 * at.unwrap()).round());
    assert_eq!(tenths.collect::<Vec<_>>(), [0.0, 1.0, 128.0, 129.0]);
}

#[test]
#[ignore = "needs ffmpeg"]
fn motion_jpeg_in_an_avi_needs_no_ffmpeg_and_a_dropped_frame_keeps_its_time() {
    let folder = tempfile::tempdir().unwrap();
    let source = "-f lavfi -i testsrc=size=64x48:rate=10:duration=0.5 -f lavfi -i sine=duration=0.5 -c:a pcm_s16le";
    ffmpeg(folder.path(), &format!("{source} -vf select=n-2 -fps_mode passthrough -c:v mjpeg a.avi"));
    let clip = Clip::open(&folder.path().join("a.avi"), None, &Limits::default()).unwrap();
    assert_eq!(
        clip.map(|frame| (10.0 * frame.unwrap().time_s.unwrap()).round()).collect::<Vec<_>>(),
        [0.0, 1.0, 3.0, 4.0]
    );
    assert!(command(folder.path(), "track a.avi").env("PATH", "").output().unwrap().status.success());
}

#[test]
#[ignore = "needs ffmpeg"]
fn every_pixel_format_and_range_gives_the_greys_that_ffmpeg_does() {
    let folder = tempfile::tempdir().unwrap();
    let (here, source) = (folder.path(), "-f lavfi -i testsrc2=size=64x48:rate=10:duration=0.2");
    let forms = [
        "yuv420p -c:v libx264",
        "yuvj420p -c:v libx264",
        "yuv444p -color_range pc -c:v ffv1",
        "yuv422p -color_range tv -c:v ffv1",
        "gray -color_range tv -c:v ffv1",
        "rgb24 -c:v libx264rgb",
    ];
    for form in forms {
        ffmpeg(here, &format!("{source} -pix_fmt {form} a.mkv"));
        ffmpeg(here, "-i a.mkv -pix_fmt gray -f rawvideo a.raw");
        let clip = Clip::open(&here.join("a.mkv"), None, &Limits::default()).unwrap();
        let greys: Vec<u8> = clip.flat_map(|frame| frame.unwrap().picture.decode().unwrap().into_bytes()).collect();
        assert!(greys == std::fs::read(here.join("a.raw")).unwrap(), "{form}");
    }
}

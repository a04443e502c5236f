//! What must hold of each parser for any bytes at all. The fuzz targets and the property tests both call these.

use std::path::Path;
use std::sync::Arc;

use irislive::capture::{Flash, Limits, Picture, Timing, TraceFile};
use irislive::internals::{Arriving, DecodedFrame, PairFeatures, Streaming, Unlimited};
use irislive::internals::{Event, Fields, Method, MultipartParser, Value, read_scores};
use irislive::model::Model;
use irislive::rates::{Summary, Target};
use irislive::simulate::{Behaviour, Recording};
use irislive::study::Manifest;
use irislive::verify::{Judge, Options, Sequence, Stimulus, Verdict, inspect};

fn limits() -> Limits {
    Limits { max_side: 256, max_frames: 16, max_frame_bytes: 1 << 20, max_bytes: 1 << 22, ..Limits::default() }
}

pub fn picture(bytes: &[u8]) {
    if let Ok(picture) = Picture::open(bytes.to_vec(), None, &limits())
        && let Ok(frame) = picture.decode()
    {
        assert_eq!(picture.size(), (frame.width(), frame.height()));
        inspect(&frame);
    }
}

pub fn clip(bytes: &[u8]) {
    // Video containers are ffmpeg's to parse.
    if !(bytes.starts_with(b"PK")
        || bytes.starts_with(b"II")
        || bytes.starts_with(b"MM")
        || bytes.starts_with(b"YUV4")
        || bytes.starts_with(&[0xff, 0xd8, 0xff])
        || bytes.get(257..262) == Some(b"ustar"))
    {
        return;
    }
    // However an upload is cut into pieces, it is the same clip.
    assert_eq!(arrive(bytes, 61), arrive(bytes, usize::MAX));
}

fn arrive(bytes: &[u8], piece_bytes: usize) -> irislive::Result<Verdict> {
    let mut clip = Arriving::new(bytes, None, Streaming::Always, &limits())?;
    let (mut sequence, timing) = (Sequence::default(), Timing::Rate(10.0));
    for mut piece in bytes.chunks(piece_bytes) {
        while let Some(frame) = clip.read(&mut piece)? {
            sequence.push(DecodedFrame::new(&frame, true)?);
        }
    }
    for item in clip.finish(None, &limits(), Arc::new(Unlimited))?.until(timing.clone(), 0.15) {
        sequence.push(item.and_then(|(frame, is_needed)| DecodedFrame::new(&frame, is_needed))?);
    }
    assert!(sequence.frame_count() <= limits().max_frames);
    Judge::default().sequence(&sequence, &timing, &Stimulus::Light(Flash::at(0.0)))
}

pub fn table(bytes: &[u8]) {
    if let Ok(file) = TraceFile::parse(bytes, &Default::default(), &limits())
        && let Ok(verdict) = Judge::default().trace(&file.trace, &Stimulus::Light(Flash::at(0.0)))
    {
        assert!(verdict.score.is_none_or(f64::is_finite));
        assert!(irislive::check::trace(&file.trace, None).is_ok());
    }
    let mut fields = Fields::default();
    if fields.put_json(Method::Trace, bytes, &Limits { max_samples: 8, ..limits() }).is_ok() {
        assert!(fields.trace(None).map_or(0, |request| request.trace.t_s().len()) <= 8);
    }
    if let Ok((scores, _)) = read_scores(bytes) {
        assert!(Summary::of(&scores).eer.is_some_and(|eer| (0.0..=1.0).contains(&eer)));
    }
    let _ = Manifest::parse(bytes, Path::new(""));
}

/// However the body is cut into chunks, it holds the same parts.
pub fn multipart(bytes: &[u8]) {
    let Some((&size, body)) = bytes.split_first() else { return };
    let whole = parts(body, usize::MAX);
    assert_eq!(parts(body, usize::from(size) + 1), whole);
    for (name, content) in whole.into_iter().flatten() {
        if let Ok(field) = Method::Combined.field(&name) {
            let _ = Fields::default().put(field, Value::Text(&String::from_utf8_lossy(&content)), &limits());
        }
    }
}

/// The parts of a form whose boundary is `b`, unless it is malformed.
pub fn parts(body: &[u8], chunk_bytes: usize) -> Option<Vec<(String, Vec<u8>)>> {
    let mut parser = MultipartParser::new("multipart/form-data; boundary=b").unwrap();
    let (mut chunks, mut parts) = (body.chunks(chunk_bytes), Vec::<(String, Vec<u8>)>::new());
    loop {
        match parser.next_event().ok()? {
            None => parser.push(chunks.next()?.to_vec().into()),
            Some(Event::Part(name)) => parts.push((name, Vec::new())),
            Some(Event::Data(data)) => parts.last_mut().unwrap().1.extend(data),
            Some(Event::End) => return Some(parts),
        }
    }
}

/// A model file, or the content of one. A fuzzer cannot forge a digest, so content is sealed for it.
pub fn model(bytes: &[u8]) {
    let sealed = || Model::new(serde_json::from_slice(bytes).ok()?).ok();
    let Some(model) = Model::from_json(bytes).ok().or_else(sealed) else { return };
    assert_eq!(Model::from_json(model.to_json().as_bytes()).unwrap(), model);
    if let Ok(pair) = model.pair() {
        pair.score(&PairFeatures { distance_mm: 300.0, f1: 9.0, band_changes: [0.1; 3] });
    }
    let (model, trace) = (Arc::new(model), Recording::new(Behaviour::Live, 1).trace().unwrap());
    for target in [Target::Default, Target::Apcer(0.5), Target::Npcer(0.5)] {
        let judge = Judge::new(model.clone(), target, Options::default());
        if let Ok(verdict) = judge.and_then(|judge| judge.trace_early(&trace, &Flash::at(0.5))) {
            assert!(verdict.score.is_none_or(f64::is_finite));
        }
    }
}

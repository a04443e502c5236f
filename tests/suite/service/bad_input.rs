//! Bad input gets a 4xx that names the cause, and the service goes on.

use irislive::Code;
use irislive::capture::{Frame, Limits};
use irislive::http::multipart::Form;

use super::formats::iris_record;
use crate::common::server::Server;
use crate::common::{LIVE, form, jpeg, judge_clip, live_form, zip};

/// The header of a 4096×4096 JPEG 2000 image, with code blocks of `4 << block` pixels a side.
fn jpeg2000(tile_side: u32, block: u8, layers: u8) -> Vec<u8> {
    let grid = [4096, 4096, 0, 0, tile_side, tile_side, 0, 0].map(u32::to_be_bytes);
    let style = [0xff, 0x52, 0, 12, 0, 0, 0, layers, 0, 0, block, block, 0, 1];
    let rest = [0xff, 0x5c, 0, 4, 0x40, 0x40, 0xff, 0x90, 0, 10, 0, 0, 0, 0, 0, 0, 0, 1, 0xff, 0x93, 0xff, 0xd9];
    [&[0xff, 0x4f, 0xff, 0x51, 0, 41, 0, 0], grid.as_flattened(), &[0, 1, 7, 1, 1], &style, &rest].concat()
}

#[test]
fn a_bad_frame_is_named_even_where_it_comes_too_late_to_be_decoded() {
    let server = Server::start("");
    let (whole, small) = (jpeg(&LIVE[0]), Frame::new(64, 48, vec![0; 64 * 48]).unwrap().to_png());
    let bomb = b"P5\n60000 60000\n255\n".to_vec();
    let mut old_record = iris_record(14, &small);
    old_record[5] = b'1';
    let cases = [
        (whole[..whole.len() / 2].to_vec(), (422, "corrupt_input"), "truncated JPEG"),
        (LIVE[0].to_png()[..9000].to_vec(), (422, "corrupt_input"), "truncated PNG"),
        (small, (422, "mixed_frame_sizes"), "64×48"),
        (bomb, (413, "limit_exceeded"), "--max-side"),
        (jpeg2000(1, 4, 1), (413, "limit_exceeded"), "too many components, tiles"),
        (jpeg2000(4096, 0, 30), (413, "limit_exceeded"), "code blocks"),
        (old_record, (415, "unsupported_format"), "version 010"),
        (Vec::new(), (415, "unsupported_format"), "empty"),
    ];
    for (file, problem, cause) in cases {
        for at in [2, 53] {
            let reply = server.form(
                "verify/sequence",
                form().add_all("frame", LIVE[..at].iter().map(Frame::to_pgm)).add("frame", &file),
            );
            assert_eq!((reply.problem(), &reply.json["frame"]), (problem, &at.into()), "{}", reply.text);
            assert!(reply.text.contains(cause), "{}", reply.text);
        }
    }
    assert_eq!(server.form("verify/sequence", &mut live_form()).verdict(), "live");
}

#[test]
fn a_frame_damaged_in_the_middle_fails_its_request() {
    let mut damaged = LIVE[0].to_png();
    damaged[5000..5100].fill(0);
    let reply = Server::start("")
        .form("verify/sequence", form().add("frame", damaged).add_all("frame", LIVE.iter().map(Frame::to_pgm)));
    assert_eq!((reply.problem(), &reply.json["frame"]), ((422, "corrupt_input"), &0.into()));
    assert_eq!(reply.json["field"], "frame");
}

#[test]
fn a_bad_clip_is_refused_by_its_cause() {
    let server = Server::start("--max-frame-bytes 1000000 --max-entries 200");
    let entry = |name: &str| (name.to_owned(), LIVE[0].to_pgm());
    let mut twice = zip([entry("1.pgm"), entry("2.pgm")]);
    let second_name = twice.windows(5).rposition(|name| name == b"2.pgm").unwrap();
    twice[second_name] = b'1';
    let cases = [
        (twice, "two files of one name"),
        (zip([entry("1.pgm"), ("2.pgm".into(), [b"P5\n480 640\n255\n", LIVE[0].pixels()].concat())]), "480×640"),
        (zip((0..200).map(|index| (format!("{index:9000}"), Vec::new()))), "--max-entries"),
        (zip([entry("../1.pgm")]), "leads out of the archive"),
        (zip([entry("left/1.pgm"), entry("right/1.pgm")]), "several folders"),
        (zip([entry("1.pgm"), ("2.png".into(), b"not an image".to_vec())]), "2.png"),
        (zip([("1.pgm".into(), vec![0; 2_000_000])]), "--max-frame-bytes"),
        (zip([("notes.txt".into(), b"hello".to_vec())]), "no images"),
        (zip([entry("1.pgm")])[..5000].to_vec(), "truncated zip"),
        (b"#EXTM3U\n#EXTINF:1,\nother.ts\n".to_vec(), "a playlist"),
        (b"YUV4MPEG2 W64 H48 F30:1 Cmono\nFRAME\nabc".to_vec(), "truncated Y4M"),
        (b"YUV4MPEG2 W64000 H48000 F30:1 Cmono\n".to_vec(), "--max-side"),
        (LIVE[0].to_png(), "a single image"),
    ];
    for (clip, cause) in cases {
        let reply = server.form("verify/sequence", form().add("clip", clip));
        assert!(
            (400..500).contains(&reply.problem().0) && reply.text.contains(cause) && reply.json["field"] == "clip",
            "{cause}: {}",
            reply.text
        );
    }
}

#[test]
fn a_y4m_cut_after_the_window_is_refused_whether_it_is_streamed_or_read() {
    let whole = crate::common::y4m(&[&LIVE[..], &LIVE[..10]].concat(), "Cmono", <[u8]>::to_vec);
    let cut = &whole[..whole.len() - 1000];
    assert_eq!(Server::start("").form("verify/sequence", form().add("clip", cut)).problem(), (422, "corrupt_input"));
    assert_eq!(judge_clip(cut, &Limits::default()).unwrap_err().code, Code::CorruptInput);
}

#[test]
fn each_limit_admits_its_value_and_refuses_one_more() {
    let clip = zip((0..20).map(|index| (format!("{index}.pgm"), LIVE[index].to_pgm())));
    let bytes = LIVE[0].to_pgm().len();
    let limits: [fn(usize, usize) -> Limits; 6] = [
        |less, _| Limits { max_frames: 20 - less, ..Limits::default() },
        |less, _| Limits { max_entries: 20 - less, ..Limits::default() },
        |less, _| Limits { max_side: 640 - less, ..Limits::default() },
        |less, _| Limits { max_pixels: 20 * 640 * 480 - less, ..Limits::default() },
        |less, bytes| Limits { max_frame_bytes: bytes - less, ..Limits::default() },
        |less, bytes| Limits { max_bytes: 20 * bytes - less, ..Limits::default() },
    ];
    for limit in limits {
        assert_eq!(judge_clip(&clip, &limit(0, bytes)).err(), None);
        assert_eq!(judge_clip(&clip, &limit(1, bytes)).unwrap_err().code, Code::LimitExceeded, "{:?}", limit(1, bytes));
    }
}

#[test]
fn a_bad_field_is_named() {
    let server = Server::start("");
    let cases = [
        ("lihgt_off_s", "1", "unknown_field"),
        ("fps", "25", "invalid_field"),
        ("light_off_s", "soon", "invalid_field"),
        ("light_off_s", "0.1", "invalid_timing"),
        ("light_off_s", "NaN", "invalid_timing"),
        ("detail", "maybe", "invalid_field"),
        ("operating_point", "lenient", "invalid_field"),
        ("model", "absent", "not_found"),
        ("transaction_id", "a\0b", "invalid_field"),
        ("clip", "PK", "invalid_field"),
    ];
    for (field, value, code) in cases {
        let reply = server.form("verify/sequence", form().add("frame", LIVE[0].to_pgm()).add(field, value));
        assert_eq!((reply.problem().1, &reply.json["field"]), (code, &field.into()), "{}", reply.text);
    }
    assert_eq!(server.form("verify/sequence?modle=strict", &mut form()).problem(), (400, "unknown_field"));
    assert_eq!(server.form("verify/sequence?model=absent", &mut live_form()).problem(), (404, "not_found"));
    assert_eq!(server.form("verify/sequence", &mut form()).json["field"], "frame");
    assert_eq!(server.form("verify/pair", Form::default().add("center", LIVE[0].to_pgm())).json["field"], "side");
}

#[test]
fn a_bad_trace_body_is_named() {
    let server = Server::start("");
    let cases = [
        (r#"{"t_s": [0, 0.1], "size": [1, 1]}"#, "missing_field", "light_on_s"),
        (r#"{"size": [1], "light_on_s": 0}"#, "missing_field", "t_s"),
        (r#"{"t_s": [0, 0.1], "size": [1], "light_on_s": 0}"#, "invalid_field", "size"),
        (r#"{"t_s": [0, "a"], "size": [1, 1], "light_on_s": 0}"#, "invalid_field", "t_s"),
        (r#"{"t_s": [0], "size": [1], "light_on": 0}"#, "unknown_field", "light_on"),
    ];
    for (body, code, field) in cases {
        let reply = server.post("/v1/verify/trace", body);
        assert_eq!((reply.problem(), &reply.json["field"]), ((400, code), &field.into()), "{}", reply.text);
    }
    assert_eq!(server.post("/v1/verify/trace", "{").problem(), (400, "malformed_request"));
}

#[test]
fn a_callers_text_comes_back_short_and_without_control_characters() {
    let (server, long) = (Server::start(""), "é".repeat(10_000));
    let named = server.post("/v1/verify/trace", serde_json::json!({&long: 1}));
    let valued = server.post("/v1/verify/trace", serde_json::json!({"model": long}));
    assert_eq!([named.problem().1, valued.problem().1], ["unknown_field", "invalid_field"]);
    assert!(named.text.len() + valued.text.len() < 2000, "{}", named.text);
    let trace = irislive::grpc::proto::TraceRequest { model: Some(long), ..Default::default() };
    let status = server.runtime.block_on(async { server.grpc().await.verify_trace(trace).await }).unwrap_err();
    assert_eq!(irislive::Error::from(status).field.as_deref(), Some("model"));
    let folder = tempfile::tempdir().unwrap();
    let complaint = crate::common::run(folder.path(), "verify \x1b[2J.csv --light-on-s 0", 2).1;
    assert!(complaint.contains("\\u{1b}[2J.csv") && !complaint.contains('\x1b'), "{complaint}");
}

#[test]
fn a_tiff_whose_strip_claims_to_be_a_huge_jpeg_is_refused_unread() {
    let mut strip = jpeg(&Frame::new(16, 16, vec![9; 256]).unwrap());
    let tiff = |strip: &[u8]| {
        let tags = [
            (256, 16),
            (257, 16),
            (258, 8),
            (259, 7),
            (262, 1),
            (273, 8),
            (277, 1),
            (278, 16),
            (279, strip.len() as u32),
        ];
        let entry =
            |(tag, value): (u16, u32)| [&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat();
        [&b"II*\0"[..], &(8 + strip.len() as u32).to_le_bytes(), strip, &[9, 0], &tags.map(entry).concat(), &[0; 4]]
            .concat()
    };
    let decode = |strip: &[u8]| irislive::capture::Picture::open(tiff(strip), None, &Limits::default())?.decode();
    assert_eq!(decode(&strip).unwrap().pixels(), [9; 256]);
    let size_at = strip.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap() + 5;
    strip[size_at..size_at + 4].copy_from_slice(&[0x3f, 0, 0x3f, 0]);
    assert!(decode(&strip).unwrap_err().message.contains("larger than its page"));
}

#[test]
fn every_layer_answers_with_a_problem() {
    let server = Server::start("");
    assert_eq!(server.get("/v2/anything").problem(), (404, "not_found"));
    assert_eq!(server.get("/v1/verify/trace").problem(), (405, "method_not_allowed"));
    assert_eq!(server.get("/v1/models/%FF").problem(), (400, "malformed_request"));
    assert_eq!(server.post("/v1/verify/sequence", "{}").problem(), (415, "unsupported_media_type"));
    let body = live_form().finish();
    let cut = server.try_send("POST", "/v1/verify/sequence", Form::CONTENT_TYPE, &body[..body.len() - 100]).unwrap();
    assert_eq!(cut.problem(), (400, "malformed_request"));
    assert!(crate::common::server::answer_of(server.begin_upload(1 << 40)).starts_with("HTTP/1.1 413"));
}

//! Traces, manifests and score files as people and spreadsheets save them.

use std::path::Path;

use irislive::capture::{Limits, SizeIs, TimeUnit, TraceFile, TraceLayout};
use irislive::internals::{read_scores, write_scores};
use irislive::simulate::{Behaviour, Recording};
use irislive::study::Manifest;

use crate::common::server::Server;
use crate::common::{run, zip};

fn resaved(clean: &str) -> Vec<(&'static str, Vec<u8>)> {
    let (header, rows) = clean.split_once('\n').unwrap();
    let quoted = clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect::<String>();
    let texts = [
        ("BOM", format!("\u{feff}{clean}")),
        ("CRLF", clean.replace('\n', "\r\n")),
        ("tabs", clean.replace(',', "\t")),
        ("semicolons and decimal commas", clean.replace(',', ";").replace("0.", "0,")),
        ("separator hint", format!("sep=;\n{}", clean.replace(',', ";"))),
        ("title", format!("Session 4, left eye\n\n{clean}")),
        ("blank rows", clean.replace('\n', "\n,\n\n")),
        ("upper case", format!("{}\n{rows}", header.to_uppercase())),
        ("spaces", clean.replace(',', " , ")),
        ("quotes", quoted),
        ("another column", clean.replace('\n', ",note\n")),
    ];
    let wide = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain([("UTF-16", wide)]).collect()
}

fn same_however_saved<T: PartialEq + std::fmt::Debug>(clean: &str, read: impl Fn(&[u8]) -> irislive::Result<T>) {
    let expected = read(clean.as_bytes()).unwrap();
    for (name, file) in resaved(clean) {
        assert_eq!(read(&file).as_ref(), Ok(&expected), "{name}");
    }
}

fn trace(file: &[u8]) -> irislive::Result<TraceFile> {
    TraceFile::parse(file, &TraceLayout::default(), &Limits::default())
}

#[test]
fn each_kind_of_table_reads_the_same_however_it_was_saved() {
    same_however_saved("t_s,size\n0,0.52\n0.04,\n0.08,0.51\n", trace);
    same_however_saved(
        "path,subject,label,species,light_on_s\na.csv,Ann,live,,0.5\nb.csv,Bo,attack,print,0.25\n",
        |file| Manifest::parse(file, Path::new("set")),
    );
    same_however_saved("claimed_id,is_bonafide,attack_type,score\na,True,,0.75\nb,False,print,-0.25\n", read_scores);
}

#[test]
fn blinks_may_be_marked_in_any_usual_way() {
    for mark in ["0", "-1", "NaN", "NA", "#N/A", "null", ""] {
        assert_eq!(
            trace(format!("t_s,size\n0,4\n0.04,{mark}\n").as_bytes()).unwrap().trace.size(),
            [Some(4.0), None],
            "{mark}"
        );
    }
}

#[test]
fn an_ambiguous_table_gets_an_error_that_names_the_line() {
    let cases = [
        ("t_s,size\n0,0,4,5\n", "line 2: the row has more cells"),
        ("t_s,size\n0.04,\"1,234\"\n", "line 2: size: \"1,234\" is ambiguous"),
        ("t_s;size\n0;1,010\n1;0\n2;980\n", "line 4: size: the size leaps"),
        ("t_s,size\n0,4 mm\n", "line 2: size"),
        ("t_s,size,size\n0,4,5\n", "two columns"),
        ("0,4\n0.04,4\n", "header"),
    ];
    for (file, cause) in cases {
        let error = trace(file.as_bytes()).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn a_users_text_is_never_a_formula_in_a_score_file() {
    let file = String::from_utf8(write_scores([("=cmd()", "+x,y", Some("@z"), Some(-1.5))]).unwrap()).unwrap();
    assert_eq!(file.lines().nth(1), Some("'=cmd(),\"'+x,y\",False,'@z,-1.5"));
}

fn export(file: &str, time: &str, size: &str, layout: TraceLayout) -> irislive::Result<Vec<(f64, f64)>> {
    let layout = TraceLayout { time_column: Some(time.into()), size_column: Some(size.into()), ..layout };
    Ok(TraceFile::parse(file.as_bytes(), &layout, &Limits::default())?.trace.measured().collect())
}

#[test]
fn a_trackers_export_is_read_once_its_columns_are_named() {
    let plain = TraceLayout::default;
    let unit = |unit| TraceLayout { time_unit: Some(unit), ..plain() };
    let neon = "section id,timestamp [ns],pupil diameter left [mm]\na,2000000000,4\na,2250000000,3\n";
    let with_events = "system_time_stamp\tEvent\tleft_pupil_diameter\n2000000\t\t4\n\tflash\t\n2250000\t\t3\n";
    let areas = "TIMESTAMP;Pupil Area\n2000;16\n2100;.\n2250;9\n";
    let read = [
        export(neon, "timestamp [ns]", "Pupil Diameter Left [mm]", plain()),
        export(with_events, "system_time_stamp", "left_pupil_diameter", unit(TimeUnit::Microseconds)),
        export(areas, "timestamp", "Pupil Area", unit(TimeUnit::Milliseconds)),
    ];
    assert_eq!(read.map(Result::unwrap), [[(2.0, 4.0), (2.25, 3.0)]; 3]);
    let unnamed = trace(neon.as_bytes()).unwrap_err().message;
    assert!(unnamed.contains(r#""timestamp [ns]", "pupil diameter left [mm]""#) && unnamed.contains("time_column"));
    assert!(
        export(with_events, "system_time_stamp", "left_pupil_diameter", plain())
            .unwrap_err()
            .message
            .contains("time_unit")
    );
}

#[test]
fn a_column_that_is_named_as_an_area_is_never_read_as_a_length() {
    let size = |name: &str, size_is| {
        let layout = TraceLayout { size_is, ..TraceLayout::default() };
        export(&format!("t,{name}\n0,16\n"), "t", name, layout).map(|samples| samples[0].1)
    };
    for name in ["PupilArea", "leftpupilarea", "AreaLeft", "pupil_mm2", "Size [mm²]", "Size (px^2)"] {
        assert_eq!(size(name, None), Ok(4.0), "{name}");
    }
    let either = "equivalent area diameter";
    assert!(size(either, None).unwrap_err().message.contains("an area or a length"));
    assert_eq!([SizeIs::Length, SizeIs::Area].map(|stated| size(either, Some(stated))), [Ok(16.0), Ok(4.0)]);
}

#[test]
fn a_table_of_both_eyes_is_refused_until_one_is_chosen() {
    let both = "pupil_timestamp,eye_id,diameter_3d\n2,0,\n2,0,4\n1.99,1,4.1\n2.25,0,3\n2.26,1,3.1\n";
    let read = |rows: Option<&str>| {
        let rows = rows.map(|value| ("eye_id".to_owned(), value.to_owned()));
        export(both, "pupil_timestamp", "diameter_3d", TraceLayout { rows, ..TraceLayout::default() })
    };
    assert_eq!(read(Some("0")).unwrap(), [(2.0, 4.0), (2.25, 3.0)]);
    assert!(read(None).unwrap_err().message.contains("eye_id=0"));
    assert!(read(Some("left")).unwrap_err().message.contains("no row"));
}

#[test]
fn a_file_that_is_no_trace_is_named_with_what_to_do() {
    let parts = ["docProps/app.xml", "xl/workbook.xml"].map(|name| (name.to_owned(), b"<a/>".to_vec()));
    let cases = [
        (zip(parts), "save its sheet as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec(), "save its sheet as CSV"),
        (br#"{"t_s": [0, 0.03], "size": [4.1, NaN]}"#.to_vec(), "write null"),
        (b"t_s,size\n1700000000,4\n1700000000,4\n1700000000,4\n1700000000,3\n1700000001,3\n".to_vec(), "rounded"),
        (b"t_s,size\n1.7E+09,4\n1.7E+09,4\n".to_vec(), "spreadsheet"),
        (b"<?xml version=\"1.0\"?><BIR><BDB>SUlS</BDB></BIR>".to_vec(), "CBEFF"),
    ];
    let (folder, server) = (tempfile::tempdir().unwrap(), Server::start(""));
    for (file, advice) in cases {
        std::fs::write(folder.path().join("file"), &file).unwrap();
        let error = run(folder.path(), "verify file --light-on-s 0", 2).1;
        let reply = server.try_send("POST", "/v1/verify/trace?light_on_s=0", "text/csv", &file).unwrap();
        assert!(error.contains(advice) && reply.text.contains(advice), "{error}{}", reply.text);
    }
}

#[test]
fn the_columns_are_named_the_same_way_on_the_command_line_and_over_http() {
    let trace = Recording::new(Behaviour::Live, 1).trace().unwrap();
    let rows: String =
        trace.measured().map(|(t_s, size)| format!("{:.0},left,{size}\n0,right,1\n", t_s * 1e6)).collect();
    let (folder, table) = (tempfile::tempdir().unwrap(), format!("clock,side,mm\n{rows}"));
    std::fs::write(folder.path().join("a.csv"), &table).unwrap();
    run(
        folder.path(),
        "verify a.csv --light-on-s 0.5 --time-column clock --size-column mm --time-unit us --rows side=left",
        0,
    );
    let path = "/v1/verify/trace?light_on_s=0.5&time_column=clock&size_column=mm&time_unit=us&rows=side%3Dleft";
    assert_eq!(Server::start("").try_send("POST", path, "text/csv", table.as_bytes()).unwrap().verdict(), "live");
}

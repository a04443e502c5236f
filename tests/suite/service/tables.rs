//! Traces, manifests and score files as people and spreadsheets save them.

use std::path::Path;

use irislive::capture::{Limits, TraceFile};
use irislive::rates::{read_scores, write_scores};
use irislive::study::Manifest;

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
    TraceFile::parse(file, &Limits::default())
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

//! Fuzzes the parser that `PARSER` names: picture, clip, table, multipart or model.
#![no_main]

#[path = "../../tests/suite/common/parsers.rs"]
mod parsers;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("PARSER").as_deref() {
    Ok("picture") => parsers::picture,
    Ok("clip") => parsers::clip,
    Ok("table") => parsers::table,
    Ok("multipart") => parsers::multipart,
    Ok("model") => parsers::model,
    _ => panic!("set PARSER to picture, clip, table, multipart or model"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

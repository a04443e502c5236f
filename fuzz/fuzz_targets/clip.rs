#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| irislive_fuzz::clip(bytes));

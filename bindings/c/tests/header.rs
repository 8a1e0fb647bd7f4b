//! Holds the header against the code. With `UPDATE_HEADER=1`, it writes the header instead.

use std::fs;

const HEADER: &str = "include/regionstore.h";

fn generate() -> String {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs");
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_is_what_cbindgen_makes_of_the_code() {
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(HEADER, generate()).unwrap();
    }
    let is_current = fs::read_to_string(HEADER).unwrap().lines().eq(generate().lines());
    assert!(is_current, "run UPDATE_HEADER=1 cargo test, and see if RGN_ABI_VERSION has to rise");
}

#[test]
fn every_call_says_which_threads_may_make_it_and_what_frees_its_result() {
    let header = generate();
    let items = header.split("\n\n").map(|item| item.replace("\n// ", " "));
    let calls = items.filter(|item| item.contains("rgn_") && item.ends_with(");"));
    let mut count = 0;
    for call in calls {
        let rules = ["Any thread", "One thread at a time", "On the transaction's thread"];
        assert!(rules.iter().any(|rule| call.contains(rule)), "{call}");
        if call.contains("**") || call.contains("RgnChunk *out") {
            assert!(call.contains(" with rgn_"), "{call}");
        }
        count += 1;
    }
    assert!(count > 60, "only {count} calls were found");
}

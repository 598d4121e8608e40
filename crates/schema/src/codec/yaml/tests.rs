use proptest::prelude::*;
use serde_json::{Value, json};

use super::{decode, decode_all, encode};
use crate::codec::{DecodeError, MAX_DEPTH, arbitrary};

fn read(text: &str) -> Value {
    decode(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}")).value
}

#[test]
fn scalars_follow_yaml_1_1() {
    let cases = [
        ("[yes, Y, on, No, OFF, n, 'yes', yEs]", json!([true, true, true, false, false, false, "yes", "yEs"])),
        ("[0644, 0o17, -0x1F, 0b11, 1_000, +5, 089, 0]", json!([420, 15, -31, 3, 1000, 5, 89, 0])),
        ("[1.0, 1e3, .5, -1., 1e999, 1.2.3, +inf, 0x+1]", json!([1, 1000, 0.5, -1, "1e999", "1.2.3", "+inf", "0x+1"])),
        ("[2001-02-03, 1:20, ._5, ~, null, '']", json!(["2001-02-03", "1:20", "._5", null, null, ""])),
        ("[!!str 1, !!int '2', !!binary aGk=, !own 3]", json!(["1", 2, "hi", "3"])),
        ("a:\nb: !!str\nc: |\n  text", json!({"a": null, "b": "", "c": "text"})),
        ("{on: a, 0x10: b, 1.5: c, 'off': d}", json!({"true": "a", "16": "b", "1.5": "c", "off": "d"})),
    ];
    for (text, expected) in cases {
        assert_eq!(read(text), expected, "{text}");
    }
}

#[test]
fn a_stream_yields_its_documents_and_their_lines() {
    let stream = "\u{feff}---\r\n# none\r\n---\r\na: |\r\n  ---\r\n...\r\n--- # next\r\nb: 2\r\n---\r\n";
    assert_eq!(decode_all(stream), Ok(vec![(4, json!({"a": "---\n"})), (8, json!({"b": 2}))]));
    assert!(decode_all("a: 1\n---\nb: [").is_err());
}

#[test]
fn merges_apply_in_order_and_are_not_duplicates() {
    let decoded = decode(b"a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {<<: [*a, *b], q: 3, '<<': 4}").unwrap();
    assert_eq!(decoded.value["c"], json!({"p": 1, "q": 3, "r": 2, "<<": 4}));
    assert!(decoded.duplicates.is_empty());
    assert_eq!(read("{a: 1, <<: {a: 2}}"), json!({"a": 2}));
}

#[test]
fn the_last_of_duplicate_keys_wins_and_is_reported() {
    let decoded = decode(b"a:\n- b: 1\n  b: 2\n").unwrap();
    assert_eq!((decoded.value, decoded.duplicates), (json!({"a": [{"b": 2}]}), vec!["a[0].b".to_owned()]));
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let clean = "a: |\n  один\n  二\nb: [1]\n";
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("# note\n---\n# nothing\n---\n{clean}"),
        format!("{clean}---\nsecond: [\n"),
    ];
    for text in variants {
        assert_eq!(read(&text), json!({"a": "один\n二\n", "b": [1]}), "{text:?}");
    }
    assert_eq!(read("# nothing\n"), Value::Null);
}

#[test]
fn what_json_cannot_hold_is_refused_with_its_line() {
    for text in ["a: .inf", "~: 1", "[1]: 2", "a: &a [*a]", "a: *b", "<<: 1", "a: !!int x", "a: b: c", "{a: 1} b"] {
        let error = decode(format!("\n{text}").as_bytes()).unwrap_err().to_string();
        assert!(error.contains("line 2"), "{text}: {error}");
    }
}

#[test]
fn alias_bombs_are_refused() {
    let levels = (1..30).map(|level| format!("k{level}: &k{level} [{}]\n", format!("*k{},", level - 1).repeat(9)));
    let exponential = format!("k0: &k0 x\n{}", levels.collect::<String>());
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    for bomb in [exponential, wide] {
        assert_eq!(decode(bomb.as_bytes()), Err(DecodeError::ExcessiveAliasing));
    }
}

#[test]
fn nesting_is_bounded_also_through_aliases() {
    let nest = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(decode(nest(MAX_DEPTH, "").as_bytes()).is_ok());
    let aliased = format!("a: &a {}\nb: {}", nest(60, ""), nest(60, "*a"));
    for text in [nest(MAX_DEPTH + 1, ""), nest(100_000, ""), "- ".repeat(100_000), aliased] {
        assert_eq!(decode(text.as_bytes()), Err(DecodeError::TooDeep));
    }
}

#[test]
fn output_is_block_style_and_quotes_what_looks_typed() {
    let value = json!({"a": [{"b": "on", "c": "1:20"}, []], "d": {"e": "x\n\n y\n", "f": "500m", "g": "2001-02-03"}});
    let expected =
        "a:\n- b: \"on\"\n  c: \"1:20\"\n- []\nd:\n  e: |\n    x\n\n     y\n  f: 500m\n  g: \"2001-02-03\"\n";
    assert_eq!(String::from_utf8(encode(&value)).unwrap(), expected);
}

#[test]
fn long_keys_read_back() {
    let value = json!([{"k".repeat(2000): [1], "l".repeat(2000): {"a": 1}}]);
    assert_eq!(decode(&encode(&value)).unwrap().value, value);
}

proptest! {
    #![proptest_config(arbitrary::seeded())]

    #[test]
    fn what_is_written_reads_back(value in arbitrary::value()) {
        prop_assert_eq!(decode(&encode(&value)).map(|decoded| decoded.value), Ok(value));
    }
}

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::seeded;

fn read(text: &str) -> Result<Vec<Value>, (usize, YamlFault)> {
    let documents = split(text)
        .into_iter()
        .map(|chunk| parse(chunk.text).map_err(|error| (chunk.offset + error.line, error.fault)));
    documents.filter_map(Result::transpose).map(|node| node.map(Node::into_value)).collect()
}

#[test]
fn scalars_are_typed_as_kubectl_types_them() {
    for (text, expected) in [
        ("0644", json!(420)),
        ("0o644", json!(420)),
        ("089", json!(89)),
        ("0x1F", json!(31)),
        ("-0b11", json!(-3)),
        ("1_000", json!(1000)),
        ("1e3", json!(1000)),
        ("1.0", json!(1)),
        ("1.30", json!(1.3)),
        ("1:30", json!("1:30")),
        ("yes", json!(true)),
        ("N", json!(false)),
        ("yEs", json!("yEs")),
        ("'yes'", json!("yes")),
        ("2026-01-01", json!("2026-01-01")),
        ("~", json!(null)),
        ("-inf", json!("-inf")),
        ("!!str 0644", json!("0644")),
        ("!!binary aGk=", json!("hi")),
        ("!foo 1", json!("1")),
    ] {
        assert_eq!(read(&format!("a: {text}\n")), Ok(vec![json!({"a": expected})]), "{text}");
    }
}

#[test]
fn documents_and_merges() {
    for (text, expected) in [
        ("a: 1\n--- # two\n\n---\n# none\n---\n\u{feff}a: 2\n", json!([{"a": 1}, {"a": 2}])),
        ("%YAML 1.1\n---\na: 1\n...\n---\na: 2\n...\n", json!([{"a": 1}, {"a": 2}])),
        ("a: |\r\n  x\r\n  y\r\n---\r\non: 2\r\n", json!([{"a": "x\ny\n"}, {"true": 2}])),
        ("{\"a\":\"x\\/\\ud83d\\ude00\"}\n{\n\t\"a\":2\n}", json!([{"a": "x/😀"}, {"a": 2}])),
        (
            "x: &x {p: 1}\nb: {<<: *x, p: 2}\nc: {p: 2, <<: *x}",
            json!([{"x": {"p": 1}, "b": {"p": 2}, "c": {"p": 1}}]),
        ),
        ("b: {<<: [{p: 1}, {p: 2, q: 2}]}", json!([{"b": {"p": 1, "q": 2}}])),
    ] {
        assert_eq!(read(text).map(Value::Array), Ok(expected), "{text}");
    }
}

#[test]
fn what_kubectl_would_lose_is_refused_at_its_line() {
    let duplicate = |key: &str| YamlFault::DuplicateKey { key: key.into() };
    for (text, line, fault) in [
        ("a: 0\n---\na: 1\nb: 1\na: 2\n", 5, duplicate("a")),
        ("y: 1\non: 2\n", 2, duplicate("true")),
        ("{\"a\": 1}\n{\"a\": 1,\n\"a\": 2}", 3, duplicate("a")),
        ("a: 1\n...\na: 2\n", 3, YamlFault::HiddenDocument),
        ("a: .inf\n", 1, YamlFault::NotFinite),
        ("a: {{ x }}\n", 1, YamlFault::BadKey),
        ("a: &a [*a]\n", 1, YamlFault::Recursive),
    ] {
        assert_eq!(read(text), Err((line, fault)), "{text}");
    }
}

#[test]
fn limits() {
    let nested = |depth: usize| format!("a: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(read(&nested(100)).is_ok());
    assert_eq!(read(&nested(101)), Err((1, YamlFault::TooDeep)));
    assert_eq!(read(&nested(100_000)), Err((1, YamlFault::TooDeep)));
    let mut bomb = "a0: &a0 x\n".to_owned();
    for level in 1..12 {
        bomb += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    assert_eq!(read(&bomb).unwrap_err().1, YamlFault::TooManyAliases);
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        "\\PC{0,6}",
        "[-a-c:# \t\r\n'\"\\\\.0-9_eyn~<|>\u{85}\u{2028}\u{feff}\u{0}]{0,8}",
        "(yes|<<|---|null|0x1|a\n---\nb)"
    ]
}

fn tree() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        text().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i32>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        any::<Option<bool>>().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn what_is_written_reads_back(inner in tree()) {
        let value = json!({"a": inner});
        prop_assert_eq!(read(&emit(&value)), Ok(vec![value.clone()]));
        prop_assert_eq!(read(&emit(&value).replace('\n', "\r\n")), Ok(vec![value]));
    }

    #[test]
    fn any_text_is_read_or_refused_at_a_line_that_it_has(text in "[-a:&*!|>'\"\\[\\]{},#? \n\t.<0é]{0,40}") {
        if let Err((line, _)) = read(&text) {
            prop_assert!((1..=text.matches('\n').count() + 2).contains(&line));
        }
    }
}

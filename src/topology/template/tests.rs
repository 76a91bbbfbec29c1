use serde_json::json;

use super::*;

fn data() -> Value {
    json!({"n": 1_000_000, "small": 3, "v": "v1.33.2+rke2r1", "list": ["a", "b"], "map": {"z": 1, "a": true}})
}

#[test]
fn values_are_what_go_and_yaml_make_of_them() {
    for (text, expected) in [
        ("{{ .n }}", json!(1e6)),
        (r#""{{ .n }} {{ .n | int }} {{ .small }}""#, json!("1e+06 1000000 3")),
        ("{{ .missing.deeper }}", json!("<no value>")),
        ("{{ if .missing }}x{{ end }}", json!(null)),
        ("{{ .missing | default \"yes\" }}", json!(true)),
        ("{{ range $name, $_ := .map }}{{ $name }}{{ end }}", json!("az")),
        ("{{ .v | replace \"+\" \"_\" | trimPrefix \"v\" }}", json!("1.33.2_rke2r1")),
        ("{{ semverCompare \"< 1.33.0-0\" .v }}", json!(false)),
        ("{{ semverCompare \">=1.30, <=1.33\" .v }}", json!(true)),
        ("{{ (semver .v).Minor }}", json!(33)),
        ("{{ toJson .map }}", json!({"a": true, "z": 1})),
        ("k:{{ join \"\\n\" .list | nindent 2 }}", json!({"k": "a b"})),
    ] {
        assert_eq!(
            value(text, &data()).map(|it| it.as_f64().ok_or(it)),
            Ok(expected.as_f64().ok_or(expected)),
            "{text}"
        );
    }
}

#[test]
fn what_remuda_lacks_is_named_and_what_go_refuses_is_refused() {
    for (text, is_unsupported, part) in [
        ("{{ if false }}{{ camelcase .v }}{{ end }}", true, "`camelcase`"),
        ("{{ print .n }}", true, "large"),
        ("{{ define \"a\" }}{{ template \"a\" }}{{ end }}", true, "`define`"),
        ("{{ toYaml .map }}", false, "no function `toYaml`"),
        ("{{ randInt 1 9 }}", false, "for ever"),
        ("{{ eq .small 3 }}", false, ""),
        ("{{ .v", false, ""),
        ("a: b: c", false, "no YAML"),
    ] {
        let failure = value(text, &data()).unwrap_err();
        assert_eq!(matches!(failure, Failure::Unsupported(_)), is_unsupported, "{text}");
        assert!(failure.to_string().contains(part), "{failure}");
    }
}

#[test]
fn a_template_cannot_run_long_or_fill_the_memory() {
    for text in [
        "{{ range 1000000000 }}{{ end }}",
        "{{ range 200 }}{{ range 200 }}{{ range 200 }}{{ end }}{{ end }}{{ end }}",
        "{{ $x := .v }}{{ range 60 }}{{ $x = print $x $x }}{{ end }}",
        "{{ $x := .list }}{{ range 60 }}{{ $x = list $x $x }}{{ end }}",
        "{{ $x := .list }}{{ range 9000 }}{{ $x = list $x }}{{ end }}{{ toJson $x }}",
        "{{ range 99 }}{{ printf \"%60000d\" 1 }}{{ end }}",
        "{{ indent 4000000000 .v }}",
        "{{ $x := printf \"%60000d\" 1 }}{{ replace \"\" $x $x }}",
    ] {
        assert_eq!(value(text, &data()), Err(too_costly()), "{text}");
    }
}

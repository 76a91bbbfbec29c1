//! Which values must never be shown, and taking them out of other programs' messages.
//!
//! Every report, log and Event asks here, so that a secret is the same thing everywhere.

mod text;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::object::json::{child, steps};
use crate::object::{Kind, Object, kinds};

pub const MASK: &str = "(hidden)";

/// Parts of a field's name that suggest a credential.
/// `content` is where bootstrap files keep theirs.
const SENSITIVE: &[&str] = &[
    "passw",
    "token",
    "secret",
    "credential",
    "content",
    "privatekey",
    "apikey",
    "accesskey",
    "authkey",
    "passphrase",
];
/// Endings that make a field the name of a credential, and not the credential.
const HARMLESS: &[&str] = &["name", "ref", "namespace", "from", "tokens", "file", "path"];

/// The fields that say what a `value` beside them is: an argument's or a variable's name, and a
/// patch's path.
pub const LABELS: [&str; 2] = ["name", "path"];

pub fn is_sensitive_field(field: &str) -> bool {
    let field = field.to_lowercase().replace(['-', '_'], "");
    field.ends_with("pass")
        || SENSITIVE.iter().any(|part| field.contains(part)) && !is_harmless(&field)
}

fn is_harmless(field: &str) -> bool {
    HARMLESS.iter().any(|ending| field.to_lowercase().ends_with(ending))
}

pub fn is_sensitive(kind: &Kind, pointer: &str) -> bool {
    let is_identity = ["/metadata/name", "/metadata/labels", "/type", "/kind", "/apiVersion"];
    if *kind == kinds::SECRET {
        return !is_identity.iter().any(|start| pointer.starts_with(start));
    }

    let fields: Vec<String> =
        steps(pointer).filter(|step| step.parse::<usize>().is_err()).collect();
    match &fields[..] {
        // The `key` of a `secret` only says which of its values is meant.
        [.., above, last] if last == "value" || last == "key" && above != "secret" => {
            is_sensitive_field(above)
        }
        _ => fields.last().is_some_and(|field| is_sensitive_field(field)),
    }
}

/// The value at `pointer` of an object of `kind`, fit to be shown.
pub fn masked(kind: &Kind, pointer: &str, value: &Value) -> Value {
    map_secrets(kind, pointer, value, &mut |_| MASK.into())
}

/// Someone else's message, without what looks like a credential.
pub fn without_credentials(message: &str) -> String {
    text::hide(message, |_| MASK.to_owned())
}

/// Takes known secrets out of any text, also where a server has quoted them.
/// Short ones would hide too much else.
pub fn conceal(text: &str, secrets: &std::collections::BTreeSet<String>) -> String {
    replace_secrets(text, secrets, MASK)
}

pub fn replace_secrets<'a>(
    text: &str,
    secrets: impl IntoIterator<Item = &'a String>,
    mask: &str,
) -> String {
    let lines = secrets.into_iter().flat_map(|value| value.lines()).filter(|line| line.len() >= 6);
    let quoted = |line: &str| {
        let json = Value::from(line).to_string();
        json[1..json.len() - 1].to_owned()
    };
    let mut found: Vec<String> = lines
        .flat_map(|line| [line.to_owned(), quoted(line)])
        .filter(|it| text.contains(it))
        .collect();
    // One secret may be the start of another.
    found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    found.iter().fold(text.to_owned(), |text, secret| text.replace(secret, mask))
}

/// A server's or a webhook's message about `object`, which may quote any of it.
pub fn scrub(message: &str, object: &Object) -> String {
    let mut secrets: Vec<String> = Vec::new();
    map_secrets(&object.kind(), "", object.tree(), &mut |value| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let decoded =
            BASE64_STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        secrets.extend(
            decoded
                .iter()
                .chain([&text])
                .flat_map(|form| form.lines())
                .map(|line| line.trim().to_owned()),
        );
        secrets.push(value.to_string().trim_matches('"').to_owned());
        Value::Null
    });
    secrets.retain(|secret| secret.len() >= 4 && secret != object.name());
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.iter().fold(message.to_owned(), |message, secret| message.replace(secret, MASK))
}

fn map_secrets(
    kind: &Kind,
    pointer: &str,
    value: &Value,
    replace: &mut impl FnMut(&Value) -> Value,
) -> Value {
    let mut inner = |kind: &Kind, step: &str, value: &Value| {
        map_secrets(kind, &child(pointer, step), value, replace)
    };
    match value {
        Value::Object(fields) => {
            let is_labelled =
                LABELS.iter().filter_map(|label| value[label].as_str()).any(is_sensitive_field);
            let secret = kinds::SECRET;
            let treated_as =
                |name: &str| if is_labelled && name == "value" { &secret } else { kind };
            fields
                .iter()
                .map(|(name, value)| (name.clone(), inner(treated_as(name), name, value)))
                .collect()
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| inner(kind, &index.to_string(), item))
            .collect(),
        Value::String(_) | Value::Number(_) if is_sensitive(kind, pointer) => replace(value),
        Value::String(text) => text::hide(text, |secret| {
            replace(&secret.into()).as_str().unwrap_or_default().to_owned()
        })
        .into(),
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn credentials_are_masked_and_their_names_are_not() {
        let spec = json!({"files": [{"path": "/a", "content": "k"}], "dataSecretName": "s", "users": [{"passwd": 1}]});
        assert_eq!(
            masked(&kinds::MACHINE, "/spec", &spec),
            json!({"files": [{"path": "/a", "content": MASK}], "dataSecretName": "s", "users": [{"passwd": MASK}]})
        );
    }

    #[test]
    fn a_value_takes_after_its_label_and_its_parent() {
        let secret = json!([
            {"op": "replace", "path": "/cluster/token", "value": "MARKER"}, {"password": {"value": "MARKER"}},
            {"credentials": {"key": "MARKER"}}, {"authKey": "MARKER", "passphrase": "MARKER", "rootPass": "MARKER"},
        ]);
        assert!(!masked(&kinds::MACHINE, "/spec", &secret).to_string().contains("MARKER"));
        let plain = json!([{"path": "/machine/install/disk", "value": "a"}, {"secret": {"name": "a", "key": "b"}}]);
        assert_eq!(masked(&kinds::MACHINE, "/spec", &plain), plain);
    }

    #[test]
    fn a_quoted_secret_goes_in_either_encoding() {
        let secret = Object::from(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "cloud"}, "data": {"a": "aHVudGVyMg=="}}),
        );
        assert_eq!(scrub("cloud: aHVudGVyMg== is hunter2", &secret), "cloud: (hidden) is (hidden)");
    }
}

//! Checks an object against a structural OpenAPI schema. No message quotes the object's values.

use serde_json::Value;

use crate::object::json::{child, dotted};
use crate::object::{Json, Kind, Object};
use crate::text::problem::suggestion;

/// What is wrong with one field.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub pointer: String,
    pub message: String,
}

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    root: &'a Value,
    /// The OpenAPI document in which `$ref`s resolve.
    document: &'a Value,
    /// Whether a field that the schema lacks is a fault.
    is_complete: bool,
    checks_patterns: bool,
    /// What to do about a field that the schema lacks, and that is no misspelling.
    advice: &'a str,
}

impl<'a> Schema<'a> {
    pub fn complete(root: &'a Value) -> Self {
        Self {
            root,
            document: &Value::Null,
            is_complete: true,
            checks_patterns: false,
            advice: "remove it",
        }
    }

    /// A schema that describes only some of a kind's fields.
    pub fn partial(root: &'a Value) -> Self {
        Self { is_complete: false, ..Self::complete(root) }
    }

    /// Finds a kind in the document that a server publishes for its group and version.
    pub fn published(document: &'a Value, kind: &Kind) -> Option<Self> {
        Some(Self { document, ..Self::complete(published_root(document, kind)?) })
    }

    /// Also checks `pattern`, `uniqueItems` and exclusive bounds.
    pub fn with_patterns(self) -> Self {
        Self { checks_patterns: true, ..self }
    }

    pub fn advising(self, advice: &'a str) -> Self {
        Self { advice, ..self }
    }

    pub fn check(self, object: &Object) -> Vec<Fault> {
        let mut faults = Vec::new();
        self.visit(self.root, object.tree(), "", &mut faults);
        faults
    }

    fn resolve(self, schema: &'a Value) -> &'a Value {
        let link = schema.text("/$ref").or(schema.text("/allOf/0/$ref"));
        link.and_then(|link| self.document.at(link.trim_start_matches('#'))).unwrap_or(schema)
    }

    fn visit(self, schema: &'a Value, value: &Value, pointer: &str, faults: &mut Vec<Fault>) {
        let schema = self.resolve(schema);
        let fault = wrong_type(schema, value).or_else(|| out_of_range(schema, value));
        let finer = || if self.checks_patterns { off_pattern(schema, value) } else { None };
        if let Some(message) = fault.or_else(finer) {
            faults.push(Fault {
                pointer: pointer.to_owned(),
                message: format!("`{}` {message}", dotted(pointer)),
            });
            return;
        }

        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit(&schema["items"], item, &format!("{pointer}/{index}"), faults);
                }
            }
            Value::Object(_) => self.visit_fields(schema, value, pointer, faults),
            _ => {}
        }
    }

    fn visit_fields(
        self,
        schema: &'a Value,
        value: &Value,
        pointer: &str,
        faults: &mut Vec<Fault>,
    ) {
        let is_resource = pointer.is_empty() || schema.flag("/x-kubernetes-embedded-resource");
        let closed = self.is_complete
            && schema.get("properties").is_some()
            && !schema.flag("/x-kubernetes-preserve-unknown-fields");
        let before = faults.len();

        for (name, inner) in value.entries("") {
            let at = child(pointer, name);
            if let Some(field) =
                schema["properties"].get(name).or(schema.get("additionalProperties"))
            {
                self.visit(field, inner, &at, faults);
            } else if closed
                && !(is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata"))
            {
                let hint = suggestion(
                    name,
                    schema.entries("/properties").map(|(known, _)| known.as_str()),
                );
                let hint = if hint.is_empty() { format!("; {}", self.advice) } else { hint };
                faults.push(Fault {
                    message: format!("unknown field `{}`{hint}", dotted(&at)),
                    pointer: at,
                });
            }
        }

        // A misspelt field would be reported twice.
        // On a server, a webhook may fill a required field in.
        if faults.len() > before || !self.document.is_null() {
            return;
        }
        for name in schema.items("/required").iter().filter_map(Value::as_str) {
            if value.get(name).is_none() && schema["properties"][name].get("default").is_none() {
                let message = format!("`{}` is required; add it", dotted(&child(pointer, name)));
                faults.push(Fault { pointer: pointer.to_owned(), message });
            }
        }
    }
}

pub(super) fn published_root<'a>(document: &'a Value, kind: &Kind) -> Option<&'a Value> {
    document.entries("/components/schemas").map(|(_, schema)| schema).find(|schema| {
        let kinds = schema.items("/x-kubernetes-group-version-kind");
        kinds.iter().any(|entry| entry["kind"] == *kind.name && entry["group"] == *kind.group)
    })
}

fn wrong_type(schema: &Value, value: &Value) -> Option<String> {
    let is_whole = value.is_i64() || value.is_u64();
    let (fits, expected) = match schema["type"].as_str() {
        _ if schema.flag("/x-kubernetes-int-or-string") || schema["format"] == "int-or-string" => {
            (is_whole || value.is_string(), "a whole number or a string")
        }
        Some("object") => (value.is_object(), "a map"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "a string"),
        Some("integer") => (is_whole, "a whole number"),
        Some("number") => (value.is_number(), "a number"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        _ => return None,
    };

    let (found, mend) = match value {
        _ if fits => return None,
        Value::Null if schema.flag("/nullable") => return None,
        Value::Null => ("empty", ""),
        Value::Bool(_) if expected == "a string" => ("a boolean", "; put it in quotes"),
        Value::Number(_) if expected == "a string" => ("a number", "; put it in quotes"),
        Value::Bool(_) => ("a boolean", ""),
        Value::Number(_) if is_whole => ("a number", ""),
        Value::Number(_) => ("a fraction", ""),
        Value::String(text) if text.contains("${") => {
            ("a string", "; supply its variable with --var or --var-file")
        }
        Value::String(text) if text.parse::<f64>().is_ok() => ("a string", "; take the quotes off"),
        Value::String(_) => ("a string", ""),
        Value::Array(_) => ("a list", ""),
        Value::Object(_) => ("a map", ""),
    };
    Some(format!("must be {expected}, but is {found}{mend}"))
}

fn out_of_range(schema: &Value, value: &Value) -> Option<String> {
    let choices = schema.items("/enum");
    if !choices.is_empty() && !choices.contains(value) {
        let choices: Vec<String> = choices.iter().map(Value::to_string).collect();
        return Some(format!("must be one of {}", choices.join(", ")));
    }
    if schema["format"] == "date-time" && value.as_str().is_some_and(|text| !is_rfc_3339(text)) {
        return Some("must be a time with its zone, such as 2030-01-31T22:00:00Z".to_owned());
    }

    let (size, least, most, unit) = match value {
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum", ""),
        Value::String(text) => {
            (text.chars().count() as f64, "minLength", "maxLength", " characters long")
        }
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items long"),
        Value::Object(fields) => {
            (fields.len() as f64, "minProperties", "maxProperties", " fields long")
        }
        _ => return None,
    };
    if let Some(least) = schema[least].as_f64().filter(|least| size < *least) {
        return Some(format!("must be at least {least}{unit}"));
    }

    schema[most]
        .as_f64()
        .filter(|most| size > *most)
        .map(|most| format!("must be at most {most}{unit}"))
}

fn off_pattern(schema: &Value, value: &Value) -> Option<String> {
    let is_at = |bound: &str| value.is_number() && value.as_f64() == schema[bound].as_f64();
    let items = value.items("");
    if schema.flag("/exclusiveMinimum") && is_at("minimum") {
        Some(format!("must be over {}", schema["minimum"]))
    } else if schema.flag("/exclusiveMaximum") && is_at("maximum") {
        Some(format!("must be under {}", schema["maximum"]))
    } else if schema.flag("/uniqueItems")
        && (0..items.len()).any(|end| items[..end].contains(&items[end]))
    {
        Some("must have no item twice".to_owned())
    } else {
        let (pattern, text) = schema.text("/pattern").zip(value.as_str())?;
        if regex::Regex::new(pattern).ok()?.is_match(text) {
            None
        } else {
            Some(format!("must match {pattern}"))
        }
    }
}

/// Jiff reads more forms than Go does.
fn is_rfc_3339(text: &str) -> bool {
    let pattern = |zone: &str| format!("%Y-%m-%dT%H:%M:%S%.f{zone}");
    let is_padded =
        text.as_bytes().get(10) == Some(&b'T') && text.as_bytes().get(16) == Some(&b':');
    is_padded
        && text.parse::<jiff::Timestamp>().is_ok()
        && ["Z", "%:z"]
            .into_iter()
            .any(|zone| jiff::fmt::strtime::parse(pattern(zone), text).is_ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn faults_name_the_field_and_the_mend() {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "required": ["version"], "properties": {
            "version": {"type": "string"},
            "replicas": {"type": "integer", "minimum": 0},
            "order": {"type": "string", "enum": ["Newest", "Oldest"]},
            "free": {"type": "object", "properties": {}, "x-kubernetes-preserve-unknown-fields": true},
        }}}});
        for (spec, expected) in [
            (json!({"version": "v1", "free": {"any": 1}}), None),
            (
                json!({"version": 1.3}),
                Some("`spec.version` must be a string, but is a number; put it in quotes"),
            ),
            (
                json!({"version": "v1", "replcas": 1}),
                Some("unknown field `spec.replcas`; did you mean `replicas`?"),
            ),
            (json!({"version": "v1", "replicas": -1}), Some("`spec.replicas` must be at least 0")),
            (
                json!({"version": "v1", "order": "x"}),
                Some(r#"`spec.order` must be one of "Newest", "Oldest""#),
            ),
            (json!({}), Some("`spec.version` is required; add it")),
        ] {
            let faults =
                Schema::complete(&schema).check(&Object::from(json!({"kind": "X", "spec": spec})));
            assert_eq!(
                faults.iter().map(|fault| fault.message.as_str()).collect::<Vec<_>>(),
                Vec::from_iter(expected)
            );
        }
    }
}

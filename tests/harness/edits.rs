//! Edits of an object, generated from its CRD's schema: each field is added, changed, zeroed and
//! removed.

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Edit {
    /// Such as `zero /spec/files/0/append`.
    pub name: String,
    pub before: Value,
    pub after: Value,
    /// `before` with yet another value in that place, for another owner to apply.
    pub rival: Value,
}

pub fn schema_of<'a>(crd: &'a Value, version: &str) -> &'a Value {
    let served =
        crd["spec"]["versions"].as_array().unwrap().iter().find(|served| served["name"] == version);
    &served.unwrap()["schema"]["openAPIV3Schema"]
}

/// The pointer of each field of the spec. A list has the item 0, and a map the key `a`.
pub fn fields(root: &Value) -> Vec<String> {
    fn visit(pointer: String, schema: &Value, found: &mut Vec<String>) {
        found.push(pointer.clone());
        for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
            visit(format!("{pointer}/{name}"), inner, found);
        }
        for (step, inner) in [("0", &schema["items"]), ("a", &schema["additionalProperties"])] {
            if inner.is_object() {
                visit(format!("{pointer}/{step}"), inner, found);
            }
        }
    }
    let mut found = Vec::new();
    visit("/spec".to_owned(), &root["properties"]["spec"], &mut found);
    found.split_off(1)
}

fn inside<'a>(schema: &'a Value, step: &str) -> &'a Value {
    let named = schema["properties"].get(step).or(schema.get("items"));
    named.unwrap_or(&schema["additionalProperties"])
}

pub fn schema_at<'a>(root: &'a Value, pointer: &str) -> &'a Value {
    pointer.split('/').skip(1).fold(root, inside)
}

/// A small valid value.
/// Each `variant` from 0 to 2 gives another, where the schema allows that many.
pub fn sample(schema: &Value, name: &str, variant: usize) -> Value {
    if let Some(choices) = schema["enum"].as_array() {
        let choices: Vec<&Value> = choices.iter().filter(|choice| *choice != "").collect();
        return choices[variant % choices.len()].clone();
    }
    match schema["type"].as_str() {
        Some("boolean") => json!(variant != 1),
        Some("integer" | "number") => {
            json!(schema["minimum"].as_i64().unwrap_or(1).max(1) + variant as i64)
        }
        Some("string") => json!(text(schema, name, variant)),
        Some("array") => json!([sample(&schema["items"], name, variant)]),
        _ if schema["x-kubernetes-int-or-string"] == true => json!(1 + variant),
        _ => match schema["properties"].as_object().filter(|fields| !fields.is_empty()) {
            Some(fields) => {
                let mut names = required(schema);
                names.extend(fields.keys().take(usize::from(names.is_empty())).map(String::as_str));
                names.into_iter().map(|name| (name, sample(&fields[name], name, variant))).collect()
            }
            None if schema["additionalProperties"].is_object() => {
                json!({(["a", "b", "c"][variant]): sample(&schema["additionalProperties"], name, variant)})
            }
            // Free-form, but in a ClusterClass it has to be a schema, or a map of them.
            None if name == "properties" => json!({"a": {"maxLength": variant}}),
            None => json!({"maxLength": variant}),
        },
    }
}

fn required(schema: &Value) -> Vec<&str> {
    let names = ["required", "x-kubernetes-list-map-keys"]
        .into_iter()
        .filter_map(|list| schema[list].as_array());
    names.flatten().filter_map(Value::as_str).collect()
}

fn text(schema: &Value, name: &str, variant: usize) -> String {
    let (letter, digit, lower) = (["a", "b", "c"][variant], variant + 1, name.to_lowercase());
    let is_duration = ["timeout", "period", "ttl"].iter().any(|word| lower.contains(word));
    let usual = match (schema["format"].as_str(), name) {
        (Some("date-time"), _) => format!("202{digit}-01-01T00:00:00Z"),
        (Some("byte"), _) => ["YQ==", "Yg==", "Yw=="][variant].to_owned(),
        (_, "version") => format!("v1.34.{}", 3 + variant),
        (_, "imageTag") => format!("v1.12.{digit}"),
        (_, "apiVersion") => format!("{letter}.example/v1"),
        (_, "token") => format!("abcde{letter}.0123456789abcdef"),
        (_, "template") => format!("{letter}-{{{{ .random }}}}"),
        _ if is_duration => format!("{digit}m30s"),
        _ => letter.to_owned(),
    };
    let others = [
        format!("{digit}"),
        format!("[{digit}-9]"),
        format!("{digit}0%"),
        format!("/{letter}"),
        format!("10.0.0.{digit}"),
        format!("net{digit}"),
    ];
    let pattern = schema["pattern"].as_str().and_then(|pattern| regex::Regex::new(pattern).ok());
    let fits = |text: &String| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text));
    [usual.clone()].into_iter().chain(others).find(fits).unwrap_or(usual)
}

pub fn zero(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("boolean") => json!(false),
        Some("string") => json!(""),
        Some("array") => json!([]),
        Some("object") => json!({}),
        _ => json!(0),
    }
}

/// `object` with `value` at `pointer`, and whatever the schema requires on the way there.
pub fn with(root: &Value, object: &Value, pointer: &str, value: Value) -> Value {
    let mut object = object.clone();
    let (mut node, mut schema) = (&mut object, root);
    for step in pointer.split('/').skip(1) {
        if node.is_null() && schema["type"] == "array" {
            *node = json!([null]);
        } else if node.is_null() {
            *node = required(schema)
                .into_iter()
                .map(|name| (name, sample(inside(schema, name), name, 0)))
                .collect();
        }
        node = if node.is_array() { &mut node[0] } else { &mut node[step] };
        schema = inside(schema, step);
    }
    *node = value;
    object
}

/// Also without the maps and lists that held nothing else.
pub fn without(object: &Value, pointer: &str) -> Value {
    let (mut object, (parent, step)) = (object.clone(), pointer.rsplit_once('/').unwrap());
    let is_emptied = match object.pointer_mut(parent) {
        Some(Value::Object(fields)) => fields.remove(step).is_some() && fields.is_empty(),
        Some(Value::Array(items)) if !items.is_empty() => {
            items.drain(..1).count() == 1 && items.is_empty()
        }
        _ => false,
    };
    if is_emptied && parent != "/spec" { without(&object, parent) } else { object }
}

/// `skeleton` is a valid object, into which each field is put.
pub fn edits(root: &Value, skeleton: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    for pointer in fields(root) {
        let schema = schema_at(root, &pointer);
        let name = pointer.rsplit('/').find(|step| *step != "0").unwrap();
        let [one, two, three] = [0, 1, 2].map(|variant| sample(schema, name, variant));
        let put = |value: &Value| with(root, skeleton, &pointer, value.clone());
        let (set, zeroed) = (put(skeleton.pointer(&pointer).unwrap_or(&one)), put(&zero(schema)));
        let unset = without(&set, &pointer);
        let mut pairs = vec![
            ("add", unset.clone(), set.clone()),
            ("change", set.clone(), put(&two)),
            ("zero", set.clone(), zeroed.clone()),
            ("remove", set, unset.clone()),
            ("add-zero", unset.clone(), zeroed.clone()),
            ("remove-zero", zeroed, unset),
        ];
        if schema["type"] == "array" {
            let [alone, both, reversed] =
                [json!([one[0]]), json!([one[0], two[0]]), json!([two[0], one[0]])]
                    .map(|it| put(&it));
            pairs.extend([
                ("append", alone.clone(), both.clone()),
                ("prepend", alone.clone(), reversed.clone()),
                ("reorder", both.clone(), reversed),
                ("shorten", both, alone),
            ]);
        }
        let edit = |(verb, before, after): (&str, Value, Value)| Edit {
            name: format!("{verb} {pointer}"),
            before,
            after,
            rival: put(&three),
        };
        edits.extend(pairs.into_iter().filter(|(_, before, after)| before != after).map(edit));
    }
    edits
}

/// At most `count` of them, the same ones each time.
/// `REMUDA_TEST_EDITS` sets another count, and `REMUDA_TEST_SEED` others.
pub fn some_of<T>(mut all: Vec<T>, count: usize) -> Vec<T> {
    let setting = |name: &str| std::env::var(name).ok().map(|text| text.parse::<usize>().unwrap());
    fastrand::Rng::with_seed(setting("REMUDA_TEST_SEED").unwrap_or(1) as u64).shuffle(&mut all);
    all.truncate(setting("REMUDA_TEST_EDITS").unwrap_or(count));
    all
}

/// Past the test runner's capture.
pub fn report(line: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("\n{line}\n").as_bytes()).unwrap();
}

/// The JSON merge patch that turns one value into another.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (from, to) else { return to.clone() };
    let changed = old.keys().chain(new.keys()).filter(|name| from[name] != to[name]);
    changed.map(|name| (name.clone(), merge_patch(&from[name], &to[name]))).collect()
}

//! The functions that ApplicationSets use besides those of classes.

use gotmpl::Value as Go;
use serde_json::{Value, json};

use super::{Failure, Function, sprig};
use crate::text::yaml;

const OWN: [&str; 7] = ["base", "dig", "dir", "fromYaml", "fromYamlArray", "normalize", "toYaml"];
const MAX_NAME_CHARS: usize = 253;

pub fn function(name: &str) -> Result<Function, Failure> {
    let unsupported = || Failure::Unsupported(format!("the function `{name}`"));
    let Some(name) = OWN.into_iter().find(|own| *own == name) else {
        return Ok(Box::new(sprig::function(name).map_err(|_| unsupported())?));
    };
    Ok(Box::new(move |arguments: &[Go]| {
        let arguments: Vec<Value> = arguments.iter().map(sprig::to_json).collect();
        let value = call(name, &arguments).map(|value| sprig::from_json(&value));
        value.ok_or_else(|| Failure::Unsupported(format!("`{name}` on such arguments")))
    }))
}

fn call(name: &str, arguments: &[Value]) -> Option<Value> {
    // Go would clean any other path first.
    let is_clean = |path: &str| path.split('/').all(|step| !["", ".", ".."].contains(&step));
    let read = |text: &str, empty: Value| {
        Some(yaml::parse(text).ok()?.map_or(empty, yaml::Node::into_value))
    };
    match (name, arguments) {
        ("normalize", [Value::String(text)]) => Some(json!(normalize(text))),
        ("base", [Value::String(path)]) if is_clean(path) => Some(json!(path.rsplit('/').next())),
        ("dir", [Value::String(path)]) if is_clean(path) => {
            Some(json!(path.rsplit_once('/').map_or(".", |it| it.0)))
        }
        ("toYaml", [value]) => Some(json!(yaml::emit(value).trim_end_matches('\n'))),
        ("fromYaml", [Value::String(text)]) => read(text, json!({})).filter(Value::is_object),
        ("fromYamlArray", [Value::String(text)]) => read(text, json!([])).filter(Value::is_array),
        ("dig", [keys @ .., fallback, tree]) if !keys.is_empty() => {
            let mut here = tree;
            for key in keys {
                let Some(inner) = here.as_object()?.get(key.as_str()?) else {
                    return Some(fallback.clone());
                };
                here = inner;
            }
            Some(here.clone())
        }
        _ => None,
    }
}

/// Makes a name of any text.
pub fn normalize(text: &str) -> String {
    let fit =
        |letter: char| if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '-' };
    let name: String = text.to_lowercase().chars().map(fit).take(MAX_NAME_CHARS).collect();
    name.trim_matches(['-', '.']).to_owned()
}

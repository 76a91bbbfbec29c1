//! An ApplicationSet's two manners of templating: Go's, and plain `{{name}}`.

use serde_json::{Map, Value};

use crate::object::{Json, Object};
use crate::topology::template::{of_argo, printed};

/// Flat, and all strings, unless templates are Go's.
pub type Parameters = Map<String, Value>;

#[derive(Clone, Copy)]
pub struct Templating {
    pub is_go: bool,
    is_strict: bool,
}

impl Templating {
    pub fn of(set: &Object) -> Self {
        let is_strict =
            set.items("/spec/goTemplateOptions").iter().any(|it| it == "missingkey=error");
        Self { is_go: set.flag("/spec/goTemplate"), is_strict }
    }

    pub fn text(self, text: &str, parameters: &Parameters) -> Result<String, String> {
        if !text.contains("{{") {
            return Ok(text.to_owned());
        }
        if self.is_go {
            let outcome = of_argo(text, &parameters.clone().into(), self.is_strict);
            return outcome.map_err(|failure| format!("a template cannot be run: {failure}"));
        }

        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, (name, after))) =
            rest.split_once("{{").and_then(|(before, it)| Some((before, it.split_once("}}")?)))
        {
            filled += before;
            filled += &parameters
                .get(name.trim())
                .and_then(Value::as_str)
                .map_or_else(|| format!("{{{{{name}}}}}"), str::to_owned);
            if filled.len() > crate::source::MAX_FILE_BYTES as usize {
                return Err("a template makes too much text; make it simpler".to_owned());
            }
            rest = after;
        }
        Ok(filled + rest)
    }

    /// Every string and every name of a field.
    pub fn tree(self, tree: &Value, parameters: &Parameters) -> Result<Value, String> {
        match tree {
            _ if parameters.is_empty() => Ok(tree.clone()),
            Value::String(text) => self.text(text, parameters).map(Value::from),
            Value::Array(items) => items.iter().map(|item| self.tree(item, parameters)).collect(),
            Value::Object(fields) => {
                let present = fields.iter().filter(|(_, value)| !value.is_null());
                present
                    .map(|(name, value)| {
                        Ok((self.text(name, parameters)?, self.tree(value, parameters)?))
                    })
                    .collect()
            }
            _ => Ok(tree.clone()),
        }
    }
}

/// With dots between the names, and each value as Go prints it.
pub fn flattened(parameters: &Parameters) -> Parameters {
    let mut flat = Parameters::new();
    let mut pending: Vec<(String, &Value)> =
        parameters.iter().map(|(name, it)| (name.clone(), it)).collect();
    while let Some((name, value)) = pending.pop() {
        pending.extend(value.entries("").map(|(field, it)| (format!("{name}.{field}"), it)));
        pending.extend(
            value.items("").iter().enumerate().map(|(index, it)| (format!("{name}.{index}"), it)),
        );
        if !value.is_object() && !value.is_array() {
            flat.insert(name, printed(value).into());
        }
    }
    flat
}

/// Maps merge, and anything else of `winner` takes the place of what `base` has.
pub fn merge(base: &mut Parameters, winner: &Parameters) {
    for (name, value) in winner {
        match (base.get_mut(name), value) {
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            _ => drop(base.insert(name.clone(), value.clone())),
        }
    }
}

//! A server's answers, read without building the trees that are seldom looked at.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::object::json::leaves;
use crate::object::{Kind, Object};

/// See [`Object::managed_fields`].
#[derive(Clone)]
pub struct Received(pub Object);

#[derive(Deserialize)]
pub struct Page {
    #[serde(default)]
    pub metadata: Value,
    pub items: Option<Vec<Received>>,
}

impl<'de> Deserialize<'de> for Received {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        TextAt(&["metadata", "managedFields"]).deserialize(input).map(|tree| Self(tree.into()))
    }
}

/// Reads a tree, and leaves what stands at this path as text.
struct TextAt(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for TextAt {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        match self.0 {
            [] => Ok(Box::<str>::from(Box::<RawValue>::deserialize(input)?).into_string().into()),
            _ => input.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for TextAt {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = input.next_key::<String>()? {
            let value = match self.0.split_first().filter(|(step, _)| **step == name) {
                Some((_, rest)) => input.next_value_seed(Self(rest))?,
                None => input.next_value()?,
            };
            fields.insert(name, value);
        }
        Ok(fields.into())
    }
}

/// An OpenAPI document, which may run to megabytes.
#[derive(Deserialize)]
pub struct OpenApi {
    components: Components,
}

#[derive(Deserialize)]
struct Components {
    schemas: BTreeMap<String, Box<RawValue>>,
}

impl OpenApi {
    /// The document with only the schemas of these kinds, and those that they lead to.
    pub fn only(self, kinds: &[&Kind]) -> Value {
        const LINK: &str = "#/components/schemas/";
        let mut unread = self.components.schemas;
        let mut schemas = Map::new();
        let is_meant =
            |name: &&String| kinds.iter().any(|kind| name.rsplit('.').next() == Some(&kind.name));
        let mut pending: Vec<String> = unread.keys().filter(is_meant).cloned().collect();

        while let Some(name) = pending.pop() {
            let Some(schema) =
                unread.remove(&name).and_then(|text| serde_json::from_str(text.get()).ok())
            else {
                continue;
            };
            let links = leaves(&schema, |text| text.starts_with(LINK));
            pending.extend(links.into_iter().map(|(_, link)| link[LINK.len()..].to_owned()));
            schemas.insert(name, schema);
        }
        Value::from_iter([("components", Value::from_iter([("schemas", schemas)]))])
    }
}

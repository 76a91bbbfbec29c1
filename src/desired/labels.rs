//! Selectors in `remuda.yaml`: plain labels, or Kubernetes' `matchLabels` and `matchExpressions`.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};

use crate::api::types::pool::Selector;

pub fn optional<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Selector>, D::Error> {
    input.deserialize_map(Labels).map(Some)
}

struct Labels;

impl<'de> Visitor<'de> for Labels {
    type Value = Selector;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "a map of labels, such as {{env: staging}}")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Selector, M::Error> {
        let mut labels = BTreeMap::new();
        let mut match_expressions = None;
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "matchLabels" => labels.extend(map.next_value::<BTreeMap<String, String>>()?),
                "matchExpressions" => match_expressions = map.next_value()?,
                _ => drop(labels.insert(name, map.next_value()?)),
            }
        }
        Ok(Selector { match_labels: Some(labels), match_expressions })
    }
}

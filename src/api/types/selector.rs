//! Label selectors.

use std::fmt;

use super::pool::{Operator, Requirement, Selector};
use crate::object::Object;

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.iter().flatten().count() + self.match_expressions.iter().flatten().count()
            == 0
    }

    /// An empty selector matches everything.
    pub fn matches(&self, object: &Object) -> bool {
        let meets = |Requirement { key, operator, values }: &Requirement| {
            let label = object.label(key);
            let is_listed = values.iter().flatten().any(|value| label == Some(value));
            match operator {
                Operator::In => is_listed,
                Operator::NotIn => !is_listed,
                Operator::Exists => label.is_some(),
                Operator::DoesNotExist => label.is_none(),
            }
        };
        self.match_labels.iter().flatten().all(|(name, value)| object.label(name) == Some(value))
            && self.match_expressions.iter().flatten().all(meets)
    }
}

/// The form that the scale subresource and `kubectl -l` take.
impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels =
            self.match_labels.iter().flatten().map(|(name, value)| format!("{name}={value}"));
        let expressions =
            self.match_expressions.iter().flatten().map(|Requirement { key, operator, values }| {
                let values = values.as_deref().unwrap_or_default().join(",");
                match operator {
                    Operator::In => format!("{key} in ({values})"),
                    Operator::NotIn => format!("{key} notin ({values})"),
                    Operator::Exists => key.clone(),
                    Operator::DoesNotExist => format!("!{key}"),
                }
            });
        write!(out, "{}", labels.chain(expressions).collect::<Vec<String>>().join(","))
    }
}

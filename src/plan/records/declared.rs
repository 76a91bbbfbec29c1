//! What Git said of an object when it was last applied, where the live object does not show it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::desired::Desired;
use crate::object::{Key, Object, names};
use crate::plan::diff::filled_items::item_fields;
use crate::plan::diff::spelling::blanks;
use crate::plan::records;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declared {
    /// The fields that were `""`, so that a value there is a webhook's or a controller's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub blank: BTreeSet<String>,
    /// The fields that items of its lists had, so that any other there is a provider's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub items: BTreeSet<String>,
    /// The names of the variables that had a value from outside the repository.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
}

impl Declared {
    pub fn in_git(desired: &Desired, key: &Key) -> Self {
        let manifest = &desired.manifests[key];
        let used = manifest.origin.substitutions().flat_map(|substitution| &substitution.values);
        let given = used
            .filter(|(name, value)| !value.is_empty() && desired.given.get(*name) == Some(value));
        Self {
            blank: blanks(&manifest.object),
            items: item_fields(&manifest.object),
            variables: given.map(|(name, _)| name.clone()).collect(),
        }
    }

    pub fn of(live: &Object) -> Self {
        records::read(live, names::DECLARED).and_then(Result::ok).unwrap_or_default()
    }
}

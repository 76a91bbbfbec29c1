//! What is written on an object before its instance is created. It survives a crash, a move and a restore.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::digest::digest;
use crate::api::{Object, names};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Intent {
    pub identity: String,
    /// The object's, so that a copy of the object does not take its instance over.
    pub name: String,
    /// Just before the latest create.
    pub attempted_at: Timestamp,
    /// A digest of each parameter as the instance has it.
    pub parameters: BTreeMap<String, String>,
}

impl Intent {
    pub fn of(object: &Object) -> Option<Self> {
        let intent: Self = serde_json::from_str(object.annotation(names::INTENT)?).ok()?;
        (intent.name == object.name() && names::is_dns_label(&intent.identity)).then_some(intent)
    }

    pub fn record(&self, object: &mut Object) {
        object.annotate(names::INTENT, &serde_json::json!(self).to_string());
        object.add_finalizer(names::ACTUATOR_FINALIZER);
    }

    /// The names of the parameters that are not as the instance has them.
    pub fn changed(&self, parameters: &Map<String, Value>) -> BTreeSet<String> {
        let wanted = digests(parameters);
        let names = wanted.keys().chain(self.parameters.keys());
        names.filter(|name| wanted.get(*name) != self.parameters.get(*name)).cloned().collect()
    }
}

pub fn digests(parameters: &Map<String, Value>) -> BTreeMap<String, String> {
    parameters.iter().map(|(name, value)| (name.clone(), digest(value, 12))).collect()
}

pub fn new_identity() -> String {
    format!("{:032x}", fastrand::u128(..))
}

//! What is written on an object before its instance is created.
//! It survives a crash, a move and a restore.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::object::digest::digest;
use crate::object::{Object, names};

const BRAND_DIGITS: usize = 12;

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
    /// Taking one that is damaged for none would make a second instance, and lose the first.
    pub fn of(object: &Object) -> Result<Option<Self>, String> {
        let Some(text) = object.annotation(names::INTENT) else { return Ok(None) };
        let intent = serde_json::from_str::<Self>(text)
            .ok()
            .filter(|intent| names::is_dns_label(&intent.identity));
        let intent = intent.ok_or_else(|| {
            format!(
                "the annotation {} is damaged; restore it, or remove it once its instance is gone",
                names::INTENT
            )
        })?;
        Ok(Some(intent).filter(|intent| intent.name == object.name()))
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

/// Two installations on one account may each have a Cluster of the same name.
/// An identity ends in its Cluster's brand.
pub fn branded_identity(brand: &str) -> String {
    format!("{}{brand}", &new_identity()[BRAND_DIGITS..])
}

/// It starts from the UID, and is then kept in an annotation, which a move or a restore brings
/// along.
pub fn brand(cluster: &Object) -> Result<String, String> {
    let is_sound = |brand: &&str| {
        brand.len() == BRAND_DIGITS && brand.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let Some(recorded) = cluster.annotation(names::BRAND) else {
        return Ok(digest(&cluster.uid().into(), BRAND_DIGITS));
    };

    let damaged = || {
        format!(
            "the annotation {} of {} is damaged; restore it, or remove it",
            names::BRAND,
            cluster.key()
        )
    };
    Some(recorded).filter(is_sound).map(str::to_owned).ok_or_else(damaged)
}

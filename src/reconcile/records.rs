//! The reconcilers' own records. Nothing is decided from one that cannot be read.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::live::Live;
use crate::object::{Key, Object, kinds, names};

/// Looks at an object, and at a deployment's sets.
pub fn check(live: &Live, key: &Key) -> Result<()> {
    for object in live.get(key).into_iter().chain(&live.children(key, &kinds::MACHINE_SET)) {
        if !object.is_terminating()
            && let Some(name) = damaged(object)
        {
            bail!("the annotation {name} of {} is damaged; restore it, or remove it", object.key());
        }
    }
    Ok(())
}

fn damaged(object: &Object) -> Option<&'static str> {
    let is_no_map =
        |text: &str| serde_json::from_str::<BTreeMap<String, Vec<String>>>(text).is_err();
    let is_no_time = |text: &str| text.parse::<Timestamp>().is_err();
    if object.annotation(names::INHERITED).is_some_and(is_no_map) {
        Some(names::INHERITED)
    } else if object.annotation(names::NOT_BEFORE).is_some_and(is_no_time) {
        Some(names::NOT_BEFORE)
    } else {
        None
    }
}

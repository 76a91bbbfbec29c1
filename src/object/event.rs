//! Kubernetes Events.

use jiff::Timestamp;
use serde_json::json;

use super::digest::digest;
use super::{Object, kinds, names};

const MAX_MESSAGE_CHARS: usize = 1000;

pub fn event(
    about: &Object,
    is_warning: bool,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Object {
    // The same news of the same object has the same name, so that a retry does not repeat it.
    let state = about
        .generation()
        .map_or_else(|| json!(about.resource_version()), |generation| json!(generation));
    let suffix = digest(&json!([about.uid(), state, reason, message]), 12);
    let namespace = if about.namespace().is_empty() { "default" } else { about.namespace() };
    let stem = if names::is_dns_subdomain(about.name()) { about.name() } else { "remuda" };
    let mut event =
        Object::new(&kinds::EVENT.key(namespace, &names::with_suffix(stem, &suffix)), "v1");

    let mut subject = about.as_owner(false);
    subject["namespace"] = json!(about.namespace());
    let time = Timestamp::from_second(now.as_second()).unwrap_or(now).to_string();
    let fields = json!({
        "involvedObject": subject,
        "reason": reason,
        "message": message.chars().take(MAX_MESSAGE_CHARS).collect::<String>(),
        "type": if is_warning { "Warning" } else { "Normal" },
        "source": {"component": "remuda"},
        "firstTimestamp": time,
        "lastTimestamp": time,
        "count": 1,
    });
    event.edit(|tree| super::json::overlay(tree, &fields));
    event
}

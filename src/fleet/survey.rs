//! What draining each Node of a workload cluster would take.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::eviction::{Fate, fate};
use crate::api::types::pool::Selector;
use crate::live::survey::{Occupancy, Survey};
use crate::object::{Json, Key, Object, names};

pub fn survey(nodes: &[Object], pods: &[Object], budgets: &[Object], now: Timestamp) -> Survey {
    let nodes: BTreeMap<&str, &Object> = nodes.iter().map(|node| (node.name(), node)).collect();
    let empty = |node: &Object| Occupancy {
        is_marked: node.annotation(names::DELETE_MACHINE).is_some(),
        is_protected: node.is_switched_on(names::PROTECT),
        ..Occupancy::default()
    };
    let mut survey: Survey =
        nodes.iter().map(|(name, node)| ((*name).to_owned(), empty(node))).collect();

    let spent = budgets
        .iter()
        .filter(|budget| budget.count("/status/disruptionsAllowed").unwrap_or_default() == 0);
    let spent = spent.filter(|budget| budget.has("/spec/selector"));
    let spent: Vec<(Key, Selector)> = spent
        .filter_map(|budget| Some((budget.key(), budget.typed("/spec/selector").ok()?)))
        .collect();

    for pod in pods {
        let name = pod.text("/spec/nodeName").unwrap_or_default();
        let Some((node, occupancy)) = nodes.get(name).zip(survey.get_mut(name)) else { continue };
        let phase = pod.text("/status/phase");
        if fate(pod, node, None, |owner| owner.kind.name == "DaemonSet", now) != Fate::Evicted
            || matches!(phase, Some("Succeeded" | "Failed"))
        {
            continue;
        }

        occupancy.evictions += 1;
        // The API server asks no budget about a Pod that has not started.
        let covering = spent.iter().filter(|(key, selector)| {
            key.namespace == pod.namespace() && selector.matches(pod) && phase != Some("Pending")
        });
        occupancy.blockers.extend(covering.map(|(key, _)| key.clone()));
    }
    survey
}

//! The variables that a class has put into a Cluster as defaults, which nobody owns.

use serde_json::{Value, json};

use super::merge::Prediction;
use super::site::Site;
use crate::object::{Json, Object};
use crate::topology::variables::VARIABLES;

fn is_among(variable: &Value, names: &[String]) -> bool {
    names.iter().any(|name| variable["name"] == **name)
}

/// An apply that gives up the list takes them with it. They would come back with today's defaults,
/// and roll machines. So from then on it names them, and leaves their values to nobody.
pub fn spare_defaults(wanted: &mut Object, live: &Object, root: &Site, shed: &[String]) {
    if !wanted.has("/spec/topology") || live.uid().is_empty() {
        return;
    }
    let list = root.owners.at(live.tree(), VARIABLES);
    let mut variables = wanted.items(VARIABLES).to_vec();
    let is_given_up = variables.is_empty() && (list.is_ours_by_name() || !shed.is_empty());

    for variable in live.items(VARIABLES).iter().filter(|it| !is_among(it, shed)) {
        let owners = list.item(variable);
        if (is_given_up || owners.is_ours_by_name())
            && !owners.field("value").is_ours_by_name()
            && !owners.is_by_hand()
            && !variables.iter().any(|it| it["name"] == variable["name"])
        {
            variables.push(json!({"name": variable["name"]}));
        }
    }
    if !variables.is_empty() {
        wanted.put(VARIABLES, variables);
    }
}

/// Takes these out. An apply removes one only once it is ours.
pub fn shed(predicted: &mut Prediction, names: &[String]) {
    let mut kept = predicted.object.items(VARIABLES).to_vec();
    for variable in kept.extract_if(.., |variable| is_among(variable, names)) {
        let item = format!("k:{}", json!({"name": variable["name"]}));
        let list = ["f:spec", "f:topology", "f:variables"].map(str::to_owned);
        predicted.contested.push(list.into_iter().chain([item]).collect());
    }
    if kept != predicted.object.items(VARIABLES) {
        predicted.object.mirror(VARIABLES, Some(&json!(kept)).filter(|_| !kept.is_empty()));
    }
}

//! What an Application says about syncing is marked on each object that it makes.

use serde_json::{Value, json};

use crate::desired::Manifest;
use crate::object::json::from_dotted;
use crate::object::{Json, Object, exemption, kinds, names};
use crate::render::parts::Part;

pub fn pass_on(application: &Manifest, part: &mut Part) {
    let policy = application.object.value("/spec/syncPolicy");
    let has_option = |option: &str| policy.items("/syncOptions").iter().any(|it| it == option);
    let keeps = policy["automated"]["prune"] == false
        || ["Prune=false", "Prune=confirm", "Delete=false", "Delete=confirm"]
            .into_iter()
            .any(has_option);

    for hook in part.manifests.extract_if(.., |it| exemption::is_argo_hook(&it.object)) {
        part.findings
            .warnings
            .push(hook.problem("", "Remuda runs no hooks of Argo CD's, so this is left out"));
    }
    for made in part.manifests.iter_mut().map(|it| &mut it.object) {
        // An Application has its own policy, and an old template has to be collected.
        if keeps && !made.kind().is_template() && made.kind().group != kinds::ARGO_APPLICATION.group
        {
            exemption::keep_from_pruning(made);
        }
        ignore_differences(application.object.items("/spec/ignoreDifferences"), made);
    }

    let name = application.object.text("/spec/destination/namespace").unwrap_or_default();
    if has_option("CreateNamespace=true") && !["", "default"].contains(&name) {
        let mut namespace = Object::new(&kinds::NAMESPACE.key("", name), "v1");
        for map in ["labels", "annotations"] {
            namespace
                .mirror(&format!("/metadata/{map}"), policy["managedNamespaceMetadata"].get(map));
        }
        if !policy.has("/managedNamespaceMetadata") {
            namespace.annotate(exemption::FLUX_SSA, "IfNotPresent");
        }
        exemption::keep_from_pruning(&mut namespace);
        part.findings
            .namespaces
            .push(Manifest::new(namespace, application.origin.within("/spec/destination")));
    }
}

fn ignore_differences(rules: &[Value], made: &mut Object) {
    let key = made.key();
    let selects = |rule: &&Value| {
        let is = |field: &str, fact: &str, is_needed: bool| match rule[field]
            .as_str()
            .unwrap_or_default()
        {
            "" => !is_needed || fact.is_empty(),
            stated => stated == "*" || stated == fact,
        };
        is("group", &key.kind.group, true)
            && is("kind", &key.kind.name, true)
            && is("namespace", &key.namespace, false)
            && is("name", &key.name, false)
    };

    let mut pointers = Vec::new();
    for rule in rules.iter().filter(selects) {
        pointers.extend(rule.items("/jsonPointers").iter().cloned());
        for expression in rule.items("/jqPathExpressions").iter().filter_map(Value::as_str) {
            let is_plain = |path: &&str| path.chars().all(|it| it.is_alphanumeric() || it == '.');
            match expression.strip_prefix('.').filter(is_plain) {
                Some(path) => pointers.push(json!(from_dotted(path))),
                // That leaves more drift alone, and overwrites nothing.
                None => made.annotate(exemption::FLUX_DRIFT, "disabled"),
            }
        }
    }
    if !pointers.is_empty() {
        made.annotate(names::DRIFT_IGNORED, &json!(pointers).to_string());
    }
}

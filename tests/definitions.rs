//! CRDs that change under a running agent.

use serde_json::json;

use crate::harness::*;

/// Each version comes with the one field that its schema has.
fn widgets(versions: &[(&str, &str)]) -> String {
    let versions = versions.iter().enumerate().map(|(index, (name, field))| {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {*field: {"type": "integer"}}}}});
        json!({"name": name, "served": true, "storage": index == 0, "schema": {"openAPIV3Schema": schema}})
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": Vec::from_iter(versions)},
    })
    .to_string()
}

fn widget(version: &str, field: &str) -> String {
    format!(
        "apiVersion: example.com/{version}\nkind: Widget\nmetadata: {{name: one}}\nspec: {{{field}: 1}}\n"
    )
}

fn spec(lab: &Lab, version: &str) -> Option<serde_json::Value> {
    let path = format!("/apis/example.com/{version}/namespaces/default/widgets/one");
    lab.call("GET", &path, "", &json!(null)).ok().map(|widget| widget["spec"].clone())
}

#[test]
fn one_commit_can_change_a_crd_and_use_the_change() {
    let lab = Lab::standalone();
    let repository = Repository::of(&[
        ("crd.json", &widgets(&[("v1", "a")])),
        ("widget.yaml", &widget("v1", "a")),
    ]);
    let _agent = lab.agent(&[&repository.url(), "--interval=100ms"]);
    until("the widget is made", || spec(&lab, "v1") == Some(json!({"a": 1})));
    for (versions, version, field) in
        [(&[("v1", "b")][..], "v1", "b"), (&[("v2", "c"), ("v1", "c")], "v2", "c")]
    {
        repository.write("crd.json", widgets(versions));
        repository.write("widget.yaml", widget(version, field));
        repository.commit();
        until("the widget has its new field", || spec(&lab, version) == Some(json!({field: 1})));
    }
}

#[test]
fn a_version_that_is_no_longer_served_hides_no_object() {
    let (lab, _repository, agent) = Lab::running();
    let machines = lab.names("Machine");
    let name = "simmachines.infrastructure.cluster.x-k8s.io";
    let mut versions = lab.get("CustomResourceDefinition", name)["spec"]["versions"].clone();
    let mut next = versions[0].clone();
    (next["name"], versions[0]["served"], versions[0]["storage"]) =
        (json!("v9"), json!(false), json!(false));
    lab.patch("CustomResourceDefinition", name, json!({"spec": {"versions": [versions[0], next]}}));
    agent.until_says("the watch on SimMachine");
    // The Machine may go only after its instance has.
    lab.delete("Machine", &machines[0]);
    until("the Machine goes", || lab.get("Machine", &machines[0]).is_null());
    assert!(lab.instances().iter().all(|instance| instance["name"] != *machines[0]));
}

#[test]
fn a_default_that_a_templates_crd_gains_rolls_nothing() {
    let (lab, repository, agent) = Lab::running();
    drop(agent);
    let (template, machines) = (lab.template(), lab.names("Machine"));

    let name = "simmachinetemplates.infrastructure.cluster.x-k8s.io";
    let mut versions = lab.get("CustomResourceDefinition", name)["spec"]["versions"].take();
    let spec = "/0/schema/openAPIV3Schema/properties/spec/properties/template/properties/spec";
    versions.pointer_mut(spec).unwrap()["properties"]["disk"] =
        json!({"type": "string", "default": "ssd"});
    lab.patch("CustomResourceDefinition", name, json!({"spec": {"versions": versions}}));
    until("the default shows", || {
        lab.get("SimMachineTemplate", &template)["spec"]["template"]["spec"]["disk"] == "ssd"
    });

    let agent = lab.agent(&[&repository.url(), "--listen=127.0.0.1:0"]);
    until("it has made a pass", || fetch(&agent.url("/readyz"), &[], None).0 == 200);
    assert_eq!(lab.settle(&repository).out, "No changes.\n");
    assert_eq!((lab.names("SimMachineTemplate"), lab.names("Machine")), (vec![template], machines));
}

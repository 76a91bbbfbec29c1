//! The ways in and out.

use serde_json::json;

use crate::harness::*;

fn export(lab: &Lab, flags: &[&str]) -> Repository {
    let repository = Repository::of(&[]);
    lab.remuda(&[&["export", repository.path()], flags].concat()).exits(0);
    repository
}

#[test]
fn an_export_has_an_empty_plan_and_no_secret() {
    let (lab, _repository, _agent) = Lab::running();
    let exported = export(&lab, &[]);
    let text = exported.read("default/quickstart.yaml");
    assert!(
        ["remuda.dev/", "status", "uid", "value:", &lab.template()].iter().all(|word| !text.contains(word)),
        "{text}"
    );
    assert_eq!(lab.remuda(&["plan", exported.path(), "--exit-code"]).exits(0).out, "No changes.\n");
    assert_has(&lab.remuda(&["export", exported.path()]).exits(2).err, &["not empty"]);
}

#[test]
fn a_fleet_from_kubectl_is_exported_and_adopted_without_a_rollout() {
    let lab = Lab::standalone();
    let _agent = lab.agent(&[]);
    lab.kubectl(&["create", "-f", Repository::fleet(&["one", "two"], 1).path()]);
    let (machines, exported) = (lab.until_machines(2), export(&lab, &[]));
    let plan = lab.plan(&exported);
    assert!(
        plan["pools"] == json!([]) && plan["objects"].as_array().unwrap().iter().all(|it| it["cause"] == "adoption"),
        "{plan}"
    );
    lab.settle(&exported);
    assert_eq!(lab.names("Machine"), machines);
    assert!(lab.get("Secret", "one-bootstrap")["data"]["value"].is_string());
}

#[test]
fn a_released_and_ejected_cluster_goes_to_kubectl_and_nothing_rolls() {
    let lab = Lab::standalone();
    let repository = Repository::fleet(&["stays"], 1);
    for file in ["classes", "cluster", "pools"] {
        repository.write(
            &format!("leaves/{file}.yaml"),
            std::fs::read(shipped(&format!("examples/classes/{file}.yaml"))).unwrap(),
        );
    }
    repository.write("leaves/loose.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: loose}}");
    let agent = lab.agent(&[repository.path()]);
    lab.settle(&repository);
    let cluster = lab.names("Cluster").into_iter().find(|name| name != "stays").unwrap();
    let all = || ["Machine", "MachineSet", "SimMachineTemplate", "Secret", "ConfigMap"].map(|kind| lab.names(kind));
    let (before, ejected) = (all(), export(&lab, &["--eject"]));

    // In one step, since the agent watches the folder.
    std::fs::rename(format!("{}/leaves", repository.path()), lab.state.path().join("leaves")).unwrap();
    agent.until_says("no longer in Git");
    lab.remuda(&["release", &cluster]).exits(0);
    lab.kubectl(&["apply", "--server-side", "-f", &format!("{}/default/{cluster}.yaml", ejected.path())]);
    assert_eq!(lab.settle(&repository).out, "No changes.\n");
    assert_eq!(all(), before);
    assert!(!lab.get("Cluster", &cluster).to_string().contains("remuda.dev/owner"));
}

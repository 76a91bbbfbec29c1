//! MachineClasses, overrides and inline specs.

use serde_json::json;

use crate::harness::*;

const REFERENCE: &str = "{apiGroup: remuda.dev, kind: MachineClass, name: large}";

fn example() -> Repository {
    Repository::of(&[
        ("classes.yaml", include_str!("../examples/classes/classes.yaml")),
        ("cluster.yaml", include_str!("../examples/classes/cluster.yaml")),
        ("pools.yaml", include_str!("../examples/classes/pools.yaml")),
    ])
}

#[test]
fn a_class_rolls_its_users_and_new_machines_only_leaves_them() {
    let (lab, repository) = (Lab::standalone(), example());
    lab.freeze_templates("cpus");
    let _agent = lab.agent(&[]);
    lab.settle(&repository);
    let capacity = |pool| {
        lab.get("MachineDeployment", pool)["metadata"]["annotations"]["capacity.cluster-autoscaler.kubernetes.io/cpu"]
            .clone()
    };
    assert_eq!([capacity("web"), capacity("batch")], ["8", "16"]);
    assert_eq!(
        lab.get("Secret", "web-script")["data"]["value"],
        "I2Nsb3VkLWNvbmZpZwpydW5jbWQ6IFtlY2hvIGpvaW5lZF0K"
    );
    let history = lab.record("Machine");
    lab.settle(repository.edit("classes.yaml", "ubuntu-24.04", "ubuntu-26.04"));
    assert_eq!(history.removed().len(), 3);

    repository.edit("classes.yaml", "onChange: Rollout", "onChange: NewMachinesOnly").edit(
        "classes.yaml",
        "ubuntu-26.04",
        "ubuntu-28.04",
    );
    repository.edit("classes.yaml", "cpus: 8", "cpus: 6").edit(
        "pools.yaml",
        "replicas: 2",
        "replicas: 3",
    );
    let preview = lab.remuda(&["plan", repository.path()]).exits(0).out;
    assert_has(&preview, &["2 left outdated", "do not remediate"]);
    lab.settle(&repository);
    let mut web: Vec<String> = lab
        .list("SimMachine")
        .iter()
        .filter(|it| name(it).starts_with("web"))
        .map(|it| format!("{} {}", it["spec"]["image"].as_str().unwrap(), it["spec"]["cpus"]))
        .collect();
    web.sort();
    assert_eq!(web, ["ubuntu-26.04 6", "ubuntu-26.04 6", "ubuntu-28.04 6"]);
    until("status shows the lag", || lab.remuda(&["status"]).out.contains("2 outdated"));

    let lagging = lab
        .list("SimMachine")
        .into_iter()
        .find(|it| name(it).starts_with("web") && it["spec"]["image"] == "ubuntu-26.04")
        .unwrap();
    lab.delete("Machine", &name(&lagging));
    until("it is replaced from the new revision", || {
        lab.list("SimMachine").iter().filter(|it| it["spec"]["image"] == "ubuntu-28.04").count()
            == 2
    });
    repository.edit("pools.yaml", "v1.34.3", "v1.34.4");
    assert_has(
        &lab.remuda(&["plan", repository.path()]).exits(0).out,
        &["v1.34.4 will not reach the existing machines"],
    );
}

#[test]
fn equal_content_is_one_revision_in_all_three_spellings() {
    let repository = example();
    repository
        .edit(
            "pools.yaml",
            &format!("      infrastructureRef: {REFERENCE}"),
            &format!(
                "      bootstrap: {{dataSecretName: edge}}\n      infrastructureRef: {REFERENCE}"
            ),
        )
        .commit();
    let names = |repository: &Repository| {
        items(&repository.render(&[]).json(), "SimMachineTemplate")
            .into_iter()
            .map(name)
            .collect::<Vec<_>>()
    };
    let (before, mut old) = (names(&repository), REFERENCE);
    for spelling in [
        "{apiGroup: remuda.dev, kind: MachineClass, name: large, spec: {image: ubuntu-24.04}}",
        "{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: SimMachineTemplate, spec: {cpus: 8, image: ubuntu-24.04}}",
    ] {
        assert_eq!(names(repository.edit("pools.yaml", old, spelling)), before);
        assert_eq!(repository.plan_offline(&[]).json()["pools"], json!([]));
        old = spelling;
    }
}

#[test]
fn mistakes_are_named_where_they_stand() {
    for (file, old, new, expected) in [
        (
            "pools.yaml",
            "name: large}",
            "name: lagre}",
            &["pools.yaml:13", "did you mean `large`"][..],
        ),
        ("pools.yaml", "spec: {cpus: 16}", "sepc: {cpus: 16}", &["did you mean `spec`"]),
        (
            "pools.yaml",
            "spec: {cpus: 16}",
            "spec: {cpu: 16}",
            &["pools.yaml:31", "did you mean `cpus`"],
        ),
        (
            "pools.yaml",
            "spec: {image: flatcar",
            "name: a\n        spec: {image: flatcar",
            &["and no name"],
        ),
        ("classes.yaml", "cpus: 8", "cpu: 8", &["classes.yaml:12", "did you mean `cpus`"]),
        (
            "classes.yaml",
            "onChange: Rollout",
            "onChange: Never",
            &["classes.yaml:17", "Rollout or NewMachinesOnly"],
        ),
        ("classes.yaml", "memory:", "ram:", &["classes.yaml:16", "unknown field"]),
        ("classes.yaml", "key: join", "key: jion", &["classes.yaml:14", "not in Git"]),
        (
            "classes.yaml",
            "kind: SimMachineTemplate",
            "kind: SimMachine",
            &["classes.yaml:9", "ends in Template"],
        ),
    ] {
        assert_has(&example().edit(file, old, new).render(&[]).exits(2).err, expected);
    }
}

#[test]
fn one_class_serves_control_planes_and_pools_of_either_version_in_any_namespace() {
    let Some(lab) = Lab::with_crds(&["cluster-api", "aws"]) else { return };
    lab.freeze_templates("none");
    let class = "apiVersion: remuda.dev/v1alpha1\nkind: MachineClass\nmetadata: {name: large}\nspec:\n  onChange: Rollout\n  \
        infrastructure: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, spec: {instanceType: m7i.large}}\n  \
        bootstrap: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, spec: {preKubeadmCommands: [a]}}";
    let cluster = |namespace: &str, version: &str, plane: &str| {
        format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: {namespace}}}\n---\n\
         apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {{name: c, namespace: {namespace}}}\n\
         spec: {{controlPlaneRef: {{apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: c}}}}\n---\n\
         apiVersion: controlplane.cluster.x-k8s.io/{version}\nkind: KubeadmControlPlane\nmetadata: {{name: c, namespace: {namespace}}}\n\
         spec: {{version: v1.34.3, machineTemplate: {plane}}}\n---\n\
         apiVersion: cluster.x-k8s.io/{version}\nkind: MachineDeployment\nmetadata: {{name: w, namespace: {namespace}}}\n\
         spec: {{clusterName: c, template: {{spec: {{clusterName: c, infrastructureRef: {REFERENCE}}}}}}}"
        )
    };
    let repository = Repository::of(&[
        ("class.yaml", class),
        ("a.yaml", &cluster("a", "v1beta1", &format!("{{infrastructureRef: {REFERENCE}}}"))),
        (
            "b.yaml",
            &cluster("b", "v1beta2", &format!("{{spec: {{infrastructureRef: {REFERENCE}}}}}")),
        ),
    ]);
    lab.sync(&repository);
    lab.sync(repository.edit("class.yaml", "m7i.large", "m8i.large"));
    let types: Vec<_> = lab
        .list("AWSMachineTemplate")
        .into_iter()
        .map(|mut it| it["spec"]["template"]["spec"]["instanceType"].take())
        .collect();
    assert_eq!(
        (json!(types), lab.list("KubeadmConfigTemplate").len()),
        (json!(vec!["m8i.large"; 4]), 2)
    );
    repository.edit("class.yaml", "Rollout", "NewMachinesOnly");
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(2).err,
        &["KubeadmControlPlane a/c", "always rolls"],
    );
}

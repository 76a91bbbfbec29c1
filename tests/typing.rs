//! Words, numbers and names as people type them are read as meant, or refused.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_switch_is_off_by_any_usual_word() {
    let removes = |kind: &str, annotation: &str, word: &str, old: &str| {
        let text = format!("{CLUSTER}---\n{WORKERS}");
        let annotated = format!(
            "kind: {kind}\nmetadata:\n  annotations: {{remuda.dev/{annotation}: '{word}'}}\n"
        );
        let repository = Repository::of(&[(
            "a.yaml",
            &text.replace(&format!("kind: {kind}\nmetadata:\n"), &annotated),
        )]);
        let outcome = repository.edit("a.yaml", old, "other").plan_offline(&["--max-removed=0"]);
        (outcome.code != 2).then_some(outcome.code == 3)
    };
    for (word, is_on) in [
        ("no", Some(false)),
        ("Off", Some(false)),
        ("0", Some(false)),
        ("yes", Some(true)),
        ("never", None),
    ] {
        assert_eq!(
            removes("MachineDeployment", "roll-on-change", word, "runs nothing"),
            is_on,
            "{word}"
        );
        assert_eq!(removes("SimMachineTemplate", "rotate", word, "ubuntu-24.04"), is_on, "{word}");
    }
}

#[test]
fn a_time_is_taken_exactly_where_the_server_takes_it() {
    let (lab, repository) = (Lab::standalone(), Repository::quickstart());
    let times = [
        "2030-03-04T05:00:00Z",
        "2030-03-04T05:00:00.5+02:00",
        "2030-03-04",
        "2030-03-04T05:00:00",
        "2030-03-04 05:00:00Z",
        "2030-03-04T05:00Z",
        "2030-03-04T05:00:00+0200",
        "2030-02-30T05:00:00Z",
        "now",
    ];
    for time in times {
        repository.write(
            "workers.yaml",
            WORKERS.replace(
                "  replicas: 3\n",
                &format!("  replicas: 3\n  rollout: {{after: '{time}'}}\n"),
            ),
        );
        let by_server = lab.try_kubectl(&[
            "apply",
            "--dry-run=server",
            "-f",
            &format!("{}/workers.yaml", repository.path()),
        ]);
        assert_eq!(
            repository.plan_offline(&[]).code == 0,
            by_server.code == 0,
            "{time}: {by_server:?}"
        );
    }
}

#[test]
fn a_capital_m_is_no_duration() {
    for arguments in [
        &["run", "--interval=1M"][..],
        &["run", "--remove-orphans-after=1h 30M"],
        &["sync", ".", "--timeout=5M"],
    ] {
        assert_has(&remuda(arguments).exits(2).err, &["minutes or months"]);
    }
}

#[test]
fn a_bare_name_means_what_it_does_to_kubectl() {
    let lab = Lab::standalone();
    lab.create("{apiVersion: v1, kind: Namespace, metadata: {name: prod}}");
    for namespace in ["default", "prod"] {
        lab.create(&format!("{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: a, namespace: {namespace}}}, spec: {{}}}}"));
    }
    let in_prod =
        lab.kubeconfig_with(|config| config["contexts"][0]["context"]["namespace"] = json!("prod"));
    let suspend = |arguments: &[&str]| {
        lab.remuda(&[&["suspend", "--kubeconfig", &in_prod], arguments].concat())
    };
    for (arguments, expected) in [
        (&["a"][..], "prod/a"),
        (&["a", "-n", "default"], "default/a"),
        (&["default/a"], "default/a"),
        (&["--all", "-n", "prod"], "prod/a"),
    ] {
        let said = suspend(arguments).exits(0).out;
        assert!(
            said.starts_with(&format!("Cluster {expected} ")) && said.lines().count() == 1,
            "{said}"
        );
    }
    assert_has(
        &suspend(&["prod/a", "-n", "default"]).exits(2).err,
        &["not in the namespace default"],
    );
}

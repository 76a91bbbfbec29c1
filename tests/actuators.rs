//! The driver and the `exec` actuator, against a cloud that is careless on purpose.

use serde_json::{Value, json};

use crate::harness::*;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

struct Cloud(tempfile::TempDir);

impl Cloud {
    fn new() -> Option<Self> {
        has_program("python3").then(|| Self(tempfile::tempdir().unwrap()))
    }

    fn file(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn set(&self, fault: &str, text: &str) {
        std::fs::write(self.file(fault), text).unwrap();
    }

    fn instances(&self) -> Vec<Value> {
        let files = std::fs::read_dir(&self.0)
            .unwrap()
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension().is_some());
        files.filter_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok()).collect()
    }

    fn calls(&self, operation: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.file("calls")).unwrap_or_default();
        log.lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|call| call["operation"] == operation)
            .collect()
    }

    /// A running instance that no Machine has. Its identity ends as given.
    fn plant(&self, id: &str, ending: &str, more: Value) {
        let mut record = json!({"identity": format!("{id}{ending}"), "name": id, "cluster": "default/quickstart", "role": "machine",
            "providerID": format!("cloud://{id}"), "state": "running", "born": 0});
        more.as_object().unwrap().iter().for_each(|(name, value)| record[name] = value.clone());
        self.set(&format!("{id}.json"), &record.to_string());
    }

    fn until_swept(&self, times: usize) {
        let before = self.calls("list").len();
        until("orphans have been looked for", || self.calls("list").len() >= before + times);
    }

    fn conformance(&self, flags: &[&str]) -> Outcome {
        self.set("credentials", &format!("CLOUD={}\r\n", self.0.path().display()));
        let (program, credentials) = (format!("{PROGRAMS}/cloud.py"), self.file("credentials"));
        remuda(
            &[
                &[
                    "actuator",
                    "test",
                    &program,
                    "--credentials",
                    credentials.to_str().unwrap(),
                    "--timeout",
                    "5s",
                ],
                flags,
            ]
            .concat(),
        )
    }

    /// One machine, whose Node never comes.
    fn fleet(&self, more: &str) -> Repository {
        let pool = WORKERS
            .split_once("---\n")
            .unwrap()
            .1
            .replace("SimMachine", "ExecMachine")
            .replace("replicas: 3", "replicas: 1");
        let template = format!(
            "apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1\nkind: ExecMachineTemplate\nmetadata: {{name: {POOL}}}\n\
             spec: {{template: {{spec: {{program: cloud.py, credentialsSecretName: cloud, parameters: {{size: 1}}, {more}}}}}}}\n---\n\
             {{apiVersion: v1, kind: Secret, metadata: {{name: cloud}}, stringData: {{CLOUD: {}, TOKEN: MARKER, PYTHONPATH: /}}}}\n---\n",
            self.0.path().display()
        );
        let settings = config(
            "inPlace: [{kind: ExecMachineTemplate, paths: [spec.template.spec.parameters.size]}]",
        );
        Repository::of(&[
            ("cluster.yaml", CLUSTER),
            ("workers.yaml", &(template + &pool)),
            ("remuda.yaml", &settings),
        ])
    }
}

fn agent(lab: &Lab, flags: &[&str]) -> Running {
    lab.agent(
        &[&["--actuators", "exec", "--actuator-dir", PROGRAMS, "--actuator-timeout", "3s"], flags]
            .concat(),
    )
}

fn is_up(lab: &Lab) -> bool {
    matches!(&lab.list("ExecMachine")[..], [only] if condition(only, "Ready")["status"] == "True" && !is_deleting(only))
}

fn brand(lab: &Lab) -> String {
    lab.get("Cluster", "quickstart")["metadata"]["annotations"]["remuda.dev/brand"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

#[test]
fn sound_actuators_pass_conformance_and_broken_ones_fail_by_clause() {
    assert_has(
        &remuda(&["actuator", "test", "sim"]).exits(0).out,
        &["ok   A8", "ok   A10", "ok   A11"],
    );
    let Some(cloud) = Cloud::new() else { return };
    cloud.conformance(&[]).exits(0);
    cloud.conformance(&["--cluster"]).exits(0);
    assert_eq!(cloud.instances().len(), 0);
    for (fault, expected) in [
        ("floods", "FAIL A2"),
        ("never-starts", "FAIL A3"),
        ("lose-after-create", "FAIL A3"),
        ("lists-too-late", "FAIL A4"),
        ("finds-by-name", "FAIL A6"),
        ("lists-nothing", "FAIL A7"),
        ("fails-when-absent", "FAIL A9"),
        ("adds-the-suffix-again", "FAIL A10"),
        ("forgets-to-release", "FAIL A11"),
    ] {
        let cloud = Cloud::new().unwrap();
        cloud.set(fault, "");
        let said = cloud.conformance(&[]).exits(2).out;
        assert_has(&said, &[expected]);
        cloud
            .instances()
            .iter()
            .for_each(|left| assert_has(&said, &[left["identity"].as_str().unwrap(), "by hand"]));
    }
}

#[test]
fn the_published_schema_is_the_programs() {
    assert_eq!(
        remuda(&["actuator", "schema"]).exits(0).out,
        include_str!("../docs/schemas/actuator.json")
    );
}

#[test]
fn a_crash_or_a_lost_reply_around_any_call_leaves_exactly_one_instance() {
    let Some(cloud) = Cloud::new() else { return };
    let (lab, repository) = (Lab::standalone(), cloud.fleet("disposal: {policy: Delete}"));
    repository.allow_no_workers();
    let mut running = agent(&lab, &[]);
    let mut converge = |what: &str, holds: &dyn Fn() -> bool| {
        until(what, || {
            if running.has_ended() {
                running = agent(&lab, &[]);
            }
            assert!(
                cloud.instances().iter().filter(|it| it["released"] != true).count() <= 1,
                "two instances: {what}"
            );
            holds()
        });
    };
    let faults =
        ["kill-before", "kill-after", "lose-after", "hang-after", "kill-before", "kill-after"];
    let mut old = "Delete";
    for (round, (fault, policy)) in
        faults.into_iter().zip(["Delete", "Delete", "Retain", "Retain", "Stop", "Stop"]).enumerate()
    {
        let armed = ["observe", "create", "update", &policy.to_lowercase()]
            .map(|operation| format!("{fault}-{operation}"));
        armed.iter().for_each(|fault| cloud.set(fault, ""));
        lab.sync(repository.edit(
            "workers.yaml",
            &format!("policy: {old}"),
            &format!("policy: {policy}"),
        ));
        converge(&format!("{fault}: it is up"), &|| is_up(&lab));
        let id = lab.list("ExecMachine")[0]["spec"]["providerID"].clone();
        lab.sync(repository.edit(
            "workers.yaml",
            &format!("size: {}", round + 1),
            &format!("size: {}", round + 2),
        ));
        converge(&format!("{fault}: it is resized"), &|| {
            cloud.instances().iter().any(|it| it["providerID"] == id && it["size"] == round + 2)
        });
        lab.sync(repository.edit("workers.yaml", "replicas: 1", "replicas: 0"));
        converge(&format!("{fault}: it is gone"), &|| lab.list("Machine").is_empty());
        assert!(
            cloud.instances().iter().all(|it| it["released"] == true)
                && !armed.iter().any(|fault| cloud.file(fault).exists())
        );
        repository.edit("workers.yaml", "replicas: 0", "replicas: 1");
        old = policy;
    }
    let mut kept: Vec<_> = cloud
        .instances()
        .iter()
        .map(|it| (it["state"] == "stopped", it["name"].as_str().unwrap().ends_with("-stopped")))
        .collect();
    kept.sort();
    assert_eq!(kept, [(false, false), (false, false), (true, true), (true, true)]);
}

#[test]
fn a_machine_that_is_deleted_before_its_instance_is_listed_leaks_nothing() {
    let Some(cloud) = Cloud::new() else { return };
    let (lab, repository) = (Lab::standalone(), cloud.fleet(""));
    cloud.set("kill-after-create", "");
    let mut first = agent(&lab, &[]);
    lab.sync(&repository);
    until("the agent is killed", || first.has_ended());
    repository.allow_no_workers();
    lab.sync(repository.edit("workers.yaml", "replicas: 1", "replicas: 0"));
    cloud.instances().iter().for_each(|it| {
        let mut late = it.clone();
        late["born"] = json!(jiff::Timestamp::now().as_millisecond() as f64 / 1000.0 + 0.2);
        cloud.set(&format!("{}.json", &it["providerID"].as_str().unwrap()[8..]), &late.to_string());
    });
    let _second = agent(&lab, &[]);
    until("the machine goes", || lab.list("Machine").is_empty());
    assert_eq!((cloud.instances().len(), cloud.calls("create").len()), (0, 1));
}

#[test]
fn a_refusal_is_shown_without_secrets_and_a_program_gets_only_what_it_asked_for() {
    let Some(cloud) = Cloud::new() else { return };
    let (lab, repository) = (Lab::standalone(), cloud.fleet(""));
    cloud.set("refuse-create", "permanent");
    let running = agent(&lab, &[]);
    lab.sync(&repository);
    until("status gives the cause", || {
        lab.remuda(&["status"]).out.contains("create failed: no, (hidden)")
    });
    assert!(!running.log().contains("MARKER"));
    let [call] = &cloud.calls("create")[..] else {
        panic!("a permanent refusal is not tried again at once")
    };
    let passed = ["CLOUD", "TOKEN", "PYTHONPATH", "KUBECONFIG", "HOME"]
        .map(|name| call["environment"].as_array().unwrap().contains(&json!(name)));
    assert_eq!(
        (passed, &call["boot"]["version"]),
        ([true, true, false, false, false], &json!("v1.34.3"))
    );
    std::fs::remove_file(cloud.file("refuse-create")).unwrap();
    lab.sync(repository.edit("workers.yaml", "size: 1", "size: 2"));
    until("a changed spec is tried at once", || is_up(&lab));
    assert_has(
        &repository.edit("workers.yaml", "cloud.py", "../cloud.py").plan_offline(&[]).exits(0).out,
        &["rotate"],
    );
    assert_has(
        &lab.remuda(&["sync", repository.path()]).exits(2).err,
        &["spec.template.spec.program"],
    );
}

#[test]
fn a_machine_that_never_starts_is_replaced_at_a_bounded_rate() {
    let Some(cloud) = Cloud::new() else { return };
    let lab = Lab::standalone();
    cloud.set("never-starts", "");
    let _agent = agent(&lab, &[]);
    lab.sync(&cloud.fleet("startupTimeoutSeconds: 2"));
    until("the second has been tried", || cloud.calls("create").len() >= 2);
    std::fs::remove_file(cloud.file("never-starts")).unwrap();
    until("one starts", || is_up(&lab));
    let times: Vec<f64> =
        cloud.calls("create").iter().map(|call| call["time"].as_f64().unwrap()).collect();
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] >= 1.5), "{times:?}");
    assert_eq!(cloud.instances().len(), 1);
    lab.until_events(&["NeverStarted"]);
}

#[test]
fn orphans_are_reported_and_removed_only_on_request_and_from_complete_lists() {
    let Some(cloud) = Cloud::new() else { return };
    let lab = Lab::standalone();
    let first = agent(&lab, &[]);
    lab.sync(&cloud.fleet(""));
    until("it is up", || is_up(&lab));
    drop(first);
    cloud.plant("stray", &brand(&lab), json!({}));
    cloud.plant("kept", &brand(&lab), json!({"released": true}));
    cloud.plant("foreign", &brand(&lab), json!({"cluster": "other/cluster"}));
    let reporting = agent(&lab, &[]);
    lab.until_events(&["OrphanFound: the instance cloud://stray"]);
    drop(reporting);
    cloud.set("refuse-list", "retry");
    let (before, _removing) =
        (cloud.calls("list").len(), agent(&lab, &["--remove-orphans-after", "1s"]));
    until("the grace has passed", || cloud.calls("list").len() > before + 3);
    assert_eq!(cloud.instances().len(), 4);
    cloud.set("lists-in-part", "");
    std::fs::remove_file(cloud.file("refuse-list")).unwrap();
    let before = cloud.calls("list").len();
    until("the grace has passed again", || cloud.calls("list").len() > before + 3);
    assert_eq!(cloud.instances().len(), 4);
    std::fs::remove_file(cloud.file("lists-in-part")).unwrap();
    lab.until_events(&["OrphanRemoved"]);
    assert_eq!(
        (cloud.instances().len(), cloud.file("stray.json").exists(), cloud.calls("delete").len()),
        (3, false, 1)
    );
}

#[test]
fn a_program_can_provide_a_clusters_infrastructure() {
    let Some(cloud) = Cloud::new() else { return };
    let (lab, repository) = (Lab::standalone(), cloud.fleet(""));
    let _agent = agent(&lab, &[]);
    repository.edit("cluster.yaml", "SimCluster", "ExecCluster");
    lab.sync(repository.edit(
        "cluster.yaml",
        "  failureDomains",
        "  program: cloud.py\n  credentialsSecretName: cloud\n  failureDomains",
    ));
    until("it is up", || is_up(&lab));
    assert_eq!(
        (
            &lab.get("Cluster", "quickstart")["spec"]["controlPlaneEndpoint"]["host"],
            cloud.instances().len()
        ),
        (&json!("lb.invalid"), 2)
    );
    repository.write("remuda.yaml", config("allowDelete: [default/quickstart]"));
    lab.settle(repository.remove("cluster.yaml").remove("workers.yaml"));
    assert_eq!((cloud.instances().len(), lab.list("Secret").len()), (0, 0));
}

#[test]
fn a_disposal_changes_in_place_and_a_stopped_instance_stays() {
    let (lab, repository, _agent) = Lab::running();
    let machines = lab.names("Machine");
    repository.edit(
        "workers.yaml",
        "cpus: 2",
        "disposal: {policy: Stop, suffix: -reap}\n      cpus: 2",
    );
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2").commit();
    assert_eq!(lab.until_machines(2), machines[1..]);
    let stopped: Vec<Value> = lab
        .instances()
        .into_iter()
        .filter(|it| it["state"] == "stopped")
        .map(|mut it| it["name"].take())
        .collect();
    assert_eq!(stopped, [format!("{}-reap", machines[0])]);
}

#[test]
fn two_installations_on_one_account_leave_each_others_instances() {
    let Some(cloud) = Cloud::new() else { return };
    let labs = [Lab::standalone(), Lab::standalone()];
    let _agents = labs.each_ref().map(|lab| agent(lab, &["--remove-orphans-after=1s"]));
    cloud.plant("unbranded", "", json!({}));
    labs.iter().for_each(|lab| _ = lab.sync(&cloud.fleet("")));
    until("both are up", || labs.iter().all(is_up));
    cloud.until_swept(16);
    assert_eq!((cloud.instances().len(), cloud.calls("delete").len()), (3, 0));
    labs[0].until_events(&["another installation may have made it"]);
}

#[test]
fn an_orphan_waits_for_a_template_that_cannot_be_asked_and_not_for_another_orphan() {
    let Some(cloud) = Cloud::new() else { return };
    let lab = Lab::standalone();
    lab.create(
        "{apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: ExecMachineTemplate, metadata: {name: retaining},
          spec: {template: {spec: {program: cloud.py, credentialsSecretName: missing, disposal: {policy: Retain}}}}}",
    );
    let _agent = agent(&lab, &["--remove-orphans-after=1s"]);
    lab.sync(&cloud.fleet(""));
    until("it is up", || is_up(&lab));
    cloud.set("refuse-a-stuck", "");
    ["a-stuck", "b-stray"].iter().for_each(|id| cloud.plant(id, &brand(&lab), json!({})));
    cloud.until_swept(8);
    assert_eq!(cloud.calls("delete").len(), 0);
    lab.delete("ExecMachineTemplate", "retaining");
    lab.until_events(&["cloud://a-stuck stays", "cloud://b-stray got the disposal Delete"]);
}

#[test]
fn no_later_answer_shows_the_user_data_and_a_damaged_intent_makes_no_second_instance() {
    let Some(cloud) = Cloud::new() else { return };
    let lab = Lab::standalone();
    cloud.set("quotes", "the console says: # A simulated machine runs nothing.");
    cloud.set("never-starts", "");
    let first = agent(&lab, &[]);
    lab.sync(&cloud.fleet(""));
    let name = until_some("a machine", || lab.names("ExecMachine").pop());
    lab.until_condition("ExecMachine", &name, "Ready", "the console says");
    assert_has(
        &condition(&lab.get("ExecMachine", &name), "Ready").to_string(),
        &["the console says: (hidden)"],
    );

    drop(first);
    lab.patch(
        "ExecMachine",
        &name,
        json!({"metadata": {"annotations": {"remuda.dev/intent": "{"}}, "spec": {"providerID": null}}),
    );
    let _second = agent(&lab, &[]);
    until("it says so, or makes another", || {
        condition(&lab.get("ExecMachine", &name), "Ready").to_string().contains("damaged")
            || cloud.instances().len() > 1
    });
    assert_eq!(cloud.calls("create").len(), 1);
}

/// A successor that follows a silent leader counts on this.
#[test]
fn a_create_starts_within_its_deadline_of_the_recorded_intent_however_long_it_was_throttled() {
    let Some(cloud) = Cloud::new() else { return };
    let (lab, repository) = (Lab::standalone(), cloud.fleet(""));
    cloud.set("throttle-next-but-one", "");
    let _agent = agent(&lab, &[]);
    lab.sync(repository.edit("workers.yaml", "replicas: 1", "replicas: 2"));
    until("both are made", || cloud.instances().len() == 2);
    for machine in lab.list("ExecMachine") {
        let intent: Value = serde_json::from_str(
            machine["metadata"]["annotations"]["remuda.dev/intent"].as_str().unwrap(),
        )
        .unwrap();
        let recorded =
            intent["attemptedAt"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second()
                as f64;
        let call = cloud
            .calls("create")
            .into_iter()
            .find(|call| call["identity"] == intent["identity"])
            .unwrap();
        assert!(call["time"].as_f64().unwrap() < recorded + 4.0, "{call} after {intent}");
    }
}

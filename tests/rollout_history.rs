//! What is recorded of rollouts, and who is told.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::*;

fn commit_as(repository: &Repository, author: &str, subject: &str) -> String {
    repository.run(&["add", "-A"]);
    repository.run(&[
        "-c",
        &format!("user.name={author}"),
        "-c",
        "user.email=a@example.com",
        "commit",
        "-m",
        subject,
    ]);
    repository.run(&["rev-parse", "HEAD"]).trim().to_owned()
}

fn record_version(lab: &Lab, name: &str) -> Value {
    lab.get("ConfigMap", &format!("remuda-system/{name}"))["metadata"]["resourceVersion"].take()
}

#[test]
fn it_names_the_commit_that_brought_each_change_and_the_machines_that_came_and_went() {
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 1));
    repository.edit("two.yaml", "replicas: 1", "replicas: 3").commit();
    let _reconcilers = lab.agent(&[]);
    let sync = || lab.remuda(&["sync", &repository.url(), "--wait"]).exits(0);
    sync();
    let (one, two) = (lab.machines_of("one"), lab.machines_of("two"));
    assert_eq!(lab.remuda(&["history"]).out, "No rollouts are recorded.\n");

    let image =
        commit_as(repository.set_images(&["one"], "second"), "First Author", "Another image");
    let size = commit_as(
        repository.edit("two.yaml", "replicas: 3", "replicas: 2"),
        "Second Author",
        "Fewer",
    );
    commit_as(repository.write("notes.txt", ""), "Third Author", "Notes");
    sync();

    let facts = |it: &Value| {
        json!([
            it["pool"],
            it["type"],
            it["state"],
            it["commit"],
            it["author"],
            it["removed"],
            it["created"],
            it["difference"]
        ])
    };
    let gone: Vec<String> = two.into_iter().filter(|it| lab.get("Machine", it).is_null()).collect();
    assert_eq!(
        [&one[0], &gone[0]].map(|machine| lab
            .rollouts(&[machine])
            .iter()
            .map(facts)
            .collect::<Value>()),
        [
            json!([[
                "one-a",
                "rollout",
                "finished",
                image,
                "First Author",
                one,
                lab.machines_of("one"),
                null
            ]]),
            json!([["two-a", "scale-down", "finished", size, "Second Author", gone, [], null]]),
        ]
    );
    assert_has(
        &lab.remuda(&["history", "default/one"]).out,
        &["Another image", r#"image in its SimMachineTemplate: "ubuntu-24.04" -> "second""#],
    );

    let version = record_version(&lab, "remuda-remuda.history");
    repository
        .edit("one.yaml", "cpus: 2", "cpus: 4")
        .edit("two.yaml", "replicas: 2", "replicas: 3")
        .commit();
    sync();
    assert_eq!(record_version(&lab, "remuda-remuda.history"), version);

    let left = lab.machines_of("two");
    repository.remove("two.yaml").configure("allowDelete: [default/two]").commit();
    sync();
    let teardown = lab.until_rollout_is("two", "finished");
    assert_eq!(
        [&teardown["type"], &teardown["removed"], &teardown["consents"][0]["what"]],
        [&json!("deletion"), &json!(left), &json!("allowDelete")]
    );
}

#[test]
fn a_rollout_costs_the_same_few_writes_however_many_machines_it_has() {
    let repository = Repository::quickstart();
    repository.edit("workers.yaml", "replicas: 3", "replicas: 8").commit();
    let (lab, repository, _agent) = Lab::running_with(repository, 8);
    lab.until_condition("GitSync", "remuda-system/remuda", "Ready", "Settled");
    let writes = || {
        total(&lab.metrics(), |it| {
            it.starts_with("apiserver_request_total{")
                && it.contains("\"configmaps\"")
                && it.contains("\"APPLY\"")
        })
    };
    let before = writes();

    repository.edit("workers.yaml", "24.04", "26.04").commit();
    assert_eq!(
        lab.until_rollout_is("quickstart", "finished")["removed"].as_array().unwrap().len(),
        8
    );
    assert!((3.0..=6.0).contains(&(writes() - before)), "{}", writes() - before);
}

#[test]
fn a_stall_outlasts_remediation_and_a_difference_is_reported() {
    let check = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {name: a}, spec: {clusterName: one, \
        selector: {matchLabels: {cluster.x-k8s.io/cluster-name: one}}, checks: {nodeStartupTimeoutSeconds: 600}}}";
    let repository = Repository::fleet(&["one", "two"], 1);
    repository.write("check.yaml", check).configure("rollouts: {progressDeadline: 6s}").commit();
    let (lab, repository, _agent) = Lab::running_with(repository, 2);
    let first = lab.machines_of("one");
    let newcomer = || lab.machines_of("one").into_iter().find(|it| !first.contains(it));

    repository.set_images(&["one"], "broken").commit();
    let failed = until_some("a new machine", newcomer);
    lab.until_rollout_is("one", "stalled");
    lab.annotate("Machine", &failed, "cluster.x-k8s.io/remediate-machine", Some(""));
    let next = until_some("it is remediated", || newcomer().filter(|it| *it != failed));
    lab.until_condition(
        "GitSync",
        "remuda-system/remuda",
        "Stalled",
        &format!("{next} has not joined"),
    );
    lab.until_events(&["RolloutStalled"]);

    // Without stages, it halts nothing else. A hook keeps the old machine until the pool has grown.
    let old = lab.machines_of("two").remove(0);
    let hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/test";
    lab.annotate("Machine", &old, hook, Some(""));
    repository.set_images(&["two"], "second").commit();
    assert_has(
        &lab.until_rollout_is("two", "stalled")["stall"].to_string(),
        &[&format!("{old} is still being deleted"), "hook"],
    );
    repository.edit("two.yaml", "replicas: 1", "replicas: 2").commit();
    until("it has grown", || lab.machines_of("two").len() == 3);
    lab.annotate("Machine", &old, hook, None);
    assert_eq!(
        lab.until_rollout_is("two", "finished")["difference"],
        "1 removed and 2 created, where the forecast said 1 and 1"
    );
    lab.until_events(&["ForecastMissed"]);
    assert_eq!(lab.rollouts(&["one"])[0]["state"], "stalled");
}

#[test]
fn each_kind_of_receiver_gets_one_message_for_a_commit_whatever_another_does() {
    const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
    let (lab, repository) = (Lab::standalone(), Repository::fleet(&["one", "two"], 1));
    repository.configure("rollouts: {maxClusters: 1}").commit();
    let (inbox, dead) =
        (Inbox::open(|_, count| if count == 2 { 429 } else { 200 }), Inbox::open(|_, _| 503));
    let flags = [
        dead.flag(&lab, "slack", ""),
        inbox.flag(&lab, "slack", "\r\n"),
        inbox.flag(&lab, "teams", ""),
        inbox.flag(&lab, "webhook", &format!("\n{SECRET}\n")),
    ];
    let agent = lab.agent(&[
        &repository.url(),
        "--interval=100ms",
        &flags[0],
        &flags[1],
        &flags[2],
        &flags[3],
    ]);
    lab.until_machines(2);

    commit_as(
        repository.set_images(&["one", "two"], "second"),
        "Author",
        "Tell <!channel> and @here",
    );
    inbox.until_told("finished");
    repository.write("one.yaml", "[".to_owned() + &repository.read("one.yaml")).commit();
    inbox.until_told("sync-failing");
    repository.write("one.yaml", &repository.read("one.yaml")[1..]).commit();
    until("all are told", || {
        ["slack", "teams", "webhook"].iter().all(|kind| inbox.calls(kind).len() == 4)
    });
    assert_eq!(inbox.news(), ["started", "finished", "sync-failing", "sync-recovered"]);

    for kind in ["slack", "teams"] {
        let finished = String::from_utf8(inbox.calls(kind).remove(1).body).unwrap();
        assert_has(
            &finished,
            &["finished in default/one, default/two", "2 removed, 2 created", "by Author"],
        );
        assert!(!finished.contains("<!channel>") && !finished.contains("@here"), "{finished}");
    }
    let key = ring::hmac::Key::new(
        ring::hmac::HMAC_SHA256,
        &BASE64_STANDARD.decode(&SECRET[6..]).unwrap(),
    );
    for call in inbox.calls("webhook") {
        let signed = [
            call.header("webhook-id").as_bytes(),
            call.header("webhook-timestamp").as_bytes(),
            &call.body,
        ]
        .join(&b'.');
        let signature = BASE64_STANDARD
            .decode(call.header("webhook-signature").strip_prefix("v1,").unwrap())
            .unwrap();
        assert!(ring::hmac::verify(&key, &signed, &signature).is_ok());
    }
    assert!(
        agent.log().contains("it answered 503") && !agent.log().contains("t0ken"),
        "{}",
        agent.log()
    );
}

#[test]
fn a_receiver_that_cannot_work_is_refused_without_showing_its_url() {
    let repository = Repository::of(&[
        ("plain", "hooks.example.com/t0ken"),
        ("weak", "https://example.com/t0ken\nnot base64!"),
    ]);
    for (flag, part) in [
        ("mail=a".to_owned(), "slack=FILE"),
        ("slack=https://example.com/t0ken".to_owned(), "put the URL into one"),
        (format!("slack={}/plain", repository.path()), "has to be an https://"),
        (format!("webhook={}/weak", repository.path()), "whsec_"),
    ] {
        let error = remuda(&["run", repository.path(), "--notify", &flag]).exits(2).err;
        assert!(error.contains(part) && !error.contains("t0ken"), "{error}");
    }
}

#[test]
fn the_alerts_pass_their_tests() {
    if !has_program("promtool") {
        return skip("promtool is not installed");
    }
    let mut promtool = std::process::Command::new("promtool");
    Outcome::of(promtool.args(["test", "rules", &shipped("tests/fixtures/alerts.yaml")])).exits(0);
}

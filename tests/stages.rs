//! A change goes through the stages in their order, and a bad one stops in the first.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::class_fleet::ClassFleet;
use crate::harness::*;

/// What an agent follows: the same for plain pools and for a class.
pub trait Imaged {
    /// A topology's templates get new names at every edit, so its revert makes new machines too.
    const MADE_BY_A_REVERT: usize;

    fn repository(&self) -> &Repository;
    fn set_all_images(&mut self, image: &str);
}

impl Imaged for Repository {
    const MADE_BY_A_REVERT: usize = 0;

    fn repository(&self) -> &Repository {
        self
    }

    fn set_all_images(&mut self, image: &str) {
        self.set_images(&STAGED, image);
    }
}

impl Imaged for ClassFleet {
    const MADE_BY_A_REVERT: usize = 1;

    fn repository(&self) -> &Repository {
        &self.repository
    }

    fn set_all_images(&mut self, image: &str) {
        self.set_image(image);
    }
}

pub fn staged_class_fleet() -> ClassFleet {
    let mut fleet = ClassFleet::of(&STAGED);
    for cluster in STAGED {
        fleet.object("Cluster", cluster)["metadata"]["labels"] = json!({"env": cluster});
    }
    fleet.save();
    fleet
}

fn running(repository: &Repository, settings: &str, machines: usize) -> (Lab, Running) {
    let lab = Lab::standalone();
    repository.configure(settings).commit();
    let agent = lab.agent(&[&repository.url(), "--interval=100ms"]);
    lab.until_machines(machines);
    (lab, agent)
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn code(plan: &Value) -> String {
    plan["held"]
        .as_array()
        .unwrap()
        .iter()
        .find_map(|it| it["approval"].as_str())
        .unwrap()
        .to_owned()
}

pub fn stop_heal_and_pass<F: Imaged>(lab: &Lab, fleet: &mut F, deadline: &str) {
    // The receiver kills the agent at each notification's first coming: before it answers, or after.
    let pid = Arc::new(AtomicU32::new(0));
    let (victim, mut seen) = (pid.clone(), Vec::new());
    let inbox = Inbox::open(move |call, _| {
        let id = call.header("webhook-id").to_owned();
        if seen.contains(&id) {
            return 200;
        }
        seen.push(id);
        let pid = rustix::process::Pid::from_raw(victim.swap(0, Ordering::SeqCst) as i32);
        pid.into_iter().for_each(|pid| {
            rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap()
        });
        if seen.len() % 2 == 0 { 200 } else { 500 }
    });
    let (flag, url) = (inbox.flag(lab, "webhook", ""), fleet.repository().url());
    let start = || {
        let agent = lab.agent(&[&url, "--interval=100ms", &flag]);
        pid.store(agent.pid(), Ordering::SeqCst);
        agent
    };
    fleet.repository().configure(&three_stages(deadline, "4s")).commit();
    let agent = std::cell::RefCell::new(start());
    let revive_until = |what: &str, holds: &dyn Fn() -> bool| {
        until_at_length(what, || {
            if agent.borrow_mut().has_ended() {
                agent.replace(start());
            }
            holds()
        })
    };
    let is_told =
        |news: &str, count: usize| inbox.news().iter().filter(|it| *it == news).count() == count;
    lab.until_machines(3);
    lab.until_condition("GitSync", "remuda-system/remuda", "Ready", "Settled");
    let (first, history) = (lab.names("Machine"), lab.record("Machine"));

    fleet.set_all_images("broken");
    let bad = fleet.repository().commit().to_string();
    revive_until("the stall is told", &|| is_told("stalled first", 1));
    let stuck = lab.machines_of("test").into_iter().find(|it| !first.contains(it)).unwrap();
    let status = lab.remuda(&["status"]).out;
    assert_has(&status, &[&format!("stalled: {stuck} has not joined")]);
    assert!(
        status.find("\nCluster default/test ").unwrap()
            < status.find("\nCluster default/prod ").unwrap(),
        "{status}"
    );
    assert_eq!(
        holds(&lab.plan(fleet.repository())),
        ["maxFailed prod", "approval prod", "maxFailed staging"]
    );

    fleet.set_all_images("ubuntu-24.04");
    fleet.repository().commit();
    revive_until("the revert has healed it", &|| is_told("finished first", 1));
    let (created, first) = (history.created(), lab.names("Machine"));
    assert_eq!((&created[0], created.len()), (&stuck, 1 + F::MADE_BY_A_REVERT));
    assert!(created.iter().all(|it| it.starts_with("test-")), "{created:?}");
    assert_eq!(lab.images_of("test"), ["ubuntu-24.04"]);
    assert_eq!(lab.rollouts(&["test"])[0]["difference"], Value::Null);
    let rollout = &lab.rollouts(&[&stuck])[1];
    assert_eq!([&rollout["commit"], &rollout["state"]], [&json!(bad), &json!("reverted")]);

    fleet.set_all_images("good");
    let approval = code(&fleet.repository().plan_offline(&[]).json());
    let good = fleet.repository().commit().to_string();
    for (stage, count) in [("first", 2), ("second", 1)] {
        revive_until("a stage has rolled", &|| is_told(&format!("finished {stage}"), count));
        pid.store(0, Ordering::SeqCst);
        agent.borrow().signal("KILL");
    }
    revive_until("approval is asked for", &|| is_told("needs-approval last", 1));
    assert!(first.contains(&lab.machines_of("prod")[0]));
    lab.remuda(&["approve", &approval]).exits(0);
    revive_until("the last stage has rolled", &|| is_told("finished last", 1));
    pid.store(0, Ordering::SeqCst);

    let expected = "started first, stalled first, started first, recovered first, finished first, started first, \
        finished first, started second, finished second, needs-approval last, started last, finished last";
    assert_eq!(inbox.news().join(", "), expected);
    let [test, staging, prod] = STAGED.map(|cluster| lab.rollouts(&[cluster]).remove(0));
    for (earlier, later) in [(&test, &staging), (&staging, &prod)] {
        assert!(
            time(&later["started"]).duration_since(time(&earlier["ended"]))
                >= SignedDuration::from_secs(4)
        );
    }
    for (cluster, rollout) in STAGED.into_iter().zip([&test, &staging, &prod]) {
        let removed: Vec<&String> = first.iter().filter(|it| it.starts_with(cluster)).collect();
        assert_eq!(
            [&rollout["commit"], &rollout["removed"], &rollout["created"], &rollout["difference"]],
            [&json!(good), &json!(removed), &json!(lab.machines_of(cluster)), &Value::Null]
        );
    }
    assert_eq!(prod["consents"], json!([{"what": format!("approve {approval}"), "by": "admin"}]));
}

#[test]
fn a_bad_image_stops_a_revert_heals_and_a_good_one_passes_while_the_agent_is_killed() {
    stop_heal_and_pass(&Lab::standalone(), &mut Repository::labelled(&STAGED), "12s");
}

#[test]
fn the_same_holds_for_a_class() {
    stop_heal_and_pass(&Lab::standalone(), &mut staged_class_fleet(), "12s");
}

fn soaks_until(lab: &Lab, repository: &Repository) -> Value {
    lab.plan(repository)["stages"][1]["earliestStart"].take()
}

/// The first stage has rolled, and has an hour to soak.
fn soaking(edit: impl FnOnce(&Repository)) -> (Lab, Repository, Running, Value) {
    let repository = Repository::labelled(&STAGED);
    edit(&repository);
    let (lab, agent) = running(&repository, &three_stages("30m", "1h"), 3);
    repository.set_images(&STAGED, "second").commit();
    lab.until_status_says("stage first, soaking");
    until("the soak is copied to the Cluster", || {
        lab.get("Cluster", "test").to_string().contains("healthy")
    });
    let end = soaks_until(&lab, &repository);
    (lab, repository, agent, end)
}

#[test]
fn a_soak_outlasts_scaling_and_other_commits_but_no_outage() {
    let gate = "spec:\n  availabilityGates: [{conditionType: Alarm, polarity: Negative}]\n  infrastructureRef:";
    let (lab, repository, agent, end) = soaking(|it| {
        _ = it.edit("test.yaml", "  replicas: 1\n", "").edit(
            "test.yaml",
            "bootSeconds: 0",
            "bootSeconds: 2",
        )
    });
    for size in [3, 2] {
        lab.patch("MachineDeployment", "test-a", json!({"spec": {"replicas": size}}));
        lab.until_machines(size + 2);
    }
    repository.write("notes.txt", "").edit("prod.yaml", "replicas: 1", "replicas: 2").commit();
    lab.until_machines(5);
    assert_eq!(lab.images_of("prod"), ["ubuntu-24.04"; 2]);
    assert_eq!(soaks_until(&lab, &repository), end);

    let machine = lab.machines_of("test").remove(0);
    lab.set_node_ready(&machine, "False");
    lab.until_status_says(&format!("to be healthy ({machine} is not available"));
    lab.set_node_ready(&machine, "True");
    lab.until_status_says("to soak until");
    let second_end = soaks_until(&lab, &repository);
    assert!(time(&second_end) > time(&end));

    repository.edit("test.yaml", "spec:\n  infrastructureRef:", gate).commit();
    lab.until_status_says("waiting for the condition Alarm");
    let mut conditions = lab.get("Cluster", "test")["status"]["conditions"].take();
    let quiet = json!({"type": "Alarm", "status": "False", "reason": "Quiet", "message": "", "lastTransitionTime": format!("{:.0}", Timestamp::now())});
    conditions.as_array_mut().unwrap().push(quiet);
    lab.set_status("Cluster", "test", json!({"conditions": conditions}));
    lab.until_status_says("to soak until");

    // While no agent looks, only the time of a condition tells of an alarm.
    drop(agent);
    let later = Timestamp::from_second(Timestamp::now().as_second() + 60).unwrap();
    let mut conditions = lab.get("Cluster", "test")["status"]["conditions"].take();
    let alarm =
        conditions.as_array_mut().unwrap().iter_mut().find(|it| it["type"] == "Alarm").unwrap();
    alarm["lastTransitionTime"] = json!(later);
    lab.set_status("Cluster", "test", json!({"conditions": conditions}));
    assert_eq!(time(&soaks_until(&lab, &repository)), later + SignedDuration::from_hours(1));
}

#[test]
fn a_machine_that_was_replaced_while_no_agent_looked_starts_the_soak_again() {
    let (lab, repository, agent, end) =
        soaking(|it| _ = it.edit("test.yaml", "bootSeconds: 0", "bootSeconds: 2"));
    drop(agent);
    let _reconcilers = lab.agent(&[]);
    let machine = lab.machines_of("test").remove(0);
    lab.delete("Machine", &machine);
    until("it is replaced", || lab.get("Machine", &machine).is_null());
    lab.until_machines(3);
    assert!(time(&soaks_until(&lab, &repository)) > time(&end));
}

#[test]
fn a_soak_survives_a_move_that_leaves_the_record_behind() {
    let (old, repository, agent, end) = soaking(|_| {});
    drop(agent);
    let lab = Lab::standalone();
    let agent = lab.heir_of(&old, &repository);
    agent.until_says("creates no Cluster");
    let kinds = "Cluster SimCluster SimControlPlane Secret MachineDeployment MachineSet Machine SimMachine SimMachineTemplate Node";
    for kind in kinds.split(' ') {
        for mut object in old.list(kind) {
            (object["kind"], object["apiVersion"]) =
                (json!(kind), object.get("apiVersion").cloned().unwrap_or(json!("v1")));
            object["metadata"]
                .as_object_mut()
                .unwrap()
                .retain(|name, _| !["uid", "resourceVersion"].contains(&&name[..]));
            lab.create(&object.to_string());
        }
    }

    lab.remuda(&["resume", "staging"]).exits(0);
    lab.until_status_says("waits for Cluster default/test of the stage first to be resumed");
    lab.remuda(&["resume", "--all"]).exits(0);
    assert_eq!(lab.until_machines(3), old.names("Machine"));
    lab.until_status_says("to soak until");
    assert_eq!(soaks_until(&lab, &repository), end);
}

#[test]
fn an_approval_lapses_with_its_change_and_expedite_skips_all_but_that() {
    let (lab, repository, _agent, _) = soaking(|_| {});
    let lapsed = code(&lab.plan(&repository));
    repository.edit("prod.yaml", "replicas: 1", "replicas: 2").commit();
    lab.until_machines(4);
    assert_eq!(code(&lab.plan(&repository)), lapsed);
    lab.remuda(&["approve", &lapsed]).exits(0);
    until("it is approved", || !lab.status().to_string().contains(&lapsed));

    let approval = code(&lab.plan(repository.set_images(&["prod"], "third").edit(
        "prod.yaml",
        "replicas: 2",
        "replicas: 1",
    )));
    repository.commit();
    lab.until_status_says(&format!("approve {approval}"));
    lab.remuda(&["expedite", "prod", "--reason", "a kernel fix"]).exits(0);
    assert_eq!(holds(&lab.plan(&repository)), ["approval prod", "stage staging"]);
    assert!(lab.images_of("prod").iter().all(|it| it == "ubuntu-24.04"));

    repository
        .configure(&format!("approve: [{approval:?}]\n{}", three_stages("30m", "1h")))
        .commit();
    lab.until_runs("prod", "third");
    assert_has(
        &lab.remuda(&["history", "prod"]).out,
        &[&format!("approve {approval}, by remuda.yaml at"), "a kernel fix, by admin"],
    );
}

#[test]
fn a_stage_goes_on_without_its_suspended_and_its_tolerated_clusters() {
    let all = ["test1", "test2", "test3", "prod"];
    let repository = Repository::labelled(&all);
    let stages = "rollouts: {progressDeadline: 8s, stages: [{name: first, selector: {env: test}, maxClusters: 34%, maxFailed: 1}]}";
    let (lab, _agent) = running(&repository, stages, 4);
    lab.remuda(&["suspend", "test3"]).exits(0);
    repository.set_images(&all, "second").set_images(&["test1"], "broken");
    let plan = lab.plan(&repository);
    assert_eq!(holds(&plan), ["stage prod", "maxClusters test2", "suspended test3"]);
    assert_has(
        &plan["warnings"].to_string(),
        &["go last: default/prod", "once it is resumed: default/test3"],
    );

    repository.commit();
    lab.until_runs("prod", "second");
    assert_eq!([lab.images_of("test2"), lab.images_of("test3")], [["second"], ["ubuntu-24.04"]]);
    lab.remuda(&["resume", "test3"]).exits(0);
    lab.until_runs("test3", "second");
}

#[test]
fn only_a_revert_reaches_a_stalled_pool_without_passing_the_earlier_stages() {
    let repository = Repository::labelled(&["test", "prod"]);
    let stages = "rollouts: {maxClusters: 1, progressDeadline: 5s, stages: [{name: first, selector: {env: test}, soak: 1h}, {name: last}]}";
    let (lab, _agent) = running(&repository, stages, 2);
    let before = lab.machines_of("prod");
    repository.set_images(&["prod"], "broken").commit();
    lab.until_rollout_is("prod", "stalled");

    repository.set_images(&["test", "prod"], "mended").commit();
    lab.until_runs("test", "mended");
    lab.until_status_says("to soak until");
    assert!(!lab.images_of("prod").contains(&"mended".to_owned()));

    repository.set_images(&["prod"], "ubuntu-24.04").commit();
    until("the revert has healed it", || lab.machines_of("prod") == before);
}

#[test]
fn a_change_that_was_reverted_in_the_first_stage_alone_goes_no_further() {
    let (lab, repository, _agent, _) = soaking(|_| {});
    repository.set_images(&["test"], "ubuntu-24.04").commit();
    lab.until_runs("test", "ubuntu-24.04");
    repository.configure(&three_stages("30m", "0s")).commit();
    until("the revert is proven", || !lab.remuda(&["status"]).out.contains("soaking"));
    assert_has(
        &lab.remuda(&["plan", repository.path()]).out,
        &["its commit was reverted in Cluster default/test"],
    );
    assert_eq!(lab.images_of("staging"), ["ubuntu-24.04"]);
}

#[test]
fn a_pull_request_shows_the_journey() {
    let repository = Repository::labelled(&["test", "staging", "prod1", "prod2"]);
    let opening = (Timestamp::now() + SignedDuration::from_hours(72)).strftime("%F").to_string();
    let day = (Timestamp::now() + SignedDuration::from_hours(72)).strftime("%a").to_string();
    let windows =
        format!("approval: true, windows: [{{days: [{day}], start: '12:00', end: '13:00'}}]");
    let settings = three_stages("30m", "2h").replace("approval: true", &windows);
    repository
        .configure(
            &settings.replace("{name: last", "{name: empty, selector: {env: qa}}, {name: last"),
        )
        .commit();

    repository.set_images(&["test", "staging", "prod1", "prod2"], "second");
    let (before, plan) = (Timestamp::now(), repository.plan_offline(&[]).json());
    let hours =
        time(&plan["stages"][1]["earliestStart"]).duration_since(before).as_secs_f64() / 3600.0;
    assert_eq!(
        (hours.round(), &plan["stages"][3]["earliestStart"]),
        (2.0, &json!(format!("{opening}T12:00:00Z")))
    );

    let page = remuda(&["plan", repository.path(), "--offline", "--base=HEAD", "-o", "markdown"])
        .exits(0)
        .out;
    let parts = [
        "Stage 1, first: 1 machine in 1 cluster\n  default/test (1)\n  starts now\n  soaks for 2h\n",
        "Stage 3, empty: nothing to roll",
        "Stage 4, last: 2 machines in 2 clusters\n  default/prod1 (1), default/prod2 (1)\n  waits for the stage first to roll",
        &format!("needs approval for the stage last; approve {}", code(&plan)),
        "Not staged: scaling",
        "the stage empty has no cluster",
    ];
    assert_has(&page, &parts);
}

#[test]
fn settings_that_cannot_work_are_refused_by_line() {
    let repository = Repository::labelled(&["test"]);
    for (settings, part) in [
        ("stages: [{name: a}, {name: b, selector: {env: test}}]", "leaves no Cluster"),
        ("stages: [{name: a, selector: {a: b}}, {name: a}]", "has this name"),
        ("stages: [{name: a, soak: 2}]", "with its unit"),
        ("stages: [{name: a, maxClusters: 0}]", "nothing would ever roll"),
        ("stages: [{name: a, maxFailed: 120%}]", "a share such as 10%"),
        ("stages: [{name: a, selector: env=test}]", "a map of labels"),
        ("progressDeadline: 0s", "more than 0"),
        (
            "windows: [{start: '01:00', end: '02:00', selector: {env: tset}}]",
            "no Cluster has env=tset",
        ),
    ] {
        let outcome =
            repository.configure(&format!("rollouts: {{{settings}}}")).plan_offline(&[]).exits(2);
        assert_has(&outcome.err, &["remuda.yaml", part]);
    }
}

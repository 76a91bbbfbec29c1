use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Session, View, Viewer};
use crate::live::Live;
use crate::object::{Kind, Object, kinds, names};

const BORN: &str = "2030-01-07T12:00:00Z";

fn after(minutes: i64) -> Timestamp {
    BORN.parse::<Timestamp>().unwrap() + SignedDuration::from_mins(minutes)
}

/// Of the cluster whose name its own starts with.
fn object(kind: &Kind, name: &str, owner: Option<&Object>, spec: Value) -> Object {
    let mut object = Object::new(&kind.key("default", name), kinds::CORE_VERSION);
    object.set_label(names::CLUSTER_NAME, &name[..1]);
    object.put("/metadata/creationTimestamp", BORN);
    object.put("/metadata/ownerReferences", Value::from_iter(owner.map(|it| it.as_owner(true))));
    object.put("/spec", spec);
    object
}

/// Each condition has been so since this many minutes after the object's creation.
fn with(mut object: Object, conditions: &[(&str, &str, i64)]) -> Object {
    let condition = |(name, status, since): &(&str, &str, i64)| json!({"type": name, "status": status, "reason": "Test", "lastTransitionTime": after(*since)});
    object.put("/status/conditions", Value::from_iter(conditions.iter().map(condition)));
    object
}

fn cluster(name: &str, spec: Value) -> Object {
    with(object(&kinds::CLUSTER, name, None, spec), &[("Available", "True", 1)])
}

fn joined(name: &str, owner: Option<&Object>, conditions: &[(&str, &str, i64)]) -> Object {
    let mut machine = with(object(&kinds::MACHINE, name, owner, json!({})), conditions);
    machine.put("/status/nodeRef/name", name);
    machine
}

fn look(viewer: &mut Viewer, live: &Live, now: Timestamp) -> Option<View> {
    live.all().for_each(|(_, object)| viewer.touch(object, live));
    viewer.next(live, Session::default(), now)
}

fn first_cluster(objects: Vec<Object>, now: Timestamp) -> Value {
    let view = look(&mut Viewer::default(), &Live::from_iter(objects), now).unwrap();
    json!(view.since(None))["clusters"][0].take()
}

#[test]
fn a_machines_state_follows_from_its_conditions_and_the_time() {
    let unjoined = object(&kinds::MACHINE, "a-1", None, json!({}));
    let warming = joined("a-1", None, &[("Available", "False", 0)]);
    let broken = joined("a-1", None, &[("Available", "False", 3)]);
    let outdated = joined("a-1", None, &[("Available", "True", 1), ("UpToDate", "False", 2)]);
    let mut deleted = outdated.clone();
    deleted.put("/metadata/deletionTimestamp", after(20).to_string());

    for (machine, minutes, expected) in [
        (&unjoined, 5, ["starting", "starting"]),
        (&unjoined, 31, ["stuck", "stalled"]),
        (&warming, 5, ["starting", "starting"]),
        (&warming, 31, ["unhealthy", "unhealthy"]),
        (&broken, 5, ["unhealthy", "unhealthy"]),
        (&outdated, 31, ["outdated", "available"]),
        (&deleted, 31, ["draining", "available"]),
        (&deleted, 51, ["stuck", "stalled"]),
    ] {
        let shown = first_cluster(vec![cluster("a", json!({})), machine.clone()], after(minutes));
        assert_eq!(
            [&shown["machines"][0]["state"], &shown["state"]],
            expected,
            "{machine} at {minutes}"
        );
    }
}

#[test]
fn a_machine_that_starts_does_not_hide_a_control_plane_that_is_down() {
    let state = |conditions: &[(&str, &str, i64)]| {
        let starting = object(&kinds::MACHINE, "a-1", None, json!({}));
        first_cluster(vec![with(cluster("a", json!({})), conditions), starting], after(5))["state"]
            .take()
    };
    assert_eq!(
        state(&[("Available", "False", 0), ("ControlPlaneAvailable", "False", 0)]),
        "starting"
    );
    assert_eq!(state(&[("Available", "False", 4), ("WorkersAvailable", "False", 4)]), "starting");
    assert_eq!(
        state(&[("Available", "False", 4), ("ControlPlaneAvailable", "False", 4)]),
        "unavailable"
    );
}

#[test]
fn a_control_planes_outdated_members_go_by_its_reconcilers_verdict() {
    let reference =
        json!({"apiGroup": kinds::CONTROL_PLANE_GROUP, "kind": "KubeadmControlPlane", "name": "a"});
    let plane = object(&kinds::KUBEADM_CONTROL_PLANE, "a", None, json!({"replicas": 3}));
    let member = |name, verdict| {
        joined(name, Some(&plane), &[("Available", "True", 1), ("UpToDate", verdict, 1)])
    };
    let members = [member("a-1", "True"), member("a-2", "False"), member("a-3", "True")];

    let objects =
        [&members[..], &[plane, cluster("a", json!({"controlPlaneRef": reference}))]].concat();
    let forecast = first_cluster(objects, after(5))["pools"][0]["forecast"].take();
    assert_eq!(forecast["next"], json!([{"machine": "a-2", "reason": "outdated"}]));
    assert_eq!((&forecast["floor"], &forecast["course"][1]), (&json!(3), &json!([4, 3])));
}

#[test]
fn a_large_pool_is_forecast_only_for_its_next_steps() {
    let spec = |version: &str| json!({"replicas": 500, "template": {"spec": {"version": version}}});
    let pool = object(&kinds::MACHINE_DEPLOYMENT, "a", None, spec("v1.34.1"));
    let set = object(&kinds::MACHINE_SET, "a-old", Some(&pool), spec("v1.34.0"));
    let machine = |index| joined(&format!("a-{index:03}"), Some(&set), &[("Available", "True", 1)]);
    let mut objects: Vec<Object> = (0..500).map(machine).collect();
    objects.extend([pool, set, cluster("a", json!({}))]);

    let forecast = first_cluster(objects, after(5))["pools"][0]["forecast"].take();
    assert_eq!(
        (&forecast["next"][0]["machine"], &forecast["floor"]),
        (&json!("a-000"), &json!(500))
    );
    assert!((5..50).contains(&forecast["next"].as_array().unwrap().len()), "{forecast}");
}

#[test]
fn an_update_has_only_the_clusters_that_look_different() {
    let mut live = Live::from_iter(["a", "b", "c"].map(|name| cluster(name, json!({}))));
    let mut viewer = Viewer::default();
    let first = look(&mut viewer, &live, after(5)).unwrap();
    assert!(look(&mut viewer, &live, after(6)).is_none());

    live.insert(Arc::new(object(&kinds::MACHINE, "b-1", None, json!({}))));
    let gone = live.remove(&kinds::CLUSTER.key("default", "c")).unwrap();
    viewer.touch(&gone, &live);
    let update = json!(look(&mut viewer, &live, after(7)).unwrap().since(Some(&first)));
    let changed: Vec<&Value> =
        update["clusters"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!((changed, &update["removed"]), (vec![&json!("b")], &json!(["default/c"])));
}

//! Pools that Remuda cannot step, and changes that act later.

use jiff::Timestamp;

use crate::desired::Desired;
use crate::desired::config::Config;
use crate::fleet::Dialect;
use crate::object::{Json, Write};
use crate::plan::{Certainty, Guard, Plan, offline};

const CLOSED: &str = "rollouts: {windows: [{days: [sat], start: '02:00', end: '04:00'}]}";
const CLUSTER: &str = "apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster\nmetadata: {name: c}\n";
const CORE: &str = "---\napiVersion: cluster.x-k8s.io/v1beta2";
const INFRASTRUCTURE: &str = "infrastructure.cluster.x-k8s.io";

/// On a Monday.
#[track_caller]
fn edited(text: &str, old: &str, new: &str, settings: &str) -> Plan {
    assert!(text.contains(old), "{old}");
    let side = |text: &str| Desired {
        config: Config::parse("remuda.yaml", settings).unwrap(),
        ..Desired::from_yaml(text)
    };
    let (desired, base) = side(&text.replace(old, new)).beside(Some(side(text)));
    let now: Timestamp = "2030-01-07T12:00:00Z".parse().unwrap();
    let plan = offline(&desired, base.as_ref(), Dialect::Upstream, now, &crate::plan::Dirty::All);
    assert_eq!(plan.errors, [], "{new}");
    plan
}

fn fate(plan: &Plan) -> Option<(Certainty, u32, u32)> {
    plan.pools.first().map(|pool| (pool.certainty, pool.remove, pool.create))
}

fn guards(plan: &Plan) -> Vec<Guard> {
    plan.held.iter().map(|hold| hold.guard()).collect()
}

fn workers(kind: &str, name: &str, infrastructure: &str) -> String {
    format!(
        "{CORE}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{clusterName: c, replicas: 3, template: {{spec: {{clusterName: c, \
         version: v1.34.3, bootstrap: {{dataSecretName: s}}, infrastructureRef: {{apiGroup: {INFRASTRUCTURE}, kind: {infrastructure}, name: p}}}}}}}}\n"
    )
}

fn machine_pool(kind: &str, spec: &str) -> String {
    let own = format!(
        "---\napiVersion: {INFRASTRUCTURE}/v1beta2\nkind: {kind}\nmetadata: {{name: p}}\nspec: {spec}\n"
    );
    [CLUSTER, &workers("MachinePool", "p", kind), &own].concat()
}

fn control_plane(kind: &str, spec: &str) -> String {
    let group = "controlplane.cluster.x-k8s.io";
    format!(
        "{CLUSTER}spec: {{controlPlaneRef: {{apiGroup: {group}, kind: {kind}, name: p}}}}\n---\napiVersion: {group}/v1beta1\nkind: {kind}\n\
         metadata: {{name: p}}\nspec: {{replicas: 3, version: v1.34.3, {spec}, machineTemplate: {{infrastructureRef: \
         {{apiVersion: {INFRASTRUCTURE}/v1, kind: XMachineTemplate, name: t}}}}}}\n"
    )
}

#[test]
fn each_providers_row_decides_what_is_replaced_and_what_waits() {
    use Certainty::{AtMost, Exact};
    let aws = machine_pool(
        "AWSMachinePool",
        "{maxSize: 5, awsLaunchTemplate: {instanceType: small, rootVolume: {size: 8}}}",
    );
    let still = aws.replace("maxSize", "refreshPreferences: {disable: true}, maxSize");
    let other = machine_pool("OtherMachinePool", "{size: small}");
    let rke2 = control_plane("RKE2ControlPlane", "agentConfig: {a: small}, strange: 8");
    let k0s = control_plane("K0sControlPlane", "k0sConfigSpec: {k0s: {a: 8}, args: [small]}");
    let talos = control_plane("TalosControlPlane", "controlPlaneConfig: {controlplane: small}");
    let deployment = [CLUSTER, &workers("MachineDeployment", "p", "XMachineTemplate")].concat();

    for (text, old, new, expected, waits) in [
        (&aws, "replicas: 3", "replicas: 4", Some((Exact, 0, 1)), false),
        (&aws, "replicas: 3", "replicas: 2", Some((Exact, 1, 0)), false),
        (&aws, "maxSize: 5", "maxSize: 6", None, false),
        (&aws, "small", "large", Some((Exact, 3, 3)), true),
        (&aws, "v1.34.3", "v1.34.4", Some((Exact, 3, 3)), true),
        (&aws, "size: 8", "size: 9", Some((Exact, 0, 0)), false),
        (&aws, "maxSize: 5", "strange: 1", Some((AtMost, 3, 3)), true),
        (&still, "small", "large", Some((Exact, 0, 0)), false),
        (&other, "small", "large", Some((AtMost, 3, 3)), true),
        (&rke2, "small", "large", Some((Exact, 3, 3)), true),
        (&rke2, "strange: 8", "strange: 9", Some((AtMost, 3, 3)), true),
        (&rke2, "replicas: 3", "replicas: 5", Some((Exact, 0, 2)), false),
        (&k0s, "v1.34.3", "v1.34.4", None, true),
        (&k0s, "a: 8", "a: 9", None, false),
        (&k0s, "small", "large", Some((Exact, 3, 3)), true),
        (&talos, "small", "large", Some((Exact, 3, 3)), true),
        (&deployment, "replicas: 3", "replicas: 3, strange: 1", Some((AtMost, 3, 3)), true),
    ] {
        let plan = edited(text, old, new, CLOSED);
        assert_eq!(
            (fate(&plan), guards(&plan) == [Guard::Window]),
            (expected, waits),
            "{new} in {text}"
        );
        let sent = plan.changes.iter().flat_map(|change| &change.writes);
        let has_edit = |write: &Write| matches!(write, Write::Apply(it) if ["large", "1.34.4", "\"strange\":1", "\"strange\":9"].iter().any(|word| it.spec().to_string().contains(word)));
        assert!(!waits || !sent.clone().any(has_edit), "{new} is sent");
    }
}

#[test]
fn a_rollout_for_later_is_sent_ahead_only_if_it_will_have_a_turn_and_a_window() {
    let pools = ["p", "q"].map(|name| workers("MachineDeployment", name, "XMachineTemplate"));
    let text = CLUSTER.to_owned() + &pools.concat();
    let booked = |time: &str, settings: &str| -> Vec<String> {
        let plan = edited(
            &text,
            "replicas: 3",
            &format!("replicas: 3, rollout: {{after: '{time}'}}"),
            settings,
        );
        assert_eq!(plan.pools.iter().map(|pool| pool.remove).sum::<u32>(), 6);
        let is_booked =
            |write: &&Write| matches!(write, Write::Apply(it) if it.has("/spec/rollout"));
        plan.changes
            .iter()
            .flat_map(|it| &it.writes)
            .filter(is_booked)
            .map(|it| it.key().name)
            .collect()
    };
    assert_eq!(booked("2030-01-12T03:00:00Z", CLOSED), ["p"]);
    assert_eq!(booked("2030-01-11T03:00:00Z", CLOSED), [""; 0]);
    assert_eq!(booked("2030-01-11T03:00:00Z", "rollouts: {maxPoolsPerCluster: 2}"), ["p", "q"]);
}

#[test]
fn a_reviewer_is_warned_of_what_only_fails_later() {
    let text = [CLUSTER, &workers("MachineDeployment", "p", "XMachineTemplate")].concat();
    let outage = "rollout: {strategy: {rollingUpdate: {maxUnavailable: 3}}}, template: {spec: {failureDomain: b,";
    for (old, new, warning) in [
        ("dataSecretName: s", "dataSecretName: other", "Secret default/other, which is not in Git"),
        ("template: {spec: {", outage, "no available machine"),
        ("replicas: 3", "replicas: 3, nothingLikeIt: 1", "unknown field `spec.nothingLikeIt`"),
    ] {
        let has_it = |plan: Plan| plan.warnings.iter().any(|it| it.message.contains(warning));
        assert!(has_it(edited(&text, old, new, "")), "{warning}");
        assert!(!has_it(edited(&text, "replicas: 3", "replicas: 4", "")), "{warning}");
    }
}

#[test]
fn lone_machines_count_as_loss() {
    let machine = |index: u32| {
        format!(
            "{CORE}\nkind: Machine\nmetadata: {{name: m{index}}}\nspec: {{clusterName: c, bootstrap: {{dataSecretName: s}}, \
             infrastructureRef: {{apiGroup: {INFRASTRUCTURE}, kind: XMachine, name: m{index}}}}}\n"
        )
    };
    let first = |count: u32| (0..count).map(machine).collect::<String>();
    let text = CLUSTER.to_owned() + &first(14);
    assert_eq!(edited(&text, &first(2), "", "").deletions().count(), 2);
    assert_eq!(guards(&edited(&text, &first(12), "", "")), [Guard::MaxShrink; 12]);
}

#[test]
fn only_a_hosted_control_plane_may_go_down_a_minor_version() {
    let own = control_plane("RKE2ControlPlane", "a: b")
        .replace("machineTemplate: {", "machineTemplate: {spec: {")
        .replace("name: t}", "name: t}}");
    let own = own.replace(
        &format!("apiVersion: {INFRASTRUCTURE}/v1,"),
        &format!("apiGroup: {INFRASTRUCTURE},"),
    );
    let hosted =
        own.split(", machineTemplate").next().unwrap().replace("RKE2", "AWSManaged") + "}\n";
    assert_eq!(guards(&edited(&own, "v1.34.3", "v1.33.3", "")), [Guard::VersionSkew]);
    assert_eq!(guards(&edited(&hosted, "v1.34.3", "v1.33.3", "")), []);
}

#[test]
fn an_edit_of_a_clusters_infrastructure_is_in_the_first_lines() {
    let text = format!(
        "{CLUSTER}---\napiVersion: {INFRASTRUCTURE}/v1\nkind: XCluster\nmetadata: {{name: c}}\nspec: {{zone: a}}\n"
    );
    let plan = edited(&text, "zone: a", "zone: b", "");
    assert!(
        crate::report::summary(&plan).contains("Infrastructure: edited in place for 1 cluster")
    );
    let page = crate::report::markdown::plan(&plan, &Default::default(), 60_000);
    assert!(page.split("<details>").next().unwrap().contains(r#"spec.zone: "a" -> "b""#), "{page}");
}

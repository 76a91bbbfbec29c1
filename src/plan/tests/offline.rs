//! Plans of one commit against another.

use jiff::Timestamp;
use serde_json::json;

use crate::desired::Desired;
use crate::fleet::Dialect;
use crate::object::names;
use crate::plan::*;

fn template(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{template: {{spec: {spec}}}}}\n---\n"
    )
}

fn pool(kind: &str, name: &str, template: &str) -> String {
    let reference =
        |kind: &str| format!("{{apiGroup: example.com, kind: {kind}, name: {template}}}");
    let (bootstrap, infrastructure) = (reference("XConfigTemplate"), reference("XMachineTemplate"));
    format!(
        "apiVersion: cluster.x-k8s.io/v1beta2\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {{clusterName: c, replicas: 3, template: \
         {{spec: {{clusterName: c, bootstrap: {{configRef: {bootstrap}}}, infrastructureRef: {infrastructure}}}}}}}\n---\n"
    )
}

fn fleet(name: &str, machine: &str) -> String {
    pool("MachineDeployment", name, name)
        + &template("XMachineTemplate", name, machine)
        + &template("XConfigTemplate", name, "{run: [a]}")
}

fn template_names(text: &str) -> Vec<String> {
    let objects = fresh_install(&Desired::from_yaml(text));
    objects
        .iter()
        .filter(|object| object.kind().is_template())
        .map(|object| object.name().to_owned())
        .collect()
}

fn change(before: &str, after: &str) -> Plan {
    offline(
        &Desired::from_yaml(after),
        Some(&Desired::from_yaml(before)),
        Dialect::Remuda,
        Timestamp::UNIX_EPOCH,
        &crate::plan::Dirty::All,
    )
}

/// Stored objects hold these. A change here needs a migration.
#[test]
fn golden_names_and_records() {
    let text = fleet("w", "{size: 2, tags: {b: 1, a: é}, disks: []}");
    assert_eq!(template_names(&text), ["w-5605c2c0b9", "w-34802f7f15"]);
    let plan = change("", &text);
    let annotations = |kind: &str, name: &str| {
        let change = plan.changes.iter().find(|change| change.key.kind.name == kind).unwrap();
        let [crate::object::Write::Apply(object)] = &change.writes[..] else { panic!() };
        serde_json::from_str::<serde_json::Value>(object.annotation(name).unwrap()).unwrap()
    };
    assert_eq!(
        annotations("XMachineTemplate", names::REVISION),
        json!({"format": 2, "template": "w", "apiVersion": "example.com/v1", "spec": {"template": {"spec": {"size": 2, "tags": {"a": "é", "b": 1}}}}})
    );
    assert_eq!(
        annotations("MachineDeployment", names::ADMITTED),
        json!({"replicas": 3, "templates": {
            "/spec/template/spec/bootstrap/configRef/name": {"name": "w-5605c2c0b9", "digest": "5605c2c0b9"},
            "/spec/template/spec/infrastructureRef/name": {"name": "w-34802f7f15", "digest": "34802f7f15"},
        }, "triggers": {
            "/spec/template/spec/bootstrap": {"configRef": {"apiGroup": "example.com", "kind": "XConfigTemplate", "name": "w-5605c2c0b9"}},
            "/spec/template/spec/infrastructureRef": {"apiGroup": "example.com", "kind": "XMachineTemplate", "name": "w-34802f7f15"},
        }})
    );
}

#[test]
fn only_content_rolls() {
    for (before, after, rolls) in [
        ("{a: 1, b: 2}", "{b: 2, a: 1.0}", false),
        ("{a: 1}", "{a: 1, b: null, c: []}", false),
        (
            "{kubeletExtraArgs: [{name: a}, {name: b}]}",
            "{kubeletExtraArgs: [{name: b}, {name: a}]}",
            false,
        ),
        ("{run: [a, b]}", "{run: [b, a]}", true),
        ("{a: 1}", "{a: 1, spot: {}}", true),
        ("{a: 1}", "{a: 1, b: false}", true),
        ("{a: 1, b: 2}", "{a: 1}", true),
        ("{a: 1}", "{a: '1'}", true),
    ] {
        let plan = change(&fleet("w", before), &fleet("w", after));
        assert_eq!(
            plan.pools.first().map(|pool| pool.remove),
            rolls.then_some(3),
            "{before} to {after}"
        );
        let rotated = plan.changes.iter().filter(|change| change.action == Action::Rotate);
        assert_eq!(
            plan.changes.iter().any(|change| change.key.kind.is_pool()),
            rolls,
            "{before} to {after}"
        );
        assert!(
            rotated.map(|change| &change.key.kind.name).eq(rolls.then_some("XMachineTemplate"))
        );
    }
}

#[test]
fn long_names_are_shortened_and_stay_apart() {
    let stem = "w".repeat(61);
    let mut names = template_names(
        &(fleet(&format!("{stem}a"), "{a: 1}") + &fleet(&format!("{stem}b"), "{a: 1}")),
    );
    assert!(names.iter().all(|name| names::is_dns_label(name)), "{names:?}");
    names.dedup();
    assert_eq!(names.len(), 4);
}

#[test]
fn what_no_pool_clones_from_keeps_its_name() {
    let unused = template("XMachineTemplate", "w", "{a: 1}");
    assert_eq!(template_names(&unused), ["w"]);
    assert_eq!(template_names(&(pool("MachinePool", "p", "w") + &unused)), ["w"]);
    let fixed = fleet("w", "{a: 1}").replace(
        "Template\nmetadata: {",
        "Template\nmetadata: {annotations: {remuda.dev/rotate: 'false'}, ",
    );
    assert_eq!(template_names(&fixed), ["w", "w"]);
}

#[test]
fn a_namesake_in_another_group_or_namespace_is_not_confused() {
    let namesake = |size: u32| template("XMachineTemplate", "w", &format!("{{a: {size}}}"));
    let others = |size| {
        namesake(size).replace("example.com", "other.example.com")
            + &namesake(size).replace("{name: w}", "{name: w, namespace: n2}")
    };
    let plan = change(&(fleet("w", "{a: 1}") + &others(1)), &(fleet("w", "{a: 1}") + &others(2)));
    assert_eq!(
        plan.changes.iter().map(|change| change.action).collect::<Vec<_>>(),
        [Action::Update; 2],
        "{}",
        crate::report::text::plan(&plan, false)
    );
    assert_eq!(plan.pools, []);
}

#[test]
fn a_large_shrink_is_held_and_a_small_one_is_not() {
    let sized = |replicas: u32| {
        let cluster = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: c}}";
        fleet("w", "{a: 1}").replace("replicas: 3", &format!("replicas: {replicas}")) + cluster
    };
    for (from, to, is_held) in
        [(30, 3, true), (30, 15, false), (11, 1, false), (12, 1, true), (1, 0, true)]
    {
        let plan = change(&sized(from), &sized(to));
        assert_eq!(
            (plan.held.len(), plan.pools.len()),
            (usize::from(is_held), usize::from(!is_held)),
            "{from} to {to}"
        );
    }
}

#[test]
fn offline_a_pool_whose_size_git_does_not_fix_loses_an_unknown_number() {
    let bounds = format!(
        "{{name: w, annotations: {{{}: '0', {}: '50'}}}}",
        names::AUTOSCALER_MIN,
        names::AUTOSCALER_MAX
    );
    for metadata in ["{name: w}", &bounds] {
        let unsized_fleet = |machine| {
            fleet("w", machine).replace("replicas: 3, ", "").replacen("{name: w}", metadata, 1)
        };
        let other = template("XMachineTemplate", "other", "{a: 1}");
        let stays = fleet("stays", "{a: 1}");
        for after in [unsized_fleet("{a: 2}"), other] {
            let mut plan = change(&(unsized_fleet("{a: 1}") + &stays), &(after + &stays));
            assert_eq!(
                (plan.pools[0].certainty, plan.limit_removals(100)),
                (Certainty::Unknown, false)
            );
        }
        assert_eq!(change(&unsized_fleet("{a: 1}"), &unsized_fleet("{a: 1}")).pools, []);
    }

    let only = fleet("w", "{a: 1}").replace("replicas: 3, ", "");
    let plan = change(&only, &template("XMachineTemplate", "other", "{a: 1}"));
    assert_eq!(plan.held[0].guard(), crate::plan::Guard::MaxShrink);
}

#[test]
fn a_machine_of_its_own_is_counted_both_ways() {
    let machine = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {name: m}, spec: {clusterName: c, \
        bootstrap: {dataSecretName: s}, infrastructureRef: {apiGroup: example.com, kind: XMachine, name: m}}}";
    let (without, with) = (fleet("w", "{a: 1}"), fleet("w", "{a: 1}") + machine);
    let counts =
        |plan: Plan| plan.pools.iter().map(|pool| (pool.create, pool.remove)).collect::<Vec<_>>();
    assert_eq!(
        [counts(change(&without, &with)), counts(change(&with, &without))],
        [[(1, 0)], [(0, 1)]]
    );
}

#[test]
fn what_a_change_releases_or_schedules_or_has_no_rule_is_a_bound() {
    let plain = fleet("w", "{a: 1}");
    let with = |setting: &str| plain.replace("replicas: 3", &format!("replicas: 3, {setting}"));
    let check = |status: &str| {
        format!(
            "{plain}{{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineHealthCheck, metadata: {{name: h}}, spec: {{
              clusterName: c, selector: {{matchLabels: {{cluster.x-k8s.io/deployment-name: w}}}},
              checks: {{unhealthyNodeConditions: [{{type: Ready, status: '{status}', timeoutSeconds: 0}}]}}}}}}"
        )
    };
    for (before, after) in [
        (with("paused: true"), plain.clone()),
        (with("rollout: {strategy: {type: OnDelete}}"), plain.clone()),
        (plain.clone(), with("rollout: {after: '2030-01-01T00:00:00Z'}")),
        (check("False"), check("True")),
        (plain.clone(), with("ofTheFuture: {a: 1}")),
        (plain.clone(), plain.replace("bootstrap:", "ofTheFuture: 1, bootstrap:")),
    ] {
        let pools = change(&before, &after).pools;
        let said: Vec<(Certainty, u32)> =
            pools.iter().map(|it| (it.certainty, it.remove)).collect();
        assert_eq!(said, [(Certainty::AtMost, 3)], "{before}{after}");
    }
    assert_eq!(change(&plain, &check("False")).pools, []);
}

#[test]
fn a_topologys_counts_are_guarded_as_a_pools_are() {
    let topology = |members: u32, pools: &str| {
        format!(
            "{{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {{name: c}}, spec: {{topology: {{
              classRef: {{name: k}}, version: v1.34.3, controlPlane: {{replicas: {members}}},
              workers: {{machineDeployments: [{pools}]}}}}}}}}"
        )
    };
    let both = "{class: w, name: a, replicas: 40}, {class: w, name: b, replicas: 40}";
    let base = Desired::from_yaml(&topology(3, both));
    for (members, pools, held) in [
        (1, both, Some("Cluster default/c stays at 3")),
        (3, "{class: w, name: a, replicas: 40}", Some("default/c-b stays at 40")),
        (3, &both.replacen("40", "2", 1), Some("default/c-a stays at 40")),
        (3, &both.replacen("40", "30", 1), None),
    ] {
        let desired = Desired::from_yaml(&topology(members, pools));
        let plan = offline(
            &desired,
            Some(&base),
            Dialect::Upstream,
            Timestamp::UNIX_EPOCH,
            &crate::plan::Dirty::All,
        );
        assert_eq!(plan.changes.is_empty(), held.is_some(), "{pools}");
        assert!(held.is_none_or(|held| plan.held[0].to_string().contains(held)), "{:?}", plan.held);
    }
}

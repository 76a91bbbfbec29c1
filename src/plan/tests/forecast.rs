//! What becomes of machines.

use expect_test::expect;

use super::case::settled;
use crate::object::{Json, kinds, names};
use crate::plan::Certainty;

#[test]
fn what_was_applied_has_no_changes_for_either_reconciler() {
    settled().says(expect![[r#"
        No changes.
    "#]]);

    settled().beside_upstream().says(expect![[r#"
        No changes.
    "#]]);
}

#[test]
fn a_new_image_is_a_new_template_and_a_rollout() {
    settled().edit("one.yaml", "image-1", "image-2").says(expect![[r#"
        Machines: 4 removed, 4 created.
        Objects: 1 rotated, 1 updated.

        MachineDeployment default/one-a
          4 created, 4 removed; at least 4 available and at most 5 in all
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [one.yaml:23]
        - one-a-1 (outdated)
        - one-a-2 (outdated)
        - one-a-3 (outdated)
        - one-a-4 (outdated)

        rotate SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)  [one.yaml:23]
          spec.template.spec.image: "image-1" -> "image-2"
        update MachineDeployment default/one-a  [one.yaml:37]
          spec.template.spec.infrastructureRef.name: "one-a-a4dff1e4ca" -> "one-a-532318a315"

        later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineDeployment default/one-a no longer uses it

        Writes:
          created SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)
          updated MachineDeployment default/one-a
    "#]]);
}

#[test]
fn a_shared_template_is_revised_once_for_all_its_clusters() {
    settled().edit("shared.yaml", "shared-1", "shared-2").says(expect![[r#"
        Machines: 3 removed, 3 created.
        Objects: 1 rotated, 2 updated.

        MachineDeployment default/two-a
          2 created, 2 removed; at least 2 available and at most 3 in all
          because of spec.template.spec.image in its SimMachineTemplate: "shared-1" -> "shared-2"  [shared.yaml:12]
          the autoscaler may change these counts
        - two-a-1 (outdated)
        - two-a-2 (outdated)

        MachineDeployment default/one-b
          1 created, 1 removed; at least 1 available and at most 2 in all
          because of spec.template.spec.image in its SimMachineTemplate: "shared-1" -> "shared-2"  [shared.yaml:12]
        - one-b-1 (outdated)

        rotate SimMachineTemplate default/shared-2113c13de1 (succeeds shared-64105ec17e)  [shared.yaml:12]
          spec.template.spec.image: "shared-1" -> "shared-2"
        update MachineDeployment default/one-b  [one.yaml:51]
          spec.template.spec.infrastructureRef.name: "shared-64105ec17e" -> "shared-2113c13de1"
        update MachineDeployment default/two-a  [two.yaml:33]
          spec.template.spec.infrastructureRef.name: "shared-64105ec17e" -> "shared-2113c13de1"

        later: SimMachineTemplate default/shared-64105ec17e is deleted once MachineDeployment default/two-a no longer uses it

        warning: two.yaml:27: MachineDeployment default/two-a: the autoscaler sizes this pool, so `replicas` counts only when the pool is created

        Writes:
          created SimMachineTemplate default/shared-2113c13de1 (succeeds shared-64105ec17e)
          updated MachineDeployment default/one-b
          updated MachineDeployment default/two-a
    "#]]);
}

#[test]
fn an_in_place_field_of_a_shared_template_reaches_the_machines_of_each_cluster() {
    settled().edit("shared.yaml", "cpus: 2", "cpus: 4").says(expect![[r#"
        Machines: 3 updated in place.
        Objects: 4 updated.

        MachineDeployment default/one-b
          1 updated in place
          because of spec.template.spec.cpus in its SimMachineTemplate: 2 -> 4  [shared.yaml:12]

        MachineDeployment default/two-a
          2 updated in place
          because of spec.template.spec.cpus in its SimMachineTemplate: 2 -> 4  [shared.yaml:12]

        update SimMachineTemplate default/shared-64105ec17e  [shared.yaml:12]
          spec.template.spec.cpus: 2 -> 4
        update 3 SimMachines (in place)
          spec.cpus: 2 -> 4
          in default/one-b-1, default/two-a-1, default/two-a-2

        Writes:
          updated SimMachineTemplate default/shared-64105ec17e
          updated SimMachine default/one-b-1 (in place)
          updated SimMachine default/two-a-1 (in place)
          updated SimMachine default/two-a-2 (in place)
    "#]]);
}

#[test]
fn an_edited_script_reaches_no_machine_that_exists() {
    settled().edit("shared.yaml", "first script", "second script").says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update Secret default/script  [shared.yaml:2]
          data.value: changed

        warning: shared.yaml:2: Secret default/script: the existing machines of MachineDeployment default/metal-a keep the old content; to replace them when it changes, annotate the pool with remuda.dev/roll-on-change: "true"
        warning: shared.yaml:2: Secret default/script: the existing machines of MachineDeployment default/one-a keep the old content; to replace them when it changes, annotate the pool with remuda.dev/roll-on-change: "true"
        warning: shared.yaml:2: Secret default/script: the existing machines of MachineDeployment default/one-b keep the old content; to replace them when it changes, annotate the pool with remuda.dev/roll-on-change: "true"
        warning: shared.yaml:2: Secret default/script: the existing machines of MachineDeployment default/two-a keep the old content; to replace them when it changes, annotate the pool with remuda.dev/roll-on-change: "true"

        Writes:
          updated Secret default/script
    "#]]);
}

#[test]
fn under_newest_the_marked_machine_still_goes_before_the_unhealthy_one() {
    settled()
        .after("marked")
        .after("unhealthy")
        .edit("one.yaml", "replicas: 4", "replicas: 2\n  deletion: {order: Newest}")
        .says(expect![[r#"
            Machines: 2 removed.
            Objects: 1 updated.

            MachineDeployment default/one-a
              0 created, 2 removed; at least 2 available and at most 4 in all
              because of spec.deletion in its MachineDeployment: (unset) -> {"order":"Newest"}  [one.yaml:32]
              because of spec.replicas in its MachineDeployment: 4 -> 2  [one.yaml:31]
              no machine is left in the failure domain south
            - one-a-2 (scale-down, marked for deletion)
            - one-a-4 (scale-down, unhealthy)

            update MachineDeployment default/one-a  [one.yaml:32]
              spec.deletion: (unset) -> {"order":"Newest"}
              spec.replicas: 4 -> 2

            Writes:
              updated MachineDeployment default/one-a
        "#]]);
}

#[test]
fn a_scale_down_that_empties_a_failure_domain_says_so() {
    let case = settled();
    let machines = case.live.machines(&kinds::MACHINE_DEPLOYMENT.key("default", "one-a"));
    let domain = |index: usize| machines[index].text("/status/failureDomain").unwrap().to_owned();
    let other = (1..4).map(domain).find(|other| *other != domain(0)).expect("capture it again");
    let named: Vec<&str> = machines[1..].iter().map(|machine| machine.name()).collect();

    let annotated = format!(
        "  name: one-a\n  annotations: {{{}: '{}'}}\n",
        names::DELETE_MACHINES,
        named.join(",")
    );
    let plan = case
        .edit("one.yaml", "  name: one-a\n", &annotated)
        .edit("one.yaml", "replicas: 4", "replicas: 1")
        .plan();
    assert_eq!(plan.pools[0].notes, [format!("no machine is left in the failure domain {other}")]);
}

#[test]
fn beside_upstream_a_victim_is_marked_before_the_pool_shrinks() {
    let case = settled().beside_upstream();
    let machines = case.live.machines(&kinds::MACHINE_DEPLOYMENT.key("default", "one-a"));
    let annotated = format!(
        "  name: one-a\n  annotations: {{{}: {}}}\n",
        names::DELETE_MACHINES,
        machines[2].name()
    );

    case.edit("one.yaml", "  name: one-a\n", &annotated)
        .edit("one.yaml", "replicas: 4", "replicas: 3")
        .says(expect![[r#"
            Machines: 1 removed.
            Objects: 2 updated.

            MachineDeployment default/one-a
              0 created, 1 removed; at least 3 available and at most 4 in all
              because of spec.replicas in its MachineDeployment: 4 -> 3  [one.yaml:32]
            - one-a-3 (scale-down, marked for deletion)

            update Machine default/one-a-3 (which machine goes)
              metadata.annotations[cluster.x-k8s.io/delete-machine]: (unset) -> "remuda.dev/remuda"
            update MachineDeployment default/one-a  [one.yaml:32]
              metadata.annotations[remuda.dev/delete-machines]: (unset) -> "one-a-3"
              spec.replicas: 4 -> 3

            Writes:
              updated Machine default/one-a-3 (which machine goes)
              updated MachineDeployment default/one-a
        "#]]);
}

#[test]
fn an_autoscaled_pool_is_planned_for_its_live_count() {
    settled()
        .after("autoscaled")
        .edit("two.yaml", "version: v1.34.3\n", "version: v1.34.2\n")
        .says(expect![[r#"
            Machines: 2 removed, 3 created.
            Objects: 1 updated.

            MachineDeployment default/two-a
              3 created, 2 removed; at least 2 available and at most 4 in all
              because of spec.template.spec.version in its MachineDeployment: "v1.34.3" -> "v1.34.2"  [two.yaml:31]
              the autoscaler may change these counts
            - two-a-1 (outdated)
            - two-a-2 (outdated)

            update MachineDeployment default/two-a  [two.yaml:31]
              spec.template.spec.version: "v1.34.3" -> "v1.34.2"

            warning: two.yaml:27: MachineDeployment default/two-a: the autoscaler sizes this pool, so `replicas` counts only when the pool is created

            Writes:
              updated MachineDeployment default/two-a
        "#]]);
}

#[test]
fn a_minimum_above_the_live_count_is_said_not_to_scale_the_pool() {
    settled().edit("two.yaml", "min-size: \"1\"", "min-size: \"5\"").says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update MachineDeployment default/two-a  [two.yaml:23]
          metadata.annotations[cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size]: "1" -> "5"

        warning: two.yaml:27: MachineDeployment default/two-a: it has 2 replicas, outside the autoscaler's range of 5 to 9; Remuda leaves the count alone, so scale the pool by hand if the autoscaler does not

        Writes:
          updated MachineDeployment default/two-a
    "#]]);
}

#[test]
fn a_kubeadm_control_plane_is_forecast_by_name() {
    let edited = |old: &str, new: &str| settled().beside_upstream().edit("metal.yaml", old, new);

    edited("echo one", "echo two").says(expect![[r#"
        Machines: 3 removed, 3 created.
        Objects: 1 updated.

        KubeadmControlPlane default/metal
          3 created, 3 removed; at least 3 available and at most 4 in all
          because of spec.kubeadmConfigSpec.preKubeadmCommands[0] in its KubeadmControlPlane: "(1 line not in the repository)" -> "echo two"  [metal.yaml:23]
        - second (outdated)
        - first (outdated)
        - third (outdated)

        update KubeadmControlPlane default/metal  [metal.yaml:23]
          spec.kubeadmConfigSpec.preKubeadmCommands[0]: "(1 line not in the repository)" -> "echo two"

        Writes:
          updated KubeadmControlPlane default/metal
    "#]]);

    for (old, new) in [
        ("image-1", "image-2"),
        ("v1.34.3", "v1.35.0"),
        ("\"110\"}", "\"110\"}, {name: v, value: '4'}"),
    ] {
        let pools = edited(old, new).plan().pools;
        let pool = pools.iter().find(|pool| pool.key.kind.is_control_plane()).unwrap();
        assert_eq!(
            (pool.certainty, pool.create, pool.min_available, pool.max_total),
            (Certainty::Exact, 3, 3, 4)
        );
        assert_eq!((pool.removals.len(), &*pool.removals[0].machine), (3, "second"), "{new}");
    }

    edited(
        "    preKubeadm",
        "    clusterConfiguration: {dns: {imageTag: v1.12.0}}\n    preKubeadm",
    )
    .says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update KubeadmControlPlane default/metal  [metal.yaml:23]
          spec.kubeadmConfigSpec.clusterConfiguration:
        +   dns:
        +     imageTag: v1.12.0

        warning: metal.yaml:23: KubeadmControlPlane default/metal: CoreDNS gets another image, so its Pods are restarted

        Writes:
          updated KubeadmControlPlane default/metal
    "#]]);

    let consent = "allowShrink: [{pool: default/metal, to: 1}]";
    edited("replicas: 3", "replicas: 1").configure(consent).says(expect![[r#"
        Machines: at most 2 removed.
        Objects: 1 updated.

        KubeadmControlPlane default/metal
          at most 0 created, 2 removed; at least 1 available and at most 3 in all
          because of spec.replicas in its KubeadmControlPlane: 3 -> 1  [metal.yaml:17]
          upstream picks at random among equally full failure domains; mark the victims
        - second (scale-down, oldest in the fullest failure domain)
        - first (scale-down, oldest in the fullest failure domain)

        update KubeadmControlPlane default/metal  [metal.yaml:17]
          spec.replicas: 3 -> 1

        Writes:
          updated KubeadmControlPlane default/metal
    "#]]);
    edited("replicas: 3", "replicas: 1").says(expect![[r#"
        Held back until someone acts: 1 change.

        held: KubeadmControlPlane default/metal stays at 3: the control plane would go below three members, to 1; to go ahead, add {pool: default/metal, to: 1} to allowShrink in remuda.yaml, or approve ecdbad76
    "#]]);

    let new = settled().edit("metal.yaml", "metal", "other").plan();
    assert_eq!(new.pools.iter().find(|pool| pool.key.name == "other").unwrap().create, 3);
}

#[test]
fn a_revision_in_a_format_of_the_future_stops_its_cluster_and_rolls_nothing() {
    let mut case = settled();
    let templates = case.live.of_kind(&kinds::SIM_MACHINE_TEMPLATE);
    let mut template =
        templates.map(|it| (**it).clone()).find(|it| it.name().starts_with("one-a")).unwrap();
    let record =
        template.annotation(names::REVISION).unwrap().replace("\"format\":2", "\"format\":3");
    template.annotate(names::REVISION, &record);
    case.live.insert(template.into());

    case.says(expect![[r#"
        Incomplete: there is more, held back by 1 error.
        error: SimMachineTemplate default/one-a: the annotation remuda.dev/revision of the live SimMachineTemplate default/one-a-a4dff1e4ca is damaged, or from a later release; restore it or upgrade Remuda, or else remove it and check `remuda plan`
    "#]]);
}

//! Turns and windows.

use expect_test::expect;

use super::case::{CLOSED, settled};
use crate::object::{Json, Write};

#[test]
fn one_pool_of_a_cluster_and_so_many_clusters_start() {
    settled()
        .configure("rollouts: {maxClusters: 1}")
        .edit("one.yaml", "image-1", "image-2")
        .edit("shared.yaml", "shared-1", "shared-2")
        .says(expect![[r#"
            Machines: 7 removed, 7 created.
            Objects: 2 rotated, 3 updated.
            Queued: 2 changes.

            held: MachineDeployment default/one-b waits for MachineDeployment default/one-a to finish rolling (maxPoolsPerCluster)
            held: MachineDeployment default/two-a waits for Cluster default/one or another cluster to finish rolling (maxClusters)

            MachineDeployment default/one-a
              4 created, 4 removed; at least 4 available and at most 5 in all
              because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [one.yaml:23]
            - one-a-1 (outdated)
            - one-a-2 (outdated)
            - one-a-3 (outdated)
            - one-a-4 (outdated)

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

            rotate SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)  [one.yaml:23]
              spec.template.spec.image: "image-1" -> "image-2"
            rotate SimMachineTemplate default/shared-2113c13de1 (succeeds shared-64105ec17e)  [shared.yaml:12]
              spec.template.spec.image: "shared-1" -> "shared-2"
            update 3 MachineDeployments
              spec.template.spec.infrastructureRef.name: to the new revision
              in default/one-a, default/one-b, default/two-a
            update MachineDeployment default/one-b (only Remuda's records)  [one.yaml:39]
            update MachineDeployment default/two-a (only Remuda's records)  [two.yaml:18]

            later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineDeployment default/one-a no longer uses it
            later: SimMachineTemplate default/shared-64105ec17e is deleted once MachineDeployment default/two-a no longer uses it

            warning: two.yaml:27: MachineDeployment default/two-a: the autoscaler sizes this pool, so `replicas` counts only when the pool is created

            Writes:
              created SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)
              created SimMachineTemplate default/shared-2113c13de1 (succeeds shared-64105ec17e)
              updated MachineDeployment default/one-a
              updated MachineDeployment default/one-b (only Remuda's records)
              updated MachineDeployment default/two-a (only Remuda's records)
        "#]]);
}

#[test]
fn a_stalled_cluster_keeps_its_turn_and_its_own_mend_gets_through() {
    let stalled = || settled().after("stalled").configure("rollouts: {maxClusters: 1}");

    stalled()
        .edit("team.yaml", "image-1", "broken")
        .edit("one.yaml", "image-1", "image-2")
        .says(expect![[r#"
            Machines: 5 removed, 4 created.
            Objects: 1 rotated, 1 updated.
            Queued: 1 change.

            held: MachineDeployment default/one-a waits for Cluster team/team or another cluster to finish rolling (maxClusters)

            MachineDeployment default/one-a
              4 created, 4 removed; at least 4 available and at most 5 in all
              because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [one.yaml:23]
            - one-a-1 (outdated)
            - one-a-2 (outdated)
            - one-a-3 (outdated)
            - one-a-4 (outdated)

            MachineDeployment team/team-a
              0 created, 1 removed; at least 1 available and at most 2 in all
            - team-a-2 (outdated)

            rotate SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)  [one.yaml:23]
              spec.template.spec.image: "image-1" -> "image-2"
            update MachineDeployment default/one-a (only Remuda's records)  [one.yaml:25]
            update MachineDeployment default/one-a  [one.yaml:37]
              spec.template.spec.infrastructureRef.name: "one-a-a4dff1e4ca" -> "one-a-532318a315"

            later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineDeployment default/one-a no longer uses it
            later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineSet team/team-a-59168d no longer uses it

            Writes:
              created SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)
              updated MachineDeployment default/one-a (only Remuda's records)
        "#]]);

    stalled().edit("team.yaml", "image-1", "mended").says(expect![[r#"
        Machines: 2 removed, 1 created.
        Objects: 1 rotated, 1 updated.

        MachineDeployment team/team-a
          1 created, 2 removed; at least 1 available and at most 2 in all
          because of spec.template.spec.image in its SimMachineTemplate: "broken" -> "mended"  [team.yaml:32]
        - team-a-1 (outdated, unhealthy)
        - team-a-2 (outdated)

        rotate SimMachineTemplate team/team-a-eecfda3a76 (succeeds team-a-faa101c18f)  [team.yaml:32]
          spec.template.spec.image: "broken" -> "mended"
        update MachineDeployment team/team-a  [team.yaml:47]
          spec.template.spec.infrastructureRef.name: "team-a-faa101c18f" -> "team-a-eecfda3a76"

        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineSet team/team-a-59168d no longer uses it
        later: SimMachineTemplate team/team-a-faa101c18f is deleted once MachineSet team/team-a-1f3608 no longer uses it

        Writes:
          created SimMachineTemplate team/team-a-eecfda3a76 (succeeds team-a-faa101c18f)
          updated MachineDeployment team/team-a
    "#]]);
}

#[test]
fn a_cluster_with_an_error_takes_no_turn() {
    settled()
        .configure("rollouts: {maxClusters: 1}")
        .edit("one.yaml", "image-1", "image-2")
        .edit("one.yaml", "kind: SimCluster, name: one", "kind: SimCluster, name: won")
        .edit("team.yaml", "image-1", "image-2")
        .says(expect![[r#"
            Incomplete: there is more, held back by 2 errors.
            Machines: 1 removed, 1 created.
            Objects: 1 rotated, 1 updated.

            MachineDeployment team/team-a
              1 created, 1 removed; at least 1 available and at most 2 in all
              because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [team.yaml:32]
            - team-a-1 (outdated)

            rotate SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)  [team.yaml:32]
              spec.template.spec.image: "image-1" -> "image-2"
            update MachineDeployment team/team-a  [team.yaml:47]
              spec.template.spec.infrastructureRef.name: "team-a-a4dff1e4ca" -> "team-a-532318a315"

            later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineDeployment default/one-a no longer uses it
            later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineDeployment team/team-a no longer uses it
            error: one.yaml:5: Cluster default/one: it needs SimCluster default/won, which is neither in Git nor live; add it
            error: one.yaml:5: Cluster default/one: the live Cluster is built on SimCluster default/one, which cannot be swapped; keep that name and kind

            Writes:
              created SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)
              updated MachineDeployment team/team-a
        "#]]);
}

#[test]
fn the_control_plane_goes_first_for_a_new_image_too() {
    settled().edit("metal.yaml", "image-1", "image-2").says(expect![[r#"
        Machines: 4 removed, 4 created.
        Objects: 1 rotated, 2 updated.
        Queued: 1 change.

        held: MachineDeployment default/metal-a waits for KubeadmControlPlane default/metal to roll first

        KubeadmControlPlane default/metal
          3 created, 3 removed; at least 3 available and at most 4 in all
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [metal.yaml:33]
        - second (outdated)
        - first (outdated)
        - third (outdated)

        MachineDeployment default/metal-a
          1 created, 1 removed; at least 1 available and at most 2 in all
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [metal.yaml:33]
        - metal-a-1 (outdated)

        rotate SimMachineTemplate default/metal-532318a315 (succeeds metal-a4dff1e4ca)  [metal.yaml:33]
          spec.template.spec.image: "image-1" -> "image-2"
        update KubeadmControlPlane default/metal  [metal.yaml:21]
          spec.machineTemplate.spec.infrastructureRef.name: "metal-a4dff1e4ca" -> "metal-532318a315"
        update MachineDeployment default/metal-a (only Remuda's records)  [metal.yaml:35]
        update MachineDeployment default/metal-a  [metal.yaml:47]
          spec.template.spec.infrastructureRef.name: "metal-a4dff1e4ca" -> "metal-532318a315"

        later: SimMachineTemplate default/metal-a4dff1e4ca is deleted once KubeadmControlPlane default/metal no longer uses it

        Writes:
          created SimMachineTemplate default/metal-532318a315 (succeeds metal-a4dff1e4ca)
          updated KubeadmControlPlane default/metal
          updated MachineDeployment default/metal-a (only Remuda's records)
    "#]]);
}

#[test]
fn a_pool_that_waits_for_one_part_gets_none_but_is_still_scaled() {
    let case = settled()
        .edit("team.yaml", "v1.34.3", "v1.35.0")
        .edit("team.yaml", "image-1", "image-2")
        .edit("team.yaml", "replicas: 1", "replicas: 2");

    case.says(expect![[r#"
        Machines: at most 2 removed, 3 created.
        Objects: 1 rotated, 2 updated.
        Queued: 1 change.

        held: MachineDeployment team/team-a waits for SimControlPlane team/team to roll first

        MachineDeployment team/team-a
          at most 3 created, 2 removed; at least 1 available and at most 3 in all
          because of spec.replicas in its MachineDeployment: 1 -> 2  [team.yaml:41]
          because of spec.template.spec.version in its MachineDeployment: "v1.34.3" -> "v1.35.0"  [team.yaml:45]
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [team.yaml:32]
          it grows while it waits, and those machines are replaced too
        - team-a-1 (outdated)

        rotate SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)  [team.yaml:32]
          spec.template.spec.image: "image-1" -> "image-2"
        update SimControlPlane team/team  [team.yaml:20]
          spec.version: "v1.34.3" -> "v1.35.0"
        update MachineDeployment team/team-a  [team.yaml:41]
          spec.replicas: 1 -> 2
        update MachineDeployment team/team-a  [team.yaml:41]
          spec.replicas: 1 -> 2
          spec.template.spec.infrastructureRef.name: "team-a-a4dff1e4ca" -> "team-a-532318a315"
          spec.template.spec.version: "v1.34.3" -> "v1.35.0"

        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineDeployment team/team-a no longer uses it

        Writes:
          created SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)
          updated SimControlPlane team/team
          updated MachineDeployment team/team-a
    "#]]);

    let plan = case.plan();
    let Some(Write::Apply(pool)) = plan.changes.last().unwrap().writes.last() else { panic!() };
    let live = case.live.get(pool.identity()).unwrap();
    assert_eq!(pool.value("/spec/template/spec"), live.value("/spec/template/spec"));
    assert_eq!(pool.count("/spec/replicas"), Some(2));
}

#[test]
fn a_control_plane_skips_no_minor_version() {
    settled().edit("team.yaml", "v1.34.3", "v1.36.0").says(expect![[r#"
        Machines: none touched.
        Objects: 2 updated.
        Held back until someone acts: 1 change.
        Queued: 1 change.

        held: SimControlPlane team/team cannot go from 1.34 to 1.36; go up one minor version at a time
        held: MachineDeployment team/team-a waits for SimControlPlane team/team to roll first

        update SimControlPlane team/team (only Remuda's records)  [team.yaml:17]
        update MachineDeployment team/team-a (only Remuda's records)  [team.yaml:34]
        update MachineDeployment team/team-a  [team.yaml:45]
          spec.template.spec.version: "v1.34.3" -> "v1.36.0"
        update SimControlPlane team/team  [team.yaml:20]
          spec.version: "v1.34.3" -> "v1.36.0"

        Writes:
          updated SimControlPlane team/team (only Remuda's records)
          updated MachineDeployment team/team-a (only Remuda's records)
    "#]]);
}

#[test]
fn a_window_holds_a_rollout_unless_its_cluster_is_expedited() {
    let rolling = |settings: &str| {
        settled().configure(&format!("rollouts: {{{CLOSED}{settings}}}")).edit(
            "team.yaml",
            "image-1",
            "image-2",
        )
    };

    rolling("").says(expect![[r#"
        Machines: 1 removed, 1 created.
        Objects: 1 rotated, 1 updated.
        Queued: 1 change.

        held: MachineDeployment team/team-a waits for the maintenance window that opens at 2030-01-12T02:00:00Z

        MachineDeployment team/team-a
          1 created, 1 removed; at least 1 available and at most 2 in all
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [team.yaml:32]
        - team-a-1 (outdated)

        rotate SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)  [team.yaml:32]
          spec.template.spec.image: "image-1" -> "image-2"
        update MachineDeployment team/team-a (only Remuda's records)  [team.yaml:34]
        update MachineDeployment team/team-a  [team.yaml:47]
          spec.template.spec.infrastructureRef.name: "team-a-a4dff1e4ca" -> "team-a-532318a315"

        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineDeployment team/team-a no longer uses it

        Writes:
          created SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)
          updated MachineDeployment team/team-a (only Remuda's records)
    "#]]);

    assert_eq!(rolling("").plan().next_opening().unwrap().to_string(), "2030-01-12T02:00:00Z");

    rolling(", expedite: {id: fire, clusters: [team/team]}").says(expect![[r#"
        Machines: 1 removed, 1 created.
        Objects: 1 rotated, 2 updated.

        MachineDeployment team/team-a
          1 created, 1 removed; at least 1 available and at most 2 in all
          because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [team.yaml:32]
        - team-a-1 (outdated)

        rotate SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)  [team.yaml:32]
          spec.template.spec.image: "image-1" -> "image-2"
        update MachineDeployment team/team-a  [team.yaml:47]
          spec.template.spec.infrastructureRef.name: "team-a-a4dff1e4ca" -> "team-a-532318a315"
        update Cluster team/team (the override is used up)
          metadata.annotations[remuda.dev/expedited]: (unset) -> "fire"

        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once MachineDeployment team/team-a no longer uses it

        Writes:
          created SimMachineTemplate team/team-a-532318a315 (succeeds team-a-a4dff1e4ca)
          updated MachineDeployment team/team-a
          updated Cluster team/team (the override is used up)
    "#]]);
}

//! What goes when Git drops it, and what stays.

use expect_test::expect;

use super::case::settled;
use crate::object::kinds;

#[test]
fn a_pool_goes_before_its_template() {
    settled().drop("one.yaml", "name: one-a").says(expect![[r#"
        Machines: 4 removed.
        Objects: 1 deleted.

        - delete MachineDeployment default/one-a

        MachineDeployment default/one-a
          0 created, 4 removed; at least 0 available and at most 4 in all
        - one-a-1 (its MachineDeployment is deleted)
        - one-a-2 (its MachineDeployment is deleted)
        - one-a-3 (its MachineDeployment is deleted)
        - one-a-4 (its MachineDeployment is deleted)

        later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineSet default/one-a-88bc10 no longer uses it

        Writes:
          deleted MachineDeployment default/one-a
    "#]]);
}

#[test]
fn a_pause_stops_a_prune() {
    settled().after("paused").drop("one.yaml", "name: one-b").says(expect![[r#"
        Held back until someone acts: 1 change.

        held: Cluster default/one was paused by hand, so changes to it wait; set spec.paused to false
    "#]]);
}

#[test]
fn a_renamed_pool_waits_for_its_successor() {
    settled().edit("one.yaml", "name: one-b", "name: one-c").says(expect![[r#"
        Machines: 1 removed, 1 created.
        Objects: 1 created.

        MachineDeployment default/one-b
          0 created, 1 removed; at least 0 available and at most 1 in all
        - one-b-1 (its MachineDeployment is deleted)

        MachineDeployment default/one-c
          1 created, 0 removed; at least 0 available and at most 1 in all

        create MachineDeployment default/one-c  [one.yaml:39]

        later: MachineDeployment default/one-b is deleted once MachineDeployment default/one-c is available

        Writes:
          created MachineDeployment default/one-c
    "#]]);
}

#[test]
fn a_renamed_cluster_is_a_new_one_and_the_old_one_stays() {
    settled().edit("two.yaml", "two", "too").says(expect![[r#"
        Machines: 2 created.
        Objects: 4 created.
        Held back until someone acts: 1 change.

        held: Cluster default/two is no longer in Git, and stays with all its machines; to destroy it, add default/two to allowDelete in remuda.yaml, or approve aca67c40

        MachineDeployment default/too-a
          2 created, 0 removed; at least 0 available and at most 2 in all
          the autoscaler may change these counts

        create SimControlPlane default/too  [two.yaml:13]
        create SimCluster default/too  [two.yaml:8]
        create Cluster default/too  [two.yaml:1]
        create MachineDeployment default/too-a  [two.yaml:18]

        later: MachineDeployment default/two-a is deleted once Cluster default/two is gone
        later: SimControlPlane default/two is deleted once Cluster default/two is gone
        later: SimCluster default/two is deleted once Cluster default/two is gone

        warning: two.yaml:27: MachineDeployment default/too-a: the autoscaler sizes this pool, so `replicas` counts only when the pool is created

        Writes:
          created SimControlPlane default/too
          created SimCluster default/too
          created Cluster default/too
          created MachineDeployment default/too-a
    "#]]);
}

#[test]
fn a_cluster_that_is_held_keeps_its_pools_its_secret_and_its_namespace() {
    settled().remove("team.yaml").says(expect![[r#"
        Held back until someone acts: 1 change.

        held: Cluster team/team is no longer in Git, and stays with all its machines; to destroy it, add team/team to allowDelete in remuda.yaml, or approve dd4b8f5d

        later: Namespace team is deleted once Cluster team/team is gone
        later: Secret team/script is deleted once Cluster team/team is gone
        later: MachineDeployment team/team-a is deleted once Cluster team/team is gone
        later: SimControlPlane team/team is deleted once Cluster team/team is gone
        later: SimCluster team/team is deleted once Cluster team/team is gone
        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once Cluster team/team is gone
    "#]]);
}

#[test]
fn with_consent_only_the_cluster_is_deleted_at_first() {
    settled().remove("team.yaml").configure("allowDelete: [team/team]").says(expect![[r#"
        Destroys 1 cluster.
        Machines: 1 removed.
        Objects: 1 deleted.

        - delete Cluster team/team

        MachineDeployment team/team-a
          0 created, 1 removed; at least 0 available and at most 1 in all
        - team-a-1 (its Cluster is deleted)

        later: Namespace team is deleted once Cluster team/team is gone
        later: Secret team/script is deleted once Cluster team/team is gone
        later: MachineDeployment team/team-a is deleted once Cluster team/team is gone
        later: SimControlPlane team/team is deleted once Cluster team/team is gone
        later: SimCluster team/team is deleted once Cluster team/team is gone
        later: SimMachineTemplate team/team-a-a4dff1e4ca is deleted once Cluster team/team is gone

        Writes:
          deleted Cluster team/team
    "#]]);
}

#[test]
fn what_a_cluster_is_built_on_cannot_be_dropped_alone() {
    settled().drop("two.yaml", "kind: SimCluster\n").says(expect![[r#"
        Incomplete: there is more, held back by 1 error.

        later: SimCluster default/two is deleted once Cluster default/two no longer uses it
        error: two.yaml:5: Cluster default/two: it needs SimCluster default/two, which Git has dropped; put that back, or remove this too
    "#]]);

    settled().drop("two.yaml", "kind: SimControlPlane\n").says(expect![[r#"
        Incomplete: there is more, held back by 1 error.

        later: SimControlPlane default/two is deleted once Cluster default/two no longer uses it
        error: two.yaml:6: Cluster default/two: it needs SimControlPlane default/two, which Git has dropped; put that back, or remove this too
    "#]]);
}

#[test]
fn one_clusters_error_stops_no_other_clusters_update_or_deletion() {
    settled()
        .drop("two.yaml", "kind: SimCluster\n")
        .drop("one.yaml", "name: one-b")
        .edit("team.yaml", "replicas: 1", "replicas: 2")
        .says(expect![[r#"
            Incomplete: there is more, held back by 1 error.
            Machines: 1 removed, 1 created.
            Objects: 1 deleted, 1 updated.

            - delete MachineDeployment default/one-b

            MachineDeployment default/one-b
              0 created, 1 removed; at least 0 available and at most 1 in all
            - one-b-1 (its MachineDeployment is deleted)

            MachineDeployment team/team-a
              1 created, 0 removed; at least 1 available and at most 2 in all
              because of spec.replicas in its MachineDeployment: 1 -> 2  [team.yaml:41]

            update MachineDeployment team/team-a  [team.yaml:41]
              spec.replicas: 1 -> 2

            later: SimCluster default/two is deleted once Cluster default/two no longer uses it
            error: two.yaml:5: Cluster default/two: it needs SimCluster default/two, which Git has dropped; put that back, or remove this too

            Writes:
              updated MachineDeployment team/team-a
              deleted MachineDeployment default/one-b
        "#]]);
}

#[test]
fn too_many_machines_do_not_go_in_one_commit() {
    settled()
        .configure("maxShrink: {machines: 2}")
        .drop("one.yaml", "name: one-a")
        .says(expect![[r#"
            Held back until someone acts: 1 change.

            held: MachineDeployment default/one-a stays at 4: the cluster would lose 4 of its 5 machines within an hour; to go ahead, add {pool: default/one-a, to: 0} to allowShrink in remuda.yaml, or approve 745993f9

            later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineSet default/one-a-88bc10 no longer uses it
        "#]]);
}

#[test]
fn an_empty_source_deletes_nothing() {
    let files = ["metal.yaml", "one.yaml", "shared.yaml", "team.yaml", "two.yaml"];
    let plan = files.into_iter().fold(settled(), |case, file| case.remove(file)).plan();
    let guards: Vec<String> = plan.held.iter().map(|hold| hold.guard().name()).collect();
    assert_eq!(guards, ["emptySource", "allowDelete", "allowDelete", "allowDelete", "allowDelete"]);
    assert!(plan.changes.is_empty() && plan.pools.is_empty());
}

#[test]
fn a_cluster_that_has_vanished_is_not_built_again() {
    settled().without(kinds::CLUSTER, "two").without(kinds::SIM_CLUSTER, "two").says(expect![[r#"
        Held back until someone acts: 1 change.

        held: Cluster default/two was deleted or moved away, and is not built again unasked; remove it from Git, or run `remuda resume default/two`
    "#]]);
}

#[test]
fn a_victim_that_is_misnamed_holds_the_scale_down_and_its_name() {
    let named = "  name: one-a\n  annotations: {remuda.dev/delete-machines: nobody}\nspec:";
    settled()
        .edit("one.yaml", "  name: one-a\nspec:", named)
        .edit("one.yaml", "replicas: 4", "replicas: 3")
        .says(expect![[r#"
            Held back until someone acts: 1 change.

            held: MachineDeployment default/one-a stays at 4: remuda.dev/delete-machines names nobody, which is none of its machines, so another would go; correct the name or take it out
        "#]]);
}

#[test]
fn a_renamed_pool_waits_for_its_window() {
    let closed = format!("rollouts: {{{}}}", super::case::CLOSED);
    let case = settled().configure(&closed).edit("one.yaml", "name: one-b", "name: one-c");
    let guards: Vec<String> = case.plan().held.iter().map(|hold| hold.guard().name()).collect();
    assert_eq!(guards, ["window"]);

    // Nothing takes its place, so this is a scale-down.
    let plan = settled().configure(&closed).drop("one.yaml", "name: one-b").plan();
    assert_eq!((plan.held.len(), plan.deletions().count()), (0, 1));
}

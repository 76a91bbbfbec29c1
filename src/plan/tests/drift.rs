//! What was changed by hand, and the plans of single clusters that put it right.

use std::sync::Arc;

use expect_test::expect;

use super::case::{CLOSED, Case, settled};
use crate::object::kinds;
use crate::plan::unit::UnitId;
use crate::plan::{Dirty, Plan};
use crate::report::{self, Commits};

#[test]
fn a_count_is_put_back_and_its_writer_named() {
    settled().after("scaled").says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update MachineDeployment default/one-a (changed outside Git)  [one.yaml:31]
          spec.replicas: 6 -> 4

        Writes:
          updated MachineDeployment default/one-a (changed outside Git). Put back: spec.replicas was changed by kubectl-patch
    "#]]);
}

#[test]
fn a_flag_in_a_keyed_list_is_put_back() {
    settled().after("argument-edited").says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update KubeadmControlPlane default/metal (changed outside Git)  [metal.yaml:26]
          spec.kubeadmConfigSpec.joinConfiguration.nodeRegistration.kubeletExtraArgs[0].value: "9" -> "110"

        Writes:
          updated KubeadmControlPlane default/metal (changed outside Git). Put back: spec.kubeadmConfigSpec.joinConfiguration.nodeRegistration.kubeletExtraArgs[0].value was changed by kubectl-patch
    "#]]);
}

#[test]
fn what_was_admitted_is_restored_outside_any_window() {
    settled().after("downgraded").configure(&format!("rollouts: {{{CLOSED}}}")).says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update MachineDeployment default/one-a (changed outside Git)  [one.yaml:35]
          spec.template.spec.version: "v1.34.0" -> "v1.34.3"

        Writes:
          updated MachineDeployment default/one-a (changed outside Git). Put back: spec.template.spec.version was changed by kubectl-patch
    "#]]);
}

#[test]
fn a_rollout_that_was_started_by_hand_lets_no_commit_past_a_window() {
    settled()
        .after("downgraded")
        .configure(&format!("rollouts: {{{CLOSED}}}"))
        .edit("one.yaml", "image-1", "image-2")
        .says(expect![[r#"
            Machines: 4 removed, 4 created.
            Objects: 1 rotated, 1 updated.
            Queued: 1 change.

            held: MachineDeployment default/one-a waits for the maintenance window that opens at 2030-01-12T02:00:00Z

            MachineDeployment default/one-a
              4 created, 4 removed; at least 4 available and at most 5 in all
              because of spec.template.spec.version in its MachineDeployment: "v1.34.0" -> "v1.34.3"  [one.yaml:35]
              because of spec.template.spec.image in its SimMachineTemplate: "image-1" -> "image-2"  [one.yaml:23]
            - one-a-1 (outdated)
            - one-a-2 (outdated)
            - one-a-3 (outdated)
            - one-a-4 (outdated)

            rotate SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)  [one.yaml:23]
              spec.template.spec.image: "image-1" -> "image-2"
            update MachineDeployment default/one-a  [one.yaml:35]
              spec.template.spec.version: "v1.34.0" -> "v1.34.3"
            update MachineDeployment default/one-a  [one.yaml:37]
              spec.template.spec.infrastructureRef.name: "one-a-a4dff1e4ca" -> "one-a-532318a315"
              spec.template.spec.version: "v1.34.0" -> "v1.34.3"

            later: SimMachineTemplate default/one-a-a4dff1e4ca is deleted once MachineDeployment default/one-a no longer uses it

            Writes:
              created SimMachineTemplate default/one-a-532318a315 (succeeds one-a-a4dff1e4ca)
              updated MachineDeployment default/one-a
        "#]]);
}

#[test]
fn drift_stays_where_it_is_only_reported_or_contested_or_its_cluster_suspended() {
    let mut case = settled().after("scaled");
    case.restrictions.contested.clone_from(&case.edited);

    case.says(expect![[r#"
        Held back until someone acts: 1 change.

        held: MachineDeployment default/one-a: spec.replicas was changed by kubectl-patch; it keeps coming back, so Remuda leaves it for a while; stop that writer, or list the field under `ignore`
    "#]]);

    case.restrictions.only_reports_drift = true;

    case.says(expect![[r#"
        Held back until someone acts: 1 change.

        held: MachineDeployment default/one-a: spec.replicas was changed by kubectl-patch; --drift report leaves it so
    "#]]);

    settled().after("scaled").after("suspended").says(expect![[r#"
        Held back until someone acts: 1 change.

        held: Cluster default/one is suspended, so changes to it wait; remove its annotation remuda.dev/suspend
    "#]]);
}

#[test]
fn a_secret_shows_nowhere_not_even_from_kubectls_annotation() {
    let case = settled().after("script-edited");

    case.says(expect![[r#"
        Machines: none touched.
        Objects: 1 updated.

        update Secret default/script (changed outside Git)  [shared.yaml:2]
          data.value: changed
          data.extra: "(hidden)" -> (unset)

        Writes:
          updated Secret default/script (changed outside Git). Put back: data.value was changed by kubectl-patch, data.extra was added by kubectl-patch
    "#]]);

    let plan = case.plan();
    let shown =
        format!("{} {:?}", report::json::plan(&plan, &Commits::default()), plan.changes[0].event);
    assert!(!shown.contains("marker") && !shown.contains("bWFya2Vy"), "{shown}");
}

/// The plan of the edited clusters alone, and whether it may be carried out and will then do.
fn of_dirty_clusters(case: &Case, last: &Plan) -> (Plan, bool, bool) {
    let dirty = Dirty::clusters_of(&case.edited, last).unwrap();
    let plan = case.plan_of(&dirty);
    let (may_apply, is_enough) = (dirty.may_apply(&plan), dirty.is_settled_by(&plan));
    (plan, may_apply, is_enough)
}

#[test]
fn the_dirty_clusters_alone_get_the_writes_that_the_whole_fleet_would() {
    let writes =
        |plan: &Plan| plan.changes.iter().map(|change| change.writes.clone()).collect::<Vec<_>>();
    let last = settled().plan();
    for (case, drafted) in [
        (settled().after("scaled"), "one"),
        (settled().after("downgraded"), "one"),
        (settled().after("argument-edited"), "metal"),
        (settled().after("script-edited"), "metal one two"),
        (settled().without(kinds::SECRET, "script"), "metal one two"),
        (settled().after("scaled").after("argument-edited"), "metal one"),
    ] {
        let (plan, may_apply, _) = of_dirty_clusters(&case, &last);
        assert!(may_apply && !plan.changes.is_empty(), "{:?}", case.edited);
        assert_eq!(writes(&plan), writes(&case.plan()));

        // A unit that was not drafted again has the very summary that it had.
        let mut fresh = Vec::new();
        for (unit, summary) in &plan.summaries {
            if let UnitId::Cluster(cluster) = unit
                && !Arc::ptr_eq(summary, &last.summaries[unit])
            {
                fresh.push(&*cluster.name);
            }
        }
        assert_eq!(fresh.join(" "), drafted);
    }
}

#[test]
fn a_hold_in_another_cluster_calls_for_no_plan_of_the_fleet_and_a_new_one_does() {
    let held = || {
        settled()
            .configure(&format!("rollouts: {{{CLOSED}}}"))
            .after("stalled")
            .edit("team.yaml", "image-1", "broken")
            .drop("metal.yaml", "name: metal")
    };
    let last = held().plan();
    assert!(!last.held.is_empty() && last.errors.is_empty());

    let verdict = |happening: &str| {
        let mut case = held();
        case.edited.clear();
        let (_, may_apply, is_enough) = of_dirty_clusters(&case.after(happening), &last);
        (may_apply, is_enough)
    };
    assert_eq!(verdict("script-edited"), (true, true));
    assert_eq!(verdict("suspended"), (true, false));
}

#[test]
fn only_a_plan_of_the_fleet_starts_a_rollout_or_deletes() {
    let last = settled().after("paused").plan();
    for case in [
        settled().edit("one.yaml", "image-1", "image-2"),
        settled().drop("one.yaml", "name: one-b"),
    ] {
        let (plan, may_apply, is_enough) = of_dirty_clusters(&case.after("downgraded"), &last);
        assert!(!plan.changes.is_empty() && !may_apply && !is_enough);
    }
}

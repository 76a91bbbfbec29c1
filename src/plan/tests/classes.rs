//! Offline previews of a Cluster that is made from a class.

use jiff::Timestamp;

use crate::desired::Desired;
use crate::desired::config::Config;
use crate::fleet::Dialect;
use crate::plan::{Certainty, Guard, Plan, offline};

const FLEET: &str = include_str!("../../../tests/fixtures/kubeadm-class.yaml");
const CLOSED: &str = "rollouts: {windows: [{days: [sat], start: '02:00', end: '04:00'}]}";

#[track_caller]
fn edited(text: &str, old: &str, new: &str) -> Plan {
    assert!(text.contains(old), "{old}");
    let side = |text: &str| Desired {
        config: Config::parse("remuda.yaml", CLOSED).unwrap(),
        ..Desired::from_yaml(text)
    };
    let now: Timestamp = "2030-01-07T12:00:00Z".parse().unwrap();
    offline(
        &side(&text.replace(old, new)),
        Some(&side(text)),
        Dialect::Upstream,
        now,
        &crate::plan::Dirty::All,
    )
}

/// Each pool with what it loses and gains, a bound marked by `<`, and whether the change waits.
fn outcome(plan: &Plan) -> (String, bool) {
    assert_eq!(plan.errors, []);
    let describe = |pool: &crate::plan::PoolForecast| match pool.certainty {
        Certainty::Exact => format!("{} -{} +{}", pool.key.name, pool.remove, pool.create),
        Certainty::AtMost => format!("{} <-{} +{}", pool.key.name, pool.remove, pool.create),
        Certainty::Unknown => format!("{} ?", pool.key.name),
    };
    let waits = plan.held.iter().any(|hold| hold.guard() == Guard::Window);
    (plan.pools.iter().map(describe).collect::<Vec<String>>().join(", "), waits)
}

#[test]
fn each_edit_reaches_the_pools_that_it_renders_into() {
    for (old, new, expected, waits) in [
        ("workers, replicas: 1", "workers, replicas: 4", "a-workers -0 +3", false),
        ("{replicas: 1}", "{replicas: 3}", "a -0 +2", false),
        ("value: first", "value: second", "a -1 +1", true),
        ("echo worker", "echo again", "a-workers -1 +1", true),
        ("5ms", "6ms", "a -1 +1", true),
        (
            "name: workers, replicas",
            "failureDomain: b, name: workers, replicas",
            "a-workers -1 +1",
            true,
        ),
        ("name: workers, replicas", "minReadySeconds: 5, name: workers, replicas", "", false),
        ("version: v1.32.0", "version: v1.33.0", "a-workers -1 +1, a -1 +1", true),
        // The control plane rolls at each step, and the workers once.
        ("version: v1.32.0", "version: v1.34.0", "a-workers -1 +1, a -2 +2", true),
        // The bootstrap template has the other's name in it.
        ("1ms", "2ms", "a-workers <-2 +2", true),
        (
            "name: workers, replicas",
            "rollout: {after: '2030-01-12T03:00:00Z'}, name: workers, replicas",
            "a-workers <-1 +1",
            true,
        ),
    ] {
        assert_eq!(outcome(&edited(FLEET, old, new)), (expected.to_owned(), waits), "{new}");
    }
}

#[test]
fn a_preview_points_at_the_cause_or_says_that_nothing_is_rendered_anew() {
    let text = |old: &str, new: &str| crate::report::text::plan(&edited(FLEET, old, new), false);
    for (old, new, part) in [
        (
            "value: first",
            "value: second",
            "the variable `word` reaches it through the patch `word`",
        ),
        ("echo {{ .word }}", "say {{ .word }}", "the patch `word` is edited"),
        (
            "echo worker",
            "echo again",
            "because of spec.template.spec.preKubeadmCommands[0] in its KubeadmConfigTemplate",
        ),
        (
            "echo {{ .word }}",
            "echo {{ .word | trim }}",
            "Renders the same as before for 1 cluster.",
        ),
    ] {
        assert!(text(old, new).contains(part), "{}", text(old, new));
    }
}

#[test]
fn what_would_stall_a_cluster_is_an_error_before_the_merge() {
    let plain = FLEET.replace("  kubernetesVersions: [v1.32.0, v1.33.0, v1.34.0]\n", "");
    for (text, old, new, part) in [
        (FLEET, "{class: w,", "{class: x,", "no worker class `x`"),
        (FLEET, "- class: w", "- class: other", "no worker class `w`"),
        (FLEET, "{name: word, value: first}", "{name: wrod, value: first}", "did you mean `word`"),
        (
            FLEET,
            "variables: [{name: word, value: first}]",
            "variables: []",
            "requires the variable `word`",
        ),
        (FLEET, "value: first", "value: 1", "must be a string"),
        (FLEET, "maxLength: 20", "pattern: '^s'", "must match ^s"),
        (FLEET, "value: first", "value: -first", "breaks the rule `!self.startsWith('-')`"),
        (
            FLEET,
            "kubeadmConfigSpec/preKubeadmCommands/-",
            "kubeadmConfigSpec/files/-",
            "has no parent",
        ),
        (FLEET, "{template: \"echo {{ .word }}\"}", "{variable: other}", "`other` is not set"),
        (FLEET, "echo {{ .word }}", "[{{ .word }}]", "would be refused"),
        (FLEET, "{{ .word }}", "{{ randInt 1 9 }}", "for ever"),
        (FLEET, "infrastructureRef.name", "bootstrap.configRef.name", "for ever"),
        (FLEET, "DevClusterTemplate", "OtherClusterTemplate", "cannot change to OtherCluster"),
        (FLEET, "version: v1.32.0", "version: v1.33.5", "lists no version v1.33.5"),
        (&plain, "version: v1.32.0", "version: v1.34.0", "skips a minor version"),
        (&plain, "version: v1.32.0", "version: v1.31.0", "cannot go down"),
    ] {
        let plan = edited(text, old, new);
        assert!(plan.errors.iter().any(|it| it.message.contains(part)), "{new}: {:?}", plan.errors);
        assert!(plan.changes.iter().all(|it| it.key.kind.name != "Cluster"), "{new}");
    }
}

#[test]
fn a_patch_that_remuda_cannot_run_gives_a_bound_when_its_inputs_change() {
    let lacking = FLEET.replace("{{ .word }}", "{{ camelcase .word }}");
    let external = FLEET.replace(
        "  patches:\n",
        "  patches:\n    - {name: x, external: {generatePatchesExtension: mine}}\n",
    );
    for (text, old, new, expected, waits) in [
        (&lacking, "value: first", "value: second", "a <-1 +1", true),
        (&lacking, "{replicas: 1}", "{replicas: 3}", "a -0 +2", false),
        (&lacking, "echo worker", "echo again", "a-workers -1 +1", true),
        (&external, "value: first", "value: second", "a-workers <-1 +1, a -1 +1", true),
    ] {
        assert_eq!(outcome(&edited(text, old, new)), (expected.to_owned(), waits), "{new}");
    }
    let plan = edited(&lacking, "value: first", "value: second");
    assert!(plan.pools[0].notes.iter().any(|note| note.contains("`camelcase`")));
}

#[test]
fn a_class_whose_clusters_are_elsewhere_is_edited_in_place_and_unknown() {
    let (class, _) = FLEET.rsplit_once("---\n").unwrap();
    let plan = edited(class, "echo worker", "echo again");
    assert_eq!(outcome(&plan), ("a ?".to_owned(), false));
    assert!(plan.changes.iter().any(|it| it.key.name == "a" && it.key.kind.name == "ClusterClass"));
}

use proptest::prelude::*;
use serde_json::json;

use super::staleness::fits;
use super::*;
use crate::fleet::Health;

/// Each word is a machine, oldest first: its domain, then `o` for outdated, `m` for marked, `u` for
/// unsound.
fn plane(replicas: u32, surge: u32, machines: &str) -> Plane {
    let member = |(index, word): (usize, &str)| Member {
        machine: Machine {
            name: index.to_string(),
            created: Timestamp::from_second(index as i64).ok(),
            domain: Some(word[..1].to_owned()),
            marked: word.contains('m'),
            health: if word.contains('u') { Health::Unhealthy } else { Health::Available },
            ..Machine::default()
        },
        is_outdated: word.contains('o'),
        is_sound: !word.contains('u'),
    };
    Plane {
        replicas,
        surge,
        domains: ["A", "B", "C"].map(str::to_owned).into(),
        policy: Policy { dialect: Dialect::Upstream, ..Policy::default() },
        members: machines.split_whitespace().enumerate().map(member).collect(),
    }
}

#[test]
fn each_step() {
    for (replicas, surge, machines, expected) in [
        (3, 1, "A B C", "done"),
        (3, 1, "", "create A"),
        (3, 1, "A", "create B"),
        (3, 1, "Au", "wait 0"),
        (3, 1, "Ao Bo Co", "create A"),
        (3, 1, "Bo Co A", "create B"),
        (3, 0, "Ao Bo Co", "remove 0"),
        (3, 1, "Ao Bo Co B", "remove 1"),
        (3, 1, "Ao Bo Co Bu", "wait 3"),
        (3, 1, "Ao Bo Cou A", "remove 2"),
        (3, 1, "Ao Bo Cou Am", "wait 2"),
        (3, 1, "Ao Bom Co Am", "remove 1"),
        (3, 1, "A A B B X", "remove 4"),
        (3, 1, "A B B C", "remove 1"),
    ] {
        let found = match step(&plane(replicas, surge, machines)) {
            PlaneStep::Done => "done".to_owned(),
            PlaneStep::Create(domain) => format!("create {}", domain.unwrap()),
            PlaneStep::Remove(victim) => format!("remove {}", victim.index),
            PlaneStep::Wait(PlaneWait::Deleting(name) | PlaneWait::Unsound(name)) => {
                format!("wait {name}")
            }
        };
        assert_eq!(found, expected, "{machines} to {replicas}");
    }
}

#[test]
fn a_tie_between_domains_matters_only_at_a_scale_down() {
    assert!(forecast(plane(1, 1, "A B C")).is_left_to_chance);
    assert!(!forecast(plane(3, 1, "Ao Bo Co")).is_left_to_chance);
    assert_eq!(forecast(plane(3, 1, "Ao Bou Co")).obstacle, Some(PlaneWait::Unsound("1".into())));
}

#[test]
fn what_makes_a_configuration_outdated() {
    let node = |name: &str| json!({"nodeRegistration": {"name": name}});
    let joined = json!({"joinConfiguration": {"controlPlane": {}, "discovery": {"a": 1}}, "format": "cloud-config"});
    for (config, wanted, is_current) in [
        (
            joined.clone(),
            json!({"files": [], "clusterConfiguration": {"dns": {"imageTag": "1"}}}),
            true,
        ),
        (joined.clone(), json!({"initConfiguration": node("a")}), true),
        (joined.clone(), json!({"joinConfiguration": node("a")}), false),
        (joined.clone(), json!({"joinConfiguration": {"nodeRegistration": {"taints": []}}}), false),
        (joined, json!({"preKubeadmCommands": ["a"]}), false),
        (json!({"initConfiguration": node("a")}), json!({"joinConfiguration": node("a")}), true),
        (
            json!({"initConfiguration": node("a")}),
            json!({"initConfiguration": node("a"), "joinConfiguration": node("b")}),
            true,
        ),
        (
            json!({"initConfiguration": node("a")}),
            json!({"initConfiguration": node("b"), "joinConfiguration": node("b")}),
            false,
        ),
    ] {
        assert_eq!(fits(&config, &wanted), is_current, "{config} against {wanted}");
    }
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn a_forecast_ends_at_size_with_nothing_outdated_and_keeps_its_bounds(
        replicas in prop::sample::select(vec![1u32, 3, 5]),
        surge in 0..2u32,
        words in prop::collection::vec("[ABCX]o?m?", 0..7),
    ) {
        let before = plane(replicas, surge, &words.join(" "));
        let (count, found) = (words.len() as u32, forecast(before.clone()));
        prop_assert_eq!(count + found.create - found.removals.len() as u32, replicas);
        for member in before.members.iter().filter(|member| member.is_outdated) {
            prop_assert!(found.removals.iter().any(|(name, _)| *name == member.machine.name));
        }
        prop_assert!(found.removals.iter().all(|(name, _)| !name.is_empty()), "it removed a machine that it had made");
        for (total, available) in found.course {
            prop_assert!(total <= count.max(replicas + surge) && available + 1 >= count.min(replicas + surge));
        }
    }
}

/// Each letter is a member: `+` healthy, `-` not, `l` a learner. The first leads.
fn roster(members: &str) -> quorum::Roster {
    let peer = |(index, letter): (usize, char)| quorum::Peer {
        id: index.to_string(),
        name: index.to_string(),
        has_node: letter == '+',
        is_learner: letter == 'l',
        is_healthy: letter == '+',
        hosts: vec![format!("10.0.0.{index}")],
    };
    quorum::Roster { peers: members.chars().enumerate().map(peer).collect(), leader: "0".into() }
}

#[test]
fn a_member_leaves_only_if_quorum_survives() {
    use quorum::Departure::*;
    let remove = |id: &str| Some(Remove { id: id.into(), through: "0".into() });
    for (members, leaving, expected) in [
        ("+++", 0, Some(MoveLeader { from: "0".into(), to: "1".into() })),
        ("+++", 2, remove("2")),
        ("++-", 2, remove("2")),
        ("++-", 1, None),
        ("++", 1, remove("1")),
        ("+-", 1, None),
        ("+l", 1, remove("1")),
        ("+l", 0, None),
        ("+", 0, None),
        ("+++--", 4, remove("4")),
        ("+++--", 1, None),
    ] {
        let roster = roster(members);
        assert_eq!(
            roster.departure(&roster.peers[leaving], &[]),
            expected,
            "{leaving} of {members}"
        );
    }
}

#[test]
fn remediation_takes_one_machine_and_only_where_that_is_safe() {
    // `c` is condemned, `j` still joining, `J` both, `d` being deleted.
    for (members, machines, expected) in [
        ("++-", "..c", Some("2")),
        ("++-", ".c.", None),
        ("++-", "ccc", Some("2")),
        ("+++", "c.j", None),
        ("++l", "c.J", Some("2")),
        ("+++", "cd.", None),
        ("+", "c", None),
        ("+++", "ccc", Some("0")),
        ("++", "cc", None),
    ] {
        let machine = |(index, letter): (usize, char)| {
            let node = (!"jJ".contains(letter)).then(|| json!({"name": index.to_string()}));
            let metadata = json!({"name": index.to_string(), "deletionTimestamp": (letter == 'd').then_some("now")});
            let status =
                json!({"nodeRef": node, "addresses": [{"address": format!("10.0.0.{index}")}]});
            Object::from(
                json!({"metadata": metadata, "status": status, "condemned": "cJ".contains(letter)}),
            )
        };
        let objects: Vec<Object> = machines.chars().enumerate().map(machine).collect();
        let chosen = roster(members)
            .remediation(&Vec::from_iter(&objects), 3, |machine| machine.flag("/condemned"));
        assert_eq!(chosen.map(Object::name), expected, "{machines} with {members}");
    }
}

#[test]
fn a_failed_joiner_with_a_members_hostname_is_not_that_member() {
    assert_eq!(
        roster("++").peer_of(&Object::from(json!({"status": {"addresses": [{"address": "1"}]}}))),
        None
    );
}

#[test]
fn a_member_is_given_up_only_after_half_a_minute_of_failed_probes() {
    let mut silences = quorum::Silences::default();
    for (second, is_healthy, is_long) in [
        (0, false, false),
        (29, false, false),
        (30, true, false),
        (33, false, false),
        (63, false, true),
        (66, true, false),
    ] {
        let (peer, now) = (
            quorum::Peer { is_healthy, ..quorum::Peer::default() },
            Timestamp::from_second(second).unwrap(),
        );
        silences = silences
            .after(&quorum::Roster { peers: vec![peer.clone()], ..quorum::Roster::default() }, now);
        assert_eq!(silences.is_long(&peer, now), is_long, "{second}");
    }
}

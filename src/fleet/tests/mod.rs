mod histories;
mod tables;

use jiff::Timestamp;
use serde_json::json;

use super::victims::Policy;
use super::*;

fn now() -> Timestamp {
    "2030-01-20T00:00:00Z".parse().unwrap()
}

fn machine(name: &str, health: Health) -> Machine {
    Machine { name: name.into(), health, ..Machine::default() }
}

/// A set of the given revision, from its replicas, machines and available machines.
fn set(revision: usize, (replicas, actual, available): (u32, u32, u32)) -> Set {
    let health = |index| if index < available { Health::Available } else { Health::Unhealthy };
    let machines =
        (0..actual).map(|index| machine(&format!("r{revision}-{index}"), health(index))).collect();
    let triggers = Triggers(json!(revision));
    Set {
        name: format!("r{revision}"),
        created: None,
        triggers,
        replicas,
        sized_for: None,
        machines,
    }
}

/// A pool whose template is revision 0.
fn pool(
    dialect: Dialect,
    (replicas, surge, unavailable): (u32, u32, u32),
    mut sets: Vec<Set>,
) -> Pool {
    sets.iter_mut().for_each(|set| set.sized_for = Some(replicas));
    Pool {
        replicas,
        triggers: Triggers(json!(0)),
        strategy: Strategy::Rolling { surge, unavailable },
        paused: false,
        after: None,
        policy: Policy { dialect, ..Policy::default() },
        sets,
    }
}

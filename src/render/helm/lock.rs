//! Finds the one version that Git means. A range alone would replace machines with no commit.

use serde_json::Value;

use crate::charts::Address;
use crate::desired::charts::Lock;
use crate::object::Json;
use crate::text::yaml;
use crate::topology::template::constraint;

pub fn is_exact(version: &str) -> bool {
    constraint::parse(version).is_some_and(|(_, given)| given == 3)
}

fn fits(version: &str, wanted: &Address, repository: &str, name: &str) -> bool {
    let is_in_range = || {
        let (parsed, _) = constraint::parse(version)?;
        match &*wanted.version {
            "" | "*" | "x" => Some(true),
            range => constraint::is_met(range, &parsed).ok(),
        }
    };
    Address::new(repository, name, &wanted.version) == *wanted
        && (version == wanted.version || is_exact(version) && is_in_range() == Some(true))
}

/// With the version that `Chart.lock` has for it, if that is still in its range.
pub fn of_dependency(wanted: Address, lock: &str) -> Address {
    let lock = yaml::parse(lock).ok().flatten().map(yaml::Node::into_value).unwrap_or_default();
    let locked = |entry: &Value| {
        let version = entry.text("/version")?;
        fits(version, &wanted, entry.text("/repository")?, entry.text("/name")?)
            .then(|| version.to_owned())
    };
    match lock.items("/dependencies").iter().find_map(locked) {
        Some(version) => Address { version, ..wanted },
        None => wanted,
    }
}

/// Returns the digest too, if Git states it.
pub fn resolve(wanted: Address, locks: &[Lock]) -> Result<(Address, Option<String>), String> {
    if wanted.version.starts_with("sha256:") {
        return Ok((wanted.clone(), Some(wanted.version)));
    }
    let version = wanted.version.strip_prefix('=').unwrap_or(&wanted.version).trim().to_owned();
    let wanted = Address { version, ..wanted };

    match locks.iter().find(|lock| fits(&lock.version, &wanted, &lock.repository, &lock.name)) {
        Some(Lock { version, digest, .. }) if is_exact(version) || digest.is_some() => {
            Ok((Address { version: version.clone(), ..wanted }, digest.clone()))
        }
        _ if is_exact(&wanted.version) => Ok((wanted, None)),
        _ => Err(format!(
            "`{}` is not one version of the chart {}, so machines could be replaced with no commit; \
             give an exact version, or lock one that is in this range, in Chart.lock for a dependency \
             or else under `charts` in remuda.yaml",
            wanted.version, wanted.name
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_needs_a_lock_that_is_in_it() {
        let lock = |version: &str, digest: Option<&str>| Lock {
            repository: "https://example.com/".into(),
            name: "a".into(),
            version: version.into(),
            digest: digest.map(str::to_owned),
        };
        let locks = [
            lock("0.4.2", None),
            lock("1.2.3", Some("sha256:1")),
            lock("latest", None),
            lock("edge", Some("sha256:2")),
        ];
        for (wanted, found) in [
            ("2.0.0", Some("2.0.0 None")),
            ("=v2.0.0", Some("v2.0.0 None")),
            ("1.2.3", Some("1.2.3 Some(\"sha256:1\")")),
            ("1.x", Some("1.2.3 Some(\"sha256:1\")")),
            ("^0.4.0", Some("0.4.2 None")),
            ("*", Some("0.4.2 None")),
            ("edge", Some("edge Some(\"sha256:2\")")),
            ("^0.3.0", None),
            (">=2.0.0", None),
            ("2.0", None),
            ("latest", None),
        ] {
            let resolved = resolve(Address::new("https://example.com", "a", wanted), &locks).ok();
            assert_eq!(
                resolved.map(|(it, digest)| format!("{} {digest:?}", it.version)).as_deref(),
                found,
                "{wanted}"
            );
        }
    }
}

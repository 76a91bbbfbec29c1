//! Kubernetes versions, and how far they may be apart.

use semver::Version;

use super::schema::Fault;
use crate::object::{Json, Key, Object, kinds, reference};

const MAX_KUBELET_LAG: u64 = 3;

/// Reads `v1.34.3`, with or without a suffix such as `+k3s1`.
pub fn parse(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()
}

/// Hosted control planes leave out the patch version.
pub fn minor(object: &serde_json::Value, pointer: &str) -> Option<u64> {
    object.text(pointer)?.split(['.', '+', '-']).nth(1)?.parse().ok()
}

/// Why a pool's machines could not join their control plane.
pub fn skew<'a>(pool: &Object, find: impl Fn(&Key) -> Option<&'a Object>) -> Option<Fault> {
    const POINTER: &str = "/spec/template/spec/version";
    let workers = minor(pool, POINTER)
        .filter(|_| pool.kind().is_worker_pool() || pool.is(&kinds::MACHINE_POOL))?;
    let key = reference::target(find(&pool.cluster()?)?, "/spec/controlPlaneRef")?;
    let plane = minor(find(&key)?, "/spec/version")?;
    let rule = match plane.checked_sub(workers) {
        None => {
            "workers may not be newer, so upgrade the control plane first or in the same commit"
                .to_owned()
        }
        Some(lag) if lag > MAX_KUBELET_LAG => {
            format!(
                "workers may be {MAX_KUBELET_LAG} minor versions behind at most, so upgrade them first"
            )
        }
        Some(_) => return None,
    };
    let message =
        format!("version skew: its machines would run 1.{workers} and {key} 1.{plane}; {rule}");
    Some(Fault { pointer: POINTER.to_owned(), message })
}

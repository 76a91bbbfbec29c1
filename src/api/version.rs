//! Kubernetes versions, and how far they may be apart.

use semver::Version;

use super::schema::Fault;
use super::view::{ClusterView, ControlPlaneView, PoolView};
use crate::object::{Key, Object, kinds};

/// In minor versions behind the control plane.
pub const MAX_KUBELET_LAG: u64 = 3;

/// Reads `v1.34.3`, with or without a suffix such as `+k3s1`.
pub fn parse(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()
}

/// Hosted control planes leave out the patch version.
pub fn minor(version: &str) -> Option<u64> {
    version.split(['.', '+', '-']).nth(1)?.parse().ok()
}

/// Why a pool's machines could not join their control plane.
pub fn skew<'a>(pool: &Object, find: impl Fn(&Key) -> Option<&'a Object>) -> Option<Fault> {
    if !pool.kind().is_worker_pool() && !pool.is(&kinds::MACHINE_POOL) {
        return None;
    }
    let workers = minor(PoolView(pool).machine_version()?)?;
    let key = ClusterView(find(&pool.cluster()?)?).control_plane()?;
    let plane = minor(ControlPlaneView(find(&key)?).version()?)?;

    let rule = match plane.checked_sub(workers) {
        None => {
            "workers may not be newer, so upgrade the control plane first or in the same commit"
                .to_owned()
        }
        Some(lag) if lag > MAX_KUBELET_LAG => {
            format!(
                "workers may be {MAX_KUBELET_LAG} minor versions behind at most, so upgrade them \
                 first"
            )
        }
        Some(_) => return None,
    };
    let message =
        format!("version skew: its machines would run 1.{workers} and {key} 1.{plane}; {rule}");
    Some(Fault { pointer: PoolView::MACHINE_VERSION.to_owned(), message })
}

//! Kubernetes versions.

use semver::Version;

/// Reads `v1.34.3`, with or without a suffix such as `+k3s1`.
pub fn parse(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).ok()
}

//! The image that a kubeadm configuration asks CoreDNS to run.

use serde_json::Value;

use crate::object::Json;

const KUBERNETES_REGISTRY: &str = "registry.k8s.io";

/// `None` where the configuration says nothing of CoreDNS. What it leaves out stays as `running`
/// has it.
pub fn image(configuration: &Value, running: &str) -> Option<String> {
    let said = |pointer: &str| {
        configuration["clusterConfiguration"].text(pointer).filter(|text| !text.is_empty())
    };
    let repository = said("/dns/imageRepository");
    let tag = said("/dns/imageTag");
    repository.or(tag)?;

    let (running_repository, rest) = running.split('@').next()?.rsplit_once('/')?;
    let (name, running_tag) = rest.split_once(':').unwrap_or((rest, "latest"));
    let repository =
        repository.or(said("/imageRepository")).unwrap_or(running_repository).trim_end_matches('/');
    // Only there has the image a folder of its own.
    let folder = if repository == KUBERNETES_REGISTRY { "/coredns" } else { "" };
    Some(format!("{repository}{folder}/{name}:{}", tag.unwrap_or(running_tag)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_the_configuration_leaves_out_stays() {
        for (settings, expected) in [
            (json!({"imageRepository": "a.example"}), None),
            (json!({"dns": {"imageTag": "v2"}}), Some("registry.k8s.io/coredns/coredns:v2")),
            (
                json!({"dns": {"imageRepository": "a.example:5000/dns/"}}),
                Some("a.example:5000/dns/coredns:v1"),
            ),
            (
                json!({"dns": {"imageTag": "v2"}, "imageRepository": "a.example"}),
                Some("a.example/coredns:v2"),
            ),
            (
                json!({"dns": {"imageRepository": "registry.k8s.io"}}),
                Some("registry.k8s.io/coredns/coredns:v1"),
            ),
        ] {
            let found = image(
                &json!({"clusterConfiguration": settings}),
                "registry.k8s.io/coredns/coredns:v1@sha256:0",
            );
            assert_eq!(found.as_deref(), expected, "{settings}");
        }
    }
}

//! The URLs that `--chart-source` allows. A registry's are kept as those of its HTTP API.

use anyhow::{Context, Result};
use reqwest::Url;
use url::Host;

use super::Address;

/// Each ends in a slash, and may have a login.
pub struct Sources(Vec<Url>);

pub fn without_login(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let rest = rest.rsplit_once('@').map_or(rest, |(_, rest)| rest);
    if scheme.is_empty() { rest.to_owned() } else { format!("{scheme}://{rest}") }
}

/// `place` is what follows `oci://`.
fn registry_url(scheme: &str, place: &str) -> Option<Url> {
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    let host = host
        .strip_suffix("docker.io")
        .filter(|login| login.is_empty() || login.ends_with('@'))
        .map_or_else(|| host.to_owned(), |login| format!("{login}registry-1.docker.io"));
    Url::parse(&format!("{scheme}://{host}/v2/{path}")).ok()
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    }
}

impl Sources {
    /// A registry on loopback speaks plain HTTP, unless an authority is given for it.
    pub fn parse(given: &[String], has_authority: bool) -> Result<Self> {
        let parse = |text: &String| {
            let text = format!("{}/", text.trim().trim_end_matches('/'));
            let url = match text.strip_prefix("oci://") {
                Some(place) => registry_url("http", place)
                    .filter(|url| is_loopback(url) && !has_authority)
                    .or_else(|| registry_url("https", place)),
                None => Url::parse(&text).ok(),
            };
            let is_plain = |url: &Url| {
                matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
            };
            url.filter(is_plain)
                .context("--chart-source takes an https://, http:// or oci:// URL, without a query")
        };
        given.iter().map(parse).collect::<Result<Vec<Url>>>().map(Self)
    }

    /// The nearest one that `url` is below.
    pub fn covering(&self, url: &Url) -> Option<&Url> {
        let path = format!("{}/", url.path());
        // A server may take any of these for a step up, after this check.
        let is_devious =
            ["%2f", "%5c", "%25", "..;"].iter().any(|it| path.to_lowercase().contains(it));
        let covers = |source: &&Url| {
            source.origin() == url.origin()
                && path.starts_with(source.path())
                && (source.path() == "/" || !is_devious)
        };
        let has_login = !url.username().is_empty() || url.password().is_some();
        self.0.iter().filter(covers).filter(|_| !has_login).max_by_key(|source| source.path().len())
    }

    /// Where fetching it starts, if that is allowed: at an index, or at the root of a registry's
    /// repository.
    pub fn entrance(&self, Address { repository, name, .. }: &Address) -> Option<Url> {
        let candidates = match repository.strip_prefix("oci://") {
            Some(place) => {
                ["https", "http"].map(|it| registry_url(it, &format!("{place}/{name}/")))
            }
            None => [Url::parse(&format!("{repository}/index.yaml")).ok(), None],
        };
        candidates.into_iter().flatten().find(|url| self.covering(url).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_below_a_source_is_allowed() {
        let given = [
            "https://bot:pw@example.com/charts",
            "oci://example.org/team/",
            "oci://127.0.0.1:5000",
            "oci://docker.io/team",
        ];
        let sources = Sources::parse(&given.map(str::to_owned), false).unwrap();
        for (repository, name, entrance) in [
            ("https://EXAMPLE.com:443/charts/", "a", Some("https://example.com/charts/index.yaml")),
            (
                "https://example.com/charts/more",
                "a",
                Some("https://example.com/charts/more/index.yaml"),
            ),
            ("oci://example.org", "team/a", Some("https://example.org/v2/team/a/")),
            ("oci://127.0.0.1:5000/x", "a", Some("http://127.0.0.1:5000/v2/x/a/")),
            ("oci://docker.io/team", "a", Some("https://registry-1.docker.io/v2/team/a/")),
            ("http://example.com/charts", "a", None),
            ("https://example.com:8443/charts", "a", None),
            ("https://example.com/charts-other", "a", None),
            ("https://example.com/charts/../other", "a", None),
            ("https://example.com/charts/%2e%2e/other", "a", None),
            ("https://example.com/charts/..%2Fother", "a", None),
            ("https://example.com.example.net/charts", "a", None),
            ("https://example.com@example.net/charts", "a", None),
            ("oci://example.org/team", "../other", None),
            ("oci://example.org/teams", "a", None),
            ("file:///charts", "a", None),
        ] {
            let found = sources.entrance(&Address::new(repository, name, "1.0.0"));
            assert_eq!(found.as_ref().map(Url::as_str), entrance, "{repository} {name}");
        }
    }
}

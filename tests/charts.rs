//! Charts from Helm repositories, registries and archives.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;
use crate::helm::pools;

fn server() -> Option<ChartServer> {
    let server = has_program("helm").then(ChartServer::start)?;
    server.publish("1.0.0", "first").publish("1.1.0", "second");
    Some(server)
}

fn release(url: &str, version: &str) -> String {
    format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: charts}}, spec: {{url: '{url}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: a}}, spec: {{values: {{size: 4}}, \
         chart: {{spec: {{chart: cluster, version: '{version}', sourceRef: {{kind: HelmRepository, name: charts}}}}}}}}}}"
    )
}

fn included(url: &str, version: &str) -> String {
    format!(
        "include: [{{helm: {{repository: '{url}', chart: cluster, version: '{version}', release: a}}}}]"
    )
}

fn images(list: &Value) -> Vec<&str> {
    items(list, "SimMachineTemplate")
        .into_iter()
        .map(|it| it["spec"]["template"]["spec"]["image"].as_str().unwrap())
        .collect()
}

fn digest_in(message: &str) -> &str {
    let start = message.rfind("sha256:").unwrap();
    &message[start..start + 71]
}

#[test]
fn each_way_to_name_a_chart_needs_the_flag_and_says_so() {
    let Some(server) = server() else { return };
    let url = server.url();
    let umbrella = format!(
        "{{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{{name: cluster, version: 1.0.0, repository: '{url}/'}}]}}"
    );
    let application = format!(
        "{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: a}}, spec: {{destination: {{name: in-cluster}}, \
         source: {{repoURL: '{url}', chart: cluster, targetRevision: 1.0.0, helm: {{valueFiles: [large.yaml]}}}}}}}}"
    );
    for (file, text, size, left) in [
        ("flux.yaml", release(&url, "1.0.0"), 4, Some("HelmRelease")),
        ("argo.yaml", application, 7, Some("Application")),
        ("remuda.yaml", included(&url, "v1.0.0"), 2, None),
        ("a/Chart.yaml", umbrella, 2, None),
    ] {
        let repository = Repository::of(&[(file, &text)]);
        let list = repository.render(&[&server.flag()]).json();
        assert_eq!(
            (pools(&list), images(&list)),
            (vec![format!("default/a-workers {size}")], vec!["first"]),
            "{file}"
        );

        for flags in [vec![], vec![format!("{}-other", server.flag())]] {
            let outcome = repository.render(&Vec::from_iter(flags.iter().map(String::as_str)));
            assert_has(&outcome.err, &[&format!("add --chart-source {url}")]);
            match left {
                Some(kind) => assert_eq!(items(&outcome.json(), kind).len(), 1),
                None => drop(outcome.exits(2)),
            }
        }
    }
}

#[test]
fn a_dependency_renders_as_helm_builds_it_and_so_does_an_archive_in_git() {
    let Some(server) = server() else { return };
    let chart = format!(
        "{{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{{name: cluster, version: ~1.0, repository: '{}'}}]}}",
        server.url()
    );
    let repository =
        Repository::of(&[("a/Chart.yaml", &chart), ("a/values.yaml", "cluster: {size: 5}")]);
    assert_has(
        &repository.render(&[&server.flag()]).exits(2).err,
        &["a/Chart.yaml:1", "`~1.0` is not one version", "Chart.lock"],
    );

    let folder = format!("{}/a", repository.path());
    helm(&["dependency", "update", &folder]);
    let expected =
        Repository::of(&[("all.yaml", &helm(&["template", "a", &folder, "-n", "default"]).out)])
            .render(&[])
            .json();
    helm(&["package", &folder, "-d", repository.path()]);
    repository.remove("a/charts/cluster-1.0.0.tgz");
    server.publish("1.0.1", "newer");
    assert_eq!(repository.render(&[&server.flag()]).json(), expected);

    assert_eq!(
        repository.configure("include: [{path: a-1.0.0.tgz, helm: {}}]").render(&[]).json(),
        expected
    );
    repository.write("a-1.0.0.tgz", "nonsense");
    assert_has(&repository.render(&[]).exits(2).err, &["a-1.0.0.tgz", "no packaged chart"]);
}

#[test]
fn a_range_moves_only_with_its_lock_and_a_preview_shows_that() {
    let Some(server) = server() else { return };
    let repository = Repository::of(&[("flux.yaml", &release(&server.url(), "1.x"))]);
    assert_has(
        &repository.render(&[&server.flag()]).exits(2).err,
        &["HelmRelease", "`1.x` is not one version", "`charts`"],
    );

    let lock = |version: &str| {
        format!("charts: [{{repository: '{}', name: cluster, version: {version}}}]", server.url())
    };
    repository.configure(&lock("1.0.0")).commit();
    assert_eq!(repository.plan_offline(&[&server.flag()]).json()["pools"], json!([]));
    let plan = repository.configure(&lock("1.1.0")).plan_offline(&[&server.flag()]).json();
    assert_eq!(
        [&plan["pools"][0]["remove"], &plan["pools"][0]["certainty"]],
        [&json!(4), &json!("exact")]
    );
}

#[test]
fn other_content_and_a_dead_repository_change_nothing() {
    let Some(server) = server() else { return };
    let (lab, repository) =
        (Lab::standalone(), Repository::of(&[("remuda.yaml", &included(&server.url(), "1.0.0"))]));
    let sync = || lab.remuda(&["sync", repository.path(), &server.flag()]);
    let cache = lab.state.path().join("remuda/charts");
    sync().exits(0);
    let (writes, templates) = (|| lab.list("MachineDeployment"), lab.names("SimMachineTemplate"));
    let before = writes();

    server.files.write("down", "");
    assert_has(&sync().exits(0).err, &["taken from the cache"]);
    for archive in cache
        .read_dir()
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension().unwrap() == "tgz")
    {
        std::fs::write(archive, "damaged").unwrap();
    }
    assert_has(&sync().exits(2).err, &["cluster 1.0.0", "503"]);

    server.files.remove("down");
    server.publish("1.0.0", "smuggled");
    assert_has(&sync().exits(2).err, &["had other content before"]);
    std::fs::remove_dir_all(&cache).unwrap();
    let error = sync().exits(2).err;
    assert_has(&error, &["had other content before"]);
    sync().exits(2);
    assert_eq!((writes(), lab.names("SimMachineTemplate")), (before, templates.clone()));

    let lock = |digest: &str| {
        let entry = format!(
            "{{repository: '{}', name: cluster, version: 1.0.0, digest: '{digest}'}}",
            server.url()
        );
        repository.configure(&format!("{}\ncharts: [{entry}]", included(&server.url(), "1.0.0")));
    };
    lock("sha256:0");
    assert_has(&sync().exits(2).err, &["locks it to sha256:0"]);
    lock(digest_in(&error));
    sync().exits(0);
    assert_ne!(lab.names("SimMachineTemplate"), templates);
}

#[test]
fn redirects_logins_sizes_and_deadlines_are_kept_to() {
    let Some((server, other)) = server().zip(server()) else { return };
    let repository = Repository::of(&[("remuda.yaml", &included(&server.url(), "1.0.0"))]);
    let archive = "charts/cluster-1.0.0.tgz";
    other
        .files
        .write(archive, std::fs::read(format!("{}/{archive}", server.files.path())).unwrap())
        .write("login", "");
    server.files.write(
        &format!("{archive}.moved"),
        format!("{}/cluster-1.0.0.tgz?signature=s3cret", other.url()),
    );
    let error = repository.render(&[&server.flag()]).exits(2).err;
    assert!(
        error.contains(&format!("add --chart-source {}/", other.url()))
            && !error.contains("s3cret"),
        "{error}"
    );

    // The other server takes only requests that have no login.
    server.files.write("login", "Basic Ym90OmhANQ==");
    let host = server.url().replace("http://", "").replace("/charts", "");
    other
        .files
        .write("logins.json", json!({"auths": {host: {"auth": "Ym90OmhANQ=="}}}).to_string());
    let logins = format!("--chart-credentials-file={}/logins.json", other.files.path());
    assert_has(
        &repository.render(&[&server.flag(), &other.flag()]).exits(2).err,
        &["401", "--chart-credentials-file"],
    );
    repository.render(&[&server.flag(), &other.flag(), &logins]).exits(0);
    repository.render(&[&server.flag().replace("://", "://bot:h%405@"), &other.flag()]).exits(0);

    other.files.write(archive, vec![0; 11 << 20]);
    assert_has(
        &repository.render(&[&server.flag(), &other.flag(), &logins]).exits(2).err,
        &["over the limit of 10 MiB"],
    );

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let outcome = repository.configure(&included(&url, "1.0.0")).render(&[
        "--chart-source",
        &url,
        "--chart-timeout=200ms",
    ]);
    assert_has(&outcome.exits(2).err, &["--chart-timeout"]);
}

#[test]
fn a_real_registry_gives_charts_by_version_and_by_digest() {
    if !has_program("helm") || !has_program("crane") {
        return;
    }
    let address = format!("127.0.0.1:{}", free_port());
    let _registry =
        Running::start(Command::new("crane").args(["registry", "serve", "--address", &address]));
    until("the registry listens", || std::net::TcpStream::connect(&address).is_ok());
    let (url, scratch) = (format!("oci://{address}/team"), Repository::of(&[]));
    let push = |version: &str, image: &str| {
        let outcome =
            helm(&["push", &package(version, image, scratch.path()), &url, "--plain-http"]);
        digest_in(&(outcome.out + &outcome.err)).to_owned()
    };
    let (digest, flag) = (push("1.0.0+build", "first"), format!("--chart-source={url}"));
    assert_eq!(
        images(
            &Repository::of(&[("remuda.yaml", &included(&url, "1.0.0+build"))])
                .render(&[&flag])
                .json()
        ),
        ["first"]
    );

    push("2.0.0", "second");
    let by_reference = |reference: &str| {
        let objects = format!(
            "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {{name: c}}, spec: {{url: '{url}/cluster', ref: {reference}}}}}\n---\n\
             {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: a}}, spec: {{chartRef: {{kind: OCIRepository, name: c}}}}}}"
        );
        Repository::of(&[("flux.yaml", &objects)]).render(&[&flag])
    };
    let list = by_reference(&format!("{{tag: 2.0.0, digest: '{digest}'}}")).json();
    assert_eq!(
        items(&list, "ConfigMap")[0]["data"]["version"],
        format!("1.0.0+{}", &digest[7..19])
    );
    assert_eq!(images(&by_reference("{tag: 2.0.0}").json()), ["second"]);
    assert_has(&by_reference("{tag: latest}").exits(2).err, &["not one version"]);
    assert_has(&by_reference("{tag: 3.0.0}").exits(2).err, &["404"]);

    // In front of it, one that wants a token for a login.
    let guard = Web::serve(move |call| match (&*call.path, call.header("authorization")) {
        ("/token", "Basic Ym90OnB3") if call.query == "service=a&scope=b%3Apull" => {
            (200, vec![], br#"{"token": "t"}"#.to_vec())
        }
        (path, "Bearer t") => {
            (307, vec![("location".into(), format!("http://{address}{path}"))], vec![])
        }
        _ => (
            401,
            vec![(
                "www-authenticate".into(),
                format!(
                    r#"Bearer realm="http://{}/token",service="a",scope="b:pull""#,
                    call.header("host")
                ),
            )],
            vec![],
        ),
    });
    let guarded = format!("oci://127.0.0.1:{}/team", guard.port);
    let repository = Repository::of(&[("remuda.yaml", &included(&guarded, "2.0.0"))]);
    assert_eq!(
        images(
            &repository
                .render(&[&flag, "--chart-source", &guarded.replace("://", "://bot:pw@")])
                .json()
        ),
        ["second"]
    );
    assert_has(&repository.render(&[&flag, "--chart-source", &guarded]).exits(2).err, &["401"]);
}

#[test]
fn a_release_that_was_applied_for_flux_stays_once_its_chart_is_allowed() {
    let Some(server) = server() else { return };
    let (lab, repository) =
        (Lab::standalone(), Repository::of(&[("flux.yaml", &release(&server.url(), "1.0.0"))]));
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    lab.serve("HelmRelease", "helm.toolkit.fluxcd.io/v2", free.clone());
    lab.serve("HelmRepository", "source.toolkit.fluxcd.io/v1", free);
    lab.sync(&repository);

    let plan = lab.remuda(&["plan", repository.path(), "-o", "json", &server.flag()]).json();
    assert!(actions(&plan).iter().all(|it| it.starts_with("create")), "{plan}");
}

//! Repositories and checkouts as a newcomer has them.

use crate::harness::*;

#[test]
fn at_the_root_it_says_where_the_clusters_are_and_that_works() {
    let repository = Repository::of(&[(
        "templates/cluster.yaml",
        &format!("{CLUSTER}---\nkind: [${{X}}\napiVersion: v1"),
    )]);
    for cluster in ["east", "west"] {
        repository.write(
            &format!("infra/clusters/{cluster}.yaml"),
            Repository::fleet(&[cluster], 1).read(&format!("{cluster}.yaml")),
        );
    }
    for index in 0..30 {
        repository
            .write(&format!("infra/ansible/{index}.yaml"), "apiVersion: {{ version }\nkind: x");
    }
    for command in [&["render"][..], &["plan", "--offline"]] {
        let error = remuda(&[command, &[repository.path()]].concat()).exits(2).err;
        assert_has(
            &error,
            &[
                "31 errors",
                "--path infra/clusters reads 2 Clusters: default/east, default/west",
                "--path templates/cluster.yaml may have Clusters",
            ],
        );
        assert!(error.lines().count() < 15, "{error}");
    }

    let error = repository.render(&[]).err;
    assert_eq!(repository.write("remuda.yaml", "").render(&[]).err.matches("error: ").count(), 31);
    repository.write(
        "remuda.yaml",
        &error[error.find("  include:").unwrap()..error.find("With an empty").unwrap()],
    );
    assert_eq!(items(&repository.render(&[]).json(), "Cluster").len(), 2);
}

#[test]
fn an_object_that_is_declared_twice_counts_once_or_names_both_routes() {
    let repository = Repository::of(&[(
        "shared.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '${A}'}}",
    )]);
    let twice = |second: &str| {
        repository.configure(&format!("include: [{{path: shared.yaml, variables: {{A: x}}}}, {{path: shared.yaml, variables: {{A: {second}}}}}]")).render(&[])
    };
    assert_eq!(items(&twice("x").json(), "ConfigMap").len(), 1);
    assert_has(
        &twice("y").exits(2).err,
        &["through entry 2 of `include`", "differently at shared.yaml:1 through entry 1"],
    );
}

#[test]
fn a_checkout_that_cannot_be_read_gives_a_mend_that_works() {
    let origin = Repository::quickstart();
    origin.run(&["config", "uploadpack.allowFilter", "true"]);
    origin.run(&["branch", "base"]);
    origin.edit("workers.yaml", "replicas: 3", "replicas: 2").commit();
    let scratch = Repository::of(&[]);
    let plan = |folder: &str, flags: &[&str]| {
        remuda(&[&["plan", &format!("{}/{folder}", scratch.path()), "--offline"], flags].concat())
    };

    scratch.run(&["clone", "-q", "--filter=blob:none", &origin.url(), "blobless"]);
    assert_has(
        &plan("blobless", &["--base=base"]).exits(2).err,
        &["blobless", "git fetch --refetch"],
    );
    scratch.run(&["-C", "blobless", "config", "--unset", "remote.origin.partialclonefilter"]);
    scratch.run(&["-C", "blobless", "fetch", "--refetch"]);
    assert_has(&plan("blobless", &["--base=base"]).exits(0).out, &["1 removed"]);

    scratch.run(&["init", "-q", "--object-format=sha256", "long"]);
    scratch.run(&["init", "-q", "table"]);
    scratch.write(
        "table/.git/config",
        "[core]\nrepositoryformatversion = 1\n[extensions]\nrefStorage = reftable\n",
    );
    for (folder, part) in [("long", "SHA-256"), ("table", "git refs migrate")] {
        scratch.write(&format!("{folder}/all.yaml"), format!("{CLUSTER}---\n{WORKERS}"));
        assert_has(&plan(folder, &["--base=HEAD"]).exits(2).err, &[part]);
        assert_has(&plan(folder, &[]).exits(0).out, &["3 created"]);
    }
}

//! Remote repositories, through real `git http-backend` and sshd on loopback.

use std::process::Command;

use tempfile::TempDir;

use crate::harness::*;

/// A folder for keys and the mirror.
struct Client(TempDir);

impl Client {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display())
    }

    fn file(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    /// Returns the public half.
    fn ssh_key(&self, name: &str) -> String {
        Outcome::of(Command::new("ssh-keygen").args([
            "-q",
            "-t",
            "ed25519",
            "-N",
            "",
            "-f",
            &self.path(name),
        ]))
        .exits(0);
        std::fs::read_to_string(self.path(&format!("{name}.pub"))).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = command(&[&["render"], arguments].concat());
        command.env("XDG_CACHE_HOME", self.path("cache")).env("HOME", self.0.path());
        command
    }

    fn render(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }
}

#[test]
fn https_with_a_token_an_authority_and_a_proxy() {
    let (repository, client) = (Repository::quickstart(), Client::new());
    repository.write(".git/password", "hunter2");
    let web = backend(&repository);
    let (tls, certificate) = Relay::tls(web.port);
    let (url, authority) =
        (format!("https://127.0.0.1:{}/.git", tls.port), client.file("ca.pem", &certificate));
    let trusting = [
        &url,
        "--git-ca-file",
        &authority,
        "--git-token-file",
        &client.file("token", "wrong-token"),
    ];
    assert_has(&client.render(&[&url]).exits(2).err, &["--git-ca-file"]);
    assert_has(&client.render(&trusting[..3]).exits(2).err, &["--git-token-file"]);
    let refused = client.render(&trusting).exits(2).err;
    assert!(
        refused.contains("refused the credentials") && !refused.contains("wrong-token"),
        "{refused}"
    );

    client.file("token", "hunter2\r\n");
    assert_has(&client.render(&trusting).exits(0).out, &["replicas: 3"]);
    let proxy = Relay::tunnel(tls.port);
    Outcome::of(
        client.command(&trusting).env("https_proxy", format!("http://127.0.0.1:{}", proxy.port)),
    )
    .exits(0);
    assert!(*proxy.connections.borrow() > 0);
}

#[test]
fn a_damaged_mirror_is_replaced_and_a_sound_one_only_added_to() {
    let (repository, client) = (Repository::quickstart(), Client::new());
    let web = backend(&repository);
    let url = format!("{}/.git", web.url());
    let files = |ending: &str| -> Vec<_> {
        let all = ignore::WalkBuilder::new(client.path("cache"))
            .standard_filters(false)
            .build()
            .map(|entry| entry.unwrap().into_path());
        all.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
    };
    client.render(&[&url]).exits(0);
    repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    client.render(&[&url]).exits(0);
    assert_eq!(files(".pack").len(), 2);
    for (count, ending) in (4..).zip([".pack", ".idx", "heads/main", "/config", "remuda/HEAD"]) {
        for file in files(ending) {
            let size = std::fs::read(&file).unwrap().len();
            std::fs::remove_file(&file)
                .and_then(|()| std::fs::write(file, vec![b'['; size]))
                .unwrap();
        }
        assert_has(&client.render(&[&url]).exits(0).out, &[&format!("replicas: {count}")]);
        repository
            .edit(
                "workers.yaml",
                &format!("replicas: {count}"),
                &format!("replicas: {}", count + 1),
            )
            .commit();
    }
    std::fs::write(files("heads/main")[0].with_extension("lock"), "").unwrap();
    assert_has(&client.render(&[&url]).exits(0).out, &["replicas: 9"]);
}

#[test]
fn an_agent_follows_new_credentials_a_force_push_and_a_stall() {
    let (lab, repository, client) = (Lab::standalone(), Repository::quickstart(), Client::new());
    repository.write(".git/password", "first");
    let web = backend(&repository);
    let relay = Relay::plain(web.port);
    let (url, token) =
        (format!("http://127.0.0.1:{}/.git", relay.port), client.file("token", "first"));
    let agent =
        lab.agent(&[&url, "--interval=200ms", "--git-token-file", &token, "--git-timeout=3s"]);
    lab.until_machines(3);

    repository.write(".git/password", "second");
    agent.until_says("refused the credentials");
    client.file("token", "second");
    repository.edit("workers.yaml", "replicas: 3", "replicas: 2").run(&[
        "commit",
        "-qa",
        "--amend",
        "-m",
        "Rewritten",
    ]);
    agent.until_says("history was rewritten");
    lab.until_machines(2);

    relay.is_cut.send_replace(true);
    agent.until_says("--git-timeout");
    lab.kubectl(&["scale", "machinedeployment", POOL, "--replicas", "3"]);
    until("drift is still put right", || {
        lab.get("MachineDeployment", POOL)["spec"]["replicas"] == 2
    });
    relay.is_cut.send_replace(false);
    repository.edit("workers.yaml", "replicas: 2", "replicas: 4").commit();
    lab.until_machines(4);
}

#[test]
fn ssh_accepts_only_the_known_host_key() {
    let (repository, client) = (Repository::quickstart(), Client::new());
    let Some(server) = Sshd::start() else { return };
    let url = format!("ssh://{}@127.0.0.1:{}{}", server.user, server.port, repository.path());
    let render = |key: &str, known: &str| {
        let known_hosts =
            client.file("known_hosts", &format!("[127.0.0.1]:{} {known}", server.port));
        client.render(&[&url, "--git-ssh-key-file", key, "--git-known-hosts", &known_hosts])
    };
    assert_has(
        &render(&server.key_file(), &client.ssh_key("other")).exits(2).err,
        &["--git-known-hosts"],
    );
    assert_has(
        &client.render(&[&url, "--git-ssh-key-file", &server.key_file()]).exits(2).err,
        &["--git-known-hosts"],
    );
    assert_has(&render(&client.path("other"), &server.host_key).exits(2).err, &["credentials"]);
    assert_has(&render(&server.key_file(), &server.host_key).exits(0).out, &["replicas: 3"]);
    let saved = client
        .file("saved", &format!("\u{feff}[127.0.0.1]:{} {}\r\n\r\n", server.port, server.host_key));
    client
        .render(&[&url, "--git-ssh-key-file", &server.key_file(), "--git-known-hosts", &saved])
        .exits(0);
}

#[test]
fn only_commits_signed_by_an_allowed_ssh_key_are_read() {
    if !has_program("ssh-keygen") {
        return;
    }
    let (repository, client) = (Repository::quickstart(), Client::new());
    let allowed = client.file("allowed", &format!("test@example.com {}", client.ssh_key("good")));
    client.ssh_key("bad");
    let render = |source: &str| client.render(&[source, "--allowed-signers", &allowed]);
    let sign = |key: &str| {
        repository.run(&[
            "-c",
            "gpg.format=ssh",
            "commit",
            "--allow-empty",
            "-m",
            "Signed",
            &format!("-S{}", client.path(key)),
        ])
    };
    assert_has(&render(&repository.url()).exits(2).err, &["not signed"]);
    sign("bad");
    assert_has(&render(&repository.url()).exits(2).err, &["no valid key"]);
    sign("good");
    render(&repository.url()).exits(0);
    render(repository.path()).exits(2);

    let forged = client.file(
        "forged",
        &repository.run(&["cat-file", "commit", "HEAD"]).replace("Signed", "Forged"),
    );
    repository.run(&[
        "update-ref",
        "HEAD",
        repository.run(&["hash-object", "-t", "commit", "-w", &forged]).trim(),
    ]);
    assert_has(&render(&repository.url()).exits(2).err, &["no valid key"]);
}

#[test]
fn only_commits_signed_by_an_allowed_gpg_key_are_read() {
    if !has_program("gpg") {
        return;
    }
    let (repository, client) = (Repository::quickstart(), Client::new());
    let run = |program: &str, arguments: &[&str]| {
        Outcome::of(
            Command::new(program)
                .args(arguments)
                .env("GNUPGHOME", client.0.path())
                .current_dir(repository.path()),
        )
        .exits(0)
        .out
    };
    let verdicts = ["good", "bad"].map(|name| {
        run(
            "gpg",
            &[
                "--batch",
                "--passphrase",
                "",
                "--quick-generate-key",
                &format!("{name}@example.com"),
                "ed25519",
            ],
        );
        run(
            "git",
            &[
                "-c",
                "user.name=Test",
                "-c",
                &format!("user.email={name}@example.com"),
                "commit",
                "--allow-empty",
                "-m",
                "Signed",
                &format!("-S{name}@"),
            ],
        );
        let allowed = client.file("allowed.asc", &run("gpg", &["--armor", "--export", "good@"]));
        client.render(&[&repository.url(), "--allowed-gpg-keys", &allowed]).code
    });
    run("gpgconf", &["--kill", "gpg-agent"]);
    assert_eq!(verdicts, [0, 2]);
}

#[test]
fn a_branch_or_a_tag_called_head_is_not_the_default_branch() {
    for impostor in ["refs/heads/HEAD", "refs/tags/HEAD"] {
        let (repository, client) = (Repository::quickstart(), Client::new());
        let main = repository.run(&["rev-parse", "main"]);
        let other = repository.edit("workers.yaml", "replicas: 3", "replicas: 0").commit();
        repository.run(&["update-ref", "refs/heads/main", main.trim()]);
        repository.run(&["update-ref", impostor, &other.to_string()]);
        let web = backend(&repository);
        assert_has(
            &client.render(&[&format!("{}/.git", web.url())]).exits(0).out,
            &["replicas: 3"],
        );
    }
}

#[test]
fn a_mirror_sheds_broken_downloads_and_too_many_packs() {
    let (repository, client) = (Repository::quickstart(), Client::new());
    let web = backend(&repository);
    let url = format!("{}/.git", web.url());
    client.render(&[&url]).exits(0);
    let all = ignore::WalkBuilder::new(client.path("cache")).standard_filters(false).build();
    let folder = all
        .map(|entry| entry.unwrap().into_path())
        .find(|path| path.ends_with("objects/pack"))
        .unwrap();
    let files = || {
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>()
    };
    let whole = files();
    std::fs::write(folder.join("pack_git2_0123456789abcdef"), "half").unwrap();
    client.render(&[&url]).exits(0);
    assert_eq!(files().len(), whole.len());

    for (copy, file) in (0..200).flat_map(|copy| whole.iter().map(move |file| (copy, file))) {
        std::fs::copy(
            file,
            folder.join(format!("pack-{copy:040}")).with_extension(file.extension().unwrap()),
        )
        .unwrap();
    }
    repository.edit("workers.yaml", "replicas: 3", "replicas: 4").commit();
    assert_has(&client.render(&[&url]).exits(0).out, &["replicas: 4"]);
    assert_eq!(files().len(), whole.len());
}

#[test]
fn a_user_in_the_url_is_never_sent_without_the_token() {
    let (client, sent) = (Client::new(), std::sync::Arc::new(std::sync::Mutex::new(Vec::new())));
    let heard = sent.clone();
    let web = Web::serve(move |call| {
        heard.lock().unwrap().push(call.header("authorization").to_owned());
        (401, vec![("www-authenticate".into(), "Basic realm=\"git\"".into())], Vec::new())
    });
    let url = format!("http://bot@127.0.0.1:{}/.git", web.port);
    client.render(&[&url, "--git-token-file", &client.file("token", "key")]).exits(2);
    assert_eq!(*sent.lock().unwrap(), ["", "Basic Ym90OmtleQ=="]);
}

#[test]
fn without_a_cache_folder_nothing_is_mirrored_into_the_shared_one() {
    let (repository, shared) = (Repository::quickstart(), tempfile::tempdir().unwrap());
    let web = backend(&repository);
    // As a user whom the system does not know, and who so has no home.
    let mut render = Command::new("unshare");
    render.args([
        "--map-user=54321",
        env!("CARGO_BIN_EXE_remuda"),
        "render",
        &format!("{}/.git", web.url()),
    ]);
    let outcome = Outcome::of(
        render
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("TMPDIR", shared.path()),
    );
    if outcome.err.starts_with("unshare:") {
        return skip("it needs user namespaces");
    }
    assert_has(&outcome.exits(2).err, &["no cache folder"]);
    assert_eq!(shared.path().read_dir().unwrap().count(), 0);
}

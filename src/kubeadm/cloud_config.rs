//! The bootstrap data of one machine.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::authority::Pair;
use super::credentials::AUTHORITIES;
use super::{credentials, settings};
use crate::live::Live;
use crate::object::{Json, Object, kinds};
use crate::text::yaml::emit;

pub const SUCCESS_FILE: &str = "/run/cluster-api/bootstrap-success.complete";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    First,
    ControlPlane,
    Worker,
}

pub fn render(
    spec: &Value,
    role: Role,
    cluster: &Object,
    version: &str,
    live: &Live,
) -> Result<String> {
    settings::supported_minor(version)?;
    let secret =
        |key: &crate::object::Key| live.get(key).with_context(|| format!("{key} does not exist"));
    let from_secret = |item: &Value, field: &str| -> Result<Value> {
        let source = &item[format!("{field}From")]["secret"];
        let Some((name, key)) = source.text("/name").zip(source.text("/key")) else {
            return Ok(item[field].clone());
        };
        let found = secret(&kinds::SECRET.key(cluster.namespace(), name))?;
        Ok(found
            .secret_text(key)
            .with_context(|| format!("{} has no text under `{key}`; add it", found.key()))?
            .into())
    };
    let own = |path: &str, permissions: &str, content: &str| {
        json!({
            "path": path,
            "owner": "root:root",
            "permissions": permissions,
            "content": content,
        })
    };

    let mut files = Vec::new();
    let authorities = if role == Role::Worker { &[] } else { &AUTHORITIES[..] };
    for (purpose, public, private) in authorities {
        let pair = Pair::of(secret(&credentials::key(&cluster.key(), purpose))?)?;
        files.push(own(&format!("/etc/kubernetes/pki/{public}"), "0640", &pair.certificate));
        files.push(own(&format!("/etc/kubernetes/pki/{private}"), "0600", &pair.key));
    }

    for file in spec.items("/files") {
        let same = ["path", "owner", "permissions", "encoding", "append"]
            .map(|name| (name, file[name].clone()));
        files.push(given(same.into_iter().chain([("content", from_secret(file, "content")?)])));
    }

    let (path, action, documents) = match role {
        Role::First => (
            "/run/kubeadm/kubeadm.yaml",
            "init --skip-token-print",
            vec![settings::of_cluster(spec, cluster, version)?, settings::of_init(spec, cluster)?],
        ),
        _ => (
            "/run/kubeadm/kubeadm-join-config.yaml",
            "join",
            vec![settings::of_join(spec, cluster, role == Role::ControlPlane)?],
        ),
    };
    files.push(own(
        path,
        "0640",
        &documents.iter().map(|document| format!("---\n{}", emit(document))).collect::<String>(),
    ));
    files.push(own("/run/cluster-api/placeholder", "0640", "This makes the folder.\n"));

    let verbosity =
        spec.count("/verbosity").map_or_else(String::new, |level| format!(" --v {level}"));
    let kubeadm = json!(format!(
        "kubeadm {action} --config {path}{verbosity} && echo success > {SUCCESS_FILE}"
    ));

    let user = |user: &Value| {
        let names = [
            ("name", "name"),
            ("gecos", "gecos"),
            ("groups", "groups"),
            ("homedir", "homeDir"),
            ("inactive", "inactive"),
            ("shell", "shell"),
        ];

        let more = [
            ("lock_passwd", "lockPassword"),
            ("primary_group", "primaryGroup"),
            ("sudo", "sudo"),
            ("ssh_authorized_keys", "sshAuthorizedKeys"),
        ];
        let fields =
            names.into_iter().chain(more).map(|(theirs, ours)| (theirs, user[ours].clone()));
        Ok(given(fields.chain([("passwd", from_secret(user, "passwd")?)])))
    };

    let config = given([
        ("write_files", files.into()),
        ("bootcmd", spec["bootCommands"].clone()),
        (
            "runcmd",
            [spec.items("/preKubeadmCommands"), &[kubeadm], spec.items("/postKubeadmCommands")]
                .concat()
                .into(),
        ),
        ("users", spec.items("/users").iter().map(user).collect::<Result<Value>>()?),
        ("ntp", spec["ntp"].clone()),
        ("mounts", spec["mounts"].clone()),
    ]);
    Ok(format!("## template: jinja\n#cloud-config\n{}", emit(&config)))
}

fn given<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([])).collect()
}

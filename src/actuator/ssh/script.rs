//! Bootstrap data as a shell script. What cloud-init would do and this cannot is refused by name.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::kubeadm::cloud_config::SUCCESS_FILE;
use crate::object::Json;
use crate::text::yaml;

const JOB: &str = "/var/lib/remuda/job";

/// What the data's templates may ask for.
#[derive(Default)]
pub struct Facts<'a> {
    pub hostname: &'a str,
    pub address: &'a str,
    pub provider_id: &'a str,
    pub version: &'a str,
}

pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn deployment(data: &str, install: &[String], facts: &Facts) -> Result<String> {
    let mut lines = vec![
        format!(
            "set -e\nexport HOME=/root KUBERNETES_VERSION={} PROVIDER_ID={}",
            quoted(facts.version),
            quoted(facts.provider_id)
        ),
        format!("rm -f {SUCCESS_FILE}"),
        shell("-e", install),
    ];

    let data = expand(&data.replace("\r\n", "\n"), facts)?;
    if data.contains("kubeadm join") || data.contains("kubeadm init") {
        let check = r#"[ "$(kubeadm version -o short)" = "$KUBERNETES_VERSION" ] || { echo "kubeadm is not at $KUBERNETES_VERSION; install that in installCommands"; exit 1; }"#;
        // Many templates install kubeadm themselves, in their own commands.
        if !install.is_empty() {
            lines.push(check.to_owned());
        }
    }

    if data.starts_with("#!") {
        lines.push(format!(
            "{} >{JOB}/data; chmod 700 {JOB}/data; {JOB}/data </dev/null",
            decoded(&data)
        ));
    } else {
        lines.extend(cloud_config(&data)?);
    }
    lines.push(include_str!("provider_id.sh").to_owned());
    Ok(lines.join("\n"))
}

pub fn reset(commands: &[String]) -> String {
    format!("{}\n{}\n", include_str!("reset.sh"), shell("-e", commands))
}

/// The lines that a log must not show.
pub fn secrets(data: &str) -> BTreeSet<String> {
    let config = parse(data).unwrap_or_default();
    let contents = config.items("/write_files").iter().filter_map(|file| file.text("/content"));
    let passwords = config.items("/users").iter().filter_map(|user| user.text("/passwd"));
    contents.chain(passwords).flat_map(str::lines).map(|line| line.trim().to_owned()).collect()
}

fn parse(data: &str) -> Result<Value> {
    let tree = yaml::parse(data)
        .map_err(|error| anyhow!("line {} of the bootstrap data is not YAML", error.line))?;
    Ok(tree.map(yaml::Node::into_value).unwrap_or_default())
}

fn expand(data: &str, facts: &Facts) -> Result<String> {
    let Some(mut rest) = data.strip_prefix("## template: jinja\n") else {
        return Ok(data.to_owned());
    };
    ensure!(
        !rest.contains("{%"),
        "the bootstrap data has a Jinja statement, which the ssh actuator does not run"
    );

    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("{{") {
        let (expression, after) =
            after.split_once("}}").context("the bootstrap data has a `{{` that is not closed")?;
        let name =
            expression.replace('[', ".").replace([']', '"', '\'', '\\', ' '], "").replace('-', "_");
        text += before;

        text += match name.trim_start_matches("ds.meta_data.").trim_start_matches("v1.") {
            "hostname" | "local_hostname" | "instance_id" => facts.hostname,
            "local_ipv4" => facts.address,
            "provider_id" => facts.provider_id,
            _ => bail!(
                "the ssh actuator has no value for {{{{ {name:.60} }}}}; it has hostname, \
                 local_hostname, local_ipv4 and provider_id"
            ),
        };
        rest = after;
    }
    Ok(text + rest)
}

fn only(item: &Value, what: &str, known: &[&str]) -> Result<()> {
    ensure!(item.is_object() || item.is_null(), "the ssh actuator takes {what} only as a map");
    match item.entries("").find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => {
            bail!("the ssh actuator does not carry out `{name}` in {what}; do that with a command")
        }
        None => Ok(()),
    }
}

/// In cloud-init's order. As there, a command that fails does not stop the next.
fn cloud_config(data: &str) -> Result<Vec<String>> {
    ensure!(
        data.starts_with("#cloud-config"),
        "the bootstrap data starts with neither #cloud-config nor #!"
    );
    let config = parse(data)?;
    only(&config, "the bootstrap data", &["bootcmd", "write_files", "users", "runcmd"])?;

    let commands = |at: &str| {
        config.items(at).iter().map(|item| command(&at[1..], item)).collect::<Result<Vec<String>>>()
    };
    let mut lines = vec![format!("{} || true", shell("", &commands("/bootcmd")?))];
    for (at, step) in [("/write_files", file as fn(&Value) -> Result<String>), ("/users", user)] {
        lines.extend(config.items(at).iter().map(step).collect::<Result<Vec<String>>>()?);
    }

    let run = shell("", &commands("/runcmd")?);
    lines.push(if data.contains(SUCCESS_FILE) {
        format!("{run} || true\n[ -e {SUCCESS_FILE} ]")
    } else {
        run
    });
    Ok(lines)
}

/// cloud-init takes a line, a list of words, or nothing.
fn command(list: &str, item: &Value) -> Result<String> {
    let word =
        |word: &Value| quoted(&word.as_str().map_or_else(|| word.to_string(), str::to_owned));
    match item {
        Value::Null => Ok(String::new()),
        Value::String(line) => Ok(line.clone()),
        Value::Array(words) => Ok(words.iter().map(word).collect::<Vec<String>>().join(" ")),
        _ => bail!(
            "an item of `{list}` in the bootstrap data is no string, most often for a `: ` in it; \
             put it in quotes"
        ),
    }
}

fn decoded(text: &str) -> String {
    format!("printf %s {} | base64 -d", quoted(&BASE64_STANDARD.encode(text)))
}

/// From a file, so that the commands' arguments are all that other users of the host can see.
fn shell(options: &str, commands: &[String]) -> String {
    format!(
        "{} >{JOB}/commands; sh {options} {JOB}/commands </dev/null",
        decoded(&commands.join("\n"))
    )
}

/// Notes a command for the reset, which runs them last first.
fn undo(command: &str) -> String {
    format!("printf '%s\\n' {} >>{JOB}/undo", quoted(command))
}

/// Puts `path` back at the reset as it is now.
fn remember(path: &str) -> String {
    let copy = format!("{JOB}/saved-{}", crate::object::digest::digest(&path.into(), 16));
    let path = quoted(path);
    let restore = undo(&format!("cp -p {copy} {path}"));
    let remove = undo(&format!("rm -f {path}"));
    format!(
        "if [ -e {copy}.seen ]; then :; elif [ -e {path} ]; then cp -p {path} {copy}; {restore}; \
         else {remove}; fi; touch {copy}.seen"
    )
}

fn file(file: &Value) -> Result<String> {
    only(file, "a file", &["path", "content", "owner", "permissions", "encoding", "append"])?;
    let path = file
        .text("/path")
        .filter(|path| path.starts_with('/') && !path.contains('\n'))
        .context("a file needs an absolute path")?;

    let decode = match file.text("/encoding").unwrap_or("text/plain") {
        "text/plain" => "",
        "b64" | "base64" => " | base64 -di",
        "gz+b64" | "gz+base64" | "gzip+b64" | "gzip+base64" => " | base64 -di | gzip -d",
        other => bail!(
            "the ssh actuator does not read the encoding `{other}` of {path}; use gzip+base64"
        ),
    };

    let mode = file["permissions"].as_u64().map_or_else(
        || file.text("/permissions").unwrap_or("0644").to_owned(),
        |mode| format!("{mode:o}"),
    );
    let content = decoded(file.text("/content").unwrap_or_default());
    let arrow = if file.flag("/append") { ">>" } else { ">" };
    let saving = remember(path);
    let path = quoted(path);

    let owner = quoted(file.text("/owner").unwrap_or("root:root"));
    Ok(format!(
        "{saving}\nmkdir -p \"$(dirname {path})\"\n(umask 077; {content}{decode} \
         {arrow}{path})\nchown -- {owner} {path}\nchmod -- {} {path}",
        quoted(&mode)
    ))
}

fn user(user: &Value) -> Result<String> {
    let options = [
        ("gecos", "-c"),
        ("groups", "-G"),
        ("homedir", "-d"),
        ("primary_group", "-g"),
        ("shell", "-s"),
    ];

    only(
        user,
        "a user",
        &[
            &options.map(|(name, _)| name)[..],
            &["name", "passwd", "lock_passwd", "sudo", "ssh_authorized_keys"],
        ]
        .concat(),
    )?;

    let is_plain = |name: &&str| {
        !name.starts_with(['-', '.'])
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    let name = user.text("/name").filter(is_plain).context("a user needs a plain name")?;

    let words = |value: &Value| {
        value
            .as_str()
            .map(str::to_owned)
            .into_iter()
            .chain(value.items("").iter().filter_map(|it| Some(it.as_str()?.to_owned())))
            .collect::<Vec<String>>()
    };
    let groups: Vec<String> = words(&user["groups"])
        .iter()
        .flat_map(|list| list.split(','))
        .map(|group| group.trim().to_owned())
        .collect();
    let mut create: Vec<String> =
        groups.iter().map(|group| format!("groupadd -f -- {}", quoted(group))).collect();

    let value = |field: &str| {
        if field == "groups" {
            groups.join(",")
        } else {
            user[field].as_str().unwrap_or_default().to_owned()
        }
    };
    let flags = options
        .iter()
        .filter(|(field, _)| !value(field).is_empty())
        .map(|(field, flag)| format!(" {flag} {}", quoted(&value(field))));
    create.extend([
        format!("useradd -m{} {name}", flags.collect::<String>()),
        undo(&format!("! id {name} || userdel -f -r {name}")),
    ]);

    create.extend(
        user.text("/passwd")
            .map(|hash| format!("{} | chpasswd -e", decoded(&format!("{name}:{hash}\n")))),
    );
    if user["lock_passwd"] != false {
        create.push(format!("usermod -L {name}"));
    }

    let mut lines =
        vec![format!("if ! id {name} >/dev/null 2>&1; then\n{}\nfi", create.join("\n"))];
    let rules: String =
        words(&user["sudo"]).iter().map(|rule| format!("{name} {rule}\n")).collect();
    if !rules.is_empty() {
        lines.push(file(&serde_json::json!({
            "path": format!("/etc/sudoers.d/remuda-{}", name.replace('.', "-")),
            "permissions": "0440",
            "content": rules,
        }))?);
    }

    for key in words(&user["ssh_authorized_keys"])
        .iter()
        .flat_map(|keys| keys.lines())
        .filter(|key| !key.trim().is_empty())
    {
        let keys = format!("~{name}/.ssh/authorized_keys");
        let key = quoted(key);
        let removal = undo(&format!(
            "[ ! -e {keys} ] || {{ grep -vxF -e {key} {keys} >{JOB}/keys || true; cat {JOB}/keys \
             >{keys}; }}"
        ));
        lines.push(format!(
            "[ -e {keys} ] || {{ install -d -m 700 -o {name} ~{name}/.ssh; install -m 600 -o \
             {name} /dev/null {keys}; }}"
        ));
        lines.push(format!(
            "grep -qxF -e {key} {keys} || {{ printf '\\n%s\\n' {key} >>{keys}; {removal}; }}"
        ));
    }
    Ok(lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_supported_is_refused_by_name() {
        for (data, name) in [
            ("#cloud-config\nntp: {enabled: true}", "`ntp`"),
            ("#cloud-config\nwrite_files: [{path: /a, defer: true}]", "`defer`"),
            ("#cloud-config\nwrite_files: [{path: /a, encoding: gzip}]", "`gzip`"),
            ("#cloud-config\nusers: [{name: a, inactive: true}]", "`inactive`"),
            ("#cloud-config\nusers: [{name: 'a; reboot'}]", "plain name"),
            (
                "## template: jinja\n#cloud-config\nruncmd: ['{{ ds.meta_data.region }}']",
                "ds.meta_data.region",
            ),
            ("#cloud-config\nruncmd:\n- echo a: b", "`runcmd`"),
            ("{\"ignition\": {}}", "neither"),
        ] {
            let error = deployment(data, &[], &Facts::default()).unwrap_err().to_string();
            assert!(error.contains(name), "{error}");
        }
    }

    #[test]
    fn each_spelling_of_the_hostname_is_filled_in() {
        let data = "## template: jinja\n{{ ds.meta_data.hostname }} {{v1.local_hostname}} {{ ds.meta_data[\"local-hostname\"] }}";
        assert_eq!(
            expand(data, &Facts { hostname: "h1", ..Facts::default() }).unwrap(),
            "h1 h1 h1"
        );
    }
}

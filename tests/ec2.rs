//! The EC2 example, against moto's server on loopback.

use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::harness::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ec2");

/// The server, and the variables that lead to it and nowhere else.
fn moto() -> Option<(Running, Vec<(&'static str, String)>)> {
    has_program("moto_server").then_some(())?;
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server = Running::start(Command::new("moto_server").args([
        "-H",
        "127.0.0.1",
        "-p",
        &address.port().to_string(),
    ]));
    until("moto listens", || TcpStream::connect(address).is_ok());
    let fixed = [
        ("AWS_ACCESS_KEY_ID", "dummy"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ];
    let variables = fixed
        .map(|(name, value)| (name, value.to_owned()))
        .into_iter()
        .chain([("AWS_ENDPOINT_URL", format!("http://{address}"))]);
    Some((server, variables.collect()))
}

fn boto(variables: &[(&str, String)], code: &str) -> String {
    let script = format!("import boto3\nec2 = boto3.client('ec2', 'eu-west-1')\n{code}");
    let mut command = Command::new("python3");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs(variables.iter().cloned());
    Outcome::of(command.args(["-c", &script])).exits(0).out
}

#[test]
fn it_passes_conformance_with_more_instances_than_fit_on_a_page() {
    let Some((_server, variables)) = moto() else { return };
    boto(
        &variables,
        "for _ in range(101): ec2.run_instances(ImageId='ami-12c6146b', MinCount=1, MaxCount=1, \
        TagSpecifications=[{'ResourceType': 'instance', 'Tags': [{'Key': 'remuda.dev/identity', 'Value': 'other'}]}])",
    );
    let credentials: String =
        variables.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    let files = Repository::of(&[
        ("aws.env", &credentials),
        (
            "p.yaml",
            "{region: eu-west-1, image: ami-12c6146b, instanceType: m7i.large, tags: {a: b}}",
        ),
    ]);
    let [credentials, parameters] =
        ["aws.env", "p.yaml"].map(|name| format!("{}/{name}", files.path()));
    let outcome = remuda(&[
        "actuator",
        "test",
        &format!("{FOLDER}/ec2.py"),
        "--credentials",
        &credentials,
        "--parameters",
        &parameters,
    ]);
    assert_has(&outcome.exits(0).out, &["ok   A9", "ok   A10", "ok   A11"]);
}

#[test]
fn the_example_template_makes_tags_and_stops_an_instance() {
    let Some((_server, variables)) = moto() else { return };
    let data: serde_json::Value = variables.iter().cloned().collect();
    let pool = WORKERS
        .split_once("---\n")
        .unwrap()
        .1
        .replace("SimMachine", "ExecMachine")
        .replace(POOL, "workers");
    let repository = Repository::of(&[
        ("cluster.yaml", CLUSTER),
        ("pool.yaml", &pool.replace("replicas: 3", "replicas: 1")),
        ("template.yaml", include_str!("../examples/ec2/template.yaml")),
        (
            "aws.json",
            &serde_json::json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "aws"}, "stringData": data})
                .to_string(),
        ),
        ("remuda.yaml", &config("inPlace: [{kind: ExecMachineTemplate, paths: [spec.template.spec.parameters.tags]}]")),
    ]);
    let lab = Lab::standalone();
    let _agent = lab.agent(&["--actuators", "exec", "--actuator-dir", FOLDER]);
    let described = || {
        boto(
            &variables,
            "import base64\nfor r in ec2.describe_instances()['Reservations']:\n  i = r['Instances'][0]\n  \
        data = ec2.describe_instance_attribute(InstanceId=i['InstanceId'], Attribute='userData')['UserData']['Value']\n  \
        print(i['State']['Name'], [t['Key'] + '=' + t['Value'] for t in i['Tags']], base64.b64decode(data))",
        )
    };
    lab.sync(&repository);
    until("it runs", || {
        lab.list("Machine").iter().any(|it| {
            it["spec"]["providerID"].as_str().is_some_and(|id| id.starts_with("aws:///eu-west-1"))
        })
    });
    assert_has(
        &described(),
        &["running", "team=platform", "cluster=default/quickstart", "b'# A simulated machine"],
    );
    lab.sync(repository.edit("template.yaml", "team: platform", "owner: sre"));
    until("the tags change", || described().contains("owner=sre"));
    repository.allow_no_workers();
    lab.sync(repository.edit("pool.yaml", "replicas: 1", "replicas: 0"));
    until("the machine goes", || lab.list("Machine").is_empty());
    let last = described();
    assert!(
        last.starts_with("stopped")
            && last.contains("-retired")
            && !last.contains("team=")
            && last.lines().count() == 1,
        "{last}"
    );
}

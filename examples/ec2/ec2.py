#!/usr/bin/env python3
"""An `exec` actuator for EC2 instances. Tested against moto; it has not met real AWS."""

from __future__ import annotations

import base64
import json
import sys
from typing import TYPE_CHECKING, Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

if TYPE_CHECKING:
    from mypy_boto3_ec2 import EC2Client
    from mypy_boto3_ec2.type_defs import InstanceTypeDef, TagTypeDef

Json = dict[str, Any]

IDENTITY = "remuda.dev/identity"
CLUSTER = "remuda.dev/cluster"
RELEASED = "remuda.dev/released"
MANAGED_TAGS = "remuda.dev/tags"

ABILITIES = {
    # EC2's API is eventually consistent. The client token covers a delay that is longer still.
    "listingDelaySeconds": 60,
    "disposals": ["Delete", "Stop", "Retain"],
    "inPlace": ["tags"],
    "credentials": [
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_ENDPOINT_URL",
        "AWS_EC2_METADATA_DISABLED",
    ],
}
REQUIRED = {"region", "image", "instanceType"}
OPTIONAL = {"subnet", "securityGroups", "instanceProfile", "keyName", "tags"}
STATES = {
    "pending": "starting",
    "running": "running",
    "stopping": "running",
    "stopped": "stopped",
    "shutting-down": "deleting",
}


class Refusal(Exception):
    """Nothing was done, and asking again would not help."""


def tags_of(instance: InstanceTypeDef) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in instance.get("Tags", [])}


def as_tags(tags: dict[str, str]) -> list[TagTypeDef]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def own_tags(call: Json) -> dict[str, str]:
    """The template's tags, with a list of their keys so that a later update can take one off."""
    tags = {key: str(value) for key, value in call["parameters"].get("tags", {}).items()}
    if any(key.startswith("remuda.dev/") or key == "Name" or "," in key for key in tags):
        raise Refusal("a tag may not be Name, start with remuda.dev/ or hold a comma; rename it")
    return tags | {MANAGED_TAGS: ",".join(sorted(tags))}


def report(instance: InstanceTypeDef) -> Json:
    tags, zone = tags_of(instance), instance["Placement"]["AvailabilityZone"]
    addresses = {"InternalIP": instance.get("PrivateIpAddress"), "ExternalIP": instance.get("PublicIpAddress")}
    return {
        "state": STATES.get(instance["State"]["Name"], "absent"),
        "providerID": f"aws:///{zone}/{instance['InstanceId']}",
        "addresses": [{"type": kind, "address": address} for kind, address in addresses.items() if address],
        "failureDomain": zone,
        "released": RELEASED in tags,
        "identity": tags.get(IDENTITY),
        "cluster": tags.get(CLUSTER),
        "name": tags.get("Name"),
    }


def search(ec2: EC2Client, filters: dict[str, str]) -> list[InstanceTypeDef]:
    pages = ec2.get_paginator("describe_instances").paginate(
        Filters=[{"Name": name, "Values": [value]} for name, value in filters.items()],
        PaginationConfig={"PageSize": 100},
    )
    found = (instance for page in pages for group in page["Reservations"] for instance in group["Instances"])
    return [instance for instance in found if instance["State"]["Name"] != "terminated"]


def find(ec2: EC2Client, call: Json) -> InstanceTypeDef | None:
    filters = {f"tag:{IDENTITY}": call["identity"]}
    if "providerID" in call:
        filters["instance-id"] = call["providerID"].rsplit("/", 1)[-1]
    return next(iter(search(ec2, filters)), None)


def create(ec2: EC2Client, call: Json) -> InstanceTypeDef:
    parameters, boot = call["parameters"], call["boot"]
    if wrong := (REQUIRED - parameters.keys()) | (parameters.keys() - REQUIRED - OPTIONAL):
        raise Refusal(f"these parameters are missing or unknown: {', '.join(sorted(wrong))}")
    optional: Json = {
        "SubnetId": parameters.get("subnet"),
        "SecurityGroupIds": parameters.get("securityGroups"),
        "KeyName": parameters.get("keyName"),
        "IamInstanceProfile": parameters.get("instanceProfile") and {"Name": parameters["instanceProfile"]},
        "Placement": boot["failureDomain"] and {"AvailabilityZone": boot["failureDomain"]},
        # boto3 encodes it again.
        "UserData": base64.b64decode(boot["userData"]),
    }
    # Tagged in the same request, so that no instance ever exists without its identity.
    tags = own_tags(call) | {"Name": call["name"], IDENTITY: call["identity"], CLUSTER: call["cluster"]}
    return ec2.run_instances(
        ImageId=parameters["image"],
        InstanceType=parameters["instanceType"],
        MinCount=1,
        MaxCount=1,
        ClientToken=call["identity"],
        MetadataOptions={"HttpTokens": "required"},
        TagSpecifications=[{"ResourceType": "instance", "Tags": as_tags(tags)}],
        **{name: value for name, value in optional.items() if value},
    )["Instances"][0]


def change(ec2: EC2Client, call: Json, instance: InstanceTypeDef) -> None:
    ids = [instance["InstanceId"]]
    match call["operation"]:
        case "update":
            wanted, before = own_tags(call), tags_of(instance).get(MANAGED_TAGS, "").split(",")
            if dropped := [key for key in before if key and key not in wanted]:
                ec2.delete_tags(Resources=ids, Tags=[{"Key": key} for key in dropped])
            ec2.create_tags(Resources=ids, Tags=as_tags(wanted))
        case "stop":
            ec2.stop_instances(InstanceIds=ids)
            ec2.create_tags(Resources=ids, Tags=as_tags({"Name": call["name"] + call["suffix"], RELEASED: "stopped"}))
        case "retain":
            ec2.create_tags(Resources=ids, Tags=as_tags({RELEASED: "retained"}))
        case "delete":
            ec2.terminate_instances(InstanceIds=ids)


def answer(call: Json) -> Json:
    operation = call["operation"]
    if operation == "describe":
        return {"abilities": ABILITIES}
    if call["protocol"] != 1 or call["role"] != "machine" or "region" not in call["parameters"]:
        raise Refusal("this actuator speaks protocol 1, makes only machines, and needs the parameter region")
    # Remuda does the retrying. A hidden first try would make a later refusal a false promise.
    ec2 = boto3.client("ec2", call["parameters"]["region"], config=Config(retries={"total_max_attempts": 1}))
    match operation:
        case "list":
            return {"instances": [report(instance) for instance in search(ec2, {"tag-key": IDENTITY})]}
        case "create":
            return {"instance": report(create(ec2, call))}
        case "observe":
            found = find(ec2, call)
            return {"instance": report(found) if found else {"state": "absent"}}
        case "update" | "stop" | "retain" | "delete":
            if found := find(ec2, call):
                change(ec2, call, found)
            return {}
    raise Refusal(f"there is no operation {operation}")


def kind_of(error: ClientError) -> str:
    code = error.response["Error"].get("Code", "")
    if code in {"RequestLimitExceeded", "Throttling"}:
        return "throttled"
    if code.startswith("Insufficient") or code.endswith("LimitExceeded"):
        return "outOfCapacity"
    may_pass = code in {"IdempotentParameterMismatch", "IncorrectInstanceState", "InvalidInstanceID.NotFound"}
    return "retry" if may_pass or error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500 else "permanent"


def main() -> None:
    try:
        reply = answer(json.load(sys.stdin))
    except Refusal as error:
        reply = {"error": {"kind": "permanent", "message": str(error)}}
    except ClientError as error:
        reply = {"error": {"kind": kind_of(error), "message": str(error)}}
    except BotoCoreError as error:
        reply = {"error": {"kind": "retry", "message": str(error)}}
    json.dump({"protocol": 1} | reply, sys.stdout)


if __name__ == "__main__":
    main()

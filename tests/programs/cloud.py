#!/usr/bin/env python3
"""A careless cloud in the folder $CLOUD: asked twice it makes two, and it lists late. Files there switch faults on."""

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

call = json.load(sys.stdin)
operation = call["operation"]
DELAY = 1


def reply(**fields):
    json.dump({"protocol": 1} | fields, sys.stdout)
    sys.exit()


if operation == "describe":
    abilities = {"disposals": ["Delete", "Stop", "Retain"], "inPlace": ["size"], "credentials": ["CLOUD", "TOKEN"]}
    reply(abilities=abilities | {"listingDelaySeconds": DELAY})

cloud = Path(os.environ["CLOUD"])
log = (cloud / "calls").open("a")
fcntl.flock(log, fcntl.LOCK_EX)
print(json.dumps(call | {"environment": sorted(os.environ), "time": time.time()}), file=log, flush=True)


def has(fault):
    return (cloud / fault).exists()


def strike(moment):
    """Each of these faults happens once."""
    for fault in ("kill", "lose", "hang"):
        if has(name := f"{fault}-{moment}-{operation}"):
            (cloud / name).unlink()
            if fault == "kill":
                os.kill(os.getppid(), signal.SIGKILL)
            elif fault == "hang":
                log.close()
                signal.pause()
            sys.exit("the connection was lost")


def load(path):
    return json.loads(path.read_text())


def save(record):
    (cloud / "draft").write_text(json.dumps(record))
    (cloud / "draft").rename(cloud / f"{record['providerID'].split('/')[-1]}.json")


def shown(record):
    extra = {"endpoint": {"host": "lb.invalid", "port": 443}} if call["role"] == "cluster" else {}
    return {key: value for key, value in record.items() if key not in ("born", "size", "role")} | extra


def is_meant(record):
    if has("finds-by-name"):
        return record["name"] == call["name"]
    return record["identity"] == call["identity"] and call.get("providerID") in (None, record["providerID"])


if has(f"refuse-{operation}"):
    reply(error={"kind": (cloud / f"refuse-{operation}").read_text(), "message": f"no, {os.environ.get('TOKEN')}"})
if has(f"refuse-{call.get('name')}") and operation == "delete":
    reply(error={"kind": "permanent", "message": "it is protected"})
if has("throttle-next-but-one") and operation == "observe":
    # The first answer waits until a second call has been throttled, so that its create meets the throttling.
    try:
        (cloud / "first").mkdir()
        log.close()
        while has("throttle-next-but-one"):
            time.sleep(0.05)
        time.sleep(0.5)
    except FileExistsError:
        (cloud / "throttle-next-but-one").unlink()
        reply(error={"kind": "throttled", "message": "slow down", "retryAfterSeconds": 6})
if has("floods"):
    print("x" * (17 << 20))
strike("before")
lag = 30 if has("lists-too-late") else DELAY * 0.8
listed = [record for record in map(load, cloud.glob("*.json")) if time.time() - record["born"] > lag]
found = next(filter(is_meant, listed), None)
answer = {}
if operation == "create":
    record = {key: call[key] for key in ("identity", "name", "cluster", "role")}
    state = "failed" if has("never-starts") else "running"
    record |= {"providerID": f"cloud://{os.urandom(4).hex()}", "state": state, "born": time.time()}
    save(record | {"size": call["parameters"].get("size")})
    answer = {"instance": shown(record)}
elif operation == "observe":
    answer = {"instance": shown(found) if found else {"state": "absent"}}
    if found and has("quotes"):
        answer["instance"] |= {"state": "failed", "message": (cloud / "quotes").read_text()}
elif operation == "list" and has("lists-in-part"):
    part = [shown(it) for it in listed if it["name"] == "stray"]
    answer = {"instances": part, "error": {"kind": "retry", "message": "the second page timed out"}}
elif operation == "list":
    answer = {"instances": [shown(it) for it in listed if it["role"] == "machine" and not has("lists-nothing")]}
elif not found and has("fails-when-absent"):
    reply(error={"kind": "permanent", "message": "not found"})
elif found and operation == "delete":
    (cloud / f"{found['providerID'].split('/')[-1]}.json").unlink()
elif found and operation == "update":
    save(found | {"size": call["parameters"].get("size")})
elif found and operation == "stop":
    name = found["name"] if has("adds-the-suffix-again") else call["name"]
    save(found | {"state": "stopped", "released": True, "name": name + call["suffix"]})
elif found and operation == "retain":
    save(found | {"released": not has("forgets-to-release")})
strike("after")
reply(**answer)

#!/usr/bin/env python3
"""Measures what Skerry adds to a virtual machine: the time until QEMU runs, and memory beyond QEMU's.

    cargo xtask sealed --release --guest -- benches/virtual-machines.py [COUNT]

The guests start paused, so that booting one does not slow the start of the next.
"""

import json
import statistics
import sys
import time
from pathlib import Path

from cluster import connect

INSTANCES = "/apis/kubevirt.io/v1/namespaces/default/virtualmachineinstances"
SPEC = {
    "startStrategy": "Paused",
    "domain": {"memory": {"guest": "128Mi"}, "devices": {}},
    "volumes": [
        {"name": "root", "containerDisk": {"image": "localhost/guest:1"}},
        {"name": "setup", "cloudInitNoCloud": {"userData": "#!/bin/sh"}},
    ],
}


def start(api, events, name):
    """Milliseconds from the request until a watch shows the phase Running, which follows QEMU's first answer."""
    instance = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "metadata": {"name": name}}
    began = time.monotonic()
    api.request("POST", INSTANCES, json.dumps(instance | {"spec": SPEC}), {"Content-Type": "application/json"})
    response = api.getresponse()
    answer = response.read()
    if response.status != 201:
        sys.exit(answer.decode())
    for event in events:
        seen = json.loads(event)["object"]
        phase = seen.get("status", {}).get("phase")
        if phase == "Failed":
            sys.exit(json.dumps(seen["status"]))
        if phase == "Running" and seen["metadata"]["name"] == name:
            return (time.monotonic() - began) * 1000
    sys.exit("the watch ended")


def memory():
    """PSS in MiB of QEMU, and of every other process in the sealed cluster but this one."""
    time.sleep(2)
    qemu = others = 0
    for process in set(Path("/proc").glob("[0-9]*")) - {Path("/proc/self").resolve()}:
        try:
            name, lines = (process / "comm").read_text(), (process / "smaps_rollup").read_text().splitlines()
        except OSError:
            continue
        size = sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024
        if name.startswith("qemu-system"):
            qemu += size
        else:
            others += size
    return qemu, others


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 10
    api, watch = connect(), connect()
    watch.request("GET", INSTANCES + "?watch=true")
    events = watch.getresponse()

    _, empty = memory()
    first = start(api, events, "first")
    _, with_one = memory()
    times = [start(api, events, f"vm-{number}") for number in range(count)]
    qemu, with_all = memory()

    print(f"first machine: {first:.0f} ms, {with_one - empty:.2f} MiB beyond QEMU")
    print(f"next {count}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms, ", end="")
    print(f"{(with_all - with_one) / count:.2f} MiB each beyond QEMU")
    print(f"QEMU, paused: {qemu / (count + 1):.1f} MiB each")


main()

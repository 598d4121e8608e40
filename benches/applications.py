#!/usr/bin/env python3
"""Measures delivery from git: how soon a change is in the tree's stream, how long a sync takes, and the idle cost.

    cargo xtask sealed --release -- benches/applications.py [COUNT]

It needs `argocd` on PATH. To measure Argo CD itself, run it beside any cluster with ARGOCD_SERVER set to Argo CD's
HOST:PORT, and SERVER_PID to the processes whose CPU time counts.
"""

import base64
import http.client
import json
import os
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cluster import connect

SERVER = os.environ.get("ARGOCD_SERVER", "127.0.0.1:6443")
REPOSITORY = "git://127.0.0.1/apps"
# Longer than the two minutes between polls, so that one is included.
IDLE_SECONDS = 130
SMALL = """
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {version: "VERSION"}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {app: NAME}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec: {containers: [{name: idle, image: "localhost/busybox:1", command: [sleep, "3600"]}]}
"""


def run(command: str, stdin: str | None = None) -> str:
    return subprocess.run(command.split(), input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout


def commit(names: list[str], version: int, replicas: int) -> None:
    for name in names:
        Path("apps", name).mkdir(exist_ok=True)
        text = SMALL.replace("NAME", name).replace("VERSION", str(version)).replace("REPLICAS", str(replicas))
        Path("apps", name, "all.yaml").write_text(text)
    run("git -C apps add --all")
    run("git -C apps -c user.name=bench -c user.email=bench@example.com commit --message=change")


def create(names: list[str], policy: dict) -> None:
    destination = {"name": "in-cluster", "namespace": "default"}
    specs = [{"source": {"repoURL": REPOSITORY, "path": name}, "destination": destination} for name in names]
    header = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
    items = [
        header | {"metadata": {"name": name}, "spec": spec | {"project": "default", "syncPolicy": policy}}
        for name, spec in zip(names, specs)
    ]
    run("kubectl -n argocd create -f -", json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def argocd(method: str, path: str, body: dict | None = None, token: str = "") -> http.client.HTTPResponse:
    # The peer's certificate is self-signed.
    connection = http.client.HTTPSConnection(SERVER, context=ssl._create_unverified_context(), timeout=60)
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    connection.request(method, path, body and json.dumps(body), headers)
    return connection.getresponse()


def log_in() -> str:
    encoded = run("kubectl -n argocd get secret argocd-initial-admin-secret -o jsonpath={.data.password}")
    password = base64.b64decode(encoded).decode()
    run(f"argocd login {SERVER} --insecure --username admin --password={password}")
    return json.load(argocd("POST", "/api/v1/session", {"username": "admin", "password": password}))["token"]


def timed(command: str) -> float:
    began = time.monotonic()
    run(command)
    return (time.monotonic() - began) * 1000


def sync(version: int) -> float:
    """Milliseconds for the whole command, which has to fetch a new commit."""
    commit(["web"], version, replicas=2)
    elapsed = timed("argocd app sync web")
    if run("kubectl get configmap web -o jsonpath={.data.version}") != str(version):
        sys.exit("the sync did not apply the new commit")
    return elapsed


def stream(token: str, count: int) -> list[tuple[float, float]]:
    """Milliseconds until a frame shows a write's resourceVersion: from sending the write, and from its answer."""
    api, path = connect(), "/api/v1/namespaces/default/configmaps/web"
    # Argo CD sends not even headers until something changes.
    with subprocess.Popen(["sh", "-c", "sleep 1; kubectl label configmap web watched=yes"], stdout=subprocess.DEVNULL):
        frames = argocd("GET", "/api/v1/stream/applications/web/resource-tree", token=token)
    times = []
    for change in range(count):
        time.sleep(0.2)
        patch = json.dumps({"metadata": {"labels": {"change": str(change)}}}).encode()
        began = time.monotonic()
        api.request("PATCH", path, patch, {"Content-Type": "application/merge-patch+json"})
        version = json.load(api.getresponse())["metadata"]["resourceVersion"]
        answered = time.monotonic()
        while not any(node.get("resourceVersion") == version for node in json.loads(next(frames))["result"]["nodes"]):
            pass
        shown = time.monotonic()
        times.append(((shown - began) * 1000, (shown - answered) * 1000))
    return times


def cpu_seconds() -> float:
    """Of the server, and of the children that it has waited for, such as git."""
    stats = [Path(f"/proc/{pid}/stat").read_text() for pid in os.environ["SERVER_PID"].split()]
    return sum(int(ticks) for stat in stats for ticks in stat.rsplit(") ")[-1].split()[11:15]) / os.sysconf("SC_CLK_TCK")


def idle(count: int) -> None:
    names = [f"app-{number}" for number in range(count)]
    commit(names, 0, replicas=0)
    began = time.monotonic()
    create(names, {"automated": {"selfHeal": True}})
    while run("kubectl -n argocd get applications").count(" Synced ") <= count:
        time.sleep(1)
    print(f"{count} applications: created and synced in {time.monotonic() - began:.0f} s")
    time.sleep(10)
    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds() - before) / IDLE_SECONDS
    rollups = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in os.environ["SERVER_PID"].split()]
    memory = sum(int(rollup.split("Pss:")[1].split()[0]) for rollup in rollups) / 1024
    print(f"{count} applications, idle: {share:.2%} of a core, {memory:.0f} MiB PSS")


def report(what: str, times: list[float]) -> None:
    print(f"{what}: median {statistics.median(times):.1f} ms, {min(times):.1f} to {max(times):.1f}")


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    os.environ["HOME"] = os.getcwd()
    run("git init --quiet --initial-branch=main apps")
    daemon = [run("git --exec-path").strip() + "/git-daemon", "--export-all", "--listen=127.0.0.1", "--base-path=."]
    with subprocess.Popen(daemon) as server:
        try:
            token = log_in()
            commit(["web"], 0, replicas=2)
            create(["web"], {})
            sync(1)
            report("argocd app sync", [sync(version) for version in range(2, 12)])
            report("argocd version --client", [timed("argocd version --client") for _ in range(10)])
            from_request, from_answer = map(list, zip(*stream(token, 50)))
            report("a change in the stream, from its request", from_request)
            report("a change in the stream, from its answer", from_answer)
            if count:
                idle(count)
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()

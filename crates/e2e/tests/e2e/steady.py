"""Writes through one server after another and watches, until the file `stop` appears. Then it checks what it saw."""

import http.client, itertools, json, os, ssl, sys, threading, time

SERVERS, PATH = sys.argv[1:], "/api/v1/namespaces/steady/configmaps"
FAILURES = (OSError, http.client.HTTPException)
tls = ssl.create_default_context(cafile="ca.pem")
tls.load_cert_chain("admin.pem")


def call(turn, method, path, body=None):
    connection = http.client.HTTPSConnection(SERVERS[turn % len(SERVERS)], 6443, context=tls, timeout=10)
    connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
    return connection.getresponse()


def listed():
    for turn in range(100):
        try:
            if (answer := call(turn, "GET", PATH + "?labelSelector=steady")).status == 200:
                return json.load(answer)
        except FAILURES:
            pass


def watch(version):
    for turn in itertools.count():
        try:
            answer = call(turn, "GET", f"{PATH}?labelSelector=steady&watch=true&timeoutSeconds=2&resourceVersion={version}")
            for line in answer if answer.status == 200 else []:
                event = json.loads(line)
                assert event["type"] == "ADDED", event
                version = event["object"]["metadata"]["resourceVersion"]
                watched.append((int(version), event["object"]["metadata"]["name"]))
        except FAILURES + (json.JSONDecodeError,):
            time.sleep(0.05)


acknowledged, watched = set(), []
watcher = threading.Thread(target=watch, args=[listed()["metadata"]["resourceVersion"]], daemon=True)
watcher.start()
for turn in itertools.takewhile(lambda _: not os.path.exists("stop"), range(20000)):
    name = f"n{turn}"
    try:
        answer = call(turn, "POST", PATH, {"metadata": {"name": name, "labels": {"steady": ""}}})
        assert answer.status in (201, 503), answer.read()
        if answer.status == 201:
            acknowledged.add(name)
            print("acknowledged", name, flush=True)
            assert call(turn + 1, "GET", f"{PATH}/{name}").status in (200, 503), f"the next server does not know {name}"
    except FAILURES:
        pass
    time.sleep(0.05)

stored = sorted((int(item["metadata"]["resourceVersion"]), item["metadata"]["name"]) for item in listed()["items"])
assert acknowledged <= {name for _, name in stored}, "acknowledged writes are lost"
while watcher.is_alive() and (not watched or watched[-1] < stored[-1]):
    time.sleep(0.05)
assert watched == stored, f"the watch differs from the store in {set(watched) ^ set(stored)}"
print("nothing lost")

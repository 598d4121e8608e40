"""Uses the Python client's `stream` and `portforward` on the pod `web`."""

from kubernetes import client, config
from kubernetes.stream import portforward, stream

config.load_kube_config()
api = client.CoreV1Api()


def run(script, **options):
    command = ["sh", "-c", script]
    return stream(api.connect_get_namespaced_pod_exec, "web", "default", command=command, stdout=True, **options)


assert run("echo hello") == "hello\n"

session = run("read line; echo got $line; echo oops >&2; exit 9", stdin=True, stderr=True, _preload_content=False)
session.write_stdin("this\n")
session.run_forever()
assert (session.read_stdout(), session.read_stderr(), session.returncode) == ("got this\n", "oops\n", 9)

# The usual way to upload a file: write, and leave.
session = run("cat >/tmp/upload", stdin=True, _preload_content=False)
session.write_stdin("x" * 3_000_000)
session.close()

ports = portforward(api.connect_get_namespaced_pod_portforward, "web", "default", ports="8080,81")
web = ports.socket(8080)
web.sendall(b"GET / HTTP/1.0\r\n\r\n")
answer = b"".join(iter(lambda: web.recv(4096), b""))
assert answer.endswith(b"\r\n\r\nweb\n"), answer
assert ports.error(8080) is None
assert "error forwarding port 81" in ports.error(81), ports.error(81)
print("done")

"""What the benchmarks share."""

import base64
import http.client
import json
import ssl
import subprocess
import tempfile


def connect() -> http.client.HTTPSConnection:
    """A connection to the API server, as the kubeconfig's user."""
    config = json.loads(subprocess.check_output("kubectl config view --raw --flatten -o json".split()))
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    with tempfile.NamedTemporaryFile(buffering=0) as identity:
        identity.write(b"\n".join(base64.b64decode(user[f"client-{part}-data"]) for part in ["certificate", "key"]))
        tls.load_cert_chain(identity.name)
    connection = http.client.HTTPSConnection(cluster["server"].removeprefix("https://"), context=tls, timeout=60)
    connection.connect()
    return connection

"""Serves the git repositories and files of a folder. Prints its port, then logs each request to FOLDER/PORT.log."""

import http.server
import json
import os
import ssl
import subprocess
import sys

folder, options = sys.argv[1], json.loads(sys.argv[2])


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        authorization = self.headers.get("Authorization")
        with open(f"{self.server.server_port}.log", "a") as log:
            print(self.command, self.path, authorization, file=log)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if options.get("authorization", authorization) != authorization:
            self.answer(401, [("WWW-Authenticate", 'Basic realm="test"')])
        elif "redirect" in options:
            self.answer(302, [("Location", options["redirect"] + self.path)])
        elif self.path.endswith("git-upload-pack") and not options.get("dumb"):
            self.run_git(body)
        else:
            super().do_GET()

    do_POST = do_GET

    def run_git(self, body):
        path, _, query = self.path.partition("?")
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": folder,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": "" if options.get("old") else self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), content)

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


os.chdir(folder)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if "identity" in options:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(options["identity"])
    if "clients" in options:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(cadata=options["clients"])
    server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()

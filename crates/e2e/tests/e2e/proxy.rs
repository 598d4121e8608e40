//! The proxy subresources of pods and Services.

use skerry_e2e::{Cluster, assert_contains};

const API: &str = "/api/v1/namespaces/default";

/// `/cgi-bin/echo` answers with the request's variables and body.
const WEB: &str = r#"
    apiVersion: v1
    kind: Pod
    metadata: {name: web, labels: {app: web}}
    spec:
      containers:
        - name: httpd
          image: localhost/busybox:1
          ports: [{name: http, containerPort: 8080}]
          workingDir: /tmp
          command:
            - sh
            - -c
            - |
              mkdir cgi-bin folder; echo home >index.html
              printf '#!/bin/sh\necho; env; cat' >cgi-bin/echo; chmod +x cgi-bin/echo
              exec httpd -f -p 8080
        - name: upgrade
          image: localhost/busybox:1
          command:
            - nc
            - -llp
            - "9000"
            - -e
            - sh
            - -c
            - |
              while read -r line && [ ${#line} -gt 1 ]; do :; done
              printf 'HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: talk\r\n\r\n'
              read -r line; echo "$line" | tr a-z A-Z
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports: [{name: page, port: 80, targetPort: http}]"#;

#[test]
fn requests_reach_a_pod_without_the_credentials() {
    let cluster = Cluster::start();
    cluster.apply(WEB);
    for name in ["pods/web", "pods/web:8080", "pods/http:web:http", "services/web:80", "services/web:page"] {
        cluster.run_until(&format!("kubectl get --raw {API}/{name}/proxy/"), |page| page == "home");
    }
    let bearer = "-H \"Authorization: Bearer $(<data/pki/admin.token)\"";
    for version in ["--http1.1", "--http2"] {
        let flags =
            format!("{version} {bearer} -H 'Impersonate-User: x' -H 'Impersonate-Group: system:masters' -d sent");
        let echo = cluster.curl(&format!("{API}/services/web:80/proxy/cgi-bin/echo?a=b%20c"), &flags).text;
        assert_contains!(echo, "REQUEST_METHOD=POST", "QUERY_STRING=a=b%20c", "HTTP_X_FORWARDED_URI=/api/", "sent");
        assert!(!echo.contains("Bearer") && !echo.contains("IMPERSONATE"), "{echo}");
    }
    for path in ["proxy", "proxy/folder"] {
        let path = format!("{API}/pods/web/{path}");
        assert_contains!(cluster.curl(&path, "--cert admin.pem -i").text, format!("location: {path}/"));
    }

    let talk = format!(
        r"import socket, ssl
context = ssl.create_default_context(cafile='ca.pem')
context.load_cert_chain('admin.pem')
tls = context.wrap_socket(socket.create_connection(('127.0.0.1', 6443)), server_hostname='localhost')
tls.sendall(b'GET {API}/pods/web:9000/proxy HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: talk\r\n\r\n')
answer = tls.makefile('rb')
print(answer.readline().split()[1].decode())
while answer.readline().strip(): pass
tls.sendall(b'hello\n')
print(answer.read(5).decode())"
    );
    cluster.write("talk.py", talk);
    cluster.run_until("python3 talk.py", |said| said == "101\nHELLO");

    assert_contains!(cluster.fails(&format!("kubectl get --raw {API}/pods/web/proxy/ --as ann")), "Forbidden");
    assert_contains!(cluster.fails(&format!("kubectl get --raw {API}/pods/web:81/proxy/")), "Connection refused");
    assert_contains!(cluster.fails(&format!("kubectl get --raw {API}/services/web:81/proxy/")), "no service port 81");
}

#[test]
fn the_proxy_leads_only_to_pods() {
    let cluster = Cluster::without_node();
    cluster.run(
        r#"kubectl run liar --image x
           kubectl patch pod liar --subresource status -p '{"status": {"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}}'"#,
    );
    assert_contains!(cluster.fails(&format!("kubectl get --raw {API}/pods/liar/proxy/")), "address not allowed");
    // The endpoint of this Service is the server itself.
    assert_contains!(cluster.fails(&format!("kubectl get --raw {API}/services/kubernetes:443/proxy/")), "no endpoints");
}

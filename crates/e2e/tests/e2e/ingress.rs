//! The built-in ingress proxy.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{deployment, serve, wait_for_answers};

fn status_of(host: &str, path: &str) -> String {
    format!("curl -sS -o /dev/null -w '%{{http_code}}' -H 'Host: {host}' 127.0.0.1{path}")
}

#[test]
fn an_ingress_without_a_class_is_served_on_every_address_and_gets_the_nodes() {
    let cluster = Cluster::start();
    serve(&cluster, "web", 2);
    cluster.run("kubectl create ingress web --rule 'web.test/*=web:80'");
    for address in ["127.0.0.1", "10.42.0.1"] {
        wait_for_answers(&cluster, &format!("-H 'Host: web.test' {address}"), "web", "one");
    }
    cluster.wait_for("ingress/web", |ingress| ingress["status"]["loadBalancer"]["ingress"][0]["ip"] == "10.42.0.1");
    assert_contains!(cluster.run("kubectl get ingress"), "web.test", "10.42.0.1");
    assert_eq!(cluster.get("ingress/web")["spec"]["ingressClassName"], "skerry");
    cluster.run("kubectl delete ingress web");
    cluster.run_until(&status_of("web.test", "/"), |code| code == "404");
}

#[test]
fn hosts_and_paths_choose_the_service() {
    let cluster = Cluster::start();
    serve(&cluster, "left", 1);
    serve(&cluster, "right", 1);
    cluster.run(
        "kubectl create ingress foreign --class nginx --rule 'foreign.test/*=left:80'
         kubectl create ingress routes --rule 'a.test/*=left:80' --rule a.test/index.html=right:80 \
             --rule '*.b.test/*=right:80' --rule 'broken.test/*=absent:80'",
    );
    wait_for_answers(&cluster, "-H 'Host: a.test' 127.0.0.1", "left", "one");
    wait_for_answers(&cluster, "-H 'Host: A.test:80' 127.0.0.1/index.html", "right", "one");
    wait_for_answers(&cluster, "-H 'Host: x.b.test' 127.0.0.1", "right", "one");
    for (host, code) in [("unknown.test", "404"), ("b.test", "404"), ("foreign.test", "404"), ("broken.test", "503")] {
        assert_eq!(cluster.run(&status_of(host, "/")), code, "{host}");
    }

    cluster.run("kubectl create service externalname absent --external-name left.default.svc.cluster.local");
    cluster.wait_for_description("ingress/routes", &["UnusableBackend", "absent get 503: ExternalName"]);
    cluster.run("kubectl annotate ingress foreign routes nginx.ingress.kubernetes.io/auth-type=basic");
    cluster.wait_for_description("ingress/routes", &["IgnoredAnnotations", "without nginx.ingress.kubernetes.io"]);
    assert_eq!(cluster.run("kubectl get events --field-selector involvedObject.name=foreign -o name"), "");
}

#[test]
fn the_ports_can_be_moved() {
    let cluster = Cluster::with_flags(
        "--ingress-http-port 8000 --ingress-https-port 8443 --ingress-default-certificate default/any",
    );
    assert_eq!(cluster.run(&status_of("a.test", ":8000")), "404");
    cluster.fails("curl 127.0.0.1:80");
    cluster.fails("curl -k https://127.0.0.1");
    issue(&cluster, "any", "IP:127.0.0.1");
    cluster.run_until("curl -sS --cacert any.crt https://127.0.0.1:8443", |page| page.contains("no Ingress matches"));
}

/// Gives the Secret `name` a new self-signed certificate, which `NAME.crt` also holds.
fn issue(cluster: &Cluster, name: &str, subject: &str) {
    cluster.run(&format!(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -addext 'subjectAltName={subject}' -keyout {name}.key -out {name}.crt
         kubectl create secret tls {name} --cert {name}.crt --key {name}.key --dry-run=client -o yaml | kubectl apply -f -"
    ));
}

/// Rolls out `web`, whose pods answer `/cgi-bin/page` with the output of `page`. On SIGTERM they stop listening at
/// once, and end when they have answered.
fn serve_script(cluster: &Cluster, page: &str, replicas: u32) {
    let script = format!(
        "mkdir /tmp/cgi-bin; touch /tmp/index.html
         printf '%s\\n' '#!/bin/sh' 'echo Content-Type: text/plain; echo; {page}' >/tmp/cgi-bin/page; chmod +x /tmp/cgi-bin/page
         trap 'kill $!; while pidof httpd; do sleep 0.1; done; exit' TERM
         httpd -f -p 8080 -h /tmp & wait"
    );
    let mut web: Value = serde_json::from_str(&deployment("web", replicas)).unwrap();
    web["spec"]["template"]["spec"]["containers"][0]["command"] = json!(["sh", "-c", script]);
    cluster.apply(&web.to_string());
    cluster.run("kubectl expose deployment web --port 80 --target-port http; kubectl rollout status deployment web");
}

#[test]
fn tls_follows_the_secret_of_the_name_that_a_client_asks_for() {
    let cluster = Cluster::start();
    serve_script(&cluster, "echo $HTTP_X_FORWARDED_PROTO $HTTP_X_FORWARDED_PORT $HTTP_X_FORWARDED_HOST", 1);
    issue(&cluster, "wild", "DNS:*.b.test");
    cluster.run("kubectl create ingress web --rule 'a.test/*=web:80,tls=exact' --rule '*.b.test/*=web:80,tls=wild'");
    let fetch = |host: &str, flags: &str| {
        format!("curl -sSf -w '%{{http_version}}' --resolve {host}:443:127.0.0.1 {flags} https://{host}/cgi-bin/page")
    };
    cluster.run_until(&fetch("x.b.test", "--cacert wild.crt"), |page| page == "https 443 x.b.test\n2");
    assert_eq!(cluster.run(&fetch("X.b.test", "--cacert wild.crt --http1.1")), "https 443 X.b.test\n1.1");
    cluster.wait_for_description("ingress web", &["InvalidCertificate", "default/exact", "does not exist"]);
    let wait_for_default = || {
        let verbose = fetch("a.test", "--insecure --verbose --stderr -");
        cluster.run_until(&verbose, |log| log.contains("Skerry ingress default certificate"));
    };
    wait_for_default();

    for _ in 0..2 {
        issue(&cluster, "exact", "DNS:a.test");
        cluster.run_until(&fetch("a.test", "--cacert exact.crt"), |page| page.starts_with("https 443 a.test"));
    }
    cluster.run(r#"kubectl patch secret exact -p "{\"data\": {\"tls.key\": \"$(base64 -w0 wild.key)\"}}""#);
    cluster.wait_for_description("ingress web", &["tls.key is not the key of"]);
    wait_for_default();
    let plain = "curl -sSf -w '%{http_version}' --http2-prior-knowledge -H 'Host: a.test' 127.0.0.1/cgi-bin/page";
    assert_eq!(cluster.run(plain), "http 80 a.test\n2");
}

#[test]
fn a_rolling_update_under_load_loses_no_request() {
    let cluster = Cluster::start();
    serve_script(&cluster, "sleep 0.1; echo $VERSION", 3);
    cluster.run("kubectl create ingress web --rule '/*=web:80'");
    cluster.run_until("curl -sSf 127.0.0.1/cgi-bin/page", |page| page == "one");
    // Six clients ask without pause, over connections that they keep, until the last old pod is gone.
    let answers = cluster.run(
        r#"for client in {1..6}; do
               for _ in {1..100}; do
                   curl -sS --max-time 20 '127.0.0.1/cgi-bin/page?[1-10]' 2>&1 || true
                   [ ! -e done ] || break
               done >answers-$client &
           done
           old=$(kubectl get pods -o name)
           kubectl set env deployment web VERSION=two >&2
           kubectl rollout status deployment web >&2
           kubectl wait --for delete $old >&2
           touch done
           wait
           cat answers-* | sort -u"#,
    );
    assert_eq!(answers, "one\ntwo");
}

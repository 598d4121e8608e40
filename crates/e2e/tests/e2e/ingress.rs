//! The built-in ingress proxy.

use skerry_e2e::{Cluster, assert_contains};

use crate::manifests::{serve, wait_for_answers};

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
}

#[test]
fn the_port_can_be_moved() {
    let cluster = Cluster::with_flags("--ingress-http-port 8000");
    assert_eq!(cluster.run(&status_of("a.test", ":8000")), "404");
    cluster.fails("curl 127.0.0.1:80");
}

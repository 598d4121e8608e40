//! Helm's starter chart, from its installation to its removal.

use serde_json::json;
use skerry_e2e::clients::HELM;
use skerry_e2e::{Cluster, Image, Layer, assert_contains};

/// The chart expects an image that serves a page on port 80.
fn web_server(page: &str) -> Image {
    let page = Layer::default().dir("www", 0o755).file("www/index.html", 0o644, page.as_bytes());
    let mut image = Image::busybox().unwrap().with(page);
    image.settings["Cmd"] = json!(["sh", "-c", "trap exit TERM; httpd -f -p 80 -h /www & wait"]);
    image
}

#[test]
fn the_starter_chart_installs_upgrades_rolls_back_and_uninstalls() {
    // The chart's load balancer needs port 80.
    let cluster = Cluster::with_flags("--ingress-http-port 8000");
    cluster.install(&HELM);
    for version in ["one", "two"] {
        cluster.import(&format!("localhost/web:{version}"), &web_server(version)).unwrap();
    }
    let wait_for_page =
        |page: &str| cluster.run_until("curl -sH 'Host: chart-example.local' 127.0.0.1:8000", |got| got == page);
    // The chart's own test names an image that is not here.
    cluster.run("helm create web; sed -i 's|image: busybox|image: localhost/busybox:1|' web/templates/tests/*");

    cluster
        .run("helm install web ./web --wait --set image.repository=localhost/web,image.tag=one,ingress.enabled=true");
    assert_eq!(cluster.get("deployment/web")["status"]["availableReplicas"], 1);
    wait_for_page("one");
    assert_contains!(cluster.run("helm test web"), "Succeeded");

    cluster.run(
        "helm upgrade web ./web --wait --reuse-values --set image.tag=two,replicaCount=2,service.type=LoadBalancer",
    );
    assert_eq!(cluster.get("deployment/web")["status"]["updatedReplicas"], 2);
    wait_for_page("two");
    cluster.run_until("curl -sS 10.42.0.1", |page| page == "two");

    cluster.run("helm rollback web 1 --wait");
    wait_for_page("one");
    assert_contains!(cluster.run("helm history web"), "Rollback to 1");

    cluster.run("helm uninstall web --wait; kubectl delete pod web-test-connection");
    cluster.wait_until_gone(
        "deployments,replicasets,pods,services,ingresses,serviceaccounts -l app.kubernetes.io/name=web",
    );
    assert_eq!(cluster.run("kubectl get secrets -o name"), "");
}

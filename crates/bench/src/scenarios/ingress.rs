//! The ingress and nginx, each as the proxy between wrk and another nginx that answers with a small page.

use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Found;
use crate::api::Api;
use crate::cluster::{self, Cluster, Subject, eventually};
use crate::meter;

const PAGE: &str = "a small page";
const BACKEND: &str = "192.0.2.1";

pub async fn run(subject: Subject) -> Result<Found> {
    cluster::run(&format!("ip link add backend up type bridge; ip address add {BACKEND}/24 dev backend"))?;
    nginx("backend", &format!("server {{ listen 8080; return 200 '{PAGE}'; }}"))?;
    // Both run on a node, whose connection tracking costs each packet the same.
    let node = Cluster::start(Subject::Skerry, true).await?;
    let (proxy, url) = match subject {
        Subject::Skerry => (publish(&node.api).await.map(|()| node.process)?, "http://127.0.0.1/"),
        // It sets the headers that the ingress sets.
        Subject::Peer => (
            nginx(
                "proxy",
                &format!(
                    "upstream backend {{ server {BACKEND}:8080; keepalive 128; keepalive_requests 1000000; }}
             server {{ listen 81; location / {{
                 proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection '';
                 proxy_set_header Host $host; proxy_set_header X-Real-IP $remote_addr;
                 proxy_set_header X-Forwarded-For $remote_addr; proxy_set_header X-Forwarded-Host $host;
                 proxy_set_header X-Forwarded-Port $server_port; proxy_set_header X-Forwarded-Proto $scheme;
             }} }}"
                ),
            )?,
            "http://127.0.0.1:81/",
        ),
    };
    eventually(async || {
        ensure!(output("curl", &format!("-s {url}"))? == PAGE, "the proxy does not pass on the page");
        Ok(())
    })
    .await?;
    let proxy = [proxy.id()];
    let before = meter::cpu_of(&proxy);
    let report = output("wrk", &format!("--threads 1 --connections 64 --duration 15s {url}"))?;
    ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "requests have failed:\n{report}");
    let requests =
        report.split_once(" requests in").and_then(|(start, _)| start.rsplit(' ').next()?.parse::<f64>().ok());
    let cpu = meter::cpu_of(&proxy).saturating_sub(before);
    Ok(vec![("request_us", meter::millis(cpu) * 1e3 / requests.with_context(|| format!("cannot read {report}"))?)])
}

fn nginx(name: &str, http: &str) -> Result<Child> {
    let folders =
        ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"].map(|kind| format!("{kind}_temp_path /run;")).concat();
    let settings = format!(
        "daemon off; master_process off; pid /run/{name}.pid; events {{}}
         http {{ access_log off; keepalive_requests 1000000; {folders} {http} }}"
    );
    std::fs::write(format!("{name}.conf"), settings)?;
    cluster::spawn(name, &format!("exec nginx -e stderr -c $PWD/{name}.conf"))
}

async fn publish(api: &Api) -> Result<()> {
    let metadata = json!({"name": "backend", "labels": {"kubernetes.io/service-name": "backend"}});
    let service = json!({"metadata": metadata, "spec": {"ports": [{"port": 80}]}});
    let slice = json!({"metadata": metadata, "addressType": "IPv4", "ports": [{"port": 8080}], "endpoints": [{"addresses": [BACKEND]}]});
    let ingress = json!({"metadata": metadata, "spec": {"defaultBackend": {"service": {"name": "backend", "port": {"number": 80}}}}});
    api.call("POST", "/api/v1/namespaces/default/services", service).await?;
    api.call("POST", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", slice).await?;
    api.call("POST", "/apis/networking.k8s.io/v1/namespaces/default/ingresses", ingress).await.map(drop)
}

fn output(program: &str, arguments: &str) -> Result<String> {
    Ok(String::from_utf8(Command::new(program).args(arguments.split(' ')).output()?.stdout)?)
}

use std::convert::Infallible;
use std::net::Ipv4Addr;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use skerry_network::{Ingress, IngressConfig};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::api::Api;
use crate::machine::{eventually, isolated};

const CONFIG: IngressConfig = IngressConfig {
    http_port: 80,
    https_port: 443,
    default_certificate: None,
    node_address: Ipv4Addr::new(10, 42, 0, 1),
};

fn spec(host: &str, port: Value) -> Value {
    let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": port}}});
    json!({"rules": [{"host": host, "http": {"paths": [path]}}]})
}

/// Serves `web.test` from `endpoints`.
pub fn start(endpoints: &[&str]) -> Api {
    let api = Api::default();
    api.put_service("web", "None", endpoints);
    api.put("ingresses", "web", json!({"spec": spec("web.test", json!({"number": 80}))}));
    tokio::spawn(Ingress::bind(CONFIG).unwrap().run(api.client(), api.informers()));
    api
}

/// Echoes the body of a request to `/echo`, and describes any other request.
pub async fn serve(ip: &'static str) {
    let listener = TcpListener::bind((ip, 8080)).await.unwrap();
    tokio::spawn(async move {
        while let Ok((stream, proxy)) = listener.accept().await {
            let service = service_fn(move |request: Request<Incoming>| async move {
                let body = if request.uri() == "/echo" {
                    Either::Left(request.into_body())
                } else {
                    Either::Right(Full::from(format!("{ip} from {proxy}: {} {:?}", request.uri(), request.headers())))
                };
                let response = Response::builder().header("connection", "x-inner").header("x-inner", "1");
                Ok::<_, Infallible>(response.body(body).unwrap())
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
}

/// Gives each connection's requests these answers in order, and closes it after the last.
pub async fn serve_raw(ip: &str, answers: &'static [&str]) {
    let listener = TcpListener::bind((ip, 8080)).await.unwrap();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let mut lines = BufReader::new(stream).lines();
            tokio::spawn(async move {
                for answer in answers {
                    while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
                    lines.get_mut().write_all(answer.as_bytes()).await.unwrap();
                }
            });
        }
    });
}

/// Sends one request as given, and returns the whole response.
pub async fn exchange(proxy: &str, head: &str, body: &str) -> String {
    let mut stream = TcpStream::connect((proxy, 80)).await.unwrap();
    stream.write_all(format!("{head}\r\nConnection: close\r\n\r\n{body}").as_bytes()).await.unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).await.unwrap();
    response
}

/// The status code and the body.
async fn call(method: &str, host: &str) -> (u16, String) {
    let response = exchange("127.0.0.1", &format!("{method} / HTTP/1.1\r\nHost: {host}"), "").await;
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}

async fn get(host: &str) -> (u16, String) {
    call("GET", host).await
}

#[test]
fn requests_take_turns_over_pooled_connections() {
    isolated(async || {
        let endpoints = ["127.0.0.2", "127.0.0.3", "127.0.0.4"];
        futures::future::join_all(endpoints.map(serve)).await;
        let api = start(&endpoints);
        let round = async || [get("web.test").await, get("web.test").await, get("web.test").await];
        let first = round().await;
        assert_eq!(first.each_ref().map(|(_, body)| &body[..9]), endpoints);
        // Bodies name the proxy's port, so equal bodies came over the same connection.
        assert_eq!(round().await, first);

        api.put("ingresses", "other", json!({"spec": spec("other.test", json!({"name": "missing"}))}));
        eventually(async || get("other.test").await.0 == 503).await;
        api.put_service("web", "None", &endpoints[2..]);
        eventually(async || round().await.iter().all(|answer| *answer == first[2])).await;
    });
}

#[test]
fn headers_are_rewritten_for_both_families() {
    isolated(async || {
        serve("127.0.0.2").await;
        start(&["127.0.0.2"]);
        let head = "GET /a/../b?c=%20 HTTP/1.1\r\nHost: WEB.test:80\r\nConnection: x-private, host\r\nX-Private: 1\r\n\
                    Keep-Alive: 5\r\nX-Forwarded-For: 203.0.113.9\r\nForwarded: for=203.0.113.9\r\nX-Kept: 1";
        let has_ipv6 = TcpListener::bind("[::1]:0").await.is_ok();
        for client in ["127.0.0.1"].into_iter().chain(has_ipv6.then_some("::1")) {
            let response = exchange(client, head, "").await;
            for expected in [
                ": /a/../b?c=%20 {",
                r#""host": "WEB.test:80""#,
                r#""x-kept": "1""#,
                r#""x-forwarded-host": "WEB.test:80""#,
                r#""x-forwarded-port": "80""#,
                r#""x-forwarded-proto": "http""#,
                &format!(r#""x-forwarded-for": "{client}""#),
                &format!(r#""x-real-ip": "{client}""#),
            ] {
                assert!(response.contains(expected), "{expected} is not in {response}");
            }
            for dropped in ["x-private", "keep-alive", "203.0.113.9", "x-inner"] {
                assert!(!response.contains(dropped), "{dropped} is in {response}");
            }
        }
    });
}

#[test]
fn bodies_stream_both_ways_on_one_connection() {
    isolated(async || {
        serve("127.0.0.2").await;
        start(&["127.0.0.2"]);
        let stream = TokioIo::new(TcpStream::connect("127.0.0.1:80").await.unwrap());
        let (mut client, connection) = hyper::client::conn::http1::handshake(stream).await.unwrap();
        tokio::spawn(connection);
        // Larger than every buffer on the way, so the answer must flow before the request ends.
        for size in [32 << 20, 0, 5] {
            let body = Bytes::from(vec![b'x'; size]);
            let request = Request::post("/echo").header("host", "web.test").body(Full::new(body.clone())).unwrap();
            client.ready().await.unwrap();
            let echo = client.send_request(request).await.unwrap().collect().await.unwrap().to_bytes();
            assert!(echo == body, "{size} bytes came back as {}", echo.len());
        }
        let chunked = "GET /echo HTTP/1.1\r\nHost: web.test\r\nTransfer-Encoding: chunked";
        let response = exchange("127.0.0.1", chunked, "2\r\nhi\r\n0\r\n\r\n").await;
        assert!(response.ends_with("\r\n2\r\nhi\r\n0\r\n\r\n"), "{response}");
    });
}

#[test]
fn a_request_is_sent_again_only_when_that_is_safe() {
    isolated(async || {
        serve("127.0.0.3").await;
        let api = start(&["127.0.0.2", "127.0.0.3"]);
        for _ in 0..2 {
            let response =
                exchange("127.0.0.1", "POST /echo HTTP/1.1\r\nHost: web.test\r\nContent-Length: 2", "hi").await;
            assert!(response.starts_with("HTTP/1.1 200") && response.ends_with("hi"), "{response}");
        }
        // This endpoint drops each connection on its second request.
        serve_raw("127.0.0.4", &["HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nfirst", ""]).await;
        api.put_service("web", "None", &["127.0.0.4"]);
        eventually(async || get("web.test").await.1 == "first").await;
        assert_eq!(get("web.test").await, (200, "first".into()));
        assert_eq!(
            call("POST", "web.test").await,
            (502, "the backend closed the connection without answering\n".into())
        );
    });
}

#[test]
fn failures_say_why() {
    isolated(async || {
        serve_raw("127.0.0.3", &["SSH-2.0\r\n\r\n"]).await;
        serve_raw("127.0.0.4", &["HTTP/1.0 200 OK\r\n\r\nuntil closed"]).await;
        let api = start(&[]);
        assert_eq!(get("other.test").await, (404, "no Ingress matches this host and path\n".into()));
        assert_eq!(get("web.test").await, (503, "the backend is missing or has no ready endpoints\n".into()));
        for (endpoint, code, reason) in [
            ("127.0.0.2", 502, "cannot connect"),
            ("127.0.0.3", 502, "not valid HTTP"),
            ("127.0.0.4", 200, "until closed"),
        ] {
            api.put_service("web", "None", &[endpoint]);
            eventually(async || matches!(get("web.test").await, (got, body) if got == code && body.contains(reason)))
                .await;
        }
        for (head, code) in [
            ("GET / HTTP/1.1", "400"),
            ("GET / HTTP/1.1\r\nHost: web.test\r\nHost: other.test", "400"),
            ("GET / HTTP/1.1\r\nHost: user@web.test", "400"),
            ("CONNECT web.test:80 HTTP/1.1\r\nHost: web.test", "400"),
            ("GET / HTTP/1.0", "404"),
            ("GET http://other.test/ HTTP/1.1\r\nHost: web.test", "404"),
            ("GET http://web.test HTTP/1.1\r\nHost: other.test", "200"),
            (&format!("GET / HTTP/1.1{}", "\r\nA: b".repeat(101)), "431"),
        ] {
            assert_eq!(&exchange("127.0.0.1", head, "").await[9..12], code, "{head}");
        }
        // Exactly one byte too many, so that the proxy closes with nothing unread.
        let padding = "x".repeat(64 * 1024 + 1 - "GET / HTTP/1.1\r\nA: \r\nConnection: close\r\n\r\n".len());
        assert_eq!(&exchange("127.0.0.1", &format!("GET / HTTP/1.1\r\nA: {padding}"), "").await[9..12], "431");
        serve_raw("127.0.0.5", &["", ""]).await;
        api.put_service("web", "None", &["127.0.0.5"]);
        let chunked = "POST / HTTP/1.1\r\nHost: web.test\r\nTransfer-Encoding: chunked";
        eventually(async || exchange("127.0.0.1", chunked, "zz\r\n").await.contains("body is incomplete")).await;
        let busy = Ingress::bind(CONFIG).err().unwrap().to_string();
        assert!(busy.starts_with("cannot listen for Ingress traffic on port 80: Address already in use"), "{busy}");
    });
}

#[test]
fn only_served_ingresses_get_routes_and_an_address() {
    isolated(async || {
        serve("127.0.0.2").await;
        let api = start(&["127.0.0.2"]);
        let ours = json!({"loadBalancer": {"ingress": [{"ip": "10.42.0.1"}]}});
        let of_class = |host, class: &str| {
            let mut spec = spec(host, json!({"name": "web"}));
            spec["ingressClassName"] = class.into();
            spec
        };
        let annotated = json!({"annotations": {"kubernetes.io/ingress.class": "nginx"}});
        api.put("ingresses", "old", json!({"metadata": annotated, "spec": spec("old.test", json!({"number": 80}))}));
        api.put("ingresses", "foreign", json!({"spec": of_class("foreign.test", "nginx"), "status": ours}));
        api.put("ingresses", "named", json!({"spec": of_class("named.test", "skerry")}));
        eventually(async || ["web", "named"].iter().all(|name| api.get("ingresses", name)["status"] == ours)).await;
        eventually(async || get("named.test").await.0 == 200).await;
        assert_eq!([get("old.test").await.0, get("foreign.test").await.0], [404, 404]);

        api.put("ingresses", "named", json!({"spec": of_class("named.test", "nginx")}));
        api.delete("ingresses", "web");
        eventually(async || api.get("ingresses", "named")["status"]["loadBalancer"]["ingress"] == json!([])).await;
        eventually(async || [get("named.test").await.0, get("web.test").await.0] == [404, 404]).await;
        assert_eq!(api.get("ingresses", "foreign")["status"], ours);
        assert_eq!(api.get("ingresses", "old")["status"], Value::Null);
    });
}

//! HTTP/2 and WebSocket through the ingress.

use std::convert::Infallible;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Collected, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{client, server};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::ingress::{exchange, serve, serve_raw, start};
use crate::machine::{eventually, isolated};

async fn post_over_http2(path: &str, body: &'static str) -> Collected<Bytes> {
    let stream = TokioIo::new(TcpStream::connect("127.0.0.1:80").await.unwrap());
    let (mut client, connection) = client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let request = Request::post(format!("http://web.test{path}")).header("te", "trailers");
    let request = request.header("cookie", "a=1").header("cookie", "b=2").body(Full::<Bytes>::from(body)).unwrap();
    client.send_request(request).await.unwrap().collect().await.unwrap()
}

#[test]
fn http2_clients_reach_endpoints_of_either_version() {
    isolated(async || {
        serve("127.0.0.2").await;
        let api = start(&["127.0.0.2"]);
        assert_eq!(post_over_http2("/echo", "hi").await.to_bytes(), "hi");
        let seen = String::from_utf8(post_over_http2("/", "").await.to_bytes().into()).unwrap();
        assert!(seen.contains(r#""cookie": "a=1; b=2""#) && seen.contains(r#""host": "web.test""#), "{seen}");

        // As a gRPC server does, this one ends its answer with a trailer.
        let listener = TcpListener::bind("127.0.0.3:8080").await.unwrap();
        tokio::spawn(async move {
            let service = service_fn(async |request: Request<Incoming>| {
                let seen = format!("{} {:?}", request.uri(), request.headers()["te"]);
                let trailers = HeaderMap::from_iter([("seen".parse().unwrap(), seen.parse().unwrap())]);
                Ok::<_, Infallible>(Response::new(request.into_body().with_trailers(async { Some(Ok(trailers)) })))
            });
            let stream = TokioIo::new(listener.accept().await.unwrap().0);
            server::conn::http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await
        });
        let port = json!({"name": "web", "port": 80, "appProtocol": "kubernetes.io/h2c"});
        api.put("services", "web", json!({"spec": {"ports": [port]}}));
        eventually(async || post_over_http2("/echo", "hi").await.to_bytes() != "hi").await;
        api.put("endpointslices", "web", json!({"endpoints": [{"addresses": ["127.0.0.3"]}]}));
        eventually(async || post_over_http2("/call", "hi").await.trailers().is_some()).await;
        let answer = post_over_http2("/call", "hi").await;
        assert_eq!(answer.trailers().unwrap()["seen"], r#"http://web.test/call "trailers""#);
        assert_eq!(answer.to_bytes(), "hi");
    });
}

async fn read_head(stream: &mut BufReader<TcpStream>) -> String {
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    head.to_lowercase()
}

#[test]
fn a_websocket_becomes_a_tunnel_and_no_other_upgrade_does() {
    const SWITCH: &str = "HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nhello ";
    isolated(async || {
        let listener = TcpListener::bind("127.0.0.2:8080").await.unwrap();
        let api = start(&["127.0.0.2"]);
        let mut client = BufReader::new(TcpStream::connect("127.0.0.1:80").await.unwrap());
        let head = "GET / HTTP/1.1\r\nHost: web.test\r\nConnection: keep-alive, Upgrade\r\nUpgrade: ";
        client.write_all(format!("{head}WebSocket\r\n\r\n").as_bytes()).await.unwrap();
        let mut endpoint = BufReader::new(listener.accept().await.unwrap().0);
        let request = read_head(&mut endpoint).await;
        endpoint.write_all(SWITCH.as_bytes()).await.unwrap();
        for head in [request, read_head(&mut client).await] {
            assert!(head.contains("connection: upgrade\r\n") && head.contains("upgrade: websocket\r\n"), "{head}");
        }
        tokio::spawn(async move {
            let (mut reader, mut writer) = tokio::io::split(endpoint);
            tokio::io::copy(&mut reader, &mut writer).await
        });
        client.write_all(b"again").await.unwrap();
        client.shutdown().await.unwrap();
        let mut echo = String::new();
        client.read_to_string(&mut echo).await.unwrap();
        assert_eq!(echo, "hello again");

        serve_raw("127.0.0.3", &[SWITCH]).await;
        drop(listener);
        api.put_service("web", "None", &["127.0.0.3"]);
        eventually(async || exchange("127.0.0.1", &format!("{head}h2c"), "").await.contains("not valid HTTP")).await;
    });
}

use axum::response::Response;
use http::{Request, StatusCode};
use serde_json::json;

use super::*;

fn head(verb: &str, uri: &str, headers: &[(&str, &str)]) -> Parts {
    let request = Request::builder().method(verb).uri(uri);
    headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, *value))
        .body(())
        .unwrap()
        .into_parts()
        .0
}

fn grpc(name: &str, media_type: &str) -> Parts {
    head("POST", &format!("/{name}"), &[("content-type", media_type)])
}

fn decode(head: &Parts, body: &[u8]) -> Result<Value> {
    let transport = Transport::of(head);
    transport.decode(transport.find(head).expect("a method"), head, body)
}

fn respond(head: &Parts, outcome: Result<Answer>) -> Response {
    let transport = Transport::of(head);
    transport.respond(transport.find(head), outcome)
}

/// One message, an error, and a stream that would never end.
fn failing_stream(message: Value) -> Result<Answer> {
    let frames = stream::iter([Ok(message.into()), Err(Code::NotFound.because("gone\n100% é"))]);
    Ok(Answer::Many(frames.chain(stream::pending()).boxed()))
}

async fn bytes(response: Response) -> Bytes {
    response.into_body().collect().await.unwrap().to_bytes()
}

#[test]
fn every_method_is_found_by_its_own_route_and_name() {
    for method in METHODS {
        let path = method.path.replace(['{', '}'], "");
        for head in [head(method.verb, &path, &[]), grpc(method.name, "application/grpc-web+proto")] {
            assert!(claims(head.uri.path(), &head.headers), "{path}");
            assert_eq!(Transport::of(&head).find(&head).map(|found| found.name), Some(method.name));
        }
    }
}

#[test]
fn kubernetes_keeps_its_paths() {
    for path in ["/api", "/api/v1", "/api/v1/secrets", "/api/v1/namespaces/projects", "/api/v1/sessions", "/version"] {
        assert!(!claims(path, &HeaderMap::new()), "{path}");
    }
    for (verb, path) in [("GET", "/api/v1/gpgkeys"), ("PUT", "/api/v1/applications"), ("GET", "/api/v1/projects/")] {
        let head = head(verb, path, &[]);
        assert!(claims(path, &head.headers) && Transport::of(&head).find(&head).is_none(), "{path}");
    }
}

#[test]
fn path_query_and_body_make_one_message() {
    let cases = [
        ("GET", "/api/v1/applications?projects=a&projects=b+c&other.x=1", "", json!({"projects": ["a", "b c"]})),
        ("DELETE", "/api/v1/applications/web?cascade=false&name=db", "", json!({"name": "web", "cascade": false})),
        ("GET", "/api/v1/repositories/https%3A%2F%2Fa%2Fb+c", "", json!({"repo": "https://a/b+c"})),
        ("POST", "/api/v1/applications/web/rollback", r#"{"id": 0, "name": "db"}"#, json!({"id": 0, "name": "web"})),
        ("POST", "/api/v1/applications/web/sync", "", json!({"name": "web"})),
        ("POST", "/api/v1/applications/web/resource", r#""{}""#, json!({"name": "web", "patch": "{}"})),
        (
            "PUT",
            "/api/v1/applications/web?validate=0",
            r#"{"metadata": {"name": "db"}}"#,
            json!({"application": {"metadata": {"name": "web"}}, "validate": false}),
        ),
        (
            "GET",
            "/api/v1/applications/web/logs?sinceTime.seconds=60&sinceTime.nanos=5&tailLines=3",
            "",
            json!({"name": "web", "sinceTime": "1970-01-01T00:01:00Z", "tailLines": 3}),
        ),
    ];
    for (verb, uri, body, expected) in cases {
        assert_eq!(decode(&head(verb, uri, &[]), body.as_bytes()), Ok(expected), "{uri}");
    }
}

#[test]
fn malformed_rest_requests_are_invalid() {
    let deep = format!("{}{}", "[".repeat(101), "]".repeat(101));
    for (verb, uri, body) in [
        ("DELETE", "/api/v1/applications/web?cascade=maybe", ""),
        ("GET", "/api/v1/applications/web/logs?tailLines=many", ""),
        ("POST", "/api/v1/applications?application=web", "{}"),
        ("POST", "/api/v1/applications/web/sync", "{"),
        ("POST", "/api/v1/applications/web/sync", "[]"),
        ("POST", "/api/v1/applications/web/sync", r#"{"prune": "yes"}"#),
        ("PUT", "/api/v1/applications/web", r#"{"metadata": 1}"#),
        ("POST", "/api/v1/applications", &deep),
    ] {
        let outcome = decode(&head(verb, uri, &[]), body.as_bytes());
        assert_eq!(outcome.map_err(|status| status.code), Err(Code::InvalidArgument), "{uri} {body}");
    }
}

#[test]
fn a_grpc_request_is_one_plain_frame() {
    let head = grpc("application.ApplicationService/Get", "application/grpc");
    assert_eq!(decode(&head, b"\0\0\0\0\x05\x0a\x03web"), Ok(json!({"name": "web"})));
    for (body, code) in [
        (&b""[..], Code::InvalidArgument),
        (b"\0\xff\xff\xff\xff\x0a", Code::InvalidArgument),
        (b"\0\0\0\0\0\0\0\0\0\0", Code::InvalidArgument),
        (b"\0\0\0\0\x02\x0a\x03", Code::InvalidArgument),
        (b"\x01\0\0\0\0", Code::Unimplemented),
    ] {
        assert_eq!(decode(&head, body).map_err(|status| status.code), Err(code), "{body:?}");
    }
}

#[tokio::test]
async fn a_grpc_stream_ends_with_its_status() {
    const MESSAGE: &[u8] = b"\0\0\0\0\x07\x0a\x05ADDED";
    let (name, event) = ("application.ApplicationService/Watch", json!({"type": "ADDED"}));
    let native = respond(&grpc(name, "application/grpc"), failing_stream(event.clone()));
    let body = native.into_body().collect().await.unwrap();
    let trailers = body.trailers().unwrap().clone();
    assert_eq!(body.to_bytes(), MESSAGE);
    assert_eq!([&trailers["grpc-status"], &trailers["grpc-message"]], ["5", "gone%0A100%25 %C3%A9"]);

    let web = respond(&grpc(name, "application/grpc-web+proto"), failing_stream(event));
    let last = b"\x80\0\0\0\x34grpc-status: 5\r\ngrpc-message: gone%0A100%25 %C3%A9\r\n";
    assert_eq!(bytes(web).await, [MESSAGE, last].concat());
}

#[test]
fn an_early_grpc_error_is_in_the_headers() {
    let response = respond(&grpc("no.Such/Method", "application/grpc-web"), Err(Status::denied()));
    let headers = response.headers();
    assert_eq!(response.status(), StatusCode::OK);
    assert_eq!([&headers["grpc-status"], &headers["grpc-message"]], ["7", "permission denied"]);
}

#[tokio::test]
async fn rest_streams_are_lines_or_events_and_can_be_narrowed() {
    let error = r#"{"error":{"grpc_code":5,"http_code":404,"message":"gone\n100% é","http_status":"Not Found"}}"#;
    let tree = json!({"nodes": [{"kind": "Pod", "name": "a"}], "hosts": []});
    for (query, accept, expected) in [
        ("fields=result.nodes.name", "*/*", format!("{}\n{error}\n", json!({"result": {"nodes": [{"name": "a"}]}}))),
        ("fields=-result.nodes,result.host", "*/*", format!("{}\n{error}\n", json!({"result": {"hosts": []}}))),
        ("", "text/event-stream", format!("data: {} \n\n\ndata: {error} \n\n\n", json!({"result": tree}))),
    ] {
        let head =
            head("GET", &format!("/api/v1/stream/applications/web/resource-tree?{query}"), &[("accept", accept)]);
        assert_eq!(bytes(respond(&head, failing_stream(tree.clone()))).await, expected, "{query}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_event_stream_is_kept_alive() {
    let head = head("GET", "/api/v1/stream/applications", &[("accept", "text/event-stream")]);
    let mut body = respond(&head, Ok(Answer::Many(stream::pending().boxed()))).into_body().into_data_stream();
    assert_eq!(body.next().await.unwrap().unwrap(), ":\n");
}

//! One HTTP check.

use bytes::Bytes;
use http::header::{ACCEPT, CONNECTION, HOST, LOCATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::pod::spec::NetworkProbe;

const REDIRECT_LIMIT: usize = 10;
const UNSAFE_IN_URL: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

struct Url {
    secure: bool,
    port: u16,
    path: String,
}

/// Any status from 200 to 399 passes.
pub async fn check(host: &str, port: u16, probe: &NetworkProbe) -> Result<(), String> {
    match get(host, port, probe, super::USER_AGENT).await?.as_u16() {
        200..400 => Ok(()),
        code => Err(format!("HTTP probe failed with statuscode: {code}")),
    }
}

/// A redirect is followed only while it stays on the host.
pub async fn get(host: &str, port: u16, probe: &NetworkProbe, agent: &str) -> Result<StatusCode, String> {
    let path = format!("/{}", probe.path.strip_prefix('/').unwrap_or(&probe.path));
    let mut url = Url { secure: probe.scheme == "HTTPS", port, path };
    for _ in 0..REDIRECT_LIMIT {
        let request = request(host, &url, probe, agent).map_err(|error| format!("cannot make the request: {error}"))?;
        let response = send(host, &url, request).await?;
        let (status, location) = (response.status(), response.headers().get(LOCATION));
        match location.filter(|_| status.is_redirection()).and_then(|to| redirect(host, &url, to.to_str().ok()?)) {
            Some(next) => url = next,
            None => return Ok(status),
        }
    }
    Err(format!("stopped after {REDIRECT_LIMIT} redirects"))
}

fn redirect(host: &str, from: &Url, location: &str) -> Option<Url> {
    let to: Uri = location.parse().ok().filter(|_| !location.starts_with("//"))?;
    let path = to.path_and_query()?.to_string();
    let Some(authority) = to.authority() else { return Some(Url { path, ..*from }) };
    let secure = to.scheme_str() == Some("https");
    let port = authority.port_u16().unwrap_or(if secure { 443 } else { 80 });
    (authority.host() == host).then_some(Url { secure, port, path })
}

fn request(host: &str, url: &Url, probe: &NetworkProbe, agent: &str) -> Result<Request<Empty<Bytes>>, http::Error> {
    let mut headers = HeaderMap::new();
    for header in &probe.http_headers {
        headers.append(HeaderName::try_from(&header.name)?, HeaderValue::from_bytes(header.value.as_bytes())?);
    }
    let authority = if host.contains(':') { format!("[{host}]:{}", url.port) } else { format!("{host}:{}", url.port) };
    for (name, value) in [(HOST, &*authority), (USER_AGENT, agent), (ACCEPT, "*/*"), (CONNECTION, "close")] {
        headers.entry(name).or_insert(value.try_into()?);
    }
    let mut request = Request::get(utf8_percent_encode(&url.path, UNSAFE_IN_URL).to_string()).body(Empty::new())?;
    *request.headers_mut() = headers;
    Ok(request)
}

async fn send(host: &str, url: &Url, request: Request<Empty<Bytes>>) -> Result<Response<()>, String> {
    let stream = super::connect(host, url.port).await?;
    let failed = |error: &dyn std::fmt::Display| format!("Get {:?} from {host}:{}: {error}", url.path, url.port);
    let stream: Box<dyn Stream> = match url.secure {
        true => Box::new(super::tls::connect(host, stream).await.map_err(|error| failed(&error))?),
        false => Box::new(stream),
    };
    exchange(stream, request).await.map_err(|error| failed(&error))
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

async fn exchange(stream: Box<dyn Stream>, request: Request<Empty<Bytes>>) -> hyper::Result<Response<()>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let response = async move { sender.send_request(request).await.map(|response| response.map(drop)) };
    // The connection ends once the body and the sender are dropped, and its errors show in the response.
    tokio::join!(response, connection).0
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    use super::*;

    /// Serves on loopback, and returns its port.
    async fn server() -> u16 {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            let mut open = Vec::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                let answer = match head.split(' ').nth(1).unwrap() {
                    "/a%20b?x=1" => "200 OK",
                    "/moved" => "302 Found\r\nLocation: /broken",
                    "/loop" => "302 Found\r\nLocation: /loop",
                    _ => "500 Oops",
                };
                stream.write_all(format!("HTTP/1.1 {answer}\r\n\r\nan endless body").as_bytes()).await.unwrap();
                open.push(stream);
            }
        });
        port
    }

    #[tokio::test]
    async fn the_final_status_decides() {
        let port = server().await;
        for (path, expected) in [
            ("a b?x=1", Ok(())),
            ("/moved", Err("HTTP probe failed with statuscode: 500")),
            ("/loop", Err("stopped after 10 redirects")),
        ] {
            let probe = NetworkProbe { path: path.into(), ..NetworkProbe::default() };
            assert_eq!(check("127.0.0.1", port, &probe).await, expected.map_err(String::from));
        }
    }

    #[test]
    fn redirects_never_leave_the_host() {
        let from = Url { secure: false, port: 8080, path: "/".into() };
        let port = |location| redirect("10.42.0.2", &from, location).map(|url| url.port);
        assert_eq!(["/a", "https://10.42.0.2/a", "http://other.test/a"].map(port), [Some(8080), Some(443), None]);
    }
}

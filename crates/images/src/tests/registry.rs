//! Servers on loopback: Debian's `docker-registry`, a token service for it, and scripted ones.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{Algorithm, EncodingKey};

use super::*;
use crate::digest::Digest;

pub const USER: &str = "me";
pub const PASSWORD: &str = "open:sesame";

pub struct Registry {
    pub address: String,
    process: Child,
}

impl Registry {
    /// Serves the content in `directory`, so that a guarded registry can serve what was pushed to an open one.
    pub fn start(directory: &Path, mut config: Value) -> Self {
        config["version"] = json!("0.1");
        config["storage"] = json!({"filesystem": {"rootdirectory": directory.join("registry")}});
        config["http"]["addr"] = json!("127.0.0.1:0");
        let path = directory.join("registry.yaml");
        std::fs::write(&path, config.to_string()).unwrap();
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(path).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut process = command.spawn().expect("the image tests need docker-registry");
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut registry = Self { address: String::new(), process };
        let address = log.find_map(|line| {
            eprintln!("{line}");
            Some(line.split_once("listening on ")?.1.split(['"', ',']).next()?.to_owned())
        });
        registry.address = address.expect("docker-registry did not start");
        std::thread::spawn(move || log.for_each(drop));
        registry
    }

    pub fn reference(&self, name: &str) -> Reference {
        format!("{}/{name}", self.address).parse().unwrap()
    }

    /// Pushes manifests in order, and gives the last one the tag.
    pub async fn push(&self, repository: &str, tag: &str, blobs: &Blobs, manifests: &[&Value]) {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let base = format!("http://{}/v2/{repository}", self.address);
        for (digest, content) in
            blobs.0.iter().filter(|(digest, _)| manifests.iter().all(|it| it["digest"] != digest.as_str()))
        {
            let upload = client.post(format!("{base}/blobs/uploads/")).send().await.unwrap();
            let url = format!("{}&digest={digest}", upload.headers()["location"].to_str().unwrap());
            client.put(url).body(content.clone()).send().await.unwrap().error_for_status().unwrap();
        }
        for manifest in manifests {
            let request = client.put(format!("{base}/manifests/{tag}")).body(blobs.0[&digest_of(manifest)].clone());
            let response =
                request.header("content-type", manifest["mediaType"].as_str().unwrap()).send().await.unwrap();
            assert!(response.status().is_success(), "{:?}", response.text().await);
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn digest_of(descriptor: &Value) -> Digest {
    Digest::parse(descriptor["digest"].as_str().unwrap()).unwrap()
}

pub fn htpasswd_auth(directory: &Path) -> Value {
    let path = directory.join("htpasswd");
    std::fs::write(&path, output(Command::new("htpasswd").args(["-nbB", USER, PASSWORD]))).unwrap();
    json!({"auth": {"htpasswd": {"realm": "test", "path": path}}})
}

/// Starts a service that lets everybody pull `public`, and [`USER`] anything.
pub fn token_auth(directory: &Path) -> Value {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let mut parameters = rcgen::CertificateParams::default();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let certificate = parameters.self_signed(&key).unwrap();
    let bundle = directory.join("token.pem");
    std::fs::write(&bundle, certificate.pem()).unwrap();
    let mut header = jsonwebtoken::Header::new(Algorithm::ES256);
    header.x5c = Some(vec![STANDARD.encode(certificate.der())]);
    let address = serve(move |request| {
        let url = reqwest::Url::parse(&format!("http://localhost{}", request.target)).unwrap();
        let parameter = |name| url.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
        let repository = parameter("scope").split(':').nth(1).unwrap().to_owned();
        let actions = match &request.authorization {
            Some(login) if *login == format!("Basic {}", STANDARD.encode(format!("{USER}:{PASSWORD}"))) => vec!["pull"],
            Some(_) => {
                return response("401 Unauthorized", br#"{"errors": [{"code": "DENIED", "message": "bad login"}]}"#);
            }
            None => Vec::from_iter((repository == "public").then_some("pull")),
        };
        let access = json!([{"type": "repository", "name": repository, "actions": actions}]);
        let claims = json!({"iss": "issuer", "aud": parameter("service"), "exp": u32::MAX, "access": access});
        let token = jsonwebtoken::encode(&header, &claims, &EncodingKey::from_ec_der(key.serialized_der())).unwrap();
        response("200 OK", json!({"token": token}).to_string().as_bytes())
    });
    let realm = format!("http://{address}/token");
    json!({"auth": {"token": {"realm": realm, "service": "the registry", "issuer": "issuer", "rootcertbundle": bundle}}})
}

pub struct Request {
    pub target: String,
    pub authorization: Option<String>,
}

/// Answers requests one after the other, until the process ends.
pub fn serve(mut answer: impl FnMut(Request) -> Vec<u8> + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map_while(Result::ok) {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let authorization = head.iter().find_map(|line| line.strip_prefix("authorization: ")).map(String::from);
            let _ = stream.write_all(&answer(Request { target: target.to_owned(), authorization }));
        }
    });
    address
}

/// `head` is the status, which header lines may follow.
pub fn response(head: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}

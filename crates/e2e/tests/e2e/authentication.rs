//! Who gets in: client certificates and bearer tokens, over HTTP/1.1 and HTTP/2.

use skerry_e2e::{Cluster, assert_contains};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";

#[test]
fn the_admins_certificate_works_over_both_protocols() {
    let cluster = Cluster::without_node();
    for (flag, protocol) in [("--http1.1", "1.1"), ("--http2", "2")] {
        let response = cluster.curl(SECRETS, &format!("--cert admin.pem {flag}"));
        assert_eq!(response.http_version, protocol);
        assert_eq!(response.expect(200)["kind"], "SecretList");
    }
}

#[test]
fn a_stranger_sees_only_health() {
    let cluster = Cluster::without_node();
    assert_eq!(cluster.curl("/readyz", "").text, "ok");
    for path in [SECRETS, "/apis", "/openapi/v3", "/api/v1/namespaces/default/pods/a/log"] {
        let response = cluster.curl(path, "");
        assert!(matches!(response.code, 401 | 403), "{path}: {response:?}");
    }
}

#[test]
fn a_certificate_from_another_authority_is_refused() {
    let cluster = Cluster::without_node();
    cluster.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /O=system:masters/CN=admin \
         -keyout other.key -out other.crt",
    );
    cluster.curl("/readyz", "");
    // In TLS 1.3 the client thinks the handshake done before it is judged, and its error then varies.
    let curl = "curl -sSf --tls-max 1.2 --cacert ca.pem --cert other.crt --key other.key";
    let error = cluster.fails(&format!("{curl} $(<url){SECRETS}"));
    assert!(error.contains("401") || error.contains("alert"), "{error}");
}

#[test]
fn a_service_accounts_token_works_until_the_account_is_deleted() {
    let cluster = Cluster::without_node();
    cluster.run("kubectl create serviceaccount robot");
    let token = cluster.run("kubectl create token robot");
    let get = |path, token: &str| cluster.curl(path, &format!("-H 'Authorization: Bearer {token}'"));
    get("/apis", &token).expect(200);
    let refusal = get(SECRETS, &token);
    refusal.expect(403);
    assert_contains!(refusal.text, "system:serviceaccount:default:robot");
    get("/apis", "not-a-token").expect(401);
    get("/apis", &token[..token.len() - 4]).expect(401);
    cluster.run("kubectl delete serviceaccount robot");
    get("/apis", &token).expect(401);
}

//! The console's pages and sessions, and what a browser can and cannot do with its cookie.

use serde_json::{Value, json};
use skerry_e2e::{Cluster, Isolation, Response, Sandbox, assert_contains};

const API: &str = "/api/v1/namespaces/default";
const SESSION: &str = "/console/session";
const LINKS: &str = "/console/links";
const JAR: &str = "--cookie jar --cookie-jar jar";
const JSON: &str = "-H 'Content-Type: application/json'";
const OWN: &str = r#"-H "Origin: $(<url)""#;
const ADMIN: &str = r#"-H "Authorization: Bearer $(<data/pki/admin.token)""#;
const SANDBOX: &str = "content-security-policy: sandbox allow-scripts allow-forms";
const FOREIGN: [&str; 5] = [
    "-H 'Origin: https://other.example'",
    "-H 'Origin: https://127.0.0.1'",
    "-H 'Origin: null'",
    "-H 'Sec-Fetch-Site: same-site'",
    r#"-H "Origin: $(<url)" -H 'Sec-Fetch-Site: cross-site'"#,
];

/// `/cgi-bin/meddle` answers with the request's variables, and with headers that would affect the whole origin.
const WEB: &str = r#"
    apiVersion: v1
    kind: Pod
    metadata: {name: web, labels: {app: web}}
    spec:
      containers:
        - name: httpd
          image: localhost/busybox:1
          ports: [{containerPort: 8080}]
          workingDir: /tmp
          command:
            - sh
            - -c
            - |
              mkdir cgi-bin; echo home >index.html
              cat >cgi-bin/meddle <<'END'
              #!/bin/sh
              printf '%s\r\n' 'Content-Type: text/html' 'Set-Cookie: __Host-skerry=planted' 'Clear-Site-Data: "*"' \
                'Service-Worker-Allowed: /' 'Alt-Svc: clear' "Content-Security-Policy: img-src 'none'" 'X-Own: kept' ''
              env
              END
              chmod +x cgi-bin/meddle
              exec httpd -f -p 8080
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports: [{port: 80, targetPort: 8080}]"#;

fn sign_in(cluster: &Cluster, proof: Value, flags: &str) -> Response {
    cluster.write("proof", proof.to_string());
    cluster.curl(SESSION, &format!("{JAR} {JSON} --data-binary @proof {flags}"))
}

/// Signs in with the link that `skerry console` prints.
fn follow_link(cluster: &Cluster, flags: &str) -> Value {
    let link = cluster.run(&format!("skerry console {flags}"));
    let code = link.strip_prefix(&format!("https://{}/login#code=", cluster.argocd_server())).expect(&link);
    sign_in(cluster, json!({"code": code}), OWN).expect(200)
}

fn viewer_token(cluster: &Cluster) -> String {
    cluster.run("kubectl create serviceaccount viewer");
    cluster.run("kubectl create role viewer --verb list --resource pods");
    cluster.run("kubectl create rolebinding viewer --role viewer --serviceaccount default:viewer");
    cluster.run("kubectl create token viewer")
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> &'a str {
    text.split_once(before).and_then(|(_, rest)| rest.split_once(after)).expect(text).0
}

#[test]
fn every_address_has_the_page_under_a_strict_policy() {
    let cluster = Cluster::without_node();
    let mut nonces = std::collections::HashSet::new();
    for path in ["/", "/login", "/applications/argocd/web?view=hosts", "/resources/a/b", "/machines", "/nodes/"] {
        let page = cluster.curl(path, "-i -H 'Accept: text/html,*/*;q=0.8'").text;
        let nonce = between(&page, "'nonce-", "'");
        assert_contains!(
            page,
            "content-type: text/html",
            "cache-control: no-store",
            "x-content-type-options: nosniff",
            "referrer-policy: same-origin",
            "content-security-policy: default-src 'none'; script-src 'self'; style-src 'self' 'nonce-",
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
            format!("nonce=\"{nonce}\""),
        );
        assert!(nonces.insert(nonce.to_owned()), "{nonce} was used before");
    }
    assert_contains!(cluster.run("kubectl get --raw /"), r#"{"paths":["/api","#);
    for (path, flags) in [("/", ""), ("/nodesx", ""), ("/login", "-X POST")] {
        cluster.curl(path, flags).expect(401);
    }
}

#[test]
fn assets_are_cached_for_good_and_compressed_on_request() {
    let cluster = Cluster::without_node();
    let page = cluster.curl("/login", "").text;
    let assets: Vec<_> = page.split('"').filter(|value| value.starts_with("/console/assets/")).collect();
    for (ending, media_type) in [(".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")] {
        let path = assets.iter().find(|path| path.ends_with(ending)).expect(&page);
        let head = cluster.curl(path, "-D - -o plain -H 'Accept-Encoding: br, gzip;q=0'").text;
        assert_contains!(head, format!("content-type: {media_type}"), "immutable", "nosniff", "vary: Accept-Encoding");
        assert_contains!(cluster.curl(path, "-D - -o packed -H 'Accept-Encoding: br, gzip'").text, "encoding: gzip");
        cluster.run("test -s plain; gunzip <packed | cmp - plain");
    }
    for path in ["/console/assets/absent.js", "/console/assets/../index.html"] {
        cluster.curl(path, "--path-as-is").expect(404);
    }
}

#[test]
fn the_password_signs_in_and_guesses_count_across_both_apis() {
    let cluster = Cluster::without_node();
    let password = json!({"password": cluster.argocd_password()});
    assert_eq!(cluster.curl(SESSION, JAR).expect(401), json!({"message": "not signed in"}));
    for foreign in FOREIGN {
        sign_in(&cluster, password.clone(), foreign).expect(403);
    }
    let answer = sign_in(&cluster, password.clone(), &format!("-i {OWN}")).text;
    assert_contains!(answer, "set-cookie: __Host-skerry=", "HttpOnly; Secure; SameSite=Strict");
    let admin =
        json!({"username": "admin", "groups": ["system:masters", "system:authenticated"], "applications": true});
    assert_eq!(cluster.curl(SESSION, JAR).expect(200), admin);
    cluster.curl("/api/v1/applications", JAR).expect(200);
    cluster.curl(SESSION, &format!("{JAR} -X DELETE {}", FOREIGN[0])).expect(403);
    cluster.curl(SESSION, &format!("{JAR} -X DELETE {OWN}")).expect(200);
    cluster.curl(SESSION, JAR).expect(401);

    for _ in 0..5 {
        sign_in(&cluster, json!({"password": "guess"}), "").expect(401);
        cluster.curl("/api/v1/session", r#"-d '{"username": "admin", "password": "guess"}'"#).expect(401);
    }
    sign_in(&cluster, password, "").expect(429);
}

#[test]
fn a_token_signs_in_with_its_own_rights() {
    let cluster = Cluster::without_node();
    let token = viewer_token(&cluster);
    for (proof, code, why) in [
        (json!({"token": "wrong"}), 401, "not valid"),
        (json!({"token": ""}), 401, "not valid"),
        (json!({"token": format!("{token}; Domain=example")}), 401, "not valid"),
        (json!({"token": "x".repeat(4096)}), 400, "too long for a cookie"),
        (json!({"token": token, "password": "both"}), 400, "one of"),
        (json!({}), 400, "one of"),
    ] {
        // A certificate on the connection must not vouch for the token.
        assert_contains!(sign_in(&cluster, proof, "--cert admin.pem").expect(code)["message"].to_string(), why);
    }
    let session = sign_in(&cluster, json!({"token": format!(" {token}\n")}), OWN).expect(200);
    assert_eq!(session["username"], "system:serviceaccount:default:viewer");
    cluster.curl(&format!("{API}/pods"), JAR).expect(200);
    cluster.curl(&format!("{API}/secrets"), JAR).expect(403);
    cluster.curl(&format!("{API}/secrets"), &format!("{JAR} {ADMIN}")).expect(200);
    cluster.curl(&format!("{API}/pods"), &format!("{JAR} -H 'Authorization: Bearer wrong'")).expect(401);
}

#[test]
fn a_link_works_once_and_gives_no_more_than_its_maker_has() {
    let cluster = Cluster::without_node();
    let viewer = format!("-X POST -H 'Authorization: Bearer {}'", viewer_token(&cluster));
    let [first, second] = [(); 2].map(|()| cluster.curl(LINKS, &viewer).expect(200));
    let left = cluster.run(&format!("echo $(($(date -d {} +%s) - $(date +%s)))", first["expiresAt"]));
    assert!((240..=300).contains(&left.parse::<i32>().unwrap()), "{left}");
    let redeem = |link: &Value| sign_in(&cluster, json!({"code": link["code"]}), OWN);
    assert_eq!(redeem(&first).expect(200)["username"], "system:serviceaccount:default:viewer");
    assert_contains!(redeem(&first).expect(401)["message"].to_string(), "skerry console");

    cluster.curl(LINKS, &format!("-X POST {JAR} {OWN}")).expect(401);
    cluster.curl(LINKS, "-X POST -H 'Authorization: Bearer wrong'").expect(401);
    cluster.curl(LINKS, "-X POST --cert admin.pem -H 'Impersonate-User: ann'").expect(403);
    cluster.curl(LINKS, &format!("-X POST --cert admin.pem {}", FOREIGN[0])).expect(403);

    cluster.run("kubectl delete serviceaccount viewer");
    cluster.curl(SESSION, JAR).expect(401);
    redeem(&second).expect(401);
}

#[test]
fn the_command_prints_a_link_for_the_kubeconfigs_user_even_without_applications() {
    let command = "skerry server --no-node --listen 127.0.0.1:0 --disable applications";
    let mut cluster = Cluster::launch(Sandbox::for_test(Isolation::Folder), command).unwrap();
    cluster.server.wait_for("skerry console");
    let session = follow_link(&cluster, "");
    assert_eq!((&session["username"], &session["applications"]), (&json!("admin"), &json!(false)));
    cluster.curl(&format!("{API}/secrets"), JAR).expect(200);
    assert_contains!(sign_in(&cluster, json!({"password": "any"}), "").text, "there is no password");

    cluster.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /O=ops/CN=ann -days 1 \
            -CA data/pki/ca.crt -CAkey data/pki/ca.key -addext basicConstraints=CA:FALSE -keyout ann.key -out ann.crt
        cp data/kubeconfig ann
        kubectl --kubeconfig ann config set-credentials ann --client-certificate ann.crt --client-key ann.key
        kubectl --kubeconfig ann config set-context --current --user ann",
    );
    let session = follow_link(&cluster, "--kubeconfig ann");
    assert_eq!((&session["username"], &session["groups"]), (&json!("ann"), &json!(["ops", "system:authenticated"])));
    cluster.curl(&format!("{API}/secrets"), JAR).expect(403);

    cluster.server.stop("TERM");
    assert_contains!(cluster.fails("skerry console"), "cannot reach https://127.0.0.1:");
}

#[test]
fn the_kubernetes_api_takes_the_cookie_only_from_its_own_origin() {
    let cluster = Cluster::without_node();
    follow_link(&cluster, "");
    let maps = format!("{API}/configmaps");
    let create = |flags: &str| {
        cluster.curl(&maps, &format!(r#"--http1.1 {JSON} -d '{{"metadata": {{"generateName": "a"}}}}' {flags}"#))
    };
    let start = |flags: &str| {
        let path = "/apis/subresources.kubevirt.io/v1/namespaces/default/virtualmachines/absent/start";
        cluster.curl(path, &format!("-X PUT {JAR} {flags}"))
    };
    assert_contains!(cluster.curl(&maps, &format!("-i {JAR}")).text, "ConfigMapList", "content-type-options: nosniff");
    create(&format!("{JAR} {OWN} -H 'Sec-Fetch-Site: same-origin'")).expect(201);
    start(OWN).expect(404);
    create(JAR).expect(403);
    start("").expect(403);
    for foreign in FOREIGN {
        cluster.curl(&maps, &format!("{JAR} {foreign}")).expect(403);
        create(&format!("{JAR} {foreign}")).expect(403);
        start(foreign).expect(403);
    }
    for credential in [ADMIN, "--cert admin.pem"] {
        create(&format!("{JAR} {credential} {}", FOREIGN[0])).expect(201);
    }
}

#[test]
fn a_cookie_opens_a_terminal_but_never_meets_a_workloads_page() {
    let cluster = Cluster::start();
    cluster.apply(WEB);
    cluster.run_until(&format!("kubectl get --raw {API}/services/web:80/proxy/"), |page| page == "home");
    follow_link(&cluster, "");

    // curl does not speak the protocol, so only its time limit ends an open WebSocket.
    let exec = |flags: &str| {
        cluster.run(&format!(
            "curl -s --cacert ca.pem --http1.1 --max-time 3 -D - -o /dev/null {JAR} {flags} \
                -H 'Connection: keep-alive, Upgrade' -H 'Upgrade: websocket' -H 'Sec-WebSocket-Version: 13' \
                -H 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==' -H 'Sec-WebSocket-Protocol: v4.channel.k8s.io' \
                \"$(<url)\"'{API}/pods/web/exec?command=true&stdout=1' || true"
        ))
    };
    assert_contains!(exec(OWN), "HTTP/1.1 101", "sec-websocket-protocol: v4.channel.k8s.io");
    for flags in FOREIGN.into_iter().chain([""]) {
        assert_contains!(exec(flags), "HTTP/1.1 403");
    }

    for route in [
        "/api/v1/namespaces/default/pods/web/proxy",
        "/api/v1/namespaces/default/services/web:80/proxy",
        "/api/v1/namespaces/default/%70ods/web/pr%6Fxy",
    ] {
        let page = format!("{route}/cgi-bin/meddle");
        let answer = cluster.curl(&page, &format!("-i {JAR} {ADMIN}")).text;
        assert_contains!(answer, SANDBOX, "img-src 'none'", "x-own: kept", "REQUEST_METHOD=GET");
        for unwanted in ["cookie", "clear-site-data", "service-worker-allowed", "alt-svc"] {
            assert!(!answer.to_lowercase().contains(unwanted), "{answer}");
        }
        let by_cookie = format!("{JAR} {OWN} --path-as-is");
        for (path, flags, code) in
            [(&*page, &*by_cookie, 401), (&format!("/{page}"), &by_cookie, 401), (route, ADMIN, 301)]
        {
            let answer = cluster.curl(path, &format!("-i {flags}"));
            assert_eq!(answer.code, code, "{path}");
            assert_contains!(answer.text, SANDBOX);
        }
    }
    assert_contains!(cluster.curl(&format!("{API}/pods/web:81/proxy/"), &format!("-i {ADMIN}")).text, "503", SANDBOX);

    cluster.run("kubectl create ingress web --default-backend web:80");
    let through_ingress = "curl -sfk --cookie jar --cookie theme=dark https://127.0.0.1/cgi-bin/meddle | grep COOKIE";
    assert_eq!(cluster.run_until(through_ingress, |_| true), "HTTP_COOKIE=theme=dark");
}

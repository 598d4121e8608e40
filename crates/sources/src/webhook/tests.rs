use aws_lc_rs::hmac;
use serde_json::json;

use super::*;
use crate::Source;

fn call(headers: &[(&'static str, &str)], body: &str, key: &str) -> Result<Option<Push>, WebhookError> {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    read(&headers, body.as_bytes(), &[(format!("webhook.{key}.secret"), "shared\n".to_owned())].into())
}

fn sign(body: &str, secret: &str) -> String {
    hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes()))
}

fn source(url: &str, revision: &str) -> Source {
    Source { repo_url: url.into(), target_revision: revision.into(), ..Source::default() }
}

fn pushed(name: &str) -> Value {
    json!({"ref": name, "repository": {"html_url": "https://example.com/org/a", "default_branch": "main"}})
}

#[test]
fn each_host_is_believed_only_with_its_secret() {
    let github = pushed("refs/heads/main").to_string();
    let form = form_urlencoded::Serializer::new(String::new()).append_pair("payload", &github).finish();
    let gitlab = json!({"ref": "refs/heads/main", "project": {"web_url": "https://example.com/org/a"}}).to_string();
    let bitbucket = json!({"changes": [{"ref": {"id": "refs/heads/main"}}],
        "repository": {"links": {"clone": [{"href": "ssh://git@example.com:7999/org/a.git"}]}}});
    let cases = [
        ("github", ("x-github-event", "push"), "x-hub-signature-256", Some("sha256="), &github),
        ("github", ("x-github-event", "push"), "x-hub-signature-256", Some("sha256="), &form),
        ("gogs", ("x-gitea-event", "push"), "x-gitea-signature", Some(""), &github),
        ("gogs", ("x-gogs-event", "push"), "x-gogs-signature", Some(""), &github),
        ("gitlab", ("x-gitlab-event", "Push Hook"), "x-gitlab-token", None, &gitlab),
        (
            "bitbucketserver",
            ("x-event-key", "repo:refs_changed"),
            "x-hub-signature",
            Some("sha256="),
            &bitbucket.to_string(),
        ),
    ];
    for (key, event, header, prefix, body) in cases {
        let proof = |secret: &str| prefix.map_or(secret.to_owned(), |prefix| format!("{prefix}{}", sign(body, secret)));
        let push = call(&[event, (header, &proof("shared"))], body, key).unwrap().unwrap();
        assert!(push.concerns(&source("git@example.com:org/a.git", "HEAD")), "{key}");
        assert_eq!(call(&[(event.0, "ping"), (header, &proof("shared"))], body, key), Ok(None));
        assert_eq!(call(&[event, (header, &proof("guess"))], body, key), Err(WebhookError::BadSignature));
        assert_eq!(call(&[event], body, key), Err(WebhookError::BadSignature));
        assert!(matches!(call(&[event, (header, &proof(""))], body, "other"), Err(WebhookError::NoSecret(_))));
    }
    assert_eq!(call(&[], &github, "github"), Err(WebhookError::UnknownSender));
}

#[test]
fn a_push_concerns_the_sources_that_follow_its_ref() {
    let cases = [
        ("refs/heads/main", "", true),
        ("refs/heads/next", "HEAD", false),
        ("refs/heads/next", "next", true),
        ("refs/heads/next", "refs/heads/next", true),
        ("refs/heads/next", "main", false),
        ("refs/tags/v1.2.0", "v1.2.0", true),
        ("refs/tags/v1.2.0", "1.*", true),
        ("refs/tags/v2.0.0", "1.*", false),
    ];
    for (changed, revision, expected) in cases {
        let push = Push::from_payload(&pushed(changed)).unwrap();
        assert_eq!(push.concerns(&source("https://example.com/org/a.git", revision)), expected, "{changed} {revision}");
        assert!(!push.concerns(&source("https://example.com/org/ab", revision)));
    }
}

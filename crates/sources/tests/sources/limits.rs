use std::io::Read;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use skerry_e2e::assert_contains;
use skerry_sources::Limits;

use crate::support::{Fixture, chart_file, config_map};

#[tokio::test]
async fn a_host_that_never_answers_is_given_up() {
    let fixture = Fixture::with_limits(Limits { time: Duration::from_millis(300), ..Limits::default() });
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/apps", silent.local_addr().unwrap());
    assert_contains!(fixture.failure(json!({"repoURL": url})).await, "git did not finish within 300ms");
}

#[tokio::test]
async fn an_abandoned_lookup_ends_with_all_its_processes() {
    let fixture = Fixture::new();
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/apps", silent.local_addr().unwrap());
    let mut connection = tokio::select! {
        accepted = silent.accept() => accepted.unwrap().0.into_std().unwrap(),
        outcome = fixture.resolve(json!({"repoURL": url})) => panic!("{outcome:?}"),
    };
    // A child of git holds the connection, so it closes only if the whole group is killed.
    connection.set_nonblocking(false).unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    connection.read_to_end(&mut Vec::new()).unwrap();
}

#[tokio::test]
async fn what_is_too_large_is_refused_and_the_next_commit_works() {
    const LIMIT: u64 = 200_000;
    let noise: String =
        (0..100_000_u64).map(|n| format!("{:08x}", (n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)).collect();
    let large = format!("{}data: {{a: x{noise}}}\n", config_map("large"));
    let cases = [
        (Limits { repository_bytes: LIMIT, ..Limits::default() }, "", "the download"),
        (Limits { checkout_bytes: LIMIT, ..Limits::default() }, "", "the size of the commit's files"),
        (Limits { manifest_bytes: LIMIT, ..Limits::default() }, "templates", "the size of the manifests"),
        (Limits { manifest_bytes: LIMIT, ..Limits::default() }, "", "the size of the manifests"),
    ];
    for (limits, path, what) in cases {
        let fixture = Fixture::with_limits(limits);
        fixture.commit(&[("Chart.yaml", &chart_file("a", "1.0.0")), ("templates/a.yaml", &large)]);
        assert_contains!(
            fixture.failure(json!({"path": path})).await,
            format!("{what} exceeds the limit of {LIMIT} bytes")
        );
        fixture.commit(&[("templates/a.yaml", &config_map("small"))]);
        assert_eq!(fixture.names(json!({"path": path})).await, ["small"]);
    }
}

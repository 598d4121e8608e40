//! k9s in a real terminal.

use skerry_e2e::Cluster;
use skerry_e2e::clients::K9S;

#[test]
fn k9s_browses_the_cluster_and_opens_a_shell() {
    let cluster = Cluster::start();
    cluster.install(&K9S);
    cluster
        .run("kubectl create deployment shop --image localhost/busybox:1 -- sh -c 'echo open $((6 * 7)); sleep 999'");
    cluster.run("kubectl rollout status deployment/shop");
    cluster.run("mkdir -p xdg/k9s; echo 'k9s: {skipLatestRevCheck: true}' >xdg/k9s/config.yaml");
    cluster.run("tmux -S tmux new-session -d -x 200 -y 50 k9s --splashless --logFile k9s.log >/dev/null 2>&1");
    let press = |keys: &str, shown: &[&str]| {
        cluster.run(&format!("tmux -S tmux send-keys {keys}"));
        cluster.run_until("tmux -S tmux capture-pane -p", |screen| shown.iter().all(|part| screen.contains(part)));
    };
    press("''", &["pods(default)[1]", "shop-", "Running", "%CPU/R"]);
    press("l", &["Logs(", "open 42"]);
    press("Escape", &["pods(default)[1]"]);
    press("s", &["<<K9s-Shell>>", "/ #"]);
    press("'echo in $HOSTNAME' Enter", &["in shop-"]);
    press("exit Enter", &["pods(default)[1]"]);
    // For the long name, k9s picks `apps` or `extensions` at random.
    press(":deploy Enter", &["deployments(default)[1]", "1/1"]);
    press("d", &["Describe(default/shop)", "StrategyType"]);
    press(":nodes Enter", &["nodes(all)[1]", "Ready"]);
}

//! The harness's own promises.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use anyhow::ensure;
use skerry_e2e::{Sandbox, eventually};

/// Leaves a process, a mount and nested cgroups in a sandbox, and returns the paths that show them from outside.
fn litter(sandbox: &Sandbox) -> Vec<PathBuf> {
    sandbox.run("mkdir mounted; mount -t tmpfs tmpfs mounted; setsid sleep 600 &>/dev/null &");
    sandbox.run(r#"for root in $(findmnt -n -t cgroup,cgroup2 -o TARGET); do mkdir -p "$root/a/b"; done"#);
    let mut paths: Vec<_> = fs::read_to_string(sandbox.path("cgroups")).unwrap().lines().map(PathBuf::from).collect();
    let namespace = PathBuf::from(sandbox.run("readlink /proc/self/ns/pid"));
    let is_inside = |process: &PathBuf| fs::read_link(process.join("ns/pid")).is_ok_and(|link| link == namespace);
    let processes: Vec<_> =
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_inside).collect();
    assert_eq!(processes.len(), 2, "the init and sleep");
    paths.extend(processes);
    paths.push(sandbox.path(""));
    assert!(paths.iter().all(|path| path.exists()), "{paths:?}");
    paths
}

#[test]
fn a_sealed_sandbox_sees_only_loopback_and_its_own_processes() {
    let sandbox = Sandbox::sealed();
    assert_eq!(sandbox.run("ip -brief link show up | cut -d' ' -f1"), "lo");
    assert_eq!(sandbox.run("ip route"), "");
    assert_eq!(sandbox.run("cat /proc/1/comm"), "bash");
}

#[test]
fn orphans_are_reaped() {
    let sandbox = Sandbox::sealed();
    let orphan = sandbox.run("sleep 600 &>/dev/null & echo $!");
    sandbox.run(&format!("kill {orphan}"));
    sandbox.run_until(&format!("test ! -e /proc/{orphan}"), str::is_empty);
}

#[test]
fn dropping_a_sandbox_leaves_nothing() {
    let left = litter(&Sandbox::sealed());
    assert!(!left.iter().any(|path| path.exists()), "{left:?}");
}

#[test]
fn a_killed_test_leaves_nothing() {
    const VICTIM: &str = "ACT_AS_KILLED_TEST";
    if env::var_os(VICTIM).is_some() {
        let sandbox = Sandbox::sealed();
        eprintln!("litter {}", env::join_paths(litter(&sandbox)).unwrap().display());
        return drop(std::io::stdin().lines().next());
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(VICTIM, "1");
    let mut victim = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(victim.stderr.take().unwrap()).lines().map(Result::unwrap);
    let paths = lines.find_map(|line| Some(line.strip_prefix("litter ")?.to_owned())).unwrap();
    victim.kill().unwrap();
    victim.wait().unwrap();
    eventually(|| {
        let left: Vec<_> = paths.split(':').filter(|path| Path::new(path).exists()).collect();
        ensure!(left.is_empty(), "{left:?} remain");
        Ok(())
    });
}

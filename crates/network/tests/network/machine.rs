//! A machine with only loopback, and the namespaces of its pods.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, io, thread};

use rustix::thread::move_into_link_name_space;
use skerry_network::PodNetwork;
use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, UdpSocket};
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

const ISOLATED: &str = "SKERRY_TEST_IS_ISOLATED";
const PATIENCE: Duration = Duration::from_secs(60);

/// Runs the calling test again under `unshare`, and there runs `body`.
pub fn isolated(body: impl AsyncFnOnce()) {
    if env::var_os(ISOLATED).is_some() {
        run("ip link set lo up");
        // A new namespace may start with these on, which would hide a failure to turn them on.
        skerry_network::check_host().unwrap();
        for sysctl in ["ipv4/ip_forward", "bridge/bridge-nf-call-iptables"] {
            fs::write(format!("/proc/sys/net/{sysctl}"), "0").unwrap();
        }
        let runtime = tokio::runtime::Runtime::new().unwrap();
        return runtime.block_on(async { timeout(PATIENCE, body()).await.expect("the test is stuck") });
    }
    let closure = std::any::type_name_of_val(&body);
    let test = closure.strip_prefix("network::").and_then(|name| name.strip_suffix("::{{closure}}")).unwrap();
    let output = Command::new("unshare")
        .args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"))
        .args(["--net", "--mount"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test])
        .env(ISOLATED, "1")
        .output()
        .expect("the tests need unshare, from util-linux");
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

/// Runs a command whose arguments hold no spaces, and returns its output.
pub fn run(command: &str) -> String {
    let mut words = command.split(' ');
    let path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap());
    let output = Command::new(words.next().unwrap()).args(words).env("PATH", path).output().expect(command);
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    while !condition().await {
        sleep(Duration::from_millis(5)).await;
    }
}

/// A network namespace: a pinned one, or else the node's.
pub struct Netns(Option<TempPath>);

pub const NODE: Netns = Netns(None);

impl Netns {
    pub fn new() -> Self {
        let path = NamedTempFile::new().unwrap().into_temp_path();
        run(&format!("unshare --net={} true", path.display()));
        Self(Some(path))
    }

    pub async fn pod(network: &PodNetwork, uid: &str) -> (Self, Ipv4Addr) {
        let netns = Self::new();
        let address = network.attach(uid, netns.path()).await.unwrap();
        (netns, address)
    }

    /// Another machine, 192.0.2.2, behind the node's default route. It has no route to pods.
    pub fn neighbour() -> Self {
        let netns = Self::new();
        run(&format!("ip link add uplink mtu 1400 type veth peer name eth0 netns {}", netns.path().display()));
        run("ip address add 192.0.2.1/24 dev uplink");
        run("ip link set uplink up");
        netns.run("ip address add 192.0.2.2/24 dev eth0");
        netns.run("ip link set eth0 up");
        run("ip route add default via 192.0.2.2");
        netns
    }

    pub fn path(&self) -> &Path {
        self.0.as_deref().unwrap_or(Path::new("/proc/self/ns/net"))
    }

    pub fn run(&self, command: &str) -> String {
        self.within(|| run(command))
    }

    pub fn within<T: Send>(&self, action: impl FnOnce() -> T + Send) -> T {
        let (namespace, runtime) = (File::open(self.path()).unwrap(), Handle::current());
        let visit = || {
            move_into_link_name_space(namespace.as_fd(), None).unwrap();
            let _runtime = runtime.enter();
            action()
        };
        thread::scope(|scope| scope.spawn(visit).join().unwrap())
    }

    pub fn udp_socket(&self, port: u16) -> UdpSocket {
        let socket = self.within(|| std::net::UdpSocket::bind((Ipv4Addr::UNSPECIFIED, port)).unwrap());
        socket.set_nonblocking(true).unwrap();
        UdpSocket::from_std(socket).unwrap()
    }

    /// Answers on TCP and UDP port 8080 with `NAME sees CLIENT_IP`.
    pub fn serve(&self, name: &'static str) {
        let answer = move |client: SocketAddr| format!("{name} sees {}", client.ip()).into_bytes();
        let tcp = self.within(|| TcpSocket::new_v4().unwrap());
        tcp.bind((Ipv4Addr::UNSPECIFIED, 8080).into()).unwrap();
        let (listener, udp) = (tcp.listen(128).unwrap(), self.udp_socket(8080));
        tokio::spawn(async move {
            while let Ok((mut stream, client)) = listener.accept().await {
                stream.write_all(&answer(client)).await.unwrap();
            }
        });
        tokio::spawn(async move {
            while let Ok((_, client)) = udp.recv_from(&mut [0]).await {
                udp.send_to(&answer(client), client).await.unwrap();
            }
        });
    }

    /// What the TCP server at `address` answers.
    pub async fn ask(&self, address: &str) -> Result<String, io::ErrorKind> {
        let socket = self.within(|| TcpSocket::new_v4().unwrap());
        let mut stream = socket.connect(address.parse().unwrap()).await.map_err(|error| error.kind())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        Ok(answer)
    }
}

impl Drop for Netns {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            rustix::mount::unmount(&**path, rustix::mount::UnmountFlags::DETACH).unwrap();
        }
    }
}

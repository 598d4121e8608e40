//! Several machines in one sandbox: network namespaces on a switch, each with a data directory and cgroups of its own.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use crate::cluster::READY;
use crate::{BUSYBOX, Cluster, Image, Process, Sandbox};

/// A machine beside the sandbox's own.
#[derive(Clone)]
pub struct Host {
    pub name: String,
    pub address: String,
}

impl Host {
    /// The address of the sandbox's own namespace, where the switch is and where commands run.
    pub const FIRST: &str = "192.168.77.1";

    #[track_caller]
    pub fn add(sandbox: &Sandbox, name: &str) -> Self {
        Self::prepare_switch(sandbox);
        let address = sandbox.run(&format!(
            "ip netns add {name}
             address=192.168.77.$(($(ip netns list | wc -l) + 1))
             ip link add to-{name} master switch up type veth peer eth0 netns {name}
             ip -n {name} address add $address/24 dev eth0
             for link in lo eth0; do ip -n {name} link set $link up; done
             echo $address"
        ));
        Self { name: name.to_owned(), address }
    }

    #[track_caller]
    fn prepare_switch(sandbox: &Sandbox) {
        // A switch that passed frames through the first machine's firewall would be none.
        sandbox.run(&format!(
            "ip link show switch &>/dev/null && exit
             echo 0 >/proc/sys/net/bridge/bridge-nf-call-iptables
             ip link add switch address 02:00:00:00:77:01 up type bridge
             ip address add {}/24 dev switch",
            Self::FIRST
        ));
    }

    /// Makes one command run on this machine.
    pub fn on(&self, command: &str) -> String {
        let name = &self.name;
        format!(
            "nsenter --net=/run/netns/{name} env SKERRY_DATA_DIR=$PWD/{name} SKERRY_NODE_NAME={name} \
             SKERRY_CGROUP_PARENT=skerry-{name} {command}"
        )
    }

    /// Pulls its cable, or plugs it in again.
    #[track_caller]
    pub fn connect(&self, sandbox: &Sandbox, is_connected: bool) {
        // Without a port on the switch its link stays up, as it does when the fault is further away.
        sandbox.run(&format!(
            "ip link set to-{} {}",
            self.name,
            if is_connected { "master switch" } else { "nomaster" }
        ));
    }
}

/// A [`Cluster`] whose node is called `server`, and further machines. Each has the image [`BUSYBOX`].
pub struct Fleet {
    /// What runs on each further machine.
    pub processes: HashMap<String, Process>,
    hosts: Vec<Host>,
    cluster: Cluster,
}

impl Fleet {
    #[track_caller]
    pub fn start(agents: &[&str]) -> Self {
        let mut fleet = Self::in_sandbox(Sandbox::sealed(), "");
        agents.iter().for_each(|name| fleet.add_agent(name, ""));
        fleet
    }

    /// Starts only the server, with these flags.
    #[track_caller]
    pub fn in_sandbox(sandbox: Sandbox, flags: &str) -> Self {
        Host::prepare_switch(&sandbox);
        let cluster =
            Cluster::launch(sandbox, &format!("skerry server --node-name server {flags}")).expect("a ready server");
        cluster.import(BUSYBOX, &Image::busybox().expect("busybox-static")).expect("an imported image");
        Self { processes: HashMap::new(), hosts: Vec::new(), cluster }
    }

    /// Joins a new machine with the command that `skerry token create` prints.
    #[track_caller]
    pub fn add_agent(&mut self, name: &str, flags: &str) {
        let join = self.run("skerry token create");
        self.add(name, &format!("{join} {flags}"));
    }

    /// Adds a machine, and runs a server or an agent on it.
    #[track_caller]
    pub fn add(&mut self, name: &str, command: &str) {
        self.hosts.push(Host::add(self, name));
        self.launch(name, command);
        self.write("image.tar", Image::busybox().expect("busybox-static").docker_archive(BUSYBOX));
        self.run(&self.host(name).on("skerry image import image.tar"));
    }

    /// Starts a server or an agent on a machine, and waits until it is ready.
    #[track_caller]
    pub fn launch(&mut self, name: &str, command: &str) {
        let mut process = self.spawn(&self.host(name).on(command));
        process.wait_for(READY);
        self.processes.insert(name.to_owned(), process);
    }

    #[track_caller]
    pub fn host(&self, name: &str) -> &Host {
        self.hosts.iter().find(|host| host.name == name).expect("a machine of that name")
    }

    /// What runs on a machine, the first one included.
    #[track_caller]
    pub fn process(&mut self, name: &str) -> &mut Process {
        self.processes.get_mut(name).unwrap_or(&mut self.cluster.server)
    }

    #[track_caller]
    pub fn import_everywhere(&self, name: &str, image: &Image) {
        self.import(name, image).expect("an imported image");
        self.hosts.iter().for_each(|host| drop(self.run(&host.on("skerry image import image.tar"))));
    }
}

impl Deref for Fleet {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl DerefMut for Fleet {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.cluster
    }
}

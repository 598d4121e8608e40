//! Namespaces that containers share. Bind mounts keep them alive, so no process has to.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::mount::MountFlags;
use rustix::thread::UnshareFlags;

use crate::{Context, Error, files};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Namespace {
    Network,
    Ipc,
    Uts,
}

impl Namespace {
    const ALL: [Self; 3] = [Self::Network, Self::Ipc, Self::Uts];

    fn file_name(self) -> &'static str {
        match self {
            Self::Network => "net",
            Self::Ipc => "ipc",
            Self::Uts => "uts",
        }
    }

    pub(crate) fn oci_name(self) -> &'static str {
        if self == Self::Network { "network" } else { self.file_name() }
    }

    fn flag(self) -> UnshareFlags {
        match self {
            Self::Network => UnshareFlags::NEWNET,
            Self::Ipc => UnshareFlags::NEWIPC,
            Self::Uts => UnshareFlags::NEWUTS,
        }
    }
}

/// A kernel setting of which each namespace of one kind has its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Sysctl {
    pub namespace: Namespace,
    /// With dots, as in `net.ipv4.tcp_syncookies`.
    pub name: &'static str,
    pub value: String,
}

/// A directory that pins namespaces. Its containers use the host's for those that it lacks.
#[derive(Clone, Debug)]
pub struct Sandbox {
    dir: PathBuf,
    namespaces: Vec<Namespace>,
}

impl Sandbox {
    /// Describes a sandbox, which need not exist.
    pub fn new(dir: PathBuf, namespaces: Vec<Namespace>) -> Self {
        Self { dir, namespaces }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn pin(&self, namespace: Namespace) -> Option<PathBuf> {
        self.namespaces.contains(&namespace).then(|| self.dir.join(namespace.file_name()))
    }

    pub(crate) fn pins(&self) -> impl Iterator<Item = (Namespace, PathBuf)> {
        self.namespaces.iter().map(|namespace| (*namespace, self.dir.join(namespace.file_name())))
    }

    /// What its containers see as `/dev/shm`.
    pub(crate) fn shared_memory(&self) -> PathBuf {
        if self.namespaces.contains(&Namespace::Ipc) { self.dir.join("shm") } else { "/dev/shm".into() }
    }

    /// Whether every namespace is still pinned, which none is after a reboot.
    pub fn is_intact(&self) -> bool {
        self.pins().all(|(_, pin)| rustix::fs::statfs(pin).is_ok_and(|fs| fs.f_type == libc::NSFS_MAGIC))
    }

    /// Creates the namespaces afresh, in place of whatever an earlier attempt left.
    pub fn create(&self, hostname: &str, sysctls: &[Sysctl]) -> Result<(), Error> {
        self.destroy()?;
        files::create_dir(&self.dir, 0o700)?;
        if self.namespaces.contains(&Namespace::Ipc) {
            let (dir, flags) = (self.shared_memory(), MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC);
            files::create_dir(&dir, 0o700)?;
            rustix::mount::mount("shm", &dir, "tmpfs", flags, c"mode=1777,size=65536k").context("mount", &dir)?;
        }
        // The thread ends inside the new namespaces, so no other work can ever run there by mistake.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || self.enter_and_pin(hostname, sysctls));
            thread.context("start a thread for", &self.dir)?.join().unwrap_or_else(|p| std::panic::resume_unwind(p))
        })
    }

    fn enter_and_pin(&self, hostname: &str, sysctls: &[Sysctl]) -> Result<(), Error> {
        for (namespace, pin) in self.pins() {
            #[allow(unsafe_code)]
            // SAFETY: the hazard is in unsharing the table of file descriptors, and these flags name only namespaces.
            unsafe { rustix::thread::unshare_unsafe(namespace.flag()) }.context("create the namespace", &pin)?;
            File::create(&pin).context("create", &pin)?;
            let source = Path::new("/proc/thread-self/ns").join(namespace.file_name());
            rustix::mount::mount_bind(source, &pin).context("pin the namespace", &pin)?;
            match namespace {
                Namespace::Uts => rustix::system::sethostname(hostname.as_bytes()).context("set the name of", &pin)?,
                Namespace::Network => open_network_to_all_users()?,
                Namespace::Ipc => {}
            }
        }
        sysctls.iter().try_for_each(|sysctl| match self.namespaces.contains(&sysctl.namespace) {
            true => write_sysctl(sysctl.name, &sysctl.value),
            false => Err(Error::HostSysctl(sysctl.name)),
        })
    }

    pub fn destroy(&self) -> Result<(), Error> {
        let mut mounts = Namespace::ALL.map(Namespace::file_name).into_iter().chain(["shm"]);
        mounts.try_for_each(|name| files::unmount(&self.dir.join(name)))?;
        files::remove_dir(&self.dir)
    }
}

/// Images that do not run as root count on low ports and on ping, as other container engines allow them.
fn open_network_to_all_users() -> Result<(), Error> {
    write_sysctl("net.ipv4.ip_unprivileged_port_start", "0")?;
    write_sysctl("net.ipv4.ping_group_range", "0 2147483647")
}

fn write_sysctl(name: &str, value: &str) -> Result<(), Error> {
    let path = Path::new("/proc/sys").join(name.replace('.', "/"));
    fs::write(&path, value).context("write", &path)
}

//! Everything that is done before QEMU starts.

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use crate::accelerator::{Accelerator, KVM_DEVICE};
use crate::arguments::{Flash, Resolved, arguments};
use crate::disks::{self, Source};
use crate::error::{Error, failed};
use crate::files::{Bind, Files};
use crate::host::{Host, Ovmf};
use crate::sockets::Sockets;
use crate::spec::{Efi, Instance};

/// A machine to run, with the host's files that its spec refers to.
#[derive(Clone, Debug)]
pub struct Request {
    pub instance: Instance,
    /// Receives what is made for this machine. The caller removes it once QEMU has ended.
    pub folder: PathBuf,
    /// By the volume's name.
    pub sources: BTreeMap<String, Source>,
    pub kernel: Option<PathBuf>,
    pub initrd: Option<PathBuf>,
    pub link: Option<Link>,
    pub accelerator: Accelerator,
}

/// What the guest's interface is plugged into.
#[derive(Clone, Debug)]
pub struct Link {
    /// A tap device that belongs to [`USER`](crate::USER).
    pub tap: String,
    pub mac: String,
}

/// How to run QEMU, as [`USER`](crate::USER), on an empty root.
///
/// Its standard input and output are the guest's serial port. It exits with 0 when the guest powers off.
#[derive(Clone, Debug)]
pub struct Launch {
    pub command: Vec<String>,
    pub binds: Vec<Bind>,
    /// The device nodes that QEMU opens, besides those of any container.
    pub devices: Vec<PathBuf>,
}

impl Launch {
    /// Makes QEMU wait for a guest from elsewhere, and then for the word to run it.
    pub fn await_guest(&mut self) {
        self.command.extend(["-incoming", "defer", "-S"].map(String::from));
    }
}

/// Checks and makes a machine's disks, discarding those of an earlier call. This blocks.
pub fn prepare(host: &Host, request: &Request) -> Result<Launch, Error> {
    let Request { instance, folder, accelerator, link, .. } = request;
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(failed("create", folder))?;
    let mut files = Files::new(folder)?;
    let efi = instance.spec.domain.firmware.bootloader.efi.as_ref();
    let resolved = Resolved {
        disks: disks::prepare(host, request, &mut files)?,
        kernel: request.kernel.as_deref().map(|path| files.share(path)).transpose()?,
        initrd: request.initrd.as_deref().map(|path| files.share(path)).transpose()?,
        flash: efi.map(|efi| flash(efi, &mut files)).transpose()?,
        link: link.clone(),
        kvm: *accelerator == Accelerator::Kvm,
        now: jiff::Timestamp::now(),
    };
    let mut command = vec![host.emulator.to_string_lossy().into_owned()];
    command.extend(arguments(instance, &resolved)?);
    let devices = [resolved.kvm.then_some(KVM_DEVICE), link.as_ref().map(|_| "/dev/net/tun")];
    Ok(Launch {
        command,
        binds: [host.binds(), files.binds, vec![Sockets::of(folder).create()?]].concat(),
        devices: devices.into_iter().flatten().map(PathBuf::from).collect(),
    })
}

fn flash(efi: &Efi, files: &mut Files) -> Result<Flash, Error> {
    let ovmf = Ovmf::find(efi.is_secure())?;
    Ok(Flash { code: files.share(&ovmf.code)?, variables: files.copy(&ovmf.variables)? })
}

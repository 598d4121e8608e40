//! Finds out whether KVM really works.
//!
//! That `/dev/kvm` opens proves little. Some kernels that are guests themselves offer a KVM that interprets an
//! ordinary guest one instruction at a time, a hundred times slower than QEMU's emulator. QEMU then reports a running
//! machine that never finishes booting. So a tiny guest times a loop, and reports by the way that it exits.

use std::fs::OpenOptions;
use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::sync::OnceCell;

use crate::Host;

pub(crate) const KVM_DEVICE: &str = "/dev/kvm";
const PATIENCE: Duration = Duration::from_secs(10);

/// What runs a guest's instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accelerator {
    Kvm,
    Emulation {
        /// Why KVM is not used.
        reason: String,
    },
}

/// The best accelerator that works here. The first call probes, and later ones share its answer.
pub async fn accelerator(host: &Host) -> &'static Accelerator {
    static FOUND: OnceCell<Accelerator> = OnceCell::const_new();
    let probe = async || match check_kvm(host).await {
        Ok(()) => Accelerator::Kvm,
        Err(reason) => Accelerator::Emulation { reason },
    };
    FOUND.get_or_init(probe).await
}

async fn check_kvm(host: &Host) -> Result<(), String> {
    if !cfg!(target_arch = "x86_64") {
        return Err("the node's processor is not x86-64".into());
    }
    let device = OpenOptions::new().read(true).write(true).open(KVM_DEVICE);
    device.map_err(|error| format!("cannot open {KVM_DEVICE}: {error}"))?;
    // A processor needs one or two cycles a turn, and an interpreter in the kernel hundreds.
    time_a_loop(host, &["-accel", "kvm", "-cpu", "host"], 64).await
}

async fn time_a_loop(host: &Host, accelerator: &[&str], cycles_a_turn: u32) -> Result<(), String> {
    let cannot_probe = |error| format!("cannot probe KVM: {error}");
    let mut rom = tempfile::NamedTempFile::new().map_err(cannot_probe)?;
    rom.write_all(&firmware(cycles_a_turn)).map_err(cannot_probe)?;
    let run = Command::new(&host.emulator)
        .args(accelerator)
        .args(["-machine", "q35", "-m", "16", "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot"])
        .args(["-device", "isa-debug-exit,iobase=0xf4", "-bios"])
        .arg(rom.path())
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output();
    let output = tokio::time::timeout(PATIENCE, run).await.map_err(|_| "a test guest hangs under KVM")?;
    let output = output.map_err(cannot_probe)?;
    // The device turns a written value into the exit code 2n + 1.
    match output.status.code() {
        Some(3) => Ok(()),
        Some(5) => Err("this node's KVM interprets guests' instructions, which is slower than emulation".into()),
        _ => {
            let message = String::from_utf8_lossy(&output.stderr);
            Err(format!("a test guest fails under KVM ({}): {}", output.status, message.trim()))
        }
    }
}

/// A BIOS that writes 1 to the exit port if the best of eight tries of a loop is within the limit, and 2 if not.
fn firmware(cycles_a_turn: u32) -> Vec<u8> {
    const TURNS: u16 = 4096;
    let [t0, t1] = TURNS.to_le_bytes();
    let [l0, l1, l2, l3] = (u32::from(TURNS) * cycles_a_turn).to_le_bytes();
    #[rustfmt::skip]
    let code = [
        0xbb, 0x08, 0x00,           //       mov bx, 8
        0x0f, 0x31,                 // try:  rdtsc
        0x66, 0x89, 0xc6,           //       mov esi, eax
        0xb9, t0, t1,               //       mov cx, TURNS
        0x49,                       // turn: dec cx
        0x75, 0xfd,                 //       jnz turn
        0x0f, 0x31,                 //       rdtsc
        0x66, 0x29, 0xf0,           //       sub eax, esi
        0x66, 0x3d, l0, l1, l2, l3, //       cmp eax, limit
        0x72, 0x07,                 //       jb fast
        0x4b,                       //       dec bx
        0x75, 0xe5,                 //       jnz try
        0xb0, 0x02, 0xe6, 0xf4,     //       out 0xf4, 2
        0xb0, 0x01, 0xe6, 0xf4,     // fast: out 0xf4, 1
    ];
    const HALT: u8 = 0xf4;
    let mut rom = vec![HALT; 0x10000];
    rom[..code.len()].copy_from_slice(&code);
    // The processor starts here: jmp 0xf000:0.
    rom[0xfff0..0xfff5].copy_from_slice(&[0xea, 0x00, 0x00, 0x00, 0xf0]);
    rom
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With `-icount` the emulator's clock counts instructions, so the guest is exactly as fast as it is told to be.
    #[tokio::test]
    async fn the_probe_tells_fast_from_slow_from_broken() {
        let host = Host::find().unwrap();
        assert_eq!(time_a_loop(&host, &["-accel", "tcg", "-icount", "shift=0"], 64).await, Ok(()));
        let slow = time_a_loop(&host, &["-accel", "tcg", "-icount", "shift=8"], 64).await.unwrap_err();
        assert!(slow.contains("slower than emulation"), "{slow}");
        let broken = time_a_loop(&host, &["-accel", "absent"], 64).await.unwrap_err();
        assert!(broken.contains("fails under KVM") && broken.contains("absent"), "{broken}");
    }
}

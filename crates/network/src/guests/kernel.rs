//! The system calls that rustix has no safe form of. They act on the calling thread's network namespace.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_short, c_ulong};
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, socket_with, sockopt};

use super::dhcp::SERVER_PORT;

/// Creates a tap that outlives this process, and that `owner` can open without any capability.
pub(super) fn create_tap(name: &str, owner: u32) -> io::Result<()> {
    let device = File::options().read(true).write(true).open("/dev/net/tun")?;
    // SAFETY: an `ifreq` holds only integers and raw pointers, for which zero is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(name.bytes()) {
        *slot = byte as c_char;
    }
    request.ifr_ifru.ifru_flags = (libc::IFF_TAP | libc::IFF_NO_PI) as c_short;
    // SAFETY: TUNSETIFF reads and writes one `ifreq`, which outlives the call.
    check(unsafe { libc::ioctl(device.as_raw_fd(), libc::TUNSETIFF, &raw mut request) })?;
    // Persistence comes last, so a tap that exists is complete.
    for (operation, value) in [(libc::TUNSETOWNER, owner), (libc::TUNSETPERSIST, 1)] {
        // SAFETY: both operations take an integer, and touch no memory.
        check(unsafe { libc::ioctl(device.as_raw_fd(), operation, c_ulong::from(value)) })?;
    }
    Ok(())
}

/// A socket on the DHCP server's port that hears and reaches only `link`.
pub(super) fn dhcp_socket(link: &str) -> io::Result<UdpSocket> {
    let socket =
        socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    set_option(&socket, libc::SO_BINDTODEVICE, link.as_bytes())?;
    // With virtio's offloading a checksum reaches the guest half done, and clients that read raw packets drop it.
    // UDP allows sending none.
    set_option(&socket, libc::SO_NO_CHECK, &c_int::from(true).to_ne_bytes())?;
    sockopt::set_socket_broadcast(&socket, true)?;
    // The socket of a server that was just dropped may still be open.
    sockopt::set_socket_reuseaddr(&socket, true)?;
    bind(&socket, &SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, SERVER_PORT))?;
    Ok(socket.into())
}

fn set_option(socket: &OwnedFd, option: c_int, value: &[u8]) -> io::Result<()> {
    let length = value.len() as libc::socklen_t;
    // SAFETY: the kernel reads at most `length` bytes of `value`, and keeps no pointer to them.
    check(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, option, value.as_ptr().cast(), length) })
}

fn check(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

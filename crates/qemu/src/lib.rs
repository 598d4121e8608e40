//! Virtual machines on QEMU.

pub mod spec;

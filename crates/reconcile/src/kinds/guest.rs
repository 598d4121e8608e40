//! What the controllers and the node must agree on about a virtual machine.

/// The MAC address of a guest whose interface names none: unicast, locally administered, and fixed by the UID of
/// its instance. Running guests have it, so it must not change between versions.
pub fn guest_mac(instance_uid: &str) -> [u8; 6] {
    let fnv1a = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let [a, b, c, d, e, ..] = instance_uid.bytes().fold(0xcbf2_9ce4_8422_2325, fnv1a).to_le_bytes();
    [0x02, a, b, c, d, e]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_local_unicast_and_fixed_by_the_uid() {
        // FNV-1a of "a" is af63dc4c8601ec8c.
        assert_eq!(guest_mac("a"), [0x02, 0x8c, 0xec, 0x01, 0x86, 0x4c]);
        assert_ne!(guest_mac("a"), guest_mac("b"));
    }
}

use rustix::thread::CapabilitySet as Set;

use crate::Error;

/// The capabilities of a container's processes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capabilities(Set);

impl Default for Capabilities {
    /// What container engines grant unless told otherwise.
    fn default() -> Self {
        let files = Set::CHOWN | Set::DAC_OVERRIDE | Set::FOWNER | Set::FSETID | Set::MKNOD | Set::SYS_CHROOT;
        let identity = Set::SETUID | Set::SETGID | Set::SETFCAP | Set::SETPCAP;
        Self(files | identity | Set::NET_BIND_SERVICE | Set::NET_RAW | Set::KILL | Set::AUDIT_WRITE)
    }
}

impl Capabilities {
    pub const ALL: Self = Self(Set::all());
    pub const NONE: Self = Self(Set::empty());

    /// The default set, changed by names such as `NET_ADMIN`. `ALL` acts before single names, and dropping wins.
    pub fn adjusted(add: &[String], drop: &[String]) -> Result<Self, Error> {
        let is_all = |name: &String| name.eq_ignore_ascii_case("ALL");
        let named =
            |names: &[String]| names.iter().filter(|n| !is_all(n)).map(|n| parse(n)).collect::<Result<Set, _>>();
        let base = match (drop.iter().any(is_all), add.iter().any(is_all)) {
            (true, _) => Set::empty(),
            (false, true) => Set::all(),
            (false, false) => Self::default().0,
        };
        Ok(Self((base | named(add)?) - named(drop)?))
    }

    /// Those that this process holds, since it can grant no others.
    pub(crate) fn grantable(self) -> Set {
        self.0 & held()
    }
}

pub(crate) fn held() -> Set {
    rustix::thread::capabilities(None).map_or(Set::empty(), |sets| sets.permitted)
}

fn parse(name: &str) -> Result<Set, Error> {
    let upper = name.to_ascii_uppercase();
    Set::from_name(upper.strip_prefix("CAP_").unwrap_or(&upper)).ok_or_else(|| Error::UnknownCapability(name.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adjusted(add: &str, drop: &str) -> Result<Set, Error> {
        let names = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        Capabilities::adjusted(&names(add), &names(drop)).map(|capabilities| capabilities.0)
    }

    #[test]
    fn all_acts_before_single_names() {
        assert_eq!(adjusted("", "").unwrap().bits(), 0xa804_25fb);
        assert_eq!(adjusted("net_admin CAP_KILL", "ALL").unwrap(), Set::NET_ADMIN | Set::KILL);
        assert_eq!(adjusted("ALL", "KILL").unwrap(), Set::all() - Set::KILL);
        assert_eq!(adjusted("", "FLY").unwrap_err().to_string(), "unknown capability \"FLY\"");
    }
}

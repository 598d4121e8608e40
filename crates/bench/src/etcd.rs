//! etcd 3.5, which upstream needs for its watches. Debian has it from release 13, and conda-forge not at all.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use skerry_e2e::clients::cache_dir;

/// Unpacks the package into `$1`, with package lists of its own, so the machine's stay as they are.
const UNPACK: &str = r#"
    work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT && cd "$work"
    mkdir -p none lists/partial cache
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' | grep -v security | head -n 1)
    echo "deb $mirror trixie main" >sources.list
    for option in Etc::SourceList=sources.list Etc::SourceParts=none State::Lists=lists Cache=cache; do
        options+=(-o "Dir::${option/=/=$work/}")
    done
    apt-get -qq "${options[@]}" -o APT::Sandbox::User=root update
    apt-get -qq "${options[@]}" -o APT::Sandbox::User=root download etcd-server
    dpkg-deb --extract etcd-server_*.deb "$1"
"#;

pub fn path() -> Result<PathBuf> {
    let folder = cache_dir()?.join("etcd-3.5");
    let program = folder.join("usr/bin/etcd");
    if !program.exists() {
        std::fs::create_dir_all(&folder)?;
        let status = Command::new("bash").args(["-euc", UNPACK, "unpack"]).arg(&folder).status()?;
        ensure!(status.success(), "cannot unpack etcd 3.5 from Debian 13's package");
    }
    Ok(program)
}

//! Bundles `web/` into `OUT_DIR`, as `index.html` and the table `files.rs`.

mod embed;
mod node;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use node::Node;

const SOURCES: [&str; 5] = ["src", "public", "index.html", "package-lock.json", "vite.config.ts"];

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    let (web, out) = (folder("CARGO_MANIFEST_DIR").join("web"), folder("OUT_DIR"));
    // Cargo takes a missing file for one that changes all the time.
    SOURCES.iter().map(|name| web.join(name)).filter(|path| path.exists()).for_each(|path| watch(&path));
    let bundle = out.join("bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle)?;
    }
    fs::create_dir(&bundle)?;
    match Node::find().and_then(|node| node.install(&web).map(|()| node)) {
        Ok(node) => node.bundle(&web, &bundle),
        Err(why) => {
            println!("cargo::warning=building without the web console: {why}");
            fs::write(bundle.join("index.html"), include_str!("missing.html"))?;
        }
    }
    fs::rename(bundle.join("index.html"), out.join("index.html"))?;
    fs::write(out.join("files.rs"), embed::table(&bundle)?)
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

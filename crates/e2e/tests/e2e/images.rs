//! `skerry image`, beside a running server.

use serde_json::{Value, json};
use skerry_e2e::image::digest;
use skerry_e2e::{BUSYBOX, Cluster, Image, Layer, Sandbox, assert_contains};

use crate::manifests::{IDLE, SERVE, is_ready, output_of, pod, text};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

pub fn descriptor(media_type: &str, blob: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(blob), "size": blob.len()})
}

/// An OCI manifest for an image whose layers have the given descriptors.
pub fn manifest(image: &Image, layers: &[Value]) -> Vec<u8> {
    let config = descriptor("application/vnd.oci.image.config.v1+json", &image.config());
    json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers}).to_string().into_bytes()
}

fn oci_archive(name: &str, image: &Image) -> Vec<u8> {
    let layers: Vec<_> =
        image.layers.iter().map(|tar| descriptor("application/vnd.oci.image.layer.v1.tar", tar)).collect();
    let manifest = manifest(image, &layers);
    let mut entry = descriptor(MANIFEST, &manifest);
    entry["annotations"] = json!({"org.opencontainers.image.ref.name": name});
    let mut archive = Layer::default().file("oci-layout", 0o644, br#"{"imageLayoutVersion": "1.0.0"}"#).file(
        "index.json",
        0o644,
        json!({"schemaVersion": 2, "manifests": [entry]}).to_string().as_bytes(),
    );
    for blob in image.layers.iter().chain([&manifest, &image.config()]) {
        archive = archive.file(&format!("blobs/{}", digest(blob).replace(':', "/")), 0o644, blob);
    }
    archive.finish()
}

fn busybox_with(layer: Layer) -> Image {
    Image::busybox().unwrap().with(layer)
}

#[test]
fn an_imported_image_is_listed_run_and_removed() {
    let cluster = Cluster::start();
    let image = busybox_with(Layer::default().file("note", 0o644, b"from an OCI archive"));
    cluster.write("note.tar", oci_archive("localhost/note:1", &image));
    assert_contains!(cluster.run("skerry image import note.tar"), "localhost/note:1");
    assert_contains!(cluster.run("skerry image list"), "localhost/note:1", BUSYBOX);
    let fields = json!({"image": "localhost/note:1", "imagePullPolicy": "Never"});
    assert_eq!(output_of(&cluster, "reader", "cat /note", fields.clone()), "from an OCI archive");

    cluster.run("kubectl delete pod reader; skerry image remove localhost/note:1");
    assert!(!cluster.run("skerry image list").contains("note"));
    assert_contains!(cluster.fails("skerry image remove localhost/note:1"), "localhost/note:1");
    assert_eq!(output_of(&cluster, "sibling", "echo shared layers stay", json!({})), "shared layers stay");

    cluster.apply(&pod("late", IDLE, json!({}), fields));
    cluster.wait_for_description("pod/late", &["ErrImageNeverPull"]);
    cluster.run("skerry image import note.tar");
    cluster.wait_for("pod/late", is_ready);
}

#[test]
fn removing_an_image_does_not_break_a_container_that_uses_it() {
    let cluster = Cluster::start();
    cluster.apply(&pod("web", &SERVE.replace("-h /tmp", "-h /"), json!({}), json!({})));
    let address = text(&cluster.wait_for("pod/web", is_ready)["status"]["podIP"]);
    cluster.run(&format!("skerry image remove {BUSYBOX}"));
    cluster.run_until(&format!("curl -sSf {address}:8080/bin/busybox | cmp - /bin/busybox"), str::is_empty);
}

#[test]
fn whiteouts_hide_lower_files() {
    let cluster = Cluster::start();
    let empty = |layer: Layer, path| layer.file(path, 0o644, b"");
    let lower = ["a/kept", "a/removed", "b/old"].into_iter().fold(Layer::default(), empty);
    let upper = ["a/.wh.removed", "b/.wh..wh..opq", "b/new"].into_iter().fold(Layer::default(), empty);
    cluster.import("localhost/layers:1", &busybox_with(lower).with(upper)).unwrap();
    assert_eq!(
        output_of(&cluster, "lister", "find /a /b ! -type d", json!({"image": "localhost/layers:1"})),
        "/a/kept\n/b/new"
    );
}

#[test]
fn progress_is_drawn_only_on_a_terminal() {
    let sandbox = Sandbox::sealed();
    sandbox.write("image.tar", Image::busybox().unwrap().docker_archive(BUSYBOX));
    let piped = sandbox.run("skerry image import image.tar --data-dir piped 2>&1");
    assert!(!piped.contains(['\r', '\x1b']), "{piped:?}");
    let drawn = sandbox.run("TERM=xterm script --quiet --return --command 'skerry image import image.tar' /dev/null");
    assert_contains!(drawn, "\x1b[", "iB");
}

#[test]
fn a_damaged_archive_is_refused_and_adds_nothing() {
    let sandbox = Sandbox::sealed();
    let whole = oci_archive("localhost/bad:1", &busybox_with(Layer::default().file("note", 0o644, b"as published")));
    let mut altered = whole.clone();
    altered[whole.windows(12).position(|bytes| bytes == b"as published").unwrap()] ^= 1;
    for (name, archive) in
        [("altered", &altered[..]), ("cut", &whole[..whole.len() / 2]), ("text", b"hello"), ("empty", b"")]
    {
        sandbox.write(name, archive);
        let error = sandbox.fails(&format!("skerry image import {name}"));
        assert!(error.contains(name) && error.lines().count() == 1, "{error}");
    }
    assert_contains!(sandbox.fails("skerry image import altered"), "digest");
    assert!(!sandbox.run("skerry image list").contains("bad"));
}

#[test]
fn a_layer_cannot_write_outside_its_image() {
    let sandbox = Sandbox::sealed();
    sandbox.run("mkdir outside; echo precious >outside/file");
    let outside = sandbox.path("outside").display().to_string();
    let layers = [
        Layer::default().file(&format!("{outside}/file"), 0o644, b"absolute"),
        Layer::default().file(&format!("{}..{outside}/file", "../".repeat(9)), 0o644, b"climbing"),
        Layer::default().symlink("link", &outside).file("link/file", 0o644, b"through a link"),
        Layer::default().symlink("link", &outside).file("link/.wh.file", 0o644, b""),
    ];
    for layer in layers {
        sandbox.write("image.tar", busybox_with(layer).docker_archive("localhost/stray:1"));
        let outcome = sandbox.attempt("skerry image import image.tar").unwrap();
        assert!(matches!(outcome.code, Some(0 | 1)), "{outcome:?}");
        assert_eq!(sandbox.run("ls -A outside; cat outside/file"), "file\nprecious");
    }
}

//! No layer reaches outside its image. Every name here aims at the fixture's own directory.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;
use crate::digest::Digest;

/// From a layer that is being unpacked to the fixture's directory.
const UP: &str = "../../../..";

fn with_bystander() -> (Fixture, String) {
    let fixture = Fixture::new();
    shell(fixture.directory.path(), "mkdir outside && echo kept > outside/file");
    let outside = fixture.directory.path().join("outside").display().to_string();
    (fixture, outside)
}

fn state(directory: impl AsRef<Path>) -> String {
    shell(directory.as_ref(), "find . -printf '%p %s %m %U %n %T@\\n' | sort")
}

#[test]
fn absolute_names_and_symbolic_links_stay_inside() {
    let (fixture, outside) = with_bystander();
    let (before, climb) = (state(&outside), format!("{UP}/outside"));
    for (layers, lands_at) in [
        (vec![tar().file(&format!("{outside}/file"), "new")], format!(".{outside}/file")),
        (vec![tar().symlink("s", &outside).file("s/file", "new")], format!(".{outside}/file")),
        (vec![tar().symlink("s", &outside), tar().file("s/file", "new")], format!(".{outside}/file")),
        (vec![tar().symlink("s", &climb).file("s/file", "new")], "outside/file".to_owned()),
        (vec![tar().symlink("s", &format!("{outside}/file")).file("s", "new")], "s".to_owned()),
        (vec![tar().symlink("s", &outside).dir("s").file("s/file", "new")], "s/file".to_owned()),
        (vec![tar().dir("d").symlink("d", &outside).file("d/.wh.file", "").file("f", "new")], "f".to_owned()),
        (vec![tar().symlink("s", &format!("{outside}/file")).link("h", "s").file("h", "new")], "h".to_owned()),
    ] {
        assert_eq!(inside(&fixture.add("a:1", &layers), &format!("cat {lands_at}")), "new");
        assert_eq!(state(&outside), before);
    }
}

#[test]
fn a_malformed_layer_is_refused() {
    let (fixture, outside) = with_bystander();
    let mut truncated = tar().file("f", "content");
    truncated.0.truncate(truncated.0.len() - 510);
    for (layer, cause) in [
        (tar().file(&format!("{UP}/outside/file"), "new"), "leads out of the image"),
        (tar().link("h", &format!("{UP}/outside/file")), "leads out of the image"),
        (tar().link("h", &format!("{outside}/file")), "not a file of the image"),
        (tar().symlink("s", &outside).link("h", "s/file"), "not a file of the image"),
        (tar().symlink(".", &outside), "root must be a directory"),
        (tar().file(".wh...", ""), "names no file"),
        (tar().symlink("s", "s").file("s/f", ""), "symbolic links"),
        (tar().file("f", "").file("f/g", ""), "Not a directory"),
        (tar().file(&"d/".repeat(300), ""), "directories deep"),
        (tar().pax("uid", b"4294967295").file("f", ""), "not a user or group id"),
        (tar().pax("comment", &vec![b'x'; 1 << 20]).file("f", ""), "more than 1 MiB"),
        (truncated, "truncated"),
    ] {
        assert_mentions(&fixture.refuse(&archive("a:1", &[tar().file("good", ""), layer])), cause);
    }
}

#[test]
fn a_layer_cannot_steer_overlayfs() {
    let fixture = Fixture::new();
    let upper = tar().pax("SCHILY.xattr.trusted.overlay.opaque", b"y").dir("d");
    assert_eq!(tree(&fixture.add("a:1", &[tar().file("d/f", ""), upper])), "d d/f");
}

#[test]
fn random_layers_change_nothing_beside_them() {
    let (fixture, outside) = with_bystander();
    let unpack = |layer: &Tar, target: &Path, below: &[PathBuf]| {
        crate::layer::unpack(&mut layer.0.as_slice(), &Digest::of(&layer.0), target, below)
    };
    let (lower, upper) = (Path::new(&outside).join("lower"), fixture.directory.path().join("upper"));
    unpack(&tar().file("a/file", "").symlink("b", &outside), &lower, &[]).unwrap();
    let before = state(&outside);

    let name = "(a|b|c)(/(a|b|c|file|\\.wh\\.file|\\.wh\\.\\.wh\\.\\.opq)){0,2}";
    let targets = vec![outside.clone(), format!("{outside}/file"), "../outside".into(), "/a".into(), "c".into()];
    let entries = prop::collection::vec((0..7, name, prop::sample::select(targets)), 1..7);
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 150, failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&entries, |entries| {
        let layer = entries.iter().fold(tar(), |layer, (kind, path, target)| match kind {
            0 | 1 => layer.file(path, "new"),
            2 | 3 => layer.dir(path),
            4 | 5 => layer.symlink(path, target),
            _ => layer.link(path, target),
        });
        // Many of these layers are refused, and that too must leave the rest alone.
        let _ = unpack(&layer, &upper, std::slice::from_ref(&lower));
        std::fs::remove_dir_all(&upper).unwrap();
        prop_assert_eq!(&state(&outside), &before);
        Ok(())
    });
    outcome.unwrap();
}

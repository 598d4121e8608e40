//! Sharing, removal, pins and recovery. A second `ImageStore` shares nothing in memory, like another process.

use std::fs;
use std::pin::pin;

use super::*;
use crate::Removal;

fn base() -> Tar {
    tar().file("base", "base")
}

#[test]
fn a_layer_goes_with_its_last_name() {
    let fixture = Fixture::new();
    let one = fixture.add("a:1", &[base(), tar().file("one", "")]);
    fixture.add("a:2", &[base(), tar().file("two", "")]);
    fixture.add("b:1", &[base(), tar().file("one", "")]);
    assert_eq!(fixture.layer_count(), 3);

    fixture.add("a:2", &[base()]);
    assert_eq!(fixture.layer_count(), 2);
    assert_eq!(fixture.store.remove(&one.id[7..19]).unwrap().names, ["docker.io/library/a:1", "docker.io/library/b:1"]);
    assert_eq!(fixture.layer_count(), 1);
    assert_eq!(fixture.store.remove("a").unwrap_err().to_string(), "no such image: docker.io/library/a:latest");
    fixture.store.remove("a:2").unwrap();
    assert_eq!(shell(&fixture.root(), "find l pins tmp -mindepth 1"), "l/0");
}

#[test]
fn a_pinned_image_outlives_its_name_and_a_restart() {
    let fixture = Fixture::new();
    let image = fixture.add("a:1", &[base()]);
    for owner in ["first", "first", "second"] {
        fixture.store.pin(owner, &image).unwrap();
    }
    let other = ImageStore::open(&fixture.root()).unwrap();
    assert_eq!(other.remove("a:1").unwrap(), Removal { names: vec!["docker.io/library/a:1".into()], in_use: true });
    assert_eq!(fixture.get("a:1"), None);

    let restarted = ImageStore::open(&fixture.root()).unwrap();
    restarted.unpin("first").unwrap();
    restarted.unpin("first").unwrap();
    assert_eq!(restarted.pin_owners().unwrap(), ["second"]);
    assert_eq!(inside(&image, "cat base"), "base");
    restarted.unpin("second").unwrap();
    assert_eq!(fixture.layer_count(), 0);

    assert!(matches!(restarted.pin("late", &image), Err(Error::Removed(_))));
    let again = fixture.add("a:1", &[base()]);
    assert!(matches!(restarted.pin("late", &image), Err(Error::Removed(_))));
    assert!(matches!(restarted.pin("../lock", &again), Err(Error::Invalid(_))));
}

#[test]
fn a_removal_during_an_import_spares_the_layers_it_builds_on() {
    let fixture = Fixture::new();
    fixture.add("a:1", &[base()]);
    let mut other = Some(ImageStore::open(&fixture.root()).unwrap());
    let mut remove_once = |_| _ = other.take().map(|store| store.remove("a:1").unwrap());
    fixture
        .store
        .import(&mut archive("b:1", &[base(), tar().file("top", "")]).as_slice(), None, &mut remove_once)
        .unwrap();
    assert_eq!(fixture.names(), ["docker.io/library/b:1"]);
    assert_eq!(tree(&fixture.get("b:1").unwrap()), "base top");
}

#[test]
fn concurrent_changes_are_all_kept() {
    let fixture = Fixture::new();
    std::thread::scope(|scope| {
        for number in 0..4 {
            let store = ImageStore::open(&fixture.root()).unwrap();
            scope.spawn(move || {
                let name = format!("a:{number}");
                let archive = archive(&name, &[base(), tar().file("f", &name)]);
                store.import(&mut archive.as_slice(), None, &mut |_| {}).unwrap();
                store.remove(&name).unwrap();
                store.import(&mut archive.as_slice(), None, &mut |_| {}).unwrap();
            });
        }
    });
    for name in ["a:0", "a:1", "a:2", "a:3"] {
        assert_eq!(inside(&fixture.get(name).unwrap(), "cat base f"), format!("base{name}"));
    }
    assert_eq!(fixture.layer_count(), 5);
}

#[test]
fn what_a_crash_leaves_is_cleared() {
    let fixture = Fixture::new();
    let crash = "mkdir -p tmp/dead/half l/1/uncommitted l/9 && echo '{' > index.json.new";
    shell(&fixture.root(), crash);
    ImageStore::open(&fixture.root()).unwrap();
    assert_eq!(shell(&fixture.root(), "find l tmp -mindepth 1"), "l/0");

    shell(&fixture.root(), crash);
    assert_eq!(tree(&fixture.add("a:1", &[base()])), "base");
    assert_eq!(fixture.layer_count(), 1);
}

#[test]
fn format_1_opens_and_a_later_one_is_left_alone() {
    let fixture = Fixture::new();
    let (image, layer) = (format!("sha256:{}", "a".repeat(64)), format!("sha256:{}", "b".repeat(64)));
    let index = json!({
        "format": 1,
        "names": {"r.test/a:1": {"image": image, "manifests": []}},
        "images": {&image: {"config": {"Cmd": ["run"]}, "layers": [layer]}},
        "layers": {&layer: {"directory": 7, "size": 3}},
        "nextDirectory": 8,
    });
    shell(&fixture.root(), "mkdir l/7 && touch l/7/kept");
    fs::write(fixture.root().join("index.json"), index.to_string()).unwrap();
    let (_, image) = ImageStore::open(&fixture.root()).unwrap().list().unwrap().remove(0);
    assert_eq!((tree(&image).as_str(), image.config.cmd[0].as_str(), image.size), ("kept", "run", 3));

    fs::write(fixture.root().join("index.json"), r#"{"format": 2}"#).unwrap();
    assert!(matches!(ImageStore::open(&fixture.root()), Err(Error::LaterFormat(2))));
    assert_eq!(fixture.layer_count(), 1);
}

#[test]
fn a_damaged_index_is_reported_and_deletes_nothing() {
    let fixture = Fixture::new();
    let image = fixture.add("a:1", &[base()]);
    fixture.store.pin("container", &image).unwrap();
    fs::write(fixture.root().join("index.json"), "damaged").unwrap();
    assert_mentions(&ImageStore::open(&fixture.root()).err().unwrap().to_string(), "index.json");
    assert_eq!(tree(&image), "base");
}

#[tokio::test]
async fn an_import_wakes_those_who_wait_for_the_image() {
    let fixture = Fixture::new();
    let (server, name) = (ImageStore::open(&fixture.root()).unwrap(), "a:1".parse().unwrap());
    let mut changes = server.subscribe().unwrap();
    let mut waiting = pin!(server.wait_for(&name));
    assert!(futures::poll!(&mut waiting).is_pending());

    fixture.add("unrelated:1", &[]);
    changes.changed().await.unwrap();
    assert!(futures::poll!(&mut waiting).is_pending());
    let image = fixture.add("a:1", &[base()]);
    assert_eq!(waiting.await.unwrap(), image);
}

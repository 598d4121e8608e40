use std::os::unix::fs::symlink;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn qcow2(edits: &[(usize, u8)]) -> Vec<u8> {
    let mut header = b"QFI\xfb\0\0\0\x03".to_vec();
    header.resize(512, 0);
    header[29] = 0x10;
    for &(at, byte) in edits {
        header[at] = byte;
    }
    header
}

#[test]
fn images_are_told_apart_and_checked() {
    let parse = |bytes: &[u8]| Header::parse(bytes, bytes.len() as u64).map_err(|error| error.to_string());
    assert_eq!(parse(b"KDMV is just data"), Ok(Header { format: Format::Raw, size: 17 }));
    assert_eq!(parse(&qcow2(&[])), Ok(Header { format: Format::Qcow2, size: 1 << 20 }));
    // Version 2's header ends before the features.
    assert_eq!(parse(&qcow2(&[(7, 2), (79, 4)])).unwrap().format, Format::Qcow2);
    for (bytes, expected) in [
        (qcow2(&[(14, 1)]), "names a backing file"),
        (qcow2(&[(79, 4)]), "names a data file"),
        (qcow2(&[(35, 2)]), "encrypted"),
        (qcow2(&[(7, 1)]), "version"),
        (qcow2(&[])[..20].to_vec(), "corrupt"),
        (Vec::new(), "empty"),
    ] {
        assert!(parse(&bytes).unwrap_err().contains(expected), "{expected}");
    }
}

#[test]
fn a_guest_cannot_turn_its_raw_disk_into_qcow2() {
    let folder = tempfile::tempdir().unwrap();
    let prepare = |writable| claim::prepare(folder.path(), 1_000_000, writable).unwrap();
    assert_eq!(prepare(true), Header { format: Format::Raw, size: 999_424 });
    fs::write(folder.path().join(claim::IMAGE), qcow2(&[])).unwrap();
    assert_eq!([prepare(true).format, prepare(false).format], [Format::Raw; 2]);
    // Whoever puts an image there on purpose removes the mark.
    fs::remove_file(folder.path().join(claim::RAW_MARK)).unwrap();
    assert_eq!([prepare(true).format, prepare(true).format], [Format::Qcow2; 2]);
}

#[test]
fn a_link_on_a_claim_is_not_followed() {
    let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [image, mark] = [claim::IMAGE, claim::RAW_MARK].map(|name| folder.path().join(name));
    symlink(outside.path().join("image"), &image).unwrap();
    symlink(outside.path().join("mark"), mark).unwrap();
    let error = claim::prepare(folder.path(), 4096, true).unwrap_err();
    assert!(error.to_string().contains("not a regular file"), "{error}");
    fs::remove_file(image).unwrap();
    claim::prepare(folder.path(), 4096, true).unwrap();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn cloud_init_gets_its_data_from_any_source() {
    let instance = json!({"metadata": {"name": "web.a"}, "spec": {"domain": {"firmware": {"uuid": "u"}}}});
    let instance: Instance = serde_json::from_value(instance).unwrap();
    let secret = tempfile::tempdir().unwrap();
    fs::create_dir(secret.path().join("..data")).unwrap();
    fs::write(secret.path().join("userData"), "secret").unwrap();
    let source =
        Source::CloudInit { user_secret: Some(secret.path().into()), network_secret: Some(secret.path().into()) };
    let spec = |spec: Value| serde_json::from_value(spec).unwrap();
    let document = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();

    let files = cloud_init::no_cloud(&instance, &spec(json!({"networkDataBase64": "bm\nV0"})), None).unwrap();
    assert_eq!((files["user-data"].as_slice(), files["network-config"].as_slice()), (&b""[..], &b"net"[..]));
    assert_eq!(document(&files["meta-data"]), json!({"instance-id": "u", "local-hostname": "web"}));

    let files = cloud_init::config_drive(&instance, &spec(json!({"secretRef": {"name": "s"}})), Some(&source)).unwrap();
    assert_eq!((files.len(), files["openstack/latest/user_data"].as_slice()), (2, &b"secret"[..]));
    assert_eq!(document(&files["openstack/latest/meta_data.json"])["uuid"], "u");

    for (bad, expected) in [
        (json!({"networkDataSecretRef": {"name": "s"}}), "the Secret \"s\" has no key networkdata"),
        (json!({"userDataBase64": "!"}), "userDataBase64 is not base64"),
    ] {
        let error = cloud_init::no_cloud(&instance, &spec(bad), Some(&source)).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

/// Reads the files below a directory record as a guest would, by their Joliet or their Rock Ridge names.
fn read_tree(image: &[u8], record: &[u8], path: &str, joliet: bool, found: &mut Contents) {
    let number = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize;
    let data = &image[number(record, 2) * 2048..][..number(record, 10)];
    if record[25] & 2 == 0 {
        found.insert(path[1..].to_owned(), data.to_vec());
        return;
    }
    for mut sector in data.chunks(2048) {
        while let Some(&length @ 1..) = sector.first() {
            let child = sector.split_off(..usize::from(length)).unwrap();
            let identifier = &child[33..][..usize::from(child[32])];
            let mut entries = &child[(33 + identifier.len()).next_multiple_of(2)..];
            let mut name = String::new();
            if joliet {
                name.extend(identifier.iter().skip(1).step_by(2).map(|byte| char::from(*byte)));
            }
            while entries.len() >= 4 {
                let entry = entries.split_off(..usize::from(entries[2])).unwrap();
                match &entry[..2] {
                    b"NM" => name.push_str(str::from_utf8(&entry[5..]).unwrap()),
                    b"CE" => entries = &image[number(entry, 4) * 2048..][..number(entry, 20)],
                    _ => {}
                }
            }
            if identifier.len() > 1 {
                read_tree(image, child, &format!("{path}/{name}"), joliet, found);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_iso_image_keeps_names_and_contents(
        contents in prop::collection::btree_map("([ab]/){0,2}[c-zA-Z0-9._-]{1,253}", any::<Vec<u8>>(), 0..40),
    ) {
        let image = iso::image("cidata", &contents).unwrap();
        prop_assert_eq!(&image[16 * 2048 + 40..][..7], b"cidata ");
        let [rock_ridge, mut joliet] = [16, 17].map(|sector| {
            let mut found = Contents::new();
            read_tree(&image, &image[sector * 2048 + 156..], "", sector == 17, &mut found);
            found
        });
        prop_assert_eq!(&rock_ridge, &contents);
        prop_assert_eq!(joliet.len(), contents.len());
        joliet.retain(|path, _| !path.contains('~'));
        let short = contents.into_iter().filter(|(path, _)| path.rsplit('/').next().unwrap().len() <= 103);
        prop_assert_eq!(joliet, short.collect::<Contents>());
    }
}

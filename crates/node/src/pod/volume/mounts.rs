//! Shows prepared volumes to a container.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use skerry_runtime::{Mount, mounts};

use super::super::env::Environment;
use super::super::spec::{Container, Pod};
use super::spec::{Source, VolumeMount};
use super::{Error, LONGEST_PATH, PodDir};

/// A mount whose source may still have to be made.
pub struct Request {
    volume: String,
    /// Its source is the whole volume.
    mount: Mount,
    /// A path in the volume, and where on the host to pin it.
    sub_path: Option<(PathBuf, PathBuf)>,
    is_projected: bool,
}

pub fn requests(dir: &PodDir, pod: &Pod, container: &Container, env: &mut Environment) -> Result<Vec<Request>, Error> {
    let volumes: HashMap<_, _> = pod.spec.volumes.iter().map(|volume| (&volume.name, volume)).collect();
    let request = |(index, spec): (usize, &VolumeMount)| {
        if spec.mount_path.len() > LONGEST_PATH {
            return Err(Error::LongPath);
        }
        let volume = volumes.get(&spec.name).ok_or_else(|| Error::NoVolume(spec.name.clone()))?;
        let is_projected = matches!(volume.source, Source::Projected(_));
        let sub_path = sub_path(spec, env).map_err(|cause| Error::SubPath { volume: spec.name.clone(), cause })?;
        let mount = Mount {
            source: dir.root(volume),
            destination: normalise(&spec.mount_path),
            read_only: spec.read_only
                || is_projected
                || matches!(&volume.source, Source::Claim(claim) if claim.read_only),
            follows_host: spec.mount_propagation == "HostToContainer",
        };
        let sub_path = sub_path.map(|path| (path, dir.sub_path(&container.name, index)));
        Ok(Request { volume: spec.name.clone(), mount, sub_path, is_projected })
    };
    container.volume_mounts.iter().enumerate().map(request).collect()
}

/// All mounts of a container: the requested ones, and the `standard` ones that they do not replace. Blocks.
pub fn mounts(mut requests: Vec<Request>, standard: Vec<Mount>) -> Result<Vec<Mount>, Error> {
    for Request { volume, mount, sub_path, .. } in &mut requests {
        let Some((path, pin)) = sub_path else { continue };
        let failed = |error: skerry_runtime::Error| Error::SubPath { volume: volume.clone(), cause: error.to_string() };
        mounts::bind_beneath(&mount.source, path, pin).map_err(failed)?;
        mount.source = pin.clone();
    }
    let places: HashMap<&Path, _> = requests.iter().map(|request| (&*request.mount.destination, request)).collect();
    let standard = standard.into_iter().filter(|mount| !places.contains_key(&*mount.destination));
    let all: Vec<_> = standard.chain(requests.iter().map(|request| request.mount.clone())).collect();
    for inner in &all {
        // The runtime cannot make a mount point in what is read-only. No container can have put a link in these.
        let outer = inner.destination.ancestors().skip(1).find_map(|place| places.get(place));
        if let Some(outer) = outer.filter(|outer| outer.is_projected)
            && let Ok(below) = inner.destination.strip_prefix(&outer.mount.destination)
        {
            mounts::create_mount_point(&outer.mount.source.join(below), inner.source.is_dir())?;
        }
    }
    Ok(all)
}

fn sub_path(spec: &VolumeMount, env: &mut Environment) -> Result<Option<PathBuf>, String> {
    let path = match spec.sub_path_expr.as_str() {
        "" => PathBuf::from(&spec.sub_path),
        template => env.expand_fully(template).map_err(|error| error.to_string())?.into(),
    };
    if path.components().any(|part| matches!(part, Component::RootDir | Component::ParentDir)) {
        return Err(format!("{path:?} must be a relative path without '..'"));
    }
    Ok(Some(path).filter(|path| !path.as_os_str().is_empty()))
}

/// An absolute path without `.` and `..`, so that its depth tells what it is nested in.
fn normalise(path: &str) -> PathBuf {
    Path::new(path).components().fold(PathBuf::from("/"), |mut clean, part| {
        match part {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => drop(clean.pop()),
            _ => {}
        }
        clean
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_must_expand_to_a_path_in_the_volume() {
        let mut env = Environment::new(std::net::Ipv4Addr::LOCALHOST);
        [("POD", "web"), ("UP", ".."), ("EMPTY", "")]
            .iter()
            .for_each(|(name, value)| env.declare(name, value).unwrap());
        for (template, expected) in [
            ("logs/$(POD)", Ok("logs/web")),
            ("$(EMPTY)", Err("missing value for EMPTY")),
            ("a/$(NONE)", Err("missing value for NONE")),
            ("a/$(UP)", Err("\"a/..\" must be a relative path without '..'")),
        ] {
            let spec = VolumeMount { sub_path_expr: template.into(), ..VolumeMount::default() };
            assert_eq!(sub_path(&spec, &mut env), expected.map(|path| Some(path.into())).map_err(String::from));
        }
    }

    #[test]
    fn destinations_are_absolute_and_plain() {
        for (path, clean) in [("data", "/data"), ("/a//b/./", "/a/b"), ("/a/../../b", "/b")] {
            assert_eq!(normalise(path).to_str(), Some(clean));
        }
    }
}

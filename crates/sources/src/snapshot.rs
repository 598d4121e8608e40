//! The files of one commit or chart, and the paths that may be followed within them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use crate::error::{Problem, Result};
use crate::folder::{Folder, blocking};

/// Where a link is made to point if it led outside. Programs that follow it show this name.
const NOWHERE: &str = "this link leads outside the repository or nowhere";

/// Shared by all who render from it, so never written to. No link in it leads outside.
pub struct Snapshot {
    root: PathBuf,
    submodules: Vec<PathBuf>,
    _folder: Folder,
}

/// How a copy gets its files.
#[derive(Clone, Copy)]
pub enum Files {
    /// Fast, but a file must be removed before it is written.
    HardLinked,
    Copied,
}

impl Snapshot {
    /// Takes the files below `root`, which lies in `folder`, and disarms their links.
    pub async fn seal(folder: Folder, root: PathBuf, submodules: Vec<PathBuf>) -> Result<Arc<Self>> {
        blocking(move || {
            for entry in WalkDir::new(&root) {
                let entry = entry?;
                if entry.path_is_symlink() && !entry.path().canonicalize().is_ok_and(|to| to.starts_with(&root)) {
                    fs::remove_file(entry.path())?;
                    symlink(NOWHERE, entry.path())?;
                }
            }
            Ok(Arc::new(Self { root, submodules, _folder: folder }))
        })
        .await
    }

    /// A copy that its owner may change.
    pub async fn copy(self: &Arc<Self>, folder: Folder, files: Files) -> Result<Arc<Self>> {
        let original = self.clone();
        blocking(move || {
            for entry in WalkDir::new(&original.root).min_depth(1) {
                let entry = entry?;
                let (from, to) = (entry.path(), folder.join(original.relative(entry.path())));
                match (entry.file_type(), files) {
                    (kind, _) if kind.is_dir() => fs::create_dir(to)?,
                    (kind, _) if kind.is_symlink() => symlink(fs::read_link(from)?, to)?,
                    (_, Files::HardLinked) => fs::hard_link(from, to)?,
                    (_, Files::Copied) => drop(fs::copy(from, to)?),
                }
            }
            Ok(Arc::new(Self { root: folder.to_owned(), submodules: original.submodules.clone(), _folder: folder }))
        })
        .await
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A path as the repository's users know it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    pub fn problem(&self, path: &Path, cause: impl std::fmt::Display) -> Problem {
        Problem::file(self.relative(path).display(), cause)
    }

    /// Joins paths by their text alone, as helm and kustomize do. A leading slash means the root.
    pub fn join(&self, base: &Path, path: &str) -> Result<PathBuf> {
        let mut joined = base.to_owned();
        for component in Path::new(path).components() {
            match component {
                Component::RootDir => joined.clone_from(&self.root),
                Component::ParentDir if joined == self.root => {
                    return Err(Problem::file(path, "the path leads outside the repository"));
                }
                Component::ParentDir => drop(joined.pop()),
                Component::Normal(name) => joined.push(name),
                Component::CurDir | Component::Prefix(_) => {}
            }
        }
        Ok(joined)
    }

    /// The real path of what `path` names from `base`, if it exists.
    pub fn find(&self, base: &Path, path: &str) -> Result<Option<PathBuf>> {
        let joined = self.join(base, path)?;
        let found = joined.canonicalize().ok();
        self.refuse_submodules(|submodule| found.as_ref().unwrap_or(&joined).starts_with(submodule))?;
        match found {
            None if joined.ancestors().any(|part| part.is_symlink() && !part.exists()) => {
                Err(self.broken_link(&joined))
            }
            found => Ok(found),
        }
    }

    pub fn require(&self, base: &Path, path: &str) -> Result<PathBuf> {
        self.find(base, path)?.ok_or_else(|| Problem::file(path, "no such file or directory at this revision"))
    }

    pub fn broken_link(&self, path: &Path) -> Problem {
        self.problem(path, NOWHERE)
    }

    /// A submodule is checked out as an empty folder, which must not pass for one without manifests.
    pub fn refuse_submodules(&self, is_needed: impl Fn(&Path) -> bool) -> Result<()> {
        match self.submodules.iter().find(|submodule| is_needed(&self.root.join(submodule))) {
            Some(submodule) => Err(Problem::file(submodule.display(), "git submodules are not supported")),
            None => Ok(()),
        }
    }
}

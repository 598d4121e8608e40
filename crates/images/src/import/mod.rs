//! Imports image archives.

mod layout;
mod spool;

use std::collections::BTreeSet;
use std::io::{self, Read};

use crate::error::{Context, Error, Result};
use crate::store::Transaction;
use crate::{Image, ImageStore, Reference};
use layout::Archived;
use spool::Spool;
pub(crate) use spool::blob_name;

/// How far the unpacking of an archive's new layers has come, in bytes. It starts once the whole archive is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl ImageStore {
    /// Imports all images of an OCI or `docker save` archive, or none. `name` replaces the names of an archive's
    /// only image. This blocks.
    pub fn import(
        &self,
        archive: &mut dyn Read,
        name: Option<&Reference>,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Vec<(Reference, Image)>> {
        let spool = Spool::fill(self.temporary_file()?, archive).context(|| "read the archive".to_owned())?;
        let mut images = layout::images(&spool)?;
        settle_names(&mut images, name)?;

        let mut transaction = Transaction::begin(self)?;
        let mut work = Vec::new();
        for image in &images {
            let missing = transaction.prepare(&image.source.configuration)?;
            work.extend(missing.into_iter().map(|layer| (&image.layers[layer.position], layer)));
        }
        let mut progress = Progress { done: 0, total: work.iter().map(|((extent, _), _)| extent.size).sum() };
        for ((extent, digest), layer) in work {
            let mut blob = Reporting { inner: spool.open(*extent)?, progress: &mut progress, report };
            transaction.unpack(&layer, &mut blob, digest.as_ref())?;
        }
        // Closed first, so that the commit does not write it to disk.
        drop(spool);
        transaction.commit(&images.into_iter().map(|image| image.source).collect::<Vec<_>>())
    }
}

fn settle_names(images: &mut Vec<Archived>, name: Option<&Reference>) -> Result<()> {
    let ids: BTreeSet<_> = images.iter().map(|image| &image.source.configuration.id).collect();
    let named = images.iter().filter(|image| !image.source.names.is_empty());
    let named: BTreeSet<_> = named.map(|image| &image.source.configuration.id).collect();
    let unnamed = ids.difference(&named).next();
    match (ids.len(), name, unnamed) {
        (0, ..) => return Err(Error::Invalid("the archive holds no image".to_owned())),
        (1, Some(name), _) => {
            images.truncate(1);
            images[0].source.names = vec![name.clone()];
        }
        (count, Some(_), _) => return Err(Error::SeveralImages(count)),
        (1, None, Some(_)) => return Err(Error::Unnamed),
        (_, None, Some(id)) => {
            return Err(Error::Invalid(format!("image {id} has no name in the archive: tag it, or save it alone")));
        }
        (_, None, None) => {}
    }
    images.iter().try_for_each(check_digest_names)
}

/// A pod that names a digest must get that very content, whatever an archive claims.
fn check_digest_names(Archived { source, .. }: &Archived) -> Result<()> {
    match source.names.iter().find(|name| name.digest().is_some_and(|digest| !source.manifests.contains(digest))) {
        Some(name) => Err(Error::Invalid(format!("the image cannot be called {name}: it does not have that digest"))),
        None => Ok(()),
    }
}

struct Reporting<'a, R> {
    inner: R,
    progress: &'a mut Progress,
    report: &'a mut dyn FnMut(Progress),
}

impl<R: Read> Read for Reporting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.progress.done += count as u64;
        (self.report)(*self.progress);
        Ok(count)
    }
}

//! The tables of Argo CD's kinds and of its API's messages, from the Go type data in `argocd`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::{Context, Result, bail};

use crate::go::{Field, Program, Shape, TypeId};
use crate::{packages, table};

const MODULE: &str = "github.com/argoproj/argo-cd/v3/";
const API: &str = "pkg/apis/application/v1alpha1";
const REPO_SERVER: &str = "reposerver/apiclient";

/// The Go package of each service, with its protobuf package. Every message that they declare is covered.
const SERVICES: &[(&str, &str)] = &[
    ("pkg/apiclient/application", "application"),
    ("pkg/apiclient/cluster", "cluster"),
    ("pkg/apiclient/project", "project"),
    ("pkg/apiclient/repository", "repository"),
    ("pkg/apiclient/session", "session"),
    ("pkg/apiclient/settings", "cluster"),
    ("pkg/apiclient/version", "version"),
];

const OTHER_PACKAGES: &[(&str, &str)] = &[
    (API, "v1alpha1"),
    (REPO_SERVER, "repository"),
    ("server/settings/oidc", "oidc"),
    ("google.golang.org/protobuf/types/known/emptypb", "google.protobuf"),
];

/// What the services answer with, but other packages declare.
const ANSWERS: &[(&str, &str)] = &[
    (API, "AppProjectList ApplicationList ApplicationTree ApplicationWatchEvent"),
    (API, "ChartDetails ClusterList OCIMetadata RepositoryList RevisionMetadata"),
    (REPO_SERVER, "HelmChartsResponse ManifestResponse Refs RepoAppDetailsResponse"),
    ("google.golang.org/protobuf/types/known/emptypb", "Empty"),
    ("k8s.io/api/core/v1", "EventList"),
];

const KINDS: &[&str] = &["AppProject", "AppProjectList", "Application", "ApplicationList"];

/// Go always writes these, but the definitions do not ask for them.
const NOT_REQUIRED: &[&str] = &["ApplicationSourcePluginParameter.array", "ApplicationSourcePluginParameter.map"];

/// The same Go struct is described twice, because a definition and protobuf treat absence differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As in a CustomResourceDefinition: no tags, and whatever is absent stays absent.
    Kinds,
    /// With tags. `optional` marks a pointer, and `always required` a field that proto2 requires.
    Messages,
}

struct Generator<'a> {
    program: &'a Program<'a>,
    structs: Vec<TypeId>,
    form: Form,
    /// Structs that the table mentions, and so must describe.
    pending: Vec<TypeId>,
}

pub fn generate(program: &Program<'_>, form: Form) -> Result<String> {
    let mut generator = Generator { program, structs: program.structs()?, form, pending: Vec::new() };
    for &ty in &generator.structs {
        if generator.is_root(ty)? {
            generator.pending.push(ty);
        }
    }
    if generator.pending.is_empty() {
        bail!("the binary has no types of {MODULE}");
    }
    let mut paragraphs = BTreeMap::new();
    while let Some(ty) = generator.pending.pop() {
        let name = generator.table_name(ty)?;
        if let Entry::Vacant(slot) = paragraphs.entry(name.clone()) {
            slot.insert(generator.paragraph(ty, &name).with_context(|| format!("cannot describe {name}"))?);
        }
    }
    Ok(table::join(&paragraphs))
}

impl<'a> Generator<'a> {
    /// The package, relative to Argo CD's module if it lies there, and the name.
    fn identify(&self, ty: TypeId) -> Result<(&'a str, &'a str)> {
        let package = self.program.package(ty)?;
        Ok((package.strip_prefix(MODULE).unwrap_or(package), self.program.name(ty)?))
    }

    fn is_root(&self, ty: TypeId) -> Result<bool> {
        let (package, name) = self.identify(ty)?;
        if self.form == Form::Kinds {
            return Ok(package == API && KINDS.contains(&name));
        }
        let is_answer = ANSWERS.iter().any(|(path, names)| *path == package && names.split(' ').any(|it| it == name));
        let is_own = SERVICES.iter().any(|(path, _)| *path == package)
            && self.program.fields(ty)?.iter().any(|field| field.name == "XXX_sizecache");
        Ok(is_answer || is_own)
    }

    fn table_name(&self, ty: TypeId) -> Result<String> {
        let (package, name) = self.identify(ty)?;
        if self.form == Form::Kinds {
            // Custom kinds of the same group have the names below `io.argoproj.v1alpha1`.
            return Ok(format!("io.argoproj.cd.v1alpha1.{name}"));
        }
        let known = SERVICES.iter().chain(OTHER_PACKAGES).find(|(path, _)| *path == package);
        Ok(format!("{}.{name}", known.map_or_else(|| package.replace('/', "."), |(_, short)| (*short).to_owned())))
    }

    fn paragraph(&mut self, ty: TypeId, name: &str) -> Result<String> {
        let (mut heading, owner) = (name.to_owned(), self.program.name(ty)?);
        let mut lines = self.field_lines(ty, owner, Some(""))?;
        if self.form == Form::Kinds && KINDS.contains(&owner) {
            heading += &format!(" kind=argoproj.io/v1alpha1/{owner}");
        }
        // Later releases verify sources by this field. Pruning it would lift a restriction without a word.
        if self.form == Form::Kinds && owner == "AppProjectSpec" {
            lines.push("  sourceIntegrity - raw optional".to_owned());
        }
        lines.sort();
        lines.insert(0, heading);
        Ok(lines.join("\n"))
    }

    /// `enclosing` is the tags of the inlined messages around `ty`, or `None` if protobuf leaves it out.
    fn field_lines(&mut self, ty: TypeId, owner: &str, enclosing: Option<&str>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for field in self.fields(ty)? {
            let tags = enclosing.zip(field.tag("protobuf").get(1)).map(|(outer, own)| format!("{outer}{own}"));
            let name = match field.tag("json").first().copied().unwrap_or("") {
                "-" => continue,
                _ if self.form == Form::Messages && tags.is_none() => continue,
                "" if field.embedded => {
                    let inlined = if let Shape::Pointer(to) = self.program.shape(field.ty)? { to } else { field.ty };
                    lines.extend(self.field_lines(inlined, owner, tags.map(|tags| tags + ".").as_deref())?);
                    continue;
                }
                "" => field.name,
                name => name,
            };
            let ty = self.type_text(field.ty).with_context(|| format!("in field {name}"))?;
            lines.push(match (self.form, tags) {
                (Form::Messages, Some(tags)) => format!("  {name} {tags} {ty} {}", self.message_presence(&field)?),
                _ => format!("  {name} - {ty} {}", kind_presence(&field, owner, name)),
            });
        }
        Ok(lines)
    }

    /// The fields of a struct, with those of a `oneof` in its place. Go keeps each in a struct `OWNER_FIELD`.
    fn fields(&self, ty: TypeId) -> Result<Vec<Field<'a>>> {
        let mut fields = self.program.fields(ty)?;
        if fields.iter().any(|field| !field.tag("protobuf_oneof").is_empty()) {
            let (package, owner) = self.identify(ty)?;
            for &candidate in &self.structs {
                let (its_package, name) = self.identify(candidate)?;
                if its_package == package && name.split_once('_').is_some_and(|(stem, _)| stem == owner) {
                    fields.extend(self.program.fields(candidate)?);
                }
            }
        }
        Ok(fields)
    }

    fn message_presence(&self, field: &Field<'_>) -> Result<&'static str> {
        Ok(match self.program.shape(field.ty)? {
            _ if field.tag("protobuf").contains(&"req") => "always required",
            Shape::Pointer(_) => "optional",
            _ if is_omitted_when_empty(field) => "omitempty",
            _ => "always",
        })
    }

    fn type_text(&mut self, ty: TypeId) -> Result<String> {
        table::type_text(self.program, ty, &mut |ty| {
            let (package, name) = self.identify(ty)?;
            if let Some(scalar) = packages::scalar(package, name) {
                return Ok(scalar.to_owned());
            }
            if package.starts_with(packages::META) && matches!(name, "ListMeta" | "ObjectMeta") {
                return Ok(packages::definition_name(package, name));
            }
            self.pending.push(ty);
            self.table_name(ty)
        })
    }
}

fn kind_presence(field: &Field<'_>, owner: &str, name: &str) -> &'static str {
    match name {
        "items" | "metadata" if KINDS.contains(&owner) => "always required",
        _ if is_omitted_when_empty(field) || NOT_REQUIRED.contains(&&*format!("{owner}.{name}")) => "optional",
        _ => "optional required",
    }
}

fn is_omitted_when_empty(field: &Field<'_>) -> bool {
    field.tag("json").iter().skip(1).any(|option| matches!(*option, "omitempty" | "omitzero"))
}

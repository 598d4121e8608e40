//! `repository.RepositoryService`. A repository is a labelled Secret, and the rights to it are those to that Secret.

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use skerry_gitops::NAMESPACE;
use skerry_reconcile::Key;
use skerry_sources::{Repository, normalize_url, redact_url};

use super::secrets::{self, SECRETS};
use crate::call::Call;
use crate::message::{Fields, Payload};
use crate::status::{Code, Result, Status};

const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
const SEE: &[&str] = &["get", "list"];
const CHANGE: &[&str] = &["update", "patch"];
const CHECKS_AT_ONCE: usize = 8;

struct Stored {
    key: Key,
    secret: Value,
    repository: Repository,
}

pub async fn list(call: Call) -> Result<Payload> {
    let shown = visible(&call).await?.into_iter().map(|stored| shown(call.clone(), stored.repository));
    let items: Vec<_> = stream::iter(shown.collect::<Vec<_>>()).buffered(CHECKS_AT_ONCE).collect().await;
    Ok(json!({"metadata": {}, "items": items}).into())
}

pub async fn of_project(call: &Call, project: &str) -> Result<Vec<Value>> {
    let own = visible(call).await?.into_iter().filter(|stored| stored.repository.project == project);
    Ok(own.map(|stored| stored.repository.public_json()).collect())
}

pub async fn get(call: Call) -> Result<Payload> {
    let stored = named(&call, SEE, call.message.text("repo"), call.message.text("appProject")).await?;
    Ok(shown(call, stored.repository).await.into())
}

pub async fn validate(call: Call) -> Result<Payload> {
    call.require(&["create", "update", "patch"], &SECRETS, &secrets::key(""))?;
    let mut query = call.message.clone();
    for (own, stored) in [("enableOci", "enableOCI"), ("insecureOciForceHttp", "insecureOCIForceHttp")] {
        query[stored] = query.flag(own).into();
    }
    check(&call, &parse(&query)?).await?;
    Ok(json!({}).into())
}

pub async fn create(call: Call) -> Result<Payload> {
    call.require(&["create"], &SECRETS, &secrets::key(""))?;
    let wanted = parse(&call.message["repo"])?;
    let is_same = |stored: &Stored| stored.is_at(&wanted.url) && stored.repository.project == wanted.project;
    let Some(stored) = all(&call).await?.into_iter().find(is_same) else {
        check(&call, &wanted).await?;
        call.server.api.create(&SECRETS, NAMESPACE, &new_secret(&wanted)).await?;
        return Ok(wanted.public_json().into());
    };
    if call.message.flag("upsert") {
        call.require(CHANGE, &SECRETS, &stored.key)?;
        return replace(&call, stored, &wanted).await;
    }
    // To whoever may not read the Secret, an answer that depends on its content would confirm a guess.
    call.require(&["get"], &SECRETS, &stored.key)?;
    if stored.repository != wanted {
        return Err(Status::invalid("existing repository spec is different, use upsert flag to force update"));
    }
    Ok(wanted.public_json().into())
}

pub async fn update(call: Call) -> Result<Payload> {
    let wanted = parse(&call.message["repo"])?;
    replace(&call, named(&call, CHANGE, &wanted.url, &wanted.project).await?, &wanted).await
}

pub async fn delete(call: Call) -> Result<Payload> {
    let stored = named(&call, &["delete"], call.message.text("repo"), call.message.text("appProject")).await?;
    call.server.api.delete(&SECRETS, &stored.key, &json!({})).await?;
    Ok(json!({}).into())
}

impl Stored {
    fn read(secret: &Value) -> Option<Self> {
        let repository = Repository::from_secret(&secrets::data(secret))?;
        Some(Self { key: secrets::key(secret["metadata"].text("name")), secret: secret.clone(), repository })
    }

    fn is_at(&self, url: &str) -> bool {
        normalize_url(&self.repository.url) == normalize_url(url)
    }
}

async fn all(call: &Call) -> Result<Vec<Stored>> {
    let path = format!("{}?labelSelector={SECRET_TYPE}%3Drepository", SECRETS.collection_path(NAMESPACE));
    let list: Value = call.server.api.get_path(&path, "application/json").await?.parse()?;
    let mut all: Vec<_> = list.items("items").iter().filter_map(Stored::read).collect();
    all.sort_by(|one, other| one.repository.url.cmp(&other.repository.url));
    Ok(all)
}

async fn visible(call: &Call) -> Result<Vec<Stored>> {
    Ok(all(call).await?.into_iter().filter(|stored| call.may(SEE, &SECRETS, &stored.key)).collect())
}

/// The project can be left out where the URL is enough. An unknown repository looks like a forbidden one.
async fn named(call: &Call, verbs: &[&str], url: &str, project: &str) -> Result<Stored> {
    let mut found = all(call).await?;
    found.retain(|stored| stored.is_at(url) && call.may(verbs, &SECRETS, &stored.key));
    let is_clear = found.len() == 1 && project.is_empty();
    if found.is_empty() {
        return Err(Status::denied());
    }
    found.into_iter().find(|stored| is_clear || stored.repository.project == project).ok_or_else(|| {
        Code::NotFound.because(format_args!("repository {} not found in project {project:?}", redact_url(url)))
    })
}

async fn shown(call: Call, repository: Repository) -> Value {
    let (server, refresh) = (&call.server, call.message.flag("forceRefresh"));
    let mut shown = repository.public_json();
    shown["connectionState"] = server.connections.state(&server.delivery, &repository, refresh).await;
    shown
}

/// serde's complaint could quote a credential, so it is not passed on.
fn parse(sent: &Value) -> Result<Repository> {
    let set = sent.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let repository = serde_json::from_value(set.map(|(name, value)| (name, value.clone())).collect()).ok();
    repository
        .filter(|found: &Repository| !found.url.is_empty())
        .ok_or_else(|| Status::invalid("the repository has no URL"))
}

async fn check(call: &Call, repository: &Repository) -> Result<()> {
    let delivery = &call.server.delivery;
    delivery.sources().check(&delivery.access(), repository).await.map_err(Status::invalid)
}

/// The name follows from the repository, so two requests at once cannot add it twice.
fn new_secret(repository: &Repository) -> Value {
    let digest = Sha256::digest(format!("{}\n{}", normalize_url(&repository.url), repository.project));
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": format!("repo-{}", hex::encode(&digest[..8])), "labels": {SECRET_TYPE: "repository"}},
        "stringData": repository.to_secret(),
    })
}

async fn replace(call: &Call, Stored { key, mut secret, .. }: Stored, wanted: &Repository) -> Result<Payload> {
    check(call, wanted).await?;
    (secret["apiVersion"], secret["kind"]) = ("v1".into(), "Secret".into());
    (secret["data"], secret["stringData"]) = (Value::Null, json!(wanted.to_secret()));
    call.server.api.replace(&SECRETS, &key, "", &secret).await?;
    Ok(wanted.public_json().into())
}

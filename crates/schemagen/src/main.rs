//! Generates the tables of built-in schemas in `crates/schema/src/builtin`: `table.txt` for Kubernetes, `kubevirt.txt`,
//! `argocd.txt` for Argo CD's kinds and `argocd_messages.txt` for its gRPC services.
//!
//! ```sh
//! kubectl get --raw /openapi/v3/api/v1 >core.json    # from Kubernetes 1.34; only v3 has defaults
//! kubectl get --raw /openapi/v2 >current.json        # from Kubernetes 1.34
//! kubectl get --raw /openapi/v2 >retired.json        # from 1.17, with its retired versions switched on
//! cargo xtask schemas path/to/1.34/kube-apiserver core.json current.json retired.json
//! cargo xtask schemas kubevirt swagger-v1.json swagger-v1alpha2.json
//! cargo xtask schemas argocd path/to/3.4/argocd
//! ```
//!
//! The Go type data in the binary gives each struct's fields, with their pointers, `omitempty`, protobuf tags and
//! patch strategies, for retired versions too. The documents add what upstream keeps in comments: list types, map
//! types, required fields and defaults. The first document that defines a type is the one used.
//!
//! # The table
//!
//! A paragraph describes a struct. Its first line is `NAME [kind=GROUP/VERSION/KIND] [atomic]`, and each further
//! line is `FIELD TAGS TYPE PRESENCE [ATTRIBUTE…]`:
//!
//! | Column | Values |
//! |---|---|
//! | `TAGS` | The protobuf tag, after those of enclosing messages that JSON does not show (`2.1`); `-` for none |
//! | `TYPE` | A scalar, a struct's name, `[]ITEM`, `{}VALUE`, or a union's name after a vertical bar |
//! | `PRESENCE` | `optional`, `omitempty`, `always` or `ornull`; see `skerry_schema::model::Presence` |
//! | `ATTRIBUTE` | `required`, `default=JSON`; for apply `atomic`, `granular`, `set`, `keys=A,B`; for strategic merge `merge`, `mergeKey=A`, `retainKeys`, `replace` |
#![forbid(unsafe_code)]

mod argocd;
mod go;
mod kubevirt;
mod openapi;
mod packages;
mod table;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

const OUTPUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../schema/src/builtin");

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match &paths[..] {
        [word, binary] if word == Path::new("argocd") => {
            let bytes = read(binary)?;
            let program = parse_program(binary, &bytes)?;
            write("argocd.txt", &argocd::generate(&program, argocd::Form::Kinds)?)?;
            write("argocd_messages.txt", &argocd::generate(&program, argocd::Form::Messages)?)
        }
        [word, current, retired] if word == Path::new("kubevirt") => {
            write("kubevirt.txt", &kubevirt::generate(read_definitions(&[current])?, read_definitions(&[retired])?)?)
        }
        [binary, documents @ ..] if !documents.is_empty() => {
            let bytes = read(binary)?;
            write("table.txt", &table::generate(&parse_program(binary, &bytes)?, &read_definitions(documents)?)?)
        }
        _ => bail!(
            "usage: cargo xtask schemas KUBE_APISERVER OPENAPI_JSON…, kubevirt CURRENT_JSON RETIRED_JSON, or argocd ARGOCD"
        ),
    }
}

fn parse_program<'a>(binary: &Path, bytes: &'a [u8]) -> Result<go::Program<'a>> {
    go::Program::parse(bytes).with_context(|| format!("cannot read Go types from {}", binary.display()))
}

fn write(file: &str, table: &str) -> Result<()> {
    std::fs::write(Path::new(OUTPUT).join(file), table).with_context(|| format!("cannot write {file} in {OUTPUT}"))
}

fn read_definitions(documents: &[impl AsRef<Path>]) -> Result<openapi::Definitions> {
    let mut definitions = openapi::Definitions::default();
    for path in documents.iter().map(AsRef::as_ref) {
        definitions.add(&read(path)?).with_context(|| format!("cannot read OpenAPI from {}", path.display()))?;
    }
    Ok(definitions)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

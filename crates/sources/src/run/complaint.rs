//! Makes a program's standard error fit for a condition, which more people can read than a Secret.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const MAX_BYTES: usize = 2000;
const HIDDEN: &str = "***";
const NOISE: [&str; 5] =
    ["Hang tight", "# Warning:", "Use --debug flag", "Please make sure you have", "and the repository exists"];

/// The ways in which helm and kustomize quote their input. The first group of each is kept.
static QUOTATIONS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r"(://)[^/@\s]+@",
        r"(?s)(with config: )`.*`",
        r"(!!\w+ )`[^`]*`",
        r#"(?s)(\bmap\[|\[\]interface ?\{|\[patch: |literal sources? |"(?:data|stringData)":|\b(?:data|stringData):\s*\n).*"#,
        r#"()"(?:[^"\\]|\\.)*\\n(?:[^"\\]|\\.)*""#,
        r"(unknown anchor )'[^']*'",
        r"(at '[^']*': )'[^']*'",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

/// Without credentials, quoted manifests, or the `folders` of the server in which the program worked.
pub fn tidy(stderr: &[u8], secrets: &[String], folders: &[&Path]) -> String {
    let mut text = String::from_utf8_lossy(stderr).into_owned();
    for folder in folders.iter().map(|folder| folder.to_string_lossy()) {
        text = text.replace(&format!("{folder}/"), "").replace(&*folder, ".");
    }
    for secret in secrets {
        text = text.replace(secret, HIDDEN);
    }
    for quotation in &*QUOTATIONS {
        text = quotation.replace_all(&text, format!("${{1}}{HIDDEN}")).into_owned();
    }
    let text = text.replace("terminal prompts disabled", "the repository needs credentials");
    let lines = text.lines().map(|line| line.trim().trim_start_matches("fatal: ").trim_start_matches("Error: "));
    let lines = lines.filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.starts_with(noise)));
    let mut text = lines.collect::<Vec<_>>().join(" ");
    text.truncate(text.floor_char_boundary(MAX_BYTES));
    text
}

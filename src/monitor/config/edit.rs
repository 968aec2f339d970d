//! Adds and removes watches in the text of a watch file, and leaves the rest as it was written.

use std::path::{Path, PathBuf};

use toml_edit::{ArrayOfTables, DocumentMut, Item};

use crate::config::write_private;
use crate::monitor::MonitorError;

/// Keeps the file's permissions and, if it is a link, the link.
pub fn save(path: &Path, text: &str) -> Result<(), MonitorError> {
    let save = |file: PathBuf| {
        let permissions = file.metadata()?.permissions();
        write_private(&file, text.as_bytes()).and_then(|()| std::fs::set_permissions(file, permissions))
    };
    path.canonicalize().and_then(save).map_err(|cause| MonitorError::Unwritable { path: path.into(), cause })
}

fn edited(text: &str, change: impl FnOnce(&mut ArrayOfTables) -> Result<(), String>) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|_| "the watch file has an error; mend that first")?;
    let item = document.remove("watch").unwrap_or(Item::ArrayOfTables(ArrayOfTables::new()));
    let mut watches = item.into_array_of_tables().map_err(|_| "`watch` is not written as [[watch]] tables")?;
    change(&mut watches)?;
    document.insert("watch", Item::ArrayOfTables(watches));
    Ok(document.to_string())
}

pub fn with_watch(text: &str, watch: &serde_json::Map<String, serde_json::Value>) -> Result<String, String> {
    let mut table = toml_edit::Table::new();
    for (key, value) in watch.iter().filter(|(_, value)| !value.is_null()) {
        let written = toml::Value::try_from(value).map_err(|error| format!("`{key}`: {error}"))?.to_string();
        table.insert(key, Item::Value(written.parse().map_err(|error| format!("`{key}`: {error}"))?));
    }
    edited(text, |watches| {
        watches.push(table);
        Ok(())
    })
}

pub fn without_watch(text: &str, name: &str) -> Result<String, String> {
    edited(text, |watches| {
        watches.retain(|watch| watch.get("name").and_then(Item::as_str).map(str::trim) != Some(name));
        Ok(())
    })
}

//! Adds and removes watches in the text of a watch file, and leaves the rest as it was written.

use std::path::{Path, PathBuf};

use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString, Table};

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
    let mut table = Table::new();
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
    let above = |watch: &Table| watch.decor().prefix().and_then(RawString::as_str).unwrap_or_default().to_owned();
    let mut comments = String::new();
    let text = edited(text, |watches| {
        let is_named = |watch: &Table| watch.get("name").and_then(Item::as_str).map(str::trim) == Some(name);
        let at = watches.iter().position(is_named).ok_or_else(|| format!("the watch file has no watch {name:?}"))?;
        // All the comments since the last key count as the table's, though they may be settings that are switched off.
        comments = watches.get(at).map(above).filter(|text| !text.trim().is_empty()).unwrap_or_default();
        watches.remove(at);
        if let Some(next) = watches.get_mut(at) {
            let both = std::mem::take(&mut comments) + &above(next);
            next.decor_mut().set_prefix(both);
        }
        Ok(())
    })?;
    Ok(text + &comments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comments_around_a_removed_watch_stay() {
        let text = "#[notify.a]\n\n[[watch]]\nname = 'a'\n\n#[[watch]]\n#name = 'off'\n[[watch]]\nname = 'b'\n";
        let rest = without_watch(text, "a").unwrap();
        assert_eq!(rest, "#[notify.a]\n\n\n#[[watch]]\n#name = 'off'\n[[watch]]\nname = 'b'\n");
        assert_eq!(without_watch(&rest, "b").unwrap(), "#[notify.a]\n\n\n#[[watch]]\n#name = 'off'\n");
    }
}

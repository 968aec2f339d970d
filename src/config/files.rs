//! Reads the files that users write, and writes those that only they may read.

use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde::de::DeserializeOwned;

use super::ConfigError;

const LARGEST_FILE: u64 = 16 << 20;

/// UTF-8, or whatever a byte order mark says. Bytes that are neither become U+FFFD. `-` is standard input.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    let length = if path == "-" {
        read(&mut std::io::stdin())
    } else {
        std::fs::File::open(path).and_then(|mut file| read(&mut file))
    };
    if length.map_err(|cause| ConfigError::Unreadable { path: path.into(), cause })? as u64 > LARGEST_FILE {
        return Err(ConfigError::TooLarge { path: path.into(), limit: LARGEST_FILE });
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, ConfigError> {
    let error_at = |at: usize, message: &str| ConfigError::Syntax {
        file: file.into(),
        line: text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1,
        message: message.trim().replace('\n', "; "),
    };
    if let Some(at) = text.find(char::REPLACEMENT_CHARACTER) {
        return Err(error_at(at, "this is not UTF-8; save the file as UTF-8"));
    }
    toml::from_str(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        let is_invisible = text.get(at..).is_some_and(|rest| rest.starts_with('\u{A0}'));
        error_at(at, if is_invisible { "this has a no-break space; type a plain one" } else { error.message() })
    })
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Replaces a file whole or not at all.
pub fn write_private(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).map(drop)?)
}

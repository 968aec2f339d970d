//! A folder of small JSON files that only save time. One that is lost or cannot be read starts over.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::create_private_folder;

pub struct Shelf<T> {
    folder: PathBuf,
    loaded: Mutex<HashMap<PathBuf, T>>,
}

/// The JSON file for a name of any characters.
pub fn file_name(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '.' && c != '-', "_") + ".json"
}

impl<T: Clone + Default + PartialEq + Serialize + DeserializeOwned> Shelf<T> {
    pub fn new(folder: PathBuf) -> Shelf<T> {
        Shelf { folder, loaded: Mutex::default() }
    }

    /// Reads or changes one item, and says whether a change was saved. It holds for this process either way.
    pub fn change<R>(&self, name: &str, change: impl FnOnce(&mut T) -> R) -> (R, io::Result<()>) {
        let read =
            |file: &PathBuf| serde_json::from_slice(&std::fs::read(file).unwrap_or_default()).unwrap_or_default();
        let file = self.folder.join(file_name(name));
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let item = loaded.entry(file.clone()).or_insert_with_key(read);
        let before = item.clone();
        let result = change(item);
        let save = || {
            create_private_folder(&self.folder)?;
            let draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            std::fs::write(&draft, serde_json::to_vec(item)?)?;
            Ok(draft.persist(file).map(drop)?)
        };
        (result, if *item == before { Ok(()) } else { save() })
    }
}

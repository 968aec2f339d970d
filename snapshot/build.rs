//! Joins the crate's source into one text, by which a trace names the scorer that decided it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut files = fs::read_dir("src")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|own| own == "rs"));
    files.sort();
    let source = files.iter().map(fs::read_to_string).collect::<io::Result<String>>()?;
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("source.txt"), source)
}

//! The record of payments. An entry is on disk before the click, and while it is there that trip is never paid for again.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use actiondex_snapshot::fold;
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::create_private_folder;
use crate::domain::{Money, Query, Reason, Stop, Value};

pub struct Ledger {
    entry: PathBuf,
    site: String,
}

impl Ledger {
    /// A trip is a site, places, dates and who travels, however they were spelled. Which flight it is makes no other trip.
    pub fn new(home: &Path, site: &Url, query: &Query) -> Ledger {
        let site = site.authority().trim_start_matches("www.").to_owned();
        let mut key = Sha256::new_with_prefix(&site);
        for (name, value) in query.values() {
            let param = &query.flow.params[name];
            key.update(match value {
                Value::Place(place) => {
                    place.city.map_or_else(|| fold(&place.asked), |city| format!("{} {}", city.name, city.country))
                }
                Value::Date(date) if !param.secret => date.to_string(),
                Value::Text(text) if param.secret && !param.optional => fold(text),
                _ => continue,
            });
            key.update([0]);
        }
        let name: String = key.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Ledger { entry: home.join("payments").join(name).with_extension("json"), site }
    }

    pub fn check(&self) -> Result<(), Stop> {
        if self.entry.exists() { Err(self.refusal()) } else { Ok(()) }
    }

    fn refusal(&self) -> Stop {
        let message = format!(
            "a payment for this trip was tried before; ask the site whether it went through, and delete {} to allow another",
            self.entry.display()
        );
        Stop::new(Reason::AlreadyPaid, message)
    }

    /// Of two processes that try at once, one is refused.
    pub fn record(&self, total: Money) -> Result<(), Stop> {
        let write = || {
            let folder = self.entry.parent().unwrap_or(&self.entry);
            create_private_folder(folder)?;
            let mut file = File::create_new(&self.entry)?;
            writeln!(
                file,
                "{}",
                serde_json::json!({"version": 1, "site": self.site, "at": jiff::Timestamp::now(), "total": total})
            )?;
            file.sync_all()?;
            folder.ancestors().take(2).try_for_each(|each| File::open(each)?.sync_all())
        };
        write().map_err(|error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists if self.entry.exists() => self.refusal(),
            _ => Stop::new(
                Reason::Storage,
                format!("nothing was paid, since {} cannot be written: {error}", self.entry.display()),
            ),
        })
    }
}

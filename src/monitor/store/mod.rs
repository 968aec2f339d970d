//! History and the daemon's state, in one SQLite file. It keeps what it is given and decides nothing.

mod checks;
mod export;
mod history;
mod outbox;
mod sites;
mod status;
mod trends;
mod turns;
mod watches;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;

pub use super::search::in_words;
pub use export::Format;
pub use history::{AlertRecord, AuditRecord, Entry, Selection};
pub(super) use outbox::Delivery;
pub use sites::Problem;
pub use status::{SearchStatus, SiteStatus, Status, WatchStatus};
pub use trends::Trend;
pub(super) use turns::{Awaited, Turn};
pub(super) use watches::{Listed, Stored};

use super::{Home, Price};

const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("1.sql")), M::up(include_str!("2.sql"))];
/// A store of at most this many bytes is checked whole at each start. A larger one would take too long.
const LARGEST_CHECKED: u64 = 64 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// It is cut short, or no database.
    #[error("{} is damaged ({cause}) and is left as it is; restore a backup, or move it away to start afresh", path.display())]
    Damaged { path: PathBuf, cause: String },
    /// A later actiondex has migrated it.
    #[error("{} was written by a newer actiondex; upgrade this one", .0.display())]
    TooNew(PathBuf),
    /// Such as a full disk, or a lack of permission.
    #[error("cannot use {}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },
    /// An export cannot be written.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl StoreError {
    fn new(path: &Path, error: rusqlite::Error) -> StoreError {
        let (path, cause) = (path.to_owned(), error.to_string());
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => StoreError::Damaged { path, cause },
            _ => StoreError::Unusable { path, cause },
        }
    }
}

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

/// The store's tables, within one transaction.
pub struct Tables<'c>(&'c Connection);

pub type Result<T, E = rusqlite::Error> = std::result::Result<T, E>;

impl Store {
    /// For the daemon, which holds the folder's lock.
    pub(super) fn open(home: &Home) -> Result<Store, StoreError> {
        let path = home.store();
        let unusable = |cause: String| StoreError::Unusable { path: path.clone(), cause };
        let migrate = |store: &mut Store| {
            Migrations::from_slice(MIGRATIONS)
                .to_latest(&mut store.connection)
                .map_err(|error| unusable(error.to_string()))
        };
        if path.exists() {
            // A connection that may write would, on closing, write to a damaged file.
            Store::existing(&path)?.check_if_small()?;
        } else {
            // It appears whole or not at all, so one with no tables can only be damaged.
            let draft = tempfile::NamedTempFile::new_in(&home.0).map_err(|error| unusable(error.to_string()))?;
            let mut store = Store::connect(draft.path(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            migrate(&mut store)?;
            store
                .connection
                .pragma_update(None, "journal_mode", "wal")
                .map_err(|error| StoreError::new(&path, error))?;
            drop(store);
            draft.persist(&path).map_err(|error| unusable(error.to_string()))?;
        }
        let mut store = Store::connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let settings = "PRAGMA journal_mode = wal; PRAGMA journal_size_limit = 8388608; PRAGMA foreign_keys = on";
        store.connection.execute_batch(settings).map_err(|error| StoreError::new(&path, error))?;
        store.connection.set_prepared_statement_cache_capacity(64);
        migrate(&mut store)?;
        Ok(store)
    }

    /// For anyone, at any time. None if no daemon has run here yet. It may be of an earlier version.
    pub fn open_to_read(home: &Home) -> Result<Option<Store>, StoreError> {
        let path = home.store();
        path.exists().then(|| Store::existing(&path)).transpose()
    }

    fn existing(path: &Path) -> Result<Store, StoreError> {
        let empty = || StoreError::Damaged { path: path.into(), cause: "it is empty".into() };
        // SQLite takes an empty file for a new database, and deletes the log beside it.
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            return Err(empty());
        }
        let mut store = Store::connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        match store.read(|tables| tables.value::<u32>("PRAGMA user_version", ()))?.unwrap_or(0) as usize {
            0 => Err(empty()),
            version if version > MIGRATIONS.len() => Err(StoreError::TooNew(path.into())),
            _ => Ok(store),
        }
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Store, StoreError> {
        let opened = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
        let connection = opened.and_then(|connection| connection.busy_timeout(LONGEST_WAIT).map(|()| connection));
        Ok(Store { connection: connection.map_err(|error| StoreError::new(path, error))?, path: path.into() })
    }

    fn check_if_small(&mut self) -> Result<(), StoreError> {
        let is_small = self.path.metadata().is_ok_and(|file| file.len() <= LARGEST_CHECKED);
        let check = if is_small { "PRAGMA quick_check(1)" } else { "SELECT 'ok' FROM sqlite_schema" };
        match self.read(|tables| tables.value::<String>(check, ()))?.filter(|verdict| verdict != "ok") {
            Some(cause) => Err(StoreError::Damaged { path: self.path.clone(), cause: cause.replace('\n', " ") }),
            None => Ok(()),
        }
    }

    /// What `work` reads is all of one moment.
    pub fn read<T>(&mut self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T, StoreError> {
        self.within(TransactionBehavior::Deferred, work)
    }

    /// What `work` writes is on disk when this returns, or none of it is.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T, StoreError> {
        self.writing("full", work)
    }

    /// The same without waiting for the disk. It outlasts the process, and a power cut only once a `write` has followed.
    pub(super) fn jot<T>(&mut self, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T, StoreError> {
        self.writing("normal", work)
    }

    fn writing<T>(&mut self, sync: &str, work: impl FnOnce(&Tables<'_>) -> Result<T>) -> Result<T, StoreError> {
        self.connection.pragma_update(None, "synchronous", sync).map_err(|error| StoreError::new(&self.path, error))?;
        self.within(TransactionBehavior::Immediate, work)
    }

    fn within<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Tables<'_>) -> Result<T>,
    ) -> Result<T, StoreError> {
        let done = self.connection.transaction_with_behavior(behavior).and_then(|transaction| {
            let value = work(&Tables(&transaction))?;
            transaction.commit().map(|()| value)
        });
        done.map_err(|error| StoreError::new(&self.path, error))
    }

    /// Writes a whole copy to a file that is not there yet.
    pub fn back_up(&self, to: &Path) -> Result<(), StoreError> {
        let unusable = |cause: String| StoreError::Unusable { path: to.into(), cause };
        let folder = std::path::absolute(to)?.with_file_name("");
        let draft = tempfile::NamedTempFile::new_in(folder).map_err(|error| unusable(error.to_string()))?;
        let copied = self.connection.execute("VACUUM INTO ?", [draft.path().to_string_lossy()]);
        copied.map_err(|error| unusable(error.to_string()))?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(to).map(drop).map_err(|error| unusable(error.error.to_string()))
    }
}

impl Tables<'_> {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.0.prepare_cached(sql)?.execute(params)
    }

    fn all<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        self.0.prepare_cached(sql)?.query_map(params, read)?.collect()
    }

    fn first<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Option<T>> {
        self.0.prepare_cached(sql)?.query_map(params, read)?.next().transpose()
    }

    /// None for no row, and for NULL.
    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.first(sql, params, |row| row.get(0)).map(Option::flatten)
    }
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

/// A column that holds what would be a string in JSON, such as an amount or a basis.
struct Word<T>(T);

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(value.as_str()?);
        T::deserialize(text).map(Word).map_err(FromSqlError::other)
    }
}

/// From three columns: the amount, the currency and the basis.
fn price_at(row: &Row<'_>, first: usize) -> Result<Option<Price>> {
    let Some(Word(amount)) = row.get(first)? else { return Ok(None) };
    Ok(Some(Price { amount, currency: row.get(first + 1)?, basis: row.get::<_, Word<_>>(first + 2)?.0 }))
}

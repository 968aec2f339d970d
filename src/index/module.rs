//! Runs a scorer module in wasmtime. It is given no imports, so it can reach nothing but the page that it is sent.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use actiondex_snapshot::module::{Configuration, Reply, Request};
use actiondex_snapshot::{Focus, Index, Lexicon, Node};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasmtime::{Cache, CacheConfig, Config, Engine, Memory, ResourceLimiter, Store, Trap, TypedFunc};

use crate::config::{ScorerFile, create_private_folder, sha256};

const LARGEST_FILE: u64 = 16 << 20;
const MOST_MEMORY: usize = 256 << 20;
const MOST_TABLES: usize = 4;
const MOST_TABLE_ENTRIES: usize = 100_000;
/// How long one call may take, and how much longer for each node of the page.
const LONGEST_CALL: Duration = Duration::from_secs(2);
const PER_NODE: Duration = Duration::from_micros(50);
/// How often a running module is asked whether its time is up.
const TICK: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum ScorerError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is larger than {} MB", LARGEST_FILE >> 20)]
    TooLarge,
    /// The file is not the one that the site file names.
    #[error("has the SHA-256 {0}, and the site file gives another; if you trust it, put that one there")]
    Altered(String),
    /// It is not WebAssembly, or lacks an export.
    #[error("is not a scorer module: {0}; see docs/scorers.md")]
    Invalid(String),
    #[error("imports `{0}`, and a scorer may import nothing")]
    Imports(String),
    #[error("trapped: {0}")]
    Trapped(String),
    #[error("did not finish in its time")]
    TooSlow,
    #[error("asked for more memory than its {} MB", MOST_MEMORY >> 20)]
    TooGreedy,
    /// It answered with an error, or with something that is no index of the page.
    #[error("gave no usable answer: {0}")]
    BadReply(String),
}

impl From<wasmtime::Error> for ScorerError {
    fn from(error: wasmtime::Error) -> ScorerError {
        match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => ScorerError::TooSlow,
            Some(trap) => ScorerError::Trapped(trap.to_string().replace("wasm trap: ", "")),
            None => error.downcast().unwrap_or_else(|other: wasmtime::Error| {
                let whole = format!("{other:#}");
                ScorerError::Invalid(
                    whole.lines().next().unwrap_or_default().split(" - ").next().unwrap_or_default().into(),
                )
            }),
        }
    }
}

/// A compiled module.
pub struct Module {
    pub name: String,
    pub sha256: String,
    compiled: wasmtime::Module,
}

impl Module {
    /// Compiled code is kept in `cache`, so that the next process need not compile it.
    pub fn load(file: &ScorerFile, cache: &Path) -> Result<Module, ScorerError> {
        let mut bytes = Vec::new();
        if std::fs::File::open(&file.module)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
            return Err(ScorerError::TooLarge);
        }
        let digest = sha256([&bytes]);
        if file.sha256.as_ref().is_some_and(|given| *given != digest) {
            return Err(ScorerError::Altered(digest));
        }
        let mut kept = CacheConfig::new();
        kept.with_directory(std::path::absolute(cache)?).with_files_total_size_soft_limit(4 * LARGEST_FILE);
        // What is found there is run as it is, so nobody else may write there.
        let is_private = create_private_folder(cache);
        let cache = is_private.ok().and_then(|()| Cache::new(kept).ok());
        let engine = Engine::new(Config::new().epoch_interruption(true).wasm_multi_memory(false).cache(cache))?;
        let compiled = wasmtime::Module::new(&engine, &bytes)?;
        if let Some(import) = compiled.imports().next() {
            return Err(ScorerError::Imports(format!("{}.{}", import.module(), import.name())));
        }
        let clock = engine.weak();
        std::thread::spawn(move || {
            while clock.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        });
        let module = Module { name: file.module.display().to_string(), sha256: digest, compiled };
        module.instantiate()?;
        Ok(module)
    }

    pub(super) fn instantiate(&self) -> Result<Instance, ScorerError> {
        let mut store = Store::new(self.compiled.engine(), Limits);
        store.limiter(|limits| limits);
        store.set_epoch_deadline(ticks(0));
        let instance = wasmtime::Instance::new(&mut store, &self.compiled, &[])?;
        let memory = instance.get_memory(&mut store, "memory");
        Ok(Instance {
            memory: memory.ok_or_else(|| ScorerError::Invalid("it exports no `memory`".into()))?,
            input: instance.get_typed_func(&mut store, "actiondex_input")?,
            configure: instance.get_typed_func(&mut store, "actiondex_configure_v1")?,
            score: instance.get_typed_func(&mut store, "actiondex_score_v1")?,
            lexicon: None,
            store,
        })
    }
}

fn ticks(nodes: usize) -> u64 {
    (LONGEST_CALL + PER_NODE * nodes as u32).div_duration_f32(TICK) as u64 + 1
}

struct Limits;

impl ResourceLimiter for Limits {
    fn tables(&self) -> usize {
        MOST_TABLES
    }

    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired <= MOST_MEMORY { Ok(true) } else { Err(ScorerError::TooGreedy.into()) }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired <= MOST_TABLE_ENTRIES { Ok(true) } else { Err(ScorerError::TooGreedy.into()) }
    }
}

/// A module with memory of its own, which is freed with it.
pub(super) struct Instance {
    store: Store<Limits>,
    memory: Memory,
    input: TypedFunc<u32, u32>,
    configure: TypedFunc<(), u64>,
    score: TypedFunc<(), u64>,
    /// The one that it was last given.
    lexicon: Option<Arc<Lexicon>>,
}

impl Instance {
    pub fn score(&mut self, root: Node<'_>, lexicon: &Arc<Lexicon>, focus: Focus<'_>) -> Result<Index, ScorerError> {
        self.store.set_epoch_deadline(ticks(root.page().entries().len()));
        if !self.lexicon.as_ref().is_some_and(|own| Arc::ptr_eq(own, lexicon)) {
            self.call::<()>(&self.configure.clone(), &Configuration::of(lexicon))?;
            self.lexicon = Some(lexicon.clone());
        }
        let mut index: Index = self.call(&self.score.clone(), &Request::new(root, focus))?;
        let candidates = || index.labels.values().flatten();
        let controls = index.controls.iter().chain(candidates().map(|each| &each.control));
        let nodes = controls.flat_map(|own| {
            [own.node, own.handle, own.cell].into_iter().chain(own.steps.into_iter().flat_map(<[_; 2]>::from))
        });
        if let Some(unknown) = { nodes }.find(|&id| root.page().get(id).is_none()) {
            return Err(ScorerError::BadReply(format!("the page has no node {unknown}")));
        } else if !candidates().all(|each| (0.0..=1.01).contains(&each.confidence)) {
            return Err(ScorerError::BadReply("a confidence is not between 0 and 1".into()));
        }
        index.rank(&lexicon.weights);
        Ok(index)
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        function: &TypedFunc<(), u64>,
        input: &impl Serialize,
    ) -> Result<T, ScorerError> {
        const LONGEST_MESSAGE: usize = 300;
        let bad = |why: &dyn std::fmt::Display| {
            ScorerError::BadReply(why.to_string().chars().take(LONGEST_MESSAGE).collect())
        };
        let input = serde_json::to_vec(input).expect("a page is plain data");
        let length = u32::try_from(input.len()).map_err(|_| ScorerError::TooGreedy)?;
        let address = self.input.call(&mut self.store, length)?;
        self.memory.write(&mut self.store, address as usize, &input).map_err(|error| bad(&error))?;
        let place = function.call(&mut self.store, ())?;
        let (start, length) = ((place >> u32::BITS) as usize, place as u32 as usize);
        let reply = self.memory.data(&self.store).get(start..start + length);
        match serde_json::from_slice(reply.ok_or_else(|| bad(&"it lies outside its memory"))?) {
            Ok(Reply::Ok(answer)) => Ok(answer),
            Ok(Reply::Error(message)) => Err(bad(&message)),
            Err(error) => Err(bad(&error)),
        }
    }
}

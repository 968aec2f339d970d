//! The interface of a scorer module: what the host sends and gets, and the module's side of it.
//! `docs/scorers.md` describes it for other languages.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Focus, Index, Layer, Lexicon, Node, NodeId, Page, Weights};

/// What `actiondex_configure_v1` is given.
#[derive(Serialize, Deserialize)]
pub struct Configuration<'l> {
    lexicon: Cow<'l, Layer>,
    weights: Cow<'l, Weights>,
}

impl Configuration<'_> {
    pub fn of(lexicon: &Lexicon) -> Configuration<'_> {
        Configuration { lexicon: Cow::Borrowed(&lexicon.merged), weights: Cow::Borrowed(&lexicon.weights) }
    }
}

/// What `actiondex_score_v1` is given.
#[derive(Serialize, Deserialize)]
pub struct Request<'p> {
    page: Cow<'p, Page>,
    root: NodeId,
    form: Option<Cow<'p, str>>,
    popup: bool,
}

impl<'p> Request<'p> {
    pub fn new(root: Node<'p>, focus: Focus<'p>) -> Request<'p> {
        let form = if let Focus::Form(name) = focus { Some(name.into()) } else { None };
        Request { page: Cow::Borrowed(root.page()), root: root.id(), form, popup: matches!(focus, Focus::Popup) }
    }
}

/// What both return.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Ok(T),
    Error(String),
}

/// A function like [`crate::score`].
pub type Score = fn(Node<'_>, &Lexicon, Focus<'_>) -> Index;

/// A module's state between calls. [`crate::export_scorer`] makes one.
#[derive(Default)]
pub struct Guest {
    /// The input of a call, and then its reply.
    buffer: Vec<u8>,
    lexicon: Option<Lexicon>,
}

impl Guest {
    /// Makes room for the next call's input, and returns its address.
    pub fn input(&mut self, length: usize) -> usize {
        self.buffer = vec![0; length];
        self.buffer.as_mut_ptr().expose_provenance()
    }

    pub fn configure(&mut self) -> u64 {
        let built = self.take().and_then(|Configuration { lexicon, weights }| {
            Lexicon::new([lexicon.into_owned()], weights.into_owned()).map_err(|error| error.to_string())
        });
        let result = built.map(|lexicon| self.lexicon = Some(lexicon));
        self.reply(result)
    }

    pub fn score(&mut self, score: Score) -> u64 {
        let result = self.take().and_then(|Request { page, root, form, popup }| {
            let focus = if popup { Focus::Popup } else { form.as_deref().map_or(Focus::Any, Focus::Form) };
            let lexicon = self.lexicon.as_ref().ok_or("it was given no lexicon")?;
            Ok(score(page.get(root).ok_or("the root is not in the page")?, lexicon, focus))
        });
        self.reply(result)
    }

    fn take<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        serde_json::from_slice(&std::mem::take(&mut self.buffer))
            .map_err(|error| format!("it cannot read its input ({error}); build it again for this version"))
    }

    fn reply(&mut self, result: Result<impl Serialize, String>) -> u64 {
        let reply = result.map_or_else(Reply::Error, Reply::Ok);
        self.buffer = serde_json::to_vec(&reply).expect("a reply is plain data");
        (self.buffer.as_ptr().expose_provenance() as u64) << 32 | self.buffer.len() as u64
    }
}

/// Makes a `cdylib` a scorer module, given a function like [`score`](crate::score).
#[macro_export]
macro_rules! export_scorer {
    ($score:expr) => {
        thread_local!(static GUEST: std::cell::RefCell<$crate::module::Guest> = Default::default());

        #[unsafe(no_mangle)]
        extern "C" fn actiondex_input(length: usize) -> usize {
            GUEST.with_borrow_mut(|guest| guest.input(length))
        }

        #[unsafe(no_mangle)]
        extern "C" fn actiondex_configure_v1() -> u64 {
            GUEST.with_borrow_mut(|guest| guest.configure())
        }

        #[unsafe(no_mangle)]
        extern "C" fn actiondex_score_v1() -> u64 {
            GUEST.with_borrow_mut(|guest| guest.score($score))
        }
    };
}

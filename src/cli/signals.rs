//! SIGINT and SIGTERM end a command at once, unless it has asked for the time to finish.

use std::cell::RefCell;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Signals {
    deferred: RefCell<Option<oneshot::Sender<()>>>,
}

impl Signals {
    /// Ends with the first signal, which then ends nothing else. A second one does.
    pub fn first(&self) -> impl Future<Output = ()> + use<> {
        let (sender, receiver) = oneshot::channel();
        self.deferred.replace(Some(sender));
        async { receiver.await.unwrap_or_default() }
    }

    /// The command's result, or the signal that cut it off.
    pub async fn or<T>(
        &self,
        command: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<Result<T, SignalKind>> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let mut command = std::pin::pin!(command);
        loop {
            let kind = tokio::select! {
                result = &mut command => return result.map(Ok),
                _ = interrupt.recv() => SignalKind::interrupt(),
                _ = terminate.recv() => SignalKind::terminate(),
            };
            if self.deferred.take().is_none() {
                return Ok(Err(kind));
            }
        }
    }
}

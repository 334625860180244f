//! Threads for work that blocks or takes much memory. There are few, so that it cannot crowd the game out.

use std::sync::Arc;

use tokio::sync::{Semaphore, oneshot};

use super::http::Refusal;

const AT_ONCE: usize = 4;

pub struct Workers(Arc<Semaphore>);

impl Workers {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }

    /// If the request ends while this waits for a thread, `work` never runs. Once begun it runs to its
    /// end, and counts until then.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let seat = self.0.clone().acquire_owned().await.map_err(Refusal::internal)?;
        let (tell, told) = oneshot::channel();
        tokio::task::spawn_blocking(move || {
            let _seat = seat;
            if let Err(Err(error)) = tell.send(work()) {
                tracing::warn!(%error, "a request failed after its timeout or its client's end");
            }
        });
        told.await.map_err(|_| Refusal::internal("the work on the request has panicked"))?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn work_counts_until_it_ends_though_its_request_has_gone() {
        let (workers, mut releases) = (Workers::new(), Vec::new());
        for _ in 0..AT_ONCE {
            let (release, released) = mpsc::channel::<()>();
            releases.push(release);
            assert!(workers.run(move || Ok(released.recv())).now_or_never().is_none());
        }
        assert_eq!(workers.0.available_permits(), 0);
        releases.pop();
        assert_eq!(workers.run(|| Ok(7)).await.unwrap(), 7);
    }
}

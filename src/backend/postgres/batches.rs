//! Gathers the requests that are made at about the same time, so that they share round trips.

use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, oneshot};

use super::database::Database;
use crate::backend::closed;
use crate::backend::io_thread::IoThread;
use crate::error::{Error, Result};

/// One can be prepared while the other waits for the database.
pub(super) const AT_ONCE: usize = 2;

/// Its length is bounded by the vault's queues.
pub(super) struct Batches<Question, Answer>(mpsc::UnboundedSender<Job<Question, Answer>>);

pub(super) struct Job<Question, Answer> {
    pub(super) question: Question,
    reply: oneshot::Sender<Result<Answer>>,
}

impl<Question: Send + 'static, Answer: Send + 'static> Batches<Question, Answer> {
    /// Each of `workers` gives `work` up to `most` jobs at a time.
    pub(super) fn start<Work: Future<Output = ()> + Send>(
        io: &IoThread,
        database: &Arc<Database>,
        workers: usize,
        most: usize,
        work: impl Fn(Arc<Database>, Vec<Job<Question, Answer>>) -> Work + Clone + Send + 'static,
    ) -> Self {
        let (jobs, waiting) = mpsc::unbounded_channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..workers {
            let (database, waiting, work) = (database.clone(), waiting.clone(), work.clone());
            io.spawn(async move {
                let mut batch = Vec::new();
                while waiting.lock().await.recv_many(&mut batch, most).await > 0 {
                    work(database.clone(), std::mem::take(&mut batch)).await;
                }
            });
        }
        Self(jobs)
    }

    /// `None` if the backend closed while the job was waiting or under way.
    pub(super) async fn ask(&self, question: Question) -> Option<Result<Answer>> {
        let (reply, replied) = oneshot::channel();
        match self.0.send(Job { question, reply }) {
            Ok(()) => replied.await.ok(),
            Err(_) => Some(Err(closed())),
        }
    }
}

impl<Question, Answer> Job<Question, Answer> {
    pub(super) fn answer(self, outcome: Result<Answer>) {
        // The caller may have stopped waiting.
        let _ = self.reply.send(outcome);
    }
}

/// Answers each job from its row, so that damage to one key fails no other.
pub(super) fn answer_each<Question, Answer, Row>(
    jobs: Vec<Job<Question, Answer>>,
    rows: Result<Vec<Row>>,
    answer: impl Fn(&Question, Row) -> Result<Answer>,
) {
    match rows {
        Err(error) => fail_all(jobs, &error),
        Ok(rows) => {
            for (job, row) in jobs.into_iter().zip(rows) {
                let outcome = answer(&job.question, row);
                job.answer(outcome);
            }
        }
    }
}

pub(super) fn fail_all<Question, Answer>(jobs: Vec<Job<Question, Answer>>, error: &Error) {
    jobs.into_iter().for_each(|job| job.answer(Err(error.clone())));
}

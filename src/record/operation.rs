//! What a version was part of, beyond its own key.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::host::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Traded {
    pub(crate) id: Uuid,
    /// The ids of the gifts that this side sent in it.
    pub(crate) gifts: Vec<String>,
}

/// An operator's change of many keys. By this a job that resumes knows which keys it has done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) id: Uuid,
    /// None of its versions is this early.
    pub(crate) began: Time,
}

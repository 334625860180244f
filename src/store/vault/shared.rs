//! Lets the layers above keep one of something for each name in a vault.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

type Held = Weak<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct Shared(Mutex<HashMap<(TypeId, String), Held>>);

impl Shared {
    /// The `T` called `name` if anyone still has it, and else a new one.
    pub(crate) fn get_or<T: Any + Send + Sync>(
        &self,
        name: &str,
        make: impl FnOnce() -> Arc<T>,
    ) -> Arc<T> {
        let (mut all, key) = (self.0.lock(), (TypeId::of::<T>(), name.to_owned()));
        all.retain(|_, held| held.strong_count() > 0);
        all.get(&key).and_then(|held| held.upgrade()?.downcast().ok()).unwrap_or_else(|| {
            let made = make();
            all.insert(key, Arc::<T>::downgrade(&made));
            made
        })
    }
}

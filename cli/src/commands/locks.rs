use anyhow::Result;
use playervault::admin::{self, KeyName, Records};
use serde::Serialize;

use crate::args::{KeyArgs, ManyArgs, WriteArgs, unrecorded};
use crate::context::Context;
use crate::output::{Row, note, working};

#[derive(clap::Args)]
pub struct Locks {
    #[command(flatten)]
    keys: ManyArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("reason", unrecorded))]
pub struct Unlock {
    #[command(flatten)]
    target: KeyArgs,
    #[command(flatten)]
    _write: WriteArgs,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    key: KeyName,
    holder: String,
    deadline: Option<String>,
}

#[derive(Serialize)]
struct Unlocked {
    holder: Option<String>,
}

impl Locks {
    pub fn run(self, context: &mut Context) -> Result<()> {
        // A new player's lock may be all that a store has, so it need not exist.
        let records = self.keys.in_vault(&context.vault()?, WriteArgs::default().note())?;
        note_barriers(&records)?;
        let listed = admin::locks(&records).map(|found| {
            let (key, lock) = found?;
            Ok(Listed {
                key,
                holder: lock.holder,
                deadline: lock.deadline.map(|time| time.to_string()),
            })
        });
        context.out.list([listed.collect()].into_iter())
    }
}

impl Unlock {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (store, key) = (self.target.store.in_vault(&context.vault()?)?, &self.target.key);
        let holder = store.lock_info(key).wait()?.map(|lock| lock.holder);
        let text = match &holder {
            Some(holder) => format!("{holder:?} no longer holds the key."),
            None => self.target.latest(&store).map(|_| "Nobody holds the key.".into())?,
        };
        working("Asking the holder to save and let go", || admin::unlock(&store, key))?;
        note_barriers(&Records::of_store(&store))?;
        context.out.outcome(&Unlocked { holder }, text)
    }
}

fn note_barriers(records: &Records) -> Result<()> {
    admin::barriers(records)?.iter().for_each(|barrier| note(format_args!("Closed: {barrier}.")));
    Ok(())
}

impl Row for Listed {
    const HEADER: &[&str] = &["STORE", "SCOPE", "KEY", "HOLDER", "DEADLINE"];

    fn cells(&self) -> Vec<String> {
        let KeyName { store, scope, key, .. } = self.key.clone();
        vec![store, scope, key, self.holder.clone(), self.deadline.clone().unwrap_or_default()]
    }
}

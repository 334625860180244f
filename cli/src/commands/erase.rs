use anyhow::{Result, bail};
use playervault::admin::{self, Erasure, Footprint, PastErasure, Remains};
use playervault::{ErrorKind, Paging, Vault};
use serde::Serialize;

use super::PAGE_SIZE;
use crate::args::{WriteArgs, user_id};
use crate::context::Context;
use crate::output::{Output, Row, count, note, working};

/// A preview names this many keys, and `--dry-run` all.
const KEYS_SHOWN: usize = 20;

#[derive(clap::Args)]
#[command(mut_arg("reason", |arg| arg.help("Why; `erase --log` shows it, so leave the id out of it")))]
pub struct Erase {
    /// The users' ids; up to 100 share one pass over the vault
    #[arg(value_name = "USER_ID", value_parser = user_id, required_unless_present_any = ["log", "abandon"])]
    users: Vec<String>,
    /// Change nothing, and search the vault and its files for what is left; status 1 if anything is
    #[arg(long, group = "instead")]
    check: bool,
    /// List what would be erased, but change nothing
    #[arg(long, group = "instead")]
    dry_run: bool,
    /// List past erasures: who ran them, when and why, but not for whom
    #[arg(long, group = "instead", conflicts_with = "users")]
    log: bool,
    /// Give up the unfinished erasures, which may leave their users half erased
    #[arg(long, group = "instead", conflicts_with = "users")]
    abandon: bool,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Checked<'a> {
    clean: bool,
    #[serde(flatten)]
    remains: &'a Remains,
}

#[derive(Serialize)]
struct Past {
    time: String,
    users: u64,
    actor: Option<String>,
    reason: Option<String>,
}

impl Erase {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let vault = context.vault()?;
        if self.log {
            return log(&vault, &mut context.out);
        }
        if self.abandon {
            note("The users of unfinished erasures may stay half erased, and can join again.");
            self.write.confirm()?;
            let users = Erasure::abandon_all(&vault)?;
            let text = format_args!("Gave up the erasure of {}.", count(users, "user"));
            return context.out.outcome(&serde_json::json!({ "users": users }), text);
        }
        let mut erasure = Erasure::of(&vault, &self.users)?.as_admin(self.write.note())?;
        if self.check {
            return check(&working("Checking", || erasure.check())?, &mut context.out);
        }
        let planned = working("Looking", || erasure.preview())?;
        for user in &planned.unknown {
            note(format_args!("User {:?} has no key here. Is the id right?", user.as_str()));
        }
        if self.dry_run {
            let lead = "Dry run, nothing changed. To erase";
            return context.out.report(&planned, describe(lead, &planned, usize::MAX));
        }

        describe("About to erase for good, with all history", &planned, KEYS_SHOWN).for_each(note);
        if planned.locked > 0 {
            note(format_args!("This ends the sessions on {}.", count(planned.locked, "key")));
        }
        self.write.confirm()?;
        let erased = working("Erasing", || erasure.run()).inspect_err(|error| {
            let advice = match error.kind() {
                ErrorKind::Corrupt => "Salvage the vault, and run it again on the new one.",
                _ => "Run the same command again, and it goes on.",
            };
            note(format_args!("The erasure is not finished. {advice}"));
        })?;
        note(match context.is_directory() {
            true => "Backups and exports from before now still hold the data.",
            false => {
                "PostgreSQL's dead rows and WAL, and backups from before now, still hold the data."
            }
        });
        context.out.report(&erased, describe("Erased", &erased, 0))
    }
}

fn describe(lead: &str, found: &Footprint, keys_shown: usize) -> impl Iterator<Item = String> {
    let Footprint { keys, receipts, gifts_sent, shared, lookalikes, .. } = found;
    let summary = format!(
        "{lead}: {}, {}, and the source of {}.",
        count(keys.len() as u64, "key"),
        count(*receipts, "receipt"),
        count(*gifts_sent, "gift")
    );
    let more =
        (1..keys.len()).contains(&keys_shown).then(|| "  and more; --dry-run lists all".into());
    let keys = keys.iter().take(keys_shown).map(|key| format!("  {key}"));
    let shared = shared.iter().map(|key| format!("Shared, and left as it is: {key}"));
    let lookalikes =
        lookalikes.iter().map(|key| format!("Named like theirs, but no template covers it: {key}"));
    [summary].into_iter().chain(keys).chain(more).chain(shared).chain(lookalikes)
}

fn check(remains: &Remains, out: &mut Output) -> Result<()> {
    let clean = remains.is_clean();
    let found = describe("Left", &remains.footprint, usize::MAX);
    let traces = remains.traces.iter().map(|trace| format!("Trace: {trace}"));
    let verdict = clean.then(|| "The vault holds none of their keys.".into());
    out.report(&Checked { clean, remains }, found.chain(traces).chain(verdict))?;
    if remains.unfinished {
        bail!("an erasure is under way; if it was interrupted, run it again");
    }
    if !clean {
        bail!("the vault still has data of the user");
    }
    Ok(())
}

fn log(vault: &Vault, out: &mut Output) -> Result<()> {
    let row = |PastErasure { time, users, admin, .. }| {
        let (actor, reason) = admin.map(|note| (note.actor, note.reason)).unzip();
        Past { time: time.to_string(), users, actor, reason: reason.flatten() }
    };
    let pages = admin::pages(Paging::first(PAGE_SIZE), |paging| vault.erasures(paging));
    out.list(pages.map(|page| Ok(page?.into_iter().map(row).collect())))
}

impl Row for Past {
    const HEADER: &[&str] = &["TIME", "USERS", "ACTOR", "REASON"];

    fn cells(&self) -> Vec<String> {
        let [actor, reason] = [&self.actor, &self.reason].map(|it| it.clone().unwrap_or_default());
        vec![self.time.clone(), self.users.to_string(), actor, reason]
    }
}

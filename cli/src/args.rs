//! Arguments that several commands share.

use std::fmt;
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Arg, Args};
use playervault::admin::Records;
use playervault::{
    AdminNote, At, ErrorKind, GLOBAL_SCOPE, Order, Paging, Store, Time, Vault, VersionQuery,
};

use crate::NotFound;
use crate::context::Context;
use crate::escape::shell_word;
use crate::output::note;
use crate::passwords::store_name;
use crate::time::Moment;

#[derive(Args)]
pub struct StoreArgs {
    /// The store's name
    #[arg(value_parser = store_name)]
    pub store: String,
    /// The scope within the store
    #[arg(long, default_value = GLOBAL_SCOPE)]
    pub scope: String,
}

impl StoreArgs {
    pub fn in_vault(&self, vault: &Vault) -> Result<Store> {
        Ok(vault.store(&self.store)?.in_scope(&self.scope)?)
    }

    pub fn existing(&self, context: &mut Context) -> Result<Store> {
        let store = self.in_vault(&context.vault()?)?;
        context.store_info(&self.store)?;
        Ok(store)
    }
}

#[derive(Args)]
pub struct KeyArgs {
    #[command(flatten)]
    pub store: StoreArgs,
    /// The key
    pub key: String,
}

impl KeyArgs {
    pub fn not_found(&self, what: impl fmt::Display) -> anyhow::Error {
        let StoreArgs { store, scope } = &self.store;
        let scope =
            if scope == GLOBAL_SCOPE { String::new() } else { format!("scope {scope:?}, ") };
        NotFound(format!("store {store:?}, {scope}key {:?}: {what}", self.key)).into()
    }

    /// The number of the key's current version, which may be a removal.
    pub fn latest(&self, store: &Store) -> Result<u64> {
        let latest = store.info(&self.key).wait()?;
        Ok(latest.ok_or_else(|| self.not_found("the key does not exist"))?.version())
    }

    /// The number of the version that `at` picks, which may be a removal.
    pub fn version(&self, store: &Store, at: At) -> Result<u64> {
        let latest = self.latest(store)?;
        match at {
            At::Latest => Ok(latest),
            At::Time(time) => self.version_at(store, time),
            At::Version(number) => match store.read(&self.key, at).wait() {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                Err(_) if (1..latest).contains(&number) => Err(self.not_found(format_args!(
                    "version {number} is no longer kept; `history` lists those that are"
                ))),
                read => Ok(read.map(|_| number)?),
            },
        }
    }

    fn version_at(&self, store: &Store, time: Time) -> Result<u64> {
        // Only a read knows that a time has expired. A listing would offer an older, pinned version.
        store.read(&self.key, At::Time(time)).wait()?;
        let first = |query| store.list_versions(&self.key, query, Paging::first(1)).wait();
        let then = first(VersionQuery::new(Order::NewestFirst).until(time))?.items.pop();
        let then =
            then.ok_or_else(|| self.not_found(format_args!("the key did not exist at {time}")))?;

        let later = VersionQuery::new(Order::OldestFirst).since(time + Duration::from_micros(1));
        if let Some(next) = first(later)?.items.pop()
            && next.version() > then.version() + 1
            && then.updated() < time
        {
            note(format_args!(
                "Using version {} of {}, the nearest that is kept. The next is version {} of {}.",
                then.version(),
                then.updated(),
                next.version(),
                next.updated()
            ));
        }
        Ok(then.version())
    }

    /// Gives `command` for this key.
    pub fn suggest(&self, context: &Context, purpose: &str, command: &str) {
        let StoreArgs { store, scope } = &self.store;
        let scope = Some(scope).filter(|scope| *scope != GLOBAL_SCOPE);
        context
            .invocation
            .suggest(purpose, spell(command, [("scope", scope)], &[store, &self.key]));
    }
}

/// A store, some of its keys, or the whole vault.
#[derive(Args)]
pub struct ManyArgs {
    /// The store's name [default: all stores]
    #[arg(value_parser = store_name)]
    pub store: Option<String>,
    /// Only this scope [default: all, or global with --prefix]
    #[arg(long, requires = "store")]
    pub scope: Option<String>,
    /// Only the keys that start with this
    #[arg(long, value_name = "P", requires = "store")]
    pub prefix: Option<String>,
}

impl ManyArgs {
    pub fn in_vault(&self, vault: &Vault, note: AdminNote) -> Result<Records> {
        let Some(store) = &self.store else { return Ok(Records::of_vault(vault, note)?) };
        let store = vault.store(store)?.as_admin(note)?;
        if self.scope.is_none() && self.prefix.is_none() {
            return Ok(Records::of_store(&store));
        }
        let store = store.in_scope(self.scope.as_deref().unwrap_or(GLOBAL_SCOPE))?;
        Ok(Records::of_prefix(&store, self.prefix.as_deref().unwrap_or_default()))
    }

    pub fn existing(&self, context: &mut Context, write: &WriteArgs) -> Result<Records> {
        let records = self.in_vault(&context.vault()?, write.note())?;
        self.store.iter().try_for_each(|store| context.store_info(store).map(drop))?;
        Ok(records)
    }

    /// Gives the command that takes these keys back to `moment`.
    pub fn note_undo(&self, context: &Context, moment: Time, with_partners: bool) {
        let command = format!(
            "rollback --at {moment}{}",
            if with_partners { " --with-partners" } else { "" }
        );
        self.suggest(context, "To undo", &command);
    }

    /// Gives `command` for these keys.
    pub fn suggest(&self, context: &Context, purpose: &str, command: &str) {
        let options = [("scope", self.scope.as_ref()), ("prefix", self.prefix.as_ref())];
        context.invocation.suggest(purpose, spell(command, options, &Vec::from_iter(&self.store)));
    }
}

/// A command as a shell must get it.
pub fn spell<const N: usize>(
    command: &str,
    options: [(&str, Option<&String>); N],
    words: &[&String],
) -> String {
    let options = options
        .into_iter()
        .filter_map(|(name, value)| Some(format!("--{name}={}", shell_word(value?))));
    let dashes = words.iter().any(|word| word.starts_with('-')).then(|| "--".into());
    let parts = [command.into()].into_iter().chain(options).chain(dashes);
    parts.chain(words.iter().map(|word| shell_word(word))).collect::<Vec<_>>().join(" ")
}

#[derive(Args)]
#[group(id = "when", multiple = false)]
pub struct When {
    /// The version with this number
    #[arg(long, value_name = "N")]
    version: Option<u64>,
    /// The version that was current then: RFC 3339, a local "2027-01-02 14:30", or "2h ago"
    #[arg(long, value_name = "TIME")]
    at: Option<Moment>,
}

impl When {
    pub fn echoed(&self) -> At {
        match (self.version, &self.at) {
            (Some(number), _) => At::Version(number),
            (None, Some(moment)) => At::Time(moment.echoed()),
            (None, None) => At::Latest,
        }
    }
}

#[derive(Args, Default)]
pub struct WriteArgs {
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Why; the history shows it beside your user name
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl WriteArgs {
    /// A handle whose writes name the operator.
    pub fn signed(&self, store: &Store) -> Result<Store> {
        Ok(store.as_admin(self.note())?)
    }

    pub fn note(&self) -> AdminNote {
        // A container often runs under an id that has no name.
        let actor = whoami::username().unwrap_or_else(|_| "unknown".into());
        AdminNote { actor, reason: self.reason.clone() }
    }

    pub fn confirm(&self) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            bail!("there is no terminal to ask on, so nothing was changed; add --yes to go ahead");
        }
        note("Go ahead? [y/N]");
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            bail!("cancelled; nothing was changed");
        }
        Ok(())
    }
}

/// For `mut_arg` on the `--reason` of a command that makes no version to carry it.
pub fn unrecorded(reason: Arg) -> Arg {
    reason.help("Accepted as by every write, but not saved, as this makes no version")
}

/// Parses a user's id, or their key. What a careless paste adds would name someone who does not exist.
pub fn user_id(text: &str) -> Result<String, &'static str> {
    if text.trim() != text || text.contains(|c: char| c.is_control() || c == ',') {
        return Err("an id has no comma, control character or outer space; give each by itself");
    }
    Ok(text.strip_prefix("User_").unwrap_or(text).into())
}

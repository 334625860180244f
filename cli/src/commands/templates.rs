use anyhow::Result;
use playervault::admin::{StoreKind, Template};

use crate::NotFound;
use crate::args::{WriteArgs, unrecorded};
use crate::context::Context;
use crate::output::{Format, note};
use crate::passwords::store_name;

#[derive(clap::Args)]
pub struct Templates {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the templates; this is the default
    List,
    /// Add a template; with neither --key nor --prefix it covers the whole scope or store
    Add(Described),
    /// Remove a template, which is named as it was added
    Remove(Described),
}

#[derive(clap::Args)]
#[command(mut_arg("reason", unrecorded))]
struct Described {
    /// The store's name, such as Banks or Plot_{UserId}
    #[arg(value_parser = store_name)]
    store: String,
    /// One key, such as Bank_{UserId}
    #[arg(long, conflicts_with = "prefix")]
    key: Option<String>,
    /// The keys that start with this, such as Pet_{UserId}/
    #[arg(long)]
    prefix: Option<String>,
    /// The scope, such as user_{UserId}; for a key or a prefix the default is global
    #[arg(long)]
    scope: Option<String>,
    /// The kind of store
    #[arg(long, value_enum, default_value_t = Kind::Data)]
    kind: Kind,
    #[command(flatten)]
    _write: WriteArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Data,
    Ordered,
    Temporary,
}

impl Described {
    fn template(&self) -> Template {
        let keys = match (&self.key, &self.prefix) {
            (Some(key), _) => Template::key(&self.store, key),
            (_, Some(prefix)) => Template::prefix(&self.store, prefix),
            _ => Template::store(&self.store),
        };
        self.scope.iter().fold(keys, |keys, scope| keys.in_scope(scope)).of_kind(match self.kind {
            Kind::Data => StoreKind::Data,
            Kind::Ordered => StoreKind::Ordered,
            Kind::Temporary => StoreKind::Temporary,
        })
    }
}

impl Templates {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (vault, out) = (context.vault()?, &mut context.out);
        match self.action.unwrap_or(Action::List) {
            Action::List => {
                let all = vault.templates().wait()?;
                if out.format == Format::Text {
                    note("User_{UserId} and User_{UserId}/Profile/... need no template.");
                }
                all.iter().try_for_each(|template| out.outcome(template, template))
            }
            Action::Add(described) => {
                let template = described.template();
                let is_new = vault.add_template(template.clone()).wait()?;
                let lead = if is_new { "Added" } else { "There already" };
                out.outcome(&template, format_args!("{lead}: {template}"))
            }
            Action::Remove(described) => {
                let template = described.template();
                if !vault.remove_template(template.clone()).wait()? {
                    return Err(NotFound(format!("there is no template for {template}")).into());
                }
                out.outcome(&template, format_args!("Removed: {template}"))
            }
        }
    }
}

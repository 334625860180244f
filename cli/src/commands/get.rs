use anyhow::Result;
use playervault::At;

use crate::args::{KeyArgs, When};
use crate::context::Context;
use crate::output::Format;

#[derive(clap::Args)]
pub struct Get {
    #[command(flatten)]
    target: KeyArgs,
    #[command(flatten)]
    when: When,
    /// Only this part of the value, such as inventory/3/count
    #[arg(long, value_name = "P")]
    path: Option<String>,
}

impl Get {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, when, path } = self;
        let store = target.store.existing(context)?;
        let version = target.version(&store, when.echoed())?;
        let Some(record) = store.read(&target.key, At::Version(version)).wait()? else {
            return Err(target.not_found(format_args!("the key was removed in version {version}")));
        };
        let path = path.unwrap_or_default();
        let Some(value) = record.value.get(&path)? else {
            return Err(target.not_found(format_args!("version {version} has no path {path:?}")));
        };
        let out = &mut context.out;
        match out.format {
            Format::Json => out.json(&value),
            Format::Text => {
                serde_json::to_string_pretty(&value)?.lines().try_for_each(|line| out.line(line))
            }
        }
    }
}

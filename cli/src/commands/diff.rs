use std::str::FromStr;

use anyhow::Result;
use playervault::At;

use crate::args::KeyArgs;
use crate::changes;
use crate::context::Context;
use crate::output::{Format, note};
use crate::time::Moment;

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    target: KeyArgs,
    /// The old side: a version number or a time
    from: Side,
    /// The new side [default: the current version]
    to: Option<Side>,
}

#[derive(Clone)]
enum Side {
    Version(u64),
    Time(Moment),
}

impl FromStr for Side {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Version).or_else(|_| {
            text.parse().map(Self::Time).map_err(|why| format!("not a version or a time: {why}"))
        })
    }
}

impl Diff {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, from, to } = self;
        let store = target.store.existing(context)?;
        let version = |side| -> Result<At> {
            let at = match side {
                Some(Side::Version(number)) => At::Version(number),
                Some(Side::Time(moment)) => At::Time(moment.echoed()),
                None => At::Latest,
            };
            target.version(&store, at).map(At::Version)
        };
        let changes = changes::between(&store, &target.key, version(Some(from))?, version(to)?)?;
        let out = &mut context.out;
        if changes.is_empty() && out.format == Format::Text {
            note("No differences.");
        }
        changes.iter().try_for_each(|change| out.outcome(change, change))
    }
}

use anyhow::Result;
use playervault::Refunded;
use serde::Serialize;

use crate::NotFound;
use crate::args::WriteArgs;
use crate::context::Context;
use crate::passwords::store_name;

#[derive(clap::Args)]
pub struct Refund {
    /// The players' store
    #[arg(value_parser = store_name)]
    store: String,
    /// The id of the purchase or gift
    id: String,
    /// Accept an id whose receipt has not come yet; it then gives nothing
    #[arg(long)]
    in_advance: bool,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Done<'a> {
    id: &'a str,
    in_advance: bool,
}

impl Refund {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (players, id) = (context.players(&self.store)?.as_admin(self.write.note())?, &self.id);
        if !self.in_advance && players.purchase(id).wait()?.is_none() {
            let advice = "to refund one that has yet to come, add --in-advance";
            return Err(NotFound(format!(
                "store {:?} has no receipt {id:?}; {advice}",
                self.store
            ))
            .into());
        }
        let in_advance = players.refund(id).wait()? == Refunded::BeforeTheReceipt;
        let effect = if in_advance {
            "Its receipt gives nothing"
        } else {
            "The goods go at once if the player is online, and else at their next load"
        };
        context.out.outcome(&Done { id, in_advance }, format_args!("{id:?} is refunded. {effect}."))
    }
}

use anyhow::Result;
use playervault::{Document, Player};
use serde::Serialize;
use uuid::Uuid;

use crate::args::{WriteArgs, user_id};
use crate::context::Context;
use crate::output::note;
use crate::passwords::store_name;

#[derive(clap::Args)]
pub struct Gift {
    /// The players' store
    #[arg(value_parser = store_name)]
    store: String,
    /// Who gets it
    #[arg(value_name = "USER_ID", value_parser = user_id)]
    user: String,
    /// Picks the game's handler
    product: String,
    /// One of the user's characters
    #[arg(long)]
    slot: Option<String>,
    /// How many
    #[arg(long, value_name = "N", default_value_t = 1)]
    quantity: u32,
    /// What else the handler needs
    #[arg(long, value_name = "JSON", value_parser = Document::from_json)]
    payload: Option<Document>,
    /// Sending an id again does nothing, so give one in scripts [default: a new one]
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    write: WriteArgs,
}

#[derive(Serialize)]
struct Sent<'a> {
    id: &'a str,
}

impl Gift {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let players = context.players(&self.store)?.as_admin(self.write.note())?;
        let player = self
            .slot
            .map_or_else(|| Player::from(&self.user), |slot| Player::with_slot(&self.user, &slot));
        let gift = playervault::Gift::to(&player, self.product).with_quantity(self.quantity);
        let gift = self.payload.into_iter().fold(gift, playervault::Gift::with_payload);
        let id = self.id.unwrap_or_else(|| format!("gift-{}", Uuid::new_v4()));
        let was_sent = players.purchase(&id).wait()?.is_some();
        players.send_gift(&id, gift).wait()?;
        if was_sent {
            note("That id has been sent before, so this does nothing.");
        } else if players.store().info(&player.key()).wait()?.is_none() {
            note(format_args!(
                "{player:?} has never been saved. The gift comes when they first join."
            ));
        } else {
            note(format_args!(
                "{player:?} gets it at once if they are online, and else at their next load."
            ));
        }
        context.out.outcome(&Sent { id: &id }, &id)
    }
}

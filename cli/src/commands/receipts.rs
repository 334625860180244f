use anyhow::Result;
use playervault::admin::pages;
use playervault::{Paging, Player, Time};

use super::PAGE_SIZE;
use crate::NotFound;
use crate::args::user_id;
use crate::context::Context;
use crate::output::Row;
use crate::passwords::store_name;
use crate::rows::ReceiptRow;
use crate::time::Moment;

#[derive(clap::Args)]
pub struct Receipts {
    /// The players' store
    #[arg(value_parser = store_name)]
    store: String,
    /// Only those of this user, with all their characters
    #[arg(value_name = "USER_ID", value_parser = user_id)]
    user: Option<String>,
    /// Only those recorded from this time on
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Only the purchase or gift with this id
    #[arg(long, conflicts_with_all = ["user", "since"])]
    id: Option<String>,
}

impl Receipts {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let players = context.players(&self.store)?;
        if let Some(id) = self.id {
            let missing = || NotFound(format!("store {:?} has no receipt {id:?}", self.store));
            let found = players.purchase(&id).wait()?.ok_or_else(missing)?;
            return context.out.list([Ok(vec![ReceiptRow::from(found)])].into_iter());
        }
        let since = self.since.map_or(Time::from_unix_micros(0), |moment| moment.echoed());
        let listed = pages(Paging::first(PAGE_SIZE), |paging| match &self.user {
            Some(user) => players.purchases(Player::from(user), paging),
            None => players.purchases_since(since, paging),
        });
        context.out.list(listed.map(|page| {
            Ok(page?
                .into_iter()
                .filter(|found| found.recorded >= since)
                .map(ReceiptRow::from)
                .collect())
        }))
    }
}

impl Row for ReceiptRow {
    const HEADER: &[&str] =
        &["TIME", "KIND", "ID", "KEY", "PRODUCT", "QUANTITY", "STATE", "SOURCE", "ACTOR", "REASON"];

    fn cells(&self) -> Vec<String> {
        let (quantity, state) = (self.quantity.to_string(), self.state());
        let always = [&self.time, self.kind, &self.id, &self.key, &self.product, &quantity, state];
        let optional = [&self.source, &self.actor, &self.reason]
            .map(|text| text.as_deref().unwrap_or_default());
        always.into_iter().chain(optional).map(String::from).collect()
    }
}

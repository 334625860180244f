//! What players and shops do. Each is noted before it is sent, and none waits for the outcome.

use crate::cluster::Cluster;
use crate::facts::{Donation, Gift, Receipt, Session, Trade};
use crate::game::Id;
use crate::protocol::Order;

impl Cluster {
    pub fn join(&mut self, server: Id, player: u64) -> Id {
        let session = self.facts.sessions.len();
        self.facts.sessions.push(Session { server, player, ..Session::default() });
        self.send(server, Order::Join { session, player });
        session
    }

    pub fn make_move(&mut self, session: Id) {
        self.facts.sessions[session].moves_ordered += 1;
        self.send(self.facts.sessions[session].server, Order::Move { session });
    }

    pub fn move_and_save(&mut self, session: Id) {
        self.make_move(session);
        self.send(self.facts.sessions[session].server, Order::Save { session });
    }

    pub fn leave(&mut self, session: Id) {
        self.facts.sessions[session].is_leaving = true;
        self.send(self.facts.sessions[session].server, Order::Leave { session });
    }

    pub fn buy(&mut self, server: Id, player: u64) -> Id {
        let receipt = self.facts.receipts.len();
        self.facts.receipts.push(Receipt { player, ..Receipt::default() });
        self.send_receipt(server, receipt);
        receipt
    }

    pub fn send_receipt(&mut self, server: Id, receipt: Id) {
        self.send(server, Order::Buy { receipt, player: self.facts.receipts[receipt].player });
    }

    pub fn refund(&mut self, server: Id, receipt: Id) {
        self.facts.receipts[receipt].is_refund_ordered = true;
        self.send(server, Order::Refund { receipt });
    }

    /// Both sessions are on one server.
    pub fn trade(&mut self, sessions: [Id; 2]) {
        let trade = self.facts.trades.len();
        self.facts.trades.push(Trade { sessions, ..Trade::default() });
        self.send(self.facts.sessions[sessions[0]].server, Order::Trade { trade, sessions });
    }

    pub fn mail(&mut self, session: Id, to: u64) {
        let gift = self.facts.gifts.len();
        self.facts.gifts.push(Gift { to, paid_by: Some(session), is_acknowledged: false });
        self.send(self.facts.sessions[session].server, Order::Mail { gift, session, to });
    }

    /// Each of `servers` sends the same gift.
    pub fn give(&mut self, servers: [Id; 2], to: u64) {
        let gift = self.facts.gifts.len();
        self.facts.gifts.push(Gift { to, paid_by: None, is_acknowledged: false });
        servers.into_iter().for_each(|server| self.send(server, Order::Give { gift, to }));
    }

    pub fn donate(&mut self, server: Id, guild: u64) {
        let donation = self.facts.donations.len();
        self.facts.donations.push(Donation { guild, is_acknowledged: false });
        self.send(server, Order::Donate { donation, guild });
    }
}

//! Turns answers and events into facts.

use playervault::{ErrorKind, EventKind, ReceiptKind};

use crate::actions::answer_a_release_request;
use crate::facts::{Facts, Start};
use crate::game::MOVES;
use crate::reached::Case;
use crate::server::{Server, Visit};
use crate::world::World;

impl World {
    pub fn observe(&mut self) {
        let Self { servers, facts, awaited, .. } = self;
        awaited.retain_mut(|is_over| !is_over(facts));
        let mut asked = Vec::new();
        for server in servers.iter() {
            for event in server.players.events().chain(server.chests.events()) {
                let mut visits = server.visits.iter();
                let visit = visits.find(|visit| visit.session.id() == event.session);
                let visit = visit.expect("an event came after its session's end");
                if matches!(event.kind, EventKind::Loaded) {
                    let is_takeover = is_played_elsewhere(servers, server, visit);
                    facts.reached.count_if(is_takeover, Case::Takeover);
                }
                if matches!(event.kind, EventKind::ReleaseRequested { .. }) {
                    asked.push(visit.clone());
                }
                hear(facts, visit, event.kind);
            }
        }
        for server in servers.iter_mut() {
            server.visits.retain(|visit| !visit.session.has_ended());
            let met = server.lost_replies.extract_if(.., |fault| fault.hits() > 0);
            facts.reached.count(Case::LostReply, met.count());
        }
        servers.retain(|server| !(server.is_shutting_down && server.visits.is_empty()));
        asked.iter().for_each(|visit| answer_a_release_request(self, visit));
    }
}

fn is_played_elsewhere(servers: &[Server], here: &Server, visit: &Visit) -> bool {
    let others = servers.iter().filter(|other| other.name != here.name);
    others.flat_map(|other| &other.visits).any(|Visit { session, .. }| {
        session.player() == visit.session.player()
            && session.has_loaded()
            && !session.has_errored()
            && !session.has_ended()
    })
}

fn hear(facts: &mut Facts, Visit { writer, session }: &Visit, event: EventKind) {
    let (writer, player) = (*writer, facts.writers[*writer].player);
    let about = |what: &str| format!("writer {writer} {what}");
    match event {
        EventKind::Loaded => {
            let at = facts.note(about("has loaded"));
            facts.reached.count_if(facts.writers[writer].is_retry, Case::RetriedLoad);
            match session.get(MOVES) {
                Ok(moves) => {
                    facts.writers[writer].start = Start::Loaded { at, moves: moves.unwrap() };
                }
                Err(error) => assert!(session.has_ended(), "{error:?}"),
            }
        }
        EventKind::LoadFailed(error) => {
            facts.note_error(&about("did not load"), &error);
            facts.writers[writer].start = Start::OnDefaults;
        }
        EventKind::Saved(version) => {
            facts.note(about(&format!("saved version {version}")));
            let other = facts.saved_versions.insert((player, version), writer);
            assert_eq!(other, None, "two saves made version {version} of player {player}");
        }
        EventKind::SaveFailed(error) => facts.note_error(&about("did not save"), &error),
        EventKind::Delivered(receipt) => {
            facts.note(about(&format!("delivered {:?} {}", receipt.kind, receipt.id)));
            match receipt.kind {
                ReceiptKind::Gift => facts.delivered_gifts.insert(receipt.id),
                ReceiptKind::Refund => facts.revoked.insert((player, receipt.id)),
                _ => facts.granted.insert((player, receipt.id)),
            };
        }
        EventKind::DeliveryFailed(receipt, error) => {
            facts.note_error(&about(&format!("did not deliver {}", receipt.id)), &error);
            facts.reached.count(Case::FailedHandler, 1);
            match receipt.kind {
                ReceiptKind::Gift => facts.gifts.get_mut(&receipt.id).unwrap().is_recorded = true,
                _ => _ = facts.recorded.insert((player, receipt.id)),
            }
        }
        EventKind::ReleaseRequested { by } => {
            facts.note(about(&format!("is asked to let go by {by}")));
            let again = std::mem::replace(&mut facts.writers[writer].was_asked_to_let_go, true);
            assert!(!again, "writer {writer} was asked twice");
        }
        EventKind::Ended { error, unsaved } => {
            let has_let_go = facts.writers[writer].was_asked_to_let_go && error.is_none();
            facts.reached.count_if(has_let_go && unsaved.is_none(), Case::Handover);
            // Data with one side of an unsaved trade in it is not handed out.
            let may_be_withheld = facts.writers[writer].has_dealt && error.is_some();
            if let Some(error) = error {
                facts.note_error(&about("has ended"), &error);
                let was_fenced = error.kind() == ErrorKind::LockLost && unsaved.is_some();
                facts.reached.count_if(was_fenced, Case::FencedWrite);
            }
            if unsaved.is_none() && !may_be_withheld && !session.has_errored() {
                facts.acknowledge(facts.last_move(writer), "an end with nothing unsaved");
            }
        }
        EventKind::Changed(_) => {}
        other => panic!("unexpected event: {other:?}"),
    }
}

//! Turns answers and events into facts.

use playervault::{ErrorKind, EventKind};

use crate::facts::{Facts, Start};
use crate::game::MOVES;
use crate::reached::Case;
use crate::server::{Server, Visit};
use crate::world::World;

impl World {
    pub fn observe(&mut self) {
        let Self { servers, facts, awaited, .. } = self;
        awaited.retain_mut(|is_over| !is_over(facts));
        for server in servers.iter() {
            for event in server.players.events() {
                let mut visits = server.visits.iter();
                let visit = visits.find(|visit| visit.session.id() == event.session);
                let visit = visit.expect("an event came after its session's end");
                if matches!(event.kind, EventKind::Loaded) {
                    let is_takeover = is_played_elsewhere(servers, server, visit);
                    facts.reached.count_if(is_takeover, Case::Takeover);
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
            facts.note(about(&format!("delivered {}", receipt.id)));
            facts.granted.insert((player, receipt.id));
        }
        EventKind::DeliveryFailed(receipt, error) => {
            facts.note_error(&about(&format!("did not deliver {}", receipt.id)), &error);
            facts.reached.count(Case::FailedHandler, 1);
            facts.recorded.insert((player, receipt.id));
        }
        EventKind::Ended { error, unsaved } => {
            if let Some(error) = error {
                facts.note_error(&about("has ended"), &error);
                let was_fenced = error.kind() == ErrorKind::LockLost && unsaved.is_some();
                facts.reached.count_if(was_fenced, Case::FencedWrite);
            }
            if unsaved.is_none() && !session.has_errored() {
                facts.acknowledge(facts.last_move(writer), "an end with nothing unsaved");
            }
        }
        EventKind::Changed(_) => {}
        other => panic!("unexpected event: {other:?}"),
    }
}

//! All that `write` stored is there, and play goes on from it.

use playervault::admin::{self, Batch, BatchReport, Records, Template};
use playervault::{KeyInfo, Mirror, Paging, Receipt, ReceiptKind, Retention, ScoreOrder};

use super::{EVERY_KIND, START, diary};
use crate::support::*;

pub fn all(server: &Server) {
    let findings = server.vault.verify().done();
    assert!(findings.is_sound(), "{findings:?}");
    for _ in ["as it was stored", "compacted by this version"] {
        values(server);
        versions(server);
        entries(server);
        ledger(server);
        server.vault.compact().done();
    }
    lock(server);
    play_on(server);
    jobs(server);
}

fn values(Server { vault, store, .. }: &Server) {
    let kinds = store.read("kinds", At::Latest).done().unwrap();
    assert_eq!(kinds.value.to_json(), EVERY_KIND);
    assert_eq!(kinds.info.metadata(), Some(document(json!({ "a": 1 }))));
    assert_eq!(kinds.info.user_ids(), ["7".into(), "x".into()]);
    assert_eq!(kinds.info.created(), START);
    assert_eq!(store.in_scope("beta").unwrap().get("kinds").done(), Some(1));
    assert_eq!(store.get::<u8>("removed").done(), None);
    assert_eq!(store.get_version("removed", 1).done(), Some(6));

    let stores = all_pages(10, |paging| vault.list_stores("", paging));
    let counts: Vec<_> = stores.iter().map(|it| (&*it.name, it.keys, it.deleted_keys)).collect();
    let expected =
        [("Banks", 2, 0), ("Diaries", 1, 0), ("Old", 0, 1), ("PlayerData", 2, 0), ("Things", 3, 1)];
    assert_eq!(counts, expected);
}

fn causes(versions: &[KeyInfo]) -> Vec<String> {
    let names =
        |version: &KeyInfo| Vec::from_iter(version.causes().iter().map(|it| it.to_string()));
    versions.iter().map(|version| names(version).join(", ")).collect()
}

fn versions(server: &Server) {
    let diaries = server.vault.store("Diaries").unwrap();
    let listed = history(&diaries, "ada");
    assert_eq!(listed.len(), 80);
    for (number, version) in (1..).zip(listed) {
        let time = START + MINUTE * (number as u32 - 1);
        assert_eq!((version.version(), version.updated()), (number, time));
        assert_eq!(version.is_pinned(), [2, 50].contains(&number));
        assert_eq!(diaries.get_version("ada", number).done(), Some(diary(number)));
        assert_eq!(diaries.get_at("ada", time + SECOND).done(), Some(diary(number)));
    }

    let [ada, bob] = [ADA_KEY, "User_2"].map(|key| history(server.players.store(), key));
    assert_eq!(causes(&ada), ["purchase", "purchase", "purchase", "trade"].repeat(2));
    assert_eq!(causes(&bob), ["trade", "purchase", "trade"]);
    for (ada, bob) in [(&ada[3], &bob[0]), (&ada[7], &bob[2])] {
        assert!(ada.trade().is_some() && ada.trade() == bob.trade());
        assert!(ada.linked().eq([Some(("PlayerData", "global", "User_2"))]));
        assert_eq!((ada.schema(), ada.user_ids()), (1, &[ADA.into()][..]));
    }

    let bank = history(&server.vault.store("Banks").unwrap(), "a");
    assert_eq!(causes(&bank)[2], "restore, admin");
    let note = bank[2].admin().unwrap();
    assert_eq!((&*note.actor, note.reason.as_deref()), ("operator", Some("ticket 1")));
}

fn entries(Server { vault, store, .. }: &Server) {
    let policy = Retention::everything().keep_for(400 * DAY).thin_after(DAY, HOUR);
    assert_eq!(store.retention().done(), policy);
    assert_eq!(vault.templates().done(), [Template::prefix("Pets", "Pet_{UserId}/")]);
    let erasures = all_pages(10, |paging| vault.erasures(paging));
    assert!(erasures.iter().map(|it| (it.users, it.admin.is_some())).eq([(1, true)]));

    let wins = vault.ordered_store("Wins").unwrap();
    let rows = all_pages(10, |paging| wins.list(ScoreOrder::HighestFirst, .., paging));
    assert!(rows.iter().map(|row| (&*row.key, row.score)).eq([("ada", 3), ("bob", i64::MIN)]));
    assert_eq!(wins.rank("bob", ScoreOrder::HighestFirst).done(), Some(2));
    let matches = vault.temporary_store("Matches").unwrap();
    assert_eq!(matches.get("long").done(), Some("x".repeat(300)));
    assert_eq!(matches.get::<u8>("short").done(), None);
}

fn ledger(Server { players, .. }: &Server) {
    let of = |player: u64| {
        let listed = all_pages(10, |paging| players.purchases(player, paging)).into_iter();
        Vec::from_iter(listed.map(|it| (it.receipt.id, it.receipt.kind, it.granted, it.refunded)))
    };
    let ada = ["first", "second"].map(|round| {
        [
            (format!("{round}-kept"), ReceiptKind::Purchase, true, false),
            (format!("{round}-returned"), ReceiptKind::Purchase, true, true),
            (format!("{round}-returned"), ReceiptKind::Refund, true, true),
        ]
    });
    assert_eq!(of(ADA), ada.concat());
    let gift = |id: &str, granted| (id.to_owned(), ReceiptKind::Gift, granted, false);
    assert_eq!(of(2), [gift("first-gift", true), gift("second-gift", false)]);
    assert_eq!(players.purchases_since(START, Paging::first(100)).done().items.len(), 8);

    let kept = players.purchase("first-kept").done().unwrap().receipt;
    assert_eq!(
        kept,
        coin_pack("first-kept").with_source("shop").with_payload(document(json!([1])))
    );
    let again = players.process_receipt(Receipt::new("of-the-erased", 9, "coins")).failure();
    assert_eq!(again.reason.kind(), ErrorKind::InvalidInput);
}

/// A directory knows that the holder is gone. PostgreSQL does not, and its lease still runs.
fn lock(server: &Server) {
    let expected = (!Backend::current().is_directory()).then_some("first");
    assert_eq!(holder(&server.store, "locked").as_deref(), expected);
    assert_eq!(server.number("locked"), Some(5));
    server.lock("locked", no_wait().force()).unlock_with(&6).done();
    assert_eq!(server.number("locked"), Some(6));
}

fn play_on(server: &Server) {
    // This server declares no private path.
    let players = game(&server.vault).migration(1, |tx| tx.set(COINS, 0)).build().unwrap();
    let (ada, bob) = (players.join(ADA), players.join(2));
    [&ada, &bob].iter().for_each(|session| session.loaded().done());
    players.process_receipt(coin_pack("second-kept").with_source("shop")).done();
    assert_eq!(ada.get(ITEMS).unwrap().unwrap(), ["first", "second"]);
    assert_eq!((coins(&ada), coins(&bob)), (140, 460));

    ada.set("secret", 7).unwrap();
    let mut mirror = Mirror::new();
    mirror.apply(&ada.feed().poll().unwrap()).unwrap();
    assert_eq!(
        (mirror.get(COINS).unwrap(), mirror.get::<u8>("secret").unwrap()),
        (Some(140), None)
    );
    [ada, bob].iter().for_each(|session| session.leave().done());
    let refused = players.store().restore(ADA_KEY, At::Version(1)).failure();
    assert_error(refused, ErrorKind::CutsATrade, "User_2");
}

pub fn raise(batch: &Batch) -> BatchReport {
    let add_one = |bank: &mut admin::Edit| {
        let gold: u64 = bank.get("gold")?.unwrap_or(0);
        bank.set("gold", gold + 1)
    };
    batch.run(add_one, || ()).unwrap()
}

fn jobs(Server { vault, .. }: &Server) {
    let (banks, old) = (vault.store("Banks").unwrap(), vault.store("Old").unwrap());
    banks.set("b", &json!({ "gold": 10 })).done();
    let resumed = raise(&Batch::new(Records::of_store(&banks), "raise"));
    assert_eq!((resumed.done_before, resumed.changed), (1, 1));
    assert_eq!(banks.get("a").done(), Some(json!({ "gold": 2 })));

    assert_error(old.set("k", &9).failure(), ErrorKind::NotFound, "deleted");
    assert!(admin::undelete_store(&old, || ()).is_ok());
    assert_eq!(old.get("k").done(), Some(8));
}

use playervault::admin::{StoreKind, Template};
use playervault::{Gift, Time};

use super::{assert_clean, erase, erasure};
use crate::support::*;

fn populate(server: &Server, user: u64) {
    server.join(user).leave().done();
    server.vault.ordered_store("Wins").unwrap().set(&user.to_string(), 1).done();
    server.players.send_gift(format!("to-{user}"), Gift::to(user, "coins")).done();
    let from_them = Gift::to(0, "coins").with_source(format!("User_{user}"));
    server.players.send_gift(format!("from-{user}"), from_them).done();
}

#[apply(on_every_backend)]
fn wherever_it_is_cut_off_another_server_finishes_it() {
    let server = Server::start();
    server.vault.add_template(Template::key("Wins", "{UserId}").of_kind(StoreKind::Ordered)).done();
    let (operator, mut unfinished) = (server.neighbour(), 0);
    for (user, requests) in (1..).zip(0..) {
        populate(&server, user);
        operator.settle();
        operator.inject(Fault::delay(Requests::All, std::time::Duration::ZERO).times(requests));
        operator.inject(Fault::fail_before(Requests::All));
        let has_ended = erasure(&operator, user).run().is_ok();
        operator.heal();

        let remains = erasure(&server, user).check().unwrap();
        assert_eq!(remains.is_clean(), has_ended, "after {requests} requests: {remains:?}");
        unfinished += u64::from(remains.unfinished);
        if has_ended {
            assert_clean(&server, user);
            let left =
                all_pages(100, |paging| server.players.purchases_since(Time::default(), paging));
            assert_eq!(left.len() as u64, user);
            return assert!(unfinished > 5);
        }
        erase(&server, user);
    }
}

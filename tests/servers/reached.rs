//! Counts the hard cases that runs came to, as a run that avoids them proves nothing.

use std::collections::BTreeMap;
use std::fmt;

macro_rules! cases {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Case { $($(#[$doc])* $name),* }
        const CASES: &[Case] = &[$(Case::$name),*];
    };
}

cases! {
    AcknowledgedSave,
    Autosave,
    /// A session loaded while another server's still ran.
    Takeover,
    /// A displaced session tried to save changes, and was refused.
    FencedWrite,
    /// The same for the last write of a lock that was taken by hand.
    FencedUnlock,
    /// A session that was asked to let go ended with everything saved.
    Handover,
    /// The game made a move after it was asked to let go.
    MoveInGrace,
    PlayOnDefaults,
    RetriedLoad,
    TradeOfTwo,
    TradeOfThree,
    /// One side was in another store.
    TradeWithChest,
    TradeCalledOff,
    /// A trade failed because a side had lost its lock.
    FencedTrade,
    /// A trade happened in memory, and none of it was stored.
    UndoneTrade,
    /// A trade was stored, and its server was never told so.
    UnacknowledgedTrade,
    ClaimedName,
    NameWasTaken,
    /// A claim failed because the session or the name had lost its lock.
    FencedClaim,
    DeliveredParcel,
    /// An item was mailed in memory, and neither the payment nor the gift was stored.
    UndoneParcel,
    FreeGift,
    DuplicateGift,
    /// The items of all players were counted at one moment.
    ItemCount,
    GoodsTakenBack,
    /// A purchase was refunded in time to give nothing.
    RefundBeforeGrant,
    LostReply,
    Granted,
    /// Sent again after it had been granted, and answered with `Granted`.
    DuplicateReceipt,
    MisaddressedReceipt,
    FailedHandler,
    /// Recorded during the run, and delivered only once all was healed.
    LateDelivery,
    OperatorEdit,
    KilledServer,
    CleanShutdown,
    ShutdownPastDeadline,
    CrashInMidStep,
    PowerCut,
    InterruptedRecovery,
    FullDisk,
    DroppedVersions,
    /// A pinned version was there after both its neighbours had gone.
    KeptByPin,
}

#[derive(Default)]
pub struct Reached(BTreeMap<Case, usize>);

impl Reached {
    pub fn count(&mut self, case: Case, times: usize) {
        *self.0.entry(case).or_default() += times;
    }

    pub fn count_if(&mut self, happened: bool, case: Case) {
        self.count(case, happened.into());
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(case, times)| self.count(*case, *times));
    }

    pub fn assert_every_case(&self) {
        for case in CASES {
            let times = self.0.get(case).copied().unwrap_or(0);
            assert!(times >= 5, "the runs reached {case:?} only {times} times");
        }
    }
}

impl fmt::Display for Reached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(case, times)| writeln!(f, "{times:>10} {case:?}"))
    }
}

//! What part a process takes in a directory.

/// How a process shares a vault's directory with others on the same machine.
///
/// One process owns the directory, and the others are its clients, over a socket that only the
/// owner's user can reach. Game code is the same in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Owns the directory if nobody does, and is a client otherwise. It takes over when the owner
    /// stops.
    #[default]
    Any,
    /// Never owns it, so that `playervault serve` stays the owner across its restarts. Opening waits
    /// up to 30 s for an owner.
    Client,
    /// Owns it and has no socket. Others get `InUse`.
    Sole,
    /// As `Any`, for a tool that will soon be done: whoever cannot use its socket waits for it.
    /// As root it never owns another user's directory, where it would leave files that the game cannot write.
    Visitor,
    /// As `Any`, with the same care as root, for `playervault serve` and its like.
    Service,
}

impl Role {
    pub(super) fn may_own(self) -> bool {
        self != Self::Client
    }

    pub(super) fn is_an_operators(self) -> bool {
        matches!(self, Self::Visitor | Self::Service)
    }

    pub(super) fn uses_the_socket(self) -> bool {
        self != Self::Sole
    }
}

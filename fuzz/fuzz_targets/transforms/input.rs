//! What the fuzzer chooses.

use arbitrary::{Arbitrary, Unstructured};

#[derive(Arbitrary, Debug)]
pub struct Input {
    pub seed: u8,
    /// Without retries, one lost reply leaves an outcome unknown.
    pub retries: [bool; 2],
    #[arbitrary(with = steps_to_the_end)]
    pub steps: Vec<Step>,
}

/// A plain `Vec` ends at every other element, which makes long runs too rare.
fn steps_to_the_end(bytes: &mut Unstructured<'_>) -> arbitrary::Result<Vec<Step>> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| bytes.arbitrary())).collect()
}

#[derive(Arbitrary, Debug)]
pub enum Step {
    Send(Side, Call),
    SendAndDrop(Side, Call),
    /// The same call from both vaults.
    Race(Call),
    /// Each vault edits the key that the other only reads.
    Cross(Key, Key, Edit),
    SkipToLast(Side, Key),
    Work {
        steps: u8,
    },
    Wait {
        centiseconds: u8,
    },
    Break {
        side: Side,
        fault: Trouble,
        on_reads: bool,
        times: u8,
    },
    BreakDisk(DiskTrouble),
    /// Lifts the connections' faults, and lets every request end.
    Heal,
    Compact(Side),
    Kill(Side),
    Reopen(Stop),
}

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Arbitrary, Clone, Copy, Debug, PartialEq)]
pub enum Key {
    A,
    B,
    C,
}

impl Key {
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];

    /// Two share a store, and two a name.
    pub fn store_and_name(self) -> (&'static str, &'static str) {
        [("One", "x"), ("One", "y"), ("Two", "x")][self as usize]
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Call {
    Get(Key),
    SetNumber(Key, i64),
    SetText(Key, u8),
    Increment(Key, i64),
    Remove(Key),
    Restore(Key, #[arbitrary(with = |bytes: &mut Unstructured| bytes.int_in_range(0..=15))] u8),
    /// `None` cancels.
    Update {
        key: Key,
        add: Option<i8>,
        panics: bool,
    },
    Transform(Key, Edit, Ending),
    /// Takes the keys that have an edit, in this order or backwards.
    TransformSeveral {
        edits: [Option<Edit>; 3],
        backwards: bool,
        ending: Ending,
    },
}

/// What a transform does to one entry.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Edit {
    OnlyRead,
    /// Stores a number that depends on every entry that was read.
    Mix,
    Append(u8),
    Remove,
}

/// What a callback does after its edits.
#[derive(Arbitrary, Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Succeed,
    Refuse,
    Panic,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Trouble {
    Fail,
    LoseReply,
    Delay,
    Hold,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum DiskTrouble {
    Fail { one_in: u8 },
    Fill { room: u8 },
    Stop { after_steps: u8 },
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Stop {
    Close,
    Kill,
    PowerCut,
}

impl Call {
    pub fn edit_after_reading(edited: Key, read: Key, edit: Edit) -> Self {
        let mut edits = [None; 3];
        edits[read as usize] = Some(Edit::OnlyRead);
        edits[edited as usize] = Some(edit);
        Self::TransformSeveral { edits, backwards: false, ending: Ending::Succeed }
    }

    /// Its keys in the order in which it names them, each with a transform's edit.
    pub fn edits(self) -> Vec<(Key, Edit)> {
        match self {
            Self::Get(key)
            | Self::SetNumber(key, _)
            | Self::SetText(key, _)
            | Self::Increment(key, _)
            | Self::Remove(key)
            | Self::Restore(key, _)
            | Self::Update { key, .. } => vec![(key, Edit::OnlyRead)],
            Self::Transform(key, edit, _) => vec![(key, edit)],
            Self::TransformSeveral { edits, backwards, .. } => {
                let named = Key::ALL.into_iter().zip(edits);
                let named = named.filter_map(|(key, edit)| Some((key, edit?)));
                if backwards { named.rev().collect() } else { named.collect() }
            }
        }
    }

    pub fn keys(self) -> impl Iterator<Item = Key> {
        self.edits().into_iter().map(|(key, _)| key)
    }
}

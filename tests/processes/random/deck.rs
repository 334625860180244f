//! Choices dealt from a shuffled deck, so that even a short run makes each of them.

use fastrand::Rng;

use super::Run;

/// It returns `None` if there is nobody to do it to.
type Act = fn(&mut Run) -> Option<()>;
/// With the number of its cards.
pub type Choice = (usize, Act);

pub struct Deck {
    choices: &'static [Choice],
    left: Vec<Act>,
}

impl Deck {
    pub fn new(choices: &'static [Choice]) -> Self {
        Self { choices, left: Vec::new() }
    }

    pub fn draw(&mut self, rng: &mut Rng) -> Act {
        if self.left.is_empty() {
            let cards = |&(count, act): &Choice| std::iter::repeat_n(act, count);
            self.left.extend(self.choices.iter().flat_map(cards));
            rng.shuffle(&mut self.left);
        }
        self.left.pop().unwrap()
    }
}

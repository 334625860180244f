//! Turns the marks of a tree into byte splices against its last save.

use super::Tree;
use super::node::{Container, Mark, Node, State};
use crate::delta::{Splices, SplicesBuilder};

impl Tree {
    /// The splices from the last call, or from the loaded bytes, to the value as it is now.
    pub(crate) fn take_splices(&mut self) -> Splices {
        let mut builder = SplicesBuilder::new();
        self.holder.take_splices(&mut builder);
        builder.finish()
    }
}

impl Container {
    fn take_splices(&mut self, out: &mut SplicesBuilder) {
        match self.saved_header.take() {
            Some(saved_len) => {
                out.skip(saved_len);
                out.insert(&self.header);
            }
            None => out.keep(self.header.len()),
        }
        let mut unchanged = 0;
        for index in 0..self.marks.len() {
            let mark = self.marks[index];
            if mark.state == State::Saved && mark.removed_before == 0 {
                unchanged += mark.saved_len as usize;
                continue;
            }
            out.keep(std::mem::take(&mut unchanged));
            out.skip(mark.removed_before as usize);
            self.take_child(index, mark, out);
        }
        out.keep(unchanged);
        out.skip(std::mem::take(&mut self.removed_after) as usize);
    }

    fn take_child(&mut self, index: usize, mark: Mark, out: &mut SplicesBuilder) {
        let key = self.keys.get(index).map_or(&[][..], |key| key);
        let child = &mut self.children[index];
        match (mark.state, &mut *child) {
            (State::Saved, _) => out.keep(mark.saved_len as usize),
            (State::ChangedInside, Node::Open(inner)) => {
                out.keep(key.len());
                inner.take_splices(out);
            }
            (state, _) => {
                if state == State::Added {
                    out.insert(key);
                } else {
                    out.keep(key.len());
                    out.skip(mark.saved_len as usize - key.len());
                }
                out.insert(child.document().as_msgpack());
                child.mark_saved();
            }
        }
        self.marks[index] = Mark::saved(key.len() + child.len());
    }
}

impl Node {
    fn mark_saved(&mut self) {
        let Node::Open(container) = self else { return };
        (container.saved_header, container.removed_after) = (None, 0);
        for index in 0..container.count() {
            container.marks[index] =
                Mark::saved(container.key(index).len() + container.child(index).len());
            container.child_mut(index).mark_saved();
        }
    }
}

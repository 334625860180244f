//! Turns the marks of a tree into byte splices against its last save.

use super::Tree;
use super::node::{Container, Mark, Node, RUN, State};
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
        let count = self.count();
        for (run, start) in (0..count).step_by(RUN).enumerate() {
            if let Some(Some(len)) = self.unchanged_runs.get(run) {
                out.keep(*len as usize);
                continue;
            }
            let len =
                (start..count.min(start + RUN)).map(|index| self.take_child(index, out)).sum();
            // A container of one run is visited only when that run has changed.
            if count > RUN {
                self.unchanged_runs.resize(count.div_ceil(RUN), None);
                self.unchanged_runs[run] = Some(len);
            }
        }
        out.skip(std::mem::take(&mut self.removed_after) as usize);
    }

    /// Returns the child's new saved size.
    fn take_child(&mut self, index: usize, out: &mut SplicesBuilder) -> u32 {
        let mark = self.marks[index];
        out.skip(std::mem::take(&mut self.marks[index].removed_before) as usize);
        if mark.state == State::Saved {
            out.keep(mark.saved_len as usize);
            return mark.saved_len;
        }
        let key = self.keys.get(index).map_or(&[][..], |key| key);
        let child = &mut self.children[index];
        match (mark.state, &mut *child) {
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
                match &*child {
                    Node::Raw(bytes) => out.insert(bytes),
                    open => out.insert(open.copy().as_msgpack()),
                }
                child.mark_saved();
            }
        }
        self.marks[index] = Mark::saved(key.len() + child.len());
        self.marks[index].saved_len
    }
}

impl Node {
    fn mark_saved(&mut self) {
        let Node::Open(container) = self else { return };
        (container.saved_header, container.removed_after) = (None, 0);
        container.unchanged_runs.clear();
        for index in 0..container.count() {
            container.marks[index] =
                Mark::saved(container.key(index).len() + container.child(index).len());
            container.child_mut(index).mark_saved();
        }
    }
}

//! The tree that a session changes.

use super::delta::Delta;
use crate::error::Result;
use crate::value::{Document, Limits, Patch, tree};

pub struct Tree(tree::Tree);

impl Tree {
    pub fn new(document: &Document) -> Self {
        Self(tree::Tree::new(document, Limits::MAX))
    }

    pub fn document(&self) -> Document {
        self.0.document()
    }

    pub fn get(&mut self, path: &str) -> Result<Option<Document>> {
        self.0.get(path)
    }

    pub fn set(&mut self, path: &str, value: &Document) -> Result<()> {
        self.0.set(path, value)
    }

    pub fn push(&mut self, path: &str, value: &Document) -> Result<()> {
        self.0.push(path, value)
    }

    pub fn remove(&mut self, path: &str) -> Result<bool> {
        self.0.remove(path)
    }

    pub fn morph(&mut self, path: &str, old: &Document, new: &Document) -> Result<()> {
        self.0.morph(path, old, new)
    }

    pub fn savepoint(&self) -> usize {
        self.0.savepoint()
    }

    pub fn roll_back(&mut self, savepoint: usize) {
        self.0.roll_back(savepoint);
    }

    pub fn commit(&mut self) -> Patch {
        self.0.commit().collect::<Vec<_>>().into()
    }

    pub fn take_splices(&mut self) -> Delta {
        Delta::of(self.0.take_splices())
    }
}

//! Diffs lead to their target, any patch is harmless, and a live tree keeps step with the model
//! through edits, rollbacks and saves.

#![no_main]

use arbitrary::{Result, Unstructured};
use libfuzzer_sys::fuzz_target;
use playervault::fuzzing::delta::rebuild;
use playervault::fuzzing::tree::Tree;
use playervault::{Change, Document, Path};
use playervault_fuzz::model::{self, Value, assert_holds, document_of, value_of};
use playervault_fuzz::{generate, route};

fuzz_target!(|bytes: &[u8]| {
    let _ = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured) -> Result<()> {
    let scenario = input.choose(&[diff_leads_to_target, any_patch_is_harmless, tree_keeps_step])?;
    let first = generate::document(input)?;
    // Edits nest it further, and the model does not refuse them at the depth limit.
    if model::depth(&value_of(&first)) > 32 {
        return Ok(());
    }
    scenario(input, first)
}

fn diff_leads_to_target(input: &mut Unstructured, first: Document) -> Result<()> {
    let second = match input.arbitrary()? {
        true => generate::document(input)?,
        false => document_of(&generate::relative(input, &value_of(&first))?),
    };
    for (old, new) in [(&first, &second), (&second, &first)] {
        let (patch, is_same) = (old.diff(new), model::same(&value_of(old), &value_of(new)));
        assert_eq!((patch.is_empty(), old == new), (is_same, is_same));
        assert_holds(&old.patched(&patch).unwrap(), &value_of(new));
        // Each change tells the truth about what it replaces.
        patch.into_iter().take(16).fold(old.clone(), |before, change| {
            assert!(change.old.is_none() || before.get(&change.path).unwrap() == change.old);
            before.patched(&vec![change].into()).unwrap()
        });
    }
    Ok(())
}

fn any_patch_is_harmless(input: &mut Unstructured, first: Document) -> Result<()> {
    let (mut value, mut changes) = (value_of(&first), Vec::new());
    for _ in 0..input.int_in_range(1..=8)? {
        let path = match input.arbitrary()? {
            true => Path::from(input.arbitrary::<&str>()?),
            false => route::path_of(&generate::route(input, &mut value)?),
        };
        let old = input.arbitrary::<bool>()?.then(|| first.clone());
        let new = input.arbitrary::<bool>()?.then(|| generate::document(input)).transpose()?;
        changes.push(Change { path, old, new });
    }
    let one_by_one = (changes.iter())
        .try_fold(first.clone(), |before, change| before.patched(&vec![change.clone()].into()));
    let at_once = first.patched(&changes.into());
    assert_eq!(at_once, one_by_one);
    assert!(at_once.iter().all(|patched| model::is_storable(&value_of(patched))));
    Ok(())
}

fn tree_keeps_step(input: &mut Unstructured, first: Document) -> Result<()> {
    let (mut tree, mut value) = (Tree::new(&first), value_of(&first));
    let (mut committed, mut savepoints, mut chain) = (first.clone(), Vec::new(), Vec::new());
    for _ in 0..32 {
        let is_last = input.is_empty();
        match if is_last { 0 } else { input.int_in_range(0..=9)? } {
            choice @ (0 | 1) => {
                savepoints.clear();
                committed = committed.patched(&tree.commit()).unwrap();
                assert_holds(&committed, &value);
                if choice == 0 {
                    let delta = tree.take_splices();
                    chain.push(delta.encoded);
                    let links: Vec<_> = chain.iter().map(Vec::as_slice).collect();
                    let saved = rebuild(first.as_msgpack(), &links, delta.len);
                    assert_eq!(saved.as_deref(), Some(tree.document().as_msgpack()));
                }
            }
            2 => savepoints.push((tree.savepoint(), value.clone())),
            3 => {
                let (savepoint, earlier) = savepoints.pop().unwrap_or((0, value_of(&committed)));
                tree.roll_back(savepoint);
                value = earlier;
            }
            _ => edit(input, &mut tree, &mut value)?,
        }
        assert_holds(&tree.document(), &value);
        if is_last {
            break;
        }
    }
    Ok(())
}

fn edit(input: &mut Unstructured, tree: &mut Tree, value: &mut Value) -> Result<()> {
    let steps = generate::route(input, value)?;
    let (path, before) = (route::path_of(&steps).to_string(), tree.document());
    match input.int_in_range(0..=3)? {
        0 => {
            let removed = tree.remove(&path).ok();
            assert_eq!(removed, route::remove(value, &steps));
            assert_eq!(before.without(&path).ok(), removed.map(|_| tree.document()));
        }
        1 => {
            let new = generate::value(input, 2)?;
            let (part, expected) = (document_of(&new), route::set(value, &steps, new));
            assert_eq!(tree.set(&path, &part).ok(), expected);
            assert_eq!(before.with(&path, &part).ok(), expected.map(|()| tree.document()));
        }
        2 => {
            let new = generate::value(input, 1)?;
            assert_eq!(tree.push(&path, &document_of(&new)).ok(), route::push(value, &steps, new));
        }
        _ => {
            let (found, expected) = (tree.get(&path).unwrap(), route::get(value, &steps));
            assert_eq!(found.is_some(), expected.is_some());
            if let Some((old, part)) = found.zip(expected) {
                let new = generate::relative(input, part)?;
                tree.morph(&path, &old, &document_of(&new)).unwrap();
                // The tree keeps its own order of keys, on which the type of a new key depends.
                let morphed = tree.get(&path).unwrap().unwrap();
                assert_holds(&morphed, &new);
                *part = value_of(&morphed);
            }
        }
    }
    Ok(())
}

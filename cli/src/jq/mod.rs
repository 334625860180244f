//! A jq filter as an edit of one record.

mod reads;

use std::rc::Rc;

use anyhow::{Result, anyhow};
use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::{Num, Val, read};
use playervault::admin::Edit;
use playervault::{Document, Error, Path};

/// A float is exact up to here.
const WHOLE_NUMBERS: f64 = (1u64 << 53) as f64;

#[derive(Clone)]
pub struct Filter {
    text: String,
    reads: Vec<Path>,
    /// If all that it does is give these paths values that depend on nothing.
    resets: Option<Vec<Path>>,
}

pub struct Compiled<'a>(&'a Filter, jaq_core::Filter<JustLut<Val>>);

impl Filter {
    pub fn parse(text: &str) -> Result<Self> {
        let filter =
            Self { text: text.into(), reads: reads::of(text), resets: reads::resets(text) };
        filter.compile()?;
        Ok(filter)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn compile(&self) -> Result<Compiled<'_>> {
        let (arena, file) = (Arena::default(), File { code: self.text.as_str(), path: () });
        let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
        let modules = loader.load(&arena, file).map_err(|errors| {
            anyhow!(
                errors.iter().flat_map(|(_, error)| describe(error)).collect::<Vec<_>>().join("; ")
            )
        })?;
        let natives = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
        let compiled =
            Compiler::default().with_funs(natives).compile(modules).map_err(|errors| {
                let undefined = errors.iter().flat_map(|(_, errors)| errors);
                let names =
                    undefined.map(|(name, kind)| format!("there is no {} {name:?}", kind.as_str()));
                anyhow!(names.collect::<Vec<_>>().join("; "))
            })?;
        Ok(Compiled(self, compiled))
    }
}

fn describe(error: &load::Error<&str>) -> Vec<String> {
    let expected = |what: &str, found: &str| match found {
        "" => format!("expected {what} at the end"),
        _ => format!("expected {what} at {found:?}"),
    };
    match error {
        load::Error::Io(errors) => {
            errors.iter().map(|(name, why)| format!("{name}: {why}")).collect()
        }
        load::Error::Lex(errors) => {
            errors.iter().map(|(what, at)| expected(what.as_str(), at)).collect()
        }
        load::Error::Parse(errors) => {
            errors.iter().map(|(what, at)| expected(what.as_str(), at)).collect()
        }
    }
}

impl Compiled<'_> {
    /// Only what differs is written, so the rest stays exact whatever JSON can tell of it.
    pub fn apply(&self, edit: &mut Edit) -> playervault::Result<()> {
        let Filter { reads, resets, .. } = self.0;
        let Some(resets) = resets else { return edit.rewrite(reads, |record| self.run(record)) };
        // Reading nothing, it cannot lose a race with the game.
        let mut result = None;
        edit.rewrite(None::<&str>, |record| {
            result = Some(self.run(record)?);
            Ok(record.clone())
        })?;
        for (path, result) in resets.iter().zip(result.iter().cycle()) {
            result.get(path)?.into_iter().try_for_each(|value| edit.set(path, value))?;
        }
        Ok(())
    }

    fn run(&self, record: &Document) -> playervault::Result<Document> {
        let filter = &self.1;
        let old = read::parse_single(record.to_json().as_bytes()).map_err(Error::rejected)?;
        let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
        let mut outputs = filter.id.run((context, old.clone()));
        let mut next = || {
            outputs.next().transpose().map_err(|exception| {
                exception
                    .get_err()
                    .map_or_else(|_| Error::rejected("the filter halted"), Error::rejected)
            })
        };
        let Some(mut new) = next()? else { return Ok(record.clone()) };
        if next()?.is_some() {
            return Err(Error::rejected("the filter gives more than one value"));
        }
        if matches!(old, Val::Obj(_)) && !matches!(new, Val::Obj(_)) {
            return Err(Error::rejected(
                "the filter must give the whole record, as `.coins = 0` does",
            ));
        }
        keep_integers(&old, &mut new);
        Document::from_json(&new.to_string()).map_err(|error| {
            Error::rejected(format_args!(
                "the result cannot be stored, as with NaN or too large a number: {error}"
            ))
        })
    }
}

/// In jaq, `10 / 2` is the float 5.0, which a game could not read into its integer field.
fn keep_integers(old: &Val, new: &mut Val) {
    match (old, &mut *new) {
        (
            Val::Num(Num::Int(_) | Num::BigInt(_)),
            Val::Num(number @ (Num::Float(_) | Num::Dec(_))),
        ) => {
            let float = number.to_string().parse::<f64>().ok();
            if let Some(whole) =
                float.filter(|float| float.fract() == 0.0 && float.abs() <= WHOLE_NUMBERS)
            {
                *number = Num::from_integral(whole as i64);
            }
        }
        (Val::Arr(old), Val::Arr(new)) if old.len() == new.len() && !Rc::ptr_eq(old, new) => {
            old.iter().zip(Rc::make_mut(new)).for_each(|(old, new)| keep_integers(old, new));
        }
        (Val::Obj(old), Val::Obj(new)) if !Rc::ptr_eq(old, new) => {
            for (key, new) in Rc::make_mut(new).iter_mut() {
                old.get(key).into_iter().for_each(|old| keep_integers(old, new));
            }
        }
        _ => {}
    }
}

//! Which parts of a record a filter can depend on. A player who is online may change all others meanwhile.
//!
//! A form that is not known here counts as reading the whole record, which is always safe.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern, Term};
use jaq_core::path::Part;
use playervault::Path;

/// `None` stands for the whole record.
type Reads = Option<Vec<Path>>;

pub fn of(filter: &str) -> Vec<Path> {
    let term = jaq_core::load::parse(filter, |parser| parser.term());
    term.as_ref().and_then(editing).unwrap_or_else(|| vec![Path::root()])
}

/// The paths that a filter assigns, if that is all it does and the values depend on nothing in the record.
pub fn resets(filter: &str) -> Option<Vec<Path>> {
    fn of(term: &Term<&str>) -> Option<Vec<Path>> {
        match term {
            Term::BinOp(left, BinaryOp::Pipe(None), right) => all([of(left), of(right)]),
            Term::BinOp(left, BinaryOp::Assign, right) if computing(right)?.is_empty() => {
                match &**left {
                    Term::Path(start, path) if matches!(**start, Term::Id) => {
                        let whole = path
                            .0
                            .iter()
                            .try_fold(Path::root(), |path, (part, _)| Some(path.key(field(part)?)));
                        Some(vec![whole?])
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
    of(&jaq_core::load::parse(filter, |parser| parser.term())?)
}

/// For a term that takes the record and passes it on, changed.
fn editing(term: &Term<&str>) -> Reads {
    match term {
        Term::Id => Some(Vec::new()),
        Term::BinOp(left, operator, right) => match operator {
            BinaryOp::Pipe(None) => all([editing(left), editing(right)]),
            BinaryOp::Pipe(Some(Pattern::Var(_))) => all([computing(left), editing(right)]),
            BinaryOp::Update => computing(left),
            BinaryOp::Assign | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt => {
                all([computing(left), computing(right)])
            }
            _ => None,
        },
        Term::IfThenElse(branches, otherwise) => {
            let branches =
                branches.iter().flat_map(|(condition, then)| [computing(condition), editing(then)]);
            all(branches.chain(otherwise.as_deref().map(editing)))
        }
        Term::Call("select" | "del" | "empty", arguments) => all(arguments.iter().map(computing)),
        _ => None,
    }
}

/// For a term that takes the record and gives something else.
fn computing(term: &Term<&str>) -> Reads {
    match term {
        Term::Num(_) | Term::Var(_) => Some(Vec::new()),
        Term::Call("true" | "false" | "null" | "empty" | "now", arguments)
            if arguments.is_empty() =>
        {
            Some(Vec::new())
        }
        Term::Str(None, parts) => all(parts.iter().filter_map(|part| match part {
            StrPart::Term(inner) => Some(computing(inner)),
            _ => None,
        })),
        Term::Arr(inner) => all(inner.as_deref().map(computing)),
        Term::Neg(inner) => computing(inner),
        Term::Obj(entries) => all(entries
            .iter()
            .flat_map(|(key, value)| [computing(key), value.as_ref().and_then(computing)])),
        // The right side sees only what the left has made.
        Term::BinOp(left, BinaryOp::Pipe(None), _) => computing(left),
        Term::BinOp(
            left,
            BinaryOp::Comma
            | BinaryOp::Alt
            | BinaryOp::Or
            | BinaryOp::And
            | BinaryOp::Math(_)
            | BinaryOp::Cmp(_),
            right,
        ) => all([computing(left), computing(right)]),
        Term::IfThenElse(branches, Some(otherwise)) => {
            let branches = branches.iter().flat_map(|(condition, then)| [condition, then]);
            all(branches.chain([&**otherwise]).map(computing))
        }
        Term::Path(start, path) => {
            let parts = path.0.iter().map(|(part, _)| part);
            let start = match **start {
                Term::Id => {
                    Some(vec![parts.clone().map_while(field).fold(Path::root(), Path::key)])
                }
                _ => computing(start),
            };
            let indices = parts.flat_map(|part| match part {
                Part::Index(index) => vec![index],
                Part::Range(from, to) => from.iter().chain(to).collect(),
            });
            all(indices.map(computing).chain([start]))
        }
        _ => None,
    }
}

/// `$bytes` and `$map` are in the JSON, but not in the record.
fn field<'a>(part: &Part<Term<&'a str>>) -> Option<&'a str> {
    match part {
        Part::Index(Term::Str(None, parts)) => match parts[..] {
            [StrPart::Str(name)] if !name.starts_with('$') => Some(name),
            _ => None,
        },
        _ => None,
    }
}

fn all(parts: impl IntoIterator<Item = Reads>) -> Reads {
    Some(parts.into_iter().collect::<Option<Vec<_>>>()?.concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_assignments_of_constants_to_named_fields_are_resets() {
        assert_eq!(
            super::resets(".coins = 0 | .bag.items = []"),
            Some(vec!["coins".into(), "bag/items".into()])
        );
        for filter in
            [".coins += 1", ".coins = .level", ".items[0] = 1", ".[].a = 1", "select(.a) | .b = 1"]
        {
            assert_eq!(super::resets(filter), None, "{filter}");
        }
    }

    #[test]
    fn a_filter_reads_what_it_names_or_else_everything() {
        for (filter, expected) in [
            (".coins = 0", "coins"),
            (".coins += .stats.level * 10 | del(.old, .older)", "coins old older stats/level"),
            ("select(.level > 5) | .bag[.slot].count |= . + 1", "bag level slot"),
            (".level as $level | .items |= map(select(.tier <= $level))", "items level"),
            (r#"if (.name | length) > 3 then .tag = "\(.guild)" else . end"#, "guild name tag"),
            (r#".pet = {kind: .likes, age: 0} | .counts."$map"[0] = null"#, "counts likes pet"),
            (".coins = length", "<all>"),
            (".pet = {likes}", "<all>"),
            (".[.field] = 0", "<all> field"),
            ("def select(f): .level = .coins; select(true)", "<all>"),
            ("walk(.)", "<all>"),
            (".coins", "<all>"),
        ] {
            let name = |path: playervault::Path| {
                if path.as_str().is_empty() { "<all>".into() } else { path.to_string() }
            };
            let mut reads: Vec<String> = super::of(filter).into_iter().map(name).collect();
            reads.sort();
            assert_eq!(reads.join(" "), expected, "{filter}");
        }
    }
}

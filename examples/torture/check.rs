//! Compares a vault with what `play` was told.

use std::collections::HashMap;
use std::path::Path;

use playervault::{Vault, admin};

use super::{ACCOUNTS, Outcome, Save, players, require};

pub fn run(directory: &Path, acknowledgements: &Path) -> Outcome {
    let findings = admin::verify(directory)?;
    require(findings.is_sound(), format_args!("{findings:?}"))?;
    let vault = Vault::open(directory)?;
    let (players, bank) = (players(&vault)?, vault.store("Bank")?);

    let text = std::fs::read_to_string(acknowledgements)?;
    let (mut saves, mut checked, mut was_compacting) = (HashMap::new(), 0, false);
    // The last line may have been cut short.
    for line in text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let [what, key, detail] = line.split(' ').collect::<Vec<_>>()[..] else {
            was_compacting = line == "compacting";
            continue;
        };
        if what != "pinned" && !saves.contains_key(key) {
            saves.insert(key, players.store().get::<Save>(key).wait()?.unwrap_or_default());
        }
        let holds = match what {
            "saved" => saves[key].steps >= detail.parse()?,
            "granted" => saves[key].purchases.iter().filter(|id| *id == detail).count() == 1,
            _ => bank.get_version::<i64>(key, detail.parse()?).wait()?.is_some(),
        };
        require(holds, format_args!("not so any more: {line}"))?;
        checked += 1;
    }

    let balances = ACCOUNTS.map(|key| bank.get::<i64>(key).wait().map(Option::unwrap_or_default));
    let sum: i64 = balances.into_iter().sum::<Result<_, _>>()?;
    require(sum == 0, format_args!("half a transfer: the accounts add up to {sum}"))?;
    let findings = vault.verify().wait()?;
    require(findings.is_sound(), format_args!("after recovery: {findings:?}"))?;
    require(checked > 0, "nothing was acknowledged, so nothing was checked")?;
    let during = if was_compacting { ", during a compaction" } else { "" };
    println!("all {checked} acknowledgements hold{during}");
    Ok(())
}

use std::iter;

use anyhow::Result;
use playervault::Role;
use serde::Serialize;
use serde_json::json;

use crate::NotFound;
use crate::api_keys::{self, ApiKeys, KeyHash, KeyRole};
use crate::args::{WriteArgs, unrecorded};
use crate::context::Context;
use crate::output::{Row, note};

#[derive(clap::Subcommand)]
pub enum ApiKey {
    /// Make a key, and print it; it cannot be shown again
    #[command(mut_arg("reason", unrecorded))]
    Create {
        /// Who or what uses it; the history shows this beside its changes
        #[arg(value_parser = key_name)]
        name: String,
        /// What it may do
        #[arg(long, value_enum)]
        role: KeyRole,
        #[command(flatten)]
        write: WriteArgs,
    },
    /// List the keys' names and roles
    List,
    /// End a key; a running `serve` refuses it within about a second
    #[command(mut_arg("reason", unrecorded))]
    Revoke {
        /// The key's name
        #[arg(value_parser = key_name)]
        name: String,
        #[command(flatten)]
        _write: WriteArgs,
    },
}

#[derive(Serialize)]
struct Listed {
    name: String,
    role: KeyRole,
    created: String,
    created_by: String,
}

fn key_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if !is_plain || !(1..=64).contains(&name.len()) {
        return Err("a name is 1 to 64 letters, digits, dots, dashes and underscores");
    }
    Ok(name.into())
}

impl ApiKey {
    pub fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Create { name, role, write } => {
                let (vault, secret) = (context.open_as(Role::Visitor)?, api_keys::new_secret()?);
                ApiKeys::of(&vault)?.add(api_keys::ApiKey {
                    name: name.clone(),
                    role,
                    hash: KeyHash::of(secret.as_bytes()),
                    created: vault.now(),
                    created_by: write.note().actor,
                })?;
                note("Keep this key now: the vault has only its hash.");
                context.out.outcome(&json!({"name": name, "role": role, "key": secret}), &secret)
            }
            Self::List => {
                let all = ApiKeys::of(&context.vault()?)?.all().wait()?.unwrap_or_default();
                context.out.list(iter::once(Ok(all.into_iter().map(Listed::from).collect())))
            }
            Self::Revoke { name, .. } => {
                if !ApiKeys::of(&context.vault()?)?.revoke(name.clone())? {
                    return Err(NotFound(format!("there is no API key named {name:?}")).into());
                }
                context.out.outcome(&json!({"revoked": name}), format_args!("Revoked {name:?}."))
            }
        }
    }
}

impl From<api_keys::ApiKey> for Listed {
    fn from(api_keys::ApiKey { name, role, created, created_by, .. }: api_keys::ApiKey) -> Self {
        Self { name, role, created: created.to_string(), created_by }
    }
}

impl Row for Listed {
    const HEADER: &[&str] = &["NAME", "ROLE", "CREATED", "BY"];

    fn cells(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            self.role.to_string(),
            self.created.clone(),
            self.created_by.clone(),
        ]
    }
}

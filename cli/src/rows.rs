//! Stores, keys, versions, trades and receipts, as both the tool and the console list them.

use playervault::{Document, KeyInfo, ListedKey, Purchase, Receipt, ReceiptKind, StoreInfo};
use serde::Serialize;

#[derive(Serialize)]
pub struct StoreRow {
    pub store: String,
    pub keys: u64,
    pub deleted_keys: u64,
    pub size: u64,
    pub created: String,
    pub updated: String,
}

impl From<StoreInfo> for StoreRow {
    fn from(info: StoreInfo) -> Self {
        Self {
            store: info.name,
            keys: info.keys,
            deleted_keys: info.deleted_keys,
            size: info.bytes,
            created: info.created.to_string(),
            updated: info.updated.to_string(),
        }
    }
}

#[derive(Serialize)]
pub struct KeyRow {
    pub key: String,
    pub version: u64,
    pub time: String,
    pub deleted: bool,
    pub size: u64,
}

impl From<ListedKey> for KeyRow {
    fn from(ListedKey { key, info, .. }: ListedKey) -> Self {
        let (version, time) = (info.version(), info.updated().to_string());
        Self { key, version, time, deleted: info.is_deleted(), size: info.size() }
    }
}

#[derive(Serialize)]
pub struct VersionRow {
    pub version: u64,
    pub time: String,
    pub causes: Vec<String>,
    pub deleted: bool,
    pub size: u64,
    pub pinned: bool,
    pub actor: Option<String>,
    pub reason: Option<String>,
}

impl From<&KeyInfo> for VersionRow {
    fn from(info: &KeyInfo) -> Self {
        Self {
            version: info.version(),
            time: info.updated().to_string(),
            causes: info.causes().iter().map(|cause| cause.to_string()).collect(),
            deleted: info.is_deleted(),
            size: info.size(),
            pinned: info.is_pinned(),
            actor: info.admin().map(|note| note.actor.clone()),
            reason: info.admin().and_then(|note| note.reason.clone()),
        }
    }
}

#[derive(Serialize)]
pub struct TradeRow {
    pub version: u64,
    pub time: String,
    pub causes: Vec<String>,
    /// A transform of several keys and a restore with partners have none.
    pub id: Option<String>,
    /// `None` for one that has been erased.
    pub partners: Vec<Option<Partner>>,
    pub gifts: Vec<String>,
}

#[derive(Serialize)]
pub struct Partner {
    pub store: String,
    pub scope: String,
    pub key: String,
}

impl TradeRow {
    /// `None` for a version that no trade made.
    pub fn of(info: &KeyInfo) -> Option<Self> {
        let partner = |(store, scope, key): (&str, &str, &str)| Partner {
            store: store.into(),
            scope: scope.into(),
            key: key.into(),
        };
        let is_traded = info.linked().next().is_some() || !info.gifts().is_empty();
        is_traded.then(|| Self {
            version: info.version(),
            time: info.updated().to_string(),
            causes: info.causes().iter().map(|cause| cause.to_string()).collect(),
            id: info.trade().map(|id| id.to_string()),
            partners: info.linked().map(|key| key.map(partner)).collect(),
            gifts: info.gifts().into(),
        })
    }
}

#[derive(Serialize)]
pub struct ReceiptRow {
    pub id: String,
    pub kind: &'static str,
    pub key: String,
    pub product: String,
    pub quantity: u32,
    pub time: String,
    pub delivered: bool,
    pub refunded: bool,
    pub withheld: bool,
    pub source: Option<String>,
    pub payload: Option<Document>,
    pub actor: Option<String>,
    pub reason: Option<String>,
}

impl ReceiptRow {
    pub fn state(&self) -> &'static str {
        match (self.refunded, self.delivered) {
            (true, _) => "refunded",
            _ if self.withheld => "withheld",
            (false, true) => "delivered",
            (false, false) => "pending",
        }
    }
}

pub fn kind_name(kind: ReceiptKind) -> &'static str {
    match kind {
        ReceiptKind::Gift => "gift",
        ReceiptKind::Refund => "refund",
        _ => "purchase",
    }
}

impl From<Purchase> for ReceiptRow {
    fn from(Purchase { receipt, recorded, granted, refunded, withheld, .. }: Purchase) -> Self {
        let Receipt { id, kind, player, product, quantity, source, payload, admin, .. } = receipt;
        let (actor, reason) = admin.map(|note| (note.actor, note.reason)).unzip();
        Self {
            id,
            kind: kind_name(kind),
            key: player.key(),
            product,
            quantity,
            time: recorded.to_string(),
            delivered: granted && !withheld,
            withheld,
            refunded: refunded && kind != ReceiptKind::Refund,
            source,
            payload,
            actor,
            reason: reason.flatten(),
        }
    }
}

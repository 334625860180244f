//! What callers, the writer and upkeep share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;

use super::Settings;
use super::disk::{Disk, Space};
use super::doubt::Doubt;
use super::gate::Gate;
use super::index::Index;
use super::log::{Appender, Segments};
use super::publish::Publisher;
use super::recovery::{Recovered, Site};
use super::upkeep::{Chores, Keeper, Schedule};
use super::versions::Versions;
use super::vigil::Vigil;
use crate::backend::watchers::Watchers;
use crate::error::Result;
use crate::host::Host;
use crate::record::{Address, Barriers, Revision};

pub(super) struct Engine {
    pub(super) host: Host,
    pub(super) settings: Settings,
    pub(super) disk: Arc<dyn Disk>,
    pub(super) space: Arc<Space>,
    pub(super) segments: Arc<Segments>,
    /// A group is handed over before this is unlocked.
    pub(super) appender: Mutex<Appender>,
    pub(super) index: Index,
    pub(super) versions: Versions,
    pub(super) gate: Gate,
    pub(super) vigil: Vigil,
    pub(super) doubt: Doubt,
    pub(super) publisher: Publisher,
    pub(super) chores: Chores,
    pub(super) watchers: Watchers,
    /// The pins that a compaction under way may not have seen in the index.
    pub(super) late_pins: Mutex<BTreeSet<(Address, u64)>>,
    /// `None` until they are read, and again from each change on.
    pub(super) barriers: Mutex<Option<Barriers>>,
    pub(super) last_revision: AtomicU64,
    /// Leases up to this revision belong to an earlier owner of the directory.
    pub(super) revision_at_open: Revision,
}

impl Engine {
    pub(super) fn open(
        site: &Site,
        settings: Settings,
        host: Host,
    ) -> Result<(Arc<Self>, Schedule)> {
        let Recovered { manifest, is_saved, archive, segments, space, appender, index } =
            site.recover(settings, &host)?;
        let revision_at_open = index.last_revision();
        let engine = Arc::new(Self {
            host,
            settings,
            disk: site.disk.clone(),
            space,
            versions: Versions::new(segments.clone(), archive, settings.cache_bytes),
            segments,
            appender: Mutex::new(appender),
            index,
            gate: Gate::default(),
            vigil: Vigil::default(),
            doubt: Doubt::default(),
            publisher: Publisher::default(),
            chores: Chores::default(),
            watchers: Watchers::default(),
            late_pins: Mutex::default(),
            barriers: Mutex::default(),
            last_revision: AtomicU64::new(revision_at_open.0),
            revision_at_open,
        });
        Ok((engine.clone(), Schedule::new(Keeper::new(engine, manifest, is_saved))))
    }
}

//! When freed blocks serve again, and when cached memory goes back.
//!
//! A free puts its block in quarantine. On a GPU only a wait for the whole device shows that no
//! library's stream can touch it any more. That wait is made within a free, where the vendor's own
//! would wait too, and clears the whole quarantine.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::Memory;
use super::policy::{Guard, Place, Pressure};
use crate::base::sync;
use crate::base::sync::atomic::Ordering;
use crate::device::Reclaim;
use crate::driver::{Address, MemoryKind};
use crate::lifecycle::{self, AtWork};
use crate::stream::{Activity, Fence, IfBusy, Synchronized, is_in_host_task};
use crate::{Device, Result};

/// A cache that goes unused for one or two such periods goes back.
const PERIOD: Duration = Duration::from_millis(250);
/// How long a call that ran out of memory waits for work that may be waiting for that call.
const SHORT_PATIENCE: Duration = Duration::from_millis(100);

/// The work that could touch a freed block.
#[derive(Clone, Default)]
pub(super) struct Quarantine {
    /// The devices that must be waited for as a whole, each with the moment of the free.
    devices: SmallVec<[(Arc<Activity>, u64); 1]>,
    /// Our work on the others.
    pub fence: Fence,
}

impl From<Fence> for Quarantine {
    fn from(fence: Fence) -> Self {
        Self { devices: SmallVec::new(), fence }
    }
}

impl Guard for Quarantine {
    fn is_complete(&self) -> bool {
        self.devices.iter().all(|(activity, moment)| activity.has_passed(*moment)) && self.fence.is_complete()
    }

    fn poll(&self, patience: Duration) -> bool {
        sync::poll(patience, || self.synchronize(IfBusy::GiveUp) && self.fence.is_complete())
    }

    fn wait(&self, patience: Duration) -> bool {
        // A host task may be waiting for itself.
        let patience = if is_in_host_task() { patience.min(SHORT_PATIENCE) } else { patience };
        self.synchronize(IfBusy::Wait(patience))
            && match patience {
                Duration::MAX => self.fence.wait().is_ok(),
                _ => sync::poll(patience, || self.fence.is_complete()),
            }
    }
}

impl Quarantine {
    fn synchronize(&self, if_busy: IfBusy) -> bool {
        self.devices.iter().all(|(activity, moment)| {
            let synchronize = || activity.synchronize(if_busy).is_some();
            activity.has_passed(*moment) || activity.device().platform().keeping_current(synchronize)
        })
    }
}

impl Memory {
    /// Frees a block of this context behind all work so far. `false` if the address is not in its pools.
    pub(super) fn free_own(&self, address: Address) -> Result<bool> {
        let Some(block) = self.allocator.block_at(address)? else { return Ok(false) };
        let users = || self.allocator.storage.users(block.place);
        let waited_for = users().filter(|activity| activity.has_implicit_waits());
        let devices: SmallVec<_> = waited_for.map(|activity| (activity.clone(), activity.now())).collect();
        let fence = self.runtime.fence_over(|activity| !devices.iter().any(|(own, _)| Arc::ptr_eq(own, activity)));
        let quarantine = Quarantine { devices, fence };
        let is_needed = !quarantine.devices.is_empty() || !quarantine.fence.is_empty();

        let if_busy = match self.retire(&block, Some(&quarantine).filter(|_| is_needed), None)? {
            Pressure::Full if self.runtime.releases_wait() => IfBusy::Wait(Duration::MAX),
            Pressure::None if !users().any(|activity| activity.has_chores()) => return Ok(true),
            _ => IfBusy::GiveUp,
        };
        if matches!(if_busy, IfBusy::Wait(_)) && quarantine.devices.is_empty() && !self.runtime.is_in_host_task() {
            quarantine.fence.wait()?;
        }
        self.tidy_after_waiting_for(users(), if_busy);
        Ok(true)
    }

    fn tidy_after_waiting_for<'a>(&self, devices: impl Iterator<Item = &'a Arc<Activity>>, if_busy: IfBusy) {
        self.platform().keeping_current(|| {
            let waited: SmallVec<[(&Arc<Activity>, Synchronized<'_>); 2]> =
                devices.filter_map(|activity| Some((activity, activity.synchronize(if_busy)?))).collect();
            let was_waited_for = |user| waited.iter().any(|(activity, _)| Arc::ptr_eq(activity, user));
            self.allocator.tidy(&|place| self.allocator.storage.users(place).all(was_waited_for));
        });
        self.watch();
    }

    /// Takes back the blocks whose work is known to have ended, and gives back what can go without
    /// a wait. It costs one load if there is neither.
    #[inline]
    pub(super) fn tidy(&self) {
        if self.allocator.is_untidy() && !lifecycle::is_forked() {
            self.allocator.tidy(&|_| false);
            self.watch();
        }
    }

    /// The same, and what the context's releases had to leave for a moment when its devices are idle.
    /// That may wait for other libraries' work.
    fn settle(&self) {
        self.tidy();
        if !lifecycle::is_forked()
            && (self.allocator.is_full() || self.runtime.used().any(|activity| activity.has_deferred()))
        {
            self.tidy_after_waiting_for(self.runtime.used(), IfBusy::GiveUp);
        }
    }

    /// Lets freed blocks serve again if our streams are idle. That may wait for other libraries' work.
    pub(super) fn clear_quarantine(&self) {
        if self.allocator.has_quarantined(|quarantine| !quarantine.devices.is_empty()) {
            self.tidy_after_waiting_for(self.runtime.used(), IfBusy::GiveUp);
        }
    }

    /// Follows a user's wait. Where releases wait, they leave nothing that this wait must do.
    #[inline]
    pub(crate) fn note_wait(&self) {
        if self.runtime.releases_wait() { self.tidy() } else { self.settle() }
    }

    /// Starts the trimmer's thread, if the pools hold more than they would at rest.
    pub(super) fn watch(&self) {
        if cfg!(loom) || self.is_watched.load(Ordering::Acquire) || !self.begin_watch() {
            return;
        }
        // The thread keeps no context's memory alive while it sleeps.
        let this = self.this.clone();
        let end_period =
            move || AtWork::begin().is_some_and(|_at_work| this.upgrade().is_some_and(|it| it.end_period()));
        let started = lifecycle::spawn("trimmer", move || {
            std::thread::sleep(PERIOD);
            while end_period() {
                std::thread::sleep(PERIOD);
            }
        });
        self.is_watched.fetch_and(started.is_ok(), Ordering::AcqRel);
    }

    fn begin_watch(&self) -> bool {
        self.allocator.is_restless() && !self.is_watched.swap(true, Ordering::AcqRel)
    }

    /// Ends one of the trimmer's periods, and says whether it is to come again.
    fn end_period(&self) -> bool {
        self.allocator.decay();
        self.allocator.tidy(&|_| false);
        if self.allocator.is_full() {
            let deserted: Vec<_> = self.runtime.used().filter(|activity| activity.is_deserted()).collect();
            self.tidy_after_waiting_for(deserted.into_iter(), IfBusy::GiveUp);
        }
        self.is_watched.store(false, Ordering::Release);
        self.begin_watch()
    }
}

/// Has every context give back what an allocation in `place` could use, and says whether any did.
pub(super) fn relieve(device: &Device, place: Place, amount: Reclaim, patience: Duration) -> bool {
    let mut has_helped = false;
    for memory in Memory::all_of(device.platform()) {
        has_helped |= memory.allocator.relieve(place, amount, patience);
        if amount == Reclaim::Everything {
            has_helped |= memory.runtime.activities().any(|own| own.device() == device && own.clear_stock());
        }
    }
    has_helped
}

/// The same for a driver call other than an allocation, whose caller may hold a stream's lock.
pub(super) fn make_room(device: &Device, amount: Reclaim) -> bool {
    relieve(device, Place { kind: MemoryKind::Device, device: device.id() }, amount, SHORT_PATIENCE)
}

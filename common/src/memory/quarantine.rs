//! The work that could touch a freed block.
//!
//! On a GPU only a wait for the whole device shows that no library's stream can touch it any more.

use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::policy::LastUse;
use crate::base::sync;
use crate::device::OUT_OF_MEMORY_TIMEOUT;
use crate::stream::{Activity, Fence, IfBusy, is_in_host_task};

#[derive(Clone, Default)]
pub(crate) struct Quarantine {
    /// The devices that must be waited for as a whole, each with the moment of the free.
    pub devices: SmallVec<[(Arc<Activity>, u64); 1]>,
    /// Our work on the others.
    pub fence: Fence,
}

impl From<Fence> for Quarantine {
    fn from(fence: Fence) -> Self {
        Self { devices: SmallVec::new(), fence }
    }
}

impl LastUse for Quarantine {
    fn is_complete(&self) -> bool {
        self.devices.iter().all(|(activity, moment)| activity.has_passed(*moment)) && self.fence.is_complete()
    }

    fn poll(&self, timeout: Duration) -> bool {
        sync::poll(timeout, || self.synchronize(IfBusy::GiveUp) && self.fence.is_complete())
    }

    fn wait(&self, timeout: Duration) -> bool {
        // A host task may be waiting for itself.
        let timeout = if is_in_host_task() { timeout.min(OUT_OF_MEMORY_TIMEOUT) } else { timeout };
        self.synchronize(IfBusy::Wait(timeout))
            && match timeout {
                Duration::MAX => self.fence.wait().is_ok(),
                _ => sync::poll(timeout, || self.fence.is_complete()),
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

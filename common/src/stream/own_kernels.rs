//! The core's own module on a device.
//!
//! Loading a module may wait for the whole device. Where it does, this one is loaded when the device
//! has just been waited for, and never because a fill needs it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use crate::base::sync::Mutex;
use crate::device::kernel_cache;
use crate::device::native::{NativeFunction, NativeModule};
use crate::driver::RawFunction;
use crate::{Device, ErrorKind, Result, error, log};

/// The source of the kernels behind wide fills. Adapters ship it ready-built.
pub const FILL_KERNELS: &str = include_str!("../../kernels/fill.cu");

const SPARES: usize = 3;

#[derive(Default)]
pub(crate) struct OwnKernels {
    /// `None` if the device cannot have them.
    loaded: OnceLock<Option<Loaded>>,
    /// Copies that serve only to be unloaded, for [`Activity::is_deserted`](super::Activity::is_deserted).
    spares: Mutex<Vec<NativeModule>>,
}

struct Loaded {
    image: Cow<'static, [u8]>,
    /// For one row, and for several.
    fills: [NativeFunction; 2],
}

impl OwnKernels {
    /// A fill kernel, if the module is loaded.
    pub(crate) fn fill(&self, several_rows: bool) -> Option<RawFunction> {
        Some(self.loaded.get()?.as_ref()?.fills[usize::from(several_rows)].for_launch())
    }

    /// The kernel that a graph has until it is given another.
    pub(crate) fn placeholder(&self) -> Option<RawFunction> {
        Some(self.loaded.get()?.as_ref()?.fills[0].raw())
    }

    /// Loads the module, unless that was done or cannot be.
    pub(crate) fn load(&self, device: &Device) {
        if self.loaded.get().is_some() {
            return;
        }
        match self.try_load(device).inspect_err(|error| log!(Debug, "the fill kernels did not load: {error}")) {
            Ok(loaded) => _ = self.loaded.set(Some(loaded)),
            Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::BuildFailed) => {
                _ = self.loaded.set(None)
            }
            Err(_) => {}
        }
    }

    pub(super) fn restock(&self, device: &Device) {
        self.load(device);
        let Some(Some(loaded)) = self.loaded.get() else { return };
        while self.spares.lock().len() < SPARES {
            let Ok((spare, _)) = NativeModule::load(device, &loaded.image, &[]) else { return };
            self.spares.lock().push(spare);
        }
    }

    pub(super) fn take_spare(&self) -> Option<NativeModule> {
        self.spares.lock().pop()
    }

    fn try_load(&self, device: &Device) -> Result<Loaded> {
        let load =
            |image: Cow<'static, [u8]>| NativeModule::load(device, &image, &[]).map(|(module, _)| (module, image));
        let shipped = device.platform().driver().fill_kernels(device.id()).map(|image| load(image.into()));
        let (module, image) = match shipped {
            Some(Ok(loaded)) => loaded,
            Some(Err(error)) if error.kind() != ErrorKind::InvalidBinary => return Err(error),
            _ => load(kernel_cache::compile(device, FILL_KERNELS, &[])?.binary.into())?,
        };
        let module = Arc::new(module);
        let find =
            |name| module.function(name)?.ok_or_else(|| error!(InvalidBinary, "the adapter's fill image lacks {name}"));
        Ok(Loaded { image, fills: [find("urox_fill")?, find("urox_fill_rows")?] })
    }
}

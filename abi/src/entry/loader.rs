//! The calls that are the loader's own, for `liburox.so`, which has no loader in front of it.

use urox_common::handle::{Handle, Object};

use super::{adapter, references};
use crate::Registration;
use crate::c::{self, LoaderConfigInfo as Info};
use crate::failure::{Failure, Result};
use crate::ffi::{Answered, Out, Query};

/// A configuration holds nothing, since there are no layers to choose.
pub(crate) struct ConfigObject;

type Config = Handle<ConfigObject>;

impl Object for ConfigObject {
    const TAG: [u8; 4] = *b"conf";
    const NAME: &'static str = "loader configuration";
}

/// Names the adapters of a library that exports the calls themselves.
pub fn init_library(adapters: &'static [Registration]) {
    adapter::register(adapters);
}

/// Drivers open on first use, so nothing is left to start.
pub(crate) fn init(_: c::DeviceInitFlags, _: Option<&Config>) -> Result {
    Ok(())
}

/// Some programs call on after this, so nothing stops.
pub(crate) fn tear_down() -> Result {
    Ok(())
}

pub(crate) fn create_config(out: Out<c::LoaderConfigHandle>) -> Result {
    out.give(Config::wrap(ConfigObject))
}

pub(crate) fn config_info(config: &Config, info: Info, query: Query) -> Result<Answered> {
    match info {
        Info::AVAILABLE_LAYERS => query.text(""),
        Info::REFERENCE_COUNT => query.put(references(config)),
        other => Err(Failure::unhandled(other)),
    }
}

pub(crate) fn enable_layer(_: &Config, name: &str) -> Result {
    Err(failure!(ERROR_LAYER_NOT_PRESENT, "there is no layer {name:?}: urox checks arguments without one"))
}

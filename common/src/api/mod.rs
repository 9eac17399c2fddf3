//! Queues, events and graphs, which all refer to each other.

pub(crate) mod callbacks;
pub(crate) mod event;
pub(crate) mod graph;
pub(crate) mod lent_events;
pub(crate) mod queue;

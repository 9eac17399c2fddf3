//! A buffer's memory on each device, and the copies between them.

use std::ops::Range;
use std::sync::OnceLock;

use super::validity::Validity;
use super::{Access, BufferOptions, Mapping};
use crate::api::queue::{Manner, Submission, Traffic};
use crate::base::sync::Mutex;
use crate::command::operation::Sink;
use crate::device::native::Ownership;
use crate::driver::{Address, Command, MemoryKind};
use crate::stream::Position;
use crate::{Context, Device, Order, Queue, QueueFlags, Result, error, lifecycle, log};

/// What a buffer and its sub-buffers share.
pub(super) struct Storage {
    pub(super) context: Context,
    pub(super) bytes: usize,
    /// The user's memory, which holds the contents until their first use, and in which maps appear.
    pub(super) mirror: Option<Address>,
    pub(super) mappings: Mutex<Vec<Mapping>>,
    home: Home,
    /// The slot of the device whose memory was imported, and is not ours to free.
    lender: Option<usize>,
}

enum Home {
    /// The context has one device.
    Device(Address),
    /// The same, to be filled from the mirror at its first use.
    Mirrored {
        base: Address,
        filled: OnceLock<()>,
        filling: Mutex<()>,
    },
    /// Every device reaches it there.
    Host(Address),
    Several(Box<Replicas>),
}

struct Replicas {
    /// For each device, from its first use. Set under the lock.
    bases: Vec<OnceLock<Address>>,
    state: Mutex<ReplicaState>,
}

struct ReplicaState {
    validity: Validity,
    /// The first contents, until a device gets them.
    contents: Option<Vec<u8>>,
    /// For each device, the migrations to it that may be unfinished. No user's event covers those.
    arrivals: Vec<Vec<Position>>,
}

impl Storage {
    pub(super) fn new(
        context: &Context,
        bytes: usize,
        options: BufferOptions<'_>,
        mirror: Option<Address>,
    ) -> Result<Self> {
        let (device, contents) = (context.any_device(), options.contents.map(address_of));
        let home = if options.on_host {
            Home::Host(allocate(context, device, MemoryKind::Host, bytes, contents)?)
        } else if context.devices().len() == 1 {
            let base = allocate(context, device, MemoryKind::Device, bytes, contents)?;
            match mirror {
                Some(_) => Home::Mirrored { base, filled: OnceLock::new(), filling: Mutex::default() },
                None => Home::Device(base),
            }
        } else {
            let contents = options.contents.map(try_copy).transpose()?;
            Home::Several(Replicas::new(context, Validity::new(bytes, None), contents))
        };
        Ok(Self { context: context.clone(), bytes, mirror, mappings: Mutex::default(), home, lender: None })
    }

    pub(super) fn import(
        context: &Context,
        device: &Device,
        address: Address,
        bytes: usize,
        ownership: Ownership,
    ) -> Result<Self> {
        let slot = context.runtime.slot(device)?;
        let home = if context.devices().len() == 1 {
            Home::Device(address)
        } else {
            let replicas = Replicas::new(context, Validity::new(bytes, Some(slot)), None);
            replicas.bases[slot].get_or_init(|| address);
            Home::Several(replicas)
        };
        let lender = (ownership == Ownership::Borrowed).then_some(slot);
        Ok(Self { context: context.clone(), bytes, mirror: None, mappings: Mutex::default(), home, lender })
    }

    /// Its address if it lives in host memory.
    pub(super) fn on_host(&self) -> Option<Address> {
        if let Home::Host(base) = self.home { Some(base) } else { None }
    }

    /// Its address on a device, where it is allocated and given its first contents now if need be.
    pub(super) fn base_on(&self, slot: usize) -> Result<Address> {
        let replicas = match &self.home {
            Home::Device(base) | Home::Host(base) => return Ok(*base),
            Home::Mirrored { base, filled, .. } if filled.get().is_some() => return Ok(*base),
            Home::Mirrored { base, filled, filling } => {
                let _filling = filling.lock();
                if let (None, Some(mirror)) = (filled.get(), self.mirror) {
                    upload(&self.context, &self.context.devices()[slot], *base, mirror, self.bytes)?;
                    filled.get_or_init(|| ());
                }
                return Ok(*base);
            }
            Home::Several(replicas) => replicas,
        };
        if let Some(base) = replicas.bases[slot].get() {
            return Ok(*base);
        }
        let mut state = replicas.state.lock();
        if let Some(base) = replicas.bases[slot].get() {
            return Ok(*base);
        }
        let device = &self.context.devices()[slot];
        let is_first_use = replicas.bases.iter().all(|base| base.get().is_none());
        let contents = state.contents.as_deref().map(address_of).or(self.mirror).filter(|_| is_first_use);
        let base = allocate(&self.context, device, MemoryKind::Device, self.bytes, contents)?;
        if contents.is_some() {
            (state.contents, state.validity) = (None, Validity::new(self.bytes, Some(slot)));
        }
        Ok(*replicas.bases[slot].get_or_init(|| base))
    }

    /// Queues the copies that make `bytes` current on the submission's device. They follow the
    /// command's own dependencies, which by UR's rules cover every earlier write.
    pub(super) fn migrate(&self, submission: &Submission<'_>, bytes: Range<usize>, access: Access) -> Result<()> {
        let Home::Several(replicas) = &self.home else { return Ok(()) };
        let slot = submission.target().slot;
        let base = |slot: usize| replicas.bases[slot].get().copied().expect("a holder or a target has memory");
        let mut state = replicas.state.lock();
        state.arrivals[slot].retain(|arrival| !arrival.is_complete().unwrap_or(false));

        let missing = state.validity.missing(&bytes, slot);
        let involved = missing.iter().map(|&(_, source)| source).chain([slot]);
        let awaited: Vec<Position> = involved.flat_map(|slot| state.arrivals[slot].iter().cloned()).collect();
        if !(missing.is_empty() && awaited.is_empty()) {
            let mut writer = submission.write_after(&awaited)?;
            for (part, source) in &missing {
                writer.enqueue(&Command::Copy {
                    to: base(slot) + part.start,
                    from: base(*source) + part.start,
                    bytes: part.len(),
                })?;
            }
            if !missing.is_empty() {
                // It waited for the earlier arrivals, so it stands for them too.
                state.arrivals[slot] = vec![writer.position()?];
            }
        }
        state.validity.note_use(&bytes, slot, access);
        Ok(())
    }

    /// Brings what other devices wrote to the device in `slot`, behind all work so far.
    fn write_back(&self, slot: usize) -> Result<()> {
        let Home::Several(replicas) = &self.home else { return Ok(()) };
        if lifecycle::is_exiting() || replicas.state.lock().validity.missing(&(0..self.bytes), slot).is_empty() {
            return Ok(());
        }
        let queue = Queue::new(&self.context, &self.context.devices()[slot], QueueFlags::IMMEDIATE)?;
        let fence = self.context.runtime.fence().positions()?;
        // The owner has no event to wait for, so we wait. A host task would be waiting for itself.
        let order = Order { blocking: !self.context.runtime.is_in_host_task(), ..Order::default() };
        let manner = Manner { also_after: &fence, ..Manner::default() };
        queue
            .run(order, Traffic::Transfer, manner, |submission| self.migrate(submission, 0..self.bytes, Access::Read))
            .map(drop)
    }

    pub(super) fn free(&self, address: Address) {
        if let Err(error) = self.context.memory.free(address) {
            log!(Debug, "a buffer's memory was not freed: {error}");
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.lender.map(|slot| self.write_back(slot)) {
            log!(Error, "a buffer's contents were not written back to its native memory: {error}");
        }
        let bases: Vec<Option<Address>> = match &self.home {
            Home::Device(base) | Home::Mirrored { base, .. } | Home::Host(base) => vec![Some(*base)],
            Home::Several(replicas) => replicas.bases.iter().map(|base| base.get().copied()).collect(),
        };
        let owned = bases.into_iter().enumerate().filter_map(|(slot, base)| base.filter(|_| Some(slot) != self.lender));
        let staging = std::mem::take(self.mappings.get_mut()).into_iter().filter_map(|mapping| mapping.staging());
        owned.chain(staging).for_each(|address| self.free(address));
    }
}

impl Replicas {
    fn new(context: &Context, validity: Validity, contents: Option<Vec<u8>>) -> Box<Self> {
        let devices = context.devices().len();
        let state = Mutex::new(ReplicaState { validity, contents, arrivals: vec![Vec::new(); devices] });
        Box::new(Self { bases: vec![OnceLock::new(); devices], state })
    }
}

/// Allocates, and waits until `contents` are there.
fn allocate(
    context: &Context,
    device: &Device,
    kind: MemoryKind,
    bytes: usize,
    contents: Option<Address>,
) -> Result<Address> {
    let to = context.memory.allocate(device, kind, bytes)?;
    let uploaded = contents.map_or(Ok(()), |from| upload(context, device, to, from, bytes));
    uploaded.map(|()| to).inspect_err(|_| _ = context.memory.free(to))
}

fn upload(context: &Context, device: &Device, to: Address, from: Address, bytes: usize) -> Result<()> {
    let queue = Queue::new(context, device, QueueFlags::IMMEDIATE)?;
    let copy = Command::Copy { to, from, bytes };
    let sent = queue.run(Order::default(), Traffic::Transfer, Manner::default(), |submission| submission.push(&copy));
    // The contents are only borrowed, so a wait that fails is tried once more.
    let waited = queue.finish().or_else(|_| queue.finish());
    sent.and(waited)
}

fn address_of(contents: &[u8]) -> Address {
    contents.as_ptr() as Address
}

fn try_copy(contents: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(contents.len())
        .map_err(|_| error!(OutOfHostMemory, "no room to keep {} bytes", contents.len()))?;
    copy.extend_from_slice(contents);
    Ok(copy)
}

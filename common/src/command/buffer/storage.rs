//! A buffer's memory on each device, and the copies between them.

use std::ops::Range;
use std::sync::OnceLock;

use super::validity::Validity;
use super::{Access, BufferOptions, Mapping};
use crate::base::sync::Mutex;
use crate::command::operation::{Sink, Target};
use crate::command::submission::Submission;
use crate::device::native::Ownership;
use crate::driver::{Address, Command, MemoryKind};
use crate::stream::Position;
use crate::{Context, Device, Result, error, lifecycle, log};

/// What a buffer and its sub-buffers share.
pub(super) struct BufferStorage {
    pub(super) context: Context,
    pub(super) bytes: usize,
    /// The user's memory, which holds the contents until their first use, and in which maps appear.
    pub(super) mirror: Option<Address>,
    pub(super) mappings: Mutex<Vec<Mapping>>,
    home: Home,
    /// The device whose memory was imported, and is not ours to free.
    lender: Option<Device>,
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
    /// For each device of the platform, from its first use. Set under the lock.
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

impl BufferStorage {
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
        context.state.on(device)?;
        let index = device.id().index();
        let home = if context.devices().len() == 1 {
            Home::Device(address)
        } else {
            let replicas = Replicas::new(context, Validity::new(bytes, Some(index)), None);
            replicas.bases[index].get_or_init(|| address);
            Home::Several(replicas)
        };
        let lender = (ownership == Ownership::Borrowed).then(|| device.clone());
        Ok(Self { context: context.clone(), bytes, mirror: None, mappings: Mutex::default(), home, lender })
    }

    /// Its address if it lives in host memory.
    pub(super) fn on_host(&self) -> Option<Address> {
        if let Home::Host(base) = self.home { Some(base) } else { None }
    }

    /// Its address on a device, where it is allocated and given its first contents now if need be.
    pub(super) fn base_on(&self, device: &Device) -> Result<Address> {
        let index = device.id().index();
        let replicas = match &self.home {
            Home::Device(base) | Home::Host(base) => return Ok(*base),
            Home::Mirrored { base, filled, .. } if filled.get().is_some() => return Ok(*base),
            Home::Mirrored { base, filled, filling } => {
                let _filling = filling.lock();
                if let (None, Some(mirror)) = (filled.get(), self.mirror) {
                    upload(&self.context, device, *base, mirror, self.bytes)?;
                    filled.get_or_init(|| ());
                }
                return Ok(*base);
            }
            Home::Several(replicas) => replicas,
        };
        if let Some(base) = replicas.bases[index].get() {
            return Ok(*base);
        }
        let mut state = replicas.state.lock();
        if let Some(base) = replicas.bases[index].get() {
            return Ok(*base);
        }
        let is_first_use = replicas.bases.iter().all(|base| base.get().is_none());
        let contents = state.contents.as_deref().map(address_of).or(self.mirror).filter(|_| is_first_use);
        let base = allocate(&self.context, device, MemoryKind::Device, self.bytes, contents)?;
        if contents.is_some() {
            (state.contents, state.validity) = (None, Validity::new(self.bytes, Some(index)));
        }
        Ok(*replicas.bases[index].get_or_init(|| base))
    }

    /// Queues the copies that make `bytes` current on the submission's device. They follow the
    /// command's own dependencies, which by UR's rules cover every earlier write.
    pub(super) fn migrate(&self, submission: &Submission<'_>, bytes: Range<usize>, access: Access) -> Result<()> {
        let Home::Several(replicas) = &self.home else { return Ok(()) };
        let index = submission.target().device.id().index();
        let base = |index: usize| replicas.bases[index].get().copied().expect("a holder or a target has memory");
        let mut state = replicas.state.lock();
        state.arrivals[index].retain(|arrival| !arrival.is_complete().unwrap_or(false));

        let missing = state.validity.missing(&bytes, index);
        let involved = missing.iter().map(|&(_, source)| source).chain([index]);
        let awaited: Vec<Position> = involved.flat_map(|index| state.arrivals[index].iter().cloned()).collect();
        if !(missing.is_empty() && awaited.is_empty()) {
            let mut writer = submission.write_after(&awaited)?;
            for (part, source) in &missing {
                writer.enqueue(&Command::Copy {
                    to: base(index) + part.start,
                    from: base(*source) + part.start,
                    bytes: part.len(),
                })?;
            }
            if !missing.is_empty() {
                // It waited for the earlier arrivals, so it stands for them too.
                state.arrivals[index] = vec![writer.position()?];
            }
        }
        state.validity.note_use(&bytes, index, access);
        Ok(())
    }

    /// Brings what other devices wrote to a device, behind all work so far.
    fn write_back(&self, device: &Device) -> Result<()> {
        let Home::Several(replicas) = &self.home else { return Ok(()) };
        let (all, state) = (0..self.bytes, &self.context.state);
        if lifecycle::is_exiting() || replicas.state.lock().validity.missing(&all, device.id().index()).is_empty() {
            return Ok(());
        }
        // The owner has no event to wait for, so we wait. A host task would be waiting for itself.
        let (target, after) = (Target::find(&self.context, device)?, state.fence().positions()?);
        Submission::run_alone(target, &after, !state.is_in_host_task(), |it| self.migrate(it, all, Access::Read))
    }

    pub(super) fn free(&self, address: Address) {
        if let Err(error) = self.context.state.free(address) {
            log!(Debug, "a buffer's memory was not freed: {error}");
        }
    }
}

impl Drop for BufferStorage {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.lender.as_ref().map(|device| self.write_back(device)) {
            log!(Error, "a buffer's contents were not written back to its native memory: {error}");
        }
        let lender = self.lender.as_ref().map(|device| device.id().index());
        let owned: Vec<Address> = match &mut self.home {
            Home::Device(_) if lender.is_some() => Vec::new(),
            Home::Device(base) | Home::Mirrored { base, .. } | Home::Host(base) => vec![*base],
            Home::Several(replicas) => {
                lender.and_then(|index| replicas.bases[index].take());
                replicas.bases.iter().filter_map(OnceLock::get).copied().collect()
            }
        };
        let pinned = std::mem::take(self.mappings.get_mut()).into_iter().filter_map(|mapping| mapping.pinned());
        owned.into_iter().chain(pinned).for_each(|address| self.free(address));
    }
}

impl Replicas {
    fn new(context: &Context, validity: Validity, contents: Option<Vec<u8>>) -> Box<Self> {
        let devices = context.platform().devices().len();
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
    let to = context.state.allocate(device, kind, bytes)?;
    let uploaded = contents.map_or(Ok(()), |from| upload(context, device, to, from, bytes));
    uploaded.map(|()| to).inspect_err(|_| _ = context.state.free(to))
}

fn upload(context: &Context, device: &Device, to: Address, from: Address, bytes: usize) -> Result<()> {
    Submission::run_alone(Target::find(context, device)?, &[], true, |it| it.push(&Command::Copy { to, from, bytes }))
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

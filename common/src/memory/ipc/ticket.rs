//! The bytes of a memory handle. They never leave the machine, so numbers are in its own order.

use super::descriptors::Secret;
use crate::driver::{Address, IpcToken};
use crate::{Result, ensure, error};

pub(super) const TICKET_BYTES: usize = 128;
const MARK: [u8; 8] = *b"uroxmem1";

/// How the memory under a block is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Plain(IpcToken),
    Pages { server: Secret, secret: Secret },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ticket {
    /// Tells the exporting process from all others, which a process id does not across namespaces.
    pub exporter: Secret,
    /// The block's address in that process.
    pub address: Address,
    /// Where the block starts in the memory that `route` opens.
    pub offset: usize,
    pub bytes: usize,
    pub route: Route,
}

impl Ticket {
    pub fn encode(&self) -> [u8; TICKET_BYTES] {
        let (is_paged, route) = match self.route {
            Route::Plain(token) => (0, token.to_vec()),
            Route::Pages { server, secret } => (1, [server, secret].concat()),
        };
        let numbers = [self.address, self.offset, self.bytes, is_paged].map(usize::to_ne_bytes).concat();
        let body = [&MARK[..], &self.exporter, &numbers, &route].concat();
        let mut bytes = [0; TICKET_BYTES];
        bytes[..body.len()].copy_from_slice(&body);
        let (body, sum) = bytes.split_at_mut(TICKET_BYTES - 8);
        sum.copy_from_slice(&checksum(body));
        bytes
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let length = bytes.len();
        ensure!(length == TICKET_BYTES, InvalidValue, "a memory handle has {TICKET_BYTES} bytes, not {length}");
        let (body, sum) = bytes.split_at(TICKET_BYTES - 8);
        let ticket = body.strip_prefix(&MARK).filter(|_| checksum(body) == sum).and_then(Self::parse);
        ticket.ok_or_else(|| {
            error!(InvalidValue, "the memory handle is damaged, or was not made by this version of urox")
        })
    }

    fn parse(body: &[u8]) -> Option<Self> {
        let (&exporter, mut rest) = body.split_first_chunk()?;
        let mut number = || {
            let (&bytes, after) = rest.split_first_chunk()?;
            rest = after;
            Some(usize::from_ne_bytes(bytes))
        };
        let (address, offset, bytes, is_paged) = (number()?, number()?, number()?, number()?);
        let route = match is_paged {
            0 => Route::Plain(*rest.first_chunk()?),
            _ => Route::Pages { server: *rest.first_chunk()?, secret: *rest[16..].first_chunk()? },
        };
        offset.checked_add(bytes).map(|_| Self { exporter, address, offset, bytes, route })
    }
}

/// FNV-1a. It catches handles that were cut or garbled on their way, before a driver sees them.
fn checksum(bytes: &[u8]) -> [u8; 8] {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step).to_ne_bytes()
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_survives_only_whole() {
        for route in [Route::Plain([7; 64]), Route::Pages { server: [1; 16], secret: [2; 16] }] {
            let ticket = Ticket { exporter: [3; 16], address: 1 << 40, offset: 512, bytes: 99, route };
            let bytes = ticket.encode();
            assert_eq!(Ticket::decode(&bytes).unwrap(), ticket);
            for index in 0..TICKET_BYTES {
                let mut garbled = bytes;
                garbled[index] ^= 4;
                assert!(Ticket::decode(&garbled).is_err() && Ticket::decode(&bytes[..index]).is_err());
            }
        }
    }
}

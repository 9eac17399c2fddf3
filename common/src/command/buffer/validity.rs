//! Which devices hold the current bytes of each part of a buffer.
//!
//! It is kept by range, so that sub-buffers written on different devices do not undo each other.

use std::ops::Range;

use super::Access;

#[derive(Clone, Debug, PartialEq)]
struct Part {
    bytes: Range<usize>,
    /// Indices of devices, in order. Empty if nothing has written these bytes, so that any copy
    /// is as good as another.
    holders: Vec<usize>,
}

/// Parts that cover the buffer, in order. Neighbours have different holders.
pub(super) struct Validity(Vec<Part>);

impl Validity {
    pub(super) fn new(bytes: usize, holder: Option<usize>) -> Self {
        Self(vec![Part { bytes: 0..bytes, holders: holder.into_iter().collect() }])
    }

    /// The parts of `bytes` that `device` lacks, each with a device that has it.
    pub(super) fn missing(&self, bytes: &Range<usize>, device: usize) -> Vec<(Range<usize>, usize)> {
        let lacking = self.0.iter().filter(|part| !part.holders.contains(&device));
        let clip = |part: &Part| part.bytes.start.max(bytes.start)..part.bytes.end.min(bytes.end);
        lacking
            .filter_map(|part| Some((clip(part), *part.holders.first()?)))
            .filter(|(bytes, _)| !bytes.is_empty())
            .collect()
    }

    /// Notes that `device` now has `bytes`, and alone if it may write them.
    pub(super) fn note_use(&mut self, bytes: &Range<usize>, device: usize, access: Access) {
        let is_settled = |part: &Part| match access {
            Access::Read => part.holders.is_empty() || part.holders.contains(&device),
            Access::ReadWrite => part.holders == [device],
        };
        let overlaps = |part: &Part| part.bytes.start < bytes.end && bytes.start < part.bytes.end;
        if self.0.iter().all(|part| !overlaps(part) || is_settled(part)) {
            return;
        }
        self.split_at(bytes.start);
        self.split_at(bytes.end);
        for part in self.0.iter_mut().filter(|part| overlaps(part) && !is_settled(part)) {
            if access == Access::ReadWrite {
                part.holders.clear();
            }
            part.holders.push(device);
            part.holders.sort_unstable();
        }
        self.0.dedup_by(|next, part| {
            let is_same = next.holders == part.holders;
            if is_same {
                part.bytes.end = next.bytes.end;
            }
            is_same
        });
    }

    fn split_at(&mut self, at: usize) {
        if let Some(index) = self.0.iter().position(|part| part.bytes.start < at && at < part.bytes.end) {
            let rest = Part { bytes: at..self.0[index].bytes.end, holders: self.0[index].holders.clone() };
            self.0[index].bytes.end = at;
            self.0.insert(index + 1, rest);
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn halves_written_apart_are_gathered_from_both() {
        let mut validity = Validity::new(100, None);
        assert_eq!(validity.missing(&(0..100), 0), []);
        validity.note_use(&(0..50), 0, Access::ReadWrite);
        validity.note_use(&(50..100), 1, Access::ReadWrite);
        assert_eq!(validity.missing(&(10..90), 2), [(10..50, 0), (50..90, 1)]);
        assert_eq!(validity.missing(&(0..100), 0), [(50..100, 1)]);
    }

    #[test]
    fn a_read_shares_and_a_write_takes() {
        let mut validity = Validity::new(100, Some(0));
        validity.note_use(&(0..100), 1, Access::Read);
        assert!(validity.missing(&(0..100), 0).is_empty() && validity.missing(&(0..100), 1).is_empty());
        validity.note_use(&(20..30), 1, Access::ReadWrite);
        assert_eq!(validity.missing(&(0..100), 0), [(20..30, 1)]);
        validity.note_use(&(0..100), 0, Access::ReadWrite);
        assert_eq!(validity.0, [Part { bytes: 0..100, holders: vec![0] }]);
    }
}

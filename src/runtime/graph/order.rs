//! Which operations each one must follow: those whose memory it shares, and those that `in_sequence` puts before it.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::operand::Access;

/// Who last used each stretch of memory. A stretch runs from its key to the next.
#[derive(Default)]
pub struct Hazards(BTreeMap<(u64, isize), Users>);

#[derive(Clone, Default)]
struct Users {
    writer: Option<usize>,
    /// Since the writer.
    readers: Vec<usize>,
}

impl Hazards {
    /// Notes an access of operation `at`, and adds to `after` the earlier ones that it conflicts with.
    pub fn add(&mut self, at: usize, access: &Access, after: &mut Vec<usize>) {
        let (start, end) = ((access.space, access.bytes.start), (access.space, access.bytes.end));
        for edge in [start, end] {
            if !self.0.contains_key(&edge) {
                let around = self.0.range(..edge).next_back().map(|(_, users)| users.clone());
                self.0.insert(edge, around.unwrap_or_default());
            }
        }
        for users in self.0.range_mut(start..end).map(|(_, users)| users) {
            if access.written {
                // Each reader follows the writer already.
                let writer = users.writer.replace(at).filter(|_| users.readers.is_empty());
                after.extend(users.readers.drain(..).chain(writer).filter(|&earlier| earlier != at));
            } else {
                after.extend(users.writer.filter(|&earlier| earlier != at));
                users.readers.push(at);
            }
        }
    }
}

/// One use of `in_sequence`.
#[derive(Clone, Copy, PartialEq)]
pub struct SequenceBlock {
    pub id: u64,
    pub ordered: bool,
}

impl SequenceBlock {
    pub fn new(ordered: bool) -> SequenceBlock {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        SequenceBlock { id: NEXT.fetch_add(1, Relaxed), ordered }
    }
}

/// The blocks that the last operation was in, the outermost first.
#[derive(Default)]
pub struct Sequences(Vec<Open>);

struct Open {
    block: SequenceBlock,
    /// What the whole block follows.
    before: Vec<usize>,
    /// What must end for the block so far to have ended.
    last: Vec<usize>,
}

impl Sequences {
    /// What operation `at`, which is inside `blocks`, must follow.
    pub fn add(&mut self, at: usize, blocks: &[SequenceBlock]) -> Vec<usize> {
        let shared = self.0.iter().zip(blocks).take_while(|(open, block)| open.block == **block).count();
        while self.0.len() > shared {
            let closed = self.0.pop().map(|closed| closed.last);
            self.append(closed.unwrap_or_default());
        }
        for &block in &blocks[shared..] {
            self.0.push(Open { block, before: self.frontier(), last: Vec::new() });
        }
        let after = self.frontier();
        self.append(vec![at]);
        after
    }

    fn frontier(&self) -> Vec<usize> {
        match self.0.last() {
            Some(open) if open.block.ordered && !open.last.is_empty() => open.last.clone(),
            Some(open) => open.before.clone(),
            None => Vec::new(),
        }
    }

    fn append(&mut self, part: Vec<usize>) {
        match self.0.last_mut() {
            Some(open) if open.block.ordered => open.last = part,
            Some(open) => open.last.extend(part),
            None => {}
        }
    }
}

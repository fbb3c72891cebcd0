//! The blocks of memory that one call of a function with array code holds. They are freed with it, however it ends.

use smallvec::SmallVec;

use crate::dtype::DType;
use crate::error::Result;
use crate::limits::MAX_RANK;
use crate::options::Backend;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::devices::device::Device;
use crate::tuning;

pub struct Heap {
    pub device: Device,
    blocks: Vec<Block>,
    /// How many have been handed out, counting each reuse.
    pub made: usize,
    /// The most bytes that have been in use at once. Idle blocks are kept only below it.
    peak: usize,
}

struct Block {
    number: i64,
    bytes: usize,
    /// Its bytes. The host's arguments have none.
    storage: Option<Storage>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It lasts until the call ends.
    Given,
    /// With how many blocks were made before it.
    Used(usize),
    Idle,
}

/// A view as generated code has it. Its offset and steps count elements.
#[derive(Clone, Debug, PartialEq)]
pub struct HeapView {
    pub dtype: DType,
    pub block: i64,
    pub offset: i64,
    /// A step and a length for each.
    pub axes: SmallVec<[[i64; 2]; MAX_RANK]>,
}

/// A view as a launch takes it.
pub enum Elements {
    Host(View),
    Device(Storage),
}

impl Elements {
    pub fn arg(&self) -> Arg<'_> {
        match self {
            Elements::Host(view) => Arg::new(Value::Host(*view)),
            Elements::Device(storage) => Arg::on_device(storage, true),
        }
    }
}

impl HeapView {
    pub fn read(dtype: DType, rank: usize, words: &mut impl Iterator<Item = i64>) -> HeapView {
        let mut next = || words.next().expect("the plan counts the words");
        HeapView { dtype, block: next(), offset: next(), axes: (0..rank).map(|_| [next(), next()]).collect() }
    }

    /// Of an array that lies this many elements into a block.
    pub fn of(layout: &Layout, block: i64, offset: i64) -> HeapView {
        let axis =
            |(&length, &stride): (&usize, &isize)| [(stride / layout.dtype.size() as isize) as i64, length as i64];
        HeapView {
            dtype: layout.dtype,
            block,
            offset,
            axes: layout.shape().iter().zip(layout.strides()).map(axis).collect(),
        }
    }

    pub fn words(&self) -> impl Iterator<Item = i64> {
        [self.block, self.offset].into_iter().chain(self.axes.iter().flatten().copied())
    }

    pub fn shape(&self) -> SmallVec<[usize; MAX_RANK]> {
        self.axes.iter().map(|axis| axis[1] as usize).collect()
    }

    pub fn len(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis[1] as usize))
    }

    /// The bytes from the start of its block to its first element. Like a step, it means nothing if it is never used.
    pub fn shift(&self) -> isize {
        (self.offset as isize).wrapping_mul(self.dtype.size() as isize)
    }

    /// Its elements, where its block is an address.
    pub fn on_host(&self) -> Result<Elements> {
        let origin = std::ptr::with_exposed_provenance_mut((self.block as usize).wrapping_add_signed(self.shift()));
        Ok(Elements::Host(View { origin, layout: self.layout()?, writable: true, holds_rust_bools: false }))
    }

    pub fn layout(&self) -> Result<Layout> {
        let strides = self.axes.iter().map(|axis| (axis[0] as isize).wrapping_mul(self.dtype.size() as isize));
        Layout::strided(self.dtype, &self.shape(), &SmallVec::<[_; MAX_RANK]>::from_iter(strides))
    }
}

impl Heap {
    pub fn new(device: Device) -> Heap {
        Heap { device, blocks: Vec::new(), made: 0, peak: 0 }
    }

    pub fn is_on_host(&self) -> bool {
        self.device.backend() == Backend::C
    }

    /// A number that no block has, and that is no address.
    pub fn new_number(&mut self) -> i64 {
        self.made += 1;
        -(self.made as i64)
    }

    /// Adds the memory of some arguments.
    pub fn lend(&mut self, number: i64, bytes: usize, storage: Option<Storage>) {
        self.blocks.push(Block { number, bytes, storage, state: State::Given });
    }

    /// Takes back the blocks that were made after so many, unless they are among the roots.
    pub fn collect(&mut self, older: usize, roots: &[i64]) {
        for block in &mut self.blocks {
            if matches!(block.state, State::Used(before) if before >= older) && !roots.contains(&block.number) {
                block.state = State::Idle;
            }
        }
    }

    /// The same for one block.
    pub fn release(&mut self, number: i64) {
        self.blocks.iter_mut().filter(|block| block.number == number).for_each(|block| block.state = State::Idle);
    }

    /// Keeps a block until the call ends.
    pub fn pin(&mut self, number: i64) {
        self.blocks.iter_mut().filter(|block| block.number == number).for_each(|block| block.state = State::Given);
    }

    /// A view in C order of a block of its own.
    pub fn allocate(&mut self, dtype: DType, shape: &[usize], zeroed: bool) -> Result<HeapView> {
        let layout = Layout::c_order(dtype, shape)?;
        let bytes = size_class(layout.bytes());
        let fits = |block: &Block| (bytes..=bytes.saturating_add(bytes / SLACK)).contains(&block.bytes);
        let idle = self.blocks.iter().position(|block| block.state == State::Idle && fits(block));
        let at = match idle {
            Some(at) if zeroed => {
                self.blocks[at].storage.iter().try_for_each(|own| own.zero(layout.bytes())).map(|()| at)?
            }
            Some(at) => at,
            None => self.add_block(bytes, zeroed)?,
        };
        self.blocks[at].state = State::Used(self.made);
        self.made += 1;
        Ok(HeapView::of(&layout, self.blocks[at].number, 0))
    }

    fn add_block(&mut self, bytes: usize, zeroed: bool) -> Result<usize> {
        let total = |heap: &Heap, is_counted: fn(State) -> bool| {
            heap.blocks
                .iter()
                .filter(|block| is_counted(block.state))
                .map(|block| block.bytes)
                .sum::<usize>()
                .saturating_add(bytes)
        };
        self.peak = self.peak.max(total(self, |state| matches!(state, State::Used(_))));
        let is_spare = |block: &Block| block.state == State::Idle && block.bytes > tuning::MAX_SMALL_BLOCK_BYTES;
        while bytes > tuning::MAX_SMALL_BLOCK_BYTES
            && total(self, |state| state != State::Given) > self.peak + tuning::MAX_SMALL_BLOCK_BYTES
            && let Some(at) = self.blocks.iter().position(is_spare)
        {
            self.blocks.remove(at);
        }
        let storage = Storage::allocate(&self.device, Layout::c_order(DType::U8, &[bytes])?, zeroed)?;
        let number = if self.is_on_host() { storage.origin().1 as i64 } else { self.new_number() };
        self.blocks.push(Block { number, bytes, storage: Some(storage), state: State::Idle });
        Ok(self.blocks.len() - 1)
    }

    fn block(&self, number: i64) -> Option<&Block> {
        self.blocks.iter().find(|block| block.number == number)
    }

    /// All of a block. One that has not been made yet is empty.
    pub fn whole(&self, block: i64, dtype: DType) -> HeapView {
        let length = self.block(block).map_or(0, |block| block.bytes / dtype.size());
        HeapView::of(&Layout::row(dtype, length), block, 0)
    }

    /// The view's elements in memory that outlasts the call, unless they are of one of the host's arguments.
    pub fn storage(&self, view: &HeapView) -> Result<Option<Storage>> {
        let layout = view.layout()?;
        match self.block(view.block).and_then(|block| block.storage.as_ref()) {
            _ if layout.len() == 0 => Storage::allocate(&self.device, layout, false).map(Some),
            storage => storage.map(|storage| storage.view(layout, view.shift())).transpose(),
        }
    }

    pub fn elements(&self, view: &HeapView) -> Result<Elements> {
        if self.is_on_host() {
            return view.on_host();
        }
        Ok(Elements::Device(self.storage(view)?.expect("each block on a device has its storage")))
    }
}

/// An array may take a block that is larger by one part in this many.
const SLACK: usize = 32;

/// Arrays of nearly one size share blocks. Even an empty one has its own, so that its number is no other's.
fn size_class(bytes: usize) -> usize {
    const SMALLEST: usize = 64;
    /// A larger block may get huge pages, of which even the part that is never used takes memory.
    const LARGEST_ROUNDED: usize = 4 << 20;
    match bytes.max(SMALLEST).next_power_of_two() {
        small @ ..=tuning::MAX_SMALL_BLOCK_BYTES => small,
        octave @ ..=LARGEST_ROUNDED => bytes.next_multiple_of(octave / (2 * SLACK)),
        _ => bytes.next_multiple_of(SMALLEST),
    }
}

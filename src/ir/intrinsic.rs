//! The one table of intrinsics: the operations that the templates define, because no operator of C does them.
//!
//! Passes, the verifier and the printer learn all that they know of an intrinsic from its row.

use super::math::Math;
use super::{Comparison, Expr, ExprKind, Reducer, Stmt, StmtKind};
use crate::dtype::DType::{self, Bool, F32, F64, I32, I64, U16, U32};

pub struct Properties {
    /// In generated code it follows `pk_`.
    pub name: &'static str,
    pub home: Home,
    pub operands: &'static [Type],
    pub result: Type,
    pub effect: Effect,
    pub uniformity: Variation,
    pub cost: Cost,
}

/// Which template defines it.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// A launched file's own, as a function of the launch's state.
    State,
    /// `sanitiser.c`, as a function of that state too.
    Sanitiser,
    /// A launched file's own, as a macro.
    Macros,
    Scalars,
    Collectives,
    Vectors,
}

/// The type of an operand or a result. `T` is the type of the [`Overload`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Nothing,
    Exactly(DType),
    /// A `T`.
    Scalar,
    /// A scalar of any type, which C converts.
    AnyScalar,
    /// The type of the first operand.
    AsFirst,
    /// A vector whose lanes hold a `T`.
    Vector,
    VectorOf(DType),
    /// A vector of the type that the suffix names.
    SuffixVector,
    /// An [`ExprKind::Address`].
    Pointer,
    /// Any further operands, each like the one before.
    More,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Pure,
    /// It changes no value, and only steers a compiler or a cache.
    Hint,
    /// Through its pointer.
    Reads,
    Writes,
    /// It reads or changes the state of the launch.
    State,
    /// It holds a barrier.
    Waits,
}

/// How the result differs between the work-items of a group.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    /// Only as the operands do.
    ByOperands,
    Never,
    Always,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cost {
    Free,
    Instruction,
    /// A few loads and shuffles.
    Shuffles,
    /// An access for each lane, and shuffles, for a few vectors.
    Transposition,
    /// One access or one division for each lane.
    PerLane,
    Call,
    CallPerLane,
}

const TRUTH: Type = Type::Exactly(Bool);
const INT: Type = Type::Exactly(I32);
const LONG: Type = Type::Exactly(I64);
const BITS: Type = Type::Exactly(U32);
const FLOAT: Type = Type::Exactly(F32);
const DOUBLE: Type = Type::Exactly(F64);
const HALF_BITS: Type = Type::Exactly(U16);
const MASK: Type = Type::VectorOf(Bool);
const INTS: Type = Type::VectorOf(I32);
const DOUBLES: Type = Type::VectorOf(F64);

macro_rules! table {
    ($($home:ident {$(
        $(#[$doc:meta])*
        $id:ident $name:literal ($($operand:ident),*) -> $result:ident, $effect:ident, $variation:ident, $cost:ident;
    )*})*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Intrinsic {
            $($($(#[$doc])* $id,)*)*
        }

        impl Intrinsic {
            pub fn properties(self) -> &'static Properties {
                use Type::*;
                match self {$($(Intrinsic::$id => &Properties {
                    name: $name,
                    home: Home::$home,
                    operands: &[$($operand),*],
                    result: $result,
                    effect: Effect::$effect,
                    uniformity: Variation::$variation,
                    cost: Cost::$cost,
                },)*)*}
            }
        }
    };
}

table! {
    State {
        /// Takes a site, the work-item's ids and two values for the message. The work-item has then stopped.
        Fault "fault" (INT, LONG, More) -> Nothing, State, Always, Instruction;
        Stop "stop" () -> Nothing, State, Always, Instruction;
        /// Whether this work-item has faulted or stopped.
        Stopped "stopped" () -> TRUTH, State, Always, Instruction;
        /// On the CPU, after a work-item has stopped: whether the rest must too.
        Halted "halted" () -> TRUTH, State, Always, Instruction;
        /// On the CPU: whether the launch has been called off.
        Cancelled "cancelled" () -> TRUTH, State, Always, Instruction;
        /// The same on a device, given the work that has been done since it was last asked.
        CancelledAfter "cancelled" (INT) -> TRUTH, State, Always, Instruction;
        /// Sends this many words to the host.
        Print "print" (Pointer, INT) -> Nothing, State, Always, Instruction;
        /// Whether any work-item of the group has stopped.
        AnyStopped "any_stopped" () -> TRUTH, Waits, Never, Instruction;
        /// The value that the group's first work-item has.
        Broadcast "broadcast" (LONG) -> LONG, Waits, Never, Instruction;
        /// Whether the stack has no room for another recursive call.
        TooDeep "too_deep" () -> TRUTH, State, Always, Instruction;
        /// Adds to the count of recursive calls.
        Deepen "deepen" (INT) -> Nothing, State, Always, Instruction;
        /// Holds only in the second build of a source, which runs work-items one at a time.
        InOrder "in_order" () -> TRUTH, State, Never, Instruction;
    }
    Sanitiser {
        /// Takes an array's number, its origin, its elements' size, whether it is local, its shape and its strides.
        WatchArray "watch_array" (LONG, Pointer, LONG, TRUTH, LONG, More) -> Nothing, Writes, Always, Call;
        WatchGroup "watch_group" () -> Nothing, State, Always, Call;
        WatchBarrier "watch_barrier" () -> Nothing, State, Always, Call;
        WatchSubgroupBarrier "watch_subgroup_barrier" () -> Nothing, State, Always, Call;
        /// Says which work-item runs next.
        WatchItem "watch_item" (LONG) -> Nothing, State, Always, Call;
        /// Takes an element, its size, a site and the kind of access. Gives whether that is a fault.
        WatchAccess "watch_access" (Pointer, LONG, LONG, LONG) -> TRUTH, State, Always, Call;
        WatchRegionEnd "watch_region_end" () -> TRUTH, State, Always, Call;
    }
    Macros {
        /// Its operand, which the C compiler is told seldom holds.
        Rarely "rarely" (TRUTH) -> TRUTH, Hint, ByOperands, Instruction;
        /// Its operand, which the C compiler cannot fuse with an addition.
        Rounded "rounded" (AnyScalar) -> AsFirst, Hint, ByOperands, Instruction;
        /// False, though no compiler can tell.
        Never "never" () -> TRUTH, Hint, Never, Instruction;
        /// A device's compiler moves no access to global memory past it.
        Fence "fence" () -> Nothing, Hint, ByOperands, Instruction;
    }
    Scalars {
        /// This and the next two are conversions that a compiler cannot see through.
        OpaqueToFloat "narrow" (DOUBLE) -> FLOAT, Pure, ByOperands, Instruction;
        OpaqueInteger "opaque" (Scalar) -> Scalar, Pure, ByOperands, Instruction;
        OpaqueToLong "widen" (INT) -> Scalar, Pure, ByOperands, Instruction;
        HalfToFloat "half_value" (HALF_BITS) -> FLOAT, Pure, ByOperands, Instruction;
        FloatToHalf "nearest_half" (FLOAT) -> HALF_BITS, Pure, ByOperands, Instruction;
        /// The rest of this group are only the printer's, for nodes that a language has no word for.
        Reinterpret "bits" (AnyScalar) -> Scalar, Pure, ByOperands, Free;
        MakeComplex "make" (AnyScalar, AnyScalar) -> Scalar, Pure, ByOperands, Free;
        AtomicAdd "atomic_add" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicMin "atomic_min" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicMax "atomic_max" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicAnd "atomic_and" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicOr "atomic_or" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicXor "atomic_xor" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicExchange "atomic_exchange" (Pointer, Scalar) -> Scalar, Writes, Always, Call;
        AtomicCompareExchange "atomic_cas" (Pointer, Scalar, Scalar) -> Scalar, Writes, Always, Call;
        AtomicReplace "atomic_replace" (Pointer, Scalar, Scalar) -> Scalar, Writes, Always, Call;
    }
    Collectives {
        /// This work-item's earlier accesses are seen everywhere before its later ones.
        MemoryFence "memory_fence" () -> Nothing, State, Always, Call;
        /// The suffix's sum, least or greatest of two values.
        Combine "combine" (Scalar, Scalar) -> Scalar, Pure, ByOperands, Instruction;
        /// These three take some elements of a board, and how many. Outside any branch, a group runs the first two once.
        FoldRuns "fold_runs" (Pointer, LONG) -> Nothing, Writes, Never, Call;
        ScanRun "scan_run" (Pointer, LONG) -> Nothing, Writes, Never, Call;
        Total "total" (Pointer, LONG) -> Scalar, Reads, ByOperands, Call;
        /// The rest are CUDA's. The first operand of the next three has a bit for each lane that takes part.
        SubgroupBarrier "subgroup_barrier" (BITS) -> Nothing, Waits, Always, Instruction;
        Shuffle "shuffle" (BITS, Scalar, INT) -> Scalar, Waits, Always, Instruction;
        Ballot "ballot" (BITS, TRUTH) -> BITS, Waits, Always, Instruction;
        ActiveLanes "active_lanes" () -> BITS, State, Always, Instruction;
        /// The thread's number in its block, for the next four.
        Item "item" () -> INT, Pure, Always, Instruction;
        SubgroupFold "subgroup" (Scalar) -> Scalar, Waits, Always, Call;
        GroupFold "group" (Scalar) -> Scalar, Waits, Never, Call;
        GroupScan "group_scan" (Scalar) -> Scalar, Waits, Always, Call;
        GroupBroadcast "group_broadcast" (Scalar, INT) -> Scalar, Waits, Never, Call;
        GroupCount "group_count" (TRUTH) -> BITS, Waits, Never, Instruction;
    }
    Vectors {
        /// The element need not exist.
        Prefetch "prefetch" (Pointer) -> Nothing, Hint, ByOperands, Free;
        /// A compiler neither merges it with another nor packs the stores around it into a vector.
        KeepApart "keep_apart" () -> Nothing, Hint, ByOperands, Instruction;

        Any "any" (MASK) -> TRUTH, Pure, ByOperands, Instruction;
        All "all" (MASK) -> TRUTH, Pure, ByOperands, Instruction;
        /// Whether a count of turns is a multiple of this power of two.
        Periodically "periodically" (LONG, LONG) -> TRUTH, Pure, ByOperands, Instruction;
        CountLanes "count_lanes" (MASK) -> LONG, Pure, ByOperands, Instruction;
        /// The number of the first lane that is set.
        FirstLane "first_lane" (MASK) -> LONG, Pure, ByOperands, Instruction;
        /// A mask of this many lanes, which may be fewer than none or more than all.
        FirstLanes "first_lanes" (LONG) -> MASK, Pure, ByOperands, Instruction;

        Splat "splat" (Scalar) -> Vector, Pure, ByOperands, Free;
        /// `first`, `first + stride`, and so on.
        Ramp "ramp" (Scalar, Scalar) -> Vector, Pure, ByOperands, Instruction;
        Lane "lane" (Vector, LONG) -> Scalar, Pure, ByOperands, Free;
        WithLane "with_lane" (Vector, LONG, AnyScalar) -> Vector, Pure, ByOperands, Instruction;
        Compare "compare" (Vector, Vector) -> MASK, Pure, ByOperands, Instruction;
        Select "select" (MASK, Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Lesser "lesser" (Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Greater "greater" (Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Absolute "absolute" (Vector) -> Vector, Pure, ByOperands, Instruction;
        /// Adds one in the lanes that are set.
        Count "count" (Vector, MASK) -> Vector, Pure, ByOperands, Instruction;
        /// The high words of the products of `u32`s.
        MultiplyHigh "multiply_high" (Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Divide "divide" (Vector, Vector) -> Vector, Pure, ByOperands, PerLane;
        Remainder "remainder" (Vector, Vector) -> Vector, Pure, ByOperands, PerLane;
        Convert "convert" (SuffixVector) -> Vector, Pure, ByOperands, Instruction;
        ToDouble "to_double" (Vector) -> DOUBLES, Pure, ByOperands, Instruction;

        Load "load" (Pointer) -> Vector, Reads, ByOperands, Instruction;
        LoadMasked "load_masked" (Pointer, MASK) -> Vector, Reads, ByOperands, Instruction;
        /// Elements that are the suffix's stride apart.
        LoadStrided "load_every" (Pointer) -> Vector, Reads, ByOperands, Shuffles;
        /// The same, which gathers unless every lane is set.
        LoadStridedMasked "load_every_masked" (Pointer, MASK) -> Vector, Reads, ByOperands, PerLane;
        Gather "gather" (Pointer, SuffixVector, MASK) -> Vector, Reads, ByOperands, PerLane;
        /// A gather that first tests whether its offsets are consecutive, as they probably are.
        GatherNear "gather_near" (Pointer, SuffixVector, MASK) -> Vector, Reads, ByOperands, Instruction;
        /// An element and the next, for half of the lanes. `Firsts` and `Seconds` sort the two halves out.
        LowPairs "low_pairs" (Pointer, SuffixVector) -> Vector, Reads, ByOperands, Instruction;
        HighPairs "high_pairs" (Pointer, SuffixVector) -> Vector, Reads, ByOperands, Instruction;
        Firsts "firsts" (Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Seconds "seconds" (Vector, Vector) -> Vector, Pure, ByOperands, Instruction;
        Store "store" (Pointer, Vector) -> Nothing, Writes, ByOperands, Instruction;
        StoreMasked "store_masked" (Pointer, MASK, Vector) -> Nothing, Writes, ByOperands, Instruction;
        /// A store that goes past the caches.
        StoreNonTemporal "stream" (Pointer, Vector) -> Nothing, Writes, ByOperands, Instruction;
        Scatter "scatter" (Pointer, SuffixVector, MASK, Vector) -> Nothing, Writes, ByOperands, PerLane;
        ScatterNear "scatter_near" (Pointer, SuffixVector, MASK, Vector) -> Nothing, Writes, ByOperands, Instruction;

        /// Moves 16 bytes' worth of lanes between rows and as many vectors. It takes the first vector, which holds the
        /// suffix's type, the elements from one vector to the next, where the rows are as a gather would, and how
        /// many columns to move: all that fit, or three of four.
        TransposeIn "transpose_in" (Pointer, LONG, Pointer, INTS, LONG) -> Nothing, Writes, ByOperands, Transposition;
        TransposeOut "transpose_out" (Pointer, LONG, Pointer, INTS, LONG) -> Nothing, Writes, ByOperands, Transposition;
        /// `TransposeOut` for rows that touch, and so have as many columns as the suffix's stride.
        Interleave "interleave" (Pointer, LONG, Pointer) -> Nothing, Writes, ByOperands, Shuffles;
        /// Adds to a row for each active lane, one lane after another. It takes the rows as a scatter would, and a vector for
        /// each column: as many as a transposition moves.
        AddToRows "add_to_rows" (Pointer, INTS, MASK, Vector, More) -> Nothing, Writes, ByOperands, PerLane;
        /// Loads one 128 bits of a vector, for those that load several.
        WithPiece "with_piece" (Vector, INT, Pointer, LONG) -> Vector, Reads, ByOperands, Instruction;
        /// The shuffles of the transpositions.
        TransposeSquares "transpose" (Pointer) -> Nothing, Writes, ByOperands, Shuffles;

        /// The suffix's math function: as an instruction, from libmvec, or by a call for each lane.
        MathInstruction "vector" (Vector, More) -> Vector, Pure, ByOperands, Instruction;
        MathLibmvec "libmvec" (Vector, More) -> Vector, Pure, ByOperands, Call;
        MathEachLane "each" (Vector, More) -> Vector, Pure, ByOperands, CallPerLane;
        /// libmvec's function, of scalars.
        ScalarLibmvec "one" (Scalar, More) -> Scalar, Pure, ByOperands, Call;
        /// Declares libmvec's function, for the two that call it.
        ImportLibmvec "import" (Vector, More) -> Vector, Pure, ByOperands, Call;
    }
}

/// An intrinsic, with what picks one of the functions that it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overload {
    pub intrinsic: Intrinsic,
    pub ty: Option<DType>,
    pub suffix: Suffix,
}

/// What picks a function, besides a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Suffix {
    None,
    Type(DType),
    Math(&'static Math),
    Comparison(Comparison),
    Stride(u8),
    Reducer(Reducer),
    /// An atomic on memory that only one thread touches.
    Serial,
    /// An atomic on OpenCL's local memory.
    Local,
}

impl Intrinsic {
    pub fn of(self, ty: DType) -> Overload {
        Overload { ty: Some(ty), ..self.into() }
    }
}

impl From<Intrinsic> for Overload {
    fn from(intrinsic: Intrinsic) -> Overload {
        Overload { intrinsic, ty: None, suffix: Suffix::None }
    }
}

impl Overload {
    pub fn with(self, suffix: Suffix) -> Overload {
        Overload { suffix, ..self }
    }

    pub fn properties(self) -> &'static Properties {
        self.intrinsic.properties()
    }

    /// Such as `gather_i32_f64`.
    pub fn name(self) -> String {
        let (suffix, ty) = (self.suffix.word(), self.ty.map_or("", DType::name));
        let words = [self.properties().name, &suffix, ty];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
    }

    /// What a type of the table stands for here, and whether that is a vector. `None` where it is no one type.
    pub fn resolve(self, ty: Type) -> Option<(DType, bool)> {
        match ty {
            Type::Exactly(ty) => Some((ty, false)),
            Type::Scalar => Some((self.ty?, false)),
            Type::Vector => Some((lane_type(self.ty?), true)),
            Type::VectorOf(ty) => Some((ty, true)),
            Type::SuffixVector => Some((self.suffix.ty()?, true)),
            Type::Nothing | Type::AnyScalar | Type::AsFirst | Type::Pointer | Type::More => None,
        }
    }
}

impl Suffix {
    pub fn ty(self) -> Option<DType> {
        if let Suffix::Type(ty) = self { Some(ty) } else { None }
    }

    pub fn word(self) -> String {
        match self {
            Suffix::None => String::new(),
            Suffix::Type(ty) => ty.name().into(),
            Suffix::Math(function) => function.name.into(),
            Suffix::Comparison(comparison) => ["eq", "ne", "lt", "le", "gt", "ge"][comparison as usize].into(),
            Suffix::Stride(stride) => stride.to_string(),
            Suffix::Reducer(reducer) => reducer.name().into(),
            Suffix::Serial => "serial".into(),
            Suffix::Local => "local".into(),
        }
    }
}

/// The type of the lanes that hold a `ty`.
pub fn lane_type(ty: DType) -> DType {
    if ty.is_integer() && ty.size() < 4 { I32 } else { ty }
}

impl Expr {
    /// A call of an intrinsic, with the type that the table gives it.
    pub fn intrinsic(overload: impl Into<Overload>, operands: Vec<Expr>) -> Expr {
        let overload = overload.into();
        let (ty, wide) = match overload.properties().result {
            Type::AsFirst => (operands[0].ty, operands[0].wide),
            result => overload.resolve(result).expect("an intrinsic in an expression has a result"),
        };
        Expr { wide, ..Expr::new(ExprKind::Intrinsic(overload, operands), ty) }
    }

    /// Its operands, if it is a call of this intrinsic.
    pub fn operands_of(&self, intrinsic: Intrinsic) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Intrinsic(overload, operands) if overload.intrinsic == intrinsic => Some(operands),
            _ => None,
        }
    }

    pub fn calls(&self, intrinsic: Intrinsic) -> bool {
        self.operands_of(intrinsic).is_some()
    }
}

impl Stmt {
    /// Calls an intrinsic for its effect.
    pub fn perform(overload: impl Into<Overload>, operands: Vec<Expr>) -> Stmt {
        StmtKind::Perform(overload.into(), operands).into()
    }

    pub fn performs(&self, intrinsic: Intrinsic) -> bool {
        matches!(&self.kind, StmtKind::Perform(overload, _) if overload.intrinsic == intrinsic)
    }

    /// Visits the intrinsics that the statement itself calls, with their operands.
    pub fn each_intrinsic<'a>(&'a self, visit: &mut impl FnMut(Overload, &'a [Expr])) {
        self.each_node(&mut |expr| {
            if let ExprKind::Intrinsic(overload, operands) = &expr.kind {
                visit(*overload, operands);
            }
        });
        if let StmtKind::Perform(overload, operands) = &self.kind {
            visit(*overload, operands);
        }
    }
}

//! Barriers, and the collectives that exchange values at one.

use super::{Expr, Stmt, StmtKind, VarId};

/// A place where work-items wait for each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Barrier {
    pub kind: BarrierKind,
    /// Those that its [`Collective`] names. A lenient one across a sub-group then has a `U32`, with a bit for each lane
    /// that the source says will come; or the literal 0, if it does not say.
    pub operands: Vec<Expr>,
    pub result: Option<VarId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierKind {
    pub team: Team,
    pub collective: Collective,
    /// It is for those work-items that come, as on NVIDIA's GPUs. Any other must be reached by the whole team.
    pub is_lenient: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Team {
    Group,
    /// [`crate::limits::SUBGROUP`] consecutive work-items of a group, with axis 0 the fastest. The last may have fewer.
    Subgroup,
}

/// What happens at a barrier. A value is an integer or a float of 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    /// The team's accesses before it are ordered with those after it. No other collective orders the source's.
    Order,
    /// The same, for the memory through which `passes/barriers/exchange.rs` hands values round.
    Wait,
    /// Takes a value and an `I64`, and gives the value of that member of the team. A group must agree on the member.
    Pick,
    /// Takes a `Bool`, and gives a `U32`: how many of a group have it, or a bit for each lane of a sub-group that does.
    Vote,
    Fold(Reducer),
    /// The sum of the values of this work-item and those before it.
    Scan,
}

/// A sum of integers wraps. The least or the greatest of floats is NaN if any is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Sum,
    Min,
    Max,
}

impl Reducer {
    pub fn name(self) -> &'static str {
        ["sum", "min", "max"][self as usize]
    }
}

impl BarrierKind {
    /// `local_barrier()`
    pub const PLAIN: BarrierKind = BarrierKind::strict(Team::Group, Collective::Order);

    pub const fn strict(team: Team, collective: Collective) -> BarrierKind {
        BarrierKind { team, collective, is_lenient: false }
    }

    pub const fn lenient(team: Team, collective: Collective) -> BarrierKind {
        BarrierKind { team, collective, is_lenient: true }
    }

    /// Whether its last operand says which lanes will come.
    pub fn has_members(self) -> bool {
        self.is_lenient && self.team == Team::Subgroup
    }

    /// Not counting that one.
    pub fn operand_count(self) -> usize {
        match self.collective {
            Collective::Order | Collective::Wait => 0,
            Collective::Vote | Collective::Fold(_) | Collective::Scan => 1,
            Collective::Pick => 2,
        }
    }
}

impl Stmt {
    /// One that takes and gives nothing.
    pub fn barrier(kind: BarrierKind) -> Stmt {
        StmtKind::Barrier(Barrier { kind, operands: Vec::new(), result: None }).into()
    }

    pub fn is_barrier(&self) -> bool {
        matches!(self.kind, StmtKind::Barrier(_))
    }
}

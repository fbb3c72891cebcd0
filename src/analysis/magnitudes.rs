//! Roughly how large a launch's arrays and integers are, and exactly where they are small. Code that is made for these
//! can unroll short loops, keep short rows in registers, and weigh its loops by their true lengths.

use crate::ir::*;
use crate::limits::{MAX_AXES, MAX_RANK};
use crate::tuning;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Magnitude {
    #[default]
    Unknown,
    Exactly(u8),
    /// At most two to this power.
    UpTo(u8),
    Vast,
}

impl Magnitude {
    pub fn of(value: i128) -> Magnitude {
        match value {
            ..1 => Magnitude::Unknown,
            1..=tuning::MAX_CONSTANT_LENGTH => Magnitude::Exactly(value as u8),
            _ if value <= tuning::MAX_GAUGED_LENGTH => Magnitude::up_to(value),
            _ => Magnitude::Vast,
        }
    }

    pub fn up_to(value: i128) -> Magnitude {
        Magnitude::UpTo((value as u64).next_power_of_two().ilog2() as u8)
    }

    pub fn exact(self) -> Option<usize> {
        if let Magnitude::Exactly(value) = self { Some(value.into()) } else { None }
    }

    pub fn bound(self) -> Option<usize> {
        if let Magnitude::UpTo(power) = self { Some(1 << power) } else { self.exact() }
    }

    /// A value that stands for all that it covers.
    pub fn typical(self) -> Option<f64> {
        if self == Magnitude::Vast { Some(2.0 * tuning::MAX_GAUGED_LENGTH as f64) } else { Some(self.bound()? as f64) }
    }

    /// Whether it is true of every value that the other is.
    fn holds_for(self, other: Magnitude) -> bool {
        match self {
            Magnitude::Unknown => true,
            Magnitude::UpTo(power) => other.bound().is_some_and(|bound| bound <= 1 << power),
            Magnitude::Exactly(_) | Magnitude::Vast => self == other,
        }
    }

    /// The same, with no exact value.
    pub fn blurred(self) -> Magnitude {
        self.exact().map_or(self, |_| Magnitude::up_to(tuning::MAX_CONSTANT_LENGTH))
    }
}

/// What is known of one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ArgumentMagnitudes {
    /// An array's extents, or an integer's value first.
    pub sizes: [Magnitude; MAX_RANK],
    /// The array is in C order.
    pub is_dense: bool,
    /// Its rows compete for the same sets of a cache.
    pub has_aliased_rows: bool,
    /// By the array's axis and the launch's: every id along the one is an index along the other.
    pub covers: [[bool; MAX_AXES]; MAX_RANK],
}

/// All are unknown for a launch that is too brief to deserve code of its own.
#[derive(Clone, Copy, Debug, Default)]
pub struct Magnitudes {
    pub launch: [Magnitude; MAX_AXES],
    /// Of the first arguments.
    pub args: [ArgumentMagnitudes; tuning::GAUGED_ARGUMENTS],
}

/// A small launch compares these, and has no time to go through arguments of which nothing is known.
impl PartialEq for Magnitudes {
    fn eq(&self, other: &Magnitudes) -> bool {
        self.launch == other.launch && (!self.are_known() || self.args == other.args)
    }
}

impl Magnitudes {
    pub fn are_known(&self) -> bool {
        self.launch[0] != Magnitude::Unknown
    }

    /// Whether they are true of every launch that the others are.
    pub fn hold_for(&self, other: &Magnitudes) -> bool {
        let hold = |ours: &[Magnitude], theirs: &[Magnitude]| {
            ours.iter().zip(theirs).all(|(own, &other)| own.holds_for(other))
        };
        let holds = |(own, other): (&ArgumentMagnitudes, &ArgumentMagnitudes)| {
            let mut covers = own.covers.iter().flatten().zip(other.covers.iter().flatten());
            hold(&own.sizes, &other.sizes) && own.is_dense <= other.is_dense && covers.all(|(own, other)| own <= other)
        };
        hold(&self.launch, &other.launch) && self.args.iter().zip(&other.args).all(holds)
    }

    /// Of one of the kernel's parameters.
    pub fn of(&self, kernel: &Function, holder: Holder) -> ArgumentMagnitudes {
        match kernel.params.iter().find(|param| param.holder == holder) {
            Some(Param { meaning: Meaning::Argument(at), .. }) => self.args.get(*at).copied().unwrap_or_default(),
            _ => ArgumentMagnitudes::default(),
        }
    }

    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Magnitude> {
        self.launch.iter_mut().chain(self.args.iter_mut().flat_map(|arg| &mut arg.sizes))
    }
}

/// For each parameter: whether its value, or its first extent, bounds a loop or scales an index. Any other, such as the
/// number of a time step, would gain nothing from being a constant.
pub fn steering_params(kernel: &Function) -> Vec<bool> {
    use BinaryOp::*;
    let (mut vars, mut arrays) = (vec![false; kernel.vars.len()], vec![false; kernel.arrays.len()]);
    let (mut pending, mut values) = (Vec::new(), vec![Vec::new(); kernel.vars.len()]);
    each_stmt(&kernel.body, &mut |stmt| {
        match &stmt.kind {
            StmtKind::For(range) => pending.extend([&range.start, &range.stop, &range.step]),
            StmtKind::Assign(var, value) => values[var.0].push(value),
            _ => {}
        }
        super::lanes::each_access(stmt, &mut |place| {
            for index in &place.indices {
                index.each(&mut |part| match &part.kind {
                    ExprKind::Binary(Multiply, pair) => pending.extend(pair.iter()),
                    ExprKind::Binary(FloorDivide | Modulo, pair) => pending.push(&pair[1]),
                    _ => {}
                });
            }
        });
    });
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Var(var) if !std::mem::replace(&mut vars[var.0], true) => pending.append(&mut values[var.0]),
            ExprKind::Extent(array, 0) => arrays[array.0] = true,
            ExprKind::Load(_) => {}
            _ => expr.each_child(&mut |operand| pending.push(operand)),
        }
    }
    let steers = |param: &Param| match param.holder {
        Holder::Var(var) => vars[var.0],
        Holder::Array(array) => arrays[array.0],
    };
    kernel.params.iter().map(steers).collect()
}

//! A function, with its parameters and variables.

use std::sync::Arc;

use super::*;
use crate::abi::heap::Request;
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::structure::Structure;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: Name,
    /// Where the source names it.
    pub span: Span,
    pub doc: Option<String>,
    /// One of ours, from the support library.
    pub support: bool,
    /// It is on a cycle of calls, so it is never inlined, and nothing is assumed of its arguments.
    pub recursive: bool,
    /// It has no body, and only hands its arguments to this. It is never inlined.
    pub foreign: Option<Foreign>,
    /// It is foreign, and stands for this request to the runtime.
    pub request: Option<Arc<Request>>,
    /// As a kernel on the CPU, it gives the same result as running its work-items one at a time, in order.
    pub serial: bool,
    /// It was cut out of a very large function, and the C compiler must not put it back.
    pub is_part: bool,
    pub params: Vec<Param>,
    pub results: Vec<DType>,
    pub vars: Vec<Var>,
    pub arrays: Vec<Array>,
    pub labels: usize,
    pub body: Block,
    pub groupings: Groupings,
    /// The struct that is its one result. This and the next are only for readable source.
    pub returned: Option<Arc<Structure>>,
    pub notation: Option<Notation>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Param {
    pub holder: Holder,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Var(VarId),
    Array(ArrayId),
}

/// What a caller passes for a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    /// The argument at this position in the source.
    Argument(usize),
    /// The imaginary part of that argument.
    Imaginary(usize),
    /// A helper's `local_array`, which only a kernel can declare.
    HoistedLocal,
    Extent(ArrayId, usize),
    Stride(ArrayId, usize),
    Query(Query),
    /// A fixed array that is too large for the CPU's stack, at this offset in the thread's scratch memory.
    Scratch(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Var {
    pub name: Name,
    pub ty: DType,
    /// Holds one value for each vector lane.
    pub wide: bool,
    /// Every value that it takes fits an `i32`.
    pub fits_i32: bool,
    /// One of the variables that a Python name was split into. Those of one name are never live together, so those
    /// of one type too may share a C variable.
    pub split: bool,
    /// The front end made it to hold a value that has no name in the source.
    pub is_temporary: bool,
    /// It is a struct of this type. This and the next are only for readable source.
    pub structure: Option<Arc<Structure>>,
    /// It is a parameter that stands for the caller's own struct.
    pub is_pointer: bool,
}

impl Var {
    /// Ends the name of a flag. A dot would make it that of a field called `assigned`.
    const ASSIGNED: &str = ":assigned";

    /// The name of the flag that says whether `name` has been assigned.
    pub fn assignment_flag_name(name: &str) -> String {
        format!("{name}{}", Var::ASSIGNED)
    }

    pub fn is_assignment_flag(&self) -> bool {
        self.name.ends_with(Var::ASSIGNED)
    }

    /// The name in the source that it holds, or is the flag of.
    pub fn source_name(&self) -> &str {
        self.name.trim_end_matches(Var::ASSIGNED)
    }

    fn new(name: &str, ty: DType) -> Var {
        let (wide, fits_i32, split, is_temporary, structure, is_pointer) = Default::default();
        Var { name: name.into(), ty, wide, fits_i32, split, is_temporary, structure, is_pointer }
    }
}

impl Function {
    pub fn add_var(&mut self, name: &str, ty: DType) -> VarId {
        self.vars.push(Var::new(name, ty));
        VarId(self.vars.len() - 1)
    }

    /// A new variable that can hold `value`.
    pub fn add_var_for(&mut self, name: &str, value: &Expr) -> VarId {
        self.vars.push(Var { wide: value.wide, fits_i32: value.facts.fits_i32, ..Var::new(name, value.ty) });
        VarId(self.vars.len() - 1)
    }

    /// A new variable with the name and type of `like`.
    pub fn add_twin(&mut self, like: VarId) -> VarId {
        self.vars.push(Var { split: false, ..self.vars[like.0].clone() });
        VarId(self.vars.len() - 1)
    }

    pub fn add_array(&mut self, array: Array) -> ArrayId {
        self.arrays.push(array);
        ArrayId(self.arrays.len() - 1)
    }

    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// An expression that reads `var`.
    pub fn read(&self, var: VarId) -> Expr {
        let Var { ty, wide, fits_i32, .. } = self.vars[var.0];
        Expr { wide, facts: Facts { fits_i32, ..Facts::default() }, ..Expr::new(ExprKind::Var(var), ty) }
    }

    /// Assigns `value` to a new variable at the end of `block`, and reads that.
    pub fn save(&mut self, name: &str, value: Expr, block: &mut Block) -> Expr {
        let var = self.add_var_for(name, &value);
        // An operator's outcome names one of its operands, which a variable does not have.
        let outcome = value.facts.outcome.filter(|_| !matches!(value.kind, ExprKind::Binary(..)));
        let saved = Expr { facts: Facts { outcome, ..value.facts }, ..self.read(var) };
        block.push(StmtKind::Assign(var, value).into());
        saved
    }

    /// As [`Function::save`], unless `value` is a variable or a literal already.
    pub fn save_unless_atom(&mut self, name: &str, value: Expr, block: &mut Block) -> Expr {
        if value.is_atom() { value } else { self.save(name, value, block) }
    }

    pub fn is_param(&self, holder: Holder) -> bool {
        self.params.iter().any(|param| param.holder == holder)
    }

    /// How much of a thread's scratch memory its parameters take: a multiple of 64.
    pub fn scratch_bytes(&self) -> usize {
        let end = |param: &Param| match (param.meaning, param.holder) {
            (Meaning::Scratch(offset), Holder::Array(array)) => offset + self.arrays[array.0].fixed_bytes(),
            _ => 0,
        };
        self.params.iter().map(end).max().unwrap_or(0).next_multiple_of(64)
    }

    /// The length of `array` along `axis`.
    pub fn extent(&self, array: ArrayId, axis: usize) -> Expr {
        match self.arrays[array.0].shape[axis] {
            Dim::Fixed(extent) => Expr::int(extent.into(), DType::I64),
            Dim::Passed => Expr::new(ExprKind::Extent(array, axis), DType::I64),
            Dim::Var(var) => self.read(var),
        }
    }

    /// For each variable, how many statements assign it. A parameter counts as assigned once more.
    pub fn assignment_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        for param in &self.params {
            if let Holder::Var(var) = param.holder {
                counts[var.0] += 1;
            }
        }
        each_stmt(&self.body, &mut |stmt| stmt.assigned().iter().for_each(|var| counts[var.0] += 1));
        counts
    }

    /// For each variable, how many expressions read it.
    pub fn read_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.vars.len()];
        each_expr(&self.body, &mut |expr| expr.as_var().into_iter().for_each(|var| counts[var.0] += 1));
        counts
    }
}

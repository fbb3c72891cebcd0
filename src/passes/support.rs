//! Calls of the support library, `kernels/std/support.py`, for the operations that C lacks.

use rustc_hash::FxHashMap;

use crate::dtype::DType;
use crate::ir::*;

/// Adds the library's function of this name to a program, for operands of these types. A conversion also takes the type
/// that it gives. Only the front end can do that, so `compile` hands its function to the passes.
pub type Instantiate = fn(&mut Program, &str, &[DType], Option<DType>) -> FuncId;

pub struct Support<'a> {
    pub program: &'a mut Program,
    instantiate: Instantiate,
    known: FxHashMap<(&'static str, Vec<DType>, Option<DType>), FuncId>,
}

impl Support<'_> {
    pub fn new(program: &mut Program, instantiate: Instantiate) -> Support<'_> {
        Support { program, instantiate, known: FxHashMap::default() }
    }

    /// Changes one of the program's functions, in which it may place calls.
    pub fn rewrite(&mut self, id: FuncId, change: impl FnOnce(&mut Function, &mut Self)) {
        let mut function = std::mem::take(&mut self.program.functions[id.0]);
        change(&mut function, self);
        self.program.functions[id.0] = function;
    }

    pub fn call(&mut self, name: &'static str, operands: Vec<Expr>) -> Expr {
        self.call_for(name, operands, None)
    }

    /// Calls a conversion to the type that is `wanted`.
    pub fn call_for(&mut self, name: &'static str, operands: Vec<Expr>, wanted: Option<DType>) -> Expr {
        let known = self.known.entry((name, operands.iter().map(|operand| operand.ty).collect(), wanted));
        let id = *known.or_insert_with_key(|(_, types, _)| (self.instantiate)(self.program, name, types, wanted));
        let call = ExprKind::Call(id, operands.into_iter().map(Arg::Value).collect());
        Expr::new(call, self.program.functions[id.0].results[0])
    }
}

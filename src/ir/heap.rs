//! The memory of a function with array code, and its requests to the runtime. See [`crate::abi::heap`].

use std::sync::Arc;

use super::*;
use crate::abi::heap::Request;
use crate::dtype::DType;

impl Array {
    /// All the memory that holds this type. Its indices are a block and an offset, and have no bounds of their own.
    pub fn heap(dtype: DType) -> Array {
        Array { is_heap: true, ..Array::new(format!("heap_{dtype}"), dtype, Space::Global, vec![Dim::Passed; 2]) }
    }
}

impl ArrayId {
    /// A function that can reach the heap has it as its first arrays.
    pub fn heap(dtype: DType) -> ArrayId {
        ArrayId(dtype as usize)
    }
}

impl Function {
    /// What stands for a request until `passes/derive/heap` writes it out.
    pub fn of_request(request: Request, operands: &[Expr], results: &[DType]) -> Function {
        let name = Name::from("request");
        let foreign = Some(Foreign { name: name.clone(), is_value: false, single: false, code: Default::default() });
        let mut stub = Function {
            name,
            foreign,
            request: Some(Arc::new(request)),
            results: results.into(),
            ..Function::default()
        };
        operands.iter().for_each(|operand| _ = stub.take_number("operand", operand.ty));
        stub
    }

    /// Adds a parameter for the next argument.
    pub fn take(&mut self, holder: Holder) {
        self.params.push(Param { holder, meaning: Meaning::Argument(self.params.len()) });
    }

    /// The same, in a new variable.
    pub fn take_number(&mut self, name: &str, ty: DType) -> VarId {
        let var = self.add_var(name, ty);
        self.take(Holder::Var(var));
        var
    }

    /// Whether a place is on the heap.
    pub fn is_on_heap(&self, place: &Place) -> bool {
        self.arrays[place.array.0].is_heap
    }
}

impl Program {
    /// The program that has this function as its entry. Functions keep their numbers.
    pub fn part_from(&self, entry: FuncId) -> Program {
        let mut functions = vec![Function::default(); self.functions.len()];
        self.reached_from(entry).into_iter().for_each(|id| functions[id.0] = self.functions[id.0].clone());
        Program { stage: self.stage.clone(), ..Program::new(functions, entry) }
    }

    /// What a statement asks of the runtime.
    pub fn request(&self, stmt: &Stmt) -> Option<&Arc<Request>> {
        let StmtKind::Call { callee, .. } = &stmt.kind else { return None };
        self.functions[callee.0].request.as_ref()
    }
}

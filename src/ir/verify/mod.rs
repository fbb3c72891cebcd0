//! Checks that a program is well formed, and is what its stage says. In a debug build this follows every pass.

mod expressions;
mod stages;
mod statements;

use super::print::Writer;
use super::*;

/// Which rule is broken.
type Verdict = Result<(), &'static str>;

fn require(holds: bool, otherwise: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Says what is wrong and where, if anything is.
pub fn verify(program: &Program) -> Result<(), String> {
    let mut is_verified = vec![false; program.functions.len()];
    for id in program.callees_first() {
        let function = &program.functions[id.0];
        let mut verifier = Verifier {
            program,
            id,
            function,
            is_verified: &is_verified,
            may_be_assigned: vec![false; function.vars.len()],
            is_label_used: vec![false; function.labels],
            targets: Vec::new(),
            in_region: false,
        };
        verifier.function()?;
        is_verified[id.0] = true;
    }
    Ok(())
}

struct Verifier<'a> {
    program: &'a Program,
    id: FuncId,
    function: &'a Function,
    /// By function. Callees come first, so a call of any other closes a cycle.
    is_verified: &'a [bool],
    /// By variable, whether some path to here assigns it. Whether all do depends on values, and is not checked.
    may_be_assigned: Vec<bool>,
    is_label_used: Vec<bool>,
    /// What a jump from here can reach, outermost first: the label of a scope, or `None` for a loop.
    targets: Vec<Option<Label>>,
    in_region: bool,
}

impl Verifier<'_> {
    fn function(&mut self) -> Result<(), String> {
        let heading = self.parameters().and_then(|()| stages::of_function(self.function, &self.program.stage));
        heading.map_err(|rule| format!("{rule}, in `{}`", self.function.name))?;
        self.block(&self.function.body)
    }

    fn parameters(&mut self) -> Verdict {
        for param in &self.function.params {
            match param.holder {
                Holder::Var(var) => {
                    self.var(var)?;
                    require(!std::mem::replace(&mut self.may_be_assigned[var.0], true), "a parameter is repeated")?
                }
                Holder::Array(array) => _ = self.array(array)?,
            }
        }
        Ok(())
    }

    fn var(&self, var: VarId) -> Result<&Var, &'static str> {
        self.function.vars.get(var.0).ok_or("a variable does not exist")
    }

    fn array(&self, array: ArrayId) -> Result<&Array, &'static str> {
        self.function.arrays.get(array.0).ok_or("an array does not exist")
    }

    fn describe(&self, rule: &str, stmt: &Stmt, expr: Option<&Expr>) -> String {
        let writer = Writer::new(self.program, self.id);
        let expr = expr.map_or(String::new(), |expr| format!("`{}` of ", writer.expr(expr)));
        format!("{rule}, in {expr}`{}` of `{}`", writer.heading(stmt), self.function.name)
    }
}

//! The small helpers that do arithmetic on whole vectors and matrices.
//!
//! Each is defined once, as scalar arithmetic. That is both the pattern that is looked for and the body that is printed,
//! so a call computes exactly what it replaces.

use super::variables::add_whole;
use crate::dtype::DType;
use crate::ir::BinaryOp::{Add, Multiply, Subtract};
use crate::ir::*;
use crate::structure::Structure;

/// A number, or a tensor.
#[derive(Clone, PartialEq)]
pub struct Operand {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

impl Operand {
    pub fn new(dtype: DType, shape: &[usize]) -> Operand {
        Operand { dtype, shape: shape.into() }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn structure(&self) -> Structure {
        Structure::tensor(if self.dtype == DType::Bool { DType::U8 } else { self.dtype }, &self.shape)
    }

    fn word(&self) -> String {
        if self.shape.is_empty() { "scalar".into() } else { self.structure().identifier() }
    }
}

#[derive(Clone, PartialEq)]
pub struct Definition {
    name: String,
    symbol: Option<&'static str>,
    pub operands: Vec<Operand>,
    result: Operand,
    /// Each number of the result. Its variables are the numbers of the operands, in order. Its integers wrap.
    pub body: Vec<Expr>,
}

fn sum(terms: impl Iterator<Item = Expr>) -> Expr {
    terms.reduce(|sum, term| Expr::binary(Add, sum, term)).expect("a tensor has an element")
}

impl Definition {
    /// `element` gives the result's number at a position, from the numbers of each operand.
    fn new(
        name: String,
        operands: Vec<Operand>,
        result: Operand,
        element: impl Fn(&[Vec<Expr>], usize) -> Expr,
    ) -> Definition {
        let mut ids = (0..).map(VarId);
        let mut numbers = |own: &Operand| {
            ids.by_ref().take(own.count()).map(|var| Expr::new(ExprKind::Var(var), own.dtype)).collect()
        };
        let numbers = Vec::from_iter(operands.iter().map(&mut numbers));
        let body = (0..result.count()).map(|at| element(&numbers, at)).collect();
        Definition { name, symbol: None, operands, result, body }
    }

    /// Of vectors that are alike, and named after their type.
    fn of_vectors(
        verb: &str,
        vector: &Operand,
        count: usize,
        shape: &[usize],
        element: impl Fn(&[Vec<Expr>], usize) -> Expr,
    ) -> Definition {
        Definition::new(
            format!("{}_{verb}", vector.word()),
            vec![vector.clone(); count],
            Operand::new(vector.dtype, shape),
            element,
        )
    }

    /// The operations that make a number from vectors of this length. Sums have NumPy's order, and start from zero.
    pub fn reductions(dtype: DType, length: usize) -> Vec<Definition> {
        let vector = &Operand::new(dtype, &[length]);
        let dot =
            |a: &[Expr], b: &[Expr]| sum(a.iter().zip(b).map(|(a, b)| Expr::binary(Multiply, a.clone(), b.clone())));
        vec![
            Definition::of_vectors("norm", vector, 1, &[], |of, _| Expr::math(&math::SQRT, vec![dot(&of[0], &of[0])])),
            Definition::of_vectors("dot", vector, 2, &[], |of, _| dot(&of[0], &of[1])),
            Definition::of_vectors("sum", vector, 1, &[], |of, _| {
                Expr::binary(Add, Expr::zero(dtype), sum(of[0].iter().cloned()))
            }),
        ]
    }

    /// The products that give this result, if each of its numbers is a sum of `terms` products.
    pub fn products(result: &Operand, terms: usize) -> Vec<Definition> {
        let tensor = |shape: &[usize]| Operand::new(result.dtype, shape);
        let times = |a: &Expr, b: &Expr| Expr::binary(Multiply, a.clone(), b.clone());
        let product = |verb: &str, left: Operand, right: Operand, columns: usize| {
            let name = format!("{}_{verb}_{}", left.word(), right.word());
            Definition::new(name, vec![left, right], result.clone(), |of, at| {
                sum((0..terms).map(|k| times(&of[0][at / columns * terms + k], &of[1][k * columns + at % columns])))
            })
        };
        match (&result.shape[..], terms) {
            ([3], 1) => vec![Definition::of_vectors("cross", result, 2, &[3], |of, at| {
                let (j, k) = ((at + 1) % 3, (at + 2) % 3);
                Expr::binary(Subtract, times(&of[0][j], &of[1][k]), times(&of[0][k], &of[1][j]))
            })],
            (&[rows, columns], 1) => vec![product("outer", tensor(&[rows]), tensor(&[columns]), columns)],
            (&[length], 2..) => vec![
                product("times", tensor(&[length, terms]), tensor(&[terms]), 1),
                product("times", tensor(&[terms]), tensor(&[terms, length]), length),
            ],
            (&[rows, columns], _) => vec![product("times", tensor(&[rows, terms]), tensor(&[terms, columns]), columns)],
            _ => Vec::new(),
        }
    }

    /// The transposition that gives this result.
    pub fn transposition(result: &Operand) -> Option<Definition> {
        let [rows, columns] = result.shape[..] else { return None };
        let matrix = Operand::new(result.dtype, &[columns, rows]);
        let element = |of: &[Vec<Expr>], at: usize| of[0][at % columns * rows + at / columns].clone();
        Some(Definition::of_vectors("transpose", &matrix, 1, &result.shape, element))
    }

    /// What `node` does to its operands, at each position. `callee` names the function that it calls, if any.
    pub fn by_element(
        node: &Expr,
        callee: Option<&str>,
        operands: Vec<Operand>,
        shape: &[usize],
    ) -> Option<Definition> {
        let (verb, symbol) = match &node.kind {
            ExprKind::Binary(op, _) => binary_words(*op)?,
            ExprKind::Unary(UnaryOp::Negate, _) => ("neg", Some("-")),
            ExprKind::Unary(UnaryOp::Not | UnaryOp::Invert, _) => ("not", None),
            ExprKind::Compare(comparison, _) => (["eq", "ne", "lt", "le", "gt", "ge"][*comparison as usize], None),
            ExprKind::Select(_) => ("where", None),
            ExprKind::Math(function, _) => (function.name, None),
            ExprKind::Call(..) => (callee?, None),
            ExprKind::Convert(_) => ("from", None),
            _ => return None,
        };
        let result = Operand::new(node.ty, shape);
        let words = Vec::from_iter(operands.iter().map(Operand::word));
        let name = match (verb, &words[..]) {
            ("from", [from]) => format!("{}_from_{from}", result.word()),
            ("where", _) => format!("{}_where", result.word()),
            ("mul", [own, scalar]) if scalar == "scalar" => format!("{own}_scale"),
            (_, [own, other]) if own != other => format!("{own}_{verb}_{other}"),
            _ => format!("{}_{verb}", words.iter().find(|word| *word != "scalar")?),
        };
        let element = |of: &[Vec<Expr>], at: usize| {
            let (mut node, mut numbers) = (Expr::new(node.kind.clone(), node.ty), of.iter());
            node.each_child_mut(&mut |child| {
                let own = numbers.next().expect("there is an operand for each child");
                *child = own[at % own.len()].clone();
            });
            node
        };
        Some(Definition { symbol, ..Definition::new(name, operands, result, element) })
    }

    fn function(&self, has_operators: bool) -> Function {
        let notation = self.symbol.filter(|_| has_operators).map_or(Notation::Named, Notation::Operator);
        let mut function = Function {
            name: self.name.as_str().into(),
            support: true,
            notation: Some(notation),
            ..Function::default()
        };
        let mut numbers = Vec::new();
        for (at, operand) in self.operands.iter().enumerate() {
            let (name, structure) = (char::from(b'a' + at as u8).to_string(), operand.structure());
            let var = match operand.shape[..] {
                [] => function.add_var(&name, operand.dtype),
                _ => add_whole(&mut function, &name, &structure),
            };
            function.params.push(Param { holder: Holder::Var(var), meaning: Meaning::Argument(at) });
            numbers.extend(
                structure.paths().iter().map(|(path, _)| function.read(var).along(&structure, path, operand.dtype)),
            );
        }
        let mut body = self.body.iter().cloned().map(|mut element| {
            element.each_mut(&mut |node| match node.as_var() {
                Some(var) => *node = numbers[var.0].clone(),
                None => wrap(node),
            });
            element
        });
        let result = Expr::build(&self.result.structure(), &mut body);
        function.results.push(result.ty);
        function.returned = (!self.result.shape.is_empty()).then(|| self.result.structure().into());
        function.body.push(StmtKind::Return(vec![result]).into());
        function
    }
}

fn binary_words(op: BinaryOp) -> Option<(&'static str, Option<&'static str>)> {
    use BinaryOp::*;
    Some(match op {
        Add => ("add", Some("+")),
        Subtract => ("sub", Some("-")),
        Multiply => ("mul", Some("*")),
        Divide => ("div", Some("/")),
        Remainder => ("rem", None),
        ShiftLeft => ("shl", None),
        ShiftRight => ("shr", None),
        BitAnd => ("and", None),
        BitOr => ("or", None),
        BitXor => ("xor", None),
        Min => ("min", None),
        Max => ("max", None),
        FloorDivide | Modulo | Power | Ratio | Excess => return None,
    })
}

/// Whether a node is arithmetic on integers whose low bits depend only on its operands' low bits.
pub fn is_modular(expr: &Expr) -> bool {
    expr.ty.is_integer()
        && matches!(expr.kind, ExprKind::Binary(Add | Subtract | Multiply, _) | ExprKind::Unary(UnaryOp::Negate, _))
}

/// Has such a node compute in an unsigned type, as C needs for it to wrap.
fn wrap(node: &mut Expr) {
    if is_modular(node) {
        let (ty, unsigned) = (node.ty, if node.ty.size() == 8 { DType::U64 } else { DType::U32 });
        node.each_child_mut(&mut |child| *child = child.take().to(unsigned));
        *node = Expr { ty: unsigned, ..node.take() }.to(ty);
    }
}

/// The inverse of [`wrap`].
pub fn unwrapped(expr: &Expr) -> Option<Expr> {
    let ExprKind::Convert(inner) = &expr.kind else { return None };
    (expr.ty.is_integer() && is_modular(inner) && inner.ty.size() == expr.ty.size().max(4)).then(|| {
        let mut node = Expr::new(inner.kind.clone(), expr.ty);
        node.each_child_mut(&mut |child| *child = child.take().to(expr.ty));
        node
    })
}

/// The helpers that have been needed so far. They follow the program's own functions.
pub struct Library {
    /// The name of each of those, if it is from the support library.
    support: Vec<Option<Name>>,
    pub has_operators: bool,
    definitions: Vec<Definition>,
    pub functions: Vec<Function>,
}

impl Library {
    pub fn new(program: &Program, has_operators: bool) -> Library {
        let support = program.functions.iter().map(|function| function.support.then(|| function.name.clone()));
        Library { support: support.collect(), has_operators, definitions: Vec::new(), functions: Vec::new() }
    }

    /// The name of the support function that a node calls, with numbers alone.
    pub fn callee_of(&self, node: &Expr) -> Option<Name> {
        let ExprKind::Call(callee, args) = &node.kind else { return None };
        self.support.get(callee.0)?.clone().filter(|_| args.iter().all(|arg| arg.place().is_none()))
    }

    pub fn call(&mut self, definition: &Definition, operands: Vec<Expr>) -> Expr {
        let at = self.definitions.iter().position(|known| known == definition).unwrap_or_else(|| {
            self.functions.push(definition.function(self.has_operators));
            self.definitions.push(definition.clone());
            self.definitions.len() - 1
        });
        let call = ExprKind::Call(FuncId(self.support.len() + at), operands.into_iter().map(Arg::Value).collect());
        Expr::new(call, self.functions[at].results[0])
    }
}

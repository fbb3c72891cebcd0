//! Finds the whole value that some numbers are: a variable, an element, or an operation on other whole values.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::access::{as_part, is_same, is_same_node};
use super::operations::{Definition, Library, Operand, is_modular, unwrapped};
use super::variables::{Serial, Wholes};
use crate::ir::*;
use crate::structure::Structure;

/// A sum of more products than this is not taken for a product of vectors.
const MOST_TERMS: usize = 16;

fn is_unused(expr: &Expr) -> bool {
    expr.is_compound(&Compound::Unused)
}

/// The variable, the element or the part of one that has exactly these numbers.
pub fn stored_whole(function: &Function, structure: &Structure, leaves: &[&Expr]) -> Option<Expr> {
    let (paths, mut found) = (structure.paths(), None::<Expr>);
    for (&leaf, (path, _)) in leaves.iter().zip(&paths).filter(|(leaf, _)| !is_unused(leaf)) {
        let (mut whole, mut own) = (Cow::Borrowed(leaf), None);
        for &wanted in path.iter().rev() {
            let (outer, structure, _) = as_part(function, &whole).filter(|part| part.2 == wanted)?;
            (whole, own) = (Cow::Owned(outer), Some(structure));
        }
        if own.as_deref() != Some(structure) || !is_same(found.get_or_insert_with(|| Expr::clone(&whole)), &whole) {
            return None;
        }
    }
    found.filter(|_| leaves.len() == paths.len())
}

/// The numbers that a value is built from, unless some part of it is whole already.
fn leaves_of<'e>(expr: &'e Expr, structure: &Structure, leaves: &mut Vec<&'e Expr>) -> Option<()> {
    match &expr.kind {
        _ if structure.as_number().is_some() => leaves.push(expr),
        ExprKind::Compound(Compound::Build(_), parts) => {
            parts.iter().zip(structure.parts()).try_for_each(|(part, own)| leaves_of(part, &own, leaves))?
        }
        _ => return None,
    }
    Some(())
}

fn plain(expr: &Expr) -> Cow<'_, Expr> {
    unwrapped(expr).map_or(Cow::Borrowed(expr), Cow::Owned)
}

/// How many terms a sum has that adds them in order.
fn terms_of(expr: &Expr) -> usize {
    match &plain(expr).kind {
        ExprKind::Binary(BinaryOp::Add, pair) => 1 + terms_of(&pair[0]),
        _ => 1,
    }
}

/// Finds what the variables of `pattern` must stand for, for it to be `expr`.
fn unify(pattern: &Expr, expr: &Expr, bound: &mut [Option<Expr>]) -> bool {
    if let Some(var) = pattern.as_var() {
        return expr.ty == pattern.ty && is_same(bound[var.0].get_or_insert_with(|| expr.clone()), expr);
    }
    let expr = plain(expr);
    is_same_node(pattern, &expr) && pattern.children().into_iter().zip(expr.children()).all(|(a, b)| unify(a, b, bound))
}

/// Whether a node may be evaluated on any operands at all.
fn is_total(node: &Expr) -> bool {
    is_modular(node) || node.ty.is_float() && !matches!(node.kind, ExprKind::Call(..))
}

pub struct Recogniser<'a> {
    function: &'a mut Function,
    wholes: &'a mut Wholes,
    library: &'a mut Library,
    /// The temporaries that may become members, with the serial number of the statement that assigns each.
    temporaries: FxHashMap<VarId, usize>,
    has_joined: bool,
}

impl Recogniser<'_> {
    /// Gives whether it has joined any temporaries, whose assignments are then yet to be gathered.
    pub fn run(function: &mut Function, wholes: &mut Wholes, library: &mut Library) -> bool {
        let has_arrays = function.arrays.iter().any(|array| array.element.is_some());
        if !has_arrays && function.vars.iter().all(|var| var.structure.is_none()) && function.returned.is_none() {
            return false;
        }
        let (assignments, mut serial, mut temporaries) =
            (function.assignment_counts(), Serial::default(), FxHashMap::default());
        each_stmt(&function.body, &mut |stmt| match (serial.next(), &stmt.kind) {
            (serial, StmtKind::Assign(var, _)) if assignments[var.0] == 1 && function.vars[var.0].is_temporary => {
                temporaries.insert(*var, serial);
            }
            _ => {}
        });
        let mut body = std::mem::take(&mut function.body);
        let mut recogniser = Recogniser { function, wholes, library, temporaries, has_joined: false };
        recogniser.block(&mut body);
        recogniser.function.body = body;
        recogniser.has_joined
    }

    /// It goes backward, since the reads of temporaries show which belong together.
    fn block(&mut self, block: &mut Block) {
        for stmt in block.iter_mut().rev() {
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            if !matches!(stmt.kind, StmtKind::Assign(var, _) if self.wholes.leaf(var).is_some()) {
                stmt.each_operand_mut(&mut |operand| self.expr(operand));
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        let found = match &expr.kind {
            ExprKind::Compound(Compound::Build(structure), _) => {
                let mut leaves = Vec::new();
                leaves_of(expr, structure, &mut leaves).and_then(|()| self.whole(structure, &leaves))
            }
            _ => self.reduction(expr),
        };
        if let Some(found) = found {
            *expr = found;
        }
        expr.each_child_mut(&mut |child| self.expr(child));
    }

    /// A better way to write a value than as a list of its numbers.
    fn whole(&mut self, structure: &Structure, leaves: &[&Expr]) -> Option<Expr> {
        let first = leaves.iter().find(|leaf| !is_unused(leaf))?;
        if let Some(whole) = self.named(structure, leaves).or_else(|| self.choice(structure, leaves)) {
            return Some(whole);
        }
        let result = Operand::new(first.ty, structure.numbers()?.1);
        if let Some(definition) = Definition::transposition(&result)
            && let Some(numbers) = Self::operands_of(&definition, leaves)
            && let Some(matrix) = self.named(&definition.operands[0].structure(), &Vec::from_iter(&numbers[0]))
        {
            return Some(self.library.call(&definition, vec![matrix]));
        }
        let terms = terms_of(first);
        let may_be_product = terms <= MOST_TERMS && matches!(plain(first).kind, ExprKind::Binary(..));
        let products = if may_be_product { Definition::products(&result, terms) } else { Vec::new() };
        products
            .iter()
            .find_map(|definition| self.call(definition, leaves))
            .or_else(|| self.by_element(&result, leaves))
    }

    /// A variable or an element. Temporaries that are assigned in a row become a variable.
    fn named(&mut self, structure: &Structure, leaves: &[&Expr]) -> Option<Expr> {
        let renamed = leaves.iter().map(|&leaf| leaf.as_var().and_then(|var| self.wholes.leaf(var)).unwrap_or(leaf));
        if let Some(whole) = stored_whole(self.function, structure, &Vec::from_iter(renamed)) {
            return Some(whole);
        }
        let used = leaves.iter().zip(0..).filter(|(leaf, _)| !is_unused(leaf));
        let members = used.map(|(leaf, at)| Some((leaf.as_var()?, at))).collect::<Option<Vec<_>>>()?;
        let serials = members.iter().map(|(var, _)| self.temporaries.get(var)).collect::<Option<Vec<_>>>()?;
        if serials.len() < 2 || serials.windows(2).any(|pair| *pair[1] != pair[0] + 1) {
            return None;
        }
        members.iter().for_each(|(var, _)| _ = self.temporaries.remove(var));
        let name = self.function.vars[members[0].0.0].name.clone();
        let whole = self.wholes.join(self.function, name.split('.').next()?, structure, &members);
        (self.function.vars[whole.0].is_temporary, self.has_joined) = (true, true);
        Some(self.function.read(whole))
    }

    /// A choice between two values.
    fn choice(&mut self, structure: &Structure, leaves: &[&Expr]) -> Option<Expr> {
        let nodes = Vec::from_iter(leaves.iter().map(|&leaf| Cow::Borrowed(leaf)));
        let [conditions, then, otherwise] =
            &Self::columns(&nodes, |node| matches!(node.kind, ExprKind::Select(_)))?[..]
        else {
            return None;
        };
        let condition = Self::uniform(conditions)?.clone();
        let arms = [then, otherwise].map(|arm| (self.whole(structure, &Vec::from_iter(arm)), arm));
        arms.iter().any(|(whole, _)| whole.is_some()).then(|| {
            let [then, otherwise] =
                arms.map(|(whole, arm)| whole.unwrap_or_else(|| Expr::build(structure, &mut arm.iter().cloned())));
            Expr::select(condition, then, otherwise)
        })
    }

    /// The first operand of each node, then the second of each, and so on, if they do one thing that passes the test.
    fn columns(nodes: &[Cow<Expr>], test: impl Fn(&Expr) -> bool) -> Option<Vec<Vec<Expr>>> {
        let used = || nodes.iter().filter(|node| !is_unused(node));
        let first = used().next().filter(|first| test(first) && used().all(|node| is_same_node(first, node)))?;
        let column = |(at, like): (usize, &Expr)| {
            let unused = || Expr::compound(Compound::Unused, Vec::new(), like.ty);
            nodes.iter().map(|node| node.children().get(at).map_or_else(unused, |&child| child.clone())).collect()
        };
        Some(first.children().into_iter().enumerate().map(column).collect())
    }

    /// The one number that they all are.
    fn uniform(numbers: &[Expr]) -> Option<&Expr> {
        let mut used = numbers.iter().filter(|number| !is_unused(number));
        used.next().filter(|first| used.all(|number| is_same(first, number)))
    }

    /// One operation at each position, of which some operand is better written whole.
    fn by_element(&mut self, result: &Operand, leaves: &[&Expr]) -> Option<Expr> {
        let nodes = Vec::from_iter(leaves.iter().map(|leaf| plain(leaf)));
        let (node, has_gaps) = (nodes.iter().find(|node| !is_unused(node))?, leaves.iter().any(|leaf| is_unused(leaf)));
        let callee = self.library.callee_of(node);
        let can_be_eager = |arm: &Expr| {
            !arm.any(&mut |node| {
                node.ty.is_integer() && !node.is_atom() && !matches!(node.kind, ExprKind::Compound(..))
                    || !node.is_harmless_node()
            })
        };
        let is_eager =
            |node: &Cow<Expr>| !matches!(&node.kind, ExprKind::Select(parts) if !parts[1..].iter().all(can_be_eager));
        let mut columns =
            Self::columns(&nodes, |node| !has_gaps || is_total(node)).filter(|_| nodes.iter().all(is_eager))?;
        let tensors = Vec::from_iter(columns.iter().map(|column| Operand::new(column[0].ty, &result.shape)));
        Definition::by_element(node, callee.as_deref(), tensors.clone(), &result.shape)?;

        let is_alone = nodes.iter().filter(|node| !is_unused(node)).count() == 1;
        let mut operands = Vec::new();
        for (column, tensor) in columns.drain(..).zip(tensors) {
            let uniform = Self::uniform(&column);
            let whole =
                (uniform.is_none() || is_alone).then(|| self.whole(&tensor.structure(), &Vec::from_iter(&column)));
            operands.push(match (whole.flatten(), uniform) {
                (Some(whole), _) => (tensor, whole, true),
                (None, Some(number)) => (Operand::new(tensor.dtype, &[]), number.clone(), false),
                (None, None) => (tensor.clone(), Expr::build(&tensor.structure(), &mut column.into_iter()), false),
            });
        }
        operands.iter().find(|(_, _, is_better)| *is_better)?;
        let commutes = matches!(node.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Multiply, _));
        if commutes && operands[0].0.shape.is_empty() && !self.library.has_operators {
            operands.reverse();
        }
        let (types, values) = operands.into_iter().map(|(ty, value, _)| (ty, value)).unzip();
        let definition = Definition::by_element(node, callee.as_deref(), types, &result.shape)?;
        Some(self.library.call(&definition, values))
    }

    fn reduction(&mut self, expr: &Expr) -> Option<Expr> {
        let terms = match &expr.kind {
            ExprKind::Math(function, operands) if **function == math::SQRT => terms_of(&operands[0]),
            ExprKind::Binary(BinaryOp::Add, pair) if pair[0].is_literal() => terms_of(&pair[1]),
            _ => terms_of(expr),
        };
        let definitions = (2..=MOST_TERMS).contains(&terms).then(|| Definition::reductions(expr.ty, terms))?;
        definitions.iter().find_map(|definition| self.call(definition, &[expr]))
    }

    /// The numbers of each operand for which a definition gives these.
    fn operands_of(definition: &Definition, leaves: &[&Expr]) -> Option<Vec<Vec<Expr>>> {
        let mut bound = vec![None; definition.operands.iter().map(Operand::count).sum()];
        let fits = |(pattern, leaf): (&Expr, &&Expr)| is_unused(leaf) || unify(pattern, leaf, &mut bound);
        definition.body.iter().zip(leaves).all(fits).then_some(())?;
        let mut bound = bound.into_iter();
        let numbers = |operand: &Operand| {
            let unused = || Expr::compound(Compound::Unused, Vec::new(), operand.dtype);
            bound.by_ref().take(operand.count()).map(|number| number.unwrap_or_else(unused)).collect()
        };
        Some(definition.operands.iter().map(numbers).collect())
    }

    /// A call that gives these numbers, if each of its operands is a whole value or a constant, and not all are constants.
    fn call(&mut self, definition: &Definition, leaves: &[&Expr]) -> Option<Expr> {
        let numbers = Self::operands_of(definition, leaves)?;
        let is_constant = |numbers: &Vec<Expr>| numbers.iter().all(Expr::is_literal);
        numbers.iter().find(|numbers| !is_constant(numbers))?;
        let operand = |(operand, numbers): (&Operand, Vec<Expr>)| match is_constant(&numbers) {
            true => Some(Expr::build(&operand.structure(), &mut numbers.into_iter())),
            false => self.whole(&operand.structure(), &Vec::from_iter(&numbers)),
        };
        let operands = definition.operands.iter().zip(numbers).map(operand).collect::<Option<_>>()?;
        Some(self.library.call(definition, operands))
    }
}

//! Turns collectives into CUDA's instructions, or into plain barriers around a *board*: a local array with an element for
//! each work-item. The intrinsics are in `templates/collectives.tera`.

use rustc_hash::FxHashMap;

use crate::dtype::DType::{self, I32, I64, U32};
use crate::ir::*;
use crate::limits::SUBGROUP;
use crate::passes::queries::lesser;

/// The type of a collective's board, if it has one.
pub fn board_type(barrier: &Barrier) -> Option<DType> {
    match barrier.kind.collective {
        Collective::Order | Collective::Wait => None,
        Collective::Vote => Some(U32),
        Collective::Pick | Collective::Fold(_) | Collective::Scan => Some(barrier.operands[0].ty),
    }
}

/// Where a work-item stands in its group.
pub struct Boards {
    /// Its number, with axis 0 the fastest.
    pub item: Expr,
    pub items: Expr,
    /// No group has more work-items.
    pub capacity: usize,
    /// A statement can run once for a group, as on the CPU.
    pub can_run_once: bool,
}

impl Boards {
    /// The whole group reaches each of the kernel's barriers, and its helpers have none.
    pub fn place(&self, kernel: &mut Function) {
        let (mut body, mut boards) = (std::mem::take(&mut kernel.body), FxHashMap::default());
        rewrite(&mut body, &mut |stmt, out| {
            let StmtKind::Barrier(barrier) = &stmt.kind else { return out.push(stmt) };
            let Some(ty) = board_type(barrier) else {
                // What says which lanes will come may still fault.
                out.extend(barrier.operands.iter().map(|operand| StmtKind::Eval(operand.clone()).into()));
                return out.push(Stmt::barrier(BarrierKind { is_lenient: false, ..barrier.kind }).at(stmt.span));
            };
            let shape = vec![Dim::Fixed(self.capacity.next_multiple_of(SUBGROUP) as i64)];
            let board =
                *boards.entry(ty).or_insert_with(|| kernel.add_array(Array::new("board", ty, Space::Local, shape)));
            self.exchange(kernel, barrier, Board { array: board, ty }, out);
        });
        kernel.body = body;
    }

    fn exchange(&self, kernel: &mut Function, barrier: &Barrier, board: Board, out: &mut Block) {
        let (BarrierKind { team, collective, .. }, mut value) = (barrier.kind, barrier.operands[0].clone());
        let (lane, first) = (low_bits(self.item.clone()), self.first_of_subgroup());
        if collective == Collective::Vote {
            let shifted = Expr::binary(BinaryOp::ShiftLeft, value.clone().to(U32), lane.to(U32)).proven();
            value = if team == Team::Group { value.to(U32) } else { shifted };
        }
        out.push(StmtKind::Store(board.at(self.item.clone()), value).into());
        let member = barrier.operands.get(1).map(|member| kernel.save_unless_atom("member", member.clone(), out));
        out.push(wait());
        let result = match (collective, team, member) {
            (Collective::Pick, Team::Group, Some(member)) => board.load(member),
            (Collective::Pick, Team::Subgroup, Some(member)) => board.load(first.plus(low_bits(member))),
            (Collective::Scan, ..) => {
                self.on_each_run(Intrinsic::ScanRun.of(board.ty), board, out);
                let own = board.load(self.item.clone());
                let before = board.total(Reducer::Sum, number(SUBGROUP - 1), first.clone());
                let whole = Expr::select(first.truth(), Expr::binary(BinaryOp::Add, before, own.clone()), own.clone());
                if self.can_run_once { own } else { whole }
            }
            _ => {
                let reducer = if let Collective::Fold(reducer) = collective { reducer } else { Reducer::Sum };
                self.on_each_run(Intrinsic::FoldRuns.of(board.ty).with(Suffix::Reducer(reducer)), board, out);
                if team == Team::Group {
                    board.total(reducer, number(0), self.items.clone())
                } else {
                    board.load(first)
                }
            }
        };
        out.extend(barrier.result.map(|var| Stmt::assign(var, result)));
        out.push(wait());
    }

    fn first_of_subgroup(&self) -> Expr {
        small(Expr::binary(BinaryOp::BitAnd, self.item.clone(), Expr::int(-(SUBGROUP as i128), I64)))
    }

    /// Has a routine work on all of the board at once, or else on each sub-group's part.
    fn on_each_run(&self, routine: Overload, board: Board, out: &mut Block) {
        out.push(if self.can_run_once {
            Stmt::perform(routine, vec![board.address(number(0)), self.items.clone()])
        } else {
            let are_all_full = self.items.as_int().is_some_and(|items| items % SUBGROUP as i128 == 0);
            let left = self.items.clone().minus(self.item.clone());
            let width = if are_all_full { number(SUBGROUP) } else { lesser(&left, &number(SUBGROUP)) };
            let work = Stmt::perform(routine, vec![board.address(self.item.clone()), width]);
            Stmt::when(low_bits(self.item.clone()).truth().negated(), vec![work])
        });
        out.push(wait());
    }
}

#[derive(Clone, Copy)]
struct Board {
    array: ArrayId,
    ty: DType,
}

impl Board {
    fn at(self, index: Expr) -> Place {
        Place { array: self.array, indices: vec![small(index)] }
    }

    fn load(self, index: Expr) -> Expr {
        Expr::new(ExprKind::Load(self.at(index)), self.ty)
    }

    fn address(self, index: Expr) -> Expr {
        Expr::new(ExprKind::Address(self.at(index)), self.ty)
    }

    fn total(self, reducer: Reducer, first: Expr, items: Expr) -> Expr {
        Expr::intrinsic(Intrinsic::Total.of(self.ty).with(Suffix::Reducer(reducer)), vec![self.address(first), items])
    }
}

fn wait() -> Stmt {
    Stmt::barrier(BarrierKind::strict(Team::Group, Collective::Wait))
}

/// Range analysis has run, and would have found as much.
fn small(mut index: Expr) -> Expr {
    (index.facts.non_negative, index.facts.fits_i32) = (true, true);
    index
}

fn low_bits(index: Expr) -> Expr {
    small(Expr::binary(BinaryOp::BitAnd, index, number(SUBGROUP - 1)))
}

/// With `all_come`, the whole group reaches each barrier, and must go on doing so after a fault in an operand.
pub fn use_instructions(function: &mut Function, all_come: bool) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| {
        let StmtKind::Barrier(Barrier { kind, mut operands, result }) = stmt.kind else { return out.push(stmt) };
        if all_come {
            operands.iter_mut().for_each(|operand| *operand = function.save_unless_atom("given", operand.take(), out));
        }
        let members = match operands.pop_if(|_| kind.has_members()).filter(|_| !all_come) {
            Some(members) if members.as_int() == Some(0) => Expr::intrinsic(Intrinsic::ActiveLanes, Vec::new()),
            Some(members) => members,
            None => Expr::int(u32::MAX.into(), U32),
        };
        let typed = |intrinsic: Intrinsic| intrinsic.of(operands[0].ty);
        let (overload, takes_members) = match (kind.team, kind.collective) {
            (Team::Group, Collective::Order | Collective::Wait) => {
                return out.push(Stmt::barrier(BarrierKind::PLAIN).at(stmt.span));
            }
            (Team::Subgroup, Collective::Order | Collective::Wait) => {
                return out.push(Stmt::perform(Intrinsic::SubgroupBarrier, vec![members]).at(stmt.span));
            }
            (Team::Group, Collective::Pick) => (typed(Intrinsic::GroupBroadcast), false),
            (Team::Subgroup, Collective::Pick) => (typed(Intrinsic::Shuffle), true),
            (Team::Group, Collective::Vote) => (Intrinsic::GroupCount.into(), false),
            (Team::Subgroup, Collective::Vote) => (Intrinsic::Ballot.into(), true),
            (Team::Group, Collective::Fold(by)) => (typed(Intrinsic::GroupFold).with(Suffix::Reducer(by)), false),
            (Team::Subgroup, Collective::Fold(by)) => (typed(Intrinsic::SubgroupFold).with(Suffix::Reducer(by)), false),
            (_, Collective::Scan) => (typed(Intrinsic::GroupScan), false),
        };
        operands.iter_mut().skip(1).for_each(|member| *member = member.take().to(I32));
        operands.splice(0..0, takes_members.then_some(members));
        if let Some(result) = result {
            out.push(Stmt::assign(result, Expr::intrinsic(overload, operands)).at(stmt.span));
        }
    });
    function.body = body;
}

//! A launch on the CPU. One call of the kernel runs a stretch of blocks along the hardware's x. A block is a group; or,
//! where there are none, a gang: the work-items that run together in vector lanes.

use super::simd::{self, Gang, Setting};
use super::unroll_and_jam::Jam;
use super::{interior, retrace};
use crate::analysis::autovectoriser::AutoVectoriser;
use crate::analysis::effects::Effects;
use crate::analysis::lanes::{Shapes, each_weighted};
use crate::analysis::magnitudes::Magnitudes;
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::duplicate::Duplicate;
use crate::passes::lower::reports::exit_by;
use crate::passes::queries::{Geometry, answer, expand_global, lesser, returning_to_next_group};
use crate::target::Cpu;
use crate::tuning;

pub use super::simd::{Freedom, Vectors};

pub struct Schedule<'a> {
    pub cpu: Cpu,
    pub geometry: Geometry,
    pub local_size: [u32; MAX_AXES],
    pub long_axes: [bool; MAX_AXES],
    /// The arrays that are better written past the caches.
    pub non_temporal: &'a [ArrayId],
    pub effects: &'a [Effects],
    /// The vector form may be chosen.
    pub may_vectorise: bool,
    pub autovectoriser: AutoVectoriser,
    /// Some work-items may stop where others would fault.
    pub added_items_stop: bool,
    /// Work-items can run again after a fault, to find the first. Otherwise they must meet their faults in order.
    pub is_repeatable: bool,
    /// A work-item that runs twice leaves the same as one that runs once.
    pub may_overlap: bool,
    pub magnitudes: &'a Magnitudes,
    pub freedom: Freedom,
    /// The private arrays that hold what rows of the launch share.
    pub shared_packs: &'a [ArrayId],
    /// Overrides how many vectors are in flight.
    pub copies: Option<usize>,
}

/// How a loop over gangs meets its end.
#[derive(Clone, Copy, PartialEq)]
pub enum LastGang {
    /// The gangs fit exactly.
    Whole,
    /// The last may reach past the end, and has a mask.
    Ragged,
    /// The last reaches back, and so runs some work-items again.
    Overlapping,
}

pub struct Choice {
    /// The work-items in a block along each hardware axis.
    pub block: [u32; MAX_AXES],
    pub vectors: Option<Vectors>,
    /// Without those, the vectors that run along its loops.
    pub along: Option<Vectors>,
    /// Without vectors, how many work-items run in step.
    pub scalars: usize,
    /// Without vectors, the C compiler is expected to make its own.
    pub is_autovectorised: bool,
    /// How many times faster the cost model expects vectors to be, if they were tried.
    pub gain: Option<f64>,
    /// Of the interior, where it has code of its own.
    pub margins: [usize; MAX_AXES],
    /// It has a second body, for that purpose.
    pub retraces: bool,
}

impl Schedule<'_> {
    /// The kernel has been split into regions.
    pub fn run(&self, kernel: &mut Function) -> Choice {
        let tile_height = self.tile_height(kernel).filter(|_| self.may_vectorise);
        let mut body = std::mem::take(&mut kernel.body);
        if self.geometry.whole_groups {
            expand_global(&mut body, false);
            answer(&mut body, |query| if let Query::LocalSize(axis) = query { Some(self.local(axis)) } else { None });
        }
        let (setting, inner) = (self.setting(), interior::pick(&body, true));
        let group = setting.group;
        let choose = |body: &[Stmt]| match tile_height {
            Some(height) => {
                let (mut trial, items) = (kernel.clone(), self.shared_and_own(body.to_vec()).1);
                let items = self.down_rows(&mut trial, &items, [&number(0), &number(height)], height, 1);
                simd::choose(&trial, &self.regions_in_lanes(&[StmtKind::Items(items).into()]), &setting)
            }
            None => simd::choose(kernel, &self.regions_in_lanes(body), &setting),
        };
        let tried = self.may_vectorise.then(|| match choose(&inner) {
            // There is room for only one copy of so large a kernel, which must be the one that is right everywhere.
            (Some(Vectors { unmasked: false, .. }), _) if interior::margins(&body).is_some() => {
                choose(&interior::pick(&body, false))
            }
            choice => choice,
        });
        let (vectors, gain) = tried.unzip();
        let vectors = vectors.flatten().map(|vectors| match tile_height {
            Some(_) => self.with_tile_rows(kernel, &inner, vectors),
            None => self.with_rows(kernel, &inner, vectors),
        });
        let is_autovectorised = vectors.is_none()
            && self.may_vectorise
            && self.regions_in_lanes(&inner).iter().any(|(items, _)| self.autovectoriser.any_in(kernel, items));
        let mut choice = Choice {
            block: [1; MAX_AXES],
            vectors,
            along: None,
            scalars: 1,
            is_autovectorised,
            gain,
            margins: [0; MAX_AXES],
            retraces: false,
        };
        let anywhere = interior::pick(&body, false);
        kernel.body = match group {
            Some(group) => {
                choice.block = group.map(|size| size as u32);
                self.groups(kernel, body, vectors)
            }
            None if let Some((vectors, height)) = vectors.zip(tile_height) => {
                self.tiles(kernel, body, vectors, height, &mut choice)
            }
            None => self.gangs(kernel, body, &mut choice),
        };
        choice.retraces = self.is_repeatable
            && (vectors.is_some() || choice.scalars > 1)
            && retrace::any_can_overtake(&anywhere, vectors.map_or(1, |vectors| tile_height.unwrap_or(vectors.rows)));
        if choice.retraces {
            let body = Duplicate::default().of_block(kernel, &anywhere);
            let then =
                if group.is_some() { self.groups(kernel, body, None) } else { self.in_order(kernel, body, &choice) };
            let condition = Expr::intrinsic(Intrinsic::InOrder, Vec::new());
            kernel.body = vec![StmtKind::If { condition, then, otherwise: std::mem::take(&mut kernel.body) }.into()];
        }
        choice
    }

    pub(super) fn setting(&self) -> Setting<'_> {
        let Schedule { cpu, geometry, effects, autovectoriser, freedom, copies, .. } = *self;
        let group = geometry.whole_groups.then(|| geometry.order.map(|axis| self.local_size[axis] as usize));
        let length = self.magnitudes.launch[geometry.order[0]].typical().filter(|_| group.is_none());
        let has_aliased_rows = self.magnitudes.args.iter().any(|arg| arg.has_aliased_rows);
        Setting { cpu, group, length, has_aliased_rows, effects, autovectoriser, freedom, copies }
    }

    /// For the gangs that have no mask.
    pub(super) fn last_gang(&self) -> LastGang {
        if self.may_overlap { LastGang::Overlapping } else { LastGang::Whole }
    }

    /// Has several rows run in step, if they share a loop and there are registers for it.
    fn with_rows(&self, kernel: &Function, body: &[Stmt], vectors: Vectors) -> Vectors {
        let (along, across) = (self.id(self.geometry.order[0]), self.geometry.order[1]);
        let (mut carried, mut regions) = (0, 0);
        each_stmt(body, &mut |stmt| {
            if let StmtKind::Items(items) = &stmt.kind {
                let mut in_lanes = items.clone();
                answer(&mut in_lanes, |query| (query == along).then(|| Expr::query(Query::GangLane)));
                let shapes = Shapes::by_lane(kernel, &in_lanes);
                // The caches hardly hold the rows that one gang walks along.
                let is_gathered = |place: &Place| shapes.of(place.offset()).is_scattered();
                let jam = Jam::of(kernel, &in_lanes, self.id(across));
                let jam = jam.filter(|jam| jam.shares_a_load && !jam.repeats_an_access(is_gathered));
                (carried, regions) = (carried.max(jam.map_or(0, |jam| jam.carried)), regions + 1);
            }
        });
        let may_deepen = self.geometry.axes > 1 && vectors.unmasked && carried > 0 && self.is_repeatable;
        match self.geometry.whole_groups {
            true if may_deepen => vectors.deepened(self.cpu, carried, self.local_size[across] as usize),
            false if may_deepen && self.long_axes[across] && regions == 1 => {
                vectors.deepened(self.cpu, carried, tuning::JAMMED_ROWS[0])
            }
            _ => vectors,
        }
    }

    fn local(&self, axis: usize) -> Expr {
        Expr::int(self.local_size[axis].into(), I64)
    }

    fn id(&self, axis: usize) -> Query {
        if self.geometry.whole_groups { Query::LocalId(axis) } else { Query::GlobalId(axis) }
    }

    /// Each region as a gang would see it, for the cost model. The sizes stand in for ids that a gang shares.
    fn regions_in_lanes(&self, body: &[Stmt]) -> Vec<(Block, f64)> {
        let mut regions = Vec::new();
        each_weighted(body, 1.0, &mut |stmt, weight| {
            if let StmtKind::Items(items) = &stmt.kind {
                let mut items = items.clone();
                answer(&mut items, |query| {
                    let axis = query.axis().filter(|&axis| query == self.id(axis))?;
                    Some(Expr::query(if axis == self.geometry.order[0] {
                        Query::GangLane
                    } else {
                        Query::GlobalSize(axis)
                    }))
                });
                regions.push((items, weight));
            }
        });
        regions
    }

    fn groups(&self, kernel: &mut Function, body: Block, vectors: Option<Vectors>) -> Block {
        let lane_axis = self.geometry.order[0];
        let mut body = returning_to_next_group(kernel, body);
        rewrite(&mut body, &mut |stmt, out| match (stmt.kind, vectors) {
            (StmtKind::Barrier(_), _) => {}
            (StmtKind::Items(items), None) => out.push(self.region(kernel, items, None)),
            // Lanes that drop out would need a mask everywhere, for the sake of the groups at the edge alone.
            (StmtKind::Items(items), Some(_)) if self.added_items_stop => {
                let at_edge = self.geometry.named().iter().fold(Expr::bool(false), |any, &axis| {
                    let end = Expr::query(Query::GroupId(axis)).plus(Expr::int(1, I64)).times(self.local(axis));
                    any.or(Expr::compare(Comparison::Greater, end, Expr::query(Query::RequestedSize(axis))))
                });
                let (then, otherwise) = (self.region(kernel, items.clone(), None), self.region(kernel, items, vectors));
                out.push(StmtKind::If { condition: at_edge, then: vec![then], otherwise: vec![otherwise] }.into());
            }
            (StmtKind::Items(items), Some(_)) => out.push(self.region(kernel, items, vectors)),
            (kind, _) => out.push(Stmt { kind, span: stmt.span }),
        });
        let group = kernel.add_var(&Query::GroupId(lane_axis).name(), I64);
        answer(&mut body, |query| match query {
            Query::GroupId(axis) if axis == lane_axis => Some(kernel.read(group)),
            Query::GroupId(axis) => Some(Expr::query(Query::FirstBlock(self.geometry.hardware_axis(axis)))),
            // A fault in what steers the group is put down to its first work-item.
            Query::LocalId(_) => Some(Expr::zero(I64)),
            _ => None,
        });
        vec![Stmt::count(group, Expr::query(Query::FirstBlock(0)), Expr::query(Query::EndBlock), 1, body)]
    }

    /// Runs `items` for each work-item of a group.
    fn region(&self, kernel: &mut Function, mut items: Block, vectors: Option<Vectors>) -> Stmt {
        let (&lane_axis, outer) = self.geometry.named().split_first().expect("a kernel has an axis");
        let counters: Vec<_> =
            outer.iter().map(|&axis| (axis, kernel.add_var(&Query::LocalId(axis).name(), I64))).collect();
        let row_length = self.local(lane_axis);
        let end = busy_items(&items, self.id(lane_axis)).map_or(row_length.clone(), |busy| lesser(&row_length, &busy));
        let (mut rows, deep) = (1, vectors.filter(|vectors| vectors.rows > 1).zip(counters.first()));
        if let Some((vectors, &(axis, counter))) = deep
            && let Some(jam) = Jam::of(kernel, &items, Query::LocalId(axis)).filter(|jam| jam.carried > 0)
        {
            (rows, items) = (vectors.rows, jam.run(kernel, &kernel.read(counter), vectors.rows));
        }
        answer(&mut items, |query| {
            counters.iter().find(|&&(axis, _)| query == Query::LocalId(axis)).map(|&(_, counter)| kernel.read(counter))
        });
        let row = match vectors {
            Some(vectors) => {
                let fits = (self.local_size[lane_axis] as usize).is_multiple_of(vectors.width());
                let last = if fits { LastGang::Whole } else { LastGang::Ragged };
                self.in_gangs(kernel, &items, [Expr::zero(I64), end], vectors, last)
            }
            None => self.one_by_one(kernel, items, Expr::zero(I64), end),
        };
        counters.into_iter().zip([rows as i128, 1]).fold(row, |inner, ((axis, counter), step)| {
            Stmt::count(counter, Expr::zero(I64), self.local(axis), step, vec![inner])
        })
    }

    pub(super) fn one_by_one(&self, kernel: &mut Function, mut items: Block, first: Expr, end: Expr) -> Stmt {
        let id = self.id(self.geometry.order[0]);
        let counter = kernel.add_var(&id.name(), I64);
        answer(&mut items, |query| (query == id).then(|| kernel.read(counter)));
        if self.added_items_stop {
            let next = kernel.add_label();
            let give_up = || Stmt::from(StmtKind::Return(Vec::new()));
            let halted = Expr::intrinsic(Intrinsic::Halted, Vec::new());
            exit_by(&mut items, |is_fault| {
                if is_fault {
                    vec![give_up()]
                } else {
                    vec![Stmt::when(halted.clone(), vec![give_up()]), StmtKind::Leave(next).into()]
                }
            });
            items = vec![StmtKind::Scope(next, items).into()];
        }
        Stmt::count(counter, first, end, 1, items)
    }

    pub(super) fn in_gangs(
        &self,
        kernel: &mut Function,
        items: &[Stmt],
        [first, end]: [Expr; 2],
        vectors: Vectors,
        last: LastGang,
    ) -> Stmt {
        let id = self.id(self.geometry.order[0]);
        let counter = kernel.add_var("gang", I64);
        let (mut body, mut start, mut in_lanes) = (Block::new(), kernel.read(counter), items.to_vec());
        if last == LastGang::Overlapping {
            start = kernel.save("start", lesser(&start, &end.clone().minus(number(vectors.width()))), &mut body);
        }
        answer(&mut in_lanes, |query| (query == id).then(|| start.clone().plus(Expr::query(Query::GangLane))));
        let gang = Gang {
            active: (last == LastGang::Ragged).then(|| end.clone().minus(start)),
            non_temporal: self.non_temporal,
            keeps_order: !self.is_repeatable && retrace::can_overtake(items),
            // The few work-items that are left over would not repay the C compiler's time.
            freedom: if last == LastGang::Ragged && vectors.unmasked && !self.freedom.is_forced {
                Freedom::default()
            } else {
                self.freedom
            },
            ..Gang::plain(vectors)
        };
        body.extend(simd::vectorise(kernel, in_lanes, &gang, self.effects));
        // The lanes were chosen for the interior, and the edges may have wider values.
        if !vectors.can_hold(&body, self.cpu) {
            return self.one_by_one(kernel, items.to_vec(), first, end);
        }
        Stmt::count(counter, first, end, vectors.width() as i128, body)
    }
}

/// How many work-items along a row can have anything to do, in a region that is all under `if id < bound` or the like.
fn busy_items(items: &[Stmt], id: Query) -> Option<Expr> {
    let (last, before) = items.split_last()?;
    let mut values = Vec::new();
    // The sanitiser need not be told of a work-item that does nothing.
    for stmt in before.iter().filter(|stmt| !stmt.performs(Intrinsic::WatchItem)) {
        let StmtKind::Assign(var, value) = &stmt.kind else { return None };
        values.push(value.is_harmless().then_some((*var, value))?);
    }
    let StmtKind::If { condition, otherwise, .. } = &last.kind else { return None };
    let ExprKind::Compare(comparison, pair) = &condition.kind else { return None };

    let mut tested = &pair[0];
    let mut earlier = values.iter().rev();
    while tested.kind != ExprKind::Query(id) {
        tested = match &tested.kind {
            // A local id fits any type of 32 bits or more.
            ExprKind::Convert(inner) if tested.ty.is_signed() && tested.ty.size() >= 4 => inner,
            ExprKind::Var(var) => earlier.find(|(assigned, _)| assigned == var)?.1,
            _ => return None,
        };
    }
    let differs = pair[1].any(&mut |part| match part.kind {
        ExprKind::Var(var) => any_stmt(items, &mut |stmt| stmt.assigned().contains(&var)),
        _ => matches!(part.kind, ExprKind::Query(Query::LocalId(_))),
    });
    let bound = (otherwise.is_empty() && pair[1].is_harmless() && !differs).then(|| pair[1].clone().to(I64))?;
    match comparison {
        Comparison::Less => Some(bound),
        Comparison::Equal | Comparison::LessEqual if bound.facts.fits_i32 => Some(bound.plus(Expr::int(1, I64))),
        _ => None,
    }
}

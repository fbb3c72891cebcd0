//! Says in a few lines what was chosen for a launch, and why. They head its source as a comment, so they name nothing
//! of the user's.

use rustc_hash::FxHashSet;

use crate::compile::variants::arrangement::Arrangement;
use crate::ir::*;
use crate::passes::cpu::schedule::Choice;
use crate::passes::queries::Geometry;
use crate::tuning;

#[derive(Default)]
pub struct Explanation(Vec<String>);

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

impl Explanation {
    pub fn comment(&self) -> String {
        self.0.iter().map(|line| format!("// {line}\n")).collect::<String>() + "\n"
    }

    /// The ranges of `program` have been acted on.
    pub fn checks(&mut self, program: &Program, hoisted: usize) {
        let mut sites = FxHashSet::default();
        for id in program.callees_first() {
            each_expr(&program.functions[id.0].body, &mut |expr| {
                if let ExprKind::Index(Some(site), _) | ExprKind::Require(_, site, _) = expr.kind {
                    sites.insert(site);
                }
            });
        }
        self.0.push(match (sites.len(), hoisted) {
            (0, _) => "Checks: none is left to make at run time.".into(),
            (left, 0) => format!("Checks: {left} left, which the launch's sizes could not rule out."),
            (left, _) => format!(
                "Checks: {left} left, which the launch's sizes could not rule out. Those on the counter of {} are made once, before it starts.",
                counted(hoisted, "loop")
            ),
        });
    }

    pub fn updates(&mut self, shared: usize) {
        if shared > 0 {
            let updates = counted(shared, "update");
            self.0.push(format!("Atomics: {updates} must be atomic, since work-items may share an element."));
        }
    }

    pub fn axes(&mut self, geometry: Geometry, arrangement: Arrangement) {
        if geometry.axes > 1 {
            let axis = geometry.order[0];
            self.0.push(format!("Order: the id of axis {axis} changes fastest, which keeps accesses close together."));
        }
        if !arrangement.disjoint {
            self.0.push("Overlap: some arguments share memory, so values are loaded again after each store.".into());
        }
    }

    pub fn form(&mut self, choice: &Choice) {
        let why = match choice.gain {
            Some(gain) => format!("Vectors are estimated at {gain:.1} times the speed of scalars."),
            None => "Vectors are not tried on code that is very large, is recursive, must run in order or calls an extern, or under the sanitiser.".into(),
        };
        self.0.push(match choice.vectors {
            Some(vectors) => {
                let (lanes, items) = (vectors.lanes, vectors.lanes * vectors.copies);
                format!("Form: vectors of {lanes} lanes, so each core runs {items} work-items at once. {why}")
            }
            None if let Some(along) = choice.along => {
                format!("Form: scalars, whose loops run {} iterations at once in vector lanes. {why}", along.lanes)
            }
            None if choice.is_autovectorised => {
                format!("Form: scalars, in loops that the C compiler can vectorise. {why}")
            }
            None => {
                format!("Form: scalars, and each core runs {} at a time. {why}", counted(choice.scalars, "work-item"))
            }
        });
        if let Some(rows) = choice.vectors.map(|vectors| vectors.rows).filter(|&rows| rows > 1) {
            self.0.push(format!(
                "Rows: {rows} rows of the launch run together, so an element that they all read is loaded once."
            ));
        }
        if let Some(margin) = choice.margins.into_iter().max().filter(|&margin| margin > 0) {
            self.0.push(format!(
                "Interior: work-items {margin} or more from the launch's edges skip the tests for those edges."
            ));
        }
    }

    /// A block has this many `rows`.
    pub fn packing(&mut self, packed: usize, rows: u32) {
        if packed > 0 {
            self.0.push(format!(
                "Packing: parts of {} are first copied into an order that is quicker to load.",
                counted(packed, "array")
            ));
        }
        if rows as usize >= tuning::TILE_ROWS[0] {
            self.0.push(format!(
                "Tiles: the work is done in blocks of {rows} rows, so that its data stays in the cache."
            ));
        }
    }

    pub fn measured(&mut self) {
        self.0.push("Measured: this form was chosen by timing your launches, instead of by an estimate.".into());
    }

    pub fn memory(&mut self, privatised: usize, non_temporal: usize) {
        if privatised > 0 {
            self.0.push(format!(
                "Atomics: each thread updates its own copy of {}, and the copies are combined at the end.",
                counted(privatised, "array")
            ));
        }
        if non_temporal > 0 {
            self.0.push(format!(
                "Stores: results go past the caches, straight to the memory of {}.",
                counted(non_temporal, "large array")
            ));
        }
    }
}

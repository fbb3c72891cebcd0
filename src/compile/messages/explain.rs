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
            (left, 0) => format!("Checks: {left} left, which the launch's sizes do not prove."),
            (left, _) => format!(
                "Checks: {left} left, which the launch's sizes do not prove. Those on the counter of {} are made outside it.",
                counted(hoisted, "loop")
            ),
        });
    }

    pub fn updates(&mut self, shared: usize) {
        if shared > 0 {
            let updates = counted(shared, "update");
            self.0.push(format!("Atomics: for {updates} whose element is not shown to be the work-item's own."));
        }
    }

    pub fn axes(&mut self, geometry: Geometry, arrangement: Arrangement) {
        if geometry.axes > 1 {
            let axis = geometry.order[0];
            self.0.push(format!("Order: neighbours run along axis {axis}, where their accesses are closest."));
        }
        if !arrangement.disjoint {
            self.0.push("Overlap: some arguments share memory, so no value is kept across a store.".into());
        }
    }

    pub fn form(&mut self, choice: &Choice) {
        let why = match choice.gain {
            Some(gain) => format!("The cost model puts vectors at {gain:.1} times the speed of scalars."),
            None => "Vectors are not tried on a very large, recursive or serial kernel, with an extern, or under the sanitiser.".into(),
        };
        self.0.push(match choice.vectors {
            Some(vectors) => {
                format!("Form: vectors of {} lanes, {} at a time. {why}", vectors.lanes, vectors.copies)
            }
            None if let Some(along) = choice.along => {
                format!("Form: scalars, with vectors of {} lanes along their loops. {why}", along.lanes)
            }
            None if choice.is_autovectorised => {
                format!("Form: scalars, in loops that the C compiler can vectorise. {why}")
            }
            None => format!("Form: scalars, {} at a time. {why}", choice.scalars),
        });
        if let Some(rows) = choice.vectors.map(|vectors| vectors.rows).filter(|&rows| rows > 1) {
            self.0.push(format!("Rows: {rows} run in step, since they load the same elements in a loop."));
        }
        if let Some(margin) = choice.margins.into_iter().max().filter(|&margin| margin > 0) {
            self.0.push(format!("Interior: work-items {margin} or more from the edges have code with fewer tests."));
        }
    }

    /// A block has this many `rows`.
    pub fn packing(&mut self, packed: usize, rows: u32) {
        if packed > 0 {
            self.0.push(format!(
                "Packing: a gang copies its part of {} to lie across the lanes.",
                counted(packed, "array")
            ));
        }
        if rows as usize >= tuning::TILE_ROWS[0] {
            self.0.push(format!("Tiles: a gang goes down {rows} rows."));
        }
    }

    pub fn measured(&mut self) {
        self.0.push("Measured: this form was tried on real launches, against the cost model's choice.".into());
    }

    pub fn memory(&mut self, privatised: usize, non_temporal: usize) {
        if privatised > 0 {
            self.0.push(format!(
                "Atomics: each thread accumulates into its own copy of {}.",
                counted(privatised, "array")
            ));
        }
        if non_temporal > 0 {
            self.0
                .push(format!("Stores: whole vectors go past the caches to {}.", counted(non_temporal, "large array")));
        }
    }
}

//! Puts vectors, matrices, records and tuples together again, for source that people read.
//!
//! It starts from scalar code that is ready to print, and keeps its meaning at each step. So whatever a step cannot
//! regroup stays as arithmetic on the members of structs. The verifier and the other passes know only numbers, so this
//! comes after all of them.
//!
//! | File | Step |
//! |---|---|
//! | `arrays` | The arrays of a record's fields become one array of structs |
//! | `signatures` | Functions take and return structs |
//! | `variables` | The variables of a value's numbers become the members of one struct |
//! | `assignments` | Assignments to each member in turn become one assignment |
//! | `temporaries` | A temporary's value goes where it is read |
//! | `expressions` | Arithmetic on each member becomes a call of one of the helpers in `operations` |

mod access;
pub mod arrays;
mod assignments;
mod expressions;
mod operations;
mod signatures;
pub mod temporaries;
mod variables;

use crate::ir::Program;
use expressions::Recogniser;
use operations::Library;
use signatures::Signature;
use variables::Wholes;

/// Each round may find vectors among the temporaries that the last one's were made of.
const MOST_ROUNDS: usize = 16;

/// With `has_operators`, the language can overload `+` and its kin.
pub fn regroup(program: &mut Program, has_operators: bool) {
    arrays::join(program);
    let signatures = Vec::from_iter(program.functions.iter().map(Signature::of));
    let effectful = access::effectful_functions(program);
    let mut library = Library::new(program, has_operators);
    for id in program.callees_first() {
        let function = &mut program.functions[id.0];
        let mut wholes = Wholes::of(function, &signatures[id.0]);
        signatures::rewrite_calls(function, id, &signatures, &wholes);
        for _ in 0..MOST_ROUNDS {
            wholes.rename(function);
            assignments::gather(function, &wholes);
            temporaries::substitute(function, &effectful, false);
            if !Recogniser::run(function, &mut wholes, &mut library) {
                break;
            }
        }
        wholes.rename(function);
        temporaries::substitute(function, &effectful, true);
        assignments::adopt_names(function);
        assignments::drop_idle(function);
    }
    program.functions.extend(library.functions);
}

//! Writes each request out, as stores of its operands and a call of the server.

use super::origins::Origins;
use super::{lends_the_heap, operands_of};
use crate::abi::heap::{BLOCKS_MADE, FIRST_OPERAND, Request, SERVER, Service, Source};
use crate::analysis::liveness::Liveness;
use crate::dtype::DType::{self, Bool, F64, I64, U64};
use crate::ir::*;

/// The requests of a program, each at its number.
#[derive(Default)]
pub struct Requests {
    pub all: Vec<Request>,
    /// How many words the longest takes, with those before its operands.
    pub words: usize,
}

/// `words` is the entry's array of them, and `origins` are the entry's too.
pub fn write_out(program: &mut Program, words: ArrayId, origins: &Origins) -> Requests {
    let mut requests = Requests { all: Vec::new(), words: FIRST_OPERAND };
    let can_ask = |id: &FuncId| program.functions[id.0].arrays.first().is_some_and(|array| array.is_heap);
    let askers = Vec::from_iter(program.callees_first().into_iter().filter(can_ask));
    let server = FuncId(program.functions.len());
    program.functions.push(server_stub());
    for id in askers {
        let mut function = program.functions[id.0].clone();
        let (mut words, mut older_blocks, mut own_origins) = (words, number(0), None);
        let mut body = Block::new();
        // What a recursive helper's callers have made is theirs to free.
        if id != program.entry {
            own_origins = Some(Origins::of_parameters(&function, &program.functions));
            words = function.add_array(words_array());
            function.take(Holder::Array(words));
            older_blocks = function.save("older_blocks", Expr::load(words, vec![number(BLOCKS_MADE)], I64), &mut body);
        }
        let mut roots = roots(program, &function, own_origins.as_ref().unwrap_or(origins)).into_iter();
        body.append(&mut function.body);
        each_stmt_mut(&mut body, &mut |stmt| {
            if lends_the_heap(&function, stmt) {
                stmt.each_call_mut(&mut |_, args| {
                    let lends = args.first().and_then(Arg::place).is_some_and(|place| function.is_on_heap(place));
                    args.extend(lends.then_some(Arg::Array(Place { array: words, indices: Vec::new() })))
                });
            }
        });
        rewrite(&mut body, &mut |stmt, out| {
            let (Some(request), StmtKind::Call { args, results, .. }) = (program.request(&stmt), &stmt.kind) else {
                return out.push(stmt);
            };
            let mut values =
                Vec::from_iter(operands_of(&request.operands, args).flat_map(|(_, values)| values).flat_map(bits));
            if let Service::Allocate { .. } = request.service {
                let roots = roots.next().expect("each allocation has its roots");
                values.extend([older_blocks.clone(), number(roots.len())]);
                values.extend(roots.into_iter().map(|root| function.read(root)));
            }
            let (numbers, values) = distinct(values);
            requests.words = requests.words.max(FIRST_OPERAND + values.len().max(2 * results.len()));
            let word = |at: usize| Place { array: words, indices: vec![number(FIRST_OPERAND + at)] };
            let mut own = Block::from_iter(
                values.into_iter().enumerate().map(|(at, value)| StmtKind::Store(word(at), value).into()),
            );
            let (must_stop, words) = (function.add_var("must_stop", Bool), Place { array: words, indices: Vec::new() });
            let args = vec![Arg::Array(words), Arg::Value(number(requests.all.len()))];
            own.push(StmtKind::Call { callee: server, args, results: vec![must_stop] }.into());
            own.push(Stmt::when(function.read(must_stop), vec![StmtKind::Stop.into()]));
            let mut answers = (0..).map(|at| Expr::new(ExprKind::Load(word(at)), I64));
            own.extend(
                results.iter().map(|&result| Stmt::assign(result, from_bits(&mut answers, function.vars[result.0].ty))),
            );
            out.extend(own.into_iter().map(|own| own.at(stmt.span)));
            requests.all.push(Request { numbers, ..Request::clone(request) });
        });
        function.body = body;
        program.functions[id.0] = function;
    }
    requests
}

/// Where each of the values is found, and those that must be written for that.
fn distinct(values: Vec<Expr>) -> (Vec<Source>, Vec<Expr>) {
    let mut written = Vec::new();
    let source = |value: Expr| {
        if let Some(constant) = value.as_int() {
            return Source::Constant(constant as i64);
        }
        let at = written.iter().position(|known| *known == value).unwrap_or(written.len());
        written.extend((at == written.len()).then_some(value));
        Source::Word(FIRST_OPERAND + at)
    };
    (values.into_iter().map(source).collect(), written)
}

fn words_array() -> Array {
    Array::new("words", I64, Space::Global, vec![Dim::Passed])
}

/// It may write the words, which no pass can tell from the heap, so no load moves across a call of it.
fn server_stub() -> Function {
    let code = format!(
        "static inline _Bool pk_request(void *words, long long request)\n\
         {{\n    return ((_Bool (**)(void *, long long))words)[{SERVER}](words, request);\n}}"
    );
    let foreign = Foreign {
        name: "pk_request".into(),
        is_value: false,
        single: false,
        code: [code.into(), "".into(), "".into()],
    };
    let mut stub =
        Function { name: "request".into(), foreign: Some(foreign), results: vec![Bool], ..Function::default() };
    let words = stub.add_array(words_array());
    stub.take(Holder::Array(words));
    stub.take_number("number", I64);
    stub
}

/// For each allocation in order, the blocks that are still to be used after it.
fn roots(program: &Program, function: &Function, origins: &Origins) -> Vec<Vec<VarId>> {
    let allocates =
        |stmt: &Stmt| program.request(stmt).is_some_and(|request| matches!(request.service, Service::Allocate { .. }));
    // Liveness is kept only around statements that have blocks.
    let (mut body, marker) = (function.body.clone(), Label(function.labels));
    rewrite(&mut body, &mut |stmt, out| {
        out.push(if allocates(&stmt) { StmtKind::Scope(marker, vec![stmt]).into() } else { stmt })
    });
    let (liveness, mut roots) = (Liveness::of(&body), Vec::new());
    let blocks = Vec::from_iter((0..function.vars.len()).map(VarId).filter(|&var| origins.holds_a_block(var)));
    each_stmt(&body, &mut |stmt| {
        if matches!(stmt.kind, StmtKind::Scope(label, _) if label == marker) {
            roots.push(blocks.iter().copied().filter(|&block| liveness.around(stmt).inside.contains(block)).collect());
        }
    });
    roots
}

/// The words that a number travels in.
fn bits(value: &Expr) -> Vec<Expr> {
    match value.ty {
        ty if ty.is_complex() => [UnaryOp::Real, UnaryOp::Imaginary]
            .iter()
            .flat_map(|&part| bits(&Expr::unary(part, value.clone())))
            .collect(),
        ty if ty.is_float() => vec![value.clone().to(F64).reinterpret(U64).to(I64)],
        _ => vec![value.clone().to(I64)],
    }
}

fn from_bits(words: &mut dyn Iterator<Item = Expr>, ty: DType) -> Expr {
    if ty.is_complex() {
        return Expr::complex(from_bits(words, ty.part()), from_bits(words, ty.part()));
    }
    let word = words.next().expect("there is no end to them");
    if ty.is_float() { word.to(U64).reinterpret(F64).to(ty) } else { word.to(ty) }
}

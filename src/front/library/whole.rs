//! Calls of NumPy's functions of whole arrays, which are written in `kernels/std/whole`.

use super::arrays::ArrayFunction::{self, *};
use super::creation::{Creation, Joining};
use super::type_queries::Category;
use super::vocabulary::{Builtin, Table, Word};
use super::{advice, array_words};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::types::object::Form;
use crate::front::types::value::Value;

/// The file of what the others share.
pub const CORE: &str = "whole/core";

/// Each file, with the functions of NumPy that it has, and then those that only the compiler calls.
const FILES: [(&str, &str, &str); 7] = [
    (
        "whole/creation",
        "empty zeros ones full empty_like zeros_like ones_like full_like array arange linspace eye identity tri triu tril \
         diag meshgrid mgrid",
        "",
    ),
    (
        "whole/shapes",
        "reshape ravel ascontiguousarray expand_dims squeeze swapaxes moveaxis broadcast_to atleast_1d atleast_2d size \
         diagonal flip fliplr flipud roll repeat tile pad diff concatenate append stack vstack hstack dstack column_stack",
        "flatten",
    ),
    (
        "whole/reductions",
        "sum prod min max any all argmin argmax mean average var std ptp count_nonzero trace array_equal cumsum cumprod",
        "norm",
    ),
    ("whole/nans", "nansum nanmean nanvar nanstd nanmin nanmax", ""),
    ("whole/products", "matmul dot vdot inner outer cross cov", "ufunc_outer"),
    (
        "whole/selection",
        "nonzero flatnonzero argwhere take",
        "selected store_selected require_shapes store_where ufunc_at",
    ),
    ("whole/sorting", "sort argsort searchsorted interp histogram bincount", "sort_in_place"),
];

/// Adds the names that only a function with array code has.
pub fn add_words(table: &mut Table) {
    for name in FILES.iter().flat_map(|(_, names, _)| names.split_whitespace()) {
        table.entry(name.into()).or_insert(Word::Function(Builtin::Array(Whole(name))));
    }
}

fn file_of(name: &str) -> Option<&'static str> {
    let has = |names: &str| names.split_whitespace().any(|own| own == name);
    FILES.iter().find(|(_, public, private)| has(public) || has(private)).map(|file| file.0)
}

/// The library's function for a built-in, and whether it makes an array from nothing.
fn counterpart(builtin: Builtin, arguments: &Arguments) -> Option<(&'static str, bool)> {
    Some(match builtin {
        Builtin::Category(Category::Array) => ("empty", true),
        Builtin::Array(function) => match function {
            Whole(name) => (name, true),
            Where if arguments.positional.len() == 1 => ("nonzero", true),
            Standard(name) => (file_of(name).and(Some(name))?, false),
            Norm => ("norm", false),
            Dot => ("dot", false),
            Matmul => ("matmul", false),
            Outer => ("outer", false),
            Cross => ("cross", false),
            Trace => ("trace", false),
            Equal => ("array_equal", false),
            _ => (array_words::statistic_name(function)?, false),
        },
        Builtin::Create(creation) => match creation {
            Creation::Array { .. } if arguments.positional.first()?.0.is_numeric_array() => return None,
            Creation::Array { .. } => ("array", true),
            Creation::Filled { name, is_like, .. } => (name, !is_like),
            Creation::Eye { name } => (name, true),
            Creation::Range => ("arange", true),
            Creation::Diagonal { name } => (name, false),
            Creation::Reshape => ("reshape", false),
            Creation::Flatten { copies } => (if copies { "flatten" } else { "ravel" }, false),
            Creation::Join(Joining::Concatenate) => ("concatenate", false),
            Creation::Join(Joining::Stack) => ("stack", false),
            Creation::Join(Joining::Rows) => ("vstack", false),
            Creation::Join(Joining::Horizontal) => ("hstack", false),
            Creation::Join(Joining::Columns) => ("column_stack", false),
            Creation::TensorType(_) | Creation::DType => return None,
        },
        _ => return None,
    })
}

/// Whether a value holds an array that is not a vector or a matrix.
pub fn holds_an_array(value: &Value) -> bool {
    let mut found = false;
    value.each(&mut |part| found |= part.is_stored() || part.is_lazy());
    found
}

impl Lowerer<'_, '_> {
    pub fn is_in_whole_library(&self) -> bool {
        self.session.files.is_whole_library(self.scope.file.id)
    }

    /// A call of a built-in by code that can make arrays. Vectors and matrices alone keep their own meaning.
    pub fn builtin_on_host(&mut self, builtin: Builtin, mut arguments: Arguments) -> Res<Value> {
        let (span, is_operator) = (arguments.span, matches!(builtin, Builtin::Ufunc(_)));
        let out = arguments.optional(if is_operator { 2 } else { usize::MAX - 1 }, "out");
        if let Some((out, at)) = out.filter(|out| out.0 != Value::None) {
            return self.call_into(out, builtin, arguments, at);
        }
        let mut values = arguments.positional.iter().chain(arguments.keywords.iter().map(|(_, argument)| argument));
        let has_arrays = values.any(|(value, _)| holds_an_array(value) || value.form() == Some(&Form::List));
        let is_numpys = matches!(builtin, Builtin::Array(function) if function != ArrayFunction::Copy);
        match counterpart(builtin, &arguments) {
            Some((name, creates)) if creates || has_arrays => self.call_whole_with(name, arguments),
            _ => match self.plain_builtin(builtin, arguments)? {
                // As `np.linalg.inv` gives, for an array whose shape is constant.
                tensor if tensor.is_tensor() && has_arrays && is_numpys => self.in_memory(tensor, span),
                result => Ok(result),
            },
        }
    }

    /// A call with `out=`.
    fn call_into(&mut self, out: Value, builtin: Builtin, arguments: Arguments, span: Span) -> Res<Value> {
        if !out.is_stored() {
            return Err(Diagnostic::new(span, format!("`out` must be an array, and this is {}", out.describe())).into());
        }
        let result = self.builtin_on(builtin, arguments)?;
        let result = self.expect_array(result, span)?;
        self.check_same_kind(Self::dtype_of(&result), Self::dtype_of(&out), span)?;
        self.fill(out.clone(), None, result, span).map(|()| out)
    }

    pub fn call_whole(&mut self, name: &'static str, values: Vec<Value>, span: Span) -> Res<Value> {
        self.call_whole_with(name, Arguments::of(name, values, span))
    }

    fn call_whole_with(&mut self, name: &'static str, mut arguments: Arguments) -> Res<Value> {
        if name == "reshape" {
            let shape = arguments.keyword("shape");
            arguments.positional.extend(shape);
        }
        let (span, named) = (arguments.span, arguments.keywords.iter_mut().map(|(_, argument)| argument));
        for (value, _) in arguments.positional.iter_mut().chain(named) {
            self.for_the_library(value, span)?;
        }
        let changed = arguments.positional.iter().find(|(value, _)| value.is_array()).map(|(array, _)| array.clone());
        let result = self.call_standard(file_of(name).expect("the library has it"), name, arguments)?;
        match changed.filter(|_| matches!(name, "ufunc_at" | "sort_in_place")) {
            Some(Value::Array(view)) => self.note_write(view.id),
            Some(_) => return Err(Diagnostic::new(span, "this would change only a copy").into()),
            None => {}
        }
        Ok(result)
    }

    /// The library takes tuples, whose constants it can see, and arrays of plain numbers.
    fn for_the_library(&mut self, value: &mut Value, span: Span) -> Res<()> {
        if value.is_numeric_array() {
            *value = self.load(value.clone(), span).and_then(|array| self.in_memory(array, span))?;
            Self::set_element_rank(value, 0);
        } else if Self::is_sequence(value) {
            *value = Value::Tuple(value.parts().to_vec());
            value.parts_mut().iter_mut().try_for_each(|item| self.for_the_library(item, span))?;
        }
        Ok(())
    }

    /// `np.mgrid[index]`, whose slices the library takes as tuples.
    pub fn grid(&mut self, index: Value, span: Span) -> Res<Value> {
        let slices = if let Value::Tuple(slices) = index { slices } else { vec![index] };
        if !self.is_host() {
            return Err(only_in_functions("mgrid", span));
        } else if slices.iter().any(|slice| slice.form() != Some(&Form::Slice)) {
            return Err(Diagnostic::new(span, "`np.mgrid` takes slices").into());
        }
        self.call_whole("mgrid", slices.iter().map(|slice| Value::Tuple(slice.parts().to_vec())).collect(), span)
    }
}

/// The refusal of one of the library's functions in a kernel.
pub fn only_in_functions(name: &str, span: Span) -> Fail {
    let error = Diagnostic::new(span, format!("`numpy.{name}` is not part of the kernel language"));
    let error = error.note("a `pk.function` has it, outside any `prange`");
    advice::for_member("numpy", name).into_iter().fold(error, Diagnostic::help).into()
}

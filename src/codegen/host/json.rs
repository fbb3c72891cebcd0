//! How to launch a source's kernels, for a program in any language to read. `docs/shipping.md` describes the keys.

use serde::Serialize;

use crate::codegen::convention::{Convention, Parameter, Role};
use crate::codegen::listing::Listing;
use crate::ir::Query;
use crate::options::Backend;
use crate::structure::Structure;

#[derive(Serialize)]
struct Description {
    version: u32,
    backend: String,
    options: &'static str,
    kernels: Vec<Kernel>,
    source: String,
}

#[derive(Serialize)]
struct Kernel {
    name: String,
    symbol: String,
    axes: Vec<usize>,
    whole_groups: bool,
    local_size: Vec<Option<u32>>,
    largest_local_size: Vec<Option<u32>>,
    assumptions: Vec<String>,
    parameters: Vec<Passed>,
}

#[derive(Serialize)]
struct Passed {
    name: String,
    r#type: String,
    #[serde(flatten)]
    kind: Kind,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Kind {
    Value { argument: String, layout: Layout },
    Array { argument: String, layout: Layout, rank: usize, written: bool },
    Local { argument: String, layout: Layout, passed: &'static str },
    Extent { of: String, axis: usize },
    GlobalSize { axis: usize },
    LocalSize { axis: usize },
    NumGroups { axis: usize },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Layout {
    Numbers { bytes: usize, dtype: &'static str, shape: Vec<usize> },
    Record { bytes: usize, fields: Vec<Field> },
}

#[derive(Serialize)]
struct Field {
    name: String,
    offset: usize,
    layout: Layout,
}

impl Listing {
    /// `source` is this listing's, in any form.
    pub fn description(&self, source: String) -> impl Serialize + use<> {
        let (backend, kernels) = (self.backend.to_string(), self.kernels.iter().map(kernel).collect());
        Description { version: 1, backend, options: self.options, kernels, source }
    }
}

fn kernel(kernel: &Convention) -> Kernel {
    let axes = kernel.order.len();
    let passed =
        |param: &Parameter| Passed { name: param.name.clone(), r#type: param.ty.clone(), kind: kind(kernel, param) };
    Kernel {
        name: kernel.name.to_string(),
        symbol: kernel.symbol.clone(),
        axes: kernel.order.clone(),
        whole_groups: kernel.whole_groups,
        local_size: kernel.local_size[..axes].into(),
        largest_local_size: kernel.largest_local_size[..axes].into(),
        assumptions: kernel.assumptions.clone(),
        parameters: kernel.params.iter().map(passed).collect(),
    }
}

fn kind(kernel: &Convention, param: &Parameter) -> Kind {
    let (argument, layout) = (param.written_name.clone(), layout(&param.layout));
    match param.role {
        Role::Value(_) => Kind::Value { argument, layout },
        Role::Array { rank, is_written, .. } => Kind::Array { argument, layout, rank, written: is_written },
        Role::Local { ref offset, .. } => {
            let passed = match (kernel.backend, offset) {
                (Backend::C, _) => "pointer",
                (Backend::OpenCl, _) => "size",
                (Backend::Cuda, Some(_)) => "offset",
                (Backend::Cuda, None) => "nothing",
            };
            Kind::Local { argument, layout, passed }
        }
        Role::Extent { of, axis } => Kind::Extent { of: kernel.params[of].name.clone(), axis },
        Role::Query(Query::LocalSize(axis)) => Kind::LocalSize { axis },
        Role::Query(Query::NumGroups(axis)) => Kind::NumGroups { axis },
        Role::Query(size) => Kind::GlobalSize { axis: size.axis().unwrap_or(0) },
    }
}

fn layout(structure: &Structure) -> Layout {
    let bytes = structure.c_layout().map_or(0, |(bytes, _)| bytes);
    let field = |(name, offset, own): (&str, _, _)| Field { name: name.into(), offset, layout: layout(own) };
    match structure.numbers() {
        Some((dtype, shape)) => Layout::Numbers { bytes, dtype: dtype.name(), shape: shape.into() },
        None => Layout::Record { bytes, fields: structure.c_fields().map(field).collect() },
    }
}

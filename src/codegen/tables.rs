//! The constant tables of readable source. Each function declares its own, so their names cannot clash with another file's.

use super::expr::{Binding, Text};
use super::printer::{Printer, WIDTH};
use crate::ir::*;
use crate::options::Backend;

impl<'a> Printer<'a> {
    pub fn declare_tables(&mut self) {
        let mut tables = Vec::new();
        each_expr(&self.function.body, &mut |expr| tables.extend(expr.as_table().filter(|own| !tables.contains(own))));
        for table in tables {
            let name = self.new_name(&table.name);
            let qualifier = match self.file.dialect.backend {
                // Only a kernel can declare `__constant` memory in OpenCL 1.2.
                Backend::OpenCl if std::ptr::eq(self.function, self.program.kernel()) => "__constant",
                Backend::OpenCl => "const",
                Backend::C | Backend::Cuda => "static const",
            };
            let first = &table.values[0];
            let structure =
                if let ExprKind::Compound(Compound::Build(own), _) = &first.kind { Some(&**own) } else { None };
            let lengths = String::from_iter(table.shape.iter().map(|length| format!("[{length}]")));
            let opening = format!("{qualifier} {} {name}{lengths} = ", self.type_of(structure, first.ty, false));
            let values = Vec::from_iter(table.values.iter().map(|value| self.static_value(value)));
            self.table(&opening, &values, &table.shape, ";");
            self.tables.push((table, name));
        }
    }

    fn static_value(&mut self, value: &Expr) -> String {
        let mut value = value.clone();
        value.each_mut(&mut |node| {
            if let (Some(literal), Some(true)) =
                (node.as_literal(), self.file.constants.spell(node).map(|own| own.has_call))
            {
                *node = Expr::literal(literal, node.ty, None);
            }
        });
        self.initialiser(&value)
    }

    /// Writes the values in braces: on one line if they fit, and else a row or a full line at a time.
    fn table(&mut self, opening: &str, values: &[String], shape: &[usize], ending: &str) {
        let room = WIDTH.saturating_sub(4 * self.depth);
        match shape {
            [] => return self.line(&format!("{opening}{}{ending}", values[0])),
            [_] if opening.len() + values.iter().map(|value| value.len() + ", ".len()).sum::<usize>() < room => {
                return self.line(&format!("{opening}{{{}}}{ending}", values.join(", ")));
            }
            _ => self.line(&format!("{opening}{{")),
        }
        self.depth += 1;
        if let [rows, inner @ ..] = shape
            && !inner.is_empty()
        {
            values.chunks(values.len() / rows).for_each(|row| self.table("", row, inner, ","));
        } else {
            let widest = values.iter().map(|value| value.len() + ", ".len()).max().unwrap_or(1);
            let in_a_line = 1 << (room.saturating_sub(4) / widest).max(1).ilog2();
            values.chunks(in_a_line).for_each(|some| self.line(&(some.join(", ") + ",")));
        }
        self.depth -= 1;
        self.line(&format!("}}{ending}"));
    }

    pub fn lookup(&mut self, table: &Table, indices: &[Expr], ty: crate::dtype::DType) -> Text {
        let name = self.tables.iter().find(|(known, _)| *known == table).expect("every table is declared").1.clone();
        let indices = String::from_iter(indices.iter().map(|index| format!("[{}]", self.index(index))));
        Text::new(name + &indices, Binding::Atom, ty)
    }
}

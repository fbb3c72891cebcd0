//! The parts of a lazy array that have its own axes. A function that it applies may hold other arrays, which do not.

use super::geometry::Geometry;
use super::object::{Form, Lazy, Object, Recipe};
use super::value::Value;
use super::view::View;

impl Value {
    pub fn is_lazy(&self) -> bool {
        matches!(self.form(), Some(Form::Lazy(_)))
    }

    /// Visits it, and then the values in it, but not those in a function.
    pub fn each_in_step(&mut self, visit: &mut impl FnMut(&mut Value)) {
        visit(self);
        if !self.is_function() {
            self.parts_mut().iter_mut().for_each(|part| part.each_in_step(visit));
        }
    }

    pub fn each_view_in_step(&mut self, visit: &mut impl FnMut(&mut View)) {
        self.each_in_step(&mut |value| {
            if let Value::Array(view) = value {
                visit(view)
            }
        });
    }

    /// Those of its views, of the parts of tensors in it, and of its ramps.
    pub fn each_geometry_in_step(&mut self, visit: &mut (impl FnMut(&mut Geometry) + ?Sized)) {
        self.each_in_step(&mut |value| match value {
            Value::Array(View { geometry, .. }) | Value::Part(_, geometry) => visit(geometry),
            &mut Value::Object(Object { form: Form::Lazy(Lazy { recipe: Recipe::Ramp, span, .. }), .. }) => {
                let mut geometry = Object::ramp_geometry(value.parts());
                visit(&mut geometry);
                *value = Object::ramp(&geometry, span).into();
            }
            _ => {}
        });
    }
}

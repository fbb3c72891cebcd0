//! Whether two expressions are the same, whatever is known of each.

use smallvec::SmallVec;

use super::{Arg, Expr, ExprKind, SiteId};

impl Expr {
    pub fn children(&self) -> SmallVec<[&Expr; 3]> {
        let mut children = SmallVec::new();
        self.each_child(&mut |child| children.push(child));
        children
    }

    /// Whether two nodes do the same to their operands.
    pub fn is_same_node(&self, other: &Expr) -> bool {
        use ExprKind::*;
        self.ty == other.ty
            && match (&self.kind, &other.kind) {
                (Load(a), Load(b)) => (a.array, a.indices.len()) == (b.array, b.indices.len()),
                (Unary(a, _), Unary(b, _)) => a == b,
                (Binary(a, _), Binary(b, _)) => a == b,
                (Compare(a, _), Compare(b, _)) => a == b,
                (Math(a, _), Math(b, _)) => a == b,
                (Intrinsic(a, ours), Intrinsic(b, theirs)) => a == b && ours.len() == theirs.len(),
                (Compound(a, ours), Compound(b, theirs)) => a == b && ours.len() == theirs.len(),
                (Call(a, ours), Call(b, theirs)) => {
                    let array = |arg: &Arg| arg.place().map(|place| (place.array, place.indices.len()));
                    a == b && ours.iter().map(array).eq(theirs.iter().map(array))
                }
                (And(_), And(_)) | (Or(_), Or(_)) | (Select(_), Select(_)) | (Complex(_), Complex(_)) => true,
                (Convert(_), Convert(_)) | (Reinterpret(_), Reinterpret(_)) => true,
                (a, b) => a == b,
            }
    }

    /// Whether two trees are the same node for node, and each pair of nodes also passes `test`.
    pub fn is_same_by(&self, other: &Expr, test: &impl Fn(&Expr, &Expr) -> bool) -> bool {
        self.is_same_node(other)
            && test(self, other)
            && self.children().into_iter().zip(other.children()).all(|(ours, theirs)| ours.is_same_by(theirs, test))
    }

    /// A copy that equals another's if the two differ only in where they report a fault. It is only for comparing.
    pub fn without_sites(&self) -> Expr {
        let mut copy = self.clone();
        copy.each_mut(&mut |node| {
            node.mark.site_mut().into_iter().for_each(|site| *site = SiteId(0));
            if let ExprKind::Index(Some(site), _) | ExprKind::Require(_, site, _) = &mut node.kind {
                *site = SiteId(0);
            }
        });
        copy
    }
}

//! Which of CPython's objects a tensor, a list or a record may be. A write to one must show through all of its names.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Token {
    /// The last object that was made at this offset in the file. The number tells apart those of one turn of a loop.
    Latest(u32, usize),
    /// Any that was made there in an earlier turn.
    Earlier(u32, usize),
    /// Among the objects in a helper's arguments, that with this number.
    Passed(usize),
    /// A constant, or an argument of the launch.
    Outside,
}

impl Token {
    /// What it is in the next turn of the loop that made it.
    pub fn aged(self) -> Token {
        if let Token::Latest(offset, nth) = self { Token::Earlier(offset, nth) } else { self }
    }
}

/// It has no tokens until it is given to a name or an expression.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    pub tokens: BTreeSet<Token>,
    /// It may be only a view of the object, such as a matrix's row.
    pub is_view: bool,
    /// The slot that it was read from, which surely holds it.
    pub home: Option<usize>,
}

impl PartialEq for Identity {
    fn eq(&self, other: &Identity) -> bool {
        (&self.tokens, self.is_view) == (&other.tokens, other.is_view)
    }
}

impl Identity {
    pub fn of(token: Token) -> Identity {
        Identity { tokens: [token].into(), ..Identity::default() }
    }

    /// That of a view of it.
    pub fn viewed(&self) -> Identity {
        Identity { tokens: self.tokens.clone(), is_view: true, home: None }
    }

    /// That of a value which is either.
    pub fn join(&self, other: &Identity) -> Identity {
        Identity { tokens: &self.tokens | &other.tokens, is_view: self.is_view || other.is_view, home: None }
    }

    pub fn may_share(&self, other: &Identity) -> bool {
        !self.tokens.is_disjoint(&other.tokens)
    }

    pub fn is_surely(&self, other: &Identity) -> bool {
        let is_one_object =
            self.tokens.len() == 1 && matches!(self.tokens.first(), Some(Token::Latest(..) | Token::Passed(_)));
        self == other && !self.is_view && is_one_object
    }
}

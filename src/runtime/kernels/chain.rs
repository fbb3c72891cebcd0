//! A list that only grows, and is read with no lock.

use std::sync::OnceLock;

pub struct Chain<T>(OnceLock<Box<(T, Chain<T>)>>);

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Chain(OnceLock::new())
    }
}

impl<T> Chain<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |node| node.1.0.get()).map(|node| &node.0)
    }

    /// The first item that is `wanted`, which `make` adds if there is none. Threads that race may each call `make`, and
    /// all get the same item.
    pub fn find_or_add<E>(&self, wanted: impl Fn(&T) -> bool, make: impl Fn() -> Result<T, E>) -> Result<&T, E> {
        let mut link = self;
        loop {
            let (item, rest) = &**match link.0.get() {
                Some(node) => node,
                None => {
                    let node = Box::new((make()?, Chain::default()));
                    link.0.get_or_init(|| node)
                }
            };
            if wanted(item) {
                return Ok(item);
            }
            link = rest;
        }
    }
}

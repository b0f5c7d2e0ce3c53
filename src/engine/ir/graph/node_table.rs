//! A side table by node, for large values.

use std::array;

use triomphe::Arc;

use super::NodeId;

/// One less than a power of two, so that a page and its reference count fit one of the allocator's sizes.
const PAGE_LENGTH: usize = 31;

/// The table is kept in pages. It grows without moving its values, takes no room for a stretch of ids that has no
/// values, and shares with its copies the pages that neither has changed.
#[derive(Clone, Debug)]
pub struct NodeTable<T> {
    pages: Vec<Option<Arc<[T; PAGE_LENGTH]>>>,
}

impl<T> Default for NodeTable<T> {
    fn default() -> Self {
        Self { pages: Vec::new() }
    }
}

impl<T: Clone + Default> NodeTable<T> {
    /// For a node that has not been given a value, this is `None` or the default value.
    #[inline]
    pub fn get(&self, id: NodeId) -> Option<&T> {
        let page = self.pages.get(id.index() / PAGE_LENGTH)?.as_ref()?;
        Some(&page[id.index() % PAGE_LENGTH])
    }

    /// A node's value starts as the default.
    pub fn get_mut(&mut self, id: NodeId) -> &mut T {
        let page_index = id.index() / PAGE_LENGTH;
        if self.pages.len() <= page_index {
            self.pages.resize(page_index + 1, None);
        }
        let page = self.pages[page_index].get_or_insert_with(|| Arc::new(array::from_fn(|_| T::default())));
        &mut Arc::make_mut(page)[id.index() % PAGE_LENGTH]
    }

    /// `convert` must turn the default value into the default value.
    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> NodeTable<U> {
        let convert_page = |page: &Arc<[T; PAGE_LENGTH]>| Arc::new(page.each_ref().map(&convert));
        NodeTable { pages: self.pages.iter().map(|page| page.as_ref().map(convert_page)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_a_copy_leaves_the_original_as_it_was() {
        let mut original = NodeTable::default();
        for index in [0, 30, 31, 1000] {
            *original.get_mut(NodeId(index)) = index + 1;
        }
        let mut copy = original.clone();
        *copy.get_mut(NodeId(30)) = 7;
        *copy.get_mut(NodeId(500)) = 8;

        let values = |table: &NodeTable<u32>| {
            [0, 30, 31, 500, 1000, 5000].map(|index| table.get(NodeId(index)).copied().unwrap_or_default())
        };
        assert_eq!(values(&original), [1, 31, 32, 0, 1001, 0]);
        assert_eq!(values(&copy), [1, 7, 32, 8, 1001, 0]);
        assert_eq!(values(&copy.map(|value| 2 * value)), [2, 14, 64, 16, 2002, 0]);
    }
}

//! A list in which items can be moved, and any two compared, in about constant time.
//!
//! This is Dietz and Sleator's order maintenance. The list is a ring, and its items have labels that grow along it and
//! wrap round. Where an insertion finds no free label, only a few neighbours get new ones.

#[derive(Clone, Copy)]
struct Link {
    label: u64,
    previous: usize,
    next: usize,
}

/// By item. The extra, last link is the head: it is in the ring too, before the first item.
#[derive(Clone)]
pub struct Order(Vec<Link>);

impl Order {
    /// The items `0..count`, in that order.
    pub fn new(count: usize) -> Self {
        let ring = count + 1;
        let gap = u64::MAX / ring as u64;
        let link =
            |item: usize| Link { label: item as u64 * gap, previous: (item + count) % ring, next: (item + 1) % ring };
        Self((0..ring).map(link).collect())
    }

    /// An earlier item has a lower position. An insertion may change every position.
    pub fn position(&self, item: usize) -> u64 {
        let head = self.0.len() - 1;
        self.0[item].label.wrapping_sub(self.0[head].label)
    }

    /// The head, for the first item. It is only good for [`Self::insert_after`].
    pub fn previous(&self, item: usize) -> usize {
        self.0[item].previous
    }

    pub fn remove(&mut self, item: usize) {
        let Link { previous, next, .. } = self.0[item];
        self.0[previous].next = next;
        self.0[next].previous = previous;
    }

    /// `item` must have been removed.
    pub fn insert_after(&mut self, anchor: usize, item: usize) {
        let gap = self.make_room_after(anchor);
        let Link { label, next, .. } = self.0[anchor];
        self.0[item] = Link { label: label.wrapping_add(gap / 2), previous: anchor, next };
        self.0[anchor].next = item;
        self.0[next].previous = item;
    }

    /// Spreads out the shortest run of items after `anchor` that is sparse enough. Returns the gap between two of them.
    fn make_room_after(&mut self, anchor: usize) -> u64 {
        let Link { label: base, next: first, .. } = self.0[anchor];
        let width_to = |end: usize| if end == anchor { u64::MAX } else { self.0[end].label.wrapping_sub(base) };
        let (mut count, mut end) = (1, first);
        while end != anchor && width_to(end) <= count * count {
            count += 1;
            end = self.0[end].next;
        }
        let gap = width_to(end) / count;
        let mut item = first;
        for index in 1..count {
            self.0[item].label = base.wrapping_add(index * gap);
            item = self.0[item].next;
        }
        gap
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Moving items to one place again and again uses up the labels there, at the head of the list too.
    #[test]
    fn positions_follow_the_list_when_labels_run_out() {
        const ITEMS: usize = 200;
        let mut random = fastrand::Rng::with_seed(0);
        for place in [0, 1, ITEMS / 2, ITEMS - 2] {
            let (mut order, mut list) = (Order::new(ITEMS), (0..ITEMS).collect_vec());
            for _ in 0..2000 {
                let item = list.remove(random.usize(..ITEMS));
                order.remove(item);
                order.insert_after(order.previous(list[place]), item);
                list.insert(place, item);
                assert!(list.iter().map(|&item| order.position(item)).is_sorted_by(|a, b| a < b));
            }
        }
    }
}

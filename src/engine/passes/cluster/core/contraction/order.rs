//! A list in which items can be moved, and any two compared, in about constant time.
//!
//! This is Dietz and Sleator's order maintenance. The list is linked, so moving an item is cheap. Each item also has a
//! numeric label, and the labels grow along the list, so comparing two items is cheap too. An inserted item gets the
//! label halfway between those of its neighbours. Where no label is free, a few of the following items are spread out.
//!
//! The list is a ring and the labels wrap round, so that the end of the list never runs out of room. A position is
//! therefore a label's distance from that of the head.

#[derive(Clone, Copy)]
struct Link {
    label: u64,
    previous: usize,
    next: usize,
}

#[derive(Clone)]
pub struct Order {
    /// By item. The extra, last link is the head: it is in the ring too, before the first item.
    links: Vec<Link>,
}

impl Order {
    /// The items `0..count`, in that order.
    pub fn new(count: usize) -> Self {
        let ring = count + 1;
        let gap = u64::MAX / ring as u64;
        let link =
            |item: usize| Link { label: item as u64 * gap, previous: (item + count) % ring, next: (item + 1) % ring };
        Self { links: (0..ring).map(link).collect() }
    }

    /// An earlier item has a lower position. An insertion may change every position.
    pub fn position(&self, item: usize) -> u64 {
        let head = self.links.len() - 1;
        self.links[item].label.wrapping_sub(self.links[head].label)
    }

    /// For the first item this is the head, which is only good as the anchor of [`Self::insert_after`].
    pub fn previous(&self, item: usize) -> usize {
        self.links[item].previous
    }

    pub fn remove(&mut self, item: usize) {
        let Link { previous, next, .. } = self.links[item];
        self.links[previous].next = next;
        self.links[next].previous = previous;
    }

    /// `item` must have been removed.
    pub fn insert_after(&mut self, anchor: usize, item: usize) {
        let gap = self.make_room_after(anchor);
        let Link { label, next, .. } = self.links[anchor];
        self.links[item] = Link { label: label.wrapping_add(gap / 2), previous: anchor, next };
        self.links[anchor].next = item;
        self.links[next].previous = item;
    }

    /// Spreads out the shortest run of items after `anchor` that is sparse enough, and returns the gap between their
    /// labels. Mostly the first gap is wide enough already, and no label changes.
    ///
    /// A run of `n` gaps is sparse enough if it spans more than `n²` labels. So the longer the run that had to be
    /// spread out, the more room it leaves, and the later the next insertion there has to do that again.
    fn make_room_after(&mut self, anchor: usize) -> u64 {
        let Link { label: base, next: first, .. } = self.links[anchor];
        let width_to = |end: usize| if end == anchor { u64::MAX } else { self.links[end].label.wrapping_sub(base) };
        let mut gaps = 1;
        let mut end = first;
        while end != anchor && width_to(end) <= gaps * gaps {
            gaps += 1;
            end = self.links[end].next;
        }
        let gap = width_to(end) / gaps;
        let mut item = first;
        for index in 1..gaps {
            self.links[item].label = base.wrapping_add(index * gap);
            item = self.links[item].next;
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
            let mut order = Order::new(ITEMS);
            let mut list = (0..ITEMS).collect_vec();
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

//! The product of the factors that holds have put on one scope's time scale.

/// Up to this many factors are multiplied one after another, oldest first.
const FEW: usize = 64;

/// Multiplies two scales. The result is kept finite, so that a later factor of 0 gives 0 and not
/// NaN.
pub(crate) fn product(a: f32, b: f32) -> f32 {
    (a * b).min(f32::MAX)
}

/// Factors that are added, changed and removed one by one.
///
/// A product of floats depends on the order of the multiplications. [`FEW`] factors or fewer are
/// multiplied in `f32`, in the order in which they were added. More factors are multiplied in a tree
/// of `f64`s, so that a change of one factor need not visit all the others.
#[derive(Default)]
pub(crate) struct Factors {
    /// The id and the value of each factor, oldest first. The value is `None` once the factor has
    /// been removed. At most half of the entries are of removed factors.
    entries: Vec<(u64, Option<f32>)>,
    /// How many entries have a value.
    count: usize,
    /// Empty while the factors are multiplied one after another. Otherwise the second half has the
    /// values of `entries`, padded with ones. In the first half, element `i` is the product of the
    /// elements `2 * i` and `2 * i + 1`. So element 1 is the product of all factors.
    tree: Vec<f64>,
    /// While true, no tree is used, however many factors there are. Saves of format 1 were made so.
    pub never_uses_tree: bool,
}

impl Factors {
    /// `scale` multiplied by all factors.
    pub fn times(&self, scale: f32) -> f32 {
        match self.tree.get(1) {
            Some(all) => ((f64::from(scale) * all) as f32).min(f32::MAX),
            None => (self.entries.iter().filter_map(|entry| entry.1)).fold(scale, product),
        }
    }

    /// Adds a factor. Its `id` must be higher than all earlier ones.
    pub fn add(&mut self, id: u64, factor: f32) {
        self.entries.push((id, Some(factor)));
        self.count += 1;
        self.update_tree(self.entries.len() - 1);
    }

    /// Changes a factor. An unknown `id` is ignored.
    pub fn set(&mut self, id: u64, factor: f32) {
        if let Some(index) = self.index_of(id) {
            self.entries[index].1 = Some(factor);
            self.update_tree(index);
        }
    }

    /// Removes a factor. An unknown `id` is ignored.
    pub fn remove(&mut self, id: u64) {
        let Some(index) = self.index_of(id) else {
            return;
        };
        self.entries[index].1 = None;
        self.count -= 1;
        if self.entries.len() > 2 * self.count {
            self.entries.retain(|entry| entry.1.is_some());
            self.tree.clear();
        }
        self.update_tree(index);
    }

    fn index_of(&self, id: u64) -> Option<usize> {
        let index = (self.entries.binary_search_by_key(&id, |entry| entry.0)).ok()?;
        self.entries[index].1.map(|_| index)
    }

    /// Follows a change of the entry at `index`. Builds the tree anew if it has no leaf for that entry.
    fn update_tree(&mut self, index: usize) {
        let Self { entries, tree, .. } = self;
        let leaf =
            |index: usize| (entries.get(index).and_then(|entry| entry.1)).map_or(1.0, f64::from);
        let multiply = |tree: &mut [f64], node: usize| {
            tree[node] = (tree[2 * node] * tree[2 * node + 1]).min(f64::MAX);
        };
        if self.count <= FEW || self.never_uses_tree {
            *tree = Vec::new();
        } else if index < tree.len() / 2 {
            let mut node = tree.len() / 2 + index;
            tree[node] = leaf(index);
            while node > 1 {
                node /= 2;
                multiply(tree, node);
            }
        } else {
            let leaves = entries.len().next_power_of_two();
            *tree = vec![1.0; leaves];
            tree.extend((0..leaves).map(leaf));
            (1..leaves).rev().for_each(|node| multiply(tree, node));
        }
    }
}

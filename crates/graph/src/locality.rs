//! An order of the nodes in which linked ones lie close together.

use crate::Graph;

/// The rounds of moves at each level of communities. More find a slightly better order, and take longer than that
/// saves.
const ROUNDS: [usize; 3] = [2, 1, 1];

impl Graph {
    /// Every node once, community by community, and within each by its smaller communities. In this order a pass
    /// over the edges finds more of the sources' rows still in cache.
    ///
    /// The communities come from the greedy moves of the Louvain method ([Blondel et al. 2008]). Weights play no part.
    ///
    /// # Complexity
    /// O(edges + nodes · log nodes).
    ///
    /// [Blondel et al. 2008]: https://arxiv.org/abs/0803.0476
    pub fn locality_order(&self) -> Vec<u32> {
        let mut order = Vec::from_iter(0..self.nodes() as u32);
        let mut communities = order.clone();
        for rounds in ROUNDS {
            let groups =
                Vec::from_iter(order.chunk_by(|&a, &b| communities[a as usize] == communities[b as usize]));
            self.move_groups(&groups, &mut communities, rounds);
            order.sort_by_key(|&node| communities[node as usize]);
        }
        order
    }

    /// Moves each group of nodes, as a whole, to the community where it adds most to the modularity.
    fn move_groups(&self, groups: &[&[u32]], communities: &mut [u32], rounds: usize) {
        let volume_of =
            |group: &[u32]| group.iter().map(|&node| self.sources(node).len() as u32).sum::<u32>();
        let (mut volumes, mut links) = (vec![0; self.nodes()], vec![0u32; self.nodes()]);
        for group in groups {
            volumes[communities[group[0] as usize] as usize] = volume_of(group);
        }
        let (entries, mut met) = (self.pattern().entries() as f32, Vec::new());
        let mut group_of = vec![0; self.nodes()];
        for (number, group) in (0u32..).zip(groups) {
            group.iter().for_each(|&node| group_of[node as usize] = number);
        }
        let mut labels = Vec::from_iter(groups.iter().map(|group| communities[group[0] as usize]));
        for (number, group) in (0..rounds).flat_map(|_| groups.iter().enumerate()) {
            let (own, volume) = (labels[number], volume_of(group));
            volumes[own as usize] -= volume;
            met.push(own);
            let others = group
                .iter()
                .flat_map(|&node| self.sources(node))
                .map(|&source| group_of[source as usize] as usize);
            for other in others.filter(|&other| other != number) {
                let community = labels[other];
                if links[community as usize] == 0 {
                    met.push(community);
                }
                links[community as usize] += 1;
            }
            let (share, mut best) = (volume as f32 / entries, (f32::MIN, own));
            for community in met.drain(..) {
                let count = std::mem::take(&mut links[community as usize]);
                let gain = count as f32 - share * volumes[community as usize] as f32;
                if gain > best.0 {
                    best = (gain, community);
                }
            }
            labels[number] = best.1;
            volumes[best.1 as usize] += volume;
        }
        communities
            .iter_mut()
            .zip(group_of)
            .for_each(|(community, group)| *community = labels[group as usize]);
    }
}

//! The steps of a canary, each of which holds a rolling update at some numbers of new and old pods.

/// The weights that an Argo Rollout goes through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CanarySteps {
    /// Rising, and the last is `full_weight`.
    pub weights: Vec<u64>,
    /// The weight of all traffic, by default 100.
    pub full_weight: u64,
    /// Whether a router splits the traffic. The stable pods then shrink only after it has moved.
    pub is_routed: bool,
    /// The fewest pods that each side of a routed split has.
    pub least_pods: u64,
}

/// What one step asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CanaryStage {
    /// New pods, all of which must be ready before the step ends.
    pub canary: u64,
    /// Old pods that stay until then.
    pub stable: u64,
}

impl CanarySteps {
    /// In order. `surge` is how many pods the Rollout may have beyond its `replicas`.
    pub fn stages(&self, replicas: u64, surge: u64) -> impl Iterator<Item = CanaryStage> {
        let earlier = std::iter::once(0).chain(self.weights.iter().copied());
        self.weights.iter().zip(earlier).map(move |(weight, earlier)| {
            if self.is_routed {
                let pods = |weight: u64| match (weight * replicas).div_ceil(self.full_weight) {
                    0 => 0,
                    pods => pods.max(self.least_pods).min(replicas),
                };
                CanaryStage { canary: pods(*weight), stable: pods(self.full_weight - earlier) }
            } else {
                self.nearest_split(*weight, replicas, surge)
            }
        })
    }

    /// Without a router, pods split the traffic. One pod more is used where that comes nearer to the weight.
    fn nearest_split(&self, weight: u64, replicas: u64, surge: u64) -> CanaryStage {
        let full = self.full_weight;
        let (fewer, more) = (weight * replicas / full, (weight * replicas).div_ceil(full));
        let allows_none = weight == 0 || weight == full || (replicas == 1 && surge == 0);
        let is_tied = |total: u64| 2 * (weight * total % full) == full;
        let allows_fewer = |total| !is_tied(total) && (fewer > 0 || allows_none);
        let splits = [
            (more, replicas, more < replicas || allows_none),
            (fewer, replicas, allows_fewer(replicas)),
            (more, replicas + 1, surge > 0),
            (fewer, replicas + 1, surge > 0 && allows_fewer(replicas + 1)),
        ];
        // The distances are fractions over `total`, and are compared over the product of both totals.
        let distance = |canary: u64, total: u64| {
            u128::from((canary * full).abs_diff(weight * total)) * u128::from(2 * replicas + 1 - total)
        };
        let allowed = splits.into_iter().filter(|(_, _, is_allowed)| *is_allowed);
        let (canary, total, _) =
            allowed.min_by_key(|(canary, total, _)| distance(*canary, *total)).unwrap_or((0, replicas, true));
        CanaryStage { canary, stable: total - canary }
    }
}

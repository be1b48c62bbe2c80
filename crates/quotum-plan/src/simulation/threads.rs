//! Namespaces that share no quota cannot affect each other, so a large input is applied on several threads.

use std::mem;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Records, Simulation, Waiting};
use crate::ObjectId;
use crate::cluster::NamespaceId;

/// Fewer objects than this are applied sooner than a simulation is copied.
const FEW_OBJECTS: usize = 1000;

/// Each share copies the books, which soon costs more than a further thread gains.
const MOST_SHARES: usize = 4;

impl<'a> Simulation<'a> {
    /// Gives the same state as applying the objects in turn. None of them may open a quota.
    pub(super) fn apply_all(&mut self, objects: &[(ObjectId, NamespaceId)]) {
        let shares = if objects.len() < FEW_OBJECTS { Vec::new() } else { self.shares() };
        if shares.len() < 2 {
            for &(id, namespace) in objects {
                self.apply(id, namespace);
            }
            return;
        }
        let mut share_of = vec![0; self.scenario.namespace_count()];
        for (share, namespaces) in shares.iter().enumerate() {
            for namespace in namespaces {
                share_of[*namespace] = share;
            }
        }
        let mut forks: Vec<_> = shares[1..].par_iter().map(|_| self.fork()).collect();
        for (fork, namespaces) in forks.iter_mut().zip(&shares[1..]) {
            self.exchange(fork, namespaces);
        }
        let simulations: Vec<_> = std::iter::once(&mut *self).chain(&mut forks).collect();
        simulations.into_par_iter().enumerate().for_each(|(share, simulation)| {
            for &(id, namespace) in objects.iter().filter(|(_, namespace)| share_of[*namespace] == share) {
                simulation.apply(id, namespace);
            }
        });
        for (mut fork, namespaces) in forks.into_iter().zip(&shares[1..]) {
            self.exchange(&mut fork, namespaces);
        }
    }

    /// Sets of namespaces with about as many objects each, such that no quota spans two.
    fn shares(&self) -> Vec<Vec<NamespaceId>> {
        let scenario = self.scenario;
        let weight = |namespace: NamespaceId| {
            if self.wanted.is_none_or(|wanted| wanted[namespace]) { scenario.objects_in(namespace).len() } else { 0 }
        };
        let total: usize = scenario.namespace_ids().map(weight).sum();
        let fair = total.div_ceil(rayon::current_num_threads().min(MOST_SHARES));
        let mut is_placed = vec![false; scenario.namespace_count()];
        let mut is_followed = vec![false; self.books.accounts.len()];
        let (mut shares, mut share, mut held) = (Vec::new(), Vec::new(), 0);
        for first in scenario.namespace_ids().filter(|namespace| weight(*namespace) > 0) {
            let mut linked = vec![first];
            while let Some(namespace) = linked.pop() {
                if mem::replace(&mut is_placed[namespace], true) {
                    continue;
                }
                share.push(namespace);
                held += weight(namespace);
                for account in self.books.governing(namespace) {
                    if !is_followed[account] {
                        is_followed[account] = true;
                        linked.extend(&self.books.accounts[account].members);
                    }
                }
            }
            if held >= fair {
                shares.push(mem::take(&mut share));
                held = 0;
            }
        }
        if !share.is_empty() {
            shares.push(share);
        }
        shares
    }

    /// A simulation under the same policies, with no records yet.
    fn fork(&self) -> Simulation<'a> {
        Simulation {
            classes: self.classes.clone(),
            evaluator: self.evaluator.clone(),
            nodes: self.nodes.clone(),
            ranges: self.ranges.clone(),
            books: self.books.clone(),
            records: Records::blank(self.scenario.objects().len()),
            ambient: self.ambient.clone(),
            claims_by_stem: self.claims_by_stem.clone(),
            dry_runs: self.dry_runs.clone(),
            refused_today: self.refused_today.clone(),
            present: FxHashMap::default(),
            waiting: Waiting::default(),
            early_autoscalers: self.early_autoscalers.clone(),
            ..*self
        }
    }

    /// Swaps the records of these namespaces, and their accounts with the controllers that wait for them.
    fn exchange(&mut self, other: &mut Simulation<'a>, namespaces: &[NamespaceId]) {
        for id in namespaces.iter().flat_map(|namespace| self.scenario.objects_in(*namespace)) {
            self.records.exchange(&mut other.records, *id);
        }
        let mut accounts: Vec<_> = namespaces.iter().flat_map(|namespace| self.books.governing(*namespace)).collect();
        accounts.sort_unstable();
        accounts.dedup();
        for id in accounts {
            self.waiting.exchange(&mut other.waiting, self.books.accounts[id].object);
            mem::swap(&mut self.books.accounts[id], &mut other.books.accounts[id]);
        }
    }
}

//! Namespaces that share no quota cannot affect each other, so a large input is applied on several threads.

use std::mem;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Records, Simulation, Waiting};
use crate::ObjectId;
use crate::cluster::NamespaceId;

/// Fewer objects than this are applied sooner than a simulation is copied.
const FEW_OBJECTS: usize = 1000;

/// Each thread copies the books, which soon costs more than a further thread gains.
const MOST_THREADS: usize = 4;

/// About how many objects a thread takes at a time.
const SHARE_OBJECTS: usize = 200;

impl<'a> Simulation<'a> {
    /// Gives the same state as applying the objects in turn. None of them may open a quota.
    pub(super) fn apply_all(&mut self, objects: &[(ObjectId, NamespaceId)]) {
        let threads = if objects.len() < FEW_OBJECTS { 1 } else { rayon::current_num_threads().min(MOST_THREADS) };
        let shares = if threads > 1 { self.shares() } else { Vec::new() };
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
        let mut objects_by_share = vec![Vec::new(); shares.len()];
        for &(id, namespace) in objects {
            objects_by_share[share_of[namespace]].push((id, namespace));
        }
        let forks: Vec<_> = (0..threads.min(shares.len())).into_par_iter().map(|_| self.fork()).collect();
        let (whole, queue) = (Mutex::new(self), Mutex::new(shares.iter().zip(objects_by_share)));
        let next_share = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        forks.into_par_iter().for_each(|mut fork| {
            while let Some((namespaces, objects)) = next_share() {
                whole.lock().unwrap_or_else(PoisonError::into_inner).exchange(&mut fork, namespaces);
                for (id, namespace) in objects {
                    fork.apply(id, namespace);
                }
                whole.lock().unwrap_or_else(PoisonError::into_inner).exchange(&mut fork, namespaces);
            }
        });
    }

    /// Sets of namespaces with about as many objects each, such that no quota spans two.
    fn shares(&self) -> Vec<Vec<NamespaceId>> {
        let scenario = self.scenario;
        let weight = |namespace: NamespaceId| {
            if self.wanted.is_none_or(|wanted| wanted[namespace]) { scenario.objects_in(namespace).len() } else { 0 }
        };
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
            if held >= SHARE_OBJECTS {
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
            early_autoscalers: FxHashMap::default(),
            ..*self
        }
    }

    /// Swaps what is known of these namespaces' objects, and their accounts with the controllers that wait for them.
    fn exchange(&mut self, other: &mut Simulation<'a>, namespaces: &[NamespaceId]) {
        for id in namespaces.iter().flat_map(|namespace| self.scenario.objects_in(*namespace)) {
            self.records.exchange(&mut other.records, *id);
            let (ours, theirs) = (self.early_autoscalers.remove(id), other.early_autoscalers.remove(id));
            self.early_autoscalers.extend(theirs.map(|autoscaler| (*id, autoscaler)));
            other.early_autoscalers.extend(ours.map(|autoscaler| (*id, autoscaler)));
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

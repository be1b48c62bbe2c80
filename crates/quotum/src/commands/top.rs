//! `quotum top`: quotas, pods and nodes as tables.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use quotum_engine::{Name, Object};
use quotum_plan::survey::{ContainerLoad, Eviction, NodeLoads, PodLoad, rank_for_eviction};
use rustc_hash::FxHashMap;

use crate::Exit;
use crate::live::kinds::{NODES, PODS, QUOTAS};
use crate::live::{Keys, Reader, Scope, Target, Want};
use crate::table::Format;
use crate::views::top::{Layout, PodRows};
use crate::views::{self, say_none_found};

/// Each kubelet answers with megabytes.
const MOST_KUBELETS: usize = 50;

/// Show how full quotas are, and what pods and nodes ask for and use
#[derive(clap::Args)]
pub struct Top {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Quotas and cluster quotas, fullest first; -o wide shows every resource
    #[command(visible_alias = "quota", aliases = ["resourcequotas", "resourcequota"])]
    Quotas {
        #[command(flatten)]
        listing: Listing,
    },
    /// Requests, limits, real use, QoS class, OOM kills and the order of eviction under memory pressure
    ///
    /// EVICTION is a pod's place among the listed pods of its node, so -A gives the kubelet's whole order. With no
    /// metrics API it is an estimate, marked ~. A limit with + leaves out a container that has none.
    #[command(visible_aliases = ["pod", "po"])]
    Pods {
        #[command(flatten)]
        options: PodOptions,
        #[command(flatten)]
        listing: Listing,
    },
    /// Requests, limits and real use against what each node can give
    #[command(visible_aliases = ["node", "no"])]
    Nodes {
        /// Largest share of allocatable first; cpu and memory go by real use, or else by requests
        #[arg(long, value_name = "COLUMN", default_value = "name", value_parser = node_orders())]
        sort_by: Order,
        #[command(flatten)]
        listing: Listing,
    },
}

#[derive(clap::Args)]
struct Listing {
    /// Only the one with this name
    name: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Leave out the column titles
    #[arg(long)]
    no_headers: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct PodOptions {
    /// One row for each container
    #[arg(long)]
    containers: bool,
    /// Largest first; cpu and memory go by real use, or else by requests
    #[arg(long, value_name = "COLUMN", default_value = "name")]
    sort_by: Order,
    /// Whether to ask kubelets for CPU throttling; auto does so for up to 50 nodes
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    throttling: When,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Order {
    Name,
    Cpu,
    Memory,
    CpuRequest,
    CpuLimit,
    MemoryRequest,
    MemoryLimit,
    // From here on, for pods only.
    Throttled,
    Oom,
    Qos,
    Eviction,
}

fn node_orders() -> impl TypedValueParser<Value = Order> {
    let orders = Order::value_variants().iter().take_while(|order| **order != Order::Throttled);
    PossibleValuesParser::new(orders.filter_map(Order::to_possible_value)).try_map(|name| Order::from_str(&name, false))
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum When {
    Auto,
    Always,
    Never,
}

impl Top {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        match self.subject {
            Subject::Quotas { listing } => listing.quotas(out),
            Subject::Pods { options, listing } => listing.pods(out, &options),
            Subject::Nodes { sort_by, listing } => listing.nodes(out, sort_by),
        }?;
        Ok(Exit::Clean)
    }
}

impl Listing {
    fn is_named(&self, object: &Object) -> bool {
        self.name.as_ref().is_none_or(|name| object.meta.name == name)
    }

    fn print<T: serde::Serialize>(
        &self,
        out: &mut dyn Write,
        (what, scope): (&str, &Scope),
        (items, reader): (&[T], &Reader),
        table: impl FnOnce(&mut dyn Write, Layout) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        if let Some(name) = &self.name
            && items.is_empty()
        {
            anyhow::bail!("{what} {name:?} not found{}", scope.phrase());
        }
        let namespaces = *scope == Scope::All && what != NODES;
        let layout = Layout { wide: self.output == Format::Wide, headers: !self.no_headers, namespaces };
        views::print(out, self.output, items, &reader.snapshot.unread, |out| {
            if items.is_empty() {
                say_none_found(what, scope);
                return Ok(());
            }
            table(out, layout)
        })
    }

    fn quotas(&self, out: &mut dyn Write) -> anyhow::Result<()> {
        let (mut reader, scope) = self.target.open()?;
        reader.read_cluster_quotas(&scope, vec![Want::required(QUOTAS, &scope)])?;
        reader.confirm_namespaces(&scope)?;
        let in_scope = reader.quotas_over(&scope);
        let is_chosen = |quota: &Object| in_scope(quota) && self.is_named(quota) && self.target.selects(quota);
        reader.read_counted(is_chosen, Keys::WithoutStatus)?;
        let survey = reader.snapshot.survey();
        let mut quotas: Vec<_> = survey.all_quotas().filter(|q| is_chosen(q)).map(|q| survey.quota(q)).collect();
        quotas.sort_by_cached_key(|quota| Reverse(quota.fullness()));
        self.print(out, ("quotas", &scope), (&quotas, &reader), |out, layout| {
            views::top::quotas(out, &quotas, layout)
        })?;
        if !self.output.is_data() {
            quotas.iter().flat_map(views::notices_of).for_each(crate::stderr::warn);
        }
        Ok(())
    }

    fn pods(&self, out: &mut dyn Write, options: &PodOptions) -> anyhow::Result<()> {
        let (mut reader, scope) = self.target.open()?;
        let mut pods = Vec::new();
        let want = Want::required(PODS, &scope).selected_by(self.target.selector.as_ref());
        let release = reader.snapshot.release;
        let load_of = if options.containers { PodLoad::with_containers } else { PodLoad::of };
        reader.stream([want], |pod| pods.extend(load_of(&pod, release)))?;
        pods.sort_unstable_by(|a, b| (&a.namespace, &a.total.name).cmp(&(&b.namespace, &b.total.name)));
        if !pods.is_empty() {
            self.measure(&mut reader, &scope, &mut pods, options);
        }
        rank_for_eviction(&mut pods);
        pods.retain(|pod| self.name.as_ref().is_none_or(|name| pod.total.name == name));
        sort_pods(&mut pods, options.sort_by);
        self.print(out, (PODS, &scope), (&pods, &reader), |out, layout| {
            let rows = if options.containers { PodRows::Containers } else { PodRows::Pods };
            views::top::pods(out, &pods, rows, layout)
        })
    }

    /// `pods` are sorted by namespace and name.
    fn measure(&self, reader: &mut Reader, scope: &Scope, pods: &mut [PodLoad], options: &PodOptions) {
        let find = |pods: &[PodLoad], namespace: &str, name: &str| {
            pods.binary_search_by(|pod| (pod.namespace.as_str(), pod.total.name.as_str()).cmp(&(namespace, name))).ok()
        };
        reader.read_use(PODS, scope, self.target.selector.as_ref(), |reading| {
            let Some(index) = find(pods, &reading.metadata.namespace, &reading.metadata.name) else { return };
            for container in &reading.containers {
                pods[index].add_use(&container.name, &container.usage);
            }
        });
        // Only a limit throttles.
        let limited = pods.iter().filter(|pod| pod.phase == "Running" && pod.total.cpu.limit.is_some());
        let limited = limited.filter(|pod| self.name.as_ref().is_none_or(|name| pod.total.name == name));
        let nodes: BTreeSet<Name> = limited.map(|pod| pod.node.clone()).filter(|node| !node.is_empty()).collect();
        if options.throttling == When::Never || nodes.is_empty() {
            return;
        }
        let insists = options.throttling == When::Always || options.sort_by == Order::Throttled;
        let nodes: Vec<_> = nodes.iter().map(Name::as_str).collect();
        reader.read_throttling(&nodes, if insists { usize::MAX } else { MOST_KUBELETS }, |counter| {
            if let Some(index) = find(pods, &counter.namespace, &counter.pod) {
                pods[index].add_throttling(&counter.container, counter.share);
            }
        });
    }

    fn nodes(&self, out: &mut dyn Write, order: Order) -> anyhow::Result<()> {
        let (mut reader, _) = self.target.open()?;
        let (scope, selector) = (&Scope::All, self.target.selector.as_ref());
        reader.read([Want::required(NODES, scope).selected_by(selector)])?;
        let (mut loads, mut used) = (NodeLoads::default(), FxHashMap::default());
        let release = reader.snapshot.release;
        reader.stream([Want::required(PODS, scope)], |pod| loads.add(&pod, release))?;
        reader.read_use(NODES, scope, selector, |reading| used.extend([(reading.metadata.name, reading.usage)]));
        let named = reader.snapshot.objects.iter().filter(|node| self.is_named(node));
        let mut nodes: Vec<_> = named.filter_map(|node| loads.of(node, used.get(&node.meta.name))).collect();
        nodes.sort_by_key(|node| {
            Reverse(match order {
                Order::Cpu => (node.cpu.used_percent, node.cpu.requests_percent),
                Order::Memory => (node.memory.used_percent, node.memory.requests_percent),
                Order::CpuRequest => (node.cpu.requests_percent, None),
                Order::CpuLimit => (node.cpu.limits_percent, None),
                Order::MemoryRequest => (node.memory.requests_percent, None),
                Order::MemoryLimit => (node.memory.limits_percent, None),
                _ => (None, None),
            })
        });
        self.print(out, (NODES, scope), (&nodes, &reader), |out, layout| views::top::nodes(out, &nodes, layout))
    }
}

fn sort_pods(pods: &mut [PodLoad], order: Order) {
    let amounts = |load: &ContainerLoad| {
        let (first, second) = match order {
            Order::Cpu => (&load.cpu.used, &load.cpu.request),
            Order::Memory => (&load.memory.used, &load.memory.request),
            Order::CpuRequest => (&load.cpu.request, &None),
            Order::CpuLimit => (&load.cpu.limit, &None),
            Order::MemoryRequest => (&load.memory.request, &None),
            _ => (&load.memory.limit, &None),
        };
        Reverse((first.clone(), second.clone()))
    };
    match order {
        Order::Name => {}
        Order::Qos => pods.sort_by_cached_key(|pod| pod.qos_class),
        Order::Oom => pods.sort_by_cached_key(|pod| Reverse((pod.total.oom_kills, pod.total.restarts))),
        Order::Throttled => pods.sort_by_cached_key(|pod| Reverse(pod.total.throttled_percent.map(f64::to_bits))),
        Order::Eviction => pods.sort_by_cached_key(|pod| {
            (pod.eviction.is_none(), pod.node.clone(), pod.eviction.unwrap_or(Eviction::Never))
        }),
        _ => {
            pods.sort_by_cached_key(|pod| amounts(&pod.total));
            for pod in pods {
                pod.containers.sort_by_cached_key(amounts);
            }
        }
    }
}

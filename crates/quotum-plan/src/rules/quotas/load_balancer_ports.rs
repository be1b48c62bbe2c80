//! The rule `load-balancer-ports`.

use quotum_engine::{Body, Quantity};

use crate::rules::context::{Context, Quota};
use crate::rules::{Check, Definition, Rule};
use crate::{Finding, Fix, Severity};

pub const DEFINITION: Definition = Definition {
    id: "load-balancer-ports",
    severity: Severity::Warning,
    summary: "Load balancers are allowed, but their node ports are not",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A Service of type LoadBalancer takes a node port for each of its ports. A quota that bans node
ports, to keep NodePort Services out, refuses the load balancers that it seems to allow. It is not
reported where some Service sets `allocateLoadBalancerNodePorts: false`.

```diff
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
-  hard: {services.loadbalancers: "2", services.nodeports: "0"}
+  hard: {services.loadbalancers: "2", services.nodeports: "4"}
```

**To mend it,** allow node ports for every port of every load balancer. Where the load balancer
reaches pods directly, Services can do without them.
"#;

const BALANCERS: &str = "services.loadbalancers";
const NODE_PORTS: &str = "services.nodeports";

fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.input_quotas().filter(|quota| quota.account.is_cluster_wide) {
        findings.extend(finding(context, &[quota]));
    }
    for namespace in context.read_namespaces() {
        let own: Vec<Quota> = context.own_quotas(namespace).collect();
        findings.extend(finding(context, &own));
    }
    findings
}

/// The quota that allows least of a key, and how much that is.
fn tightest<'a>(quotas: &[Quota<'a>], key: &str) -> Option<(Quota<'a>, &'a Quantity)> {
    quotas.iter().filter_map(|quota| Some((*quota, quota.spec.hard.get(key)?))).min_by_key(|(_, hard)| *hard)
}

/// Whether some Service under the quota shows that its owners know how to do without node ports.
fn has_balancer_without_ports(context: &Context, quota: Quota) -> bool {
    let scenario = context.scenario;
    let mut objects = quota.account.members.iter().flat_map(|namespace| scenario.objects_in(*namespace));
    objects.any(|id| {
        matches!(&scenario[*id].body, Body::Service(service) if service.allocate_load_balancer_node_ports == Some(false))
    })
}

/// For quotas that all govern the same namespaces.
fn finding(context: &Context, quotas: &[Quota]) -> Option<Finding> {
    let (allowing, balancers) = tightest(quotas, BALANCERS)?;
    let (capping, ports) = tightest(quotas, NODE_PORTS)?;
    let is_input = context.is_input(allowing.id) || context.is_input(capping.id);
    if ports >= balancers
        || !is_input
        || context.has_refused(capping.id, NODE_PORTS)
        || has_balancer_without_ports(context, capping)
    {
        return None;
    }
    let message = format!("{} allows {balancers} load balancers, but node ports for {ports} at most", capping.title());
    let place = capping.place(NODE_PORTS, "a load balancer takes one for each of its ports");
    let mut finding = Finding::new(Rule::LoadBalancerPorts, place, message);
    finding.places.push(allowing.place(BALANCERS, "cannot be reached"));
    let wanted = balancers.times(2);
    let short = quotas.iter().filter(|quota| quota.spec.hard.get(NODE_PORTS).is_some_and(|ports| *ports < wanted));
    finding.fixes.push(Fix {
        summary: format!("raise `{NODE_PORTS}` to {wanted}, for two ports each"),
        edits: short.map(|quota| quota.set(NODE_PORTS, &wanted)).collect(),
    });
    Some(finding.with_note("only a Service with `allocateLoadBalancerNodePorts: false` needs none"))
}

//! `quotum serve`

use std::env;
use std::io::{self, IsTerminal, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use http::Uri;
use quotum_cluster::{Access, Cluster};
use quotum_server::{CertificateFiles, DEFAULT_NAMESPACE, Endpoint, Mode, Served, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::Exit;
use crate::identity::dns_label;

/// Enforce ClusterResourceQuotas on any Kubernetes cluster
///
/// Installs what is missing, makes its certificates and registers its admission webhook. Several replicas can share
/// one --url.
#[derive(clap::Args)]
pub struct Serve {
    /// Address for admission reviews and for other replicas
    #[arg(long, env = "QUOTUM_LISTEN", value_name = "ADDR", default_value = "0.0.0.0:8443", value_parser = address)]
    listen: SocketAddr,
    /// Where the API server reaches the replicas [default: the Service in a pod, else this replica's address]
    #[arg(long, env = "QUOTUM_URL", value_parser = https_url)]
    url: Option<Uri>,
    /// The Service in front of the replicas, on port 443 [default: quotum, in a pod]
    #[arg(long, env = "QUOTUM_SERVICE", value_name = "NAME", value_parser = dns_label)]
    service: Option<String>,
    /// Where other replicas reach this one [default: the IP of --listen, or of the route to the API server]
    #[arg(long, env = "QUOTUM_ADVERTISE_IP", value_name = "IP")]
    advertise_ip: Option<IpAddr>,
    /// Address for /metrics, /readyz and /healthz
    #[arg(long, env = "QUOTUM_METRICS_LISTEN", value_name = "ADDR", default_value = "0.0.0.0:8080", value_parser = address)]
    metrics_listen: SocketAddr,
    /// What to do with a request that does not fit
    #[arg(long, env = "QUOTUM_MODE", value_enum, default_value = "enforce")]
    mode: ModeName,
    /// Let whoever may relabel a namespace take it out of a cluster quota, without the right to update that quota
    #[arg(long, env = "QUOTUM_ALLOW_LEAVING")]
    allow_leaving: bool,
    /// The namespace for the enforcer's Lease and Secret; it is never enforced
    #[arg(long, short, env = "QUOTUM_NAMESPACE", default_value = DEFAULT_NAMESPACE, value_parser = dns_label)]
    namespace: String,
    /// Another namespace that is neither enforced nor counted, such as an add-on's (repeatable)
    #[arg(long, env = "QUOTUM_EXEMPT_NAMESPACE", value_name = "NAME", value_delimiter = ',', value_parser = dns_label)]
    exempt_namespace: Vec<String>,
    /// Have the webhooks, Lease and Secret garbage-collected with this ClusterRole
    #[arg(long, env = "QUOTUM_OWNER_CLUSTER_ROLE", value_name = "NAME")]
    owner_cluster_role: Option<String>,
    /// Serve this PEM certificate, not one that quotum makes
    #[arg(long, env = "QUOTUM_TLS_CERT", value_name = "FILE", requires_all = ["tls_key", "tls_ca"], help_heading = "TLS")]
    tls_cert: Option<PathBuf>,
    /// The key of --tls-cert
    #[arg(long, env = "QUOTUM_TLS_KEY", value_name = "FILE", requires = "tls_cert", help_heading = "TLS")]
    tls_key: Option<PathBuf>,
    /// The authority of --tls-cert, for the API server to trust
    #[arg(long, env = "QUOTUM_TLS_CA", value_name = "FILE", requires = "tls_cert", help_heading = "TLS")]
    tls_ca: Option<PathBuf>,
    /// Require of callers a client certificate from this authority
    #[arg(long, env = "QUOTUM_CLIENT_CA", value_name = "FILE", help_heading = "TLS")]
    client_ca: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ModeName {
    /// Refuse it
    Enforce,
    /// Admit it with a warning, and fail open
    Warn,
}

/// Also takes `:8443` and `localhost:8443`, as Kubernetes' own programs do.
fn address(text: &str) -> Result<SocketAddr, String> {
    let text =
        if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.replacen("localhost", "127.0.0.1", 1) };
    text.parse().map_err(|_| "expected IP:PORT, such as 0.0.0.0:8443".into())
}

fn https_url(text: &str) -> Result<Uri, String> {
    let url =
        text.parse::<Uri>().ok().filter(|url| url.scheme_str() == Some("https") && !text.contains(['@', '?', '#']));
    url.ok_or_else(|| "expected https://HOST[:PORT][/PATH]; the API server calls nothing else".into())
}

impl Serve {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "warn,quotum_server=info".into());
        let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).log_internal_errors(false);
        logs.with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).init();

        let in_a_pod = env::var_os("KUBERNETES_SERVICE_HOST").is_some()
            && env::var_os("KUBECONFIG").is_none()
            && self.access.kubeconfig.is_none();
        let service = self.service.or_else(|| in_a_pod.then(|| "quotum".into()));
        let files = self.tls_cert.zip(self.tls_key).zip(self.tls_ca);
        let settings = Settings {
            listen: self.listen,
            advertise_ip: self.advertise_ip,
            endpoint: self.url.map(Endpoint::Url).or(service.map(Endpoint::Service)),
            metrics_listen: self.metrics_listen,
            mode: match self.mode {
                ModeName::Enforce => Mode::Enforce,
                ModeName::Warn => Mode::Warn,
            },
            allows_leaving: self.allow_leaving,
            namespace: self.namespace,
            exempt_namespaces: self.exempt_namespace,
            owner_cluster_role: self.owner_cluster_role,
            certificate: files.map(|((chain, key), authority)| CertificateFiles { chain, key, authority }),
            client_ca: self.client_ca,
        };
        // One ledger decides every review, so more threads would only wait for it.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let served = runtime.block_on(async {
            let cluster = Cluster::connect(&self.access).await?;
            anyhow::Ok(Box::pin(quotum_server::serve(cluster, settings, terminated())).await?)
        })?;
        if served == Served::NotOnOpenShift {
            writeln!(out, "This is OpenShift, which already enforces ClusterResourceQuotas. Nothing was changed.")?;
        }
        Ok(Exit::Clean)
    }
}

/// Signals keep their usual effect until this is first polled, which is once there is something to hand over.
async fn terminated() {
    let mut terminate = signal(SignalKind::terminate()).expect("SIGTERM can be handled");
    tokio::select! {
        _ = terminate.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
    }
}

//! Which cluster to talk to and as whom, by kubectl's flags and rules.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use kube::Config;
use kube::config::{Context, KubeConfigOptions, Kubeconfig, KubeconfigError, NamedCluster, NamedContext};

use crate::{Error, Stdin, proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// kubectl's connection flags. With none set: `$KUBECONFIG`, `~/.kube/config`, then the pod's service account.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Access {
    /// Path to the kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    pub user: Option<String>,
    /// The address of the API server
    #[arg(long, value_name = "URL", help_heading = "Cluster")]
    pub server: Option<String>,
    /// Bearer token for the API server
    #[arg(long, help_heading = "Cluster")]
    pub token: Option<String>,
    /// File with the certificate authority of the API server
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub certificate_authority: Option<String>,
    /// Do not verify the API server's certificate
    #[arg(long, help_heading = "Cluster", conflicts_with = "certificate_authority", action = clap::ArgAction::Set,
          num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub insecure_skip_tls_verify: Option<bool>,
    /// User to impersonate
    #[arg(long = "as", value_name = "USER", help_heading = "Cluster")]
    pub impersonate: Option<String>,
    /// Group to impersonate; can be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "impersonate", help_heading = "Cluster")]
    pub impersonate_groups: Vec<String>,
    /// How long to wait for one answer, such as 10s or 2m; 0 waits for ever [default: 70s]
    #[arg(long, value_name = "TIME", value_parser = duration, help_heading = "Cluster")]
    pub request_timeout: Option<Duration>,
    /// Whether a credential plugin may have standard input.
    #[arg(skip)]
    pub stdin: Stdin,
}

fn duration(text: &str) -> Result<Duration, String> {
    if let Ok(seconds) = text.parse() {
        return Ok(Duration::from_secs(seconds));
    }
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
    parsed.ok_or_else(|| "expected a time such as 500ms, 10s or 2m".into())
}

impl Access {
    /// Whether a flag chooses a cluster.
    pub fn names_a_cluster(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.cluster.is_some() || self.server.is_some()
    }

    /// A client for a server that is not a cluster's, with the same rules for certificates and proxies.
    ///
    /// No kubeconfig is read, so that the server is sent `headers` and none of the cluster's credentials.
    pub async fn http_client(
        origin: &str,
        certificate_authority: Option<String>,
        headers: Vec<(HeaderName, HeaderValue)>,
    ) -> Result<kube::Client, Error> {
        if let Some(path) = &certificate_authority {
            std::fs::File::open(path).map_err(|error| Error::Config(format!("cannot read {path}: {error}")))?;
        }
        let access = Access { server: Some(origin.into()), certificate_authority, ..Access::default() };
        let mut config = access.choose(Kubeconfig::default()).await?;
        (config.headers, config.connect_timeout) = (headers, Some(CONNECT_TIMEOUT));
        crate::transport::client(config, access.stdin).await.map_err(|error| Error::Config(error.to_string()))
    }

    pub(crate) async fn config(&self) -> Result<Config, Error> {
        let kubeconfig = self.read_kubeconfig().map_err(|error| unusable(&error))?;
        let mut config = if kubeconfig.contexts.is_empty() && self.server.is_none() && self.context.is_none() {
            Config::incluster().map_err(|_| {
                Error::Config(
                    "no cluster is configured: pass --kubeconfig, set KUBECONFIG or create ~/.kube/config".into(),
                )
            })?
        } else {
            self.choose(kubeconfig).await?
        };
        if let Some(token) = &self.token {
            config.auth_info = kube::config::AuthInfo { token: Some(token.as_str().into()), ..Default::default() };
        }
        if self.impersonate.is_some() {
            config.auth_info.impersonate.clone_from(&self.impersonate);
            config.auth_info.impersonate_groups = Some(self.impersonate_groups.clone());
        }
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // The library would retry a 503 for minutes, and that is what a broken metrics API answers.
        config.default_retry = false;
        Ok(config)
    }

    fn read_kubeconfig(&self) -> Result<Kubeconfig, KubeconfigError> {
        if let Some(path) = &self.kubeconfig {
            return Kubeconfig::read_from(path);
        }
        let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).collect(),
            None => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        // Like kubectl, pass over the listed files that do not exist.
        let mut existing = paths.iter().filter(|path| path.exists());
        existing.try_fold(Kubeconfig::default(), |merged, path| merged.merge(Kubeconfig::read_from(path)?))
    }

    async fn choose(&self, mut kubeconfig: Kubeconfig) -> Result<Config, Error> {
        let missing = |what, name: &str| Error::Config(format!("the kubeconfig has no {what} {name:?}"));
        let name = self.context.clone().or(kubeconfig.current_context.take()).unwrap_or_default();
        if name.is_empty() {
            if self.server.is_none() && self.cluster.is_none() {
                return Err(Error::Config("the kubeconfig has no current context: pass --context".into()));
            }
            kubeconfig.contexts.push(NamedContext { context: Some(Context::default()), ..Default::default() });
            kubeconfig
                .clusters
                .push(NamedCluster { cluster: Some(kube::config::Cluster::default()), ..Default::default() });
        }
        if let Some(user) = self.user.as_ref().filter(|user| kubeconfig.auth_infos.iter().all(|u| u.name != **user)) {
            return Err(missing("user", user));
        }
        let context = kubeconfig.contexts.iter().find(|c| c.name == name).and_then(|c| c.context.as_ref());
        let context = context.ok_or_else(|| missing("context", &name))?;
        let cluster_name = self.cluster.as_ref().unwrap_or(&context.cluster);
        let cluster = kubeconfig.clusters.iter_mut().find(|c| c.name == *cluster_name).and_then(|c| c.cluster.as_mut());
        let cluster = cluster.ok_or_else(|| missing("cluster", cluster_name))?;
        self.override_cluster(cluster);
        // The library would read the proxy variables by rules of its own, unless the cluster names a proxy.
        let proxy_url = cluster.proxy_url.replace("http://unused".into());

        let options = KubeConfigOptions { context: Some(name), cluster: self.cluster.clone(), user: self.user.clone() };
        let mut config =
            Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| unusable(&error))?;
        config.proxy_url = proxy::choose(&config.cluster_url, proxy_url.as_deref(), |name| env::var(name).ok())?;
        if let Some(cluster) = config.auth_info.exec.as_mut().and_then(|plugin| plugin.cluster.as_mut()) {
            cluster.proxy_url = proxy_url;
        }
        Ok(config)
    }

    fn override_cluster(&self, cluster: &mut kube::config::Cluster) {
        if let Some(server) = &self.server {
            cluster.server = Some(if server.contains("://") { server.clone() } else { format!("https://{server}") });
        }
        if self.certificate_authority.is_some() || self.insecure_skip_tls_verify == Some(true) {
            cluster.certificate_authority.clone_from(&self.certificate_authority);
            cluster.certificate_authority_data = None;
            cluster.insecure_skip_tls_verify = None;
        }
        cluster.insecure_skip_tls_verify = self.insecure_skip_tls_verify.or(cluster.insecure_skip_tls_verify);
    }
}

fn unusable(error: &KubeconfigError) -> Error {
    Error::Config(match error {
        KubeconfigError::ReadConfig(cause, path) => format!("cannot read the kubeconfig {}: {cause}", path.display()),
        // The parser's own message quotes the lines around the fault, and they may hold a credential.
        KubeconfigError::Parse(cause) => match cause.location() {
            Some(at) => format!("the kubeconfig is not valid at line {}, column {}", at.line(), at.column()),
            None => "the kubeconfig is not valid".into(),
        },
        other => other.to_string(),
    })
}

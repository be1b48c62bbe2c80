//! Which Prometheus to ask, as whom, and about how long a time.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue, Uri};
use percent_encoding::percent_decode_str;

use crate::promql::Matcher;
use crate::{Error, Seconds};

const DEFAULT_SINCE: Seconds = Seconds(14 * Seconds::DAY.0);

/// The flags of the commands that read history.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// Also go by what was used in the past, as this Prometheus, Thanos or Mimir recorded it
    #[arg(long, value_name = "URL", help_heading = "History")]
    pub prometheus: Option<String>,
    /// How far to look back, such as 36h, 14d or 4w [default: 14d]
    #[arg(long, value_name = "TIME", requires = "prometheus", value_parser = since, help_heading = "History")]
    pub since: Option<Seconds>,
    /// Bearer token for Prometheus, which never gets the cluster's
    #[arg(
        long,
        value_name = "TOKEN",
        env = "QUOTUM_PROMETHEUS_TOKEN",
        hide_env_values = true,
        help_heading = "History"
    )]
    pub prometheus_token: Option<String>,
    /// File with the certificate authority of Prometheus
    #[arg(long, value_name = "FILE", requires = "prometheus", help_heading = "History")]
    pub prometheus_ca: Option<String>,
    /// The tenant, sent as X-Scope-OrgID for Mimir and as THANOS-TENANT for Thanos
    #[arg(long, value_name = "ID", requires = "prometheus", help_heading = "History")]
    pub prometheus_tenant: Option<String>,
    /// A further header, such as 'X-Tenant: shop'; can be repeated
    #[arg(long, value_name = "HEADER", requires = "prometheus", help_heading = "History")]
    pub prometheus_header: Vec<String>,
    /// A label that picks this cluster's series, such as cluster=prod; can be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "prometheus", help_heading = "History")]
    pub(crate) prometheus_label: Vec<Matcher>,
}

fn since(text: &str) -> Result<Seconds, &'static str> {
    let allowed = Seconds::HOUR..=Seconds(366 * Seconds::DAY.0);
    Seconds::parse(text).filter(|time| allowed.contains(time)).ok_or("expected a time from 1h to 366d, such as 14d")
}

/// The URL of a Prometheus, taken apart.
pub(crate) struct Address {
    /// The scheme, host and port.
    pub origin: String,
    /// What comes before `/api/v1`, such as Mimir's `/prometheus`.
    pub prefix: String,
    /// Parameters for every request, such as the `namespace` that OpenShift's tenancy port asks for.
    pub query: Option<String>,
    /// `user:password`, still encoded.
    login: Option<String>,
}

impl Address {
    pub fn parse(url: &str) -> Result<Address, Error> {
        // The message leaves the URL out, since it may hold a password.
        let invalid = || Error::Config("its URL must begin with http:// or https://, and name a host".into());
        let uri: Uri = url.parse().map_err(|_| invalid())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(invalid());
        };
        let (login, host) = match authority.as_str().rsplit_once('@') {
            Some((login, host)) => (Some(login.to_owned()), host),
            None => (None, authority.as_str()),
        };
        let (prefix, query) = (uri.path().trim_end_matches('/').to_owned(), uri.query().map(String::from));
        Ok(Address { origin: format!("{scheme}://{host}"), prefix, query, login })
    }
}

impl Flags {
    pub(crate) fn since(&self) -> Seconds {
        self.since.unwrap_or(DEFAULT_SINCE)
    }

    /// What every request carries.
    pub(crate) fn headers(&self, address: &Address) -> Result<Vec<(HeaderName, HeaderValue)>, Error> {
        let mut texts: Vec<(&str, String)> = Vec::new();
        let token = self.prometheus_token.as_deref().map(str::trim).unwrap_or_default();
        if let Some(login) = &address.login {
            let login = BASE64_STANDARD.encode(percent_decode_str(login).collect::<Vec<u8>>());
            texts.push(("authorization", format!("Basic {login}")));
        } else if !token.is_empty() {
            texts.push(("authorization", format!("Bearer {token}")));
        }
        if let Some(tenant) = &self.prometheus_tenant {
            texts.extend([("x-scope-orgid", tenant.clone()), ("thanos-tenant", tenant.clone())]);
        }
        for text in &self.prometheus_header {
            let Some((name, value)) = text.split_once(':') else {
                return Err(Error::Config("a header is written as 'NAME: VALUE'".into()));
            };
            texts.push((name.trim(), value.trim().to_owned()));
        }
        let header = |(name, value): (&str, String)| match (name.parse::<HeaderName>(), value.parse::<HeaderValue>()) {
            (Ok(name), Ok(value)) => Ok((name, value)),
            _ => Err(Error::Config(format!("the header {name:?} has a character that HTTP does not allow"))),
        };
        texts.into_iter().map(header).collect()
    }
}

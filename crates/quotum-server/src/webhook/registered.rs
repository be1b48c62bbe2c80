//! What the stored webhook configuration says, for a replica that did not write it.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use quotum_cluster::Error;

use super::configuration::{ADD_ONS_ANNOTATION, ENFORCING_HOOK, NAMESPACE_ANNOTATION, SECRETS_ANNOTATION};
use crate::cache::add_ons::AddOn;
use crate::home::{self, Home};
use crate::settings::Endpoint;

/// The registration that the last leader left.
pub struct Registered {
    /// The enforcer's namespace.
    pub namespace: String,
    pub endpoint: Endpoint,
    pub ca_bundle: String,
    /// In the form of [`Secrets::stored`](super::secret::Secrets::stored).
    pub secrets: String,
    pub fails_closed: bool,
    pub add_ons: Vec<AddOn>,
}

impl Registered {
    /// `None` if there is no configuration, or it calls nobody.
    pub async fn read(home: &Home) -> Result<Option<Self>, Error> {
        Ok(home.find(home::VALIDATING).await?.as_ref().and_then(Self::decode))
    }

    /// The secret that the API server uses.
    pub fn secret(&self) -> &str {
        self.secrets.split(',').nth(1).unwrap_or("unknown")
    }

    fn decode(stored: &ValidatingWebhookConfiguration) -> Option<Self> {
        let annotation = |key| home::annotation(&stored.metadata, key).unwrap_or_default();
        let hooks = stored.webhooks.as_ref()?;
        let client = &hooks.first()?.client_config;
        let endpoint = match &client.service {
            Some(service) => Endpoint::Service(service.name.clone()),
            // The last two segments are the secret and the hook.
            None => Endpoint::Url(client.url.as_ref()?.rsplitn(3, '/').nth(2)?.parse().ok()?),
        };
        let enforcing = hooks.iter().find(|hook| hook.name == ENFORCING_HOOK);
        Some(Self {
            namespace: annotation(NAMESPACE_ANNOTATION).into(),
            endpoint,
            ca_bundle: client.ca_bundle.iter().map(|bundle| String::from_utf8_lossy(&bundle.0)).collect(),
            secrets: annotation(SECRETS_ANNOTATION).into(),
            fails_closed: enforcing.is_some_and(|hook| hook.failure_policy.as_deref() == Some("Fail")),
            add_ons: annotation(ADD_ONS_ANNOTATION).split(',').filter_map(AddOn::parse).collect(),
        })
    }
}

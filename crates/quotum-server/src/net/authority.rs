//! The certificate authorities that the replicas share through a Secret, and their rotation.
//!
//! A new authority is first only trusted. It signs once every replica and API server has had time to learn of it.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Error;
use crate::home::{self, Home};

const LIFETIME: SignedDuration = SignedDuration::from_hours(360 * 24);
const REPLACE_AFTER: SignedDuration = SignedDuration::from_hours(180 * 24);
const SIGNS_AFTER: SignedDuration = SignedDuration::from_hours(1);
/// Certificates start this early, for peers whose clocks are behind.
const BACKDATE: SignedDuration = SignedDuration::from_hours(24);
const KEY: &str = "authorities.json";

/// A certificate authority with its key, as PEM.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authority {
    created: Timestamp,
    certificate: String,
    key: String,
}

/// Oldest first, and never empty once renewed.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authorities(Vec<Authority>);

/// A certificate chain and its key, as PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    pub chain: String,
    pub key: String,
}

fn parameters(created: Timestamp, common_name: &str, hosts: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let at = |time: Timestamp| rcgen::date_time_ymd(1970, 1, 1) + time.as_duration().unsigned_abs();
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    (parameters.not_before, parameters.not_after) = (at(created - BACKDATE), at(created + LIFETIME));
    Ok(parameters)
}

impl Authority {
    fn generate(created: Timestamp) -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut parameters = parameters(created, &format!("quotum authority {}", created.as_second()), Vec::new())?;
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self { created, certificate: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
    }

    /// Makes a certificate that lives as long as the authority. Its key never leaves this process.
    pub fn issue(&self, hosts: Vec<String>) -> Result<Credential, rcgen::Error> {
        let issuer = Issuer::from_ca_cert_pem(&self.certificate, KeyPair::from_pem(&self.key)?)?;
        let key = KeyPair::generate()?;
        let mut parameters = parameters(self.created, "quotum", hosts)?;
        parameters.use_authority_key_identifier_extension = true;
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        Ok(Credential { chain: parameters.signed_by(&key, &issuer)?.pem(), key: key.serialize_pem() })
    }
}

impl Authorities {
    /// Reads the Secret, and creates or rotates it when that is due.
    pub async fn load(home: &Home, now: Timestamp) -> Result<Self, Error> {
        let what = || format!("the Secret {}/{}", home.namespace, home::SECRET);
        loop {
            let secret = home.find::<Secret>(&format!("{}/{}", home.secrets(), home::SECRET)).await;
            let secret = secret.map_err(Error::step(format!("read {}", what())))?.unwrap_or_default();
            let stored = match secret.data.as_ref().and_then(|data| data.get(KEY)) {
                Some(ByteString(bytes)) => Self::decode(bytes)
                    .ok_or("it is damaged; delete it to have a new one made")
                    .map_err(Error::certificate(what()))?,
                None => Self::default(),
            };
            let renewed = stored.clone().renewed(now).map_err(Error::certificate(what()))?;
            if renewed == stored {
                return Ok(stored);
            }
            let secret = Secret {
                metadata: home.metadata(home::SECRET, secret.metadata.resource_version.as_deref()),
                data: Some([(KEY.into(), ByteString(json!(renewed).to_string().into()))].into()),
                ..Secret::default()
            };
            match home.store(&home.secrets(), &secret).await {
                Ok(_) => return Ok(renewed),
                Err(error) if home::is_conflict(&error) => {}
                Err(error) => return Err(Error::step(format!("write {}", what()))(error)),
            }
        }
    }

    /// Drops the parser's message, which could quote a key.
    fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    fn renewed(mut self, now: Timestamp) -> Result<Self, rcgen::Error> {
        self.0.retain(|authority| now < authority.created + LIFETIME);
        if self.0.last().is_none_or(|newest| newest.created + REPLACE_AFTER <= now) {
            self.0.push(Authority::generate(now)?);
        }
        Ok(self)
    }

    /// The newest authority that everyone has had time to learn of.
    pub fn signer(&self, now: Timestamp) -> &Authority {
        self.0.iter().rfind(|authority| authority.created + SIGNS_AFTER <= now).unwrap_or(&self.0[0])
    }

    /// Every certificate to trust, as PEM.
    pub fn bundle(&self) -> String {
        self.0.iter().map(|authority| authority.certificate.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_is_trusted_before_it_signs_and_after_it_stops() {
        let start = Timestamp::from_second(1_800_000_000).unwrap();
        let first = Authorities::default().renewed(start).unwrap();
        let old = &first.signer(start).certificate;
        assert!(first.clone().renewed(start + REPLACE_AFTER - SIGNS_AFTER).unwrap() == first);

        let due = start + REPLACE_AFTER;
        let both = first.clone().renewed(due).unwrap();
        let new = &both.signer(due + SIGNS_AFTER).certificate;
        assert_eq!(&both.signer(due).certificate, old);
        assert_eq!(both.bundle(), format!("{old}{new}"));

        let later = both.clone().renewed(start + LIFETIME).unwrap();
        assert!(later.bundle().starts_with(new) && !later.bundle().contains(old));
    }

    #[test]
    fn the_stored_form_opens() {
        let stored = r#"[{"created": "2027-01-02T03:04:05Z", "certificate": "C", "key": "K"}]"#;
        assert_eq!(Authorities::decode(stored.as_bytes()).unwrap().bundle(), "C");
    }
}

//! Two kinds of certificate that kubectl accepts and rustls does not. `openssl` makes both by default.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use secrecy::ExposeSecret;
use tower::BoxError;

pub(crate) fn settings(config: &mut Config) -> Result<ClientConfig, BoxError> {
    let identity =
        take_identity(&mut config.auth_info).map_err(|error| format!("cannot use the client certificate: {error}"))?;
    let mut settings = config.rustls_client_config()?;
    if let Some(identity) = identity {
        settings.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    }
    if !config.accept_invalid_certs
        && let Some(roots) = config.root_cert.take()
    {
        let roots = roots.into_iter().map(CertificateDer::from).collect();
        let verifier = ListedOrSigned { file: config.root_cert_file.take(), ..ListedOrSigned::new(roots)? };
        settings.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    Ok(settings)
}

/// The client's certificate is for the server to judge, and is sent unparsed: rustls would refuse one of X.509 version 1.
fn take_identity(user: &mut AuthInfo) -> Result<Option<CertifiedKey>, BoxError> {
    let read = |data: Option<&str>, path: Option<String>| -> Result<Option<Vec<u8>>, BoxError> {
        Ok(match (data, path) {
            (Some(data), _) => Some(BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""))?),
            (None, Some(path)) => Some(fs::read(&path).map_err(|error| format!("{path}: {error}"))?),
            (None, None) => None,
        })
    };
    let chain = read(user.client_certificate_data.take().as_deref(), user.client_certificate.take())?;
    let key = read(user.client_key_data.take().as_ref().map(ExposeSecret::expose_secret), user.client_key.take())?;
    let Some(chain) = chain else { return Ok(None) };
    let key = PrivateKeyDer::from_pem_slice(&key.ok_or("it has no key")?)?;
    let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>()?;
    Ok(Some(CertifiedKey::new(chain, rustls::crypto::ring::sign::any_supported_type(&key)?)))
}

/// Also trusts a server whose own certificate is listed as an authority, as a self-signed one is.
#[derive(Debug)]
struct ListedOrSigned {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
    /// A pod's authorities change under it, so their file is read for each connection.
    file: Option<PathBuf>,
}

impl ListedOrSigned {
    fn new(roots: Vec<CertificateDer<'static>>) -> Result<Self, BoxError> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        #[allow(deprecated, reason = "ring is the one provider that is built in")]
        let provider = rustls::crypto::ring::default_provider().into();
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build()?;
        Ok(Self { roots, chains, file: None })
    }

    fn reread(&self) -> Option<Self> {
        let roots = CertificateDer::pem_file_iter(self.file.as_ref()?).ok()?;
        Self::new(roots.collect::<Result<_, _>>().ok()?).ok()
    }
}

impl ServerCertVerifier for ListedOrSigned {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let reread = self.reread();
        let Self { roots, chains, .. } = reread.as_ref().unwrap_or(self);
        match chains.verify_server_cert(own, intermediates, name, ocsp, now) {
            // Its dates have passed their check by the time of either complaint. Its name has not.
            Err(Error::InvalidCertificate(CertificateError::Other(_) | CertificateError::UnknownIssuer))
                if roots.iter().any(|root| root == own) =>
            {
                verify_server_name(&own.try_into()?, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, own, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, own, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn self_signed_authority(last_year: i32) -> rcgen::Certificate {
        let mut parameters = rcgen::CertificateParams::new(["cluster.test".to_owned()]).unwrap();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        parameters.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap()
    }

    fn trusts(verifier: &ListedOrSigned, certificate: &rcgen::Certificate, name: &'static str) -> bool {
        verifier.verify_server_cert(certificate.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
    }

    #[test]
    fn a_listed_certificate_is_trusted_for_its_own_name_and_dates_only() {
        let [listed, expired, stranger] = [3000, 2000, 3000].map(self_signed_authority);
        let verifier = ListedOrSigned::new(vec![listed.der().clone(), expired.der().clone()]).unwrap();
        assert!(trusts(&verifier, &listed, "cluster.test"));
        assert!(!trusts(&verifier, &listed, "other.test"));
        assert!(!trusts(&verifier, &expired, "cluster.test"));
        assert!(!trusts(&verifier, &stranger, "cluster.test"));
    }

    #[test]
    fn in_a_pod_the_file_of_authorities_is_followed() {
        let [first, second] = [3000, 3000].map(self_signed_authority);
        let file = tempfile::NamedTempFile::new().unwrap();
        let at_start = ListedOrSigned::new(vec![first.der().clone()]).unwrap();
        let verifier = ListedOrSigned { file: Some(file.path().into()), ..at_start };
        let trusted = || [&first, &second].map(|certificate| trusts(&verifier, certificate, "cluster.test"));
        assert_eq!(trusted(), [true, false], "a file that cannot be used changes nothing");
        fs::write(&file, second.pem()).unwrap();
        assert_eq!(trusted(), [false, true]);
    }
}

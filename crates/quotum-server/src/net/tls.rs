//! TLS for callers and for other replicas, made from one set of certificates.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, DistinguishedName, RootCertStore,
    ServerConfig, SignatureScheme,
};

use super::authority::{Authority, Credential};
use crate::Error;

/// Replicas ask for this server name, and must then show a certificate of the shared authority.
pub const REPLICA_NAME: &str = "replica.quotum.internal";

/// Whatever went wrong with a certificate or a connection.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Everything that a [`Tls`] is made from.
#[derive(Clone, PartialEq, Eq)]
pub struct Source {
    pub signer: Authority,
    pub shared_bundle: String,
    /// The operator's certificate and its authority.
    pub own: Option<(Credential, String)>,
    pub client_ca: Option<String>,
    /// The names under which the API server may call. The first is by this replica's settings.
    pub hosts: Vec<String>,
}

impl Source {
    /// What the API server must trust, as PEM.
    pub fn ca_bundle(&self) -> &str {
        self.own.as_ref().map_or(&self.shared_bundle, |(_, authority)| authority)
    }
}

/// The settings of each kind of connection.
#[derive(Clone)]
pub struct Tls {
    pub for_callers: Arc<ServerConfig>,
    /// What the API server must trust for `for_callers`, as PEM.
    pub ca_bundle: String,
    pub for_replicas: Arc<ServerConfig>,
    pub to_leader: Arc<ClientConfig>,
    callers: Arc<dyn ClientCertVerifier>,
}

impl Tls {
    /// Fails for files that the API server would not accept.
    pub fn build(source: &Source) -> Result<Self, Error> {
        let shared = || "the shared certificate authority";
        let hosts = source.hosts.iter().cloned().chain([REPLICA_NAME.into()]).collect();
        let issued = source.signer.issue(hosts).map_err(Error::certificate(shared()))?;
        let replicas = verifier(&source.shared_bundle).map_err(Error::certificate(shared()))?;
        let callers = match &source.client_ca {
            Some(authority) => verifier(authority).map_err(Error::certificate("--client-ca"))?,
            None => Arc::new(AnyClient),
        };
        let mut shown = &issued;
        if let Some((own, authority)) = &source.own {
            check_own(own, authority, &source.hosts[0]).map_err(Error::certificate("--tls-cert with --tls-ca"))?;
            shown = own;
        }
        Ok(Self {
            for_callers: server(shown, callers.clone()).map_err(Error::certificate("--tls-cert and --tls-key"))?,
            ca_bundle: source.ca_bundle().into(),
            for_replicas: server(&issued, replicas).map_err(Error::certificate(shared()))?,
            to_leader: client(&issued, &source.shared_bundle).map_err(Error::certificate(shared()))?,
            callers,
        })
    }

    /// Whether `--client-ca` is set.
    pub fn requires_client_certificate(&self) -> bool {
        self.callers.client_auth_mandatory()
    }

    /// Whether a caller that shows this chain would be let in.
    pub fn verify_client(&self, chain: &[CertificateDer]) -> Result<(), Failure> {
        let (certificate, intermediates) = chain.split_first().ok_or("it shows no client certificate")?;
        self.callers.verify_client_cert(certificate, intermediates, UnixTime::now())?;
        Ok(())
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client uses too")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The certificates in a PEM text, of which there must be one.
pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, Failure> {
    let found = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() { Err("it holds no PEM certificate".into()) } else { Ok(found) }
}

fn private_key(pem: &str) -> Result<PrivateKeyDer<'static>, Failure> {
    PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| "it holds no PEM private key".into())
}

fn roots(pem: &str) -> Result<Arc<RootCertStore>, Failure> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(pem)? {
        roots.add(certificate)?;
    }
    Ok(Arc::new(roots))
}

fn verifier(authority: &str) -> Result<Arc<dyn ClientCertVerifier>, Failure> {
    Ok(WebPkiClientVerifier::builder_with_provider(roots(authority)?, provider()).build()?)
}

/// The API server accepts some certificates that rustls does not, so only what both refuse is an error.
fn check_own(own: &Credential, authority: &str, host: &str) -> Result<(), Failure> {
    let chain = certificates(&own.chain)?;
    let verifier = WebPkiServerVerifier::builder_with_provider(roots(authority)?, provider()).build()?;
    match verifier.verify_server_cert(&chain[0], &chain[1..], &host.try_into()?, &[], UnixTime::now()) {
        Err(rustls::Error::InvalidCertificate(
            error @ (CertificateError::UnknownIssuer
            | CertificateError::BadSignature
            | CertificateError::ExpiredContext { .. }
            | CertificateError::NotValidForNameContext { .. }),
        )) if !certificates(authority)?.contains(&chain[0]) => Err(error.to_string().into()),
        _ => Ok(()),
    }
}

fn server(credential: &Credential, clients: Arc<dyn ClientCertVerifier>) -> Result<Arc<ServerConfig>, Failure> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients)
        .with_single_cert(certificates(&credential.chain)?, private_key(&credential.key)?)?;
    // Behind a Service the API server speaks nothing else.
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config))
}

/// The start of a client that trusts these authorities.
pub fn trusting(bundle: &str) -> Result<ConfigBuilder<ClientConfig, rustls::client::WantsClientCert>, Failure> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots(bundle)?))
}

fn client(credential: &Credential, bundle: &str) -> Result<Arc<ClientConfig>, Failure> {
    let (chain, key) = (certificates(&credential.chain)?, private_key(&credential.key)?);
    Ok(Arc::new(trusting(bundle)?.with_client_auth_cert(chain, key)?))
}

/// Asks for a client certificate, but lets everyone in. Nothing is granted on it: it is only repeated to a preflight.
#[derive(Debug)]
struct AnyClient;

type Checked<T> = Result<T, rustls::Error>;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(&self, _: &CertificateDer, _: &[CertificateDer], _: UnixTime) -> Checked<ClientCertVerified> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}

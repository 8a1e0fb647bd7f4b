//! TLS that leaves the process's choice of a provider alone.

use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

/// Whose certificates are taken.
#[derive(Debug)]
pub(super) enum Trust {
    /// Those that the system's roots vouch for, or these further ones.
    System(Vec<CertificateDer<'static>>),
    Anyone,
}

impl Trust {
    pub(super) fn system_and(roots: Option<&str>) -> Result<Self, pem::Error> {
        let roots = CertificateDer::pem_slice_iter(roots.unwrap_or_default().as_bytes());
        roots.collect::<Result<_, _>>().map(Self::System)
    }
}

/// It takes the program's provider, if that has installed one.
pub(super) fn config(trust: Trust) -> Result<ClientConfig, Error> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let ours = || Arc::new(crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ours);
    let judge = Arc::new(Judge { trust, provider: provider.clone(), system: OnceLock::new() });
    let builder = ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(judge).with_no_client_auth())
}

#[derive(Debug)]
struct Judge {
    trust: Trust,
    provider: Arc<CryptoProvider>,
    /// Loaded by the first handshake, so that plain HTTP works on a system without roots.
    system: OnceLock<Result<Verifier, Error>>,
}

impl Judge {
    fn load(&self, roots: &[CertificateDer<'static>]) -> Result<Verifier, Error> {
        match roots {
            [] => Verifier::new(self.provider.clone()),
            #[cfg(not(target_os = "android"))]
            _ => Verifier::new_with_extra_roots(roots.to_vec(), self.provider.clone()),
            #[cfg(target_os = "android")]
            _ => Err(Error::General("Android takes no further roots".into())),
        }
    }
}

impl ServerCertVerifier for Judge {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Trust::System(roots) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let system = self.system.get_or_init(|| self.load(roots)).as_ref().map_err(Error::clone)?;
        system.verify_server_cert(certificate, chain, host, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

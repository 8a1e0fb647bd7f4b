//! A host with TLS.

use std::io::{Read, Write};
use std::sync::Arc;

use regionstore::{Bucket, Database};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::mock::http::{exchange, listen};
use super::mock::s3::{Dialect, S3, options};

/// For 127.0.0.1, signed by its own Ed25519 key, whose seed is 32 sevens.
const CERTIFICATE: &str = "\
-----BEGIN CERTIFICATE-----
MIHvMIGioAMCAQICAQEwBQYDK2VwMA8xDTALBgNVBAMMBG1vY2swIBcNMjAwMTAx
MDAwMDAwWhgPMjEyNjEyMDcxNTAzMTdaMA8xDTALBgNVBAMMBG1vY2swKjAFBgMr
ZXADIQDqSmxj4pxSCr71UHsTLsX5lUd2rr6+e5JCHuppFEbSLKMhMB8wDwYDVR0R
BAgwBocEfwAAATAMBgNVHRMBAf8EAjAAMAUGAytlcANBAA3GXllLj4c9C4J880Ud
M/tPqf2BoaEY62hJUQNpZRphvmWiXKOiLG9IpO6hcIEtWI1zY8soNwsJcM9468m6
QAg=
-----END CERTIFICATE-----
";
const BEFORE_SEED: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

fn serve_with_tls() -> String {
    let key = PrivatePkcs8KeyDer::from([BEFORE_SEED, &[7; 32]].concat());
    let certificate = CertificateDer::from_pem_slice(CERTIFICATE.as_bytes()).unwrap();
    #[allow(deprecated, reason = "it is the provider that the crate is built with")]
    let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key.into()).unwrap());
    let store = S3::new(Dialect::Amazon);
    let address = listen(move |stream| {
        let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        exchange(stream, |request| store.answer(request));
    });
    format!("https://{address}")
}

#[test]
fn the_process_is_left_to_choose_its_own_provider() {
    let trusting = options(&serve_with_tls()).setting("allow_invalid_certificates", "true");
    Database::in_memory().unwrap().backup_to_bucket(&Bucket::new(trusting).unwrap()).unwrap();
    assert!(CryptoProvider::get_default().is_none());
}

#[test]
fn a_certificate_that_nobody_vouches_for_is_refused_at_once() {
    let bucket = Bucket::new(options(&serve_with_tls())).unwrap();
    let said = Database::open_read_only(&bucket).unwrap_err().to_string();
    assert!(said.contains("certificate") && bucket.stats().requests == 1, "{said}");
}

#[test]
fn a_host_without_tls_is_named() {
    let address = listen(|mut stream| {
        let _ = stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
        let _ = stream.read_to_end(&mut Vec::new());
    });
    let bucket = Bucket::new(options(&format!("https://{address}"))).unwrap();
    let said = Database::open_read_only(&bucket).unwrap_err().to_string();
    assert!(said.contains("http://"), "{said}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_certificate_that_the_system_trusts_is_taken() {
    let (home, endpoint) = (super::keys::Home::new(), serve_with_tls());
    std::fs::write(home.folder.path().join("roots.pem"), CERTIFICATE).unwrap();
    Database::open(home.folder.path().join("world")).unwrap().close().unwrap();
    let variables = [("SSL_CERT_FILE", "roots.pem"), ("AWS_ENDPOINT", &endpoint)];
    home.run("backup world s3://worlds/valley", &variables).unwrap();
}

//! TLS settings. A server's certificate and name are always checked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Url;
use crate::error::{Error, Result};

/// All are PEM files.
#[derive(Default)]
pub(super) struct TlsFiles {
    /// The authorities to trust in place of the system's.
    pub(super) roots: Option<PathBuf>,
    /// For a server that asks for the client's certificate.
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

pub(super) fn connector(url: &Url) -> Result<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &url.tls.roots {
        _ if !url.uses_tls() => Vec::new(),
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    // Named here, as the game may link another provider too.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::invalid)?
        .with_root_certificates(roots);
    let config = match (&url.tls.certificate, &url.tls.key) {
        (None, None) => config.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let secret = PrivateKeyDer::from_pem_file(key).map_err(|_| {
                Error::invalid(format_args!("cannot read a private key from {key:?}"))
            })?;
            config
                .with_client_auth_cert(certificates(certificate)?, secret)
                .map_err(Error::invalid)?
        }
        _ => return Err(Error::invalid("sslcert and sslkey go together")),
    };
    Ok(MakeRustlsConnect::new(config))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::invalid(format_args!("cannot read certificates from {path:?}: {why}"))
    };
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    Some(read.map_err(|error| unreadable(&error))?)
        .filter(|all| !all.is_empty())
        .ok_or_else(|| unreadable(&"it holds none"))
}

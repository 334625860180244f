//! TLS, with certificates made for each test.

use playervault::ErrorKind;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::*;

/// It keeps its files in a cluster's folder.
struct Authority<'a> {
    cluster: &'a Cluster,
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// The path of its own certificate.
    root: String,
}

impl<'a> Authority<'a> {
    fn new(cluster: &'a Cluster, name: &str) -> Self {
        let mut params = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self { root: write(cluster, &issuer.pem()), cluster, issuer }
    }

    /// The paths of a new certificate and of its key.
    fn certify(&self, name: &str) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        let certificate = named(name).signed_by(&key, &self.issuer).unwrap();
        (write(self.cluster, &certificate.pem()), write(self.cluster, &key.serialize_pem()))
    }

    /// Turns TLS on in `cluster`, as `127.0.0.1`, and returns the authority that it trusts.
    fn secure(cluster: &'a Cluster) -> Self {
        let authority = Self::new(cluster, "ours");
        let (certificate, key) = authority.certify("127.0.0.1");
        cluster.set("ssl_cert_file", &certificate);
        cluster.set("ssl_key_file", &key);
        cluster.set("ssl_ca_file", &authority.root);
        cluster.set("ssl", "on");
        authority
    }

    fn trusted_in(&self, url: &str) -> String {
        format!("{url}&sslrootcert={}", self.root)
    }
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

fn write(cluster: &Cluster, pem: &str) -> String {
    cluster.folder.write(&format!("{:x}.pem", fastrand::u64(..)), pem).display().to_string()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_connection_is_encrypted() {
    let cluster = Cluster::start_with("");
    let _vault = open_and_use(&Authority::secure(&cluster).trusted_in(&cluster.url()));
    let encrypted = "select bool_and(ssl) from pg_stat_ssl join pg_stat_activity using (pid)
        where usename = 'game'";
    assert_eq!(cluster.sql(encrypted), "t");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_cannot_prove_its_name_is_refused() {
    let cluster = Cluster::start_with("");
    let refused = |url: &str, words| assert_refused(url, ErrorKind::Unavailable, words);
    let stranger = Authority::new(&cluster, "stranger");
    refused(&stranger.trusted_in(&cluster.url()), "does not support TLS");
    refused(&format!("{}&sslmode=require", cluster.url()), "does not support TLS");

    let ours = Authority::secure(&cluster);
    refused(&stranger.trusted_in(&cluster.url()), "UnknownIssuer");
    let misnamed = cluster.url_of(format_args!("localhost:{}", cluster.port.number));
    let misnamed = ours.trusted_in(&format!("{misnamed}&hostaddr=127.0.0.1"));
    // In libpq, only the last of these checks the name, and the first checks nothing.
    for mode in ["require", "verify-ca", "verify-full"] {
        refused(&format!("{}&sslmode={mode}", cluster.url()), "UnknownIssuer");
        refused(&format!("{misnamed}&sslmode={mode}"), "not valid for name");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_certificate_stands_in_for_a_password() {
    let cluster = Cluster::start_with("");
    cluster.sql("create role certified login in role game");
    let ours = Authority::secure(&cluster);
    let url = ours.trusted_in(&format!("postgres://certified@{}/postgres?", cluster.port));
    let with = |(certificate, key)| format!("{url}&sslcert={certificate}&sslkey={key}");

    open_and_use(&with(ours.certify("certified")));
    assert_refused(&url, ErrorKind::InvalidInput, "requires a valid client certificate");
    assert_refused(&with(ours.certify("other")), ErrorKind::InvalidInput, "authentication failed");
}

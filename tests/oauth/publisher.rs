//! A Host's own HTTPS server on loopback, which publishes its metadata document and its keys.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use aws_lc_rs::encoding::AsDer;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_rustls::rustls::ServerConfig;

use crate::support::TestServer;

pub struct Publisher {
    pub origin: String,
    certificate: NamedTempFile,
    /// Whole HTTP responses, by path. Any other path never answers.
    responses: Arc<Mutex<HashMap<String, String>>>,
    connections: Arc<AtomicUsize>,
}

impl Publisher {
    pub async fn start() -> Self {
        let identity = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let certificate = NamedTempFile::new().unwrap();
        std::fs::write(&certificate, identity.cert.pem()).unwrap();
        let provider = Arc::new(tokio_rustls::rustls::crypto::aws_lc_rs::default_provider());
        let tls = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let tls = tls.with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into()).unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("https://localhost:{}", listener.local_addr().unwrap().port());
        let publisher = Self { origin, certificate, responses: Arc::default(), connections: Arc::default() };

        let (responses, connections) = (publisher.responses.clone(), publisher.connections.clone());
        tokio::spawn(async move {
            let mut held = Vec::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.fetch_add(1, Ordering::SeqCst);
                let Ok(mut stream) = acceptor.accept(socket).await.map(BufReader::new) else { continue };
                let mut head = String::new();
                while stream.read_line(&mut head).await.unwrap() > 2 {}
                let response = responses.lock().unwrap().get(head.split(' ').nth(1).unwrap()).cloned();
                let _ = stream.write_all(response.unwrap_or_default().as_bytes()).await;
                let _ = stream.flush().await;
                held.push(stream);
            }
        });
        publisher
    }

    /// A server that trusts this publisher, although its address is loopback.
    pub async fn trusting_server(&self) -> TestServer {
        TestServer::with(&[
            ("private_document_hosts", "localhost"),
            ("document_ca_file", self.certificate.path().to_str().unwrap()),
        ])
        .await
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    pub fn publish(&self, path: &str, document: &Value) {
        self.respond(path, "200 OK\r\nCache-Control: max-age=600", &document.to_string());
    }

    /// `head` is a status, and any header lines after it.
    pub fn respond(&self, path: &str, head: &str, body: &str) {
        let response = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        self.responses.lock().unwrap().insert(path.into(), response);
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }
}

/// A client's private key.
pub struct Signer {
    header: Header,
    key: EncodingKey,
}

impl Signer {
    pub fn es256(kid: &str) -> Self {
        Self::new(kid, Algorithm::ES256, crate::support::foreign_key())
    }

    pub fn rs256(kid: &str) -> Self {
        let pkcs8 = aws_lc_rs::rsa::KeyPair::generate(aws_lc_rs::rsa::KeySize::Rsa2048).unwrap().as_der().unwrap();
        // jsonwebtoken wants the PKCS #1 key, which follows a fixed 26-byte PKCS #8 head.
        Self::new(kid, Algorithm::RS256, EncodingKey::from_rsa_der(&pkcs8.as_ref()[26..]))
    }

    fn new(kid: &str, algorithm: Algorithm, key: EncodingKey) -> Self {
        Self { header: Header { kid: Some(kid.into()), ..Header::new(algorithm) }, key }
    }

    pub fn key_set(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.key, self.header.alg).unwrap());
        key["kid"] = json!(self.header.kid);
        json!({ "keys": [{ "kty": "of the future" }, key] })
    }

    /// A valid assertion, but for `changes`. A null removes a claim.
    pub fn assertion(&self, niju: &TestServer, client_id: &str, changes: Value) -> String {
        let (jti, exp) = (uuid::Uuid::new_v4(), niju.core.now().timestamp() + 300);
        let mut claims =
            json!({ "iss": client_id, "sub": client_id, "aud": niju.url("/oauth/token"), "jti": jti, "exp": exp });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().cloned().unwrap());
        fields.retain(|_, value| !value.is_null());
        jsonwebtoken::encode(&self.header, &claims, &self.key).unwrap()
    }
}

pub fn asserting(jwt: &str) -> [(&str, &str); 2] {
    [("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"), ("client_assertion", jwt)]
}

//! `niju doctor`, against a healthy Niju and through proxies that break one thing each.

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, request};
use axum::response::Response;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use super::rig::{Files, holds, sample};
use crate::support::{self, Finished, TestDatabase, TestServer, free_port, niju_command};

/// Changes a request on its way in, or the answer on its way out.
#[derive(Clone, Copy)]
enum Fault {
    Request(fn(&mut request::Parts)),
    Answer(fn(&request::Parts, &mut Response<String>)),
}

async fn proxy(upstream: &str, fault: Arc<Mutex<Fault>>) -> String {
    let (upstream, client) = (upstream.to_owned(), support::http());
    let forward = move |request: Request| async move {
        let (fault, (mut parts, body)) = (*fault.lock().unwrap(), request.into_parts());
        if let Fault::Request(change) = fault {
            change(&mut parts);
        }
        let sent =
            client.request(parts.method.clone(), format!("{upstream}{}", parts.uri)).headers(parts.headers.clone());
        let received = sent.body(axum::body::to_bytes(body, usize::MAX).await.unwrap()).send().await.unwrap();
        let mut answer = Response::new(String::new());
        (*answer.status_mut(), *answer.headers_mut()) = (received.status(), received.headers().clone());
        answer.headers_mut().remove("content-length");
        *answer.body_mut() = received.text().await.unwrap();
        if let Fault::Answer(change) = fault {
            change(&parts, &mut answer);
        }
        answer
    };
    support::serve(axum::Router::new().fallback(forward)).await
}

fn edit(answer: &mut Response<String>, field: &str, change: fn(&str) -> String) {
    let Ok(mut document) = answer.body().parse::<Value>() else { return };
    if let Some(Value::String(text)) = document.pointer_mut(field) {
        *text = change(text);
        *answer.body_mut() = document.to_string();
    }
}

fn block(answer: &mut Response<String>, blocked: bool, status: StatusCode) {
    if blocked {
        *answer = Response::builder().status(status).body("<html>No</html>".into()).unwrap();
    }
}

/// Asserts that the first failure is of `check`, says `problem`, and names a fix that says `fix`.
#[track_caller]
fn diagnoses(finished: Finished, check: &str, problem: &str, fix: &str) {
    let lines: Vec<Value> = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    let first =
        lines.iter().find(|line| line["status"] == "failure").unwrap_or_else(|| panic!("{problem} went unnoticed"));
    assert_eq!(first["check"], check, "{first}");
    holds(&first["detail"], problem);
    holds(&first["fix"], fix);
    finished.fails_with(check);
}

fn samples() -> Files {
    Files::grouped(&sample("adapters.json").parse().unwrap(), &sample("groups.json").parse().unwrap())
}

#[tokio::test]
async fn a_healthy_niju_passes_and_changed_files_do_not() {
    let files = samples();
    let niju = files.serve().await;
    niju.cli(&["group", "deny", "history", "--everyone"]).await.ok();
    let printed = niju.cli(&["doctor"]).await.ok().stdout;
    for line in [
        "ok       database clock",
        "ok       tools: all 7",
        "ok       CORS",
        "ok       metadata /mcp/history/sse",
        "fix: run `niju group allow history`",
        "failures: 0, warnings: 2",
    ] {
        holds(&printed, line);
    }
    assert!(!printed.contains(&niju.settings["secret"]));

    files.write("groups.json", json!([{ "name": "new", "tools": ["search_notes"] }]).to_string());
    diagnoses(niju.cli(&["doctor", "--json"]).await, "challenge /mcp/new/streamable", "404", "reload");
    files.write("adapters.json", sample("adapters.json").replace("get_usage_history", "usage.history"));
    diagnoses(niju.cli(&["doctor", "--json"]).await, "tool usage.history", "its name is not", "rename");
    files.write("adapters.json", "[");
    diagnoses(niju.cli(&["doctor", "--json"]).await, "adapters", "line 1", "correct the file");
}

#[tokio::test]
async fn each_thing_that_a_proxy_breaks_is_named_with_its_fix() {
    use Fault::{Answer, Request};
    let (files, current) = (samples(), Arc::new(Mutex::new(Request(|_| {}))));
    let niju = files.serve().await;
    let public_url = proxy(&niju.origin, current.clone()).await;
    let niju = niju.restart(&[("public_url", &public_url)]).await;
    niju.cli(&["doctor"]).await.ok();

    let cases: [(Fault, _, _, _); 14] = [
        (Answer(|_, answer| block(answer, true, StatusCode::BAD_GATEWAY)), "public URL", "502", "point the proxy"),
        (
            Answer(|_, answer| {
                _ = answer.headers_mut().insert("date", HeaderValue::from_static("Mon, 01 Jan 2024 00:00:00 GMT"))
            }),
            "server clock",
            "seconds off",
            "NTP",
        ),
        (
            Answer(|asked, answer| block(answer, asked.uri.path().starts_with("/.well-known"), StatusCode::NOT_FOUND)),
            "issuer metadata",
            "404",
            "/.well-known",
        ),
        (
            Answer(|_, answer| edit(answer, "/issuer", |issuer| format!("{issuer}/"))),
            "issuer metadata",
            "the issuer is",
            "NIJU_PUBLIC_URL",
        ),
        (
            Answer(|_, answer| edit(answer, "/token_endpoint", |_| "http://niju:8080/oauth/token".into())),
            "issuer metadata",
            "token_endpoint",
            "NIJU_PUBLIC_URL",
        ),
        (
            Answer(|asked, answer| block(answer, asked.uri == "/oauth/token", StatusCode::FORBIDDEN)),
            "token endpoint",
            "403",
            "proxy",
        ),
        (
            Answer(|asked, answer| block(answer, asked.method == Method::OPTIONS, StatusCode::METHOD_NOT_ALLOWED)),
            "CORS",
            "405",
            "OPTIONS",
        ),
        (
            Answer(|_, answer| {
                _ = answer.headers_mut().append("access-control-allow-origin", HeaderValue::from_static("*"))
            }),
            "CORS",
            "*, *",
            "add none",
        ),
        (
            Answer(|_, answer| _ = answer.headers_mut().remove("www-authenticate")),
            "challenge /mcp",
            "no WWW-Authenticate",
            "header",
        ),
        (
            Answer(|asked, answer| block(answer, asked.headers["user-agent"] == "Claude-User", StatusCode::FORBIDDEN)),
            "challenge /mcp",
            "Claude-User",
            "AI bots",
        ),
        (
            Request(|asked| _ = asked.headers.remove("authorization")),
            "challenge /mcp",
            "does not reach",
            "Authorization",
        ),
        (
            Request(|asked| _ = asked.headers.insert("host", HeaderValue::from_static("niju.internal.example"))),
            "challenge /mcp",
            "403",
            "Host header",
        ),
        (
            Answer(|_, answer| edit(answer, "/authorization_servers/0", |issuer| format!("{issuer}/"))),
            "metadata /mcp",
            "authorization servers",
            "NIJU_PUBLIC_URL",
        ),
        (
            Answer(|_, answer| edit(answer, "/resource", |url| url.replace("/sse", "/streamable"))),
            "metadata /mcp/toolbox/sse",
            "gives the resource",
            "rewrite",
        ),
    ];
    for (fault, check, problem, fix) in cases {
        *current.lock().unwrap() = fault;
        diagnoses(niju.cli(&["doctor", "--json"]).await, check, problem, fix);
    }
}

#[tokio::test]
async fn a_stopped_server_and_the_wrong_database_or_secret_are_named() {
    let (niju, other) = (TestServer::empty(&[]).await, TestDatabase::create().await);
    let doctor = async |name: &str, value: &str, command: &[&str]| {
        let mut settings = niju.settings.clone();
        settings.insert(name.into(), value.into());
        Finished::run(&mut niju_command(&settings, command), "").await
    };
    let json = &["doctor", "--json"];
    diagnoses(
        doctor("listen", &format!("127.0.0.1:{}", free_port()), json).await,
        "public URL",
        "refused",
        "start `niju serve`",
    );
    diagnoses(
        doctor("secret", "another secret of at least 32 characters", json).await,
        "database",
        "NIJU_SECRET",
        "server's own",
    );
    doctor("database_url", &other.url, &["init"]).await.ok();
    diagnoses(
        doctor("database_url", &other.url, json).await,
        "signing keys",
        "this database's key",
        "NIJU_DATABASE_URL",
    );
}

#[tokio::test]
async fn tls_passes_only_with_a_trusted_certificate() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let public_url = format!("https://{}", listener.local_addr().unwrap());
    let niju = TestServer::empty(&[("public_url", &public_url), ("allowed_url_hosts", "")]).await;
    let [served, other] =
        ["127.0.0.1", "other.example"].map(|name| rcgen::generate_simple_self_signed([name.into()]).unwrap());
    let key = PrivatePkcs8KeyDer::from(served.signing_key.serialize_der());
    let config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![served.cert.der().clone()], key.into());
    let (acceptor, behind) =
        (tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap())), niju.settings["listen"].clone());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (accepting, behind) = (acceptor.accept(socket), behind.clone());
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(behind).await?).await
            });
        }
    });
    let files = samples();
    let trusting = async |certificate: String| {
        files.write("trusted.pem", certificate);
        let mut doctor = niju_command(&niju.settings, &["doctor", "--json"]);
        Finished::run(doctor.env("SSL_CERT_FILE", files.path("trusted.pem")), "").await
    };
    let passed = trusting(served.cert.pem()).await.json();
    for said in ["over TLS, with a trusted certificate", "set NIJU_TRUSTED_PROXIES", "set NIJU_ALLOWED_URL_HOSTS"] {
        holds(&passed, said);
    }
    diagnoses(trusting(other.cert.pem()).await, "public URL", "certificate", "whole chain");
}

//! A request in parts that can each be spoiled.

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use url::{Position, Url};

#[derive(Clone, Debug)]
pub struct Sample {
    pub address: String,
    pub method: String,
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Body {
    Form(Vec<(String, String)>),
    Json(Value),
    Raw(Vec<u8>),
}

impl Sample {
    pub fn new(method: &str, url: &str, headers: &[(&str, &str)], body: Body) -> Self {
        let url = Url::parse(url).unwrap();
        let kind = if matches!(body, Body::Json(_)) { "application/json" } else { "application/x-www-form-urlencoded" };
        let usual = [
            ("Host", &url[Position::BeforeHost..Position::AfterPort]),
            ("Content-Type", kind),
            ("Accept-Language", "ko"),
        ];
        Self {
            address: usual[0].1.into(),
            method: method.to_uppercase(),
            path: url.path_segments().unwrap().map(String::from).collect(),
            query: url.query_pairs().into_owned().collect(),
            headers: owned(&[&usual, headers].concat()),
            body,
        }
    }

    /// Written by hand, since an HTTP client would refuse much of it. The status is 0 if there is no answer.
    pub async fn send(&self) -> (u16, String) {
        let body = self.body.bytes();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (path, query) = (self.path.join("/"), String::from_utf8(Body::Form(self.query.clone()).bytes()).unwrap());
        let head = format!(
            "{} /{path}?{query} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
            self.method,
            body.len()
        );
        let mut stream = tokio::net::TcpStream::connect(&self.address).await.unwrap();
        let _ = stream.write_all(&[head.as_bytes(), &body].concat()).await;
        let mut answer = [0; 1024];
        let length = stream.read(&mut answer).await.unwrap_or(0);
        let answer = String::from_utf8_lossy(&answer[..length]).into_owned();
        (answer.get(9..12).and_then(|status| status.parse().ok()).unwrap_or(0), answer)
    }
}

impl Body {
    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Form(fields) => {
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into()
            }
            Self::Json(value) => value.to_string().into(),
            Self::Raw(bytes) => bytes.clone(),
        }
    }
}

pub fn owned(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

//! Enough of HTTP for one request on each connection.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

pub struct Request<'a> {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// The request line and the headers, as they came.
    pub head: String,
    pub body: &'a mut dyn Read,
}

/// How the end of a body is told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Length,
    Chunks,
    HangingUp,
    /// It hangs up after half of what it has promised.
    CutShort,
    /// Nothing is sent, and the connection stays open.
    Silence,
}

#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub framing: Framing,
}

impl Request<'_> {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The first byte that it asks for, and the last.
    pub fn range(&self) -> Option<[usize; 2]> {
        let (first, last) = self.header("range")?.strip_prefix("bytes=")?.split_once('-')?;
        Some([first, last].map(|number| number.parse().unwrap()))
    }
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), framing: Framing::Length }
    }

    pub fn part(all: &[u8], range: Option<[usize; 2]>) -> Self {
        let Some([first, last]) = range else { return Self::new(200, all) };
        let last = last.min(all.len() - 1);
        Self::new(206, &all[first..=last])
            .with("Content-Range", format!("bytes {first}-{last}/{}", all.len()))
    }

    pub fn silence() -> Self {
        Self::new(200, "").framed(Framing::Silence)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn framed(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    fn encode(&self) -> Vec<u8> {
        let mut head = format!("HTTP/1.1 {} -\r\nConnection: close\r\n", self.status);
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let (head, body, len) = (head.as_bytes(), &self.body[..], self.body.len());
        let length = format!("Content-Length: {len}\r\n\r\n");
        match self.framing {
            Framing::Length => [head, length.as_bytes(), body].concat(),
            Framing::CutShort => [head, length.as_bytes(), &body[..len / 2]].concat(),
            Framing::HangingUp => [head, b"\r\n", body].concat(),
            Framing::Chunks => {
                let start = format!("Transfer-Encoding: chunked\r\n\r\n{len:x}\r\n");
                [head, start.as_bytes(), body, b"\r\n0\r\n\r\n"].concat()
            }
            Framing::Silence => Vec::new(),
        }
    }
}

/// Gives each connection a thread, and returns the host and port.
pub fn listen(talk: impl Fn(TcpStream) + Send + Sync + 'static) -> String {
    let (listener, talk) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(talk));
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let talk = talk.clone();
            std::thread::spawn(move || talk(stream));
        }
    });
    address
}

/// Returns its URL.
pub fn serve(answer: impl Fn(&mut Request<'_>) -> Response + Send + Sync + 'static) -> String {
    format!("http://{}", listen(move |stream| exchange(stream, &answer)))
}

pub fn exchange(stream: impl Read + Write, answer: impl Fn(&mut Request<'_>) -> Response) {
    let mut stream = BufReader::new(stream);
    let lines = stream.by_ref().lines().map_while(Result::ok);
    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let [method, target, ..] = head.split(' ').collect::<Vec<_>>()[..] else { return };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let len = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = stream.by_ref().take(len.unwrap_or(0));
    let response = answer(&mut Request {
        method: method.into(),
        path: path.into(),
        query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        head: head.clone(),
        body: &mut body,
    });
    // The client may have gone, and what that means is for the test to judge.
    let _ = std::io::copy(&mut body, &mut std::io::sink());
    let _ = stream.get_mut().write_all(&response.encode()).and_then(|()| stream.get_mut().flush());
    if response.framing == Framing::Silence {
        let _ = stream.read(&mut [0]);
    }
}

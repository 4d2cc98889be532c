//! A proxy before the S3 server, which counts what passes and can lose or change answers.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// Passes the request on, and returns the server's whole answer.
pub type Forward<'a> = &'a dyn Fn() -> Vec<u8>;

pub struct Proxy {
    pub address: SocketAddr,
    traffic: Arc<Mutex<Traffic>>,
}

#[derive(Debug, Default)]
pub struct Traffic {
    /// The first line of each.
    pub requests: Vec<String>,
    /// Both ways, with the headers.
    pub bytes: usize,
}

impl Proxy {
    /// `answer` gets each request's first line. If it returns nothing, the connection just closes.
    pub fn start(
        server: SocketAddr,
        answer: impl Fn(&str, Forward) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, answer) = (listener.local_addr().unwrap(), Arc::new(answer));
        let traffic = Arc::<Mutex<Traffic>>::default();
        let counted = traffic.clone();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (answer, counted) = (answer.clone(), counted.clone());
                thread::spawn(move || {
                    let (line, request) = read_request(&client)?;
                    let response = answer(&line, &|| exchange(server, &request));
                    let mut traffic = counted.lock().unwrap();
                    traffic.bytes += request.len() + response.len();
                    traffic.requests.push(line);
                    drop(traffic);
                    client.write_all(&response)
                });
            }
        });
        Self { address, traffic }
    }

    pub fn counting(server: SocketAddr) -> Self {
        Self::start(server, |_, forward| forward())
    }

    /// What has passed since the last call.
    pub fn traffic(&self) -> Traffic {
        std::mem::take(&mut self.traffic.lock().unwrap())
    }
}

/// Its first line, and all of it as the only request of a connection.
fn read_request(client: &TcpStream) -> io::Result<(String, Vec<u8>)> {
    let (mut reader, mut head, mut length) = (BufReader::new(client), String::new(), 0);
    for line in reader.by_ref().lines() {
        let line = line?;
        if line.is_empty() {
            break;
        } else if let Some(value) = line.strip_prefix("content-length: ") {
            length = value.parse().unwrap();
        }
        head += &format!("{line}\r\n");
    }
    let line = head.lines().next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut request = format!("{head}connection: close\r\n\r\n").into_bytes();
    reader.take(length).read_to_end(&mut request)?;
    Ok((line.into(), request))
}

fn exchange(server: SocketAddr, request: &[u8]) -> Vec<u8> {
    let (mut stream, mut response) = (TcpStream::connect(server).unwrap(), Vec::new());
    // The server may refuse, and close, before it has read the body.
    let _ = stream.write_all(request);
    let _ = stream.read_to_end(&mut response);
    response
}

//! A threaded HTTP/1.1 server that plays a metadata service, well or badly.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use openssl::ssl::SslAcceptor;
use socket2::{Domain, SockRef, Socket, Type};

/// Room for a whole fleet that connects at once.
const BACKLOG: i32 = 4096;

#[derive(Clone, Debug)]
pub struct Request {
    /// The server's address that the client dialled.
    pub to: SocketAddr,
    pub from: SocketAddr,
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub arrived: Instant,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.target.split_once('?')?.1.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    fn read(reader: &mut impl BufRead, (from, to): (SocketAddr, SocketAddr)) -> Option<Self> {
        let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next()?, words.next()?);
        let header =
            |line: String| line.split_once(':').map(|(key, value)| (key.into(), value.trim().into()));
        let headers = lines.filter_map(header).collect();
        let mut request =
            Self { to, from, method, target, headers, body: String::new(), arrived: Instant::now() };
        let length = request.header("content-length").map_or(Ok(0), str::parse).ok()?;
        reader.take(length).read_to_string(&mut request.body).ok()?;
        Some(request)
    }
}

#[derive(Clone, Debug)]
pub enum Reply {
    Answer {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Sends these bytes, if any, and closes the connection.
    Cut(Vec<u8>),
    /// A 200 whose body goes on until the client hangs up.
    Endless,
    /// Keeps the connection open, and says nothing.
    Silence,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Answer { status, headers: Vec::new(), body: body.into() }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, body)
    }

    pub fn status(status: u16) -> Self {
        Self::new(status, "")
    }

    pub fn cut() -> Self {
        Self::Cut(Vec::new())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Self::Answer { headers, .. } = &mut self else { panic!("only an answer has headers") };
        headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// An error ends the connection.
    fn send(&self, stream: &mut (impl Read + Write)) -> io::Result<()> {
        match self {
            Self::Answer { status, headers, body } => {
                let headers: String =
                    headers.iter().map(|(key, value)| format!("{key}: {value}\r\n")).collect();
                let head =
                    format!("HTTP/1.1 {status} Mock\r\nContent-Length: {}\r\n{headers}\r\n", body.len());
                stream.write_all(&[head.as_bytes(), body].concat())
            }
            Self::Cut(bytes) => stream.write_all(bytes).and(Err(io::ErrorKind::ConnectionAborted.into())),
            Self::Endless => {
                stream.write_all(b"HTTP/1.1 200 Mock\r\nConnection: close\r\n\r\n")?;
                loop {
                    stream.write_all(&[b' '; 1 << 16])?;
                }
            }
            Self::Silence => io::copy(stream, &mut io::sink()).map(drop),
        }
    }
}

/// A request, with the status of its answer if it got one.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub status: Option<u16>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    tls: Option<SslAcceptor>,
    connections: AtomicUsize,
    delay: Mutex<Duration>,
    log: Mutex<Vec<Exchange>>,
}

/// Listens in the network namespace of the thread that starts it, until it is dropped.
pub struct Server {
    shared: Arc<Shared>,
    listeners: Vec<(Arc<TcpListener>, JoinHandle<()>)>,
}

impl Server {
    /// Each address is `IP:PORT`. Port 0 picks a free one.
    pub fn start(
        addresses: &[impl AsRef<str>],
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::start_with(addresses, None, handler)
    }

    /// Speaks HTTPS if it is given an acceptor.
    pub fn start_with(
        addresses: &[impl AsRef<str>],
        tls: Option<SslAcceptor>,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            tls,
            connections: AtomicUsize::new(0),
            delay: Mutex::default(),
            log: Mutex::default(),
        });
        let accept = |address: &str| {
            let listener =
                listen(address.parse().unwrap()).unwrap_or_else(|error| panic!("{address}: {error}"));
            let listener = Arc::new(listener);
            let (accepting, shared) = (Arc::clone(&listener), Arc::clone(&shared));
            let thread = thread::spawn(move || {
                for stream in accepting.incoming().map_while(Result::ok) {
                    let shared = Arc::clone(&shared);
                    thread::spawn(move || shared.accept(&stream));
                }
            });
            (listener, thread)
        };
        let listeners = addresses.iter().map(|address| accept(address.as_ref())).collect();
        Self { shared, listeners }
    }

    /// The first address, with its real port.
    pub fn address(&self) -> SocketAddr {
        self.listeners[0].0.local_addr().unwrap()
    }

    /// How long each reply is held back.
    pub fn set_delay(&self, delay: Duration) {
        *self.shared.delay.lock().unwrap() = delay;
    }

    pub fn log(&self) -> Vec<Exchange> {
        self.shared.log.lock().unwrap().clone()
    }

    /// Those that failed their handshake included.
    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }

    pub fn clear_log(&self) {
        self.shared.log.lock().unwrap().clear();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        for (listener, thread) in self.listeners.drain(..) {
            // On Linux this makes a waiting `accept` fail.
            if SockRef::from(&*listener).shutdown(Shutdown::Both).is_ok() {
                let _ = thread.join();
            }
        }
    }
}

impl Shared {
    fn accept(&self, stream: &TcpStream) -> io::Result<()> {
        self.connections.fetch_add(1, Ordering::SeqCst);
        stream.set_nodelay(true)?;
        let ends = (stream.peer_addr()?, stream.local_addr()?);
        match &self.tls {
            Some(tls) => self.serve(tls.accept(stream).map_err(|_| io::ErrorKind::InvalidData)?, ends),
            None => self.serve(stream, ends),
        }
    }

    fn serve(&self, stream: impl Read + Write, ends: (SocketAddr, SocketAddr)) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        while let Some(request) = Request::read(&mut reader, ends) {
            let reply = (self.handler)(&request);
            let status = if let Reply::Answer { status, .. } = reply { Some(status) } else { None };
            let due = request.arrived + *self.delay.lock().unwrap();
            // Logged first, so that a client that has its answer is always in the log.
            self.log.lock().unwrap().push(Exchange { request, status });
            thread::sleep(due.saturating_duration_since(Instant::now()));
            reply.send(reader.get_mut())?;
        }
        Ok(())
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

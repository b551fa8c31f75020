//! One request from a source port below 1024, which proves that root has sent it.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::{Request, Response};
use tokio::net::TcpSocket;

use super::http;
use super::retry::Failure;

const PORTS: u16 = 1023;

pub async fn send(request: Request) -> Result<Response, Failure> {
    let servers = request.url().socket_addrs(|| None).map_err(Failure::lasting)?;
    let server = *servers.first().ok_or_else(|| Failure::lasting("the URL has no address"))?;
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = if server.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let socket = socket.map_err(|error| http::unreachable(&error))?;
    let start = fastrand::u16(..PORTS);
    let mut binds = (0..PORTS).map(|step| socket.bind(SocketAddr::new(any, 1 + (start + step) % PORTS)));
    match binds.find(|bound| !bound.as_ref().is_err_and(|error| error.kind() == ErrorKind::AddrInUse)) {
        Some(Ok(())) => {}
        Some(Err(error)) => return Err(Failure::lasting(format!("only root can ask for it: {error}"))),
        None => return Err(Failure::transient("every port below 1024 is in use")),
    }
    http::send_over(socket.connect(server).await.map_err(|error| http::unreachable(&error))?, request).await
}

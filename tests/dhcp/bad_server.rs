//! A server that unicasts from the wireserver's address, as Azure's does, and misbehaves first.

use std::net::UdpSocket;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use dhcproto::Decodable;
use dhcproto::v4::{MAGIC, Message, MessageType, OptionCode};

use crate::wire::{self, MAC, reaches_wireserver};
use crate::*;

const OFFER: u8 = 2;
const ACK: u8 = 5;
const NAK: u8 = 6;
const DECOY: [u8; 4] = [192, 0, 2, 66];

/// Sends what `answer` gives for each message on eth0, and passes the messages on.
fn serve(mut answer: impl FnMut(&Message) -> Vec<Vec<u8>> + Send + 'static) -> Receiver<Message> {
    let (listener, sender, web) = wire::plug("eth0", || {
        ip(&format!("neighbour add 10.0.0.4 lladdr {MAC} dev far nud permanent"));
        ip("link set far mtu 9000");
        (
            UdpSocket::bind("255.255.255.255:67").unwrap(),
            UdpSocket::bind((WIRESERVER, 67)).unwrap(),
            wire::web_server(),
        )
    });
    ip("link set eth0 mtu 9000");
    let (seen, messages) = mpsc::channel();
    thread::spawn(move || {
        let (_web, mut buffer) = (web, [0; 1500]);
        while let Ok(length) = listener.recv(&mut buffer) {
            let message = Message::from_bytes(&buffer[..length]).unwrap();
            let packets = answer(&message);
            let _ = seen.send(message);
            for packet in packets {
                let _ = sender.send_to(&packet, "10.0.0.4:68");
            }
        }
    });
    messages
}

fn is_request(message: &Message) -> bool {
    message.opts().msg_type() == Some(MessageType::Request)
}

/// A good reply, with `first` before its own options.
fn reply(to: &Message, kind: u8, wireserver: [u8; 4], first: &[u8]) -> Vec<u8> {
    let mut header = [0; 236];
    header[..3].copy_from_slice(&[2, 1, 6]);
    header[4..8].copy_from_slice(&to.xid().to_be_bytes());
    header[16..20].copy_from_slice(&[10, 0, 0, 4]);
    header[28..34].copy_from_slice(to.chaddr());
    let options = [53, 1, kind, 54, 4, 168, 63, 129, 16, 1, 4, 255, 255, 255, 0, 3, 4, 10, 0, 0, 1, 245, 4];
    [&header[..], &MAGIC, first, &options, &wireserver, &[255]].concat()
}

/// Replies to be ignored, then a good one whose other options have wrong lengths.
fn junk_then_truth(to: &Message) -> Vec<Vec<u8>> {
    let kind = if is_request(to) { ACK } else { OFFER };
    let decoy = reply(to, kind, DECOY, &[]);
    let changed = |at: usize, byte: u8| [&decoy[..at], &[byte], &decoy[at + 1..]].concat();
    let odd_lengths =
        [80, 1, 0, 81, 1, 0, 94, 1, 0, 152, 1, 0, 153, 0, 154, 1, 0, 155, 1, 0, 121, 2, 99, 1, 0, 0];
    vec![
        Vec::new(),
        decoy[..100].to_vec(),
        decoy[..decoy.len() - 3].to_vec(),
        changed(0, 1),
        changed(2, 17),
        changed(2, 255),
        changed(4, !decoy[4]),
        changed(33, !decoy[33]),
        changed(236, 0),
        changed(242, 99),
        vec![2; 8000],
        reply(to, kind, DECOY, &[0; 20_000]),
        reply(to, kind, WIRESERVER.octets(), &[&odd_lengths[..], &[0; 4000]].concat()),
    ]
}

#[test]
fn asking_outlasts_bad_packets() {
    isolated(async || {
        let _messages = serve(junk_then_truth);
        ip("link set eth0 up");
        assert_eq!(ask(&["eth0"]).await.unwrap(), WIRESERVER);
    });
}

#[test]
fn leasing_outlasts_bad_packets_and_sends_no_name() {
    isolated(async || {
        let messages = serve(junk_then_truth);
        let lease = acquire(&["eth0"]).await;
        assert_eq!(lease.wireserver(), Some(WIRESERVER));
        assert!(reaches_wireserver());
        let messages: Vec<Message> = messages.try_iter().collect();
        assert!(messages.iter().any(is_request));
        for code in [OptionCode::Hostname, OptionCode::ClientFQDN] {
            assert!(messages.iter().all(|message| message.opts().get(code).is_none()));
        }
    });
}

/// The first offer's REQUESTs get `refusal`, or nothing.
fn starts_again_after(refusal: Option<u8>) {
    isolated(async || {
        let (mut refused, mut relented) = (false, false);
        let _messages = serve(move |message| {
            let kind = if is_request(message) {
                refused = true;
                if relented { Some(ACK) } else { refusal }
            } else {
                relented = refused;
                Some(OFFER)
            };
            Vec::from_iter(kind.map(|kind| reply(message, kind, WIRESERVER.octets(), &[])))
        });
        let _lease = acquire(&["eth0"]).await;
        assert!(reaches_wireserver());
    });
}

#[test]
fn a_refused_request_starts_again() {
    starts_again_after(Some(NAK));
}

#[test]
fn an_unanswered_request_starts_again() {
    starts_again_after(None);
}

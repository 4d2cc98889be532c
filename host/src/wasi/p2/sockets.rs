//! `wasi:sockets`, so that components which import it link. Making a socket and resolving a name
//! are refused on the tape, so no other function can be reached.
#![allow(dead_code, reason = "the interface has cases that tapebox never uses")]

use wasmtime::component::{Linker, Resource, ResourceType, WasmStr};

use super::types::wit_enum;
use super::{Instance, functions, interface, resource, value};
use crate::vfs::Errno;
use crate::wasi::Process;

const TCP_METHODS: &str = "start-bind finish-bind start-connect finish-connect start-listen \
    finish-listen accept local-address remote-address is-listening address-family \
    set-listen-backlog-size keep-alive-enabled set-keep-alive-enabled keep-alive-idle-time \
    set-keep-alive-idle-time keep-alive-interval set-keep-alive-interval keep-alive-count \
    set-keep-alive-count hop-limit set-hop-limit receive-buffer-size set-receive-buffer-size \
    send-buffer-size set-send-buffer-size subscribe shutdown";
const UDP_METHODS: &str = "start-bind finish-bind stream local-address remote-address \
    address-family unicast-hop-limit set-unicast-hop-limit receive-buffer-size \
    set-receive-buffer-size send-buffer-size set-send-buffer-size subscribe";

struct Network;
enum TcpSocket {}
enum UdpSocket {}
enum IncomingDatagrams {}
enum OutgoingDatagrams {}
enum Addresses {}

wit_enum! { Family { Ipv4 "ipv4", Ipv6 "ipv6" } }

wit_enum! { ErrorCode {
    Unknown "unknown", AccessDenied "access-denied", NotSupported "not-supported",
    InvalidArgument "invalid-argument", OutOfMemory "out-of-memory", Timeout "timeout",
    ConcurrencyConflict "concurrency-conflict", NotInProgress "not-in-progress",
    WouldBlock "would-block", InvalidState "invalid-state", NewSocketLimit "new-socket-limit",
    AddressNotBindable "address-not-bindable", AddressInUse "address-in-use",
    RemoteUnreachable "remote-unreachable", ConnectionRefused "connection-refused",
    ConnectionReset "connection-reset", ConnectionAborted "connection-aborted",
    DatagramTooLarge "datagram-too-large", NameUnresolvable "name-unresolvable",
    TemporaryResolverFailure "temporary-resolver-failure",
    PermanentResolverFailure "permanent-resolver-failure",
} }

pub(super) fn link(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    resource::<Network>(
        &mut interface(linker, "sockets/network")?,
        "network",
        |_| None,
    )?;
    let mut network = interface(linker, "sockets/instance-network")?;
    functions! { network, value, p; "instance-network" () => p.hold(Network)?; }

    let mut tcp = interface(linker, "sockets/tcp-create-socket")?;
    functions! { tcp, value, p; "create-tcp-socket" (_family: Family) => p.deny::<TcpSocket>("sys.socket").await; }
    unobtainable::<TcpSocket>(
        &mut interface(linker, "sockets/tcp")?,
        "tcp-socket",
        TCP_METHODS,
    )?;

    let mut udp = interface(linker, "sockets/udp-create-socket")?;
    functions! { udp, value, p; "create-udp-socket" (_family: Family) => p.deny::<UdpSocket>("sys.socket").await; }
    let mut udp = interface(linker, "sockets/udp")?;
    unobtainable::<UdpSocket>(&mut udp, "udp-socket", UDP_METHODS)?;
    unobtainable::<IncomingDatagrams>(&mut udp, "incoming-datagram-stream", "receive subscribe")?;
    unobtainable::<OutgoingDatagrams>(
        &mut udp,
        "outgoing-datagram-stream",
        "check-send send subscribe",
    )?;

    let mut lookup = interface(linker, "sockets/ip-name-lookup")?;
    functions! { lookup, value, p;
        "resolve-addresses" (_network: Resource<Network>, _name: WasmStr) => p.deny::<Addresses>("sys.resolve").await;
    }
    unobtainable::<Addresses>(
        &mut lookup,
        "resolve-address-stream",
        "resolve-next-address subscribe",
    )
}

/// Defines a resource of which no guest can ever hold one.
fn unobtainable<T: 'static>(
    instance: &mut Instance,
    name: &str,
    methods: &str,
) -> wasmtime::Result<()> {
    instance.resource(name, ResourceType::host::<T>(), |_, _| Ok(()))?;
    methods.split(' ').try_for_each(|method| {
        instance.func_new(&format!("[method]{name}.{method}"), |_, _, _, _| {
            wasmtime::bail!("there are no sockets")
        })
    })
}

impl Process {
    async fn deny<T: 'static>(&mut self, row: &'static str) -> Result<Resource<T>, ErrorCode> {
        self.gate.refuse(row, None, Errno::Access).await;
        Err(ErrorCode::AccessDenied)
    }
}

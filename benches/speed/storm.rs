//! A whole cluster boots while its server is down, and the server then throttles.

use std::fs::{self, File};
use std::process::Child;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::chami::{Cluster, OpenChami, Shape, field, hostname, node_of};
use crate::http::{Exchange, Reply, Request};
use crate::measure::{report, report_ratio};
use crate::openchami::{assert_provisioned, node};
use crate::scratch::{KEY_A, Scratch};

const AGENTS: usize = 500;
const ADDRESS: &str = "127.0.0.1:27777";
const DOWN_SECONDS: u64 = 5;
/// The server takes this many requests in each slot, and refuses the rest.
const PER_SLOT: u32 = 50;
const SLOT: Duration = Duration::from_millis(100);
const LARGE_CLUSTER: f64 = 10_000.0;

pub fn run() {
    let count = env::var("STORM_AGENTS").map_or(AGENTS, |count| count.parse().unwrap());
    // The server holds several connections for each agent.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    let nodes: Vec<_> =
        (0..count).map(|number| node(&format!("http://{ADDRESS}/{number}/cloud-init"))).collect();

    let start = Instant::now();
    let server = thread::spawn(move || come_up_late(start));
    let agents: Vec<_> = nodes.iter().map(launch).collect();
    println!("  {count} agents were started in {:.1} s", start.elapsed().as_secs_f64());
    let exits: Vec<_> = agents.into_iter().map(|mut agent| agent.wait().unwrap()).collect();
    let taken = start.elapsed();
    let (chami, refused_by_second) = server.join().unwrap();

    let (log, calls) = (chami.server.log(), chami.calls());
    let (mut requests, mut tries) = (Vec::new(), Vec::new());
    for (number, (node, exit)) in nodes.iter().zip(exits).enumerate() {
        let its_log = fs::read_to_string(node.path("log")).unwrap();
        assert!(exit.success(), "{its_log}");
        assert_provisioned(node, number, &chami.cluster().groups);
        let its_calls = calls.iter().filter(|call| node_of(call) == number);
        assert_eq!(
            its_calls.map(|call| field(call, "hostname").unwrap()).collect::<Vec<_>>(),
            [hostname(number)]
        );
        let seen = log.iter().filter(|exchange| node_of(&exchange.request) == number).count();
        let refused =
            its_log.lines().filter(|line| line.contains("refused") && !line.contains("waiting for"));
        requests.push(seen as f64);
        tries.push((seen + refused.count()) as f64);
    }
    println!("  all {count} were provisioned and phoned home once, after {:.1} s", taken.as_secs_f64());
    report("requests that the server saw, per agent", "", requests);
    let median = report("with refused connections", "", tries);
    report_ratio("median tries per agent", median, 19.0);
    report_rates(start, &log, &refused_by_second, count);
}

fn launch(node: &Scratch) -> Child {
    node.runs_itself()
        .command()
        .args(["apply", "-vv"])
        .stderr(File::create(node.path("log")).unwrap())
        .spawn()
        .unwrap()
}

/// Also gives the number of connections that the kernel refused in each second before.
fn come_up_late(start: Instant) -> (OpenChami, Vec<usize>) {
    let mut before = refused_so_far();
    let second = |second| {
        thread::sleep((start + Duration::from_secs(second)).saturating_duration_since(Instant::now()));
        let now = refused_so_far();
        now - std::mem::replace(&mut before, now)
    };
    let refused = (1..=DOWN_SECONDS).map(second).collect();
    (OpenChami::start_at(ADDRESS, None, Cluster::new(Shape::Current, KEY_A), throttle(start)), refused)
}

fn refused_so_far() -> usize {
    let table = fs::read_to_string("/proc/thread-self/net/snmp").unwrap();
    let mut rows = table.lines().filter(|line| line.starts_with("Tcp:")).map(str::split_whitespace);
    let mut columns = rows.next().unwrap().zip(rows.next().unwrap());
    columns.find(|(name, _)| *name == "AttemptFails").unwrap().1.parse().unwrap()
}

/// The first second is all refusals, so that a slow machine meets them too.
fn throttle(start: Instant) -> impl Fn(&Request) -> Option<Reply> + Send + Sync {
    let usage = Mutex::new((0, 0));
    move |_| {
        let (slot, used) = &mut *usage.lock().unwrap();
        let elapsed = start.elapsed();
        let now = elapsed.as_millis() / SLOT.as_millis();
        (*slot, *used) = (now, if *slot == now { *used + 1 } else { 1 });
        let refusal =
            if *used % 2 == 0 { Reply::status(429).header("Retry-After", "1") } else { Reply::status(503) };
        (*used > PER_SLOT || elapsed.as_secs() == DOWN_SECONDS).then_some(refusal)
    }
}

fn report_rates(start: Instant, log: &[Exchange], refused: &[usize], agents: usize) {
    let second_of = |exchange: &Exchange| (exchange.request.arrived - start).as_secs() as usize;
    let is_throttled = |exchange: &&Exchange| matches!(exchange.status, Some(429 | 503));
    let (mut peak_down, mut peak_up) = (0, 0);
    println!("  second  refused  throttled  served");
    for second in 0..=log.iter().map(second_of).max().unwrap() {
        let (throttled, served): (Vec<_>, Vec<_>) =
            log.iter().filter(|exchange| second_of(exchange) == second).partition(is_throttled);
        let (refused, throttled, served) =
            (refused.get(second).copied().unwrap_or(0), throttled.len(), served.len());
        println!("  {second:>6} {refused:>8} {throttled:>10} {served:>7}");
        (peak_down, peak_up) = (peak_down.max(refused), peak_up.max(throttled + served));
    }
    let scale = |figure: usize| figure as f64 * LARGE_CLUSTER / agents as f64;
    let needed = scale(log.len() - log.iter().filter(is_throttled).count());
    let capacity = f64::from(PER_SLOT) / SLOT.as_secs_f64();
    println!(
        "  scaled to {LARGE_CLUSTER} nodes, at the peak: {:.0} refused connections a second, then {:.0} requests",
        scale(peak_down),
        scale(peak_up)
    );
    println!(
        "  they need {needed:.0} answers, which take at least {:.0} s at this server's {capacity} a second",
        needed / capacity
    );
}

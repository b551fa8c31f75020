//! Waits for devices that udev has yet to bring up, and no longer than it has work.

use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

use super::{Machine, Tool};
use crate::base::Deadline;
use crate::network::Nic;

const LIMIT: Duration = Duration::from_secs(30);
/// In case an event is missed, or cannot be watched for.
const LOOK_AGAIN_MS: u16 = 250;

/// Returns true once `is_there` holds, or false once udev has no more events. It asks after each disk or NIC.
pub fn wait(machine: &Machine, deadline: Deadline, is_there: impl Fn() -> bool) -> bool {
    if !machine.is_real() || !machine.path("run/udev/control").exists() {
        return false;
    }
    let (deadline, events) = (deadline.within(LIMIT), watch(machine));
    let (started, mut has_news) = (Instant::now(), true);
    loop {
        if has_news && is_there() {
            return true;
        }
        if (!is_scanning_usb(machine, started) && is_idle(machine)) || deadline.has_passed() {
            return false;
        }
        has_news = events.as_ref().map_or_else(pause, next_device);
    }
}

/// Whether udev is through with a NIC, so that it has the name that it will keep.
pub fn has_named(machine: &Machine, nic: &Nic) -> bool {
    let index = machine.text(&format!("sys/class/net/{}/ifindex", nic.name));
    let record = index.and_then(|index| machine.read(&format!("run/udev/data/n{index}")));
    record.is_some_and(|record| !String::from_utf8_lossy(&record).contains("ID_RENAMING="))
}

fn is_idle(machine: &Machine) -> bool {
    let has_queue = || machine.path("run/udev/queue").exists();
    // It answers only after it has queued what the kernel has sent so far.
    let ping = || Tool::new("udevadm").and_then(|tool| tool.args(["control", "--ping", "--timeout=5"]).run());
    !has_queue() && (ping().is_err() || !has_queue())
}

/// The kernel lets a USB drive rest before it looks for disks, and meanwhile udev has nothing to do.
fn is_scanning_usb(machine: &Machine, since: Instant) -> bool {
    const DRIVER: &str = "sys/bus/usb/drivers/usb-storage";
    let inside = |folder: String, start: &str| {
        let names = machine.list(&folder).into_iter().filter(|name| name.starts_with(start));
        names.map(|name| format!("{folder}/{name}")).collect::<Vec<_>>()
    };
    let drives = machine.list(DRIVER).into_iter().filter(|name| name.contains(':'));
    let mut hosts = drives.flat_map(|drive| inside(format!("{DRIVER}/{drive}"), "host"));
    let rest = || machine.text("sys/module/usb_storage/parameters/delay_use").and_then(|it| it.parse().ok());
    // Some never show one.
    hosts.any(|host| inside(host, "target").is_empty())
        && since.elapsed().as_secs() < rest().unwrap_or(1u64) + 5
}

fn watch(machine: &Machine) -> Option<Inotify> {
    let events = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok()?;
    events.add_watch(&machine.path("run/udev"), AddWatchFlags::IN_DELETE).ok()?;
    events.add_watch(&machine.path("run/udev/data"), AddWatchFlags::IN_MOVED_TO).ok()?;
    Some(events)
}

/// Waits for an event, and says whether it may have brought a disk or a NIC.
fn next_device(events: &Inotify) -> bool {
    let _ = poll(&mut [PollFd::new(events.as_fd(), PollFlags::POLLIN)], LOOK_AGAIN_MS);
    let Ok(news) = events.read_events() else { return true };
    news.iter().any(|event| {
        matches!(event.name.as_ref().map(|it| it.as_encoded_bytes()), None | Some([b'b' | b'n', ..]))
    })
}

fn pause() -> bool {
    std::thread::sleep(Duration::from_millis(LOOK_AGAIN_MS.into()));
    true
}

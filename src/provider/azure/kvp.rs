//! The provisioning report in the Hyper-V key-value pool, which `hv_kvp_daemon` serves to the host.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::time::ClockId;

use super::pool;
use crate::base::{Deadline, limits};
use crate::system::{Root, Writer, selinux};
use crate::transport::http;

pub const POOL: &str = "/var/lib/hyperv/.kvp_pool_1";
const KEY: &str = "PROVISIONING_REPORT";
const KEY_BYTES: usize = 512;
const RECORD_BYTES: usize = KEY_BYTES + 2048;
/// With these, a row stays within the 1022 bytes that the host is known to take, and fits a health report.
const REASON_BYTES: usize = 512;
const VM_ID_BYTES: usize = 64;
/// Azure links to it from the failure that it shows.
const HELP: &str = "https://aka.ms/linuxprovisioningerror";
/// Others hold the pool for one read or write, and Ready waits behind this.
const LOCK_WAIT: Duration = Duration::from_millis(250);

/// Stores the report, in place of an earlier one. The pool matters only in this boot, so it is not synced.
pub fn store(root: &Root, row: &str) -> Result<()> {
    let mut writer = Writer::new(root);
    let pool = writer.open_in_place(POOL)?;
    lock(&pool)?;
    if predates_boot(&pool)? {
        pool.set_len(0)?;
    }
    let record = record(row);
    let old = limits::read_document(&pool)?;
    let (records, _torn) = old.as_chunks::<RECORD_BYTES>();
    let same_key = records.iter().position(|old| old.starts_with(&record[..=KEY.len()]));
    pool.write_all_at(&record, (same_key.unwrap_or(records.len()) * RECORD_BYTES) as u64)?;
    drop(pool);
    // In a folder that was there, the pool has inherited the label that the daemon needs.
    let mut made = writer.take_touched();
    if !made.is_empty() {
        made.push(POOL.trim_start_matches('/').into());
    }
    selinux::relabel(root, &made)
}

/// The report as one row of `name=value` fields between bars.
pub fn row(vm_id: Option<&str>, pool: Option<pool::Kind>, failure: Option<&str>) -> String {
    let result = match failure {
        None => "result=success".to_owned(),
        Some(reason) => format!("result=error|reason={}", field(reason, REASON_BYTES)),
    };
    let now = humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH));
    let timestamp = now.to_string().replace('Z', "+00:00");
    let vm_id = vm_id.map(|id| format!("|vm_id={}", field(id, VM_ID_BYTES))).unwrap_or_default();
    let (agent, pool) = (http::AGENT, pool.map_or("None", pool::Kind::as_str));
    let help = failure.map(|_| format!("|documentation_url={HELP}")).unwrap_or_default();
    format!("{result}|agent={agent}|pps_type={pool}|timestamp={timestamp}{vm_id}{help}")
}

/// Readers disagree on how a row is quoted, so no value may need quoting.
fn field(value: &str, limit: usize) -> String {
    let plain = |c: char| match c {
        '|' => '/',
        '"' | '\'' => '`',
        _ if c.is_control() => ' ',
        _ => c,
    };
    value[..value.floor_char_boundary(limit)].chars().map(plain).collect()
}

fn record(value: &str) -> Vec<u8> {
    let mut record = Vec::from(KEY);
    record.resize(KEY_BYTES, 0);
    record.extend(value.bytes());
    record.resize(RECORD_BYTES, 0);
    record
}

/// Takes `flock`, which other agents use, and the record lock that the daemon uses. Closing frees both.
fn lock(pool: &File) -> Result<()> {
    let deadline = Deadline::after(LOCK_WAIT);
    while pool.try_lock().is_err() || !try_record_lock(pool)? {
        ensure!(!deadline.has_passed(), "another program holds its lock");
        thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn try_record_lock(pool: &File) -> io::Result<bool> {
    let whole_file = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    match fcntl(pool, FcntlArg::F_OFD_SETLK(&whole_file)) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn predates_boot(pool: &File) -> io::Result<bool> {
    let uptime = Duration::from(ClockId::CLOCK_BOOTTIME.now()?);
    Ok(pool.metadata()?.modified()?.elapsed().is_ok_and(|age| age > uptime))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool_holding(contents: &[u8]) -> (tempfile::TempDir, Root, File) {
        let dir = tempfile::tempdir().unwrap();
        let root = Root::open(dir.path()).unwrap();
        let pool = Writer::new(&root).open_in_place(POOL).unwrap();
        pool.write_all_at(contents, 0).unwrap();
        (dir, root, pool)
    }

    #[test]
    fn a_row_has_its_fields_and_no_others() {
        let success = row(Some("id-1"), None, None);
        assert!(success.starts_with("result=success|agent=firstlight/"), "{success}");
        assert!(success.ends_with("+00:00|vm_id=id-1"), "{success}");
        let long = format!("a|b='c\"\n{}", "é".repeat(2000));
        let failure = row(Some(&long), Some(pool::Kind::OsDisk), Some(&long));
        assert!(failure.starts_with("result=error|reason=a/b=`c` é"), "{failure}");
        assert_eq!(failure.split('|').count(), 7);
        assert!(failure.len() <= super::super::wireserver::LONGEST_DESCRIPTION);
    }

    #[test]
    fn other_records_stay_while_a_torn_one_and_an_earlier_report_go() {
        let (_dir, root, _pool) = pool_holding(&[b'x'; RECORD_BYTES + 7]);
        store(&root, "result=error|").unwrap();
        store(&root, "result=success|").unwrap();
        let pool = root.read(POOL).unwrap().unwrap();
        assert_eq!(pool.len(), 2 * 2560);
        assert_eq!(pool[..2560], [b'x'; 2560]);
        assert!(pool[2560..].starts_with(b"PROVISIONING_REPORT\0"));
        assert!(pool[2560 + 512..].starts_with(b"result=success|"));
    }

    #[test]
    fn the_pool_of_an_earlier_boot_is_emptied() {
        let (_dir, root, pool) = pool_holding(&[b'x'; RECORD_BYTES]);
        pool.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        store(&root, "result=success|").unwrap();
        assert_eq!(pool.metadata().unwrap().len(), 2560);
        assert!(root.text(POOL).starts_with(KEY));
    }

    #[test]
    fn either_lock_is_respected_but_not_for_ever() {
        let holders: [fn(&File) -> bool; 2] =
            [|pool| pool.try_lock().is_ok(), |pool| try_record_lock(pool).unwrap()];
        for hold in holders {
            let (_dir, root, pool) = pool_holding(b"");
            assert!(hold(&pool));
            assert!(format!("{:#}", store(&root, "result=success|").unwrap_err()).contains("holds its lock"));
            assert_eq!(root.text(POOL), "");
        }
    }
}

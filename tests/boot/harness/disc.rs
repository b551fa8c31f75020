//! Seed discs, made with the tools that platforms and people use.

use tempfile::TempDir;

use super::host::{shell, write_beneath};

pub struct Disc {
    dir: TempDir,
    drive: &'static str,
}

/// The guest's driver for this one is a module that udev loads late.
const IDE_CD: &str = "if=ide,media=cdrom";
const USB_STICK: &str = "if=none,id=stick,readonly=on";
const VIRTIO_DISK: &str = "if=virtio,readonly=on";

/// Paths with their contents.
type Files<'a, Content> = &'a [(&'a str, Content)];

impl Disc {
    pub fn iso(label: &str, files: Files<impl AsRef<[u8]>>) -> Self {
        Self::make(IDE_CD, files, &format!("genisoimage -quiet -J -R -V '{label}' -o image files"))
    }

    pub fn udf(label: &str, files: Files<impl AsRef<[u8]>>) -> Self {
        Self::make(IDE_CD, files, &format!("genisoimage -quiet -udf -V '{label}' -o image files"))
    }

    pub fn vfat(label: &str, files: Files<impl AsRef<[u8]>>) -> Self {
        let script = format!("mkfs.vfat -C -n '{label}' image 65536; mcopy -s -i image files/* ::");
        Self::make(VIRTIO_DISK, files, &script)
    }

    pub fn ext4(label: &str, files: Files<impl AsRef<[u8]>>) -> Self {
        Self::make(VIRTIO_DISK, files, &format!("mke2fs -q -t ext4 -L '{label}' -d files image 16M"))
    }

    pub fn cd(image: &std::path::Path) -> Self {
        Self::make(IDE_CD, &[("image", std::fs::read(image).unwrap())], "mv files/image .")
    }

    /// On a USB stick, which is read only after the kernel's own delay, and long after udev has nothing to do.
    pub fn over_usb(self) -> Self {
        Self { drive: USB_STICK, ..self }
    }

    pub fn blank() -> Self {
        Self::make("if=virtio", &[("unused", "")], "truncate -s 16M image")
    }

    /// A writable disk of 128 MiB, after a script has worked on the file `image`.
    pub fn prepared(script: &str) -> Self {
        Self::make("if=virtio", &[("unused", "")], &format!("truncate -s 128M image; {script}"))
    }

    fn make(drive: &'static str, files: Files<impl AsRef<[u8]>>, script: &str) -> Self {
        let dir = TempDir::with_prefix("firstlight-disc-").unwrap();
        for (path, content) in files {
            write_beneath(&dir.path().join("files"), path, content.as_ref());
        }
        shell(dir.path(), script);
        Self { dir, drive }
    }

    /// What it is plugged into, if that takes options of its own.
    pub(super) fn devices(&self) -> &'static [&'static str] {
        if self.drive == USB_STICK { &["qemu-xhci", "usb-storage,drive=stick"] } else { &[] }
    }

    /// The value of QEMU's `-drive` option.
    pub(super) fn drive_option(&self) -> String {
        format!("file={},format=raw,{}", self.dir.path().join("image").display(), self.drive)
    }
}

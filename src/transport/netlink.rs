//! Changes to the running kernel's links. Only for the real machine.

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use rtnetlink::packet_route::link::{LinkFlags, LinkMessage};
use rtnetlink::{Handle, LinkUnspec};

pub struct Netlink(Handle);

impl Netlink {
    pub fn connect() -> Result<Self> {
        let (connection, handle, _) = rtnetlink::new_connection().context("opening a netlink socket")?;
        tokio::spawn(connection);
        Ok(Self(handle))
    }

    /// Renames links from each first name to each second. Two may trade names.
    pub async fn rename(&self, renames: &[(String, String)]) -> Result<()> {
        let mut links = Vec::new();
        for (from, _) in renames {
            let link = self.link(from).await?;
            links.push((link.header.index, link.header.flags.contains(LinkFlags::Up)));
        }
        let mut result = Ok(());
        for ((from, _), (index, _)) in renames.iter().zip(&links) {
            // Older kernels rename only a link that is down.
            let aside = async {
                self.set_up(*index, false).await.and(self.set_name(*index, &format!("renaming{index}")).await)
            };
            result = result.and(aside.await.with_context(|| format!("renaming {from}")));
        }
        for ((from, to), (index, was_up)) in renames.iter().zip(links) {
            if let Err(error) = self.set_name(index, to).await {
                let _ = self.set_name(index, from).await;
                result = result.and(Err(error.context(format!("renaming {from} to {to}"))));
            }
            if was_up {
                result = result.and(self.set_up(index, true).await);
            }
        }
        result
    }

    async fn link(&self, name: &str) -> Result<LinkMessage> {
        let found = self.0.link().get().match_name(name.to_owned()).execute().try_next().await;
        found.ok().flatten().with_context(|| format!("there is no link {name}"))
    }

    async fn set_up(&self, index: u32, up: bool) -> Result<()> {
        let link = LinkUnspec::new_with_index(index);
        Ok(self.0.link().set(if up { link.up() } else { link.down() }.build()).execute().await?)
    }

    async fn set_name(&self, index: u32, name: &str) -> Result<()> {
        Ok(self
            .0
            .link()
            .set(LinkUnspec::new_with_index(index).name(name.to_owned()).build())
            .execute()
            .await?)
    }
}

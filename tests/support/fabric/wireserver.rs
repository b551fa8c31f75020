//! The mock WireServer.

use roxmltree::Document;

use super::{Cloud, Endpoint, Reply, Request, certificates};

const VERSION: &str = "2012-11-30";
const LONGEST_DESCRIPTION: usize = 4096;
/// The percent-encoding must come back as it was sent.
const ROLE_PATH: &str = "5eed%2Da.%5Fweb";

#[derive(Clone, Debug)]
pub struct Report {
    pub state: String,
    pub sub_status: Option<String>,
    pub description: Option<String>,
}

pub fn answer(cloud: &mut Cloud, endpoint: Endpoint, request: &Request) -> Reply {
    if endpoint == Endpoint::Versions {
        return xml(&format!(
            "<Versions><Preferred><Version>2015-04-05</Version></Preferred>
             <Supported><Version>2015-04-05</Version><Version>{VERSION}</Version>
             <Version>2010-28-10</Version></Supported></Versions>"
        ));
    }
    if request.header("x-ms-version") != Some(VERSION) || request.header("x-ms-agent-name").is_none() {
        return Reply::new(400, "x-ms-version and x-ms-agent-name are required");
    }
    let is_current = request.path() == format!("/machine/{}/{ROLE_PATH}", cloud.container)
        && request.query("incarnation") == Some(&cloud.incarnation.to_string());
    match endpoint {
        Endpoint::GoalState => goal_state(cloud),
        Endpoint::Health => health(cloud, request).unwrap_or_else(|| Reply::new(400, "malformed report")),
        Endpoint::SharedConfig | Endpoint::Certificates if !is_current => Reply::status(410),
        Endpoint::SharedConfig => shared_config(cloud),
        Endpoint::Certificates => match certificates::envelope(request) {
            Some(data) => xml(&format!(
                "<CertificateFile><Version>{VERSION}</Version><Incarnation>{}</Incarnation>
                 <Format>Pkcs7BlobWithPfxContents</Format><Data>{data}</Data></CertificateFile>",
                cloud.incarnation
            )),
            None => Reply::new(400, "no usable transport certificate or cipher"),
        },
        _ => Reply::status(404),
    }
}

fn xml(body: &str) -> Reply {
    let text = format!("\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>\n{body}").replace('\n', "\r\n");
    Reply::ok(text).header("Content-Type", "text/xml; charset=utf-8")
}

fn goal_state(cloud: &mut Cloud) -> Reply {
    let Cloud { wireserver, incarnation, container, role_instance, .. } = &*cloud;
    let link = |name: &str, query: &str| {
        let base = format!("http://{wireserver}:80/machine/{container}/{ROLE_PATH}");
        format!("<{name}>{base}?{query}&amp;incarnation={incarnation}</{name}>")
    };
    let mut links = link("HostingEnvironmentConfig", "comp=config&amp;type=hostingEnvironmentConfig")
        + &link("SharedConfig", "comp=config&amp;type=sharedConfig");
    if cloud.has_certificates {
        links += &link("Certificates", "comp=certificates");
    }
    let reply = xml(&format!(
        "<GoalState><Version>{VERSION}</Version><Incarnation>{incarnation}</Incarnation>
         <Machine><ExpectedState>Started</ExpectedState></Machine>
         <Container><ContainerId>{container}</ContainerId><RoleInstanceList><RoleInstance>
         <InstanceId>{role_instance}</InstanceId><State>Started</State>
         <Configuration>{links}</Configuration>
         </RoleInstance></RoleInstanceList></Container></GoalState>"
    ));
    if cloud.moves_left > 0 {
        cloud.moves_left -= 1;
        // The container can change while the incarnation does not.
        if cloud.moves_left.is_multiple_of(2) {
            cloud.incarnation += 1;
        } else {
            cloud.container.push('0');
        }
    }
    reply
}

fn shared_config(cloud: &Cloud) -> Reply {
    let id = &cloud.role_instance;
    xml(&format!(
        r#"<SharedConfig><Incarnation number="1" instance="{id}"/><Instances>
           <Instance id="neighbour" address="10.0.0.99"/>
           <Instance id="{id}" address="10.0.0.4"><InputEndpoints>
           <Endpoint name="ssh" address="10.0.0.4:22" loadBalancedPublicAddress="203.0.113.7:22"/>
           </InputEndpoints></Instance></Instances></SharedConfig>"#
    ))
}

fn health(cloud: &mut Cloud, request: &Request) -> Option<Reply> {
    request.header("content-type").filter(|kind| kind.starts_with("text/xml"))?;
    let document = Document::parse(&request.body).ok()?;
    let text = |path: &str| {
        let node = path
            .split('/')
            .try_fold(document.root(), |node, name| node.children().find(|child| child.has_tag_name(name)))?;
        Some(node.text().unwrap_or_default().to_owned())
    };
    let role = |path: &str| text(&format!("Health/Container/RoleInstanceList/Role/{path}"));
    if text("Health/GoalStateIncarnation")? != cloud.incarnation.to_string()
        || text("Health/Container/ContainerId")? != cloud.container
        || role("InstanceId")? != cloud.role_instance
    {
        return Some(Reply::status(410));
    }
    let report = Report {
        state: role("Health/State").filter(|state| state == "Ready" || state == "NotReady")?,
        sub_status: role("Health/Details/SubStatus"),
        description: role("Health/Details/Description"),
    };
    if report.description.as_ref().is_some_and(|text| text.len() > LONGEST_DESCRIPTION) {
        return None;
    }
    (cloud.on_report)(&report);
    cloud.customer = None;
    cloud.reports.push(report);
    Some(Reply::status(200))
}

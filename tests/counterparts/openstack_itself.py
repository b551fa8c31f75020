"""Has OpenStack's own code describe one server.

Usage: openstack_itself.py nova-drive|ironic-drive KEY FILE
       openstack_itself.py nova-service KEY
"""

import base64
import gzip
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock
from wsgiref.simple_server import make_server

UUID = "7d0f3a52-1c4b-4e0e-9a51-0c5b6f1d2e3a"
MACS = ["52:54:00:00:00:01", "52:54:00:00:00:02"]
USER_DATA = b"#cloud-config\nwrite_files: [{path: /etc/mine, content: given}]\n"


def nova_metadata(key: str) -> Any:
    import nova.conf
    from nova import objects
    from oslo_log import log

    log.register_options(nova.conf.CONF)
    nova.conf.CONF([], default_config_files=[])
    objects.register_all()
    from nova.api.metadata import base
    from nova.network import model

    subnet = model.Subnet(
        cidr="192.0.2.0/24",
        gateway=model.IP("192.0.2.1"),
        dns=[model.IP("192.0.2.53")],
        ips=[model.FixedIP(address="192.0.2.10")],
    )
    network = model.Network(id="net", label="net", subnets=[subnet], mtu=1450)
    nic = model.VIF(id="port", address=MACS[0], network=network, type="ovs", devname="tap0")
    instance = objects.Instance(
        id=1, uuid=UUID, hostname="web-1", display_name="web-1", project_id="project", launch_index=0,
        key_name="owner", key_data=key, user_data=base64.b64encode(USER_DATA).decode(),
        keypairs=objects.KeyPairList(objects=[objects.KeyPair(name="owner", public_key=key, type="ssh")]),
        flavor=objects.Flavor(name="small", extra_specs={}),
        ec2_ids=objects.EC2Ids(instance_id="i-00000001", ami_id="ami-1", kernel_id=None, ramdisk_id=None),
        info_cache=objects.InstanceInfoCache(network_info=model.NetworkInfo([nic])),
        availability_zone="nova", reservation_id="r-1", image_ref="image", root_device_name="/dev/vda",
        default_ephemeral_device=None, default_swap_device=None, device_metadata=None, numa_topology=None,
        metadata={}, system_metadata={},
    )
    # The two look-ups that need a database.
    with (
        mock.patch.object(base.security_group_api, "get_instance_security_groups", return_value=[]),
        mock.patch.object(objects.Instance, "get_bdms", return_value=[]),
    ):
        return base.InstanceMetadata(instance, "192.0.2.10", content=[("/etc/injected", b"by Nova")])


def nova_drive(key: str, path: str) -> None:
    metadata = nova_metadata(key)
    from nova.virt.configdrive import ConfigDriveBuilder

    with ConfigDriveBuilder(metadata) as builder:
        builder.make_drive(path)


def nova_service(key: str) -> None:
    metadata = nova_metadata(key)
    from nova.api.metadata.handler import MetadataRequestHandler

    handler = MetadataRequestHandler()
    handler.get_metadata_by_remote_address = lambda _: metadata
    make_server("169.254.169.254", 80, handler).serve_forever()


def ironic_drive(key: str, path: str) -> None:
    from ironic.common import neutron
    from ironic.conductor.configdrive_utils import generate_instance_network_data
    from openstack.baremetal import configdrive
    from openstack.network.v2 import network, port, subnet

    client = mock.Mock()
    address = {"subnet_id": "subnet", "ip_address": "192.0.2.10"}
    client.get_port.return_value = port.Port(id="port", name="", network_id="net", fixed_ips=[address])
    client.get_network.return_value = network.Network(mtu=1450)
    client.get_subnet.return_value = subnet.Subnet(
        cidr="192.0.2.0/24", ip_version=4, gateway_ip="192.0.2.1", host_routes=[], dns_nameservers=["192.0.2.53"]
    )
    task = SimpleNamespace(
        ports=[SimpleNamespace(uuid=mac, address=mac, portgroup_id=9, internal_info={}) for mac in MACS],
        portgroups=[SimpleNamespace(id=9, address=MACS[0], internal_info={"tenant_vif_port_id": "port"})],
    )
    with mock.patch.object(neutron, "get_client", return_value=client):
        network_data = generate_instance_network_data(task)
    metadata = {"uuid": UUID, "name": "web-1", "hostname": "web-1", "public_keys": {"owner": key}}
    packed = configdrive.build(metadata, USER_DATA, network_data=network_data)
    Path(path).write_bytes(gzip.decompress(base64.b64decode(packed)))


if __name__ == "__main__":
    jobs = {"nova-drive": nova_drive, "nova-service": nova_service, "ironic-drive": ironic_drive}
    jobs[sys.argv[1]](*sys.argv[2:])

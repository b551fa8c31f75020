version: 2
ethernets:
  eth0: {addresses: [192.0.2.10/24]}
  eth1: {addresses: [198.51.100.10/24]}
dummy-devices:
  anycast: {addresses: [203.0.113.53/32]}
vrfs:
  blue:
    table: 1005
    interfaces: [eth1]
tunnels:
  vx5:
    {mode: vxlan, id: 5, link: anycast, local: 203.0.113.53, remote: 10.9.0.2, port: 4789, addresses: [10.1.0.1/24]}
  gre1: {mode: gre, local: 203.0.113.53, remote: 10.9.0.2, key: 7, ttl: 64, addresses: [10.2.0.1/24]}
  wg0:
    mode: wireguard
    key: 2BJtcgPUjHfKKN3yMvTiVQbJ/UgHj2tcZE6xU/4BdGM=
    port: 51820
    addresses: [10.3.0.1/24]
    peers:
      - keys: {public: xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg=, shared: 9aXLaQZ0Pz2Zr6Zz0hCwWEQk3PYzWJqk3TJXJ0cB2lA=}
        allowed-ips: [10.3.0.0/24]
        endpoint: 10.9.0.2:51821
        keepalive: 25
wifis:
  wlan0:
    addresses: [10.4.0.1/24]
    access-points:
      'Café; 5': {password: ' hunter2 "#\x'}
      guests: {hidden: true}

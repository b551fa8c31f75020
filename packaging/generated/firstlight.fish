# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_firstlight_global_optspecs
    string join \n provider= seed= root= machine= user= renderer= timeout= token-file= v/verbose q/quiet h/help V/version
end

function __fish_firstlight_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_firstlight_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_firstlight_using_subcommand
    set -l cmd (__fish_firstlight_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c firstlight -n "__fish_firstlight_needs_command" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_needs_command" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_needs_command" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_needs_command" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_needs_command" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_needs_command" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_needs_command" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_needs_command" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_needs_command" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_needs_command" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_needs_command" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_needs_command" -s V -l version -d 'Print version'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "detect" -d 'Print the platform, without using the network; -v gives the evidence'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "fetch" -d 'Print what the platform says, and change nothing'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "apply" -d 'Provision the system'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "check-in" -d 'Only report to the platform that the machine is ready'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "hotplug" -d 'Configure a NIC that has appeared since the boot, once the platform describes it'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "status" -d 'Show the last run, step by step'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "summary" -d 'Print the instance, the addresses and the verdict, as the console gets them'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "logs" -d 'Print this boot\'s steps and the commands\' output, in order'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "user-data" -d 'Print the stored user-data, rendered and merged, secrets included'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "check" -d 'Find the mistakes in a seed, offline and before any boot'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "network" -d 'Convert network data for --renderer, offline'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "clean" -d 'Forget the instance, so that the next boot is a first boot'
complete -c firstlight -n "__fish_firstlight_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand detect" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -l json -d 'Print JSON'
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand fetch" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l stage -d 'Run one stage instead of all three' -r -f -a "early\t'Before the network starts: everything that a local source allows'
online\t'Before sshd starts: network sources, then the check-in'
final\t'Last: packages and the user\'s scripts'"
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l only -d 'Run only these steps or cloud-config keys, again if they are done' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -l dry-run -d 'Print a diff; write nothing and do not check in'
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand apply" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand check-in" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand hotplug" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l json -d 'Print JSON'
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -l wait -d 'Wait until every stage has finished'
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand status" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -l wait -d 'Wait for a default route, and then until every stage has finished'
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand summary" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -s f -l follow -d 'Go on until every stage has finished'
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand logs" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -l raw -d 'Print it as it came'
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand user-data" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l strict -d 'Exit with 1 on a warning too'
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -l json -d 'Print JSON'
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand check" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l output -d 'Write the files beneath this folder, at their real paths, instead of printing them' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l seed -d 'A NoCloud seed or config drive: a folder, image, device or URL' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand network" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l seed -d 'With no value, also remove /var/lib/cloud/seed' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l provider -d 'Use this platform instead of detecting one' -r -f -a "akamai\t''
aliyun\t''
aws\t''
azure\t''
azurestack\t''
cloudstack-configdrive\t''
cloudstack-metadata\t''
digitalocean\t''
exoscale\t''
gcp\t''
hetzner\t''
ibmcloud\t''
ibmcloud-classic\t''
kubevirt\t''
lxd\t''
nocloud\t''
openstack\t''
oraclecloud\t''
packet\t''
powervs\t''
proxmoxve\t''
scaleway\t''
upcloud\t''
vmware\t''
vultr\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l root -d 'The system to configure; with any but /, the running system is left alone' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l machine -d 'Where facts about the machine are read: proc/cmdline, sys/class, dev' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l user -d 'Who gets the platform\'s keys [default: the platform\'s admin, else the distribution\'s usual user]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l renderer -d 'The network backend to write for [default: the one that the system has enabled]' -r -f -a "networkd\t''
networkmanager\t''
netplan\t''
nmstate\t''
ifupdown\t''
wicked\t''
ifcfg\t''
dracut\t''"
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l timeout -d 'The deadline for all waiting in this run [default: 120s]' -r
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l token-file -d 'A file with a bearer token, for the seed\'s own origin and no other' -r -F
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l network -d 'Also remove the network files that Firstlight wrote'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l machine-id -d 'Have systemd make a new machine id on the next boot'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l logs -d 'Also remove /var/log/firstlight and /var/log/cloud-init-output.log'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -l reboot -d 'Reboot afterwards'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -s v -l verbose -d 'Log more; twice for everything'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -s q -l quiet -d 'Log only errors'
complete -c firstlight -n "__fish_firstlight_using_subcommand clean" -s h -l help -d 'Print help'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "detect" -d 'Print the platform, without using the network; -v gives the evidence'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "fetch" -d 'Print what the platform says, and change nothing'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "apply" -d 'Provision the system'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "check-in" -d 'Only report to the platform that the machine is ready'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "hotplug" -d 'Configure a NIC that has appeared since the boot, once the platform describes it'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "status" -d 'Show the last run, step by step'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "summary" -d 'Print the instance, the addresses and the verdict, as the console gets them'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "logs" -d 'Print this boot\'s steps and the commands\' output, in order'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "user-data" -d 'Print the stored user-data, rendered and merged, secrets included'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "check" -d 'Find the mistakes in a seed, offline and before any boot'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "network" -d 'Convert network data for --renderer, offline'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "clean" -d 'Forget the instance, so that the next boot is a first boot'
complete -c firstlight -n "__fish_firstlight_using_subcommand help; and not __fish_seen_subcommand_from detect fetch apply check-in hotplug status summary logs user-data check network clean help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'

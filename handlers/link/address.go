package link

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"supercode/bus"
	"supercode/bus/embedded/leaf"
)

func checkDialable(addresses []string) error {
	for _, address := range addresses {
		host, port, err := leaf.SplitAddress(address)
		if err != nil {
			return err
		}
		if isEverywhere(host) || port == 0 {
			return bus.Errorf(bus.Invalid, "nobody can dial %q; give the hub's host name or IP address, and its port", address)
		}
	}
	return nil
}

func isEverywhere(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.IsUnspecified()
}

// dialable gives the addresses at which others may find a hub. One that listens
// everywhere offers a few of its own, and its host name, which outlasts them.
func dialable(listening string) ([]string, error) {
	host, port, err := leaf.SplitAddress(listening)
	if err != nil || !isEverywhere(host) {
		return []string{listening}, err
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	var ips []netip.Addr
	for _, address := range own {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			ips = append(ips, prefix.Addr())
		}
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	var hosts []string
	for _, ip := range ips[:min(len(ips), 3)] {
		hosts = append(hosts, ip.String())
	}
	name, err := os.Hostname()
	if len(hosts) == 0 {
		name = "127.0.0.1"
	}
	hosts = append(hosts, name)
	for i, host := range hosts {
		hosts[i] = net.JoinHostPort(host, strconv.Itoa(port))
	}
	return hosts, err
}

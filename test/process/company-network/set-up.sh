# Prepares the new namespaces, and runs its arguments in them as an ordinary user. Squid refuses to run as this root.
set -eu
COMPANY_DIR=$(mktemp -d)
export COMPANY_DIR
trap 'rm -rf "$COMPANY_DIR"' EXIT
cd "$COMPANY_DIR"

ip link set lo up
# A public address, which in this namespace is only another one of loopback's.
ip address add 11.0.0.1/32 dev lo
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
mount -t tmpfs none /dev/shm

printf '127.0.0.1 localhost\n11.0.0.1 api.test rebound.test\n127.0.0.2 wiki.test\n' > hosts
mount --bind hosts /etc/hosts
# The tests write their certificate authority into this, which takes the place of the system's store.
touch system-store.pem
mount --bind system-store.pem /etc/ssl/certs/ca-certificates.crt

unshare --user --map-user=1000 --map-group=1000 "$@"

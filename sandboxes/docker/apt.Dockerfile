# Adds the packages of a policy's `dependencies.apt` to its image.
ARG BASE
FROM ${BASE}
USER root

# The policy's schema allows only package names here. Without Pattern-Only, apt would read an unknown name that has a dot
# or a plus as a regular expression. Exit code 65 tells the host that the names are at fault, and not the network.
ARG PACKAGES
RUN set -euf; \
    export DEBIAN_FRONTEND=noninteractive; \
    install='apt-get install -y --no-install-recommends --no-remove -o APT::Cmd::Pattern-Only=true'; \
    apt-get update -o APT::Update::Error-Mode=any; \
    $install --simulate -- $PACKAGES >/dev/null || exit 65; \
    $install -- $PACKAGES; \
    rm -rf /var/lib/apt/lists /var/cache/apt/archives

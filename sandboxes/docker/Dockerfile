# The image that containers run. `sandbox image build` builds it from a context that also holds the bundled agent.
# The base needs apt and Node 24.5 or later, the first release whose fetch and https both use a proxy.
ARG BASE=docker.io/library/node:24-slim
FROM ${BASE}
USER root

# A container with no network has an empty /etc/hosts, so libnss-myhostname is needed to resolve localhost.
RUN set -eu; \
    node -e 'const [a, b] = process.versions.node.split("."); if (a * 100 + +b < 2405) throw "The base needs Node 24.5"'; \
    missing=''; \
    for program in bash curl git jq python3 strace; do command -v $program >/dev/null || missing="$missing $program"; done; \
    python3 -m pip --version >/dev/null 2>&1 || missing="$missing python3-pip"; \
    python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"; \
    grep -q myhostname /etc/nsswitch.conf || missing="$missing libnss-myhostname"; \
    if [ -n "$missing" ]; then \
      apt-get update; \
      DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates $missing; \
      rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    fi

# uv comes from the wheel that its makers publish. The host's certificates let this work behind a proxy that inspects TLS.
ARG UV_VERSION=0.14.0
ARG PIP_INDEX_URL
COPY host-certificates.pem /tmp/uv/
RUN set -eu; \
    if ! command -v uv >/dev/null; then \
      python3 -m pip install --cert /tmp/uv/host-certificates.pem --no-cache-dir --disable-pip-version-check \
        --only-binary :all: --target /tmp/uv/wheel "uv==$UV_VERSION"; \
      install /tmp/uv/wheel/bin/uv /tmp/uv/wheel/bin/uvx /usr/local/bin; \
    fi; \
    rm -r /tmp/uv

# User 2000 runs the init process and owns the skill's files. The skill runs as another user, so it can touch neither.
# This file is also built on top of images from earlier releases, so the names and ids of these users must not change.
# The link and the .pth file let a script import its installed packages, and modules from the top of its skill.
RUN set -eu; \
    id 2000 >/dev/null 2>&1 || useradd --uid 2000 --home-dir / init; \
    id skill >/dev/null 2>&1 || useradd --uid 2001 --home-dir /home/skill --shell /bin/bash skill; \
    mkdir -p /skill /scratch /home/skill /run/sandbox; \
    command -v python >/dev/null || ln -s "$(command -v python3)" /usr/local/bin/python; \
    ln -sfn /run/sandbox/deps/node_modules /node_modules; \
    packages="$(python3 -c 'import site; print(site.getsitepackages()[0])')"; \
    mkdir -p "$packages"; \
    echo /skill > "$packages/skill-sandbox.pth"

ENV LANG=C.UTF-8 \
    PATH=/run/sandbox/deps/python/bin:/run/sandbox/deps/node_modules/.bin:${PATH}:/home/skill/.local/bin

# Podman shows a container without a network the image's own file, which would name the base's DNS servers.
COPY resolv.conf /etc/
COPY runtime /opt/skill-sandbox
RUN chmod -R a+rX /opt/skill-sandbox

# A Node that has no start-up snapshot built in, as conda-forge's has none, starts the agent in half the time with this one.
RUN if [ "$(node -p process.config.variables.node_use_node_snapshot)" != true ]; then \
      snapshot=/opt/skill-sandbox/node.snapshot; \
      node --snapshot-blob $snapshot --build-snapshot /dev/null && node --snapshot-blob $snapshot /dev/null && \
        touch --reference "$(command -v node)" $snapshot || rm -f $snapshot; \
    fi

# The image of a server or a worker. Native sandboxes get their programs from it. Containers have another image.
ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts \
    && npm pack --ignore-scripts && tar -xzf skill-sandbox-*.tgz && mv node_modules package

FROM ${BASE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git jq python3 python3-pip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home sandbox \
    && install -d -o sandbox -m 700 /state \
    && ln -s /opt/skill-sandbox/bin/sandbox.js /usr/local/bin/sandbox
COPY --from=build /source/package /opt/skill-sandbox
USER sandbox
ENV SANDBOX_STATE=/state
ENTRYPOINT ["sandbox"]

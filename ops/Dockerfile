# From the root of a checkout: docker build --file ops/Dockerfile --tag dispatch .

# Both stages need the same Node, since SQLite's binding and the saved bytecode are tied to it.
ARG NODE_VERSION=22

FROM node:${NODE_VERSION}-bookworm AS build
WORKDIR /src
COPY . .
RUN sh ops/setup.sh && npm prune --omit=dev --ignore-scripts

FROM node:${NODE_VERSION}-bookworm-slim
COPY --from=build /src/package.json /opt/dispatch/package.json
COPY --from=build /src/bin /opt/dispatch/bin
COPY --from=build /src/dist /opt/dispatch/dist
COPY --from=build /src/node_modules /opt/dispatch/node_modules
COPY --from=build /src/ops/container/dispatch /usr/local/bin/dispatch
RUN install -d -o 1000 -g 1000 /var/lib/dispatch

USER 1000:1000
ENV DISPATCH_MANIFEST=/etc/dispatch/dispatch.yaml
VOLUME /var/lib/dispatch
ENTRYPOINT ["dispatch"]
CMD ["run"]

FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=postgres,rag,encryption
WORKDIR /source
COPY . .
RUN python -m venv /opt/corvid \
    && /opt/corvid/bin/pip install --no-cache-dir -c constraints.txt ".[$EXTRAS]"

FROM node:22-bookworm-slim AS node

FROM python:3.11-slim-bookworm
# Many MCP servers are started with npx.
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx \
    && npx --version
RUN useradd --uid 10001 --create-home corvid \
    && install -d -o corvid -g corvid -m 700 /data /backups /models
COPY --from=build /opt/corvid /opt/corvid
ENV PATH=/opt/corvid/bin:$PATH
ENV PYTHONUNBUFFERED=1
ENV CORVID_HOME=/data
ENV CORVID_BACKUP_FOLDER=/backups
ENV XDG_CACHE_HOME=/models
USER 10001
WORKDIR /data
VOLUME ["/data", "/backups", "/models"]
EXPOSE 7860 8501
# The first start downloads the embedding model.
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m \
    CMD ["python", "-Ic", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('CORVID_API_PORT') or 7860)); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["corvid"]
CMD ["run"]

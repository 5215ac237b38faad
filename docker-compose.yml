# Corvid on PostgreSQL and Qdrant. docs/operations.md says what to put in .env.

x-environment: &environment
  CORVID_HOME: /data
  CORVID_BACKUP_FOLDER: /backups
  CORVID_DATABASE_URL: postgresql://corvid@postgres:5432/corvid
  # Kept out of the URL, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  CORVID_QDRANT_URL: http://qdrant:6333
  CORVID_QDRANT_API_KEY: ${CORVID_QDRANT_API_KEY:?set it in .env}
  # A model at `localhost`, such as Ollama, runs on the host and not in the container.
  CORVID_LLM__LOCALHOST: host.docker.internal

x-corvid: &corvid
  build: .
  env_file: .env
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes:
    - data:/data
    - backups:/backups
    - models:/models
  depends_on:
    postgres:
      condition: service_healthy
    qdrant:
      condition: service_started
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  bot:
    <<: *corvid
    command: [run, --no-dashboard, --no-work]
    environment:
      <<: *environment
      CORVID_API_HOST: 0.0.0.0
      CORVID_API_PORT: 7860
      CORVID_API_TOKEN: ${CORVID_API_TOKEN:?set it in .env}
    ports:
      - 127.0.0.1:7860:7860

  # docker compose up -d --scale worker=4
  worker:
    <<: *corvid
    command: [worker, --ready-file, /tmp/ready]
    environment: *environment
    healthcheck:
      test: [CMD, sh, -c, "find /tmp/ready -newermt '30 seconds ago' | grep -q ."]

  dashboard:
    <<: *corvid
    command: [dashboard]
    environment:
      <<: *environment
      CORVID_DASHBOARD_HOST: 0.0.0.0
      CORVID_DASHBOARD_PORT: 8501
      CORVID_ADMIN_PASSWORD: ${CORVID_ADMIN_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:8501:8501
    healthcheck:
      test:
        - CMD
        - python
        - -Ic
        - >-
          import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501);
          c.request('GET', '/_stcore/health'); exit(c.getresponse().status != 200)

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: corvid
      POSTGRES_DB: corvid
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that sets a new database up listens on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, corvid]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  qdrant:
    image: qdrant/qdrant:v1.21.0
    environment:
      QDRANT__SERVICE__API_KEY: ${CORVID_QDRANT_API_KEY:?set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes:
      - qdrant:/qdrant/storage
    restart: unless-stopped

volumes:
  data:
  backups:
  models:
  postgres:
  qdrant:

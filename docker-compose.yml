# Postgres, two replicas and a TLS proxy. docs/operations.md says what to put in .env.
name: niju

x-replica: &replica
  build: .
  restart: unless-stopped
  # Longer than the 25 seconds that a replica gives calls to finish.
  stop_grace_period: 40s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD, niju, ready]
    interval: 5s
    timeout: 5s
  env_file:
    - { path: niju.env, required: false }
  environment:
    NIJU_PUBLIC_URL: https://${NIJU_DOMAIN:?set NIJU_DOMAIN to the public host name}
    NIJU_SECRET: ${NIJU_SECRET:?make one with openssl rand -hex 32}
    NIJU_DATABASE_URL: postgres://niju:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/niju
    NIJU_INTERNAL_LISTEN: 0.0.0.0:9090
    # No replica's port is published, so only this project's containers can reach one.
    NIJU_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16

services:
  niju-1: *replica
  niju-2: *replica

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: niju
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=niju]
      interval: 5s

  proxy:
    image: caddy:2.11
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    depends_on:
      niju-1: { condition: service_healthy }
      niju-2: { condition: service_healthy }
    environment:
      DOMAIN: ${NIJU_DOMAIN}
      REPLICAS: niju-1:8080 niju-2:8080
    volumes: [./deploy/Caddyfile:/etc/caddy/Caddyfile:ro, certificates:/data]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]
      interval: 10s

volumes:
  postgres:
  certificates:

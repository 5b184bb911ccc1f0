# Schemary on PostgreSQL. Set these three, and keep them: each later start needs the same database password and key.
#
#   export SCHEMARY_ADMIN_PASSWORD="$(openssl rand -hex 16)" POSTGRES_PASSWORD="$(openssl rand -hex 16)"
#   export SCHEMARY_SECRET_KEY="$(openssl rand -base64 32)"
#   docker compose --file deploy/compose.yaml up --build
name: schemary
services:
  registry:
    build: ..
    ports: ["127.0.0.1:8081:8081"]
    environment:
      SCHEMARY_STORE: postgresql://schemary@database/schemary
      SCHEMARY_ADMIN_PASSWORD: ${SCHEMARY_ADMIN_PASSWORD:?the first password of the user admin}
      SCHEMARY_SECRET_KEY_FILE: /run/secrets/key
      PGPASSWORD: ${POSTGRES_PASSWORD:?a password for the database}
    secrets: [key]
    depends_on:
      database: { condition: service_healthy }
    restart: unless-stopped
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: schemary
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, schemary]
      interval: 2s
    restart: unless-stopped
secrets:
  key:
    environment: SCHEMARY_SECRET_KEY
volumes:
  database:
